"""What tells a change to the project from a difference between the targets that it was compiled for."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache

from connectors.dbt.entries import Entry, raw_sql
from connectors.dbt.jinja.syntax import Unreadable, has_tags, tags
from connectors.project import Influence, Recipe

_SIGNS = {
    **dict.fromkeys(("target", "env_var"), Influence.TARGET),
    **dict.fromkeys(("run_query", "statement", "load_relation"), Influence.WAREHOUSE),
    **dict.fromkeys(("is_incremental", "run_started_at", "invocation_id", "datetime"), Influence.MOMENT),
}
_FINDS_RELATIONS = re.compile(r"get_\w*relation\w*")


class Recipes:
    def __init__(self, manifest: Entry):
        dbts_own = ("dbt", f"dbt_{manifest['metadata'].get('adapter_type')}")
        listed = manifest.get("macros") or {}
        self._macros = {
            id: macro for id, macro in listed.items() if macro.get("package_name") not in dbts_own
        }
        self._of_macro = cache(self._alone)
        self._of_macros = cache(self._combined)

    def of(self, entry: Entry) -> Recipe:
        called = self._of_macros(_called_by(entry))
        settings = entry.get("unrendered_config")
        if entry.get("resource_type") == "source":
            settings = {place: entry.get(f"unrendered_{place}") for place in ("database", "schema")}
        return Recipe(called.macros, called.influences | _influences(raw_sql(entry)), settings)

    def naming_macros(self, project: str) -> dict[str, str]:
        ids = {part: f"macro.{project}.generate_{part}_name" for part in ("database", "schema", "alias")}
        return {part: self._of_macros((id,)).macros for part, id in ids.items() if id in self._macros}

    def _combined(self, called: tuple[str, ...]) -> Recipe:
        ids = [id for id in called if id in self._macros]
        for id in ids:
            ids += [
                other for other in _called_by(self._macros[id]) if other in self._macros and other not in ids
            ]
        parts = [self._of_macro(id) for id in sorted(ids)]
        digest = hashlib.sha256(" ".join(part.macros for part in parts).encode()).hexdigest()[:16]
        return Recipe(digest, frozenset(influence for part in parts for influence in part.influences))

    def _alone(self, id: str) -> Recipe:
        source = str(self._macros[id].get("macro_sql")).replace("\r", "")
        return Recipe(" ".join(_without_comments(source).split()), _influences(source))


def _called_by(entry: Entry) -> tuple[str, ...]:
    return tuple(sorted(set((entry.get("depends_on") or {}).get("macros") or ())))


def _without_comments(source: str) -> str:
    try:
        kept = (tag for tag in tags(source) if tag.kind != "comment")
        return "".join(source[tag.start : tag.end] for tag in kept) if "{#" in source else source
    except Unreadable:
        return source


def _influences(source: str) -> frozenset[Influence]:
    if not any(word in source for word in (*_SIGNS, "relation")):
        return frozenset()
    try:
        return frozenset(
            influence for tag in tags(source.replace("\r", "")) for influence in _signs_in(tag.words)
        )
    except Unreadable:
        return frozenset(Influence)


def _signs_in(words: list[str]) -> Iterator[Influence]:
    for place, word in enumerate(words):
        is_type = words[place : place + 3] == ["target", ".", "type"]  # the same for every target
        if word in _SIGNS and not is_type:
            yield _SIGNS[word]
        elif _FINDS_RELATIONS.fullmatch(word):
            yield Influence.WAREHOUSE
        elif word[0] in "'\"" and has_tags(word):  # a hook
            yield from _influences(word[1:-1])
