"""What `advisor usage` says, for the terminal and Markdown to lay out, and its CSV."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from reports import formatting
from reports.document import ColumnUsage, ModelUsage, Usage
from reports.document.usage import Dependent, Focus
from reports.text.tables import Cell, Table


@dataclass(frozen=True)
class Section:
    title: str = ""
    sentences: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    points: list[str] = field(default_factory=list)


def sections(usage: Usage, focus: Focus) -> list[Section]:
    advice = [
        f"{each.title}{' (provisional)' if each.is_provisional else ''}: `{each.id}`" for each in usage.advice
    ]
    return _answers(usage, focus) + ([Section("Related advice", points=advice)] if advice else [])


def _answers(usage: Usage, focus: Focus) -> list[Section]:
    if usage.reader:
        return [_reader(usage)]
    if not usage.models:
        return [Section(sentences=["No model matches."])]
    if focus == "models":
        return [Section(tables=[_models(usage)])]
    if focus == "model":
        return [_model(model, usage) for model in usage.models]
    return [_column(model, column, usage) for model in usage.models for column in model.columns]


def _models(usage: Usage) -> Table:
    return Table(
        "model layer status asks people last_read",
        [
            [m.name, m.layer, m.status, m.evidence.asks, m.evidence.people, m.evidence.last_read]
            for m in usage.models
        ],
    )


def _model(model: ModelUsage, usage: Usage) -> Section:
    columns = Table(
        "column status asks people why",
        [
            [c.name, c.status, c.asks, c.people, "" if c.status == "unused" else c.reason]
            for c in model.columns
        ],
    )
    joins = Table(
        "joined_to on asks people",
        [
            [j.right if j.left == model.name else j.left, formatting.join_keys(j.on), j.asks, j.people]
            for j in model.joins
        ],
    )
    relatives = {"Owners": model.owners, "Sources": usage.sources}
    relatives |= {"Built from": model.parents, "Feeds": model.children}
    return Section(
        f"`{model.name}` ({', '.join(filter(None, [model.layer, model.materialized, model.table]))})",
        [_status(model), formatting.demand(model.evidence), *_listed(relatives), *_unused(model)],
        _filled(columns, joins, *_who(model, usage)),
    )


def _unused(model: ModelUsage) -> list[str]:
    """Their proof is said once, and not in each row."""
    by_reason = defaultdict(list)
    for column in model.columns:
        if column.status == "unused":
            by_reason[column.reason].append(column.name)
    return [
        f"Unused: {formatting.names(names)}. {formatting.sentence(f'for each, {why}' if names[1:] else why)}"
        for why, names in by_reason.items()
    ]


def _column(model: ModelUsage, column: ColumnUsage, usage: Usage) -> Section:
    uses = f" (in {', '.join(column.uses)})" if column.uses else ""
    demand = (
        f"{formatting.count(column.asks, 'ask')} from {formatting.count(column.people, 'person', 'people')} "
        f"in the window{uses}. Last read directly: {formatting.day(column.last_read)}."
    )
    parents = [f"{source.model}.{source.column}" for source in column.sources]
    return Section(
        f"`{model.name}.{column.name}`",
        [_status(column), demand, *_listed({"Sources": usage.sources, "Built from": parents})],
        _filled(*_who(model, usage)),
    )


def _who(model: ModelUsage, usage: Usage) -> Iterator[Table]:
    readings = sorted(model.readings, key=lambda reading: reading.role != "reads")
    yield Table(
        "reader through asks last_read",
        [[r.name, formatting.through_or_role(r), r.asks, r.last_read] for r in readings],
    )
    yield Table(
        "needed_by kind owners where",
        [[d.name, _kind(d), d.owners, d.place] for d in model.dependents],
    )
    yield Table(
        "dashboard_downstream tool which_reads",
        [[each.name, each.tool or "exposure", each.through] for each in usage.downstream],
    )


def _kind(dependent: Dependent) -> str:
    tool = "dbt" if dependent.kind in ("project", "exposure") else dependent.tool
    return f"{tool} {dependent.kind}" if tool else dependent.kind


def _reader(usage: Usage) -> Section:
    if not (usage.models or usage.outside_dbt):
        return Section(sentences=[f"`{usage.reader}` reads nothing here."])
    rows: list[list[Cell]] = [
        [m.name, _ways(m), m.evidence.asks, m.evidence.last_read, [column.name for column in m.columns]]
        for m in usage.models
    ]
    outside: list[list[Cell]] = [[t.name, t.evidence.asks, t.evidence.last_read] for t in usage.outside_dbt]
    return Section(
        f"What `{usage.reader}` reads",
        tables=_filled(
            Table("model through asks last_read columns", rows), Table("outside_dbt asks last_read", outside)
        ),
    )


def _ways(model: ModelUsage) -> str:
    ways = [formatting.through_or_role(reading) for reading in model.readings]
    return "; ".join(dict.fromkeys(ways or [f"defined in the {each.kind}" for each in model.dependents]))


def _status(part: ModelUsage | ColumnUsage) -> str:
    return f"{part.status.capitalize()}: {part.reason}"


def _listed(names_by_label: dict[str, list[str]]) -> list[str]:
    return [f"{label}: {formatting.names(names)}" for label, names in names_by_label.items() if names]


def _filled(*tables: Table) -> list[Table]:
    return [table for table in tables if table.rows]


def records(usage: Usage, focus: Focus) -> Table:
    if focus == "models":
        return Table(
            "model table layer materialized status queries asks people dashboards days last_read "
            "monthly_build_cost monthly_read_cost reason owners",
            [
                [
                    *(m.name, m.table, m.layer, m.materialized, m.status, m.evidence.queries),
                    *(m.evidence.asks, m.evidence.people, m.evidence.dashboards, m.evidence.days),
                    *(m.evidence.last_read, m.monthly_build_cost, m.monthly_read_cost, m.reason, m.owners),
                ]
                for m in usage.models
            ],
        )
    return Table(
        "model column status asks people uses last_read reason readers",
        [
            [m.name, c.name, c.status, c.asks, c.people, c.uses, c.last_read, c.reason, _readers_of(c, m)]
            for m in usage.models
            for c in m.columns
        ],
    )


def _readers_of(column: ColumnUsage, model: ModelUsage) -> list[str]:
    readings = [r for r in model.readings if r.role == "reads"]
    names = (r.name for r in readings if any(read.name == column.name and read.asks for read in r.columns))
    return list(dict.fromkeys(names))
