"""How often, at most, what a model reads can change in a window. Infinite, where the log does not tell."""

import math

from connectors.project import NodeKind
from usage_advisor.analysis.models import Model, parents_first, reachable
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.rules.prune.clock import reads_the_time

_REFRESH_THEMSELVES = ("materialized_view", "dynamic_table")


class Changes:
    """Anything less than daily counts as daily."""

    def __init__(self, usage: ProjectUsage):
        self._usage, self._days = usage, usage.history.window_days
        sources = (model for model in usage.models if model.node.kind is NodeKind.SOURCE)
        self.built_on_sources = set(reachable(sources, lambda model: model.children))
        self._of_rows: dict[Model, float] = {}
        for model in parents_first(usage.models):
            self._of_rows[model] = self._of_own_rows(model)

    def of_inputs(self, model: Model) -> float:
        most = max([self._days, *(self._of_rows.get(parent, math.inf) for parent in model.parents)])
        reads = model.reads
        if math.isinf(most) or not reads or reads.problem or reads.routines:
            return math.inf
        return most if reads.tables <= self._usage.owners.keys() and not reads_the_time(model) else math.inf

    def _of_own_rows(self, model: Model) -> float:
        usage = self._usage
        if model.node.kind is NodeKind.SEED:
            return 0
        if model.has_sql:
            builds = pace_of_builds(model, usage)
            return builds if builds <= self._days else min(builds, self.of_inputs(model))
        loads = usage.loads.get(model)
        is_seen = loads and loads.add_rows and any(map(usage.is_recent, loads.runs))
        return usage.at_their_pace(usage.writes_to(model.table)) if is_seen else math.inf


def pace_of_builds(model: Model, usage: ProjectUsage) -> float:
    """How often it takes its parents' rows. A view may at any time."""
    if not model.is_stored or model.node.materialized in _REFRESH_THEMSELVES or not usage.build_count(model):
        return math.inf
    return usage.at_their_pace([build.runs for build in usage.traffic.builds[model].versions])
