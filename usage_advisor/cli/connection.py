"""The commands that set a project up, and pull its log from the warehouse."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from usage_advisor import api
from usage_advisor.cli.shared import (
    DbtOption,
    StoreOption,
    analysing,
    fitted,
    say,
    with_progress,
)
from usage_advisor.options import Keywords


def init(dbt: DbtOption = None) -> None:
    """Write a commented advisor.toml for the dbt project here.

    Example: advisor init
    """
    say(f"Wrote {api.init(dbt=dbt)}. Next: advisor doctor, advisor sync, advisor recommend.")


def sync(
    dbt: DbtOption = None,
    store: StoreOption = None,
    days: Annotated[
        int | None,
        Option(min=1, metavar="N", help="How far back to go. [default: all that the warehouse keeps]"),
    ] = None,
    again: Annotated[bool, Option("--again", help="Also pull the days that are stored already.")] = False,
    bi_only: Annotated[bool, Option("--bi-only", help="Read only the BI tools' APIs.")] = False,
) -> None:
    """Pull what is new in the warehouse's log into the store.

    Example: advisor sync --days 120
    """
    api.sync(dbt=dbt, store=store, days=days, again=again, bi_only=bi_only, say=say)


@analysing
def doctor(
    options: Keywords,
    bundle: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also write what a bug report needs, with no name, query or secret."),
    ] = None,
) -> None:
    """Check the connection, grants, artifacts and log.

    Says how to fix each fault. Example: advisor doctor --log query_history.csv
    """
    results = with_progress(api.doctor, bundle=bundle, **options)
    from reports.formatting import one_line

    for result in results:
        print(fitted(f"{result.status:<8} {result.subject:<10} {one_line(result.text)}", sys.stdout, 20))
    raise Exit(1 if any(result.status == "fault" for result in results) else 0)
