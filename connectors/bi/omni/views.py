"""Omni's views and their fields. Every column is a field too, whether or not a file lists it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from connectors.bi.entries import Entry, Faults
from connectors.bi.omni.files import Declaration, ModelFiles, field_id
from connectors.bi.record import Field, FieldId, Origin, Place, View, field_mark, marked_fields, view_mark
from connectors.bi.templated import column, plain_texts
from connectors.names import TableName
from connectors.project import Project

MAX_ANCESTORS = 50

# Of prose and of lists that a cut edits: none of them holds a field.
UNBINDING = (
    *("description", "ai_context", "label", "synonyms", "sample_values", "all_values", "dbt"),
    *("drill_fields", "default_drill_fields", "ai_fields"),
)
_REFERENCE = re.compile(r"\$\{([^{}]+)\}")
_QUALIFIED = re.compile(r"(?!Omni\.)[A-Za-z_]\w*\.\w+(?:\[\w+\])*")  # `Omni.` starts a function
_SECTION = re.compile(r"\{\{\s*([#^/])\s*([\w.\[\]]+)\s*\}\}")
_TEMPLATED = re.compile(r"\{\{[\s#^]*(?:filters\.)?(\w+\.\w+)[\w\[\]]*\.\w+")
_NAMING_KEYS = {"order_by_field", "suggest_from_field", "field", "field_name", "bind_to", "required_fields"}
_NAMING_KEYS |= {"fixed", "always_include", "always_exclude"}  # of a level of detail
_KEYED_BY_FIELD = {"filters", "default_filters", "always_where_filters", "always_having_filters", "bind"}
_TABLE_KEYS = ("table_name", "sql", "query", "schema", "dbt")

Parameters = dict[str, Entry]


class Views:
    def __init__(self, files: ModelFiles, project: Project, faults: Faults) -> None:
        self._faults = faults
        self._declared = {view.name: view for view in files.views if not view.is_layer}
        self._tables = {TableName.of(node.table).name for node in project.nodes.values() if node.table}
        self._mentioned: dict[FieldId, Place] = {}
        self.aliases: dict[str, set[str]] = defaultdict(set)
        self._views: list[View] = []
        for view in files.views:
            with faults.caught(f"{view.file_name} {view.entry.document.text}"):
                self._views.append(self._view(view))

    def sql(self, entry: Entry, view: str, *, is_query: bool = False) -> tuple[str, ...]:
        """In a whole query, a reference without a dot is to a view."""

        def mark(found: re.Match[str]) -> str:
            if is_query and "." not in found[1]:
                return view_mark(self.mention_view(found[1].strip().lower(), entry))
            return field_mark(self.mention(found[1], view, entry))

        text = _SECTION.sub(_condition, entry.text)
        return tuple(
            _REFERENCE.sub(mark, each) for each in plain_texts(text, entry.place, self._faults, view)
        )

    def needs(self, entry: Entry, view: str, *skipped: str) -> tuple[FieldId, ...]:
        """Every field that an entry names, at any depth."""
        named = (
            self.mention(reference, view, each)
            for each in entry.walk(*UNBINDING, *skipped)
            for reference in _references(each)
        )
        return tuple(dict.fromkeys(named))

    def qualified(self, query: Entry) -> tuple[FieldId, ...]:
        """Every key or value of a saved query that has the form `view.field`."""
        named = (
            self.mention(text, "", each)
            for each in query.walk("values", *UNBINDING)
            for text in (each.key, each.value)
            if isinstance(text, str) and _QUALIFIED.fullmatch(text)
        )
        return tuple(dict.fromkeys(named))

    def mention(self, reference: str, view: str, where: Entry) -> FieldId:
        field = field_id(reference, view)
        self._mentioned.setdefault(field, where.place)
        return field

    def mention_view(self, name: str, where: Entry) -> str:
        self._mentioned.setdefault(FieldId(name, ""), where.place)
        return name

    def finished(self) -> tuple[View, ...]:
        """With what the schema layer, which is not in git, supplies to those who mention it."""
        listed = {FieldId(view.name, field.name) for view in self._views for field in view.fields}
        implied: dict[str, dict[str, Place]] = defaultdict(dict)
        for mention, place in self._mentioned.items():
            for view in self.aliases.get(mention.view) or [mention.view]:
                if FieldId(view, mention.name) not in listed:
                    implied[view][mention.name] = place
        return (*self._views, *(view for name in implied for view in self._implied(name, implied[name])))

    def _implied(self, name: str, places: dict[str, Place]) -> Iterator[View]:
        fields = tuple(
            Field(
                name=field,
                place=place,
                sql=() if field == "count" else (column(field),),
                origin=Origin.GENERATED,
            )
            for field, place in places.items()
            if field
        )
        view = View(name=name, place=next(iter(places.values())), fields=fields)
        if name not in self._declared and name.rpartition("__")[2] in self._tables:
            yield replace(view, tables=(name.rpartition("__")[2],))
        elif name in self._declared and fields:
            yield view

    def _ancestors(self, view: Declaration) -> list[Declaration]:
        """The nearest first."""
        chain = [view]
        for child in chain:
            names = [child.name] if child.is_layer else [each.name for each in child.entry["extends"].items()]
            parents = (self._declared.get(name) for name in reversed(names))
            chain += [parent for parent in parents if parent and parent not in chain]
            if len(chain) > MAX_ANCESTORS:
                raise view.entry["extends"].error(f"leads to over {MAX_ANCESTORS} views")
        return chain[1:]

    def _view(self, view: Declaration) -> View:
        chain = [view, *self._ancestors(view)]
        if view.is_layer:
            self.mention_view(view.name, view.entry)
            fields = (self._field(view, each.key, chain) for each in view.fields())
            return View(name=view.name, place=view.entry.place, fields=tuple(fields))
        source = next((each for each in chain if any(each.entry[key] for key in _TABLE_KEYS)), chain[-1])
        keys = dict.fromkeys(each.key for ancestor in chain for each in ancestor.fields())
        fields = (self._field(view, key, chain) for key in keys)
        needs = self.needs(view.entry, view.name, "dimensions", "measures", "filters", "sql", "query")
        return self._with_source(
            View(name=view.name, place=view.entry.place, fields=tuple(fields), needs=needs), source
        )

    def _with_source(self, view: View, source: Declaration) -> View:
        entry = source.entry
        if entry["sql"]:
            templated = (
                self.mention(name, view.name, entry) for name in _TEMPLATED.findall(entry["sql"].text)
            )
            queries = self.sql(entry["sql"], view.name, is_query=True)
            return replace(view, queries=queries, needs=(*view.needs, *templated))
        if query := entry["query"]:
            return self._over_query(view, query)
        if entry["dbt"]["name"]:
            return replace(view, node=entry["dbt"]["name"].name)
        parent = next((each.name.rpartition("__")[2] for each in entry["extends"].items()), "")
        table = entry["table_name"].text or parent or source.file_name
        is_virtual = entry["schema"].name.startswith("omni_dbt")  # it stands for whichever schema dbt builds
        parts = [table] if is_virtual else [entry["catalog"].text, entry["schema"].text, table]
        return replace(view, tables=(".".join(filter(None, parts)),))

    def _over_query(self, view: View, query: Entry) -> View:
        """A saved query's outputs are the view's columns, and it runs whole."""
        base, listed = query["base_view"].name, query["fields"]
        outputs = listed.children() if isinstance(listed.value, dict) else listed.items()
        selected = ", ".join(f'NULL AS "{each.name.rpartition(".")[2]}"' for each in outputs)
        needs = (*view.needs, *self.qualified(query), *self.needs(query, base))
        return replace(view, queries=(f"SELECT {selected or 'NULL'}",), needs=tuple(dict.fromkeys(needs)))

    def _field(self, view: Declaration, key: str, chain: list[Declaration]) -> Field:
        stated = [entry for each in chain if (entry := _stated(each, key)) is not None]
        entry = stated[0]
        parameters = {each.key: each for part in reversed(stated) for each in part.children()}
        sql = self._value(parameters, view.name, entry)
        filters = self.needs(parameters["filters"], view.name) if "filters" in parameters else ()
        known = {FieldId(view.name, key.lower()), *filters, *marked_fields(sql)}
        return Field(
            name=key.lower(),
            place=entry.place,
            sql=sql,
            restated_at=tuple(part.place for part in stated[1:]),
            filters=filters,
            needs=tuple(need for need in self._needs_of(parameters, view.name) if need not in known),
            is_measure=entry.keys[-2] == "measures",
            is_key=bool(parameters.get("primary_key")),
            is_rendering=any(each in parameters for each in ("bin_boundaries", "groups", "duration")),
        )

    def _needs_of(self, parameters: Parameters, view: str) -> Iterable[FieldId]:
        binding = (each for key, each in parameters.items() if key not in UNBINDING)
        return dict.fromkeys(need for each in binding for need in self.needs(each, view))

    def _value(self, parameters: Parameters, view: str, entry: Entry) -> tuple[str, ...]:
        if parameters.get("ignored"):
            return ()
        written = [parameters[key] for key in ("sql", "custom_primary_key_sql") if parameters.get(key)]
        if duration := parameters.get("duration"):
            written += [duration["sql_start"], duration["sql_end"]]
        if written or entry.keys[-2] != "dimensions":
            itself = field_mark(FieldId(view, entry.key.lower()))  # as the schema layer has it
            texts = (text for each in written for text in self.sql(each, view))
            return tuple(text.replace(itself, column(entry.key)) for text in texts)
        return (column(entry.key),)


def _stated(view: Declaration, key: str) -> Entry | None:
    sections = (view.entry[section] for section in ("dimensions", "measures", "filters"))
    return next((section[key] for section in sections if key in section), None)


def _condition(section: re.Match[str]) -> str:
    """`{{# v.f.filter }} x {{/ v.f.filter }}` applies a filter to `x`. Other sections choose their text."""
    if section[2].endswith(".filter"):
        return ") IS NOT NULL" if section[1] == "/" else "("
    return "{% endif %}" if section[1] == "/" else "{% if %}"


def _references(entry: Entry) -> Iterable[str]:
    keys = [key for key in entry.keys if isinstance(key, str)]
    if isinstance(entry.value, dict):
        return entry.value if entry.key in _KEYED_BY_FIELD else ()
    if not isinstance(entry.value, str):
        return ()
    marked = [*_REFERENCE.findall(entry.value), *_TEMPLATED.findall(entry.value)]
    is_name = keys[-1] in _NAMING_KEYS or keys[-1] == "custom_compound_primary_key_sql"
    return marked or ([entry.value] if is_name and re.fullmatch(r"[\w.\[\]]+", entry.value) else ())
