"""Which nodes a `ref`, a `source` or a bare word may mean."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import filter as matching
from itertools import product
from math import prod

from connectors.dbt.entries import Entry
from connectors.dbt.jinja.values import Budget, Either, Joined, Value, is_fetched, is_scalar, varies

_MAX_PATTERNS = 200


@dataclass(frozen=True)
class Lookup:
    """The outcome of one `ref` or `source`."""

    ids: tuple[str, ...]  # the nodes that it names on some path
    candidates: tuple[str, ...] = ()  # the others that it may name
    is_narrowed: bool = True  # something is known of the name
    # It can only be a parent in dbt's list: every compilation makes it alike, or dbt would refuse any other.
    is_steady: bool = False


class Targets:
    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self._entries = entries
        self._by_name: dict[str, dict[str, list[str]]] = {"ref": {}, "source": {}}
        self._by_word: dict[str, list[str]] = defaultdict(list)
        for id, entry in entries.items():
            name = str(entry["name"])
            function = "source" if entry["resource_type"] == "source" else "ref"
            key = f"{entry.get('source_name')}.{name}" if function == "source" else name
            self._by_name[function].setdefault(key, []).append(id)
            versioned = name if entry.get("version") is None else f"{name}_v{entry['version']}"
            for word in {name, versioned, entry.get("alias") or entry.get("identifier") or name}:
                self._by_word[word.strip('"`').lower()].append(id)
        self.words = frozenset(self._by_word)
        self._everything = {f: self._ids(f, names) for f, names in self._by_name.items()}

    def spelled(self, words: Iterable[str]) -> set[str]:
        return {id for word in words for id in self._by_word.get(word, ())}

    def look_up(
        self, function: str, arguments: list[Value], version: Value, is_certain: bool, budget: Budget
    ) -> Lookup:
        name = Joined((arguments[0], ".", arguments[-1])) if function == "source" else arguments[-1]
        patterns = _patterns(name, budget)
        exact = [pattern for pattern in patterns if "*" not in pattern]
        ids = self._ids(function, exact)
        if function == "ref":
            ids = self._narrowed(ids, arguments[0] if len(arguments) > 1 else None, version)
        is_steady = (is_certain and not varies([*arguments, version])) or is_fetched(name)
        if any(not pattern.strip("*.") for pattern in patterns):
            return Lookup(ids, self._everything[function], False, is_steady)
        names = {name for p in patterns.difference(exact) for name in matching(self._by_name[function], p)}
        return Lookup(ids, self._ids(function, names.difference(exact)), True, is_steady)

    def _ids(self, function: str, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(id for name in names for id in self._by_name[function].get(name, ())))

    def _narrowed(self, ids: tuple[str, ...], package: Value, version: Value) -> tuple[str, ...]:
        def fits(entry: Entry) -> bool:
            wanted = entry.get("latest_version") if version is None else version
            is_other_version = is_scalar(wanted) and str(entry.get("version")) != str(wanted)
            is_other_package = isinstance(package, str) and entry.get("package_name") != package
            return not (is_other_version or is_other_package)

        return tuple(id for id in ids if fits(self._entries[id])) or ids


def _patterns(value: Value, budget: Budget) -> set[str]:
    """The texts that a value may come to, with `*` for what is not known."""
    budget.spend()
    if isinstance(value, Either):
        absent = {""} if len(value.options) == 1 else set()
        return absent.union(*(_patterns(option, budget) for option in value.options)) or {"*"}
    if isinstance(value, Joined):
        parts = [_patterns(part, budget) for part in value.parts]
        if prod(map(len, parts)) > _MAX_PATTERNS:
            parts = [part if len(part) == 1 else {"*"} for part in parts]
        return {re.sub(r"\*+", "*", "".join(choice)) for choice in product(*parts)}
    return {str(value)} if is_scalar(value) else {"*"}
