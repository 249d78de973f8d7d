"""The commands that keep a project's files and store, and explain the rules."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from usage_advisor.cli.shared import (
    DbtOption,
    DialectOption,
    StoreOption,
    analysed,
    analysing,
    fitted,
    say,
    showing_progress,
)
from usage_advisor.options import Options


def demo(directory: Annotated[Path, Argument(metavar="[DIR]")] = Path("advisor-demo")) -> None:
    """Analyse a sample dbt project and its synthetic log.

    Writes both into DIR, with the report. Example: advisor demo
    """
    import shlex
    import shutil

    from connectors.atomic_write import write_atomically
    from reports import html
    from reports.text import print_advice
    from usage_advisor import api
    from usage_advisor.demo import write_demo
    from usage_advisor.inputs import STORE

    written = write_demo(directory)
    api.import_logs(Options(log=[written.log], dbt=written.project, store=directory / STORE))
    report = analysed(Options(dbt=written.project, store=directory / STORE)).report()
    write_atomically(directory / "report.html", html.render(report))
    print_advice(report.advice, "table")
    program = Path(sys.executable).with_name("advisor")  # `make demo` leaves it off the PATH
    command = shlex.quote(str(program)) if program.exists() and not shutil.which("advisor") else "advisor"
    say(
        f"\nThe report is {directory / 'report.html'}. To go on:\n"
        f"  cd {shlex.quote(str(directory))} && {command} recommend --all"
    )


def import_files(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Exported logs: files, folders or globs.")],
    dbt: DbtOption = None,
    dialect: DialectOption = None,
    store: StoreOption = None,
) -> None:
    """Add exported logs to the store.

    A query that is there already counts once. Example: advisor import exports/*.csv.gz
    """
    from reports.formatting import count
    from usage_advisor import api

    with showing_progress() as progress:
        added, path = api.import_logs(Options(log=files, dbt=dbt, dialect=dialect, store=store), progress)
    say(f"Added {count(added, 'new query', 'new queries')} to {path}.")


@analysing
def dismiss(
    options: Options,
    id: Annotated[str, Argument(metavar="ID")],
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for whoever reads the file.")],
    until: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="DATE", help="Its last day, for work in progress."),
    ] = None,
) -> None:
    """Silence a recommendation, in advisor-dismissed.toml.

    Example: advisor dismiss prune-columns:dim_users --reason "Needed from March"
    """
    from usage_advisor.advice.dismissals import dismiss
    from usage_advisor.inputs import Inputs

    path = dismiss(Inputs(options), id, reason, until.date() if until else None)
    say(f"Dismissed {id}. Commit {path}.")


def rules(name: Annotated[str | None, Argument(metavar="[RULE]")] = None) -> None:
    """List the rules, or explain one.

    Example: advisor rules promote-model
    """
    from usage_advisor.rules import all_rules, rule_named

    if name:
        rule = rule_named(name)
        paragraphs = (" ".join(paragraph.split()) for paragraph in rule.doc.split("\n\n"))
        print(fitted("\n\n".join([f"{rule.name} ({rule.category})", *paragraphs]), sys.stdout))
    else:
        for rule in all_rules().values():
            print(fitted(f"{rule.category:<8} {rule.name:<21} {rule.summary}", sys.stdout, 31))
