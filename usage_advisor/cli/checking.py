"""The commands for a pull request's CI."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from usage_advisor import api
from usage_advisor.cli.shared import Format, FormatOption, analysing, say, with_progress
from usage_advisor.options import Keywords


@analysing
def check(
    options: Keywords,
    base: Annotated[
        Path, Option(metavar="TARGET", help="Production's artifacts: a target folder or a manifest.json.")
    ],
    format: FormatOption = Format.table,
) -> None:
    """Fail if the project would break something that is in use.

    Example: advisor check --base prod-target --format markdown
    """
    result = with_progress(api.check, base, **options)
    from reports.text.check import print_check

    print_check(result, format)
    raise Exit(1 if result.fails else 0)


@analysing
def digest(
    options: Keywords,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write it. Gzipped, unless it ends in .json.")],
) -> None:
    """Write one small file that stands in for the store.

    It has no value from any query, and --digest reads it. Example: advisor digest --out usage.digest
    """
    path = with_progress(api.digest, out=out, **options)
    say(f"Wrote {path} ({path.stat().st_size / 1000:,.0f} kB).")
