"""Whether SQL still means the same when one of its inputs gains columns."""

from collections.abc import Set

from sqlglot import exp

from connectors.project import Node
from usage_advisor.analysis.name_search import Text
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.outputs import Input, Outputs, ordinals, own_nodes, star_of, unions_above


def check_children(models: Models, node: Node, new: Set[str]) -> None:
    """Follows the new columns through every star downstream."""
    pending, seen = [node], {node.id}
    for parent in pending:
        for child in models.children(parent):
            try:
                gains = _gains(models, child, parent, new)
            except Declined as error:
                raise Declined(f"`{child.name}` could break on the new column: {error}") from error
            if gains and child.id not in seen:
                seen.add(child.id)
                pending.append(child)


def passes_on(outputs: Outputs, select: exp.Select, via: Input, new: Set[str]) -> bool:
    """Whether a star hands the new columns on. Raises if the select would change in any other way."""
    for node in own_nodes(select):
        is_name = isinstance(node, exp.Column) and not node.table and node.name in {via.alias, *new}
        if is_name and (node.name in new or not _is_offered(outputs, select, node.name)):
            raise Declined(f"`{node.name}` would become ambiguous")
        whole = node.parent if isinstance(node.parent, exp.Column) else node
        is_row = isinstance(node, exp.Star) and not isinstance(whole.parent, exp.Select | exp.Count)
        if is_row or isinstance(node, exp.Columns) or (isinstance(node, exp.Join) and node.method):
            raise Declined("it reads whole rows")
    if not any(star_of(item) and item.text("table") in ("", via.alias) for item in select.expressions):
        return False
    if unions_above(select) or ordinals(select) or not via.is_plain:
        raise Declined("it relies on the number or order of the columns")
    if clash := new & {output.name for output in outputs.of(select)}:
        raise Declined(f"it would have `{min(clash)}` twice")
    return True


def _gains(models: Models, child: Node, parent: Node, new: Set[str]) -> bool:
    text = models.text(child)
    if not text or not ("*" in text or Text(text).spelled(new)):
        return False
    gains = False
    for outputs in models.renderings(child):
        pending = [
            (select, source)
            for select in outputs.rendering.tree.find_all(exp.Select)
            for source in outputs.inputs(select)
            if isinstance(source.node, exp.Table) and not source.query and models.at(source.node) is parent
        ]
        seen = set()
        for select, source in pending:
            if passes_on(outputs, select, source, new) and id(select) not in seen:
                seen.add(id(select))
                gains |= select is outputs.rendering.tree.unnest()
                pending += outputs.readers(select)
    if gains and (child.has_contract or child.config.get("on_schema_change") == "fail"):
        raise Declined("its columns are fixed")
    return gains


def _is_offered(outputs: Outputs, select: exp.Select, name: str) -> bool:
    return any(output.name == name for source in outputs.inputs(select) for output in outputs.offered(source))
