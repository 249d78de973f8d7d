"""Whether a select of an edited model still means the same when one of its inputs gains columns."""

from collections.abc import Set

from sqlglot import exp

from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.outputs import Input, Outputs, ordinals, own_nodes, star_of, unions_above


def passes_on(outputs: Outputs, select: exp.Select, via: Input, new: Set[str]) -> bool:
    """Whether a star hands the new columns on. Raises if the select would change in any other way."""
    _check_names(outputs, select, via, new)
    if not any(star_of(item) and item.text("table") in ("", via.alias) for item in select.expressions):
        return False
    if unions_above(select) or ordinals(select) or not via.is_plain:
        raise Declined("it relies on the number or order of the columns")
    if clash := new & {output.name for output in outputs.of(select)}:
        raise Declined(f"it would have `{min(clash)}` twice")
    return True


def _check_names(outputs: Outputs, select: exp.Select, via: Input, new: Set[str]) -> None:
    for node in own_nodes(select):
        is_name = isinstance(node, exp.Column) and not node.table and node.name in {via.alias, *new}
        if is_name and (node.name in new or not _is_offered(outputs, select, node.name)):
            raise Declined(f"`{node.name}` would become ambiguous")
        whole = node.parent if isinstance(node.parent, exp.Column) else node
        is_row = isinstance(node, exp.Star) and not isinstance(whole.parent, exp.Select | exp.Count)
        if is_row or isinstance(node, exp.Columns) or (isinstance(node, exp.Join) and node.method):
            raise Declined("it reads whole rows")


def _is_offered(outputs: Outputs, select: exp.Select, name: str) -> bool:
    return any(output.name == name for source in outputs.inputs(select) for output in outputs.offered(source))
