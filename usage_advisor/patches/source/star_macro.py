"""`dbt_utils.star`, the one macro that a column can be cut from: by naming it under `except`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from jinja2 import nodes

from connectors.dbt.jinja.calls import Call, items_in

_KEEP_NAMES = {"from", "relation_alias", "except", "quote_identifiers"}  # unlike `prefix` and `suffix`


class Star(NamedTuple):
    arguments: str  # all but `except`
    excepted: frozenset[str]


def parse(tag: str) -> Star | None:
    """None unless the tag is a call that renames nothing, and whose `except` is a plain list."""
    call = Call.of(tag) if "star" in tag else None
    if not call or call.name != "dbt_utils.star" or call.is_spread:
        return None
    named = {keyword.key: keyword.value for keyword in call.node.kwargs}
    listed = named.pop("except", nodes.List([]))
    if len(call.node.args) > 2 or not named.keys() <= _KEEP_NAMES or not isinstance(listed, nodes.List):
        return None
    names = [str(item.value).lower() for item in listed.items if isinstance(item, nodes.Const)]
    return Star(repr((call.node.args, named)), frozenset(names)) if len(names) == len(listed.items) else None


def excepting(tag: str, columns: Iterable[str]) -> str:
    """A call that `parse` takes, with more columns under `except`, in its own quotes and layout."""
    call = Call.of(tag)
    assert call
    listed = next((argument.value for argument in call.arguments if argument.key == "except"), None)
    items = items_in(listed or call.brackets)
    end = items[-1][-1].end if items else (listed or call.brackets)[0].end
    before = tag[:end]
    quote = '"' if before.rfind('"') > before.rfind("'") else "'"
    names = [quote + column.replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote for column in columns]
    if not listed:
        added = f", except=[{', '.join(names)}]"
    elif not items:
        added = ", ".join(names)
    else:
        margin = tag[listed[0].end : items[0][0].start]
        separator = f",{margin}" if margin.startswith("\n") else ", "
        added = "".join(separator + name for name in names)
    return before + added + tag[end:]


def output(tag: str, compiled: Mapping[str, str]) -> str | None:
    """What a call puts out, going by what the same call put out with less under `except`."""
    if star := parse(tag):
        for other, sql in compiled.items():
            if (was := parse(other)) and was.arguments == star.arguments and was.excepted <= star.excepted:
                return ",".join(item for item in sql.split(",") if _name(item) not in star.excepted) + " "
    return None


def _name(item: str) -> str:
    return item.rpartition(".")[2].strip().strip('"`').lower()
