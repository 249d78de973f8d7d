"""What each query, entry of FROM and column of a bound statement is."""

from collections.abc import Iterator

from msgspec.structs import replace
from sqlglot import exp

from usage_advisor.impact.sql.data_types import DataType, common_type, infer
from usage_advisor.impact.sql.relations import Relation, Schema, Slot, Term
from usage_advisor.impact.sql.rows import Rows
from usage_advisor.sql.binding.casts import uncast
from usage_advisor.sql.binding.expressions import is_star
from usage_advisor.sql.binding.set_operations import branches_of
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.bindings import Bindings, Bound
from usage_advisor.sql.reads import ANY

_UNKNOWN = Term.of("unknown")


class Reading:
    """Of one statement under one schema. It knows nodes by their ids."""

    def __init__(self, bindings: Bindings, schema: Schema, trace: Trace):
        self.bindings, self.schema, self.trace = bindings, schema, trace
        self.roles: dict[int, Term] = {}  # how a source is joined, where that bears on its columns' values
        self._relations: dict[int, Relation] = {}
        self._sources: dict[int, Relation] = {}
        self._items: dict[int, Slot] = {}

    # Relations

    def relation(self, query: exp.Expr) -> Relation:
        if id(query) not in self._relations:
            self._relations[id(query)] = Relation.opaque(_UNKNOWN)  # ends a recursive CTE
            self._relations[id(query)] = self._relation(query)
        return self._relations[id(query)]

    def source(self, node: exp.Expr) -> Relation:
        """An entry of FROM."""
        if id(node) not in self._sources:
            self._sources[id(node)] = Relation.opaque(_UNKNOWN)
            self._sources[id(node)] = self._renamed(self.unaliased(node), node)
        return self._sources[id(node)]

    def unaliased(self, node: exp.Expr) -> Relation:
        """Before `AS t (a, b)` renames its columns."""
        if isinstance(node, exp.Unnest):
            return self._unnested(node)
        if cte := self.bindings.cte(node):
            found = self._renamed(self.relation(cte.this), cte)
        elif tables := self.bindings.tables(node):
            found = self.schema.get(tables[0]) or Relation.opaque(Term.of(tables[0]))
        elif isinstance(node.this, exp.Query):
            found = self.relation(node.this)
        else:
            return Relation.opaque(self._generic(node))
        if reshaping := node.args.get("pivots"):
            parts = (*(slot.term for slot in found.slots), *map(self.term, reshaping))
            return Relation.opaque(Term.of("pivot", found.rows, *parts))
        return found

    def _relation(self, query: exp.Expr) -> Relation:
        if isinstance(query, exp.Select):
            rows = Rows(query, self)
            return rows.describe(tuple(slot for item in query.expressions for slot in self._selected(item)))
        if isinstance(query, exp.SetOperation):
            return self._combined(query)
        return self.source(query)

    def _combined(self, node: exp.SetOperation) -> Relation:
        branches = [self.relation(branch) for branch in branches_of(node)]
        columns = _by_name(branches) if node.args.get("by_name") else _by_position(branches)
        label = f"{node.key} {bool(node.args.get('distinct'))}"
        return Relation(
            tuple(map(_merged, columns)),
            Term.of(label, *(branch.grain for branch in branches)),
            frozenset(Term.of(f"branch {at}", f) for at, b in enumerate(branches) for f in b.filters),
            is_exact=all(branch.is_exact for branch in branches),
        )

    def _unnested(self, node: exp.Unnest) -> Relation:
        term, array = self._generic(node), self.type(node.expressions[0]) if node.expressions else None
        element = array.element if array else None
        fields = [(node.alias_or_name.lower(), element), *(element.fields if element else ())]
        if alias := node.args.get("alias"):
            fields[0] = next((name.name.lower() for name in alias.columns), alias.name.lower()), element
        slots = [replace(Slot.computed(name, Term.of(name, term)), type=found) for name, found in fields]
        return Relation((*slots, Slot.computed(ANY, term)), term)

    def _renamed(self, relation: Relation, node: exp.Expr) -> Relation:
        names = column_list(node)
        if not names or relation.is_open:
            return relation
        renamed = [
            replace(slot, name=name.name.lower(), spelling=self.trace.spelling(name))
            for slot, name in zip(relation.slots, names, strict=False)
        ]
        return replace(relation, slots=(*renamed, *relation.slots[len(renamed) :]))

    # Select lists

    def _selected(self, item: exp.Expr) -> Iterator[Slot]:
        if not is_star(item):
            yield self._item(item)
            return
        star = item if isinstance(item, exp.Star) else item.this
        if not (fields := self.bindings.star(item)):
            yield Slot.computed(ANY, self._generic(item))
        for bound in fields:
            slot = self.slot(bound, item) if bound.source else self._put_in(bound.name, star)
            is_narrowed = bound.name == ANY and any(star.args.values())
            yield Slot.computed(ANY, Term.of("star", slot.term, self._generic(star))) if is_narrowed else slot

    def _put_in(self, name: str, star: exp.Expr) -> Slot:
        """By a star's REPLACE or RENAME."""
        entries = (*(star.args.get("replace") or ()), *(star.args.get("rename") or ()))
        entry = next((entry for entry in entries if entry.alias.lower() == name), None)
        return self._item(entry) if entry else Slot.computed(name, Term.of(name))

    def _item(self, item: exp.Expr) -> Slot:
        if id(item) not in self._items:
            self._items[id(item)] = Slot.computed("", _UNKNOWN)  # an alias may stand in its own definition
            self._items[id(item)] = self._new_item(item)
        return self._items[id(item)]

    def _new_item(self, item: exp.Expr) -> Slot:
        value = uncast(item)
        passed = self.column(value) if isinstance(value, exp.Column) else None
        core = passed.core if passed else self.term(value).digest
        identifier = item.args.get("alias") if isinstance(item, exp.Alias) else None
        if not identifier and isinstance(value, exp.Column | exp.Dot):
            identifier = value.this if isinstance(value, exp.Column) else value.expression
        if not isinstance(identifier, exp.Identifier):
            return Slot("", self.term(item), core, type=self.type(item))
        name, spelling = identifier.name.lower(), self.trace.spelling(identifier)
        return Slot(name, self.term(item), core, spelling, self.type(item))

    # Columns

    def slot(self, bound: Bound, node: exp.Expr) -> Slot:
        """Of one thing that a column or a star may stand for."""
        if not bound.source:
            return self._aliased(bound.name, node)
        relation = self.source(bound.source)
        name = node.name.lower() if bound.name == ANY and not is_star(node) else bound.name
        slot = relation.maybe_named(name)
        if role := self.roles.get(id(bound.source)):
            term = Term.of("through", role, slot.term)
            return replace(slot, term=term, core=Term.of(slot.core, role).digest)
        return slot

    def column(self, node: exp.Column) -> Slot:
        """With any path into a struct followed."""
        candidates = self.bindings.column(node)
        if not candidates:
            return Slot.computed(node.name.lower(), Term.of(node.name.lower()))
        slot = self.slot(candidates[0], node)
        for name in path_of(node, candidates[0]):
            slot = replace(Slot.computed(name, Term.of(name, slot.term)), type=_field(slot.type, name))
        return slot

    def is_rows_member(self, node: exp.Dot) -> bool:
        """In `(t).a`, the resolver binds the `t` itself to the column `a`."""
        row = node.this.unnest()
        return any(b.name == node.name.lower() != row.name.lower() for b in self.bindings.column(row))

    def _aliased(self, name: str, node: exp.Expr) -> Slot:
        select = node.parent_select
        items = (item for item in (select.expressions if select else ()) if item.output_name.lower() == name)
        item = next(items, None)
        return self._item(item) if item else Slot.computed(name, Term.of(name))

    # Expressions

    def term(self, node: exp.Expr) -> Term:
        if isinstance(node, exp.Paren | exp.Alias):
            return self.term(node.this)
        if is_star(node):
            return Term.of("*", *(self.slot(bound, node).term for bound in self.bindings.star(node)))
        if isinstance(node, exp.Column):
            return self.column(node).term
        if isinstance(node, exp.Query):
            result = self.relation(node)
            selected = () if isinstance(node.parent, exp.Exists) else result.slots
            return Term.of("query", result.rows, *(slot.term for slot in selected))
        return Term.of(node.name.lower()) if isinstance(node, exp.Identifier) else self._generic(node)

    def _generic(self, node: exp.Expr) -> Term:
        labels, parts = [node.key], []
        for key, value in sorted(node.args.items()):
            for each in value if isinstance(value, list) else [value]:
                if isinstance(each, exp.Expr) and not isinstance(each, exp.TableAlias):
                    labels.append(key)
                    parts.append(self.term(each))
                elif each and not isinstance(each, exp.Expr):
                    labels.append(f"{key}={each if isinstance(node, exp.Literal) else str(each).lower()}")
        return Term.of(" ".join(labels), *parts, *map(self._generic, _named_windows(node)))

    def type(self, node: exp.Expr) -> DataType | None:
        if isinstance(node, exp.Paren | exp.Alias | exp.IgnoreNulls):
            return self.type(node.this)
        if isinstance(node, exp.Column):
            return None if is_star(node) else self.column(node).type
        if isinstance(node, exp.Dot):
            holder = self.type(node.this)
            return holder if self.is_rows_member(node) else _field(holder, node.name.lower())
        if isinstance(node, exp.Query):
            return next((slot.type for slot in self.relation(node).slots), None)
        return infer(node, self.type, self.trace.dialect)


def column_list(node: exp.Expr) -> list[exp.Expr]:
    """The `a` and `b` of `AS t (a, b)`."""
    alias = node.args.get("alias")
    return alias.columns if isinstance(alias, exp.TableAlias) else []


def path_of(column: exp.Column, bound: Bound) -> list[str]:
    """The fields that follow the column's own name, as `zip` does in `users.address.zip`."""
    names = [part.name.lower() for part in column.parts]
    return [] if names[-1] == bound.name or bound.name not in names else names[names.index(bound.name) + 1 :]


def _field(holder: DataType | None, name: str) -> DataType | None:
    return dict(holder.fields).get(name) if holder else None


def _by_name(branches: list[Relation]) -> list[list[Slot]]:
    names = dict.fromkeys(name for branch in branches for name in branch.names)
    return [[slot for branch in branches if (slot := branch.named(name))] for name in names]


def _by_position(branches: list[Relation]) -> list[list[Slot]]:
    places = range(len(branches[0].slots))
    return [[slot for branch in branches for slot in branch.slots[at : at + 1]] for at in places]


def _merged(slots: list[Slot]) -> Slot:
    """One column of a union."""
    types = {slot.type for slot in slots}
    term = Term.of("union", *(slot.term for slot in slots))
    core = Term.of(" ".join(slot.core for slot in slots)).digest
    return replace(slots[0], term=term, core=core, type=common_type(types))


def _named_windows(node: exp.Expr) -> list[exp.Expr]:
    """What the `w` of `OVER w` stands for."""
    select = node.parent_select if isinstance(node, exp.Window) and node.arg_key != "windows" else None
    defined = select.args.get("windows") or () if select else ()
    return [window for window in defined if window.name.lower() == node.alias.lower()]
