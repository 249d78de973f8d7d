"""The command that announces a cut."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Unpack

from usage_advisor.api.advising import analyze
from usage_advisor.options import Keywords, listed

if TYPE_CHECKING:
    from usage_advisor.follow.deprecating import Deprecated


def deprecate(
    ids: str | Sequence[str], *, diff: bool = False, on: date | None = None, **options: Unpack[Keywords]
) -> Deprecated:
    """Mark cuts in the dbt project for removal `on` a day, all or none. With `diff`, only make the patch."""
    analysis = analyze(**options)
    from usage_advisor.follow.deprecating import deprecate

    day = on.date() if isinstance(on, datetime) else on
    return deprecate(analysis, list(listed(ids)), day, write=not diff)
