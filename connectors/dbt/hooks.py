"""What the statements of a hook, a macro or a script do with whole tables."""

from collections.abc import Iterator
from itertools import groupby

from connectors.dbt.jinja.draft import Kind
from connectors.dbt.jinja.values import THIS
from connectors.dbt.sketch import AGGREGATES, Need, Sketch

_HOUSEKEEPING = {"grant", "revoke", "alter", "comment", "analyze", "vacuum", "optimize", "cluster", "drop"}
_HOUSEKEEPING |= {"delete", "truncate", "reindex", "refresh", "lock", "select", "set", "use", "describe"}
_WRITES = {"insert", "merge", "update"}
_MOVES = {"create", "copy", "export", "unload", "call", "execute"}
_VERBS = _HOUSEKEEPING | _WRITES | _MOVES
_OF_GRANTS = {"grants", "current"}  # after `copy`, which then moves no rows
_OUTWARD = {"share", "datashare", "publication", "swap"}


def handed_on(script: Sketch) -> Iterator[tuple[str, Need]]:
    """The nodes whose rows go to a reader that would outlast the script, and that no log shows."""
    for statement in filter(_hands_on, _statements(script)):
        words = {token.text for token in statement.tokens}
        need = Need(statement.all_names, is_total=statement.has_star or not {"select", "from"} <= words)
        yield from ((id, need) for id in sorted(_read_by(statement)))


def taken_whole(script: Sketch) -> dict[str, Need]:
    """The nodes of which it needs columns that it does not spell."""
    filled = (id for statement in _statements(script) for id in _filled_by_position(statement))
    handed = (id for id, need in handed_on(script) if need.is_total)
    return {id: Need(is_total=True) for id in (*filled, *handed)}


def works_elsewhere(hook: Sketch) -> bool:
    """It fills, unloads or starts something other than its model, which would stop with the model."""
    if any(map(_only_calls, _statements(hook))):
        return True
    for statement in filter(_hands_on, _statements(hook)):
        words, verb = {token.text for token in statement.tokens}, _verb(statement)
        fills = verb in {*_WRITES, "create"} and "from" in words and words.isdisjoint({"temp", "temporary"})
        is_of_model = any(
            THIS in token.ids or (token.has_name and not token.ids) for token in statement.tokens
        )
        if (fills or verb in _MOVES - {"create"}) and not is_of_model:
            return True
    return False


def is_switched_off(hook: Sketch) -> bool:
    """A macro that works only in production leaves `select null` in a manifest of another target."""
    return [token.text for token in hook.tokens if token.text != ";"] in (["select", "null"], ["select", "1"])


def _only_calls(statement: Sketch) -> bool:
    """`select ops.start_sync()` throws its result away, so it is there for what the function does."""
    opening = next((place for place, token in enumerate(statement.tokens) if token.text == "("), 0)
    is_own = statement.text(opening - 2) == "." or statement.text(opening - 1).startswith("system$")
    return is_own and _verb(statement) == statement.before_name(opening - 1) == "select"


def _statements(script: Sketch) -> Iterator[Sketch]:
    for is_end, tokens in groupby(script.tokens, lambda token: token.text == ";"):
        if not is_end:
            yield Sketch(list(tokens))


def _verb(statement: Sketch) -> str | None:
    words = [token.text for token in statement.tokens]
    verb = next((word for word in words if word in _VERBS), None)
    return "insert" if verb == "select" and "into" in words else verb  # also after a CTE's select


def _hands_on(statement: Sketch) -> bool:
    """It does, unless it is known to leave the rows where they are."""
    words, verb = [token.text for token in statement.tokens], _verb(statement)
    if verb in _WRITES:  # a row count for an audit table is no use of the rows
        return statement.has_star or AGGREGATES.isdisjoint(words)
    if verb in _HOUSEKEEPING:
        acts = [word for word, after in zip(words, [*words[1:], ""], strict=True) if after not in _OF_GRANTS]
        return verb != "select" and not (_OUTWARD | _MOVES).isdisjoint(acts)
    return verb is not None and "index" not in words  # with no verb, it is a macro that is not followed


def _read_by(statement: Sketch) -> set[str]:
    """A write does not read its target, nor a table whose name it only records."""
    if _verb(statement) not in _WRITES:
        return {id for token in statement.tokens for id in token.ids}
    named = [(place, token) for place, token in enumerate(statement.tokens) if token.kind is not Kind.STRING]
    targets = {
        id for place, token in named if statement.before_name(place) in ("into", "update") for id in token.ids
    }
    return {id for _, token in named for id in token.ids} - targets


def _filled_by_position(statement: Sketch) -> Iterator[str]:
    """The tables that it inserts into without a list of columns."""
    for place, token in enumerate(statement.tokens):
        after = place + 1 + (statement.text(place + 1) == "(")
        if statement.is_table(place) and statement.text(after) in ("values", "select", "with"):
            yield from token.ids
