"""`advisor rewrite`: each query of a log or of the store, on the marts that some recommendations build."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from connectors.duck import connect
from connectors.errors import InputError
from connectors.log import Log
from reports.document.rewrite import Rewrite
from usage_advisor.advice.findings import run_promotions
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.answers import Analysis
from usage_advisor.history.fingerprint import numbered, with_shapes
from usage_advisor.marts.forms import Forms
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.destinations import Destination, advised, built, built_column
from usage_advisor.patches.rewriting.rewriter import NOTHING_TO_MOVE, Rewriter
from usage_advisor.rules import all_rules
from usage_advisor.rules.finding import Finding
from usage_advisor.sql.cache import Resolver
from usage_advisor.sql.reads import Statement

_TEXTS_REMEMBERED = 10_000


def rewrite(analysis: Analysis, ids: Sequence[str], log: Log | None) -> Iterator[Rewrite]:
    """Without ids, it takes the plan's. Without a log, it takes the text that the store has of each shape."""
    usage, ids = analysis.project_usage, ids or [step.id for step in analysis.untried_advice().plan]
    forms = Forms(usage)
    destinations = [each for id in dict.fromkeys(ids) for each in _destinations(id, analysis, forms)]
    rewriter = Rewriter(forms, destinations)
    return _logged(log, usage, rewriter) if log else _stored(usage, rewriter)


def _destinations(id: str, analysis: Analysis, forms: Forms) -> list[Destination]:
    """Of a promotion that is advised, or else dismissed, or else applied."""
    usage = analysis.project_usage

    def among(findings: list[Finding]) -> list[Destination]:
        named = (finding for finding in findings if id in (finding.id, finding.group_id))
        return list(filter(None, (advised(finding, usage) for finding in named)))

    return (
        among(analysis.findings)
        or among(run_promotions(usage, analysis.dismissals, [id.partition(":")[0]]).findings)
        or list(_applied(id, forms))
        or _refuse(id, analysis)
    )


def _refuse(id: str, analysis: Analysis) -> NoReturn:
    if any(id in (finding.id, finding.group_id) for finding in analysis.findings):
        raise InputError(f"`{id}` builds nothing that a query could move to.")
    close = get_close_matches(id, sorted(finding.id for finding in analysis.findings), n=1)
    hint = f"Did you mean `{close[0]}`? " if close else ""
    raise InputError(
        f"There is no recommendation `{id}`, and no mart that it has built. "
        f"{hint}`advisor recommend` lists the ids."
    )


def _applied(id: str, known: Forms) -> Iterator[Destination]:
    """What a promotion has built, now that it is no longer advised."""
    name, _, subject = id.partition(":")
    owner, _, detail = subject.rpartition(".")
    rule, models = all_rules().get(name), known.usage.by_name
    model = models.get(subject) or models.get(owner)
    if model and name == "promote-calculation":
        yield from built_column(id, model, detail, known.usage.dialect)
    elif model and rule and rule.category == "promote":
        yield from built(id, model, known)


def _stored(usage: ProjectUsage, rewriter: Rewriter) -> Iterator[Rewrite]:
    """The most asked first, and only those that have to do with these marts."""
    for query in sorted(usage.project_queries, key=lambda query: -query.asks):
        statement, objection = query.shape.statement, rewriter.objection(query.reads)
        line = Rewrite(reason=objection) if objection else _moved(statement, rewriter)
        if line.reason != NOTHING_TO_MOVE and not query.reads.problem:
            yield line.model_copy(update={"original": statement.text})


def _logged(log: Log, usage: ProjectUsage, rewriter: Rewriter) -> Iterator[Rewrite]:
    """In the log's order. Only a text that may move is parsed."""
    moved = lru_cache(maxsize=_TEXTS_REMEMBERED)(_moved)
    screen = _Screen(usage, rewriter)
    for batch in log.batches:
        candidates = screen.candidates(batch)
        for number, id in enumerate(batch["query_id"].to_pylist()):
            found = candidates.get(number, NOTHING_TO_MOVE)
            if isinstance(found, Statement):
                yield moved(found, rewriter).model_copy(update={"query_id": id})
            else:
                yield Rewrite(query_id=id, reason=found)


def _moved(statement: Statement, rewriter: Rewriter) -> Rewrite:
    try:
        sql, uses = rewriter.rewrite(statement)
    except Declined as error:
        return Rewrite(reason=str(error))
    return Rewrite(sql=sql, uses=uses)


class _Screen:
    """What a query reads is found once for its shape, and in a worker, which can be stopped."""

    def __init__(self, usage: ProjectUsage, rewriter: Rewriter):
        self._usage, self._rewriter = usage, rewriter
        self._resolver = Resolver(usage.dialect)
        self._pattern = "|".join(map(re.escape, rewriter.table_names)) or "^$"
        self._objections: dict[tuple[str, ...], str | None] = {}

    def candidates(self, batch: pa.RecordBatch) -> dict[int, Statement | str]:
        """By their places, the rows that spell a table in question: each one's query, or why it must stay."""
        spells = pc.match_substring_regex(batch["query_text"], self._pattern, ignore_case=True)
        with connect() as db:
            db.register("chunk", numbered(pa.table(batch)).filter(spells))
            rows = db.execute(
                "select number, text_shape, query_text, database_name, schema_name "
                f"from ({with_shapes('chunk', self._usage.dialect)})"
            ).fetchall()
        shaped = {
            number: ((shape, database, schema), Statement(text, database, schema))
            for number, shape, text, database, schema in rows
        }
        new = {key: statement for key, statement in shaped.values() if key not in self._objections}
        resolved = self._resolver.resolve(list(new.values()), self._usage.catalog)
        self._objections.update(zip(new, map(self._rewriter.objection, resolved), strict=True))
        return {number: self._objections[key] or statement for number, (key, statement) in shaped.items()}
