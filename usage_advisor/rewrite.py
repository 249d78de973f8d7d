"""`advisor rewrite`: each query of a log, on the marts that some recommendations build."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache

import pyarrow as pa

from connectors.duck import connect
from connectors.errors import InputError
from reports.document.rewrite import Rewrite
from usage_advisor.history.fingerprint import numbered, with_shapes
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.destinations import Destination, advised, built
from usage_advisor.patches.rewriting.rewriter import NOTHING_TO_MOVE, Rewriter
from usage_advisor.pipeline import Analysis
from usage_advisor.rules import all_rules
from usage_advisor.rules.promote.shared import forms
from usage_advisor.sql.cache import Resolver
from usage_advisor.sql.reads import Reads, Statement

_TEXTS_REMEMBERED = 10_000


def rewrite(analysis: Analysis, ids: Sequence[str]) -> Iterator[Rewrite]:
    """In the log's order. Without ids, it takes the plan's."""
    wanted = dict.fromkeys(ids or (step.id for step in analysis.advice().plan))
    destinations = [destination for id in wanted for destination in _destinations(id, analysis)]
    return _lines(analysis, Rewriter(analysis.outcome.context.shared(forms), destinations))


def _destinations(id: str, analysis: Analysis) -> list[Destination]:
    usage = analysis.project_usage
    findings = [finding for finding in analysis.findings if id in (finding.id, finding.group_id)]
    if findings:
        if destinations := [each for finding in findings if (each := advised(finding, usage))]:
            return destinations
        raise InputError(f"`{id}` builds nothing that a query could move to.")
    name, _, subject = id.partition(":")
    rule = all_rules().get(name)
    model = usage.by_name.get(subject) or usage.by_name.get(subject.rpartition(".")[0])
    is_promotion = rule and rule.category == "promote"
    known = analysis.outcome.context.shared(forms)
    if is_promotion and model and (destinations := list(built(id, model, known))):
        return destinations
    close = get_close_matches(id, sorted(finding.id for finding in analysis.findings), n=1)
    hint = f"Did you mean `{close[0]}`? " if close else ""
    raise InputError(
        f"There is no recommendation `{id}`, and no mart that it has built. "
        f"{hint}`advisor recommend` lists the ids."
    )


def _lines(analysis: Analysis, rewriter: Rewriter) -> Iterator[Rewrite]:
    @lru_cache(maxsize=_TEXTS_REMEMBERED)
    def moved(statement: Statement) -> Rewrite:
        try:
            sql, uses = rewriter.rewrite(statement)
        except Declined as error:
            return Rewrite(reason=str(error))
        return Rewrite(sql=sql, uses=uses)

    for id, statement, reads in _logged(analysis):
        if reads.problem:
            line = Rewrite(reason=f"it is not understood: {reads.problem.in_words}")
        else:
            line = moved(statement) if rewriter.may_move(reads) else Rewrite(reason=NOTHING_TO_MOVE)
        yield line.model_copy(update={"query_id": id})


def _logged(analysis: Analysis) -> Iterator[tuple[str | None, Statement, Reads]]:
    """What a query reads is found once for its shape, and in a worker, which can be stopped."""
    usage = analysis.project_usage
    resolver = Resolver(usage.dialect)
    shaped = with_shapes("chunk", usage.dialect)
    shapes = f"select database_name, schema_name, text_shape from ({shaped}) order by number"
    known: dict[object, Reads] = {}
    with connect() as db:
        for batch in analysis.inputs.log(text_only=True).batches:
            keys = db.register("chunk", numbered(pa.table(batch))).execute(shapes).fetchall()
            rows = batch.select(["query_id", "query_text", "database_name", "schema_name"]).to_pylist()
            statements = [
                Statement(r["query_text"] or "", r["database_name"], r["schema_name"]) for r in rows
            ]
            new = {
                key: statement for key, statement in zip(keys, statements, strict=True) if key not in known
            }
            known.update(zip(new, resolver.resolve(list(new.values()), usage.catalog), strict=True))
            for row, statement, key in zip(rows, statements, keys, strict=True):
                yield row["query_id"], statement, known[key]
