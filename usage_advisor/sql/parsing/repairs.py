"""A second chance for a statement that sqlglot rejects: other words for it, which read the same columns."""

from collections.abc import Callable
from typing import NamedTuple

from sqlglot.tokenizer_core import Token, TokenType

from usage_advisor.sql.parsing.words import Words, word_set

_ODBC_ESCAPES = word_set("D T TS OJ ESCAPE")
_RESAMPLE_WORDS = word_set("USING INCREMENT BY PARTITION METADATA_COLUMNS")


class Edit(NamedTuple):
    start: int
    end: int
    new: str | list[Token] = ""


def repaired(words: Words) -> Words:
    """From the last token to the first, so that an edit moves nothing that is still to be looked at."""
    words = words.part(0)
    for index in reversed(range(len(words))):
        if repair := _REPAIRS.get(words[index]):
            for start, end, new in sorted(repair(words, index), key=lambda edit: -edit.start):
                words.tokens[start:end] = Words.of(new, words.dialect).tokens if isinstance(new, str) else new
    return words


def _odbc_escape(words: Words, index: int) -> list[Edit]:
    """`{d '2026-01-01'}`, `{oj a left join b on c}`"""
    if words[index + 1] not in _ODBC_ESCAPES or words[index + 2] in (":", "."):
        return []
    end = words.closing(index)
    return [Edit(index, index + (1 if words[index + 1] == "ESCAPE" else 2)), Edit(end, end + 1)]


def _python_parameter(words: Words, index: int) -> list[Edit]:
    """`%s`, `%(name)s`"""
    last = index + (4 if words[index + 1] == "(" else 1)
    if words[last] != "S" or words.tokens[last].start != words.tokens[last - 1].end + 1:
        return []
    return [Edit(index, last + 1, "NULL")]


def _match_recognize(words: Words, index: int) -> list[Edit]:
    """A keyword that some dialects' tokenizers lack."""
    return [Edit(index, index + 1, [Token(TokenType.MATCH_RECOGNIZE, "MATCH_RECOGNIZE")])]


def _window_clause(words: Words, index: int) -> list[Edit]:
    """Some dialects take the WINDOW of `from t window w as (...)` for the table's alias."""
    if words[index + 2] != "AS" or words[index + 3] != "(":
        return []
    depth, before = 0, index - 1
    while before > 0 and (depth or words[before] not in ("FROM", "WHERE", "GROUP", "HAVING", "QUALIFY")):
        depth += (words[before] == ")") - (words[before] == "(")
        before -= 1
    return [Edit(index, index, "WHERE TRUE")] if words[before] == "FROM" else []


def _default_schema(words: Words, index: int) -> list[Edit]:
    """`db..t.column` is the column of the `t` in FROM."""
    return [Edit(index - 1, index + 2)] if words[index + 1] == "." and words[index + 3] == "." else []


def _cast_format(words: Words, index: int) -> list[Edit]:
    """`CAST(a AS STRING FORMAT b AT TIME ZONE c)`, where b is no literal."""
    inside = words.inside(index + 1) if words[index + 1] == "(" else words.part(0, 0)
    keyword = inside.find({"FORMAT"}, inside.find({"AS"}))
    if keyword == len(inside):
        return []
    keyword += index + 2
    return [Edit(index, index, "COALESCE("), Edit(keyword, keyword + 1, "),")]


def _with(words: Words, index: int) -> list[Edit]:
    if words[index + 1] == "(" and words[index + 3] == "AS":
        return _with_expression(words, index)
    if words[index + 1] in ("DIFFERENTIAL_PRIVACY", "AGGREGATION_THRESHOLD"):
        if words[index + 2] != "OPTIONS":
            return [Edit(index, index + 2)]
        end = words.closing(index + 3)  # the options name the column of the privacy unit
        return [Edit(index, end + 1, _privacy_unit(words.inside(index + 3)))]
    return []


def _privacy_unit(options: Words) -> list[Token]:
    for option in options.entries():
        if option[0] == "PRIVACY_UNIT_COLUMN":
            return option.replaced(len(option), len(option), "AS privacy_unit,").tokens[2:]
    return []


def _with_expression(words: Words, index: int) -> list[Edit]:
    """`WITH(a AS x + 1, a * 2)`"""
    edits, start = [Edit(index, index + 1, "COALESCE")], index + 2
    while words[start + 1] == "AS":
        edits.append(Edit(start, start + 2))
        start = words.find({","}, start) + 1
    return edits


def _model_argument(words: Words, index: int) -> list[Edit]:
    """`ML.EVALUATE(MODEL m, TABLE t)`"""
    is_argument = (
        words[index - 1] == "(" and index + 1 < len(words) and words[index + 1] not in (",", ")", ".")
    )
    if not is_argument or words[index - 3] != "." or words[index - 4] not in ("ML", "AI"):
        return []
    return [Edit(index - 2, index - 1, "model_function"), Edit(index, words.name_end(index + 1), "NULL")]


def _resample(words: Words, index: int) -> list[Edit]:
    """`t RESAMPLE(USING a INCREMENT BY 1 PARTITION BY b)` becomes a join to a function of a and b."""
    if words[index + 1] != "(" or words[index + 2] != "USING":
        return []
    edits = [Edit(index, index + 3, ", LATERAL flatten(COALESCE(")]
    end = words.closing(index + 1)
    generated = words.find({"METADATA_COLUMNS"}, index + 2)
    for at in range(index + 3, generated):
        if words[at] in _RESAMPLE_WORDS:
            edits.append(Edit(at, at + 1, "" if words[at] == "BY" else ","))
    return [*edits, Edit(generated, end, ")")]


def _current_of(words: Words, index: int) -> list[Edit]:
    """`WHERE CURRENT OF cursor`"""
    return [Edit(index, index + 3, "TRUE")] if (words[index - 1], words[index + 1]) == ("WHERE", "OF") else []


def _sort_operator(words: Words, index: int) -> list[Edit]:
    """`ORDER BY a USING >`"""
    return [Edit(index, index + 2)] if words[index + 1] in ("<", ">") else []


def _overriding(words: Words, index: int) -> list[Edit]:
    """`INSERT INTO t OVERRIDING SYSTEM VALUE ...`"""
    return [Edit(index, index + 3)] if words[index + 2] == "VALUE" else []


def _array_of_oids(words: Words, index: int) -> list[Edit]:
    """`a::oid[]`, `a::regclass[]`"""
    follows_type = words.tokens[index - 1].token_type is TokenType.OBJECT_IDENTIFIER
    return [Edit(index, index + 2)] if follows_type and words[index + 1] == "]" else []


_REPAIRS: dict[str, Callable[[Words, int], list[Edit]]] = {
    "{": _odbc_escape,
    "[": _array_of_oids,
    "%": _python_parameter,
    ".": _default_schema,
    "CAST": _cast_format,
    "SAFE_CAST": _cast_format,
    "CURRENT": _current_of,
    "MATCH_RECOGNIZE": _match_recognize,
    "MODEL": _model_argument,
    "OVERRIDING": _overriding,
    "RESAMPLE": _resample,
    "USING": _sort_operator,
    "WINDOW": _window_clause,
    "WITH": _with,
}
