"""Writes a new mart, with its YAML."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from connectors.project import Node
from usage_advisor.changes import NewFlatMart, NewMart, NewRollup, NewUnion
from usage_advisor.marts.writing import Parts, Source
from usage_advisor.patches.edits import access
from usage_advisor.patches.edits.documentation import as_text, column_entry, inherited
from usage_advisor.patches.edits.house_style import HouseStyle
from usage_advisor.patches.edits.lookups import check_keys, looked_up_columns, writer
from usage_advisor.patches.edits.sql_style import Read, Select
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.patches.source.models import Models
from usage_advisor.rules import phrases
from usage_advisor.sql import names

Column = dict[str, Any]
COMBINATION_TEST = "dbt_utils.unique_combination_of_columns"


@dataclass
class _Draft:
    name: str
    selects: Sequence[Parts]
    description: str
    columns: dict[str, Column]
    key: Sequence[str]
    not_null: Collection[str] = field(default_factory=list)


def new_mart(models: Models, change: NewMart, marts: Collection[Node]) -> None:
    new_flat_mart(
        models, NewFlatMart(change.name, change.source, change.key, change.columns, (), change.role), marts
    )


def new_flat_mart(models: Models, change: NewFlatMart, marts: Collection[Node]) -> None:
    fact = models.named(change.fact)
    check_keys(models, change)
    own = {
        name: column_entry(models, stored, (fact, name))
        for name, stored in models.stored(fact, change.columns).items()
    }
    looked_up = looked_up_columns(models, change)
    if twice := own.keys() & looked_up.keys():
        raise Declined(f"it would have `{min(twice)}` twice")
    parts = writer(models).flat_mart(change)
    draft = _Draft(change.name, [parts], _description(change), own | looked_up, change.key, fact.not_null)
    _write(models, marts, draft)


def _description(change: NewFlatMart) -> str:
    thing = _in_words(key.removesuffix("_id") for key in change.key if key != "id")
    rows = f"row per {thing} in" if thing else "row for each in"
    others = phrases.names((lookup.model for lookup in change.lookups), 8)
    opening = f"{'The latest' if change.latest else 'One'} {rows} `{change.fact}`"
    return f"{opening}, with columns of {others}." if others else f"{opening}."


def _in_words(columns: Iterable[str]) -> str:
    return phrases.listed((name.replace("_", " ") for name in columns), 8)


def new_union(models: Models, change: NewUnion, marts: Collection[Node]) -> None:
    labels = phrases.names((branch.label for branch in change.branches), 8)
    stored = names.stored(change.column, models.dialect)
    entries = {change.column: column_entry(models, stored, text=f"The table that the row is from: {labels}.")}
    for place, name in enumerate(change.columns):
        origins = [(models.named(b.model), column) for b in change.branches if (column := b.columns[place])]
        entries[name] = column_entry(models, names.stored(name, models.dialect), *origins)
    description = (
        f"The rows of {phrases.names((branch.model for branch in change.branches), 8)}, one under another."
    )
    key = (change.column, *change.key) if change.key else ()
    _write(models, marts, _Draft(change.name, list(writer(models).union(change)), description, entries, key))


def new_rollup(models: Models, change: NewRollup, marts: Collection[Node]) -> None:
    fact, dialect = models.named(change.fact), models.dialect
    items, entries = [], {}
    for name, text in (*change.dimensions, *change.measures):
        formula = names.expression(text, lambda columns: models.stored(fact, columns), dialect)
        written = names.sql(formula, dialect)
        origins = [(fact, column.name.lower()) for column in formula.find_all(exp.Column)]
        if isinstance(formula, exp.Column) and formula.name.lower() == name:
            items.append(written)
            entries[name] = column_entry(models, models.stored(fact, [name])[name], *origins)
        else:
            items.append(f"{written} as {names.new(name, dialect).sql(dialect)}")
            text = f"Calculated as `{written}`."
            entries[name] = column_entry(models, names.stored(name, dialect), *origins, text=text)
    key = [name for name, _ in change.dimensions]
    grouping = ["group by " + ", ".join(str(number + 1) for number in range(len(key)))] if key else []
    parts = Parts(items, [Source(fact.name, names.new(change.role, dialect).sql(dialect))], grouping)
    description = f"Totals of `{fact.name}`, " + (f"one row per {_in_words(key)}." if key else "in one row.")
    _write(models, marts, _Draft(change.name, [parts], description, entries, key))


def _write(models: Models, marts: Collection[Node], draft: _Draft) -> None:
    source, *others = dict.fromkeys(
        models.named(each.model) for parts in draft.selects for each in parts.sources
    )
    style = HouseStyle(models, marts, source, *others)
    entry: dict[str, Any] = {"name": draft.name, "description": template.escaped(draft.description)}
    group = next((node.group for node in (source, *others) if access.is_private(node)), None)
    for node in others:
        access.check_in_group(node, group)
    config = {"meta": as_text(inherited(source.meta)), "group": group}
    if any(config.values()):
        entry["config"] = {setting: value for setting, value in config.items() if value}
    entry |= _add_key_tests(models, style, draft)
    sql = style.sql.model(*(_select(models, parts) for parts in draft.selects))
    style.write(draft.name, sql, entry | {"columns": list(draft.columns.values())})


def _select(models: Models, parts: Parts) -> Select:
    reads = [Read(models.named(s.model).ref, s.alias, s.on, numbering=s.numbering) for s in parts.sources]
    return Select(parts.items, reads, parts.clauses)


def _add_key_tests(models: Models, style: HouseStyle, draft: _Draft) -> dict[str, Any]:
    """Those of a column go into its entry. Returns the model's own."""
    key = draft.key
    if any("{" in column for column in key):  # dbt renders a test's column twice
        raise Declined("the name of its key would be read as Jinja")
    for column in key:
        if tests := ["unique"] * (len(key) == 1) + ["not_null"] * (column in draft.not_null):
            draft.columns[column][style.tests_key] = tests
    if len(key) < 2:
        return {}
    return {style.tests_key: [_combination_test(models, style, [draft.columns[column] for column in key])]}


def _combination_test(models: Models, style: HouseStyle, key: list[Column]) -> dict[str, Any]:
    quoted = [exp.Identifier(this=column["name"], quoted=column.get("quote", False)) for column in key]
    if style.uses(COMBINATION_TEST):
        return style.test(
            COMBINATION_TEST, combination_of_columns=[name.sql(models.dialect) for name in quoted]
        )
    # Without dbt_utils, `unique` takes an expression.
    texts = (names.sql(exp.cast(exp.column(name), "text"), models.dialect) for name in quoted)
    joined = " || '|' || ".join(f"coalesce({text}, '(null)')" for text in texts)
    return style.test("unique", column_name=f"({joined})")
