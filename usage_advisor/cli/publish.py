"""The commands that hand the advice to a team: as a page, in Slack, and every week."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from usage_advisor import api
from usage_advisor.cli.shared import analysing, say, showing_progress, with_progress
from usage_advisor.options import Keywords

Channel = Annotated[
    str | None, Option(metavar="NAME", help="Where SLACK_BOT_TOKEN posts. [default: from advisor.toml]")
]
ReportUrl = Annotated[
    str | None, Option(metavar="URL", help="Where the report is hosted; {date} is the window's last day.")
]


@analysing
def report(
    options: Keywords,
    out: Annotated[Path, Option(metavar="FILE", help="The file to write.")] = Path("report.html"),
) -> None:
    """Write the report, as one HTML file.

    Example: advisor report --out report.html
    """
    with_progress(api.report, out=out, **options)
    say(f"Wrote {out}.")


@analysing
def slack(
    options: Keywords,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the JSON payload, and post nothing.")] = False,
    channel: Channel = None,
    report_url: ReportUrl = None,
) -> None:
    """Post the summary to Slack.

    Needs SLACK_WEBHOOK_URL or SLACK_BOT_TOKEN. Example: advisor slack --dry-run
    """
    message = with_progress(api.slack, dry_run=dry_run, channel=channel, report_url=report_url, **options)
    if dry_run:
        print(json.dumps(message, indent=2))
    else:
        say("Posted to Slack.")


@analysing
def weekly(
    options: Keywords,
    out_dir: Annotated[
        Path | None, Option(metavar="DIR", help="For the dated report. [default: beside the store]")
    ] = None,
    sync: Annotated[bool, Option(help="Sync first, unless --log or --digest is given.")] = True,
    channel: Channel = None,
    report_url: ReportUrl = None,
) -> None:
    """Sync, write a dated report, and post to Slack once a week.

    Prints the report's path. Example: advisor weekly --out-dir reports
    """
    with ExitStack() as progress_bar:

        def print_path(path: Path) -> None:
            progress_bar.close()
            print(path)

        options["progress"] = progress_bar.enter_context(showing_progress())
        week = api.weekly(
            out_dir=out_dir,
            sync=sync,
            channel=channel,
            report_url=report_url,
            say=say,
            on_written=print_path,
            **options,
        )
    from usage_advisor.weekly.poster import SLACK_SETUP
    from usage_advisor.weekly.round import Post

    endings = {
        Post.SENT: "Posted to Slack.",
        Post.SENT_BEFORE: f"The week to {week.end}, the window's last day, was posted already.",
        Post.NO_DESTINATION: f"Nothing was posted. {SLACK_SETUP}",
    }
    if week.post is not Post.NO_DESTINATION or not week.channels:
        say(endings[week.post])
    endings[Post.NO_DESTINATION] = "Nothing was posted. An owner's channel needs SLACK_BOT_TOKEN."
    endings[Post.NOTHING_TO_SAY] = "Nothing was posted: no item has its owner, as [slack.owners] spells it."
    for name, post in week.channels.items():
        say(f"{name}: {endings[post]}")
