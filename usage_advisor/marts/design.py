"""From the patterns at one grain to a mart: one table, left-joined along the keys that are in demand."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from usage_advisor.analysis.models import Model
from usage_advisor.analysis.project_usage import ProjectUsage
from usage_advisor.analysis.traffic.demand import Demand, Query
from usage_advisor.changes import Casts, Lookup, NewFlatMart
from usage_advisor.marts.column_names import Wanted, column_names, first_free, noun_of, role_names, words_of
from usage_advisor.marts.forms import Forms
from usage_advisor.marts.mining import Pattern
from usage_advisor.marts.trees import Member
from usage_advisor.marts.values import Entity, Form, Home, Hop, Value
from usage_advisor.sql.names import new


@dataclass
class Wish:
    """What is in demand at one grain."""

    entity: Entity
    hops: dict[Hop, Demand]  # parents first
    values: dict[Value, int]  # with their asks
    flags: dict[Hop, bool]  # of which a query must know whether it found a row; true if that is in demand
    asks: Counter[Model]  # of the models that people read for it

    def is_met_by(self, home: Home) -> bool:
        """A flag is cheap in a new mart, but one stray query is no reason to change a built one."""
        flags = (hop for hop, is_in_demand in self.flags.items() if is_in_demand)
        has_flags = all(hop in home.flags or _has_key(home, hop) for hop in flags)
        return has_flags and not (home.facts or home.slice) and home.columns.keys() >= self.values.keys()


class Design(NamedTuple):
    change: NewFlatMart
    home: Home


def _has_key(home: Home, hop: Hop) -> bool:
    return any(link.theirs.through(hop) in home.columns for link in hop.links)


def is_wanted(demand: Demand, usage: ProjectUsage) -> bool:
    """Of a column: by two people, or by one on many days."""
    thresholds = usage.config.thresholds
    return len(demand.people) >= min(2, thresholds.min_people) or demand.days >= thresholds.min_days


def hop_demand(patterns: Iterable[Pattern]) -> dict[Hop, Demand]:
    queries: dict[Hop, dict[Query, None]] = defaultdict(dict)
    for pattern in patterns:
        own = dict.fromkeys(pattern.queries())
        for member in pattern.members:
            if member.hop:
                queries[member.hop] |= own
    return {hop: Demand(found) for hop, found in queries.items()}


def wish(patterns: Sequence[Pattern], hops: dict[Hop, Demand], usage: ProjectUsage) -> Wish:
    """The columns that the patterns read of their root, and of the hops that are given."""
    readers: dict[Value, list[Query]] = defaultdict(list)
    matching: dict[Hop, list[Query]] = defaultdict(list)
    asks: Counter[Model] = Counter()
    for pattern in patterns:
        pattern_asks = Demand(pattern.queries()).asks
        for member in (m for m in pattern.members if m.hop is None or m.hop in hops):
            asks[pattern.models[member]] += pattern_asks
            columns = pattern.columns(member)
            for column, queries in columns.items():
                readers[member.twin(column) or member.value(column)] += queries
            if member.hop and _must_tell_matches(member, columns):
                matching[member.hop] += pattern.queries()
    demands = {value: Demand(queries) for value, queries in readers.items()}
    values = {value: demand.asks for value, demand in demands.items() if is_wanted(demand, usage)}
    flags = {hop: is_wanted(Demand(queries), usage) for hop, queries in matching.items()}
    return Wish(patterns[0].members[0].form.entity, hops, values, flags, asks)


def _must_tell_matches(member: Member, columns: Collection[str]) -> bool:
    return member.is_inner or any(map(member.twin, columns))


@dataclass(eq=False)
class _Source:
    """A model in the mart's FROM clause."""

    model: Model
    form: Form
    hop: Hop | None = None
    parent: "_Source | None" = None
    on: dict[str, str] = field(default_factory=dict)  # its key's columns, each with the parent's
    columns: dict[Value, str] = field(default_factory=dict)  # all that it has
    gives: dict[Value, str] = field(default_factory=dict)
    has_flag: bool = False
    role: str = ""  # which its columns are named after
    alias: str = ""


class Designer:
    def __init__(self, forms: Forms, wished: Wish, barred: Collection[Model] = ()):
        """No lookup reads a `barred` model."""
        self._forms, self._wish, self._barred = forms, wished, barred
        self._usage = forms.usage

    def base(self) -> Model | None:
        """The model to take the rows from."""
        return max(self._candidates(self._wish.entity), key=lambda m: self._merit(m, None), default=None)

    def design(self, name: str, base: Model, added: dict[Value, str] | None = None) -> Design:
        """With `added`, it is the base itself that gains the lookups, and those columns of its grain."""
        root = self._source(base, self._wish.entity, None)
        root.columns = {**(added or {}), **root.columns}
        key = next(iter(root.form.keys), ())
        keeps_all = added is not None
        flags = {
            hop: column for column, hop in root.form.flags.items() if keeps_all or hop in self._wish.flags
        }
        wanted = {*self._wish.values, *map(root.form.value, (*key, *flags.values()))}
        root.gives = {value: column for value, column in root.columns.items() if keeps_all or value in wanted}
        sources = self._joined(root, flags)
        _name_roles(sources)
        _name_aliases(sources, self._usage.dialect)
        lookups, columns = _lookups(sources, always_prefix=keeps_all)
        flags |= {
            s.hop: lookup.flag
            for s, lookup in zip(sources[1:], lookups, strict=True)
            if s.hop and lookup.flag
        }
        own = tuple(dict.fromkeys([*key, *root.gives.values()]))
        change = NewFlatMart(
            name,
            base.name,
            key,
            own,
            lookups,
            root.alias,
            self._wish.entity.latest if self._is_raw(base, self._wish.entity) else None,
        )
        names = frozenset(
            [*own, *columns.values(), *flags.values(), *(base.known_columns if keeps_all else ())]
        )
        return Design(change, Home(name, self._wish.entity, columns, names, flags))

    def _joined(self, root: _Source, flags: Collection[Hop]) -> list[_Source]:
        """The root, and a source for each hop that gives what those before it lack."""
        sources, missing = [root], self._wish.values.keys() - root.gives.keys()
        for hop in self._wish.hops:
            has_flag = hop in self._wish.flags and hop not in flags
            if source := self._lookup(hop, sources):
                source.gives = {value: column for value, column in source.columns.items() if value in missing}
                source.has_flag = has_flag
                missing -= source.gives.keys()
                sources.append(source)
        for source in reversed(sources[1:]):
            if not (source.gives or source.has_flag or any(other.parent is source for other in sources)):
                sources.remove(source)
        return sources

    def _lookup(self, hop: Hop, sources: Sequence[_Source]) -> _Source | None:
        parent = next((s for s in sources if all(link.ours in s.columns for link in hop.links)), None)
        models = [model for model in self._candidates(hop.entity) if model not in self._barred]
        if parent is None:
            return None
        if len(models) > 1:
            models.sort(key=lambda model: self._merit(model, hop), reverse=True)
        for model in models:
            source = self._source(model, hop.entity, hop)
            on = {source.columns.get(link.theirs.through(hop), ""): link.ours for link in hop.links}
            if "" not in on and any(on.keys() >= set(key) for key in source.form.keys):
                return replace(source, parent=parent, on={key: parent.columns[on[key]] for key in sorted(on)})
        return None

    def _candidates(self, entity: Entity) -> Iterator[Model]:
        raw = [self._usage.by_name[entity.model]] if entity.latest else []
        for model in [*raw, *self._forms.models_with(entity)]:
            is_for_us = model in self._wish.asks or not (model.is_customer_facing or is_report(model))
            if model.table and is_for_us and not self._usage.storing.forbids(model, ()):
                yield model

    def _is_raw(self, model: Model, entity: Entity) -> bool:
        """The entity is its latest rows, which the mart must pick."""
        return bool(entity.latest) and model.name == entity.model

    def _source(self, model: Model, entity: Entity, hop: Hop | None) -> _Source:
        form = self._forms.of(model, entity.latest if self._is_raw(model, entity) else None)
        columns: dict[Value, str] = {}
        storing = self._usage.storing
        is_steady = not storing.forbids(model)
        for column in model.columns or self._usage.column_demand(model):
            if is_steady or not storing.forbids(model, [column]):
                columns.setdefault(form.value(column).through(hop), column)
        return _Source(model, form, hop, columns=columns)

    def _merit(self, model: Model, hop: Hop | None) -> tuple[int, bool, int, int, str]:
        """It must have the columns; after that, marts come before staging."""
        columns = self._source(model, hop.entity if hop else self._wish.entity, hop).columns
        has = {value: asks for value, asks in self._wish.values.items() if value in columns}
        own = sum(asks for value, asks in has.items() if value.via == hop)
        return own, model.layer == "mart", len(has), self._wish.asks[model], model.name


def is_report(mart: Model) -> bool:
    return bool(mart.labels & {"rpt_", "agg_", "mart_", "reports"})


def _name_roles(sources: Sequence[_Source]) -> None:
    root = sources[0]
    root.role = words_of(root.model)
    taken = {root.role}
    for source in sources[1:]:
        parent = source.parent or root
        names = list(
            role_names(
                source.model, parent.model, list(source.on.values()), "" if parent is root else parent.role
            )
        )
        is_repeated = sum(other.model is source.model for other in sources) > 1
        needs_parent = parent is not root and (is_repeated or parent.role != noun_of(parent.model))
        source.role = first_free(names[1:] if needs_parent else names, taken)
        taken.add(source.role)


def _name_aliases(sources: Sequence[_Source], dialect: str) -> None:
    """A role such as `order` or `user` would need quotes."""
    taken = {source.role for source in sources}
    for source in sources:
        source.alias = source.role
        if new(source.role, dialect).quoted:
            others = [words_of(source.model), f"{source.role}_row"]
            plain = [name for name in others if not new(name, dialect).quoted]
            source.alias = first_free(plain or others, taken)
            taken.add(source.alias)


def _lookups(
    sources: Sequence[_Source], *, always_prefix: bool
) -> tuple[tuple[Lookup, ...], dict[Value, str]]:
    """And the name of each value in the mart."""
    root, *others = sources
    wanted = {value: Wanted(s.role, s.model, column) for s in others for value, column in s.gives.items()}
    taken = {*root.gives.values(), *(root.model.known_columns if always_prefix else ())}
    names = column_names(list(wanted.values()), taken, always_prefix=always_prefix)
    taken |= set(names.values())
    lookups = []
    for source in others:
        flag = (
            first_free([f"has_{source.role}", f"has_matching_{source.role}"], taken)
            if source.has_flag
            else ""
        )
        taken.add(flag)
        casts = (
            {source.columns[link.theirs.through(source.hop)]: link for link in source.hop.links}
            if source.hop
            else {}
        )
        is_raw = source.form.entity.latest and source.form.entity.model == source.model.name
        lookups.append(
            Lookup(
                source.model.name,
                tuple((ours, theirs) for theirs, ours in source.on.items()),
                tuple((column, names[wanted[value]]) for value, column in source.gives.items()),
                role=source.alias,
                parent=source.parent.alias if source.parent and source.parent is not root else "",
                flag=flag,
                casts=tuple(Casts(casts[key].our_cast, casts[key].their_cast) for key in source.on),
                latest=source.form.entity.latest if is_raw else None,
            )
        )
    return tuple(lookups), root.gives | {value: names[each] for value, each in wanted.items()}
