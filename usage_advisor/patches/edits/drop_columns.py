"""Cuts columns from a model: its SQL, its YAML and their tests."""

from collections.abc import Collection, Iterable

from sqlglot import exp

from connectors.project import Node
from connectors.text_edits import Edit
from usage_advisor.analysis.name_search import Text
from usage_advisor.changes import DropColumns
from usage_advisor.patches.edits import drop_sql
from usage_advisor.patches.edits.staleness import check_not_kept
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.outputs import Outputs
from usage_advisor.patches.source.properties import TEST_KEYS, Entry, entry_of, is_versioned
from usage_advisor.patches.source.rendering import Rendering
from usage_advisor.sql.reads import ANY, Lineage


def drop_columns(models: Models, change: DropColumns) -> None:
    node = models.named(change.model)
    drop_from_sql(models, node, change.columns)
    if entry := entry_of(models.workspace, node):
        _drop_from_yaml(node, entry, set(change.columns))


def rehearse(models: Models, change: DropColumns) -> None:
    """All but the edit of its SQL."""
    node = models.named(change.model)
    text = models.editable(node)
    models.workspace.write(node.path, text + "\n")  # a file that may not be written is refused
    _check_settings(template.every_piece(template.parse(text)), set(change.columns))
    if entry := entry_of(models.workspace, node):
        _drop_from_yaml(node, entry, set(change.columns))


def _check_settings(pieces: Iterable[template.Piece], columns: set[str]) -> None:
    if named := Text(" ".join(piece.text for piece in pieces if piece.is_config)).spelled(columns):
        raise Declined(f"its `config()` names `{min(named)}`")


def drop_from_sql(models: Models, node: Node, columns: Collection[str]) -> None:
    models.editable(node)
    cut = set(columns)
    table = models.project.tables.get(node.table or "")
    order = list(table.columns) if table else []
    renderings = [outputs.rendering for outputs in models.renderings(node)]
    for rendering in renderings:
        _check_unneeded(models, node, rendering, cut)
    if models.is_as_compiled(node):
        _check_current(models.reads(renderings[0])[1], cut, order)

    def thorough(outputs: Outputs) -> tuple[list[Edit], exp.Query]:
        return drop_sql.drop(outputs, cut, order, outputs.parts().unneeded(cut, models.is_key))

    try:
        models.edit(node, thorough, without=cut)
    except Declined:  # the joins and CTEs can stay where Jinja is in the way
        models.edit(node, lambda outputs: drop_sql.drop(outputs, cut, order), without=cut)


def _check_current(lineage: Lineage, cut: set[str], order: list[str]) -> None:
    """A star that is spelled out from stale columns would lose a column without a word."""
    outputs = {output.name: output for output in lineage.outputs}
    spells_out = any(outputs[name].starred for name in cut & outputs.keys())
    if ANY not in outputs and (stale := cut.union(order if spells_out else ()) - outputs.keys()):
        raise Declined(f"its SQL does not put out `{min(stale)}`; run `dbt docs generate`")


def _check_unneeded(models: Models, node: Node, rendering: Rendering, columns: set[str]) -> None:
    """The analysis has checked this too, but not in the file as it is now."""
    reads, lineage = models.reads(rendering)
    pieces = template.walk(template.parse(rendering.text), rendering.choices)
    macros = Text(" ".join(rendering.unknown_tags))
    if needed := columns & {output.name for output in lineage.outputs if output.is_needed}:
        raise Declined(f"its own rows or other columns rely on `{min(needed)}`")
    _check_settings((piece for piece, _ in pieces), columns)
    if read_back := columns & {name for table, name in reads.columns if table == node.table}:
        raise Declined(f"it reads `{min(read_back)}` back from its own table")
    if named := macros.spelled(columns):
        raise Declined(f"a macro whose output is unknown names `{min(named)}`")


def _drop_from_yaml(node: Node, entry: Entry, columns: set[str]) -> None:
    check_not_kept(entry, columns)
    if is_versioned(node):
        shared = str([entry.data.get(key) for key in ("columns", "versions", *TEST_KEYS)])
        if Text(shared).spelled(columns):
            raise Declined(f"its versions share their columns in {entry.file.path}")
        return
    entry.file.delete([column.keys for name, column in entry.columns() if name in columns])
    for key in TEST_KEYS:
        tests = entry.file.entries(*entry.keys, key)
        entry.file.delete([keys for keys, test in tests if _tested_column(test) in columns])
    holders = [entry.data, *(other.data for _, other in entry.columns())]
    rest = str([_arguments(holder.get(key)) for holder in holders for key in (*TEST_KEYS, "constraints")])
    if named := Text(rest).spelled(sorted(columns)):
        raise Declined(f"another test or constraint in {entry.file.path} names `{named[0]}`")


def _tested_column(test: object) -> str | None:
    """Of a test that is listed under the model, with `column_name` at any depth."""
    if not isinstance(test, dict):
        return None
    if "column_name" in test:
        return str(test["column_name"]).lower()
    return next(filter(None, map(_tested_column, test.values())), None)


def _arguments(test: object) -> object:
    """What in a test may name a column of this model: not its keys, its values or another's field."""
    if isinstance(test, dict):
        other = ("values", "field", "to", "name", "description", "severity", "tags", "meta", "type")
        return [_arguments(value) for key, value in test.items() if key not in other]
    return [_arguments(value) for value in test] if isinstance(test, list) else " ".join(str(test).split())
