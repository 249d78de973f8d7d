"""Telling consumers from machinery: by what a statement does, which its account's name only supports."""

import re
from enum import StrEnum, auto

from connectors.names import last_name
from usage_advisor.analysis.traffic.builds import Builders, is_dbts_sql, written_by
from usage_advisor.analysis.traffic.copies import Copies
from usage_advisor.history.actors import Actor, ActorKind, KnownBy
from usage_advisor.history.summary import Runs, Shape
from usage_advisor.sql.reads import Purpose, Reads, WriteKind

SAFETY_COPY = "__before_cut"  # ends the name of the copy that our own statements keep
TAKES_NO_ROWS = (Purpose.STATISTICS, Purpose.PROBE, Purpose.FILTER_VALUES)
_SAMPLE_LIMIT = re.compile(r"\blimit\s+10000\s*$", re.IGNORECASE)  # the rows from which a tool guesses types


class Role(StrEnum):
    CONSUMER = auto()  # is demand, and keeps what it reads
    KEEPER = auto()  # is no demand, yet keeps what it reads: a failure, another dbt project, a probe
    LOADER = auto()  # likewise, and fills raw tables
    BUILD = auto()
    MONITOR = auto()
    SESSION = auto()  # transactions, settings, SHOW


def hands_on_rows(shape: Shape, reads: Reads) -> bool:
    """It stores or unloads what it reads. A row count for an audit table is no use of the rows."""
    stores = shape.destination or any(write.kind is not WriteKind.TEMPORARY for write in reads.writes)
    takes_values = reads.columns or reads.star_columns or reads.copies or shape.access_history
    return bool(stores and takes_values) or reads.purpose is Purpose.EXPORT


class Roles:
    def __init__(self, builders: Builders, copies: Copies):
        self._builders = builders
        self._copies = copies

    def judge(self, shape: Shape, reads: Reads, runs: Runs) -> Role:
        actor = runs.actor
        if actor.kind is ActorKind.MONITOR and _only_watches(actor, shape, reads):
            return Role.MONITOR
        if _is_tools_own_scan(shape, reads, runs):
            return Role.MONITOR
        if role := self._in_dbts_work(shape, reads, runs):
            return role
        if _touches_nothing(shape, reads):
            return Role.SESSION
        if any(last_name(write.table).endswith(SAFETY_COPY) for write in reads.writes):
            return Role.MONITOR
        if reads.purpose is Purpose.PROBE:  # it needs the columns that it names, and a star names none
            return Role.KEEPER if reads.columns else Role.MONITOR
        if self._loads(shape, reads, actor):
            return Role.LOADER
        return Role.CONSUMER if _is_demand(reads, runs) else Role.KEEPER

    def _in_dbts_work(self, shape: Shape, reads: Reads, runs: Runs) -> Role | None:
        builders = self._builders
        if runs.actor.node:
            is_own = reads.purpose is Purpose.PROBE or builders.is_nodes_own(shape, reads, runs)
            return Role.BUILD if is_own else Role.KEEPER
        if (reads.writes or shape.destination) and builders.only_builds(shape, reads):
            return Role.BUILD
        if is_dbts_sql(shape):  # a log may have dropped the leading comment by which older dbt marks it
            return Role.BUILD if not reads.writes and builders.ran(runs) else Role.KEEPER
        if reads.tables and builders.feeds_python_model(reads, runs):
            return Role.KEEPER
        return None

    def _loads(self, shape: Shape, reads: Reads, actor: Actor) -> bool:
        """It fills a source, or is a loader's, and takes nothing from what dbt builds."""
        read = [*reads.tables, *(access.table for access in shape.access_history)]
        written = written_by(shape, reads)
        if not (written or actor.kind is ActorKind.LOADER):
            return False
        if any(model.has_sql for table in read for model in self._copies.models_of(table)):
            return False
        fills_source = any(not model.has_sql for table in written for model in self._copies.models_of(table))
        return fills_source or actor.kind is ActorKind.LOADER


def _only_watches(monitor: Actor, shape: Shape, reads: Reads) -> bool:
    """A name may mislead, so an account that is known by nothing else must take no rows at all."""
    if hands_on_rows(shape, reads):
        return False
    return monitor.known_by is not KnownBy.NAME or reads.purpose in TAKES_NO_ROWS


def _is_tools_own_scan(shape: Shape, reads: Reads, runs: Runs) -> bool:
    """A tool marks its scans as it does its public pages, so the statement must be a scan's too."""
    if not (runs.actor.may_be_scan and all(actor.may_be_scan for actor in runs.actors)):
        return False
    is_sample = reads.uses.keys() <= {"select"} and _SAMPLE_LIMIT.search(shape.statement.text)
    return reads.purpose in (Purpose.FILTER_VALUES, Purpose.PROBE) or bool(is_sample)


def _touches_nothing(shape: Shape, reads: Reads) -> bool:
    has_effects = reads.problem or reads.writes or reads.copies or reads.routines
    return reads.purpose is Purpose.SESSION and not (has_effects or shape.destination or shape.access_history)


def _is_demand(reads: Reads, runs: Runs) -> bool:
    if not runs.succeeded or runs.actor.kind is ActorKind.DBT:
        return False
    if reads.purpose is Purpose.FILTER_VALUES:  # a BI tool may fill its filters with nobody looking
        return any(
            actor.kind is not ActorKind.BI or actor.is_person or actor.dashboard for actor in runs.actors
        )
    return True
