"""dbt's selectors, for `--select` and advisor.toml."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from connectors.errors import InputError
from connectors.names import last_name
from connectors.project import Node
from usage_advisor.analysis.maintainers import is_named


def is_selected(node: Node, selectors: Iterable[str], owners: Iterable[str] = ()) -> bool:
    """As in dbt, spaces join selectors by "or", and commas by "and"."""
    return any(
        all(_matches(node, part, owners) for part in either.split(","))
        for text in selectors
        for either in _alternatives(text)
    )


def _alternatives(text: str) -> list[str]:
    """An owner's name may have spaces."""
    return [text] if text.startswith("owner:") and text.count(":") == 1 else text.split()


def _matches(node: Node, selector: str, owners: Iterable[str]) -> bool:
    method, _, value = selector.rpartition(":")
    if value.startswith(("+", "@")) or value.endswith("+"):
        raise InputError(
            f"The selector `{selector}` has a graph operator, which is not supported. List the models."
        )
    match method or ("path" if "/" in value else "name"):
        case "name":
            names = (node.name, node.table or "", node.plain_name or "", last_name(node.name))
            return any(fnmatchcase(name.lower(), value.lower()) for name in names)
        case "path":
            folder = value.removeprefix("./").rstrip("/")
            return fnmatchcase(node.path, folder) or fnmatchcase(node.path, f"{folder}/*")
        case "tag":
            return any(fnmatchcase(tag, value) for tag in node.tags)
        case "group":
            return fnmatchcase(node.group or "", value)
        case "owner":
            return any(is_named(owner, value) for owner in owners)
        case "package":
            return fnmatchcase(node.package, value)
    raise InputError(
        f"`{selector}` is not a selector. Use a name or glob, "
        "`path:`, `tag:`, `group:`, `owner:` or `package:`."
    )
