"""What a hook's statements do with whole tables."""

from collections.abc import Iterator
from itertools import groupby

from connectors.dbt.branches import AGGREGATES, Sketch
from connectors.dbt.jinja.draft import Kind
from connectors.dbt.jinja.values import THIS

_HOUSEKEEPING = {"grant", "revoke", "alter", "comment", "analyze", "vacuum", "optimize", "cluster", "drop"}
_HOUSEKEEPING |= {"delete", "truncate", "reindex", "refresh", "lock", "select", "set", "use", "describe"}
_WRITES = {"insert", "merge", "update"}
_VERBS = {*_HOUSEKEEPING, *_WRITES, "create", "copy", "export", "unload", "call", "execute"}


def statements(hook: Sketch) -> Iterator[Sketch]:
    for is_end, tokens in groupby(hook.tokens, lambda token: token.text == ";"):
        if not is_end:
            yield Sketch(list(tokens))


def hands_on(statement: Sketch) -> bool:
    """Whether the model's rows go to a reader that would outlast the model, and that no log shows.

    They do, unless the statement is known to stay with the model.
    """
    places = [place for place, token in enumerate(statement.tokens) if THIS in token.ids]
    words = [token.text for token in statement.tokens]
    verbs = [word for word in words if word in _VERBS]
    if not places or not verbs:  # with no verb, it is a macro that is not followed
        return False
    if verbs[0] in _WRITES:
        is_target = statement.text(places[0] - 1) in ("into", "update")
        is_read = any(statement.at(place).kind is Kind.RELATION for place in places)
        return is_read and not is_target and AGGREGATES.isdisjoint(words)
    if verbs[0] == "create":
        return "index" not in words
    if verbs[0] in _HOUSEKEEPING:
        return (
            "share" in words
            or "publication" in words
            or not _VERBS.isdisjoint({*verbs} - _HOUSEKEEPING - _WRITES)
        )
    return True


def filled_by_position(statement: Sketch) -> Iterator[str]:
    """The tables that it inserts into without a list of columns."""
    for place, token in enumerate(statement.tokens):
        after = place + 1 + (statement.text(place + 1) == "(")
        if statement.is_table(place) and statement.text(after) in ("values", "select", "with"):
            yield from token.ids
