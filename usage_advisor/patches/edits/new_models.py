"""Writes a new mart, with its YAML."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from sqlglot import exp

from connectors.project import Node
from usage_advisor.changes import Lookup, NewFlatMart, NewMart, NewRollup
from usage_advisor.patches.edits.add_columns import check_key
from usage_advisor.patches.edits.documentation import as_text, column_entry
from usage_advisor.patches.edits.house_style import HouseStyle
from usage_advisor.patches.edits.select_list import select_sql
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.patches.source.models import Models
from usage_advisor.rules.naming import unused
from usage_advisor.sql import names

Column = dict[str, Any]
COMBINATION_TEST = "dbt_utils.unique_combination_of_columns"


def new_mart(models: Models, change: NewMart, marts: Collection[Node]) -> None:
    source = models.named(change.source)
    columns = models.stored(source, change.columns)
    sql = select_sql([names.written(stored, models.dialect) for stored in columns.values()], _ref(source))
    entries = {name: column_entry(models, stored, (source, name)) for name, stored in columns.items()}
    description = source.description or f"The columns of `{source.name}` that people ask for."
    _write(models, marts, change.name, source, sql, description, entries, change.key)


def new_flat_mart(models: Models, change: NewFlatMart, marts: Collection[Node]) -> None:
    fact, dialect = models.named(change.fact), models.dialect
    own = models.stored(
        fact, [*change.columns, *(name for lookup in change.lookups for name, _ in lookup.on)]
    )
    aliases = [_alias(models, fact, [])]
    items = [f"{aliases[0]}.{names.written(own[name], dialect)}" for name in change.columns]
    entries = {name: column_entry(models, own[name], (fact, name)) for name in change.columns}
    joins, flags = [], match_flags(change)
    for lookup in change.lookups:
        node = models.named(lookup.model)
        check_key(node, [theirs for _, theirs in lookup.on])
        aliases.append(alias := _alias(models, node, aliases))
        stored = models.stored(
            node, [*(name for _, name in lookup.on), *(name for name, _ in lookup.columns)]
        )
        theirs = {name: f"{alias}.{names.written(spelling, dialect)}" for name, spelling in stored.items()}
        condition = " and ".join(
            f"{aliases[0]}.{names.written(own[a], dialect)} = {theirs[b]}" for a, b in lookup.on
        )
        joins.append(f"left join {_ref(node)} as {alias}\n    on {template.escaped(condition)}")
        for name, new_name in lookup.columns:
            if new_name in entries:
                raise Declined(f"it would have `{new_name}` twice")
            spelling = stored[name] if new_name == name else names.stored(new_name, dialect)
            items.append(theirs[name] + f" as {names.written(spelling, dialect)}" * (new_name != name))
            entries[new_name] = column_entry(models, spelling, (node, name))
        flag = names.stored(flags[lookup], dialect)
        items.append(f"{theirs[lookup.on[0][1]]} is not null as {names.written(flag, dialect)}")
        text = f"Whether `{node.name}` has the row. Filter on it for the rows of an inner join."
        entries[flags[lookup]] = column_entry(models, flag, text=text)
    sql = select_sql(items, f"{_ref(fact)} as {aliases[0]}", *joins)
    lookups = ", ".join(dict.fromkeys(f"`{lookup.model}`" for lookup in change.lookups))
    description = f"Each row of `{fact.name}`, with columns of {lookups}."
    _write(models, marts, change.name, fact, sql, description, entries, change.key)


def match_flags(change: NewFlatMart) -> dict[Lookup, str]:
    """For each lookup, the column that says whether it found a row."""
    taken = {*change.columns, *(name for lookup in change.lookups for _, name in lookup.columns)}
    flags = {}
    for lookup in change.lookups:
        name = unused("in_" + re.sub(r"\W", "_", lookup.model.lower()), taken)
        taken.add(name)
        flags[lookup] = name
    return flags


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
            text = f"`{written}` of `{fact.name}`."
            entries[name] = column_entry(models, names.stored(name, dialect), *origins, text=text)
    key = [name for name, _ in change.dimensions]
    grouping = ["group by " + ", ".join(str(number + 1) for number in range(len(key)))] if key else []
    description = f"`{fact.name}`, with one row for each {', '.join(key) or 'build'}."
    _write(
        models,
        marts,
        change.name,
        fact,
        select_sql(items, _ref(fact), *grouping),
        description,
        entries,
        key,
        nullable=True,
    )


def _write(
    models: Models,
    marts: Collection[Node],
    name: str,
    source: Node,
    sql: str,
    description: str,
    columns: dict[str, Column],
    key: Sequence[str],
    *,
    nullable: bool = False,
) -> None:
    style = HouseStyle(models, marts, source)
    entry: dict[str, Any] = {"name": name, "description": template.escaped(description)}
    config = {
        "meta": as_text(source.meta),
        "group": source.group if source.config.get("access") == "private" else None,
    }
    if any(config.values()):
        entry["config"] = {setting: value for setting, value in config.items() if value}
    if any("{" in column for column in key):  # dbt renders a test's column twice
        raise Declined("the name of its key would be read as Jinja")
    if len(key) == 1:
        columns[key[0]][style.tests_key] = ["unique"] if nullable else ["unique", "not_null"]
    elif key:
        entry[style.tests_key] = [_key_test(models, style, [columns[column] for column in key])]
    style.write(name, sql, entry | {"columns": list(columns.values())})


def _key_test(models: Models, style: HouseStyle, key: list[Column]) -> dict[str, Any]:
    quoted = [exp.Identifier(this=column["name"], quoted=column.get("quote", False)) for column in key]
    if style.uses(COMBINATION_TEST):
        return style.test(
            COMBINATION_TEST, combination_of_columns=[name.sql(models.dialect) for name in quoted]
        )
    # Without dbt_utils, `unique` takes an expression.
    texts = (names.sql(exp.cast(exp.column(name), "text"), models.dialect) for name in quoted)
    joined = " || '|' || ".join(f"coalesce({text}, '(null)')" for text in texts)
    return style.test("unique", column_name=f"({joined})")


def _alias(models: Models, node: Node, taken: list[str]) -> str:
    stem = re.sub(r"\W", "_", node.name)
    candidates = (
        names.new(stem + f"_{number}" * (number > 1), models.dialect) for number in range(1, len(taken) + 2)
    )
    return next(alias for name in candidates if (alias := name.sql(models.dialect)) not in taken)


def _ref(node: Node) -> str:
    return f"{{{{ {node.ref} }}}}"
