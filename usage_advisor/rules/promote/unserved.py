"""Demand for a model that is no mart: build one, extend one, or point people at one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from reports.words import count
from usage_advisor.analysis.demand import Demand
from usage_advisor.analysis.liveness import Hold
from usage_advisor.analysis.models import Model, reachable
from usage_advisor.analysis.warehouse import Warehouse
from usage_advisor.changes import AddColumns, NewMart
from usage_advisor.rules import prose
from usage_advisor.rules.finding import Finding, rule
from usage_advisor.rules.naming import column_sql, mart_name, unused
from usage_advisor.rules.promote.incremental import explain_new_columns
from usage_advisor.sql.reads import ANY, ONE_VALUE


@dataclass(frozen=True)
class Unserved:
    model: Model
    demand: Demand
    columns: list[str]  # in demand
    mart: Model | None  # the best one at its grain
    there: dict[str, str]  # the model's columns that the mart has, by their names there

    @property
    def missing(self) -> list[str]:
        return [column for column in self.columns if column not in self.there]


@rule
def promote_model(warehouse: Warehouse) -> Iterator[Finding]:
    """Build a mart for a model that people keep reaching for.

    Fires when `min_people` people, on `min_days` days, read a model that is no mart, and no mart
    exists at its grain. Peeks are no demand. The new `dim_` or `fct_` gets the key and the columns
    that two people, or one on `min_days` days, asked for; the rest stay in staging for power users.

    Ignore it if the readers are engineers who are checking the staging model itself.
    """
    taken = set(warehouse.taken_names)
    homeless = {case.model: case for case in _unserved(warehouse) if not case.mart}
    for case in homeless.values():
        if case.model.layer == "source" and any(child in homeless for child in case.model.children):
            continue  # one mart for a grain: its staging model's
        model, key = case.model, warehouse.grain.key(case.model)
        taken.add(name := unused(mart_name(model, warehouse), taken))
        columns = list(dict.fromkeys([*key, *case.columns]))
        finding = _finding(
            case,
            warehouse,
            name,
            columns,
            f"Build `{name}`, with {count(len(columns), 'column')}",
        )
        if columns and model.node.kind in ("model", "snapshot", "seed"):
            finding.change = NewMart(name, model.name, key, tuple(columns))
        if model.layer == "source":
            finding.notes.append("It is a raw source: build the mart on a staging model of it.")
        if not key:
            finding.confidence = "medium"
            finding.notes.append(
                "It has no known key. Add a `unique` test, so that its grain can be checked."
            )
        yield finding


@rule
def extend_mart(warehouse: Warehouse) -> Iterator[Finding]:
    """Add the columns that people go back to staging for to the mart at the same grain.

    Fires on the same demand as `promote-model`, when a mart has one row for the same thing but lacks
    some of the columns. Two models are at one grain when lineage carries the key of one to the other,
    or the mart joins the model key to key.

    Ignore it if the columns are left out on purpose, as personal data may be.
    """
    for case in _unserved(warehouse):
        if case.mart and case.missing:
            title = f"Add {prose.names(case.missing, 3)} to `{case.mart.name}`"
            finding = _finding(case, warehouse, case.mart.name, case.missing, title)
            key = warehouse.grain.key(case.model)
            is_circular = case.mart in reachable([case.model], lambda model: model.parents)
            if case.mart.node.kind == "model" and case.model.layer != "source" and not is_circular:
                on = (
                    tuple((case.there[column], column) for column in key)
                    if case.there.keys() >= set(key)
                    else ()
                )
                finding.change = AddColumns(case.mart.name, case.model.name, tuple(case.missing), on)
            table = warehouse.tables.get(case.model.table or "")
            types = {
                column_sql(case.model, c, warehouse): table.columns[c].data_type
                if table and c in table.columns
                else ""
                for c in case.missing
            }
            explain_new_columns(finding, case.mart, types, warehouse)
            yield finding


@rule
def use_mart(warehouse: Warehouse) -> Iterator[Finding]:
    """Point people at the mart that already has what they read elsewhere.

    Fires on the same demand as `promote-model`, when a mart at the model's grain has every column.

    Ignore it if they need rows that the mart filters out; the finding says when it filters any, or
    changes a column's values.
    """
    for case in _unserved(warehouse):
        if case.mart and not case.missing:
            title = f"Point the readers of `{case.model.name}` at `{case.mart.name}`"
            finding = _finding(case, warehouse, case.mart.name, case.columns, title)
            finding.notes.insert(0, f"It has every column that they use. Tell {prose.who(case.demand, 8)}.")
            yield finding


@lru_cache(maxsize=1)
def _unserved(warehouse: Warehouse) -> list[Unserved]:
    cases = []
    for model in warehouse.models:
        demand = Demand(query for query in warehouse.demand(model).queries if not query.reads.is_peek)
        if model.is_served or not warehouse.is_demand(demand):
            continue
        columns = _demanded_columns(model, warehouse)
        marts = [
            mart for mart in warehouse.grain.marts_at(model) if mart.is_served and not mart.is_customer_facing
        ]
        options = [
            Unserved(model, demand, columns, mart, warehouse.grain.counterparts(model, mart))
            for mart in marts
        ]
        # A mart of only some of the rows is no home for the rest, unless it is all that readers need.
        options = [
            o
            for o in options
            if o.mart and not (o.missing and _is_report(o.mart) and _filter_between(model, o.mart))
            if not _is_one_slice(o.mart, model, demand, warehouse)
        ]
        cases.append(
            min(
                options,
                key=lambda o: _misfit(o, warehouse),
                default=Unserved(model, demand, columns, None, {}),
            )
        )
    return cases


def _misfit(case: Unserved, warehouse: Warehouse) -> tuple[object, ...]:
    assert case.mart
    return (
        bool(case.missing),
        bool(_filter_between(case.model, case.mart)),
        _is_report(case.mart),
        len(case.missing),
        -warehouse.demand(case.mart).asks,
    )


def _is_report(mart: Model) -> bool:
    return bool(mart.labels & {"rpt_", "agg_", "mart_", "reports"})


def _is_one_slice(mart: Model, model: Model, demand: Demand, warehouse: Warehouse) -> bool:
    """It keeps one value of a column by which the readers group."""
    filtered, grain, owners = _filter_between(model, mart), warehouse.grain, warehouse.traffic.owners
    fixed = {
        (model.table, column)
        for (table, name), state in (filtered.reads.flags if filtered and filtered.reads else ())
        if state == ONE_VALUE and table in owners
        for column in model.columns
        if grain.is_copy(model, column, owners[table], name)
    }
    return warehouse.is_demand(Demand(q for q in demand.queries if fixed & q.reads.uses.get("group", set())))


def _demanded_columns(model: Model, warehouse: Warehouse) -> list[str]:
    """A `select *` counts only where it is demand in its own right."""
    thresholds, columns = warehouse.config.thresholds, []
    for column, demand in warehouse.column_demand(model).items():
        named = Demand(q for q in demand.queries if (model.table, column) not in q.reads.star_columns)
        is_wanted = len(named.people) >= min(2, thresholds.min_people) or named.days >= thresholds.min_days
        if (
            column != ANY
            and (not model.columns or column in model.columns)
            and (is_wanted or warehouse.is_demand(demand))
        ):
            columns.append(column)
    return columns


def _bases(model: Model) -> set[Model]:
    """Itself, and the models from which it takes its rows."""
    return set(
        reachable(
            [model], lambda m: [p for p in m.parents if not m.lineage or m.lineage.base in (p.table, None)]
        )
    )


def _filter_between(model: Model, mart: Model) -> Model | None:
    """A model on the way to the mart that may drop rows."""
    upstream = set(reachable([model], lambda m: m.parents))
    way = reachable(
        [mart],
        lambda m: [p for p in m.parents if p not in upstream and m.lineage and p.table == m.lineage.base],
    )
    return next((m for m in way if m not in upstream and m.lineage and m.lineage.is_filtered), None)


def _finding(case: Unserved, warehouse: Warehouse, target: str, columns: list[str], title: str) -> Finding:
    model, demand = case.model, case.demand
    partners = {
        other: sum(joined.asks for joined in joins.values())
        for pair, joins in warehouse.joins.items()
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
        len(demand.people) > warehouse.config.thresholds.min_people
        and demand.days >= 2 * warehouse.config.thresholds.min_days
    )
    finding = Finding(
        model=model.name,
        title=title,
        why=f"{prose.crowd(demand)} read `{model.name}` {prose.how_often(demand)}{joined}.",
        score=demand.breadth,
        confidence="high" if is_broad else "medium",
        demand=demand,
        target=target,
        columns=columns,
        related=[other.name for other in related],
        serves=(model, frozenset([*columns, *case.columns, *case.there])),
        keeps=[Hold(model, f"the advice for `{target}` needs it", columns)],
    )
    if case.mart:
        wanted = [
            case.there[column]
            for column in (*case.columns, *warehouse.grain.key(model))
            if column in case.there
        ]
        finding.keeps.append(
            Hold(case.mart, f"the readers of `{model.name}` are advised to move to it", wanted)
        )
        if renamed := [f"`{c}` is `{case.there[c]}`" for c in case.columns if case.there.get(c, c) != c]:
            finding.notes.append(f"In the mart, {prose.listed(renamed, 8)}.")
        if doubts := list(_differences(case, case.mart, warehouse)):
            finding.confidence = "medium"
            finding.notes += doubts
    return finding


def _differences(case: Unserved, mart: Model, warehouse: Warehouse) -> Iterator[str]:
    """Why the mart may not give the same answers."""
    reworked = [
        column
        for column in case.columns
        if column in case.there and mart.lineage and column not in warehouse.grain.key(case.model)
        if not warehouse.grain.is_copy(case.model, column, mart, case.there[column])
    ]
    if reworked:
        yield f"The mart has no plain copy of {prose.names(reworked, 8)}: check that the values agree."
    if mart.lineage and _bases(mart).isdisjoint(_bases(case.model)):
        yield f"The mart takes its rows from elsewhere, so it may have some that `{case.model.name}` lacks."
    if (filtered := _filter_between(case.model, mart)) and filtered.reads:
        columns = sorted({column for _, column in filtered.reads.uses.get("filter", ())})
        how = f"filters on {prose.names(columns)}" if columns else "has a filter or an inner join"
        yield f"`{filtered.name}` {how}, so the mart may have fewer rows."
