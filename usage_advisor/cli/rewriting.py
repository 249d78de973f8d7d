"""`advisor rewrite`."""

import json
from typing import Annotated

from typer import Argument

from usage_advisor import api
from usage_advisor.cli.shared import analysing, with_progress
from usage_advisor.options import Keywords


@analysing
def rewrite(
    options: Keywords,
    ids: Annotated[
        list[str] | None,
        Argument(metavar="[ID...]", help="From `advisor recommend`. By default, the plan's."),
    ] = None,
) -> None:
    """Print each query of --log, moved onto the advised marts, as JSON Lines.

    Its own values are in it. Example: advisor rewrite promote-join:stg_shop__orders --log queries.csv
    """
    for line in with_progress(api.rewrite, ids or (), **options):
        print(json.dumps(line.model_dump(exclude=set() if line.reason else {"reason"})))
