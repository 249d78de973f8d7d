"""Redshift, from exported files."""

from connectors.notices import Notice
from connectors.platforms.ddl import Ddl
from connectors.platforms.platform import Platform
from connectors.platforms.redshift.layout import LAYOUT
from connectors.platforms.redshift.syntax import SYNTAX

PLATFORM = Platform(
    dialect="redshift",
    title="Redshift",
    layouts=(LAYOUT,),
    syntax=SYNTAX,
    ddl=Ddl(longest_name=127, views_block_drops=True),
    blind_spots=("The log does not show who reads a datashare from another cluster or workgroup.",),
    with_one_user=Notice(
        "own-rows-only",
        "The log has one user's queries, which is all that Redshift shows to an ordinary user.",
        "Export it again as a superuser, or with the role `sys:monitor` (docs/redshift.md).",
        hides_readers=True,
    ),
)
