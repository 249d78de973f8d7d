from collections.abc import Iterator

from connectors.project import NodeKind
from reports.formatting import count
from usage_advisor.analysis.doubts.doubt import Cause, Doubt
from usage_advisor.marts.unions import Family, built_union, common_words, design_union
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.naming import mart_name, stem, unused_model_name
from usage_advisor.rules.promote.shared import forms, stacked
from usage_advisor.rules.rule import Moves, rule


@rule(moves=Moves.TO_NEW_COLUMNS)
def promote_union(context: Context) -> Iterator[Finding]:
    """Build one model for the like tables that people keep stacking with UNION ALL.

    Fires when `min_people` people, on `min_days` days, stack tables that share most of their columns,
    or of which they select nothing but matching ones. Tables that are stacked in different company
    give one model. It has a column that names each row's table, and the columns that are in demand.
    A union that only a tool under `[[bi]]` sends was written once, and does not count.

    Ignore it if the tables only look alike, and their columns mean different things.
    """
    known = context.shared(forms)
    for family in context.shared(stacked):
        first, *others = models = family.models
        if built_union(family, known) or all(map(context.usage.bi.wrote, family.demand.queries)):
            continue
        change, homes = design_union(_name(family, context), family, known)
        read = {m: list(filter(None, b.columns)) for m, b in zip(models, change.branches, strict=True)}
        yield Finding(
            model=first.name,
            title=f"Build `{change.name}`, the union of {phrases.names(model.name for model in models)}",
            why=f"{phrases.crowd(family.demand)} stacked them {phrases.how_often(family.demand)}, "
            f"in {count(len(family.demand.queries), 'query', 'different queries')}.",
            score=family.demand.breadth / 2,
            confidence="medium",
            demand=family.demand,
            target=change.name,
            columns=[change.column, *change.columns],
            related=[model.name for model in others],
            notes=[
                f"`{change.column}` says which table each row is from. Check that like columns mean the same."
            ],
            change=change if first.node.kind is not NodeKind.TABLE else None,
            serves=homes,
            keeps=[Doubt(Cause.ADVISED_INPUT, change.name, read)],
        )


def _name(family: Family, context: Context) -> str:
    """`fct_all_sales`, with the prefix that a mart of the first table would have."""
    first = family.models[0]
    prefix, _, _ = mart_name(first, context).partition("_")
    has_prefix = prefix not in stem(first).split("_")
    common, stems = common_words(family.models), [stem(model) for model in family.models]
    what = f"all_{common or stems[0]}" if common or len(stems) > 2 else "_and_".join(stems)
    return unused_model_name(f"{prefix}_" * has_prefix + what, context)
