"""Whether the project's files, as they are now, still rely on what is about to be cut.

The analysis saw the manifest. This sees edits made since, those of `advisor apply` included.
"""

from collections.abc import Collection

from connectors.dbt.jinja.calls import Ref, refs_in
from connectors.project import Node
from usage_advisor.analysis.name_search import Text
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source.models import Models, table_of
from usage_advisor.patches.source.properties import TEST_KEYS, entry_of, paths


def check_unreferenced(models: Models, removed: Collection[str]) -> None:
    for path in paths(models.workspace, ".sql", ".py", ".yml", ".yaml"):
        if found := _refs_to(removed, path, models.workspace.read(path) or ""):
            raise Declined(f"{path}:{found[0].line} still refers to `{found[0].name}`")


def _refs_to(names: Collection[str], path: str, text: str) -> list[Ref]:
    is_worth_parsing = any(name in text for name in names)
    return [ref for ref in refs_in(path, text) if ref.name in names] if is_worth_parsing else []


def check_unread(models: Models, node: Node, columns: Collection[str]) -> None:
    """Follows the columns through every star downstream."""
    pending, seen = [(node, frozenset(columns))], set()
    for parent, lost in pending:
        children = models.children(parent)
        _check_newcomers(models, parent, lost, {child.path for child in children})
        for child in children:
            passed = _passed_on(models, child, parent, lost)
            if passed and (child.id, passed) not in seen:
                seen.add((child.id, passed))
                pending.append((child, passed))


def _passed_on(models: Models, child: Node, parent: Node, lost: frozenset[str]) -> frozenset[str]:
    text, cut = models.text(child), {(table_of(parent), name) for name in lost}
    if not text:
        return frozenset()
    try:
        resolved = [models.reads(outputs.rendering) for outputs in models.renderings(child)]
    except Declined as error:
        if models.is_edited(child) and Text(text).spelled(sorted(lost)):
            raise Declined(f"{child.path} may read it, and {error}") from error
        return frozenset()
    for reads, _ in resolved:
        if needed := cut & (reads.columns | reads.pinned):
            raise Declined(f"{child.path} still reads `{min(needed)[1]}`")
    passed = frozenset(out.name for _, lineage in resolved for out in lineage.outputs if out.starred & cut)
    entry = entry_of(models.workspace, child) if passed else None
    for name, column in entry.columns() if entry else []:
        if name in passed and column.data.keys() & TEST_KEYS:
            raise Declined(f"`{child.name}` takes `{name}` through a star, and {column.file.path} tests it")
    return passed


def _check_newcomers(models: Models, parent: Node, lost: frozenset[str], known: set[str]) -> None:
    """Models that the manifest does not list as children."""
    workspace = models.workspace
    for path in set(paths(workspace, ".sql", ".py", kinds=("model", "snapshot"))) - known - {parent.path}:
        text = workspace.read(path) or ""
        if _refs_to([parent.name], path, text) and (named := Text(text).spelled(sorted(lost))):
            raise Declined(f"{path}, which the manifest does not list as a reader, names `{named[0]}`")
