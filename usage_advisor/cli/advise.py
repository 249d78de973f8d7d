"""The commands that analyse and print."""

import sys
from typing import Annotated

from typer import Argument, Option

from usage_advisor import api
from usage_advisor.cli.shared import (
    Format,
    FormatOption,
    analysing,
    with_progress,
)
from usage_advisor.options import Keywords


@analysing
def recommend(
    options: Keywords,
    rule: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this rule's advice. Repeatable.")
    ] = None,
    format: FormatOption = Format.table,
    show_all: Annotated[bool, Option("--all", help="Show every recommendation, doubt and held cut.")] = False,
) -> None:
    """Rank what to promote, cut and guard.

    Example: advisor recommend --log query_history.csv --dbt target
    """
    advice = with_progress(api.recommend, rule=rule or (), **options)
    from reports.text import print_advice

    print_advice(advice, format, show_all=show_all or bool(rule))


@analysing
def usage(
    options: Keywords,
    name: Annotated[str | None, Argument(metavar="MODEL[.COLUMN]", help="By default, every model.")] = None,
    reader: Annotated[
        str | None, Option(metavar="NAME", help="Show all that this person, job or dashboard reads.")
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Show who reads a model or column, and why it is live.

    Example: advisor usage dim_accounts.region
    """
    document = with_progress(api.usage, name, reader=reader, **options)
    from reports.text import print_usage

    print_usage(document, format, focus=document.focus)


@analysing
def explain(options: Keywords) -> None:
    """Print what each query of --log reads, as JSON Lines.

    Example: advisor explain --log queries.jsonl --catalog columns.csv
    """
    sys.stdout.writelines(api.explain(**options).json_lines)
