"""The checks from which `analysis.conventions` picks."""

from collections.abc import Callable, Iterator

from connectors.project import NodeKind
from reports.formatting import count
from usage_advisor.analysis.conventions import CONVENTIONS, LAYER_ORDER
from usage_advisor.analysis.models import Model, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand
from usage_advisor.rules import phrases
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Finding
from usage_advisor.rules.rule import rule

MAX_MART_JOINS = 6

Check = Callable[[Model, ProjectUsage], object]  # something true, or the names at fault, on a breach


@rule(is_from_usage=False)
def layering(context: Context) -> Iterator[Finding]:
    """Mend a model that breaks the team's convention.

    `convention` in advisor.toml picks the checks; docs/configuration.md lists them. By default:
    staging does not aggregate and reads no later layer, and only staging reads sources. Breaches
    are ranked by the asks that depend on the model, and always after advice that is drawn from usage.

    Ignore it where the exception is deliberate, and dismiss it with the reason.
    """
    usage, liveness = context.usage, context.liveness
    convention = CONVENTIONS[usage.config.convention]
    for model in usage.models:
        if model.node.kind is not NodeKind.MODEL or liveness.is_retired(model) or not usage.is_own(model):
            continue
        breaches, related = [], []
        for name in convention.checks:
            labels, breach, check = CHECKS[name]
            if labels & {model.layer, *model.labels} and (found := check(model, usage)):
                culprits = [str(culprit) for culprit in found] if isinstance(found, list) else []
                related += [culprit for culprit in culprits if culprit in usage.by_name]
                breaches.append(breach.format(phrases.names(culprits)))
        if breaches:
            downstream = reachable([model], lambda m: m.children)
            demand = Demand(
                dict.fromkeys(query for other in downstream for query in usage.demand(other).queries)
            )
            layer = convention.names.get(model.layer, model.layer)
            yield Finding(
                model=model.name,
                title=f"Bring `{model.name}` in line with the {usage.config.convention} convention",
                why=f"This {layer} model {phrases.listed(breaches, 9)}; "
                f"{count(demand.asks, 'ask')} depend on it.",
                score=demand.asks,
                confidence="high" if model.labels else "low",
                demand=demand,
                related=list(dict.fromkeys(related)),
            )


def _later_parents(model: Model, _: ProjectUsage) -> list[Model]:
    placed = [parent for parent in model.parents if parent.labels and parent.node.kind is NodeKind.MODEL]
    return [parent for parent in placed if LAYER_ORDER.index(parent.layer) > LAYER_ORDER.index(model.layer)]


def _sources(model: Model, _: ProjectUsage) -> list[Model]:
    return [parent for parent in model.parents if parent.node.kind is NodeKind.SOURCE]


def _same_grain_marts(model: Model, usage: ProjectUsage) -> list[Model]:
    """Reported once for a grain: on all but the mart that is read the most."""
    marts = [model, *(mart for mart in usage.grain.marts_at(model) if not mart.is_customer_facing)]
    main = min(marts, key=lambda mart: (-usage.demand(mart).asks, mart.name))
    return [main] if main is not model and not model.is_customer_facing else []


def _other_domains(model: Model, _: ProjectUsage) -> list[Model]:
    def domain(m: Model) -> list[str]:
        return [folder for folder in m.node.path.lower().split("/")[1:-1] if folder not in m.labels][:1]

    joins = model.lineage and model.lineage.join_count and domain(model)
    return [
        parent
        for parent in model.parents
        if joins and parent.has_sql and domain(parent) not in ([], domain(model))
    ]


def _rival_staging(model: Model, usage: ProjectUsage) -> list[Model]:
    siblings = [
        child for source in _sources(model, usage) for child in source.children if child.layer == "staging"
    ]
    return [sibling for sibling in siblings if sibling < model]


def _is_team_mart(model: Model) -> bool:
    return not model.labels & {"dim_", "fct_", "fact_"}


_STAGING, _INTERMEDIATE, _MART = {"staging"}, {"intermediate"}, {"mart"}

# For each check: the layers, prefixes or folders that it looks at, the breach, and how to find one.
CHECKS: dict[str, tuple[set[str], str, Check]] = {
    "staging-does-not-aggregate": (
        _STAGING,
        "aggregates",
        lambda m, _: m.lineage and m.lineage.aggregates and not m.lineage.base,
    ),
    "staging-reads-no-later-layer": (_STAGING, "reads {}, of a later layer", _later_parents),
    "intermediate-reads-no-source": (_INTERMEDIATE, "reads the source {}", _sources),
    "mart-reads-no-source": (_MART, "reads the source {}", lambda m, w: m.labels and _sources(m, w)),
    "staging-is-view": (_STAGING, "is not a view", lambda m, _: m.is_stored),
    "staging-has-no-joins": (_STAGING, "joins", lambda m, _: m.lineage and m.lineage.join_count),
    "staging-has-no-filters": (_STAGING, "filters", lambda m, _: m.reads and m.reads.uses.get("filter")),
    "intermediate-has-one-child": (
        _INTERMEDIATE,
        "feeds several models ({})",
        lambda m, _: len(m.children) > 1 and m.children,
    ),
    "intermediate-is-shared": (_INTERMEDIATE, "feeds only one model", lambda m, _: len(m.children) == 1),
    "intermediate-is-view": (_INTERMEDIATE, "is not a view", lambda m, _: m.is_stored),
    "intermediate-reads-no-mart": (_INTERMEDIATE, "reads {}, of a later layer", _later_parents),
    "mart-is-table": (_MART, "is not a table", lambda m, _: not m.is_stored),
    "mart-has-few-joins": (
        _MART,
        f"has more than {MAX_MART_JOINS} joins",
        lambda m, _: m.lineage and m.lineage.join_count > MAX_MART_JOINS,
    ),
    "one-mart-per-grain": (_MART, "is at the same grain as {}", _same_grain_marts),
    "team-mart-reads-facts": (
        _MART,
        "reads {} rather than facts and dimensions",
        lambda m, _: _is_team_mart(m) and [p for p in m.parents if p.layer in ("staging", "intermediate")],
    ),
    "no-star-out-of-staging": (
        _STAGING,
        "ends in `select *`",
        lambda m, _: any(o.starred for o in m.outputs.values()),
    ),
    "object-has-key": ({"objects"}, "has no tested key", lambda m, _: not m.node.keys),
    "object-joins-own-domain": ({"objects"}, "joins {}, of another domain", _other_domains),
    "no-history-in-datamart": (
        {"datamarts"},
        "keeps versions of its rows ({})",
        lambda m, w: w.grain.validity.get(m),
    ),
    "no-pii-in-report": ({"reports"}, "has personal data ({})", lambda m, _: m.personal_columns),
    "consumers-read-served": (
        _MART,
        "is read by consumers, though not meant for them",
        lambda m, w: not m.is_served and w.demand(m).days >= 2,
    ),
    "one-staging-per-source": (_STAGING, "stages the same source as {}", _rival_staging),
    "only-exposure-reads-exposure": (
        _MART,
        "reads {}, of a later layer",
        lambda m, _: not m.is_served and [p for p in m.parents if p.is_served],
    ),
    "served-is-table": (_MART, "is not a table", lambda m, _: m.is_served and not m.is_stored),
}
