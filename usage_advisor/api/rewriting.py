"""Moving queries onto marts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Unpack

from connectors.errors import InputError
from usage_advisor.api.advising import analyze
from usage_advisor.options import Keywords, Options, listed

if TYPE_CHECKING:
    from reports.document.rewrite import Rewrite


def rewrite(ids: str | Sequence[str] = (), **options: Unpack[Keywords]) -> Iterator[Rewrite]:
    """Each query of the log, moved onto what the recommendations build; by default, the plan's."""
    if not Options.of(options).log:
        raise InputError(
            "`advisor rewrite` reads files: pass --log. The store keeps shapes, not every query."
        )
    analysis = analyze(**options)
    from usage_advisor.rewrite import rewrite

    return rewrite(analysis, listed(ids))
