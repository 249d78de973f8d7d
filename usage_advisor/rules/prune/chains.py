"""Cuts that have one cause: a chain of dead models or columns, or a dead folder."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from usage_advisor.analysis.models import Model, reachable
from usage_advisor.rules.context import Context
from usage_advisor.rules.finding import Batch, Finding

_SEVERAL = 3


def chains(
    findings: list[Finding], rule: str, also: Callable[[Model], str | None] = lambda model: None
) -> Iterator[list[Finding]]:
    """Those that require each other, or whose models `also` gives one name. Each starts downstream."""
    ties: dict[Finding, list[str]] = {}
    tied: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        required = [id for id in finding.requires if id.startswith(f"{rule}:")]
        ties[finding] = [f"{rule}:{finding.model}", *required, *filter(None, map(also, finding.removes))]
        for tie in ties[finding]:
            tied[tie].append(finding)

    placed: set[Finding] = set()
    for start in findings:
        if start not in placed:
            chain = list(
                reachable([start], lambda f: [other for tie in ties[f] for other in tied.pop(tie, ())])
            )
            placed.update(chain)
            yield sorted(chain, key=lambda finding: (bool(finding.requires), finding.model))


def batched(chain: list[Finding], batch: Batch, weight: float) -> list[Finding]:
    for finding in chain:
        finding.batch, finding.weight = batch, weight
    return chain


def dead_folders(context: Context) -> dict[Model, str]:
    """For each model to retire, the widest folder in which all the others are to be retired too."""
    models = [model for model in context.usage.models if model.has_sql and model.node.path]
    retired = set(filter(context.liveness.is_retired, models))
    alive = {(m.node.project, folder) for m in models if m not in retired for folder in _folders(m)}
    dead = {m: [folder for folder in _folders(m) if (m.node.project, folder) not in alive] for m in retired}
    return {model: folders[-1] for model, folders in dead.items() if folders}


def dying_folders(context: Context) -> dict[Model, str]:
    """For each last model to retire, its folder, if most of the several there go."""
    by_folder = defaultdict(list)
    for model in context.usage.models:
        if model.has_sql and (folders := _folders(model)):
            by_folder[model.node.project, folders[0]].append(model)
    found: dict[Model, str] = {}
    for (_, folder), models in by_folder.items():
        ends = [model for model in models if context.liveness.is_retired(model) and not model.children]
        if len(ends) >= _SEVERAL and 2 * len(ends) > len(models):
            found |= dict.fromkeys(ends, folder)
    return found


def _folders(model: Model) -> list[str]:
    """The nearest first."""
    return [str(folder) for folder in PurePosixPath(model.node.path).parents[:-1]]
