"""The commands that keep a project's files and store, and explain the rules."""

import shlex
import shutil
import sys
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from usage_advisor import api
from usage_advisor.cli.shared import (
    DbtOption,
    DialectOption,
    StoreOption,
    analysing,
    fitted,
    say,
    with_progress,
)
from usage_advisor.options import Keywords


def demo(
    directory: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")] = Path("advisor-demo"),
) -> None:
    """Analyse a sample dbt project and its synthetic log.

    Writes both into DIR, with the report. Example: advisor demo
    """
    from reports.text import print_advice

    written = with_progress(api.demo, directory)
    print_advice(written.advice, "table")
    program = Path(sys.executable).with_name("advisor")  # `make demo` leaves it off the PATH
    command = shlex.quote(str(program)) if program.exists() and not shutil.which("advisor") else "advisor"
    say(
        f"\nThe report is {written.report}. To go on:\n"
        f"  cd {shlex.quote(str(directory))} && {command} recommend --all"
    )


def import_logs(
    files: Annotated[list[str], Argument(metavar="FILE", help="Exported logs: files, folders or globs.")],
    dbt: DbtOption = None,
    dialect: DialectOption = None,
    store: StoreOption = None,
) -> None:
    """Add exported logs to the store.

    A query that is there already counts once. Example: advisor import exports/*.csv.gz
    """
    from reports.formatting import count

    imported = with_progress(api.import_logs, files, dbt=dbt, dialect=dialect, store=store)
    say(f"Added {count(imported.added, 'new query', 'new queries')} to {imported.store}.")


@analysing
def dismiss(
    options: Keywords,
    id: Annotated[str, Argument(metavar="ID", help="Of a recommendation, a group or a doubt.")],
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for whoever reads the file.")],
    until: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="DATE", help="Its last day, for work in progress."),
    ] = None,
) -> None:
    """Silence a recommendation, or settle a doubt.

    It is written to advisor-dismissed.toml.
    Example: advisor dismiss prune-columns:dim_users --reason "Needed from March"
    """
    path = api.dismiss(id, reason=reason, until=until, **options)
    say(f"Dismissed {id}. Commit {path}.")
    if until and until.date() < date.today():
        say(
            f"--until {until.date()} has passed, so this silences nothing. Dismiss it again with a later day."
        )


def rules(name: Annotated[str | None, Argument(metavar="RULE", help="The one to explain.")] = None) -> None:
    """List the rules, or explain one.

    Example: advisor rules promote-model
    """
    for rule in api.rules(name):
        if name:
            paragraphs = (" ".join(paragraph.split()) for paragraph in rule.text.split("\n\n"))
            print(fitted("\n\n".join([f"{rule.name} ({rule.category})", *paragraphs]), sys.stdout))
        else:
            print(fitted(f"{rule.category:<8} {rule.name:<21} {rule.summary}", sys.stdout, 31))
