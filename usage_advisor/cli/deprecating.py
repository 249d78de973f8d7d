"""`advisor deprecate`."""

import sys
from datetime import datetime
from typing import Annotated

from typer import Argument, Option

from usage_advisor import api
from usage_advisor.cli.shared import analysing, say, with_progress
from usage_advisor.options import Keywords


@analysing
def deprecate(
    options: Keywords,
    ids: Annotated[list[str], Argument(metavar="ID", help="Of cuts, from `advisor recommend`.")],
    diff: Annotated[bool, Option("--diff", help="Print a patch for `git apply`, and write nothing.")] = False,
    on: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="DATE", help="The day of removal. [default: in 35 days]"),
    ] = None,
) -> None:
    """Announce cuts in the dbt project, and draft a notice.

    Nothing is removed. Example: advisor deprecate retire-model:fct_ad_attribution
    """
    deprecated = with_progress(api.deprecate, ids, diff=diff, on=on, **options)
    files, notice, stream = deprecated.patch.files, deprecated.notice, sys.stderr if diff else sys.stdout
    if diff:  # as bytes, so that line endings reach git as they are
        sys.stdout.buffer.write(deprecated.patch.diff.encode())
    for file in () if diff else files:
        say(f"{'created' if file.before is None else 'edited':<7} {file.path}")
    if not files:
        say("No file needs to change: it is deprecated already.")
    elif not diff:
        say("Review the files, then run `dbt docs generate`. `advisor weekly` says when a cut is ready.")
    say(
        "\nSend this notice to:" if notice.recipients else "\nThe log shows nobody to tell. A notice for all:"
    )
    for recipient in notice.recipients:
        say(f"  {recipient.name}, who {recipient.why}")
    say("")
    say(notice.text, stream)
