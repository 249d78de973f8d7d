"""Databricks, from exported files."""

from connectors.notices import Notice
from connectors.platforms.databricks.layout import HISTORY_LAYOUT, LINEAGE_LAYOUT
from connectors.platforms.databricks.syntax import SYNTAX
from connectors.platforms.ddl import Ddl
from connectors.platforms.platform import Platform

PLATFORM = Platform(
    dialect="databricks",
    title="Databricks",
    layouts=(HISTORY_LAYOUT, LINEAGE_LAYOUT),
    syntax=SYNTAX,
    ddl=Ddl(copy_table="CREATE TABLE {copy} DEEP CLONE {table};"),
    blind_spots=(
        "The log does not show reads from other regions, through Delta Sharing, or of a table's files.",
    ),
    without_direct_reads=Notice(
        "classic-clusters",
        "The query history lacks notebooks and jobs on classic clusters.",
        "Add the export of `system.access.table_lineage` to the log (docs/databricks.md).",
        hides_readers=True,
    ),
    how_to_see_texts="as an account admin, or as a member of the group `databricks_pii_access`",
)
