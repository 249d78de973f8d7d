"""Makes a view a table, in the place where the model was told to be a view."""

import re

from usage_advisor.changes import Materialize
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.properties import entry_of, is_versioned
from usage_advisor.patches.source.text import Edit, edited

AS_TABLE = "{{ config(materialized='table') }}\n\n"
_LITERAL = re.compile(r"""\bmaterialized['"]?\s*[=:]\s*['"](\w+)['"](?=\s*[,)}])""")


def materialize(models: Models, change: Materialize) -> None:
    node = models.named(change.model)
    text = models.editable(node)
    body = template.parse(text)
    calls = {
        piece: nesting
        for choices in ({}, *template.alternatives(body, {}))
        for piece, nesting in template.walk(body, choices)
        if piece.is_config
    }
    setting = [piece for piece in calls if re.search(r"\bmaterialized\b|\*\*", piece.text)]
    entry = None if is_versioned(node) else entry_of(models.workspace, node)
    if setting:
        found = _LITERAL.search(setting[0].text)
        if len(setting) > 1 or calls[setting[0]] or not found:
            raise Declined("Jinja decides how it is materialized")
        at = setting[0].start
        models.workspace.write(
            node.path, edited(text, [Edit(at + found.start(1), at + found.end(1), "table")])
        )
    elif entry and (current := entry.file.get(*entry.keys, "config", "materialized")):
        if "{" in str(current):
            raise Declined(f"Jinja in {entry.file.path} decides how it is materialized")
        entry.file.replace((*entry.keys, "config", "materialized"), "table")
    else:
        models.workspace.write(node.path, _with_setting(text, [p for p in calls if not calls[p]]))


def _with_setting(text: str, calls: list[template.Piece]) -> str:
    """As the first argument of the `config()` that is there, if that takes keywords."""
    for call in calls:
        if found := re.search(r"config\s*\((\s*)(?=\w+\s*=)", call.text):
            at = call.start + found.end()
            return edited(text, [Edit(at, at, f"materialized='table',{found[1] or ' '}")])
    return AS_TABLE + text
