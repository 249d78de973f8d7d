"""What each model holds: whose rows, and which values. That is read from its SQL, whoever wrote it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from connectors.project import NodeKind
from usage_advisor.analysis.models import Model, parents_first
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.marts.trees import Member, is_same_row, lookup_tree, tree
from usage_advisor.marts.values import Entity, Fact, Form, Home, Hop, Slice, Value
from usage_advisor.sql.blocks import NOT_NULL, Block, ItemKind, Joins, Latest, Role

REMEMBERED = 20_000  # FROM clauses. What follows from each takes kilobytes, and most are met once.


class _Subset(NamedTuple):
    """Some of another entity's rows."""

    form: Form
    facts: frozenset[Fact]


class Forms:
    def __init__(self, usage: ProjectUsage):
        self.usage = usage
        self._forms: dict[Model, Form] = {}
        self._subsets: dict[Entity, _Subset] = {}
        self._branches: dict[Model, dict[Slice, Form]] = {}
        self._models: dict[Entity, list[Model]] = defaultdict(list)
        self.trees = lru_cache(REMEMBERED)(self._trees)
        for model in parents_first(usage.models):
            self._forms[model] = form = self._read(model)
            self._models[form.entity].append(model)

    def of(self, model: Model, latest: Latest | None = None) -> Form:
        form = self._forms.get(model) or Form(Entity(model.name), Entity(model.name))
        return replace(form, entity=Entity(model.name, latest=latest), keys=[latest.key]) if latest else form

    def model(self, role: Role) -> Model | None:
        return self.usage.owners.get(role.table) if role.table else None

    def of_role(self, role: Role) -> Form | None:
        model = self.model(role)
        return self.of(model, role.latest) if model and not role.is_fixed else None

    def _trees(self, joins: Joins) -> list[list[Member]]:
        """From each role that a mart could stand in for."""
        forms = [self.of_role(role) for role in joins.roles]
        return [lookup_tree(joins, forms, root) for root, form in enumerate(forms) if form]

    def models_with(self, entity: Entity) -> list[Model]:
        """Those that have exactly its rows."""
        return self._models.get(entity, [])

    def homes(self, mart: Model, added: Mapping[Value, str] | None = None) -> list[Home]:
        """The mart as a home for each entity of whose rows it has all, or those that pass a known filter."""
        added = added or {}
        names = frozenset([*mart.known_columns, *added.values()])
        forms: list[tuple[Slice | None, Form]] = [
            (None, self.of(mart)),
            *self._branches.get(mart, {}).items(),
        ]
        homes: list[Home] = []
        for part, form in forms:
            columns = {form.value(column): column for column in reversed(mart.known_columns)}
            flags = {hop: column for column, hop in form.flags.items()}
            homes += self._widened(
                Home(mart.name, form.entity, {**added, **columns}, names, flags, slice=part)
            )
        return homes

    def _widened(self, home: Home) -> Iterator[Home]:
        yield home
        while subset := self._subsets.get(home.entity):
            form = subset.form
            flags = {_hop_in(form, hop): name for hop, name in home.flags.items()}
            flags |= {
                hop: name
                for c, hop in form.flags.items()
                if (name := home.columns.get(Value(None, form.own, c)))
            }
            home = replace(
                home,
                entity=form.entity,
                columns={_value_in(form, value): name for value, name in home.columns.items()},
                flags=flags,
                facts=subset.facts | {_fact_in(form, fact) for fact in home.facts},
            )
            yield home

    def _read(self, model: Model) -> Form:
        own, usage = Entity(model.name), self.usage
        types = {
            column: known.lower() for column in model.columns if (known := usage.data_type(model, column))
        }
        form = Form(own, own)
        sql = model.reads.blocks if model.reads and not model.reads.problem else None
        if (
            sql
            and sql.final
            and model.node.kind is not NodeKind.SNAPSHOT
            and not usage.storing.forbids(model, ())
        ):
            forms: list[Form] = []
            for place, block in enumerate(sql.blocks):
                forms.append(
                    self._of_block(own if sql.final == (place,) else own._replace(block=place), block, forms)
                )
            if len(sql.final) == 1:
                form = forms[sql.final[0]]
            else:
                self._branches[model] = _sliced(
                    [sql.blocks[p] for p in sql.final], [forms[p] for p in sql.final]
                )
        copies = {c: value for c, value in form.copies.items() if not usage.storing.forbids(model, [c])}
        return replace(form, keys=usage.grain.keys(model), copies=copies, types=types)

    def _of_block(self, own: Entity, block: Block, earlier: Sequence[Form]) -> Form:
        result, roles = block.result, block.joins.roles
        opaque = Form(own, own, [result.key] if result and result.key else [])
        if not (result and result.is_exact and roles):
            return opaque
        inputs = [
            self.of_role(role) if role.table or role.inner is None or role.is_fixed else earlier[role.inner]
            for role in roles
        ]
        members = {member.role: _as_parent(member) for member in tree(block.joins, inputs, 0)}
        facts = _facts(block, members) if len(members) == len(roles) else None
        if facts is None:
            return opaque
        form = _passed_on(own, block, members)
        if not facts:
            return form
        self._subsets[own] = _Subset(form, facts)
        return Form(own, own, form.keys)


def _as_parent(member: Member) -> Member:
    return replace(member, hop=member.parent.hop) if member.parent and is_same_row(member) else member


def _facts(block: Block, members: Mapping[int, Member]) -> frozenset[Fact] | None:
    """Those that choose its rows; None if they cannot be put so."""
    used = {place for member in members.values() for place in member.equalities}
    if any(each.on is None and place not in used for place, each in enumerate(block.joins.equalities)):
        return None
    if any(members[each.role].is_conditional for each in block.filters):
        return None
    matched = {Fact(member.hop, NOT_NULL) for member in members.values() if member.is_inner and member.hop}
    return frozenset(matched | {Fact(members[f.role].value(f.column), f.test) for f in block.filters})


def _passed_on(own: Entity, block: Block, members: Mapping[int, Member]) -> Form:
    root = members[0]
    copies, flags, names = {}, {}, {}
    for item in block.result.items if block.result else ():
        member = members[item.role]
        if member.is_conditional:
            continue
        if item.kind is ItemKind.COPY and item.column:
            copies[item.name] = member.value(item.column)
            if member is root:
                names[item.column] = item.name
        elif item.kind is ItemKind.NOT_NULL and item.column in member.links and member.hop:
            flags[item.name] = member.hop
    flags |= {names[column]: hop for column, hop in root.form.flags.items() if column in names}
    keys = [tuple(names[column] for column in key) for key in root.form.keys if names.keys() >= set(key)]
    return Form(own, root.form.entity, keys, copies, flags)


def _sliced(branches: Sequence[Block], forms: Sequence[Form]) -> dict[Slice, Form]:
    """A union's branches, if a column tells them apart. Its columns go by the first branch's names."""
    items = [branch.result.items for branch in branches if branch.result]
    names = [item.name for item in items[0]]
    if any(len({item.name for item in own}) != len(names) for own in items):
        return {}
    for name, column in zip(names, zip(*items, strict=False), strict=False):
        labels = [item.column for item in column if item.kind is ItemKind.TEXT]
        if len({label.lower() for label in labels}) == len(branches):
            return {
                Slice(name, label): replace(
                    form,
                    copies={new: form.value(old.name) for new, old in zip(names, own, strict=False)},
                    flags={},
                )
                for label, form, own in zip(labels, forms, items, strict=True)
            }
    return {}


def _value_in(form: Form, value: Value) -> Value:
    """A value of a subset's rows, as one of the rows that it was taken from."""
    if value.via:
        return value._replace(via=_hop_in(form, value.via))
    return form.value(value.column) if value.owner == form.own else value


def _hop_in(form: Form, hop: Hop) -> Hop:
    return hop._replace(links=frozenset(link._replace(ours=_value_in(form, link.ours)) for link in hop.links))


def _fact_in(form: Form, fact: Fact) -> Fact:
    subject = fact.subject
    return fact._replace(
        subject=_hop_in(form, subject) if isinstance(subject, Hop) else _value_in(form, subject)
    )
