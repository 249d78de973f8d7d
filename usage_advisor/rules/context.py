"""What every rule is given."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from usage_advisor.analysis.doubts.days import too_little_history
from usage_advisor.analysis.doubts.doubt import Cause
from usage_advisor.analysis.doubts.promises import PROMISES
from usage_advisor.analysis.liveness import Liveness
from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.references import is_kept_by_meta
from usage_advisor.rules.finding import LacksData

Result = TypeVar("Result")

_OF_READERS = set(PROMISES) - {Cause.CARRIES_TESTS}
_YOUTH = (Cause.YOUNG_MODEL, Cause.UNBUILT_MODEL)


@dataclass(eq=False)
class Context:
    usage: ProjectUsage
    liveness: Liveness  # once the rules that promote have run, it holds what their advice needs
    _results: dict[object, Any] = field(default_factory=dict)

    def shared(self, compute: Callable[["Context"], Result]) -> Result:
        """What several rules need is worked out once."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        result: Result = self._results[compute]
        return result

    def require_history(self) -> None:
        if doubt := too_little_history(self.usage):
            raise LacksData(
                "the log shows consumers on {days} days, of the {needed} needed".format(**doubt.facts)
            )

    def may_have_unseen_readers(self, model: Model) -> bool:
        return bool(self.promises(model)) or is_kept_by_meta(model)

    def promises(self, model: Model) -> set[Cause]:
        return self.shared(_doubts_by_model).get(model, set()).intersection(_OF_READERS)

    def is_young(self, model: Model) -> bool:
        return not self.shared(_doubts_by_model).get(model, set()).isdisjoint(_YOUTH)


def _doubts_by_model(context: Context) -> dict[Model, set[Cause]]:
    causes = defaultdict(set)
    for doubt in context.liveness.doubts:
        for model in doubt.reach or ():
            causes[model].add(doubt.cause)
    return causes
