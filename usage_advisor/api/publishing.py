"""The commands that hand the advice to a team: as a page, in Slack, and every week."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from connectors.atomic_write import write_atomically
from usage_advisor.api.advising import analysis_of, inputs_of
from usage_advisor.api.outputs import REPORT
from usage_advisor.api.upkeep import silent
from usage_advisor.options import Keywords, PathLike

if TYPE_CHECKING:
    from reports.document import Report
    from reports.slack import Message
    from usage_advisor.inputs import Inputs
    from usage_advisor.weekly.round import Week


def report(*, out: PathLike = "report.html", **options: Unpack[Keywords]) -> Report:
    """Write the report as one HTML file, and return what it shows."""
    path, analysis = REPORT.at(out), analysis_of(options)
    from reports import html
    from usage_advisor.weekly.round import compared

    document = compared(analysis)
    write_atomically(path, html.render(document))
    return document


def slack(
    *,
    dry_run: bool = False,
    channel: str | None = None,
    report_url: str | None = None,
    **options: Unpack[Keywords],
) -> Message:
    """Post the summary to Slack, unless it is a dry run, and return the payload."""
    analysis = analysis_of(options)
    from reports import html
    from usage_advisor.weekly.poster import Poster, attach
    from usage_advisor.weekly.round import compared

    poster = Poster.of(analysis.inputs, channel, report_url)
    document = compared(analysis)
    if not dry_run and (thread := poster.post(document)):
        attach(thread, document.advice.window.end, html.render(document))
    return poster.message(document)


def weekly(
    *,
    out_dir: PathLike | None = None,
    sync: bool = True,
    channel: str | None = None,
    report_url: str | None = None,
    say: Callable[[str], None] = silent,
    on_written: Callable[[Path], None] = lambda path: None,
    **options: Unpack[Keywords],
) -> Week:
    """Sync, write a dated report, and post to Slack once a week.

    `say` hears of the sync's steps, and `on_written` of the report, before a post that may fail.
    """
    inputs = inputs_of(options)
    from usage_advisor.sync.bi import pull_alone
    from usage_advisor.weekly.poster import Poster
    from usage_advisor.weekly.round import publish
    from usage_advisor.weekly.weeks import Weeks

    poster = Poster.of(inputs, channel, report_url)
    with Weeks(inputs).locked():
        if sync and not (inputs.options.log or inputs.options.digest):
            _sync_if_possible(inputs, say)
        elif sync:
            pull_alone(inputs, say)
        return publish(analysis_of(options), poster, Path(out_dir) if out_dir else None, on_written)


def _sync_if_possible(inputs: Inputs, say: Callable[[str], None]) -> None:
    from usage_advisor.sync.connect import NoWarehouseError
    from usage_advisor.sync.pull import sync

    try:
        sync(inputs, say=say)
    except NoWarehouseError:
        say("There is no warehouse to sync, so the store is used as it is.")
