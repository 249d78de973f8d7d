"""Editing one SELECT, so that it reads marts in place of some of its tables."""

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from usage_advisor.marts.matching import Move
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.rewriting import clauses
from usage_advisor.patches.rewriting.groupings import check_groupings
from usage_advisor.patches.rewriting.moved import Moved
from usage_advisor.patches.rewriting.query import Query, Target
from usage_advisor.patches.rewriting.scoping import Scoping, qualifier_of
from usage_advisor.sql.blocks import Block
from usage_advisor.sql.describing.blocks.layout import Comparison, Entry, Layout, Use


class BlockEditor:
    def __init__(self, query: Query, layout: Layout, block: Block, targets: Mapping[str, Target]):
        self._query, self._layout, self._block, self._targets = query, layout, block, targets
        self._select = layout.select.node
        self._scoping = Scoping(query, layout)
        self._moved: dict[int, Moved] = {}
        self._uses = {entry.place: list(entry.uses) for entry in layout.entries}
        self._blanking: dict[int, list[exp.Expr]] = {}  # what else a conditional role's ON asked

    def apply(self, moves: Sequence[Move]) -> None:
        if self._layout.is_turned:
            clauses.turn_right_join(self._select)
        aliases = [self._enter(move) for move in moves]
        exposed = {name for move in moves for name in move.fit.home.names}
        check_groupings(self._select, self._moved.values())
        self._scoping.protect(exposed, [moved.entry for moved in self._moved.values()])
        self._drop_joining_conditions()
        for place in sorted(self._moved):
            self._rename_columns(self._moved[place])
        self._spell_out_stars()
        for move, alias in zip(moves, aliases, strict=True):
            self._replace_tables(move, alias)
        clauses.tidy_joins(self._select)
        self._scoping.restore_aliases()
        root = self._moved[moves[0].members[0].role]
        has_own_alias = root.entry.source.node and root.entry.source.node.alias
        if not self._select.args.get("joins") and (not has_own_alias or root.move.fit.home.slice):
            self._scoping.unqualify()

    def _enter(self, move: Move) -> exp.Identifier:
        target, entries = self._targets[move.fit.home.name], self._layout.entries
        alias = self._scoping.name_for(entries[move.members[0].role], target.table.this)
        for member in move.members:
            self._moved[member.role] = Moved(move, member, entries[member.role], alias, target)
        return alias

    def _drop_joining_conditions(self) -> None:
        gone = {place for moved in self._moved.values() for place in moved.member.equalities}
        doomed = [test for moved in self._moved.values() if (test := moved.entry.first_row_test)]
        for place, comparison in enumerate(self._layout.comparisons):
            is_using = not isinstance(comparison.nodes[0], exp.EQ)
            nodes = [self._spell_out_using(comparison)] if is_using else comparison.nodes
            doomed += nodes if place in gone else []
        spent = {id(part) for node in doomed for part in node.walk()}
        for uses in self._uses.values():
            uses[:] = [use for use in uses if isinstance(use.node, exp.Column) and use.node.parent]
            uses[:] = [use for use in uses if id(use.node) not in spent and use.node.arg_key != "using"]
        for node in doomed:
            clauses.drop_condition(node)

    def _spell_out_using(self, comparison: Comparison) -> exp.Expr:
        """As an ON, since its sides may no longer share the name."""
        [node] = comparison.nodes
        name, columns = node.this if isinstance(node, exp.Column) else node, []
        for side in comparison.one, comparison.other:
            columns.append(exp.column(name, qualifier_of(side.entry)))
            self._uses[side.entry.place].append(Use(columns[-1], side.use.field))
        test = exp.EQ(this=columns[0], expression=columns[1])
        clauses.add_on(comparison.other.entry.join, test)
        return test

    def _rename_columns(self, moved: Moved) -> None:
        """Those in its own ON come first: they are what blanks the others."""
        entry, uses = moved.entry, self._uses[moved.entry.place]
        on = entry.join.args.get("on") if entry.join and moved.member.is_conditional else None
        inside = {id(node) for node in on.walk()} if on else set()
        for use in (use for use in uses if id(use.node) in inside):
            self._rename(use, moved)
        if moved.member.is_conditional:
            own = [entry.join.args["on"].copy()] if on and entry.join else []
            self._blanking[entry.place] = [*own, *self._view_conditions(moved)]
        for use in (use for use in uses if id(use.node) not in inside):
            self._rename(use, moved)

    def _rename(self, use: Use, moved: Moved) -> None:
        assert isinstance(use.node, exp.Column)
        self._scoping.require_column(use.node)
        value = self._value(moved, moved.entry.column(use.field))
        for member in _struct_members(use, moved.entry):
            value = exp.Dot(this=value, expression=member.copy())
        self._query.replace(use.node, value, self._stored_name(use, moved.entry))

    def _stored_name(self, use: Use, entry: Entry) -> exp.Identifier | None:
        """DuckDB calls an output as its table spells the column, and not as the query does."""
        is_tables_own = entry.view and not entry.view.base and use.node.name.lower() == use.field.name
        if self._query.dialect == "duckdb" and entry.view and is_tables_own:
            return self._query.spelled(entry.view.table, use.field.name)
        return None

    def _value(self, moved: Moved, column: str) -> exp.Expr:
        member, fit = moved.member, moved.move.fit
        if not (stored := fit.stored(member, column)):
            raise Declined(f"`{fit.home.name}` lacks `{column}`")
        tests = list(self._blanking.get(member.role, ()))
        if stored.is_twin and not member.is_inner and not fit.is_always_matched(member):
            tests.insert(0, self._match_test(moved))
        value = self._column(moved, stored.name)
        return exp.case().when(exp.and_(*tests), value) if tests else value

    def _column(self, moved: Moved, name: str) -> exp.Column:
        return exp.column(moved.target.column(name), moved.alias)

    def _match_test(self, moved: Moved) -> exp.Expr:
        match = moved.move.fit.match(moved.member)
        assert match
        column = self._column(moved, match.name)
        return column if match.is_flag else exp.not_(column.is_(exp.null()))

    def _view_conditions(self, moved: Moved) -> Iterator[exp.Expr]:
        """The filters of the CTE that stood for its table."""
        for condition in moved.entry.view.conditions if moved.entry.view else ():
            copy = exp.Paren(this=condition.node.copy())
            for node, column in zip(list(copy.find_all(exp.Column)), condition.columns, strict=True):
                node.replace(self._value(moved, column))
            yield copy.this

    def _spell_out_stars(self) -> None:
        """A mart's star would give other columns."""
        entries = {entry.source: entry for entry in self._layout.entries}
        for star in self._query.stars_of(self._select):
            listed = [entries[source] for source in star.sources]
            if not any(entry.place in self._moved for entry in listed):
                continue
            is_modified = any(value for node in star.node.find_all(exp.Star) for value in node.args.values())
            is_plain = not (is_modified or any(entry.source.merged for entry in listed))
            items: list[exp.Expr] = []
            for entry in listed:
                if moved := self._moved.get(entry.place):
                    items += self._starred(moved, [f.name for f in star.fields if f in entry.starred])
                elif is_plain:
                    items.append(exp.Column(this=exp.Star(), table=qualifier_of(entry)))
                else:
                    raise Declined("its `*` cannot be spelled out")
            star.node.replace(items or exp.Literal.number(1))

    def _starred(self, moved: Moved, names: list[str]) -> Iterator[exp.Expr]:
        for output in moved.entry.source.relation.fields:
            if output.name in names and moved.entry.view:
                name = self._query.spelled(moved.entry.view.table, output.name)
                is_number = moved.entry.is_row_number(output)
                value = exp.Literal.number(1) if is_number else self._value(moved, output.name)
                yield value if value.this == name else exp.Alias(this=value, alias=name)

    def _replace_tables(self, move: Move, alias: exp.Identifier) -> None:
        """The mart stands where the first of its tables did, so every later ON can see it."""
        first, *others = (self._moved[place] for place in sorted(member.role for member in move.members))
        root = self._moved[move.members[0].role]
        for moved in (first, *others):
            for test in self._tests(moved):
                if moved is root and root.entry.is_optional:
                    clauses.add_on(root.entry.join, test)
                else:
                    clauses.add_where(self._select, test)
        for moved in reversed(others):
            clauses.drop_join(self._select, moved.entry.join)
        table = self._query.reference(root.target.table, root.entry.source.node)
        if alias != table.this:
            table.set("alias", exp.TableAlias(this=alias.copy()))
        assert first.entry.source.node
        first.entry.source.node.replace(table)

    def _tests(self, moved: Moved) -> Iterator[exp.Expr]:
        """What the rows must pass, now that the role's own join or CTE no longer sees to it."""
        member, fit = moved.member, moved.move.fit
        if member.parent is None and (part := fit.home.slice):
            yield self._column(moved, part.column).eq(exp.Literal.string(part.label))
        if fit.needs_test(member, self._block):
            yield self._match_test(moved)
        if not member.is_conditional:
            yield from self._view_conditions(moved)


def _struct_members(use: Use, entry: Entry) -> list[exp.Identifier]:
    """The `city` of `o.address.city`."""
    assert isinstance(use.node, exp.Column)
    parts = [part for part in use.node.parts if isinstance(part, exp.Identifier)]
    names = [part.name.lower() for part in parts]
    if use.field.name not in names:
        raise Declined(f"`{use.node.name}` is named in a way that cannot be moved")
    after_table = (
        i for i in range(1, len(names)) if names[i - 1 : i + 1] == [entry.source.name, use.field.name]
    )
    return parts[next(after_table, names.index(use.field.name)) + 1 :]
