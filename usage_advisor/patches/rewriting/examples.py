"""A recommendation's commonest query, before and after."""

from contextlib import suppress
from typing import NamedTuple

from usage_advisor.marts.forms import Forms
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.destinations import advised
from usage_advisor.patches.rewriting.rewriter import Rewriter
from usage_advisor.rules.finding import Finding
from usage_advisor.sql.masking import MAX_SHOWN, masked

QUERIES_TRIED = 10


class Example(NamedTuple):
    """With placeholders for its values."""

    before: str
    after: str


def example(finding: Finding, forms: Forms) -> Example | None:
    """The commonest query that can be moved."""
    if not (destination := advised(finding, forms.usage)):
        return None
    rewriter = Rewriter(forms, [destination])
    for query in sorted(finding.demand.queries, key=lambda query: -query.asks)[:QUERIES_TRIED]:
        statement = query.shape.statement
        with suppress(Declined):
            if len(statement.text) <= MAX_SHOWN and not query.reads.problem:
                texts = statement.text, rewriter.rewrite(statement).sql
                before, after = (masked(text, forms.usage.dialect) for text in texts)
                if before and after:
                    return Example(before, after)
    return None
