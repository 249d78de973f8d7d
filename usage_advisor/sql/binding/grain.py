"""What a SELECT does to the rows of its inputs: its grain, its key and the table whose rows it keeps."""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlglot import exp

from connectors.names import table_name
from usage_advisor.sql.binding.conditions import conjuncts
from usage_advisor.sql.binding.expressions import Value
from usage_advisor.sql.binding.relations import Field, Relation, sources_of
from usage_advisor.sql.binding.scope import Aliases, Scope
from usage_advisor.sql.binding.sources import multiplies_rows
from usage_advisor.sql.reads import ANY

_FILTERS = ("having", "qualify", "limit", "sample")


@dataclass(slots=True)
class Selection:
    """A select list, and the fields that it makes."""

    result: Relation
    items: dict[Field, tuple[exp.Expr, Value]] = field(default_factory=dict)  # stars aside
    groups: list[list[Field]] = field(default_factory=list)  # the fields that select each entry of GROUP BY
    _by_input: dict[Field, list[Field]] | None = None
    _by_expression: dict[exp.Expr, list[Field]] | None = None

    def selecting(self, meant: Field) -> list[Field]:
        """The fields that are this one of an input."""
        if self._by_input is None:
            self._by_input = defaultdict(list, {f: [f] for f in self.result.fields})
            for f, (node, value) in self.items.items():
                inputs, cast = value.fields_of(node), node.unalias()
                if inputs and not (isinstance(cast, exp.Cast) and cast.is_type("date", "boolean")):
                    for inner in inputs:
                        self._by_input[inner].append(f)
        return self._by_input.get(meant, [])

    def computing(self, expression: exp.Expr) -> list[Field]:
        """The fields that are this expression."""
        if self._by_expression is None:
            self._by_expression = defaultdict(list)
            for f, (node, _) in self.items.items():
                self._by_expression[node.unalias()].append(f)
        return self._by_expression.get(expression, [])

    def aggregates(self) -> list[Field]:
        return [f for f, (_, value) in self.items.items() if value.is_aggregate]

    def row_makers(self) -> list[Field]:
        return [f for f, (_, value) in self.items.items() if value.makes_rows]

    def is_plain(self, output: Field) -> bool:
        """It is an input's column, at most cast."""
        if output not in self.items:
            return True
        node, value = self.items[output]
        return bool(value.fields_of(node))

    def is_windowed(self, output: Field) -> bool:
        return output in self.items and self.items[output][0].find(exp.Window) is not None


def describe_rows(node: exp.Select, selection: Selection, scope: Scope) -> None:
    result = selection.result
    row_makers = selection.row_makers()
    grain = _grain(node, selection)
    _rely_on(grain or [], row_makers, node, selection, scope)
    keeps_rows = grain is None and not (row_makers or node.args.get("match") or node.args.get("connect"))
    result.is_regrained = not keeps_rows or _has_other_rows(node, scope)
    if keeps_rows and scope.sources and not any(map(multiplies_rows, node.args.get("joins") or ())):
        result.base = scope.sources[0].relation.base
    if scope.trace.is_building:
        _describe_key_and_filters(node, selection, scope, None if row_makers else grain, keeps_rows)


def _describe_key_and_filters(
    node: exp.Select, selection: Selection, scope: Scope, grain: list[Field] | None, keeps_rows: bool
) -> None:
    selection.result.is_filtered = _filters(node, scope.trace.own_table)
    if keeps_rows and scope.sources:
        _inherit_rows(node, selection, scope)
    elif grain:
        selection.result.key = _key(_grouping_key(node, selection, grain))


def _rely_on(
    grain: list[Field], row_makers: list[Field], node: exp.Select, selection: Selection, scope: Scope
) -> None:
    trace, is_grouped = scope.trace, bool(node.args.get("group"))
    trace.aggregates |= is_grouped or bool(selection.aggregates())
    if is_grouped:
        trace.uses["group"] |= sources_of(grain)
    for f in grain:
        f.is_grain |= f in selection.items
    if relied_on := row_makers + grain:
        trace.pin(relied_on)
        selection.result.row_determining |= sources_of(relied_on)


def _has_other_rows(node: exp.Select, scope: Scope) -> bool:
    picks_rows = node.args.get("qualify") or _distinct_on(node)
    return bool(picks_rows) or any(source.relation.is_regrained for source in scope.sources)


def _distinct_on(node: exp.Select) -> list[exp.Expr]:
    """It picks rows as QUALIFY does. With an ordinal, which a cut could shift, it counts as DISTINCT."""
    listed = node.args["distinct"].args.get("on") if node.args.get("distinct") else None
    entries: list[exp.Expr] = listed.expressions if listed else []
    return [] if node.args.get("group") or any(entry.is_int for entry in entries) else entries


def _filters(node: exp.Select, own_table: str | None) -> bool:
    return (
        any(map(node.args.get, _FILTERS))
        or bool(_distinct_on(node))
        or any(not join.side for join in node.args.get("joins") or ())
        or any(drops_rows(test, own_table) for test in conjuncts(node))
    )


def _inherit_rows(node: exp.Select, selection: Selection, scope: Scope) -> None:
    result, first = selection.result, scope.sources[0].relation
    result.is_filtered |= first.is_filtered
    inherited = [selection.selecting(f) for f in first.key] if len(scope.sources) == 1 else []
    result.key = _key(
        inherited if inherited and all(inherited) else _deduplication_key(node, selection, scope)
    )


def _key(parts: list[list[Field]]) -> tuple[Field, ...]:
    """Given the fields that select each part of it. There is none unless each part has a name."""
    if all(fields and fields[0].name not in ("", ANY) for fields in parts):
        return tuple(dict.fromkeys(fields[0] for fields in parts))
    return ()


def drops_rows(test: exp.Expr, own_table: str | None) -> bool:
    """An incremental model's watermark only leaves out the rows that it has already."""
    if isinstance(test, exp.Boolean):
        return not test.this
    if isinstance(test, exp.EQ) and test.left.is_int and test.left == test.right:
        return False
    if not own_table:
        return True
    names = (
        table_name(table.catalog, table.db, table.name) for table in test.find_all(exp.Table) if table.db
    )
    return not any(f".{own_table}".endswith(f".{name}") for name in names)


def _grain(node: exp.Select, selection: Selection) -> list[Field] | None:
    """The fields that tell rows apart, if the select groups or deduplicates."""
    fields = selection.result.fields
    if node.args.get("distinct") and not _distinct_on(node):
        return fields
    if selection.groups or node.args.get("group"):
        return _grouped(selection)
    aggregates = selection.aggregates()
    if aggregates:  # without its last aggregate, the one row would become many
        return aggregates if len(aggregates) < len(fields) else []
    return None


def _grouped(selection: Selection) -> list[Field]:
    fields = selection.result.fields
    if selection.groups:
        grouped = {f for group in selection.groups for f in group}
        return [f for f in fields if f in grouped or selection.is_plain(f)]
    aggregates = set(selection.aggregates())  # it groups BY ALL
    return [f for f in fields if f not in aggregates and not selection.is_windowed(f)]


def _grouping_key(node: exp.Select, selection: Selection, grain: list[Field]) -> list[list[Field]]:
    group, items = node.args.get("group"), selection.items
    if node.args.get("distinct") or (group and not selection.groups):
        key = [[f] for f in grain]
    elif group and not group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
        key = selection.groups
    else:
        return []
    constants = {f for f, (item, _) in items.items() if not item.find(exp.Column, exp.Func)}
    return [fields for fields in key if constants.isdisjoint(fields)]


def _deduplication_key(node: exp.Select, selection: Selection, scope: Scope) -> list[list[Field]]:
    """The key that `qualify row_number() over (partition by key) = 1` or DISTINCT ON makes."""
    if entries := _distinct_on(node):
        return [selecting(entry, selection, scope, Aliases.WIN) for entry in entries]
    test = node.args["qualify"].this.unnest() if node.args.get("qualify") else None
    if not (isinstance(test, exp.EQ | exp.LTE) and test.right == exp.Literal.number(1)):
        return []
    window = test.left
    if isinstance(window, exp.Column) and (alias := scope.aliases.get(window.name.lower())):
        window = selection.items[alias[1]][0].unalias()
    if not isinstance(window.this, exp.RowNumber):
        return []
    return [selecting(part, selection, scope, Aliases.TIE) for part in window.args.get("partition_by") or ()]


def selecting(node: exp.Expr, selection: Selection, scope: Scope, aliases: Aliases) -> list[Field]:
    """The fields that select an entry of GROUP BY or PARTITION BY."""
    if isinstance(node, exp.Column):
        for _, f in scope.bind(node.parts, aliases)[:1]:
            if f.name == node.name.lower() and (found := selection.selecting(f)):
                return found
    return selection.computing(node)
