"""Removes models, with their YAML and the tests that are about nothing else."""

from connectors.dbt.jinja.calls import refs_in
from connectors.project import Node, NodeKind
from usage_advisor.changes import RemoveModels
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.properties import entry_of, files_naming, folders, is_versioned
from usage_advisor.patches.workspace import Workspace


def remove_models(models: Models, change: RemoveModels) -> None:
    workspace = models.workspace
    for node in map(models.named, change.models):
        if not models.is_own(node):
            raise Declined(f"`{node.name}` belongs to the package `{node.package}`")
        if is_versioned(node) or node.kind is not NodeKind.MODEL:
            raise Declined(f"`{node.name}` is a {'version of a model' if is_versioned(node) else node.kind}")
        workspace.write(node.path, None)
        _remove_yaml(workspace, node)
    for folder in folders(workspace, "test"):
        for path in workspace.files(folder, ".sql"):
            text = workspace.read(path) or ""
            is_worth_parsing = any(name in text for name in change.models)
            named = {ref.name for ref in refs_in(path, text)} if is_worth_parsing else set()
            if named and named <= set(change.models) and "endtest" not in text:
                workspace.write(path, None)


def _remove_yaml(workspace: Workspace, node: Node) -> None:
    if entry := entry_of(workspace, node):
        entry.file.remove([entry.keys])
    for file in files_naming(workspace, node.name):
        file.remove([keys for keys, test in file.entries("unit_tests") if test.get("model") == node.name])
