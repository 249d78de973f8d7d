from typing import NamedTuple

from sqlglot import exp

from usage_advisor.marts.matching import Move
from usage_advisor.marts.trees import Member
from usage_advisor.patches.rewriting.query import Target
from usage_advisor.sql.describing.blocks.layout import Entry


class Moved(NamedTuple):
    """A role that is now part of a mart."""

    move: Move
    member: Member
    entry: Entry
    alias: exp.Identifier  # of the mart
    target: Target
