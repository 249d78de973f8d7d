"""What a block of a model's SQL gives: that is how a mart is known for what it is."""

from usage_advisor.sql.binding.relations import Field
from usage_advisor.sql.blocks import NOT_NULL, Item, ItemKind, Result
from usage_advisor.sql.describing.blocks.filters import said
from usage_advisor.sql.describing.blocks.layout import Layout, Side

_KEEP_ROWS = {"with_", "expressions", "from_", "joins", "where", "order"}


def result_of(layout: Layout, sides: dict[int, Side], has_exact_filters: bool) -> Result:
    select = layout.select
    clauses = {key for key, value in select.node.args.items() if value}
    if any(entry.first_row_test for entry in layout.entries) and len(layout.entries) == 1:
        qualify = select.node.args.get("qualify")
        clauses -= (
            {"qualify"} if qualify and qualify.this.unnest() is layout.entries[0].first_row_test else set()
        )
    regrains = any(value.is_aggregate or value.makes_rows for _, value in select.items.values())
    return Result(
        tuple(_item(output, layout, sides) for output in select.result.fields),
        tuple(output.name for output in select.result.key),
        has_exact_filters and clauses <= _KEEP_ROWS and not regrains,
    )


def _item(output: Field, layout: Layout, sides: dict[int, Side]) -> Item:
    if output not in layout.select.items:
        having = [entry for entry in layout.entries if output in entry.starred]
        column = having[0].column(output) if len(having) == 1 else ""
        return Item(output.name, ItemKind.COPY, having[0].place, column) if column else _other(output)
    node = layout.select.items[output][0].unalias().unnest()
    if node.is_string:
        return Item(output.name, ItemKind.TEXT, column=node.name)
    test = said(node, with_values=False)
    is_flag = test and test.is_whole and test.tests == (NOT_NULL,)
    side = sides.get(id(test.column if test and is_flag else node))
    if not side or side.entry.source not in layout.select.sources:
        return _other(output)
    entry = layout.entries[side.entry.place]
    kind = ItemKind.NOT_NULL if is_flag else ItemKind.COPY
    return Item(output.name, kind, entry.place, entry.column(side.use.field))


def _other(output: Field) -> Item:
    return Item(output.name, ItemKind.OTHER)
