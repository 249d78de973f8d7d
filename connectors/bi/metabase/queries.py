"""What a Metabase card needs, whether it is in MBQL 4, in MBQL 5 or in SQL."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from sqlglot.dialects.dialect import Dialect

from connectors.bi.entries import Entry, Faults
from connectors.bi.masking import without_values
from connectors.bi.record import Field, FieldId, Origin, Place, Tile, View, view_mark
from connectors.bi.templated import column
from connectors.yaml_text.loading import Keys

MAX_NESTING = 30  # of cards, segments and snippets in one another
MAX_SQL = 1_000_000  # characters, with its snippets

_TAG = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_OPTIONAL_CLAUSE = re.compile(r"\[\[((?:(?!\[\[|\]\]).)*+)\]\]", re.DOTALL)
_NOT_SQL = ("mongo", "druid", "googleanalytics")
_DEFINITIONS = ("segment", "measure", "metric")


@dataclass(frozen=True)
class _Column:
    field: FieldId
    parent: str  # the id of the column that it is nested in
    target: str  # the id of the column that it is a foreign key to


@dataclass
class _Needs:
    fields: dict[FieldId, None] = field(default_factory=dict)
    queries: dict[str, None] = field(default_factory=dict)
    followed: set[str] = field(default_factory=set)
    depth: int = 0

    def tiles(self, title: str, place: Place) -> tuple[Tile, ...]:
        tiles = [Tile(title=title, place=place, fields=tuple(self.fields))] if self.fields else []
        return (*tiles, *(Tile(title=title, place=place, sql=sql) for sql in self.queries))


class Queries:
    """A card's needs include those of every card that it is built on."""

    def __init__(
        self, get: Callable[[str], Entry], cards: dict[str, Entry], dialect: str | None, faults: Faults
    ) -> None:
        self._get, self._faults, self._dialect = get, faults, dialect
        self._fetched = {f"card/{id}": card for id, card in cards.items()}
        self._metrics_are_cards = any("last_used_at" in card for card in cards.values())  # from version 50
        self._engines: dict[str, str] = {}
        self._tables: dict[str, str] = {}
        self._columns: dict[str, _Column] = {}
        self._used: dict[str, dict[str, None]] = defaultdict(dict)  # the columns of each table
        self._tiles: dict[str, tuple[Tile, ...]] = {}

    def add_database(self, database: Entry) -> None:
        self._engines[database["id"].text] = database["engine"].name.partition("-")[0]
        for table in database["tables"].items():
            name = ".".join(filter(None, (table["schema"].name, table["name"].name)))
            self._tables[table["id"].text] = name
            self._fetched |= {f"segment/{each['id'].text}": each for each in table["segments"].items()}
            for each in table["fields"].items():
                outermost = (*each["nfc_path"].items(), each["name"])[0].name
                self._columns[each["id"].text] = _Column(
                    FieldId(name, outermost), each["parent_id"].text, each["fk_target_field_id"].text
                )

    def views(self) -> tuple[View, ...]:
        """Metabase has a field for every column. Only those that content needs are kept."""
        place = Place("Metabase's /api/database")
        return tuple(
            View(
                name=table,
                place=place,
                tables=(table,),
                fields=tuple(
                    Field(name=name, place=place, sql=(column(name),), origin=Origin.GENERATED)
                    for name in names
                ),
                is_editable=False,
            )
            for table, names in self._used.items()
        )

    def tiles(self, card: str) -> tuple[Tile, ...]:
        if card not in self._tiles:
            needs = _Needs()
            entry = self._follow(f"card/{card}", needs)
            self._tiles[card] = needs.tiles(entry["name"].text, Place(f"Metabase's /api/card/{card}"))
        return self._tiles[card]

    def controls(self, entries: list[Entry], place: Place) -> tuple[Tile, ...]:
        """A filter may be on a field that no card selects, and take its choices from a card."""
        needs = _Needs()
        for entry in entries:
            self._walk(entry, needs)
        return needs.tiles("filters", place)

    def _follow(self, path: str, needs: _Needs) -> Entry:
        if path not in self._fetched:  # an archived card still serves those that are built on it
            self._fetched[path] = self._get(path)
        entry = self._fetched[path]
        if path in needs.followed:
            return entry
        if needs.depth > MAX_NESTING:
            raise entry.error(f"lies under more than {MAX_NESTING} cards")
        needs.followed.add(path)
        needs.depth += 1
        query = entry["dataset_query"] or entry["definition"]
        if path.startswith("card/") and not query:
            raise entry.error("has no query that can be read")
        if self._is_in_warehouse(query):
            self._walk(query, needs)
            self._walk(entry["parameters"], needs)
            self._stages(entry["dataset_query"], path, needs)
        needs.depth -= 1
        return entry

    def _is_in_warehouse(self, query: Entry) -> bool:
        """Not in the sample database, nor in one without SQL. A card on a card may give a negative id."""
        database = query["database"].text
        return not database.isdigit() or self._engines.get(database, _NOT_SQL[0]) not in _NOT_SQL

    def _walk(self, root: Entry, needs: _Needs) -> None:
        for entry in root.walk("lib/stage-metadata", "source-metadata"):
            if isinstance(entry.value, list) and len(entry.value) > 1 and isinstance(entry.value[0], str):
                self._clause(entry, needs)
            elif entry and entry.key in ("source-card", "card-id", "card_id"):
                self._follow(f"card/{entry.text}", needs)
            elif entry.key == "source-table" and entry.text.startswith("card__"):
                self._follow(f"card/{entry.text.removeprefix('card__')}", needs)
            elif entry and entry.key in ("source-field", "field-id"):
                self._use(entry.text, needs, with_target=entry.key == "source-field")

    def _clause(self, clause: Entry, needs: _Needs) -> None:
        """Its id comes before its options in MBQL 4, and after them in 5. A name is of an earlier stage."""
        kind, *arguments = clause.value
        id = next((str(each) for each in arguments[:2] if type(each) is int), None)
        if id and kind in ("field", "field-id"):
            self._use(id, needs)
        elif id and kind in _DEFINITIONS:
            is_card = kind == "metric" and self._metrics_are_cards
            self._follow(f"card/{id}" if is_card else f"{kind}/{id}", needs)

    def _use(self, id: str, needs: _Needs, *, with_target: bool = False) -> None:
        """A column that Metabase no longer lists is gone already."""
        if found := self._columns.get(id):
            outer = self._columns.get(found.parent, found).field
            needs.fields[outer] = self._used[outer.view][outer.name] = None
            if with_target:
                self._use(found.target, needs)

    def _stages(self, query: Entry, path: str, needs: _Needs) -> None:
        parts = {each.keys: each for each in query.walk("template-tags") if isinstance(each.value, dict)}
        for stage in parts.values():
            if isinstance(stage["native"].value, str) or isinstance(stage["query"].value, str):
                self._native(stage, self._engines.get(query["database"].text), path, needs)
            elif table := self._tables.get(stage["source-table"].text):
                self._used.setdefault(table, {})
                listed = "*" if _takes_all(stage, parts) else "1"
                needs.queries[f"SELECT {listed} FROM {view_mark(table)}"] = None

    def _native(self, stage: Entry, engine: str | None, path: str, needs: _Needs) -> None:
        written = (stage["native"] or stage["query"]).text
        listed = stage["template-tags"]
        tags = listed.items() if isinstance(listed.value, list) else listed.children()
        sql = self._filled(written, {(tag["name"].text or tag.key).lower(): tag for tag in tags}, needs, 0)
        dialect = engine if Dialect.get(engine or "?") else self._dialect
        if masked := without_values(sql, dialect):
            needs.queries[masked] = None
        elif masked is None:
            names = {
                part
                for each in self._columns.values()
                for part in (*each.field.view.split("."), each.field.name)
            }
            spelled = " ".join(sorted(names.intersection(re.findall(r"\w+", sql.lower()))))
            self._faults.add(Place(f"Metabase's /api/{path}"), "a quote in its SQL is not closed", spelled)

    def _filled(self, sql: str, tags: dict[str, Entry], needs: _Needs, depth: int) -> str:
        size = len(sql)

        def value(found: re.Match[str]) -> str:
            nonlocal size
            tag = tags.get(found[1].lower())
            text = "NULL" if tag is None else self._tag(tag, tags, needs, depth)
            if (size := size + len(text)) > MAX_SQL and tag:
                raise tag.error(f"makes its SQL longer than {MAX_SQL:,} characters")
            return text

        sql = _OPTIONAL_CLAUSE.sub(lambda found: f" {found[1]}\n" if "{{" in found[1] else found[0], sql)
        return _TAG.sub(value, sql)

    def _tag(self, tag: Entry, tags: dict[str, Entry], needs: _Needs, depth: int) -> str:
        if tag["card-id"]:  # what that card needs is already counted, so its columns' names will do
            outputs = self._follow(f"card/{tag['card-id'].text}", needs)["result_metadata"].items()
            names = [each["name"].text for each in outputs if each["name"].text.isidentifier()]
            return f"(SELECT {', '.join(f'NULL AS {name}' for name in names) or 'NULL'})"
        if tag["snippet-id"]:
            if depth > MAX_NESTING:
                raise tag.error("is a snippet inside itself")
            snippet = self._follow(f"native-query-snippet/{tag['snippet-id'].text}", needs)
            return self._filled(snippet["content"].text, tags, needs, depth + 1) + "\n"
        if tag["table-id"]:
            return self._tables.get(tag["table-id"].text, "NULL")
        return "(TRUE)" if tag["type"].name == "dimension" else "(NULL)"


def _takes_all(stage: Entry, parts: dict[Keys, Entry]) -> bool:
    """Whether all the columns of a stage's table come out of it. A join says so beside its stages."""
    if "joins" in stage.keys:
        position = len(stage.keys) - stage.keys[::-1].index("joins") + 1
        join, host = parts[stage.keys[:position]], parts[stage.keys[: position - 2]]
        return join["fields"].value == "all" and not any(_narrowing(stage, host))
    return not (stage["fields"] or any(_narrowing(stage)))


def _narrowing(*stages: Entry) -> Iterator[Entry]:
    return (stage[key] for stage in stages for key in ("aggregation", "breakout"))
