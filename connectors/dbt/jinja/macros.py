"""The macros of a project and its packages. Each is parsed when it is first called."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from jinja2 import nodes

from connectors.dbt.entries import Entry
from connectors.dbt.jinja.syntax import parse

_WORD = re.compile(r"\w+")
_FALLS_BACK_ON = {"redshift": "postgres", "databricks": "spark"}
# dbt's own macros and these packages' name none of a project's columns, but for those that they are given.
_GENERAL = re.compile(r"dbt(_(utils|date|expectations|snowflake|bigquery|postgres|redshift|duckdb|spark))?")


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


@dataclass(eq=False)
class Macro:
    name: str
    package: str
    source: str

    @cached_property
    def definition(self) -> nodes.Macro:
        body = parse(self.source).body
        defined = (node for node in body if isinstance(node, nodes.Macro))
        return next(defined, nodes.Macro(self.name, [], [], body))

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.source)


class Macros:
    def __init__(self, entries: Iterable[Entry], project: str, adapter: str | None) -> None:
        self._project = project
        self._prefixes = [adapter, _FALLS_BACK_ON.get(adapter or ""), "default"]
        self._by_name: dict[str, list[Macro]] = defaultdict(list)
        for entry in entries:
            package, name = str(entry.get("package_name")), str(entry.get("name"))
            if package == project or not _GENERAL.fullmatch(package):
                self._by_name[name].append(Macro(name, package, entry.get("macro_sql") or ""))
        self._callees: dict[Macro, list[Macro]] = {}
        self._by_word: dict[str, list[Macro]] = defaultdict(list)
        for name, macros in self._by_name.items():
            for word in {name.lower(), name.lower().partition("__")[2] or name.lower()}:
                self._by_word[word] += macros

    @property
    def own(self) -> list[Macro]:
        return [m for macros in self._by_name.values() for m in macros if m.package == self._project]

    def named(self, dotted: str) -> list[Macro]:
        """Those that a call may mean."""
        package, _, name = dotted.rpartition(".")
        return [macro for macro in self._by_name.get(name, ()) if package in ("", macro.package)]

    def dispatched(self, name: str) -> list[Macro]:
        """Each package's best fit for the adapter."""
        best: dict[str, Macro] = {}
        for prefix in self._prefixes:
            for macro in self._by_name.get(f"{prefix}__{name}", ()):
                best.setdefault(macro.package, macro)
        return list(best.values())

    def spelled_by(self, words: set[str]) -> set[Macro]:
        """All that a text with these words may call, however indirectly. This needs no parsing."""
        found: set[Macro] = set()
        pending = self._spelled(words)
        while pending:
            if (macro := pending.pop()) not in found:
                found.add(macro)
                if macro not in self._callees:
                    self._callees[macro] = self._spelled(macro.words)
                pending += self._callees[macro]
        return found

    def with_callees(self, words: set[str]) -> set[str]:
        """The words, and those of the macros that they may call."""
        return words.union(*(macro.words for macro in self.spelled_by(words)))

    def _spelled(self, words: set[str]) -> list[Macro]:
        return [macro for word in words for macro in self._by_word.get(word, ())]
