"""The commands that analyse and print."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from usage_advisor.cli.shared import Format, FormatOption, analysed, analysing, showing_progress
from usage_advisor.options import Options


@analysing
def recommend(
    options: Options,
    rule: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this rule's advice. Repeatable.")
    ] = None,
    format: FormatOption = Format.table,
    show_all: Annotated[bool, Option("--all", help="Show every recommendation, and the held cuts.")] = False,
) -> None:
    """Rank what to promote, cut and guard.

    Example: advisor recommend --log query_history.csv --dbt target
    """
    from reports.text import print_advice
    from usage_advisor.rules import rule_named

    rules = [rule_named(name).name for name in rule or ()]
    print_advice(analysed(options).advice(rules), format, show_all=show_all or bool(rules))


@analysing
def usage(
    options: Options,
    name: Annotated[str | None, Argument(metavar="[MODEL[.COLUMN]]")] = None,
    format: FormatOption = Format.table,
) -> None:
    """Show who reads a model or column, and why it is live.

    Example: advisor usage dim_accounts.region
    """
    from reports.text import print_usage

    analysis = analysed(options)
    column = name and analysis.find(name)[1]
    print_usage(analysis.usage(name), format, focus="column" if column else "model" if name else "models")


@analysing
def explain(options: Options) -> None:
    """Print what each query of --log reads, as JSON Lines.

    Example: advisor explain --log queries.jsonl --catalog columns.csv
    """
    from usage_advisor.explain import explain

    sys.stdout.writelines(explain(options))


@analysing
def check(
    options: Options,
    base: Annotated[
        Path, Option(metavar="TARGET", help="Production's artifacts: a target folder or a manifest.json.")
    ],
    format: FormatOption = Format.table,
) -> None:
    """Fail if the project removes something that is in use.

    Example: advisor check --base prod-target --format markdown
    """
    from reports.text import print_check
    from usage_advisor.check import check

    with showing_progress() as progress:
        result = check(options, base, progress)
    print_check(result, format)
    raise Exit(1 if result.removals else 0)
