"""dbt's selectors, for `--select` and advisor.toml."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from connectors.errors import InputError
from connectors.project import Node


def is_selected(node: Node, selectors: Iterable[str]) -> bool:
    """As in dbt, spaces join selectors by "or", and commas by "and"."""
    return any(
        all(_matches(node, part) for part in either.split(","))
        for text in selectors
        for either in text.split()
    )


def _matches(node: Node, selector: str) -> bool:
    method, _, value = selector.rpartition(":")
    if value.startswith(("+", "@")) or value.endswith("+"):
        raise InputError(
            f"The selector `{selector}` has a graph operator, which is not supported. List the models."
        )
    match method or ("path" if "/" in value else "name"):
        case "name":
            names = (node.name, node.table or "", *node.id.split(".")[2:3])
            return any(fnmatchcase(name.lower(), value.lower()) for name in names)
        case "path":
            folder = value.removeprefix("./").rstrip("/")
            return fnmatchcase(node.path, folder) or fnmatchcase(node.path, f"{folder}/*")
        case "tag":
            return any(fnmatchcase(tag, value) for tag in node.tags)
        case "group":
            return fnmatchcase(node.group or "", value)
        case "package":
            return fnmatchcase(node.package, value)
    raise InputError(
        f"`{selector}` is not a selector. Use a name or glob, `path:`, `tag:`, `group:` or `package:`."
    )
