"""Moving queries onto marts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Unpack

from connectors.errors import InputError
from usage_advisor.api.advising import analysis_of, inputs_of
from usage_advisor.options import Keywords, Options, listed

if TYPE_CHECKING:
    from reports.document.rewrite import Rewrite


def rewrite(ids: str | Sequence[str] = (), **options: Unpack[Keywords]) -> Iterator[Rewrite]:
    """Each query of the log, or else of the store, moved onto what the recommendations build.

    By default they are the plan's. Given a log and a store or a digest, the advice is the latter's.
    """
    of_log: Keywords = {**options, "digest": None}
    given, digest = Options.of(of_log), options.get("digest")
    if digest and not given.log:
        raise InputError("A digest has no query's text. Pass the queries to move with --log.")
    has_history = digest or (given.store and given.store.is_file())
    analysis = analysis_of({**options, "log": ()} if has_history else options)
    try:
        analysis.at_once()
    except InputError as error:
        inputs = analysis.inputs
        if not (inputs.options.log and inputs.store_path.is_file()):
            raise
        raise InputError(
            f"{error} To take the advice from the store, add --store {inputs.store_path}."
        ) from None
    from usage_advisor.rewrite import rewrite

    dialect = analysis.project_usage.dialect
    log = inputs_of(of_log).log(text_only=True, stored=dialect) if given.log else None
    return rewrite(analysis, listed(ids), log)
