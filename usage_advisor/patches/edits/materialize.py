"""Makes a view a table, in the place where the model was told to be a view."""

from connectors.dbt.jinja.calls import Argument, Call
from connectors.text_edits import Edit
from usage_advisor.changes import Materialize
from usage_advisor.patches.edits import access
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.properties import entry_of, is_versioned
from usage_advisor.patches.source.text import edited

AS_TABLE = "{{ config(materialized='table') }}\n\n"
_DECIDED_BY_JINJA = "Jinja decides how it is materialized"


def materialize(models: Models, change: Materialize) -> None:
    node = models.named(change.model)
    text = models.editable(node)
    access.check_kept_as_table(node)
    pieces = template.every_piece(template.parse(text))
    calls = {piece: call for piece in pieces if piece.is_config and (call := Call.of(piece.text))}
    setting = [piece for piece, call in calls.items() if call.is_spread or _settings(call)]
    entry = None if is_versioned(node) else entry_of(models.workspace, node)
    if setting:
        if len(setting) > 1 or pieces[setting[0]]:
            raise Declined(_DECIDED_BY_JINJA)
        models.workspace.write(node.path, edited(text, [_as_table(setting[0], calls[setting[0]])]))
    elif entry and (current := entry.file.get(*entry.keys, "config", "materialized")):
        if "{" in str(current):
            raise Declined(f"Jinja in {entry.file.path} decides how it is materialized")
        entry.file.put({(*entry.keys, "config", "materialized"): "table"})
    else:
        unconditional = {piece: call for piece, call in calls.items() if not pieces[piece]}
        models.workspace.write(node.path, _with_setting(text, unconditional))


def _settings(call: Call) -> list[Argument]:
    return [argument for argument in call.arguments if argument.key == "materialized"]


def _as_table(piece: template.Piece, call: Call) -> Edit:
    match _settings(call):
        case [Argument(value=[value])] if value.text[0] in "'\"":
            return Edit(piece.start + value.start + 1, piece.start + value.end - 1, "table")
    raise Declined(_DECIDED_BY_JINJA)


def _with_setting(text: str, calls: dict[template.Piece, Call]) -> str:
    """As the first argument of the `config()` that is there, if that takes keywords."""
    for piece, call in calls.items():
        if call.node.kwargs and not call.node.args:
            first = call.arguments[0].start
            margin = piece.text[call.brackets[0].end : first] or " "
            at = piece.start + first
            return edited(text, [Edit(at, at, f"materialized='table',{margin}")])
    return AS_TABLE + text
