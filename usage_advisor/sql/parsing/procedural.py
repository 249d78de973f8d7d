"""Control flow and assignments, and the statements that stand among them."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from usage_advisor.sql.parsing.steps import Assignment, Call, Step, Unread
from usage_advisor.sql.parsing.words import Words, word_set

if TYPE_CHECKING:
    from usage_advisor.sql.parsing.scripts import ScriptParser

STARTS = word_set(
    "SELECT WITH FROM INSERT UPDATE DELETE MERGE CREATE COPY EXPORT ALTER EXECUTE CALL TRUNCATE DROP PERFORM"
)
_LATER_STARTS = word_set("TABLE REFRESH LOCK GRANT REVOKE COMMENT ANALYZE EXPLAIN USE LOAD SHOW SET")
_BEFORE_A_STATEMENT = word_set("BEGIN THEN ELSE DO LOOP REPEAT")
_ASSIGNMENTS = word_set("DECLARE LET SET := DEFAULT")
_MESSAGES = word_set("RAISE RETURN ASSERT")
_CONTROL = _MESSAGES | word_set(
    "BEGIN END IF ELSE ELSEIF ELSIF CASE WHEN LOOP WHILE FOR FOREACH REPEAT UNTIL EXCEPTION LET OPEN "
    "BREAK LEAVE CONTINUE ITERATE EXIT NULL AWAIT ASYNC <"
)
_NO_FUNCTIONS = _CONTROL | word_set("CURSOR OPTIONS RETURNS QUERY NEXT CHECK TYPE")
_COMPARISONS = word_set("= <> != LIKE ILIKE WHEN")
_PATH = re.compile(r"\w+://|[/@]")


def is_control(words: Words, parser: "ScriptParser") -> bool:
    first = words[0]
    if first in _CONTROL or words[1] in (":", ":="):
        return True
    if first in STARTS or first in _LATER_STARTS or first in ("DECLARE", "VALUES"):
        return False
    # A function's expression, or a variable's declaration.
    return parser.is_in_body or (parser.is_declaring and first != "(")


def control(words: Words, parser: "ScriptParser") -> Iterator[Step]:
    """The statements and subqueries in any run of words, and an account of what lies between them."""
    if parser.is_declaring and words and words[0] not in _CONTROL:
        parser.variables.add(words.tokens[0].text.lower())
    is_assignment, is_message = parser.is_declaring, words.has(_MESSAGES)
    start = index = 0
    while index < len(words):
        if words[index] == "BEGIN":
            parser.is_declaring = is_assignment = False
        is_assignment |= words[index] in _ASSIGNMENTS
        if _starts_statement(words, index):
            yield from _between(words.part(start, index), parser, is_assignment, is_message)
            start = words.find({"LOOP"}, index)  # `FOR r IN SELECT ... LOOP`
            yield from parser.statement(words.part(index, start))
            index = start
        else:
            index += 1
    yield from _between(words.part(start), parser, is_assignment, is_message)


def unread(words: Words) -> Unread:
    """The names and strings that might be a table's."""
    return Unread([words.tokens[at].text for at in range(len(words)) if _may_name_table(words, at)])


def calls(words: Words) -> Iterator[Call]:
    index = 0
    while index < len(words):
        end = words.name_end(index)
        if words[end] == "(" and words.is_name(end - 1) and words[index] not in _NO_FUNCTIONS:
            yield Call(words.name(index))
        index = end


def without_into(words: Words) -> Words:
    """`SELECT a INTO x, y FROM t` fills variables, and makes no table."""
    start = words.find({"INTO"})
    if words[start - 1] in ("INSERT", "MERGE", "OVERWRITE", "ALL", "THEN", "COPY"):
        start = words.find({"INTO"}, words.find({"RETURNING"}))
    if words[start] != "INTO":
        return words
    end = words.name_end(words.skipping({"STRICT", ":"}, start + 1))
    while words[end] == ",":
        end = words.name_end(words.skipping({":"}, end + 1))
    return words.replaced(start, end)


def _starts_statement(words: Words, index: int) -> bool:
    word, before = words[index], words[index - 1]
    if word in _LATER_STARTS:
        return before in _BEFORE_A_STATEMENT
    if word == "FROM":  # of a pipe
        return before in _BEFORE_A_STATEMENT or before == "("
    if word == "WITH":
        return words[index + 1] == "RECURSIVE" or words[index + 2] in ("AS", "(")
    is_option = (word, words[index + 1]) in (("EXECUTE", "AS"), ("COPY", "GRANTS"))
    return word in STARTS and before != "." and not is_option


def _between(words: Words, parser: "ScriptParser", is_assignment: bool, is_message: bool) -> Iterator[Step]:
    for index in range(1, len(words)):
        if words[index - 1] in ("DECLARE", "LET", "SET", "FOR", "FOREACH"):
            parser.variables.add(words.tokens[index].text.lower())
    if is_assignment:
        yield Assignment()
    called = list(calls(words))
    yield from called

    def is_explained(index: int) -> bool:
        if words.string(index) is None:
            return words.tokens[index].text.lower() in parser.variables or words[index] in _CONTROL
        return not is_assignment and (words[index - 1] in _COMPARISONS or (is_message and not called))

    places = (index for index in range(len(words)) if _may_name_table(words, index))
    yield Unread([words.tokens[index].text for index in places if not is_explained(index)])


def _is_label(words: Words, index: int) -> bool:
    word, before, after = words[index], words[index - 1], words[index + 1]
    if after == ".":
        return words[index + 3] != "%"  # `orders.total%TYPE`
    if word == "LANGUAGE":
        return after in ("SQL", "PLPGSQL")
    return after in ("=", "=>") or before in ("/", "@") or (words[index - 2], before) == ("EXECUTE", "AS")


def _may_name_table(words: Words, index: int) -> bool:
    """A comment, a file's path, an option's name and a schema do not."""
    if (text := words.string(index)) is None:
        return not _is_label(words, index)
    option = words[index - 2] if words[index - 1] == "=" else words[index - 1]
    return option not in ("COMMENT", "DESCRIPTION") and not _PATH.match(text)
