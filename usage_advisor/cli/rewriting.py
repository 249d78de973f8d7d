"""`advisor rewrite`."""

import json
from typing import Annotated

from typer import Argument

from usage_advisor import api
from usage_advisor.cli.shared import analysing, with_progress
from usage_advisor.options import Keywords

_ALWAYS = ("query_id", "sql", "uses")


@analysing
def rewrite(
    options: Keywords,
    ids: Annotated[
        list[str] | None,
        Argument(metavar="ID", help="From `advisor recommend`. By default, the plan's."),
    ] = None,
) -> None:
    """Print queries moved onto the advised marts, as JSON Lines.

    The lines hold the queries' values. The advice comes from --log too, unless --store or --digest is given.

    Example: advisor rewrite --log queries.csv --store .advisor/usage.duckdb
    """
    for line in with_progress(api.rewrite, ids or (), **options):
        fields = {name: value for name, value in vars(line).items() if value or name in _ALWAYS}
        print(json.dumps(fields))
