"""Moving queries onto marts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Unpack

from connectors.errors import InputError
from usage_advisor.api.advising import analysed, inputs_of
from usage_advisor.options import Keywords, Options, listed

if TYPE_CHECKING:
    from reports.document.rewrite import Rewrite


def rewrite(ids: str | Sequence[str] = (), **options: Unpack[Keywords]) -> Iterator[Rewrite]:
    """Each query of the log, or else of the store, moved onto what the recommendations build.

    By default they are the plan's. Given a log and a store, the advice is the store's.
    """
    given = Options.of(options)
    if given.digest:
        raise InputError("A digest has no query's text. For `advisor rewrite`, pass --log or use the store.")
    has_store = given.store and given.store.is_file()
    analysis = analysed(inputs_of({**options, "log": ()} if has_store else options))
    from usage_advisor.rewrite import rewrite

    dialect = analysis.project_usage.dialect
    log = inputs_of(options).log(text_only=True, stored=dialect) if given.log else None
    return rewrite(analysis, listed(ids), log)
