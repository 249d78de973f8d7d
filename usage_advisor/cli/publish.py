"""The commands that hand the advice to a team: as a page, in Slack, and every week."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from connectors.errors import InputError
from usage_advisor.cli.shared import analysing, say, showing_progress
from usage_advisor.options import Options

if TYPE_CHECKING:
    from usage_advisor.api import Analysis
    from usage_advisor.inputs import Inputs

Pseudonyms = Annotated[bool, Option("--pseudonyms", help="Replace people's names with numbers.")]
Channel = Annotated[
    str | None, Option(metavar="NAME", help="Where SLACK_BOT_TOKEN posts. [default: from advisor.toml]")
]
ReportUrl = Annotated[
    str | None, Option(metavar="URL", help="Where the report is hosted; {date} is the window's last day.")
]


@analysing
def report(
    options: Options,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("report.html"),
    pseudonyms: Pseudonyms = False,
) -> None:
    """Write the report, as one HTML file.

    Example: advisor report --out report.html
    """
    from connectors.atomic_write import write_atomically
    from reports import html
    from usage_advisor.weekly import compared

    if out.is_file() and out.stat().st_size and not _is_page(out):
        raise InputError(f"{out} exists and is not HTML, so it was left as it is. Give --out another name.")
    write_atomically(out, html.render(compared(_analysed(_inputs(options, pseudonyms)))))
    say(f"Wrote {out}.")


@analysing
def slack(
    options: Options,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the JSON payload, and post nothing.")] = False,
    channel: Channel = None,
    report_url: ReportUrl = None,
    pseudonyms: Pseudonyms = False,
) -> None:
    """Post the summary to Slack.

    Needs SLACK_WEBHOOK_URL or SLACK_BOT_TOKEN. Example: advisor slack --dry-run
    """
    from reports import html
    from usage_advisor.weekly import Poster, attach, compared

    inputs = _inputs(options, pseudonyms)
    poster = Poster.of(inputs, channel, report_url)
    report = compared(_analysed(inputs))
    if dry_run:
        print(json.dumps(poster.message(report), indent=2))
        return
    if thread := poster.post(report):
        attach(thread, report.advice.window.end, html.render(report))
    say("Posted to Slack.")


@analysing
def weekly(
    options: Options,
    out_dir: Annotated[
        Path | None, Option(metavar="DIR", help="For the dated report. [default: beside the store]")
    ] = None,
    sync: Annotated[bool, Option(help="Sync first, unless --log is given.")] = True,
    channel: Channel = None,
    report_url: ReportUrl = None,
    pseudonyms: Pseudonyms = False,
) -> None:
    """Sync, write a dated report, and post to Slack once a week.

    Prints the report's path. Example: advisor weekly --out-dir reports
    """
    from usage_advisor.weekly import Poster, Weeks, publish

    inputs = _inputs(options, pseudonyms)
    poster = Poster.of(inputs, channel, report_url)
    with Weeks(inputs).locked():
        if sync and not options.log:
            _sync(inputs)
        say(publish(_analysed(inputs), poster, out_dir, print))


def _is_page(path: Path) -> bool:
    with path.open("rb") as stream:
        return path.suffix.lower() in (".html", ".htm") or stream.read(14).lower() == b"<!doctype html"


def _sync(inputs: "Inputs") -> None:
    from usage_advisor.sync.connect import NoWarehouseError
    from usage_advisor.sync.pull import sync

    try:
        sync(inputs, say)
    except NoWarehouseError:
        say("There is no Snowflake or BigQuery to sync, so the store is used as it is.")


def _inputs(options: Options, pseudonyms: bool) -> "Inputs":
    from usage_advisor.inputs import Inputs

    inputs = Inputs(options)
    if pseudonyms:
        actors = inputs.config.actors.model_copy(update={"pseudonyms": True})
        inputs.config = inputs.config.model_copy(update={"actors": actors})
    return inputs


def _analysed(inputs: "Inputs") -> "Analysis":
    from usage_advisor import api

    with showing_progress() as progress:
        return api.run(inputs, progress)
