"""BigQuery."""

from connectors.platforms.bigquery.layout import LAYOUT
from connectors.platforms.bigquery.syntax import SYNTAX
from connectors.platforms.ddl import Ddl
from connectors.platforms.platform import Platform

PLATFORM = Platform(
    dialect="bigquery",
    title="BigQuery",
    layout=LAYOUT,
    syntax=SYNTAX,
    ddl=Ddl(
        truncate_date="date_trunc({column}, {part})",  # it takes timestamps too
        copy_table="CREATE TABLE {copy} COPY {table};",
        longest_name=1024,
    ),
    blind_spots=(
        "The log does not show jobs run in projects or regions that it leaves out, nor the Storage Read API.",
    ),
)
