"""`dbt_utils.star`, the one macro that a column can be cut from: by naming it under `except`."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from jinja2 import nodes

from usage_advisor.patches.source.template import JINJA

_CALL = re.compile(r"\{\{-?\s*dbt_utils\.star\s*\(.*\)\s*-?\}\}", re.S)
_EXCEPT = re.compile(r"\bexcept\s*=\s*\[([^\]]*)\]")
_KEEP_NAMES = {"from", "relation_alias", "except", "quote_identifiers"}  # unlike `prefix` and `suffix`


class Star(NamedTuple):
    arguments: str  # all but `except`
    excepted: frozenset[str]


def parse(tag: str) -> Star | None:
    """None unless the tag is a call that renames nothing, and whose `except` is a plain list."""
    match _CALL.fullmatch(tag) and JINJA.parse(tag).body:
        case [nodes.Output(nodes=[nodes.Call(args=args, kwargs=kwargs, dyn_args=None, dyn_kwargs=None)])]:
            named = {keyword.key: keyword.value for keyword in kwargs}
            listed = named.pop("except", nodes.List([]))
            if len(args) <= 2 and named.keys() <= _KEEP_NAMES and isinstance(listed, nodes.List):
                names = [str(item.value).lower() for item in listed.items if isinstance(item, nodes.Const)]
                if len(names) == len(listed.items):
                    return Star(repr((args, named)), frozenset(names))
    return None


def excepting(tag: str, columns: Iterable[str]) -> str:
    """The call with more columns under `except`, in its own quotes and layout."""
    listed = _EXCEPT.search(tag)
    before = tag[: listed.end(1) if listed else tag.rindex(")")].rstrip().removesuffix(",")
    quote = '"' if before.rfind('"') > before.rfind("'") else "'"
    names = [quote + re.sub(rf"[\\{quote}]", r"\\\g<0>", column) + quote for column in columns]
    if not listed:
        added = f", except=[{', '.join(names)}]"
    else:
        margin = re.match(r"\n[ \t]*", listed[1])
        added = "".join(f",{margin[0] if margin else ' '}{name}" for name in names)
        added = added if listed[1].strip() else added[1:].lstrip()
    return before + added + tag[len(before) :]


def output(tag: str, compiled: Mapping[str, str]) -> str | None:
    """What a call puts out, going by what the same call put out with less under `except`."""
    if star := parse(tag):
        for other, sql in compiled.items():
            if (was := parse(other)) and was.arguments == star.arguments and was.excepted <= star.excepted:
                return ",".join(item for item in sql.split(",") if _name(item) not in star.excepted) + " "
    return None


def _name(item: str) -> str:
    return item.rpartition(".")[2].strip().strip('"`').lower()
