"""Demand for a model that is no mart: build one, extend one, or point people at one."""

from collections.abc import Iterator

from connectors.project import NodeKind
from reports.formatting import count
from usage_advisor.analysis.doubts.doubt import Cause, Doubt
from usage_advisor.analysis.models import reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.changes import AddColumns, NewMart
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding, Served
from usage_advisor.rules.naming import column_sql, mart_name, taken_names, unused
from usage_advisor.rules.promote.incremental import explain_new_columns
from usage_advisor.rules.promote.target_mart import Unserved, differences, unserved
from usage_advisor.rules.rule import Moves, rule


@rule(moves=Moves.TO_NEW_COLUMNS)
def promote_model(context: Context) -> Iterator[Finding]:
    """Build a mart for a model that people keep reaching for.

    Fires when `min_people` people, on `min_days` days, read a model that is no mart, and no mart
    exists at its grain. Peeks are no demand. The new `dim_` or `fct_` gets the key and the columns
    that two people, or one on `min_days` days, asked for; the rest stay in staging for power users.

    Ignore it if the readers are engineers who are checking the staging model itself.
    """
    usage = context.usage
    taken = set(context.shared(taken_names))
    homeless = {case.model: case for case in context.shared(unserved) if not case.mart}
    for case in homeless.values():
        if case.model.layer == "source" and any(child in homeless for child in case.model.children):
            continue  # one mart for a grain: its staging model's
        model, key = case.model, usage.grain.key(case.model)
        taken.add(name := unused(mart_name(model, context), taken))
        columns = list(dict.fromkeys([*key, *case.columns]))
        finding = _finding(
            case,
            usage,
            name,
            columns,
            f"Build `{name}`, with {count(len(columns), 'column')}",
        )
        if columns and model.node.kind in (NodeKind.MODEL, NodeKind.SNAPSHOT, NodeKind.SEED):
            finding.change = NewMart(name, model.name, key, tuple(columns))
        if model.layer == "source":
            finding.notes.append("It is a raw source: build the mart on a staging model of it.")
        if not key:
            finding.confidence = "medium"
            finding.notes.append(
                "It has no known key. Add a `unique` test, so that its grain can be checked."
            )
        yield finding


@rule(moves=Moves.TO_NEW_COLUMNS)
def extend_mart(context: Context) -> Iterator[Finding]:
    """Add the columns that people go back to staging for to the mart at the same grain.

    Fires on the same demand as `promote-model`, when a mart has one row for the same thing but lacks
    some of the columns. Two models are at one grain when lineage carries the key of one to the other,
    or the mart joins the model key to key.

    Ignore it if the columns are left out on purpose, as personal data may be.
    """
    usage = context.usage
    for case in context.shared(unserved):
        if case.mart and case.missing:
            title = f"Add {phrases.names(case.missing, 3)} to `{case.mart.name}`"
            finding = _finding(case, usage, case.mart.name, case.missing, title)
            key = usage.grain.key(case.model)
            is_circular = case.mart in reachable([case.model], lambda model: model.parents)
            if case.mart.node.kind is NodeKind.MODEL and case.model.layer != "source" and not is_circular:
                on = (
                    tuple((case.mart_columns[column], column) for column in key)
                    if case.mart_columns.keys() >= set(key)
                    else ()
                )
                finding.change = AddColumns(case.mart.name, case.model.name, tuple(case.missing), on)
            types = {
                column_sql(case.model, c, usage): usage.data_type(case.model, c) or "" for c in case.missing
            }
            explain_new_columns(finding, case.mart, types, usage)
            yield finding


@rule(moves=Moves.TO_EXISTING_MART)
def use_mart(context: Context) -> Iterator[Finding]:
    """Point people at the mart that already has what they read elsewhere.

    Fires on the same demand as `promote-model`, when a mart at the model's grain has every column.

    Ignore it if they need rows that the mart filters out; the finding says when it filters any, or
    changes a column's values.
    """
    usage = context.usage
    for case in context.shared(unserved):
        if case.mart and not case.missing:
            title = f"Point the readers of `{case.model.name}` at `{case.mart.name}`"
            finding = _finding(case, usage, case.mart.name, case.columns, title)
            finding.notes.insert(0, f"It has every column that they use. Tell {phrases.who(case.demand, 8)}.")
            yield finding


def _finding(case: Unserved, usage: ProjectUsage, target: str, columns: list[str], title: str) -> Finding:
    model, demand = case.model, case.demand
    partners = {
        other: sum(joined.asks for joined in joins.values())
        for pair, joins in usage.joins.items()
        if model in pair
        for other in pair
        if other is not model
    }
    related = sorted(partners, key=lambda other: -partners[other])
    joined = (
        f", most often joined to `{related[0].name}`"
        if related and partners[related[0]] * 4 >= demand.asks
        else ""
    )
    is_broad = (
        len(demand.people) > usage.config.thresholds.min_people
        and demand.days >= 2 * usage.config.thresholds.min_days
    )
    finding = Finding(
        model=model.name,
        title=title,
        why=f"{phrases.crowd(demand)} read `{model.name}` {phrases.how_often(demand)}{joined}.",
        score=demand.breadth,
        confidence="high" if is_broad else "medium",
        demand=demand,
        target=target,
        columns=columns,
        related=[other.name for other in related],
        serves=Served(model, frozenset([*columns, *case.columns, *case.mart_columns])),
        keeps=[Doubt(Cause.ADVISED_INPUT, target, {model: columns})],
    )
    if case.mart:
        wanted = [
            case.mart_columns[column]
            for column in (*case.columns, *usage.grain.key(model))
            if column in case.mart_columns
        ]
        finding.keeps.append(Doubt(Cause.ADVISED_HOME, model.name, {case.mart: wanted}))
        if renamed := [
            f"`{c}` is `{case.mart_columns[c]}`" for c in case.columns if case.mart_columns.get(c, c) != c
        ]:
            finding.notes.append(f"In the mart, {phrases.listed(renamed, 8)}.")
        if doubts := list(differences(case, case.mart, usage)):
            finding.confidence = "medium"
            finding.notes += doubts
    return finding
