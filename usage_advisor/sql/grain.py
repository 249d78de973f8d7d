"""What a SELECT does to the rows of its inputs: its grain, its key and the table whose rows it keeps."""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlglot import exp

from connectors.names import table_name
from usage_advisor.sql.expressions import Value
from usage_advisor.sql.idioms import conjuncts
from usage_advisor.sql.reads import ANY
from usage_advisor.sql.relations import Field, Relation, sources_of
from usage_advisor.sql.scope import Aliases, Scope
from usage_advisor.sql.sources import multiplies_rows

_FILTERS = ("having", "qualify", "limit", "sample")


@dataclass(slots=True)
class Selection:
    """A select list, and the fields that it makes."""

    result: Relation
    items: dict[Field, tuple[exp.Expr, Value]] = field(default_factory=dict)  # stars aside
    groups: list[list[Field]] = field(default_factory=list)  # the fields that select each entry of GROUP BY
    _index: dict[Field | exp.Expr, list[Field]] | None = None

    def selecting(self, meant: Field | exp.Expr) -> list[Field]:
        """The fields that are this input's field, or this expression."""
        if self._index is None:
            self._index = defaultdict(list, {f: [f] for f in self.result.fields})
            for f, (node, value) in self.items.items():
                self._index[node.unalias()].append(f)
                if not (isinstance(cast := node.unalias(), exp.Cast) and cast.is_type("date", "boolean")):
                    for inner in value.fields_of(node):
                        self._index[inner].append(f)
        return self._index.get(meant, [])


def describe_rows(node: exp.Select, selection: Selection, scope: Scope) -> None:
    trace, result, items = scope.trace, selection.result, selection.items
    joins = node.args.get("joins") or ()
    row_makers = [f for f, (_, value) in items.items() if value.makes_rows]
    grain = _grain(node, selection)
    trace.pin([*row_makers, *(grain or ())])
    trace.aggregates |= bool(node.args.get("group")) or any(v.is_aggregate for _, v in items.values())
    if node.args.get("group"):
        trace.uses["group"] |= sources_of(grain or ())
    for f in items.keys() & (grain or ()):
        f.is_grain = True
    result.row_determining |= sources_of([*row_makers, *(grain or ())])

    inputs = [source.relation for source in scope.sources]
    keeps_rows = grain is None and not (row_makers or node.args.get("match") or node.args.get("connect"))
    result.is_regrained = (
        not keeps_rows or bool(node.args.get("qualify")) or any(r.is_regrained for r in inputs)
    )
    if not (node.parent or trace.is_model):
        return  # nothing is built on a query's own result
    result.is_filtered = (
        any(node.args.get(c) for c in _FILTERS)
        or any(not join.side for join in joins)
        or any(_drops_rows(test, trace.own_table) for test in conjuncts(node))
    )
    key: list[list[Field]] = []
    if keeps_rows and inputs:
        result.is_filtered |= inputs[0].is_filtered
        result.base = None if any(map(multiplies_rows, joins)) else inputs[0].base
        key = [selection.selecting(f) for f in inputs[0].key] if len(inputs) == 1 else []
        key = key if key and all(key) else _deduplication_key(node, selection, scope)
    elif grain and not row_makers:
        key = _grouping_key(node, selection, grain)
    if all(key) and all(fields[0].name not in ("", ANY) for fields in key):
        result.key = tuple(dict.fromkeys(fields[0] for fields in key))


def _drops_rows(test: exp.Expr, own_table: str | None) -> bool:
    """An incremental model's watermark only leaves out the rows that it has already."""
    if test == exp.true() or (isinstance(test, exp.EQ) and test.left.is_int and test.left == test.right):
        return False
    names = (
        table_name(table.catalog, table.db, table.name) for table in test.find_all(exp.Table) if table.db
    )
    return not any(f".{own_table}".endswith(f".{name}") for name in names)


def _grain(node: exp.Select, selection: Selection) -> list[Field] | None:
    """The fields that tell rows apart, if the select groups or deduplicates."""
    fields, items = selection.result.fields, selection.items
    aggregates = dict.fromkeys(f for f, (_, value) in items.items() if value.is_aggregate)
    if node.args.get("distinct"):
        return fields
    if selection.groups:
        grouped = {f for group in selection.groups for f in group}
        return [f for f in fields if f in grouped or f not in items or items[f][1].fields_of(items[f][0])]
    if node.args.get("group"):  # BY ALL
        return [
            f for f in fields if f not in aggregates and not (f in items and items[f][0].find(exp.Window))
        ]
    if aggregates:  # without its last aggregate, the one row would become many
        return list(aggregates) if len(aggregates) < len(fields) else []
    return None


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
    """The key that `qualify row_number() over (partition by key) = 1` makes."""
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
    return selection.selecting(node)
