"""Gives a mart more columns: from a model at its grain, or calculated from its own."""

from collections.abc import Callable, Collection
from typing import Any

from sqlglot import exp

from connectors.project import Node
from usage_advisor.analysis.name_search import Text
from usage_advisor.changes import AddCalculation, AddColumns, AddLookups
from usage_advisor.patches.edits import access, add_sql, widening
from usage_advisor.patches.edits.documentation import column_entry, typed
from usage_advisor.patches.edits.lookups import check_key, check_keys, looked_up_columns, writer
from usage_advisor.patches.edits.select_list import select_sql
from usage_advisor.patches.edits.sql_style import SqlStyle
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.patches.source.models import Models, relation
from usage_advisor.patches.source.properties import entry_of, is_versioned
from usage_advisor.rules.naming import unused
from usage_advisor.sql import names


def add_columns(models: Models, change: AddColumns) -> None:
    node, source = models.named(change.model), models.named(change.source)
    if not (wanted := _lacking(models, node, change.columns)):
        return
    access.check_no_wider(models, source, node)
    columns = models.stored(source, wanted)
    try:
        models.edit(node, lambda outputs: add_sql.carry(models, outputs, source, change.on, columns))
    except Declined:
        _join(models, node, source, change, list(columns.values()))
    _document(
        models, node, [column_entry(models, stored, (source, name)) for name, stored in columns.items()]
    )


def add_lookups(models: Models, change: AddLookups) -> None:
    if change.first:
        add_columns(models, change.first)
    node, columns = models.named(change.model), looked_up_columns(models, change.mart)
    if len(_lacking(models, node, columns)) < len(columns):
        raise Declined("an earlier change gave it some of those columns")
    check_keys(models, change.mart)
    base, style = _unused_name(models, node, "base"), SqlStyle.of([node.raw_sql])
    parts = writer(models).extension(change.mart, base)
    sources = [(models.named(source.model), source) for source in parts.sources[1:]]
    for other, _ in sources:
        access.check_no_wider(models, other, node)

    def last_select(as_written: bool) -> str:
        joins = (
            style.join(
                f"{f'{{{{ {other.ref} }}}}' if as_written else relation(other)} as {source.alias}", source.on
            )
            for other, source in sources
        )
        return style.select(parts.items, base, *joins)

    _wrap(models, node, base, last_select)
    _document(models, node, list(columns.values()))


def add_calculation(models: Models, change: AddCalculation) -> None:
    node, dialect = models.named(change.model), models.dialect
    if not _lacking(models, node, [change.name]):
        return
    formula = names.expression(change.sql, lambda columns: models.stored(node, columns), dialect)
    item = exp.Alias(this=formula, alias=names.new(change.name, dialect))
    try:
        models.edit(node, lambda outputs: add_sql.calculate(outputs, item))
    except Declined:
        base = _unused_name(models, node, "base")
        _wrap(models, node, base, lambda _: select_sql(["*", names.sql(item, dialect)], base))
    origins = [(node, column.name.lower()) for column in formula.find_all(exp.Column)]
    text = f"Calculated as `{names.sql(formula, dialect)}`."
    _document(models, node, [column_entry(models, names.stored(change.name, dialect), *origins, text=text)])


def _lacking(models: Models, node: Node, columns: Collection[str]) -> list[str]:
    """A column that an earlier change has added is not added again."""
    models.editable(node)
    present = {column.name for column in models.columns(node)}
    if None in present:
        raise Declined("its columns are not known; run `dbt docs generate`")
    if models.is_as_compiled(node) and (taken := present.intersection(columns)):
        raise Declined(f"it has a column `{min(filter(None, taken))}` already")
    lacking = [name for name in columns if name not in present]
    widening.check_children(models, node, set(lacking))
    return lacking


def _join(models: Models, node: Node, source: Node, change: AddColumns, columns: list[str]) -> None:
    if not change.on:
        raise Declined(f"it has no key of `{source.name}` to join on")
    check_key(source, [theirs for _, theirs in change.on])
    if node in (source, *models.ancestors(source)):
        raise Declined(f"`{source.name}` is built from it")
    base, other = _unused_name(models, node, "base"), _unused_name(models, node, "added")
    own = models.stored(node, [name for name, _ in change.on])
    theirs = models.stored(source, [name for _, name in change.on])
    condition = " and ".join(
        f"{base}.{names.written(own[a], models.dialect)} = {other}.{names.written(theirs[b], models.dialect)}"
        for a, b in change.on
    )
    items = [f"{base}.*", *(f"{other}.{names.written(column, models.dialect)}" for column in columns)]

    def last_select(as_written: bool) -> str:
        table = f"{{{{ {source.ref} }}}}" if as_written else relation(source)
        return select_sql(items, base, f"left join {table} as {other}\n    on {template.escaped(condition)}")

    _wrap(models, node, base, last_select)


def _wrap(models: Models, node: Node, name: str, last_select: Callable[[bool], str]) -> None:
    models.edit(
        node, lambda outputs: add_sql.wrap(outputs.rendering, name, last_select(True), last_select(False))
    )


def _unused_name(models: Models, node: Node, stem: str) -> str:
    return unused(stem, Text(models.editable(node)).words)


def _document(models: Models, node: Node, columns: list[dict[str, Any]]) -> None:
    entry, columns = entry_of(models.workspace, node), typed(columns, node.has_contract)
    if is_versioned(node) or not entry:
        if node.has_contract:
            raise Declined("it has an enforced contract, and no YAML entry of its own")
        if any(column.keys() - {"name", "quote", "description"} for column in columns):
            raise Declined(
                "the new column has labels to carry over, and the model has no YAML entry of its own"
            )
        return
    for column in columns:
        if column.keys() - {"name", "quote"} and not entry.column(column["name"].lower()):
            entry.file.append((*entry.keys, "columns"), column)
