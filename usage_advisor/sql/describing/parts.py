"""The select items, CTEs and left joins of a model that only some of its outputs need.

The editor removes those that a cut leaves unneeded, and liveness frees what they alone read. Both ask here.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from sqlglot import exp

from connectors.names import last_name
from usage_advisor.sql.binding.relations import Field, Item, Relation
from usage_advisor.sql.binding.scope import Source
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.describing.optional import is_opaque, only_passes_on, optional_nodes
from usage_advisor.sql.reads import Column, Columns, Lineage, Spare


@dataclass(eq=False)
class Part:
    node: exp.Expr
    holder: "Part | None" = None  # the part in which it stands
    key: Columns = frozenset()  # of a join: it changes no row if these are unique in their table
    needs: set["Part"] = field(default_factory=set)
    columns: set[Column] = field(default_factory=set)
    tables: set[str] = field(default_factory=set)


class Parts:
    """`trace` is of the very `tree`. Whatever is no part belongs to the core, which always stays."""

    def __init__(self, tree: exp.Expr, trace: Trace, result: Relation, lineage: Lineage):
        self._trace, self._lineage = trace, lineage
        self._core = Part(tree)
        self._bound = {id(node): binding for node, binding in trace.bound if binding}
        self._items: dict[Item, exp.Expr] = {
            f.items[0]: node for select in trace.resolved for f, (node, _) in select.items.items()
        }
        outputs = list(zip(result.fields, lineage.outputs, strict=True))
        loose = [f for f, output in outputs if output.name and not output.is_needed]
        self._parts = self._find(tree, loose)
        self._owners = self._place(tree)
        self._outputs = {f.name: self._defining([f]) for f in loose}
        self._core.needs |= self._defining(set(result.fields).difference(loose))
        self._link(tree)

    def unneeded(self, cut: Collection[str], is_unique: Callable[[Columns], bool]) -> list[exp.Expr]:
        """What can go with these outputs, less whatever stands inside the rest."""
        kept = [part for name, parts in self._outputs.items() if name not in cut for part in parts]
        repeating = defaultdict(list)
        for part in self._parts.values():
            if part.key and not is_unique(part.key):
                repeating[part.holder].append(part)
        needed = _reach([self._core, *kept], lambda part: [*part.needs, *repeating[part]])
        return [part.node for part in self._parts.values() if part not in needed and _stands(part, needed)]

    def spares(self) -> tuple[Spare, ...]:
        core = _reach([self._core], _needs)
        read = self._lineage.fixed | self._lineage.row_determining
        always = _inputs(core)

        def beyond_core(parts: Iterable[Part]) -> set[Column]:
            reached = _reach(set(parts) - core, lambda part: part.needs - core)
            return {each for each in _inputs(reached) - always if each in read or not each[1]}

        outputs, keys = defaultdict(set), defaultdict(set)
        for name, parts in self._outputs.items():
            for each in beyond_core(parts):
                outputs[each].add(name)
        for join in self._parts.values():
            for each in beyond_core([join]) if join.key else ():
                keys[each].add(join.key)
        return tuple(
            Spare(table, column or None, frozenset(names), frozenset(keys[table, column]))
            for (table, column), names in sorted(outputs.items())
        )

    def _find(self, tree: exp.Expr, loose: list[Field]) -> dict[int, Part]:
        if any(map(is_opaque, tree.walk())):
            return {}
        parts = [Part(self._items[item]) for f in loose for item in f.items]
        parts += [Part(node, key=key) for node, key in optional_nodes(tree, self._trace, self._bound)]
        return {id(part.node): part for part in parts}

    def _place(self, tree: exp.Expr) -> dict[int, Part]:
        """The innermost part of each node."""
        owners: dict[int, Part] = {}
        for node in tree.walk():
            around = owners.get(id(node.parent), self._core)
            owners[id(node)] = part = self._parts.get(id(node), around)
            if part is not around:
                part.holder = around
        return owners

    def _link(self, tree: exp.Expr) -> None:
        for node, binding in self._trace.bound:
            self._use(node, [source for source, _ in binding], [f for _, f in binding])
        for star in self._trace.stars:
            self._use(star.node, star.sources, [] if only_passes_on(star.node, tree) else star.fields)
        self._link_tables(tree)
        for name in tree.find_all(exp.Identifier):
            if not self._is_explained(name):
                self._link_word(name)
        self._keep_idle_parts()

    def _keep_idle_parts(self) -> None:
        """What nothing needed before a cut is none of its business."""
        wanted = set().union(*(part.needs - {part} for part in self._all), *self._outputs.values())
        for part in set(self._parts.values()) - wanted:
            (part.holder or self._core).needs.add(part)

    def _use(self, node: exp.Expr, sources: Iterable[Source | None], fields: Collection[Field]) -> None:
        part = self._owners.get(id(node), self._core)
        part.needs |= self._defining(fields) | self._joins_of(sources)
        part.columns.update(column for f in fields for column in f.sources | f.starred)

    def _link_tables(self, tree: exp.Expr) -> None:
        """A table brings along those of its columns that the SQL relies on without a name that was bound."""
        named = set().union(*(part.columns for part in self._all))
        implied, tables, ctes = defaultdict(set), defaultdict(list), defaultdict(set)
        for column in (self._lineage.fixed | self._lineage.row_determining) - named | self._trace.pinned:
            implied[column[0]].add(column)
        for table in self._trace.tables:
            tables[last_name(table)].append(table)
        for part in self._parts.values():
            if isinstance(part.node, exp.CTE):
                ctes[part.node.alias.lower()].add(part)
        for node in tree.find_all(exp.Table):
            part, name = self._owners[id(node)], node.name.lower()
            part.needs |= set() if node.db else ctes[name]
            part.tables.update(tables[name])
            part.columns.update(*(implied[table] for table in tables[name]))

    def _is_explained(self, name: exp.Identifier) -> bool:
        around = name.parent
        if isinstance(around, exp.Column):
            return id(around) in self._bound or around.is_star
        return name.arg_key == "alias" or isinstance(around, exp.Table | exp.TableAlias)

    def _link_word(self, name: exp.Identifier) -> None:
        """A name that was not bound, as in USING, may mean any item or column that is so called."""
        word, part = name.name.lower(), self._owners[id(name)]
        part.columns.update((table, word) for table in self._trace.tables)
        for select in self._trace.resolved:
            part.needs |= self._defining(f for f in select.items if f.name == word)
            if name.arg_key != "using" and _is_within(name, select.node):
                part.needs |= self._joins_of(select.sources)
            elif name.parent_select is select.node:
                having = (s for s in select.sources if word not in s.merged and s.relation.maybe_named(word))
                part.needs |= self._joins_of(having)

    def _defining(self, fields: Iterable[Field]) -> set[Part]:
        nodes = (id(self._items.get(item)) for f in fields for item in f.items)
        return {self._parts[node] for node in nodes if node in self._parts}

    def _joins_of(self, sources: Iterable[Source | None]) -> set[Part]:
        nodes = (source.node.parent for source in sources if source and source.node)
        return {
            self._parts[id(node)] for node in nodes if isinstance(node, exp.Join) and id(node) in self._parts
        }

    @property
    def _all(self) -> list[Part]:
        return [self._core, *self._parts.values()]


def find_spares(tree: exp.Expr, trace: Trace) -> tuple[Spare, ...]:
    """Of a model's SELECT. Most have one table, which they need whatever is cut."""
    is_worth_it = isinstance(tree, exp.Query) and (trace.join_count or len(trace.selects) > 1)
    if not (is_worth_it and trace.is_model and trace.result and trace.built):
        return ()
    return Parts(tree, trace, trace.result, trace.built).spares()


def _is_within(node: exp.Expr | None, select: exp.Select) -> bool:
    while node and node is not select and not isinstance(node, exp.CTE):
        node = node.parent
    return node is select


def _stands(part: Part, needed: set[Part]) -> bool:
    """All that is around it stays."""
    return part.holder is None or (part.holder in needed and _stands(part.holder, needed))


def _needs(part: Part) -> set[Part]:
    return part.needs


def _inputs(parts: Collection[Part]) -> set[Column]:
    """A table itself goes as a column with no name."""
    tables = {(table, "") for part in parts for table in part.tables}
    return tables.union(*(part.columns for part in parts))


def _reach(starts: Iterable[Part], step: Callable[[Part], Iterable[Part]]) -> set[Part]:
    reached = set(starts)
    pending = list(reached)
    while pending:
        found = set(step(pending.pop())) - reached
        reached |= found
        pending += found
    return reached
