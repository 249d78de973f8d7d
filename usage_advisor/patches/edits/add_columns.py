"""Gives a mart more columns: from a model at its grain, or calculated from its own."""

import re
from collections.abc import Collection
from typing import Any

from sqlglot import exp

from connectors.dbt import WRITE_CATALOG
from connectors.project import Node
from usage_advisor.analysis.name_search import Text
from usage_advisor.changes import AddCalculation, AddColumns, AddLookups
from usage_advisor.patches.edits import access, add_sql, unit_tests
from usage_advisor.patches.edits.documentation import column_entry, typed
from usage_advisor.patches.edits.lookups import (
    check_key,
    check_keys,
    check_may_read,
    looked_up_columns,
    writer,
)
from usage_advisor.patches.edits.sql_style import Read, Select, SqlStyle
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.models import Models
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
    unit_tests.follow_new_columns(models.workspace, node, [source])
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
    base = _base_name(models, node)
    parts = writer(models).extension(change.mart, base)
    sources = [models.named(source.model) for source in parts.sources[1:]]
    for other in sources:
        access.check_no_wider(models, other, node)
        check_may_read(models, node, other)
    joined = zip(sources, parts.sources[1:], strict=True)
    _extend(models, node, base, Select(parts.items, [Read(n.ref, s.alias, s.on) for n, s in joined]))
    unit_tests.follow_new_columns(models.workspace, node, sources)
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
        _extend(models, node, _base_name(models, node), Select(["*", names.sql(item, dialect)], []))
    unit_tests.follow_new_columns(models.workspace, node, [])
    origins = [(node, column.name.lower()) for column in formula.find_all(exp.Column)]
    text, stored = f"Calculated as `{names.sql(formula, dialect)}`.", names.stored(change.name, dialect)
    _document(models, node, [column_entry(models, stored, *origins, text=text)])


def _lacking(models: Models, node: Node, columns: Collection[str]) -> list[str]:
    """A column that an earlier change has added is not added again."""
    models.editable(node)
    present = {column.name for column in models.columns(node)}
    if None in present:
        raise Declined(f"its columns are not known; run {WRITE_CATALOG}")
    if models.is_as_compiled(node) and (taken := present.intersection(columns)):
        raise Declined(f"it has a column `{min(filter(None, taken))}` already")
    return [name for name in columns if name not in present]


def _join(models: Models, node: Node, source: Node, change: AddColumns, columns: list[str]) -> None:
    if not change.on:
        raise Declined(f"it has no key of `{source.name}` to join on")
    check_key(source, [theirs for _, theirs in change.on])
    check_may_read(models, node, source)
    base = _base_name(models, node)
    other = _unused_name(models, node, _thing(source), _word(source.name))
    own = models.stored(node, [name for name, _ in change.on])
    theirs = models.stored(source, [name for _, name in change.on])
    condition = " and ".join(
        f"{base}.{names.written(own[a], models.dialect)} = {other}.{names.written(theirs[b], models.dialect)}"
        for a, b in change.on
    )
    items = [f"{base}.*", *(f"{other}.{names.written(column, models.dialect)}" for column in columns)]
    _extend(models, node, base, Select(items, [Read(source.ref, other, condition)]))


def _extend(models: Models, node: Node, base: str, select: Select) -> None:
    """With a new last select, from the old one as `base`, and the joins of `select`."""
    style = SqlStyle.of(models.editable(node))
    final = _unused_name(models, node, "final", "extended", "enriched")
    ending = style.ending(base, select, final, _taken(models, node))
    models.edit(node, lambda outputs: add_sql.extend(models, outputs, style, base, ending))


def _base_name(models: Models, node: Node) -> str:
    closing = add_sql.closing_cte(models.renderings(node)[0])
    return closing or _unused_name(models, node, "base", _thing(node), f"{_thing(node)}_base")


def _unused_name(models: Models, node: Node, *choices: str) -> str:
    taken = _taken(models, node)
    free = (name for name in choices if name not in taken and not names.new(name, models.dialect).quoted)
    return next(free, None) or unused("joined", taken)


def _taken(models: Models, node: Node) -> set[str]:
    """As a CTE's name or an alias. Some warehouses take a column of the same name for the whole row."""
    code = re.sub(r"\{\{.*?\}\}", "", models.editable(node))
    return Text(code).words.union(filter(None, (column.name for column in models.columns(node))))


def _thing(node: Node) -> str:
    """`users`, of `stg_app__users`."""
    return re.sub(r"^(stg|int|dim|fct|base)_", "", _word(node.name).rpartition("__")[2])


def _word(name: str) -> str:
    return re.sub(r"\W", "_", name.lower())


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
