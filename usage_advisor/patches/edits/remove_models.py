"""Removes models, with their YAML and the tests that are about nothing else."""

from collections import defaultdict

from connectors.dbt.jinja.calls import refs_in
from connectors.project import Node, NodeKind
from usage_advisor.changes import RemoveModels
from usage_advisor.patches.edits import unit_tests
from usage_advisor.patches.edits.staleness import check_not_kept
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import settings
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.properties import Entry, declared_name, entry_of, is_versioned, paths
from usage_advisor.patches.workspace import Workspace


def remove_models(models: Models, change: RemoveModels) -> None:
    workspace = models.workspace
    for node in map(models.named, change.models):
        if not models.is_own(node):
            raise Declined(f"`{node.name}` belongs to the package `{node.package}`")
        if node.kind is not NodeKind.MODEL:
            raise Declined(f"`{node.name}` is a {node.kind}")
        workspace.write(node.path, None)
        entry = entry_of(workspace, node)
        if entry:
            check_not_kept(entry)
        if is_versioned(node):
            entry = _old_version(workspace, node, entry)
        if entry:
            entry.file.delete([entry.keys])
        settings.remove_own(workspace, node)
        unit_tests.remove(workspace, node)
        for path, named in workspace.remembered(_singular_tests).get(node.name, {}).items():
            if named <= set(change.models):
                workspace.write(path, None)


def _old_version(workspace: Workspace, node: Node, entry: Entry | None) -> Entry:
    """Without its latest, a `ref` that names no version would find another."""
    if not entry or "latest_version" not in entry.data:
        raise Declined(f"`{node.name}` is a version of a model that sets no `latest_version`")
    version = entry.version(node)
    if str(version.data.get("v")) == str(entry.data["latest_version"]):
        raise Declined(f"`{node.name}` is the latest version of its model")
    if any("versions" in test.data for test in unit_tests.tests_of(workspace, node)):
        raise Declined(f"a unit test lists versions of `{declared_name(node)}`")
    return version


def _singular_tests(workspace: Workspace) -> dict[str, dict[str, set[str]]]:
    """For each model, the files of those that read it, with all the models that each reads."""
    found: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for path in paths(workspace, ".sql", kinds=("test",)):
        text = workspace.read(path) or ""
        named = set() if "endtest" in text else {ref.name for ref in refs_in(path, text)}
        for name in named:
            found[name][path] = named
    return found
