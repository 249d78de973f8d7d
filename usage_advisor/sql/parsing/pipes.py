"""Pipe syntax, reduced to the part of it that sqlglot parses without loss."""

from collections.abc import Iterator

from connectors.text_edits import Edit, with_edits
from usage_advisor.sql.parsing.words import NESTING, Words

STEP = "__tmp"  # how sqlglot, too, starts the name of a CTE that is one step of a pipe

_SYNONYMS = {"WINDOW": "EXTEND", "CALL": "DISTINCT |> EXTEND"}  # a function may read any column
_STAR_MODIFIERS = {"DROP": "EXCEPT", "RENAME": "RENAME", "SET": "REPLACE"}


def spell_out_pipes(words: Words) -> str:
    """Make each operator a step of its own, lest it overwrite a clause of the one before."""
    pipes = [index for index, word in enumerate(words) if word == "|>" and index + 1 < len(words)]
    text = with_edits(words.text, (edit for pipe in pipes for edit in _edits(words, pipe)))
    return _with_ctes_first(text, words) if any(words[pipe + 1] == "WITH" for pipe in pipes) else text


def _edits(words: Words, pipe: int) -> Iterator[Edit]:
    word, operator, start = words[pipe + 1], words.tokens[pipe + 1], words.tokens[pipe].start
    if word not in ("LIMIT", "WITH"):
        yield Edit(start, start, f"|> AS {STEP}_{pipe} ")
    if word in _SYNONYMS:
        yield Edit(operator.start, operator.end + 1, _SYNONYMS[word])
    elif word in _STAR_MODIFIERS and (arguments := words.part(pipe + 2, words.find({"|>", ";"}, pipe + 2))):
        yield Edit(operator.start, operator.end + 1, f"SELECT * {_STAR_MODIFIERS[word]} (")
        for entry in arguments.entries():
            if word == "SET" and entry[1] == "=":  # `a = b` becomes `b AS a`
                name, sign, end = entry.tokens[0], entry.tokens[1], entry.tokens[-1].end + 1
                yield Edit(name.start, sign.end + 1, "")
                yield Edit(end, end, f" AS `{name.text}`")
        end = arguments.tokens[-1].end + 1
        yield Edit(end, end, ") ")


def _with_ctes_first(text: str, original: Words) -> str:
    """`query |> WITH a AS (...) |> rest` becomes `WITH step AS (query), a AS (...) FROM step |> rest`."""
    while True:
        words = Words.of(text, original.dialect)
        pipe = next((i for i, word in enumerate(words) if (word, words[i + 1]) == ("|>", "WITH")), None)
        if pipe is None:
            return text
        first, last = _query_start(words, pipe), words.find({"|>", ";"}, pipe + 1) - 1
        start, end = words.tokens[first].start, words.tokens[last].end + 1
        ctes = text[words.tokens[words.skipping({"RECURSIVE"}, pipe + 2)].start : end].rstrip(",")
        main = words.find({"FROM", "SELECT"}, first) if words[first] == "WITH" else first
        earlier = f"{text[start : words.tokens[main].start]}," if main > first else "WITH"
        step, query = f"{STEP}_with_{pipe}", text[words.tokens[main].start : words.tokens[pipe].start]
        text = f"{text[:start]}{earlier} {step} AS ({query}), {ctes} FROM {step} {text[end:]}"


def _query_start(words: Words, pipe: int) -> int:
    start, depth = pipe, 0
    while start > 0 and words[start - 1] != ";":
        depth += NESTING.get(words.tokens[start - 1].token_type, 0)
        if depth > 0:
            break
        start -= 1
    first = words.find({"WITH", "FROM", "SELECT"}, start)  # past `CREATE TABLE t AS`
    return first if first < pipe else start
