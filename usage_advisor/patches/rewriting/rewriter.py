"""Moves one query onto what some recommendations build."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from sqlglot import exp

from connectors.names import last_name
from usage_advisor.marts.forms import Forms
from usage_advisor.marts.matching import Matcher, Move, choose
from usage_advisor.marts.values import Home
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting.destinations import Destination
from usage_advisor.patches.rewriting.formulas import roll_up, use_calculation
from usage_advisor.patches.rewriting.moves import BlockEditor
from usage_advisor.patches.rewriting.outputs import OutputNames
from usage_advisor.patches.rewriting.query import Query
from usage_advisor.patches.rewriting.targets import target_of
from usage_advisor.patches.rewriting.unions import merge_slices, require_plain_orders
from usage_advisor.sql.blocks import Block
from usage_advisor.sql.describing.blocks.reader import BlockReader
from usage_advisor.sql.quiet import quiet_sqlglot
from usage_advisor.sql.reads import Reads, Statement

NOTHING_TO_MOVE = "it reads nothing that these marts replace"


class Rewritten(NamedTuple):
    sql: str  # with the query's real values: mask it before it is shown
    uses: list[str]  # ids


class Rewriter:
    def __init__(self, forms: Forms, destinations: Sequence[Destination]):
        self._usage, self._destinations = forms.usage, destinations
        self._ids: Mapping[Home, str] = {home: each.id for each in destinations for home in each.homes}
        self._targets = {
            home.name: target_of(home.name, each, self._usage) for each in destinations for home in each.homes
        }
        self._matcher = Matcher(forms, self._ids)
        self._formulas = [each for each in destinations if each.rollup or each.calculation]
        rows = {home.entity for home in self._ids}
        models = {each.model for each in destinations}.union(
            *map(forms.models_with, rows), (self._usage.by_name[each.model] for each in rows)
        )
        # A query that spells none of these cannot move.
        self.table_names = sorted({last_name(model.table) for model in models if model.table})

    @quiet_sqlglot()
    def rewrite(self, statement: Statement) -> Rewritten:
        """Raises `Declined`, with the reason, unless it is certain."""
        reasons, text = [], statement.text.lower()
        formulas = (each for each in self._formulas if last_name(each.model.table or "") in text)
        for destination in (*formulas, None):
            try:
                query = Query(statement, self._usage)
                outputs = OutputNames(query.tree, statement.text, query.dialect)
                uses = self._use_formula(query, destination) if destination else self._move(query)
                query.respell_null_tests()
                outputs.restore(query.replaced)
                return Rewritten(query.sql(), uses)
            except RecursionError:
                raise Declined("it is nested too deeply") from None
            except Declined as error:
                reasons.append(str(error))
        raise Declined(
            next((reason for reason in reversed(reasons) if reason != NOTHING_TO_MOVE), reasons[0])
        )

    def objection(self, reads: Reads) -> str | None:
        """Why no query of a shape can move, where that is plain without parsing one."""
        if reads.problem:
            return f"it is not understood: {reads.problem.in_words}"
        blocks = reads.blocks.blocks
        has_formula = any(each.model.table in reads.tables for each in self._formulas)
        values_matter = any(fit.home.facts for block in blocks for fit in self._matcher.fits(block.joins))
        if has_formula or values_matter or self._moves(blocks):
            return None
        return next(self._obstacles(blocks), NOTHING_TO_MOVE)

    def _moves(self, blocks: Sequence[Block]) -> list[Move]:
        return choose([self._matcher.choices(block) for block in blocks], self._ids).moves

    def _use_formula(self, query: Query, destination: Destination) -> list[str]:
        if not query.instances(destination.model.table):
            raise Declined(NOTHING_TO_MOVE)
        if destination.calculation:
            use_calculation(query, destination.calculation, destination.model.table)
        elif rollup := destination.rollup:
            roll_up(query, rollup, destination.model.table, target_of(rollup.name, destination, self._usage))
        return [destination.id]

    def _move(self, query: Query) -> list[str]:
        reader = BlockReader(query.trace, with_values=True)
        blocks = reader.blocks().blocks
        moves = self._moves(blocks)
        if not moves:
            raise Declined(next(self._obstacles(blocks), NOTHING_TO_MOVE))
        require_plain_orders(query.tree)
        for place, own in groupby(moves, key=lambda move: move.block):
            BlockEditor(query, reader.layouts[place], blocks[place], self._targets).apply(list(own))
        slices = {id(reader.layouts[m.block].select.node): part for m in moves if (part := m.fit.home.slice)}
        for union in list(query.tree.find_all(exp.Union)) if slices else ():
            if union.root() is query.tree and (merged := merge_slices(union, slices)):
                query.tree = merged if union is query.tree else query.tree
                union.replace(merged)
        query.drop_unread_ctes()
        return sorted({self._ids[move.fit.home] for move in moves})

    def _obstacles(self, blocks: Sequence[Block]) -> Iterator[str]:
        tables = {each.model.table for each in self._destinations if each.homes}
        for block in blocks:
            for fit in self._matcher.fits(block.joins):
                mart = fit.home.name
                if not fit.has_rows_for(block):
                    yield f"`{mart}` does not have all the rows that it reads"
                elif missing := fit.missing_columns(block):
                    yield f"`{mart}` lacks `{missing[0]}`"
        if any(role.is_fixed and role.table in tables for block in blocks for role in block.joins.roles):
            yield "it reads a table by position, as whole rows, as a sample, or by uncertain names"
