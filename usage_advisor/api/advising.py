"""The commands that analyse and answer."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Unpack

from connectors.errors import InputError
from usage_advisor.api.records import Explanations, RuleManual
from usage_advisor.options import Keywords, Options, PathLike, Settings, listed

if TYPE_CHECKING:
    from reports.document import Advice, Usage
    from usage_advisor.answers import Analysis
    from usage_advisor.inputs import Inputs
    from usage_advisor.patches.applying import Applied


def analyze(
    log: PathLike | Sequence[PathLike] = (),
    dbt: PathLike | Sequence[PathLike] | None = None,
    **settings: Unpack[Settings],
) -> Analysis:
    """Analyse a log, or the store, once for many questions."""
    return analysis_of({"log": log, "dbt": dbt, **settings}).at_once()


def recommend(*, rule: str | Sequence[str] = (), **options: Unpack[Keywords]) -> Advice:
    """Rank what to promote, cut and guard."""
    names = [manual.name for name in listed(rule) for manual in rules(name)]  # a typo is refused at once
    analysis = analysis_of(options)
    advice = analysis.advice(names)
    if analysis.kept.has_news and not names:
        from usage_advisor.weekly.round import compared

        with suppress(InputError):  # of an earlier week, for `report` to tell
            compared(analysis)  # so that `usage` and `report`, which are asked next, need no analysis
    return advice


def usage(name: str | None = None, *, reader: str | None = None, **options: Unpack[Keywords]) -> Usage:
    """Who reads the models, `MODEL` or `MODEL.COLUMN`, and why each is live; or all that `reader` reads."""
    return analysis_of(options).usage(name, reader)


def apply(
    ids: str | Sequence[str], *, diff: bool = False, force: bool = False, **options: Unpack[Keywords]
) -> Applied:
    """Write recommendations into the dbt project, all or none. With `diff`, only make the patch."""
    from usage_advisor.sql.workers import warm_up

    warm_up()  # for the queries that the edit may break
    return analyze(**options).apply(ids, write=not diff, force=force)


def explain(**options: Unpack[Keywords]) -> Explanations:
    """What each query of the log reads. The log is read as the result is."""
    from usage_advisor.explain import explain

    return Explanations(explain(Options.of(options)))


def rules(name: str | None = None) -> list[RuleManual]:
    """Every rule, or the one of this name."""
    from usage_advisor.rules import all_rules, rule_named

    wanted = [rule_named(name)] if name else all_rules().values()
    return [RuleManual(rule.name, rule.category, rule.summary, rule.doc) for rule in wanted]


def analysis_of(given: Keywords) -> Analysis:
    """It reads nothing until it is asked what is not kept."""
    options = _starting(given)
    from usage_advisor.answers import Analysis

    return Analysis(options)


def inputs_of(given: Keywords) -> Inputs:
    options = _starting(given)
    from usage_advisor.inputs import Inputs

    return Inputs(options)


def _starting(given: Keywords) -> Options:
    """For a log the workers start first, since the imports leave the other cores idle."""
    options = Options.of(given)
    if options.log:
        from usage_advisor.sql.workers import warm_up

        warm_up()
    return options
