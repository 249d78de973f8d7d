"""Omni's topics and relationships, as datasets."""

from collections import defaultdict
from collections.abc import Iterator

from connectors.bi.entries import Entry, Faults
from connectors.bi.omni.files import ModelFiles
from connectors.bi.omni.views import Views
from connectors.bi.record import Dataset, Join

_CONDITIONS = ("always_where_sql", "always_having_sql")

Joins = dict[tuple[str, str], list[Join]]  # by the names at their two ends


def datasets(files: ModelFiles, views: Views, faults: Faults) -> Iterator[Dataset]:
    """A view can be queried without a topic, so a relationship that no topic has still counts."""
    shared = _joins(files.relationships, views, faults)
    offered: set[Join] = set()
    for name, entry in files.topics:
        with faults.caught(f"{name} {entry.document.text}"):
            topic = _topic(name, entry, shared | _joins(entry["relationships"].items(), views, faults), views)
            offered.update(topic.joins)
            yield topic
    for (start, end), joins in shared.items():
        if rest := tuple(join for join in joins if join not in offered):
            yield Dataset(
                name=f"{start} to {end}",
                place=rest[0].place,
                view=start,
                alias=start,
                joins=rest,
                is_editable=rest[0].view != start,  # a view that joins itself would leave this behind
            )


def _joins(relationships: list[Entry], views: Views, faults: Faults) -> Joins:
    joins: Joins = defaultdict(list)
    for entry in relationships:
        with faults.caught(str(entry.value)):
            start, view = (
                views.mention_view(entry[key].name, entry) for key in ("join_from_view", "join_to_view")
            )
            alias = entry["join_to_view_as"].name or view
            views.aliases[alias].add(view)
            if entry["join_from_view_as"]:
                views.aliases[entry["join_from_view_as"].name].add(start)
            sql = (*views.sql(entry["on_sql"], start), *views.sql(entry["where_sql"], start))
            joins[start, alias].append(Join(view=view, alias=alias, place=entry.place, sql=sql))
    return dict(joins)


def _topic(name: str, entry: Entry, joins: Joins, views: Views) -> Dataset:
    base = views.mention_view(entry["base_view"].name or name, entry)
    skipped = ("views", "relationships", "joins", "fields", "access_filters", *_CONDITIONS)
    return Dataset(
        name=name,
        place=entry.place,
        view=base,
        alias=base,
        joins=tuple(_joined(base, entry["joins"], joins, views)),
        sql=tuple(text for key in _CONDITIONS for text in views.sql(entry[key], base)),
        needs=(*views.needs(entry, base, *skipped), *views.qualified(entry["sample_queries"])),
        access_filters=views.needs(entry["access_filters"], base),
    )


def _joined(start: str, tree: Entry, joins: Joins, views: Views) -> Iterator[Join]:
    for branch in tree.children():
        alias = branch.key.lower()
        if found := joins.get((start, alias)):
            yield from found
        else:  # by a relationship that runs the other way, or by a key that Omni inferred
            sql = tuple(text for join in joins.get((alias, start), ()) for text in join.sql)
            yield Join(view=views.mention_view(alias, branch), alias=alias, place=branch.place, sql=sql)
        yield from _joined(alias, branch, joins, views)
