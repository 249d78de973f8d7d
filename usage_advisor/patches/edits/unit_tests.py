"""Keeps a model's unit tests passing when it is edited, and removes them with it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from connectors.project import Node
from usage_advisor.analysis.name_search import Text
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.properties import Entry, declared_name, yaml_paths
from usage_advisor.patches.source.yaml_file import YamlFile
from usage_advisor.patches.workspace import Workspace


def follow_new_columns(workspace: Workspace, node: Node, sources: Collection[Node]) -> None:
    """dbt needs a `given` for each input. A new one is only left-joined, so it can have no rows."""
    for test in tests_of(workspace, node):
        name = test.data.get("name")
        if _is_sql(test.data.get("expect")):
            raise Declined(f"its unit test `{name}` expects the rows of a query, which would lack the column")
        for source in sources:
            given = [each for _, each in test.file.entries(*test.keys, "given") if _is_of(each, source)]
            if any(map(_is_sql, given)) or not (given or source.table):
                raise Declined(f"its unit test `{name}` needs the new column of `{source.name}` as SQL")
            if not given:
                test.file.append((*test.keys, "given"), {"input": source.ref, "rows": []})


def remove(workspace: Workspace, node: Node) -> None:
    for path in workspace.remembered(_homes).get(declared_name(node), ()):
        file = YamlFile(workspace, path)
        file.delete([keys for keys, test in file.entries("unit_tests") if test.get("model") == node.name])


def tests_of(workspace: Workspace, node: Node) -> Iterator[Entry]:
    for path in workspace.remembered(_homes).get(name := declared_name(node), ()):
        file = YamlFile(workspace, path)
        yield from (
            Entry(file, keys) for keys, test in file.entries("unit_tests") if test.get("model") == name
        )


def _homes(workspace: Workspace) -> dict[str, set[str]]:
    """The files with each model's unit tests."""
    found = defaultdict(set)
    for path in yaml_paths(workspace):
        if "unit_tests" in (workspace.read(path) or ""):
            for _, test in YamlFile(workspace, path).entries("unit_tests"):
                found[str(test.get("model"))].add(path)
    return found


def _is_of(given: dict[str, object], source: Node) -> bool:
    names = re.findall(r"'(\w+)'", source.ref)
    return all(Text(str(given.get("input"))).spells(name.lower()) for name in names)


def _is_sql(fixture: object) -> bool:
    return isinstance(fixture, dict) and fixture.get("format") == "sql"
