"""CREATE and ALTER, of every kind of object. What is not read is `Unread`, so no kind can hide a table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from usage_advisor.sql.parsing.procedural import calls, control, unread
from usage_advisor.sql.parsing.steps import Definition, Failed, Parsed, Renaming, Spelled, Step, Unread
from usage_advisor.sql.parsing.trees import parse_tree
from usage_advisor.sql.parsing.words import Words, word_set
from usage_advisor.sql.problems import Problem
from usage_advisor.sql.reads import Purpose, WriteKind

if TYPE_CHECKING:
    from usage_advisor.sql.parsing.scripts import ScriptParser

_RELATIONS = word_set("TABLE VIEW MODEL")
_CONTAINERS = word_set("SCHEMA DATABASE")
_ROUTINES = word_set("FUNCTION PROCEDURE MACRO TASK ALERT POLICY SERVICE PIPE")
_ATTACHED = word_set("TRIGGER RULE STREAM")  # to a table, whose columns they use without a query
_INDEXES = word_set("INDEX STATISTICS")
_READ_NOTHING = word_set(
    "SESSION SYSTEM USER ROLE GROUP WAREHOUSE SEQUENCE EXTENSION DEFAULT ACCOUNT TAG FILE"
)
_SHARES = word_set("PUBLICATION SHARE DATASHARE")
_OTHERS = word_set("SEMANTIC STAGE TYPE DOMAIN INTEGRATION")
_KINDS = _RELATIONS | _CONTAINERS | _ROUTINES | _ATTACHED | _INDEXES | _READ_NOTHING | _SHARES | _OTHERS
_INSTANCE = "INSTANCE"  # of a class, which has a dotted name in the place of a kind
_LONGEST_HEADER = 8
_PAST_THE_NAME = word_set("ON FOR ADD AS SET TO FROM USING WITH IF . ( =")
_SQL_LANGUAGES = ("sql", "plpgsql")


class Header(NamedTuple):
    """`CREATE OR REPLACE TEMPORARY kind IF NOT EXISTS name`"""

    kind: str  # empty if it is unknown
    name: int  # where that starts
    end: int

    @staticmethod
    def of(words: Words) -> "Header":
        for index in range(1, _LONGEST_HEADER):
            if words[index] in _PAST_THE_NAME:
                break
            if words[index + 1] == "." and words[index - 1] in ("CREATE", "REPLACE", "ALTER"):
                kind, after = _INSTANCE, words.name_end(index)
            elif words[index] in _KINDS and words[index + 1] != "FUNCTION":
                kind, after = words[index], index + 1
            else:
                continue
            name = words.skipping({"VIEW", "IF", "NOT", "EXISTS", "ONLY"}, after)
            return Header(kind, name, words.name_end(name))
        return Header("", 1, 1)


def create(words: Words, parser: "ScriptParser") -> Iterator[Step]:
    header = Header.of(words)
    rest, is_conditional = words.part(header.end), words[header.name - 1] == "EXISTS"
    if header.kind in _RELATIONS or (header.kind in _CONTAINERS and rest.has({"CLONE"})):
        yield from _relation(words, header)
    elif header.kind in _ROUTINES | _ATTACHED | {_INSTANCE}:
        body = list(_body(header.kind, rest, parser))
        yield Definition(
            words.table(header.name), body, WriteKind.ROUTINE, is_conditional, rest.has({"CALLER"})
        )
    elif header.kind in _INDEXES:
        yield _index(words, header.kind)
    elif header.kind == "SEMANTIC":
        yield Definition(words.table(header.name), list(_semantic_view(rest)), WriteKind.VIEW, is_conditional)
    elif header.kind == "PUBLICATION" or _replicates(words):
        yield Failed(Problem.SHARED)
    elif header.kind not in _READ_NOTHING | _CONTAINERS:
        yield from control(rest, parser)


def alter(words: Words, parser: "ScriptParser") -> Iterator[Step]:
    header = Header.of(words)
    rest = words.part(header.end)
    if _replicates(words):
        yield Failed(Problem.SHARED)
    elif header.kind in _RELATIONS | _CONTAINERS:
        yield from _altered_relation(words, header, parser)
    elif header.kind in _ROUTINES and rest.has({"AS", "BODY", "CONDITION", "ACTION", "ON"}):
        yield Definition(words.table(header.name), list(_body(header.kind, rest, parser)))
    elif header.kind in _SHARES:
        yield from [Failed(Problem.SHARED)] if rest[0] in ("ADD", "SET") else ()
    elif header.kind not in _READ_NOTHING | _INDEXES | _ROUTINES:
        yield unread(rest)


def _replicates(words: Words) -> bool:
    """It puts databases in a replication or failover group, or lets other accounts copy one."""
    kind = words.find({"REPLICATION", "FAILOVER"})
    if words[kind + 1] == "GROUP":
        return words.has({"ALLOWED_DATABASES", "DATABASES"}) and not words.has({"REMOVE"})
    return (words[kind - 1], words[kind + 1]) == ("ENABLE", "TO")


def _index(words: Words, kind: str) -> Spelled:
    """It takes no rows, yet cannot be made without its columns."""
    keyword = words.find({"FROM" if kind == "STATISTICS" else "ON"})
    table = words.table(words.skipping({"ONLY"}, keyword + 1))
    columns = words.part(words.find({"ON" if kind == "STATISTICS" else "("}))
    return Spelled([table], columns.names(), Purpose.PROBE)


def _altered_relation(words: Words, header: Header, parser: "ScriptParser") -> Iterator[Step]:
    rest = words.part(header.end)
    if (rest[0], rest[1]) in (("RENAME", "TO"), ("SWAP", "WITH")):
        yield Renaming(header.kind, words.table(header.name), rest.table(2), is_swap=rest[0] == "SWAP")
    elif (rest[0], rest[1]) == ("SET", "SCHEMA"):
        old = words.table(header.name)
        yield Renaming(
            header.kind, old, exp.Table(this=old.this.copy(), db=rest.table(2).this), is_swap=False
        )
    elif rest[0] == "REFRESH":
        yield Parsed(exp.Refresh(this=words.table(header.name)))
    elif rest[0] == "AS":
        yield from create(words.replaced(0, 1, "CREATE"), parser)
    elif {"SELECT", "METRIC"} & set(rest) or (rest.has({"POLICY"}) and rest.has({"ON", "USING"})):
        yield unread(words.part(header.name))  # from now on, something else reads its columns
    elif rest.has({"POLICY"}) and rest.has({"SET"}):  # whatever sets it fails without the column
        yield Spelled([words.table(header.name)], rest.names(), Purpose.PROBE)
    else:
        other = rest.find({"REFERENCES", "INHERIT", "ATTACH", "APPEND"})
        yield unread(rest.part(other + 1))


def _relation(words: Words, header: Header) -> Iterator[Step]:
    if tree := parse_tree(words):
        yield Parsed(tree)
        return
    # Options come in more forms than sqlglot knows, and none changes what is read. So try without them.
    modifiers = {*words.part(0, header.name)}
    start = "CREATE TEMPORARY" if modifiers & {"TEMP", "TEMPORARY", "VOLATILE"} else "CREATE"
    condition = "IF NOT EXISTS" if "EXISTS" in modifiers else ""
    bare = words.part(0, header.end).replaced(0, header.name, f"{start} {header.kind} {condition}")
    rest = words.part(header.end)
    source = rest.find({"AS", "CLONE", "LIKE"})
    yield unread(_options(rest.part(0, source)))
    if tree := parse_tree(bare.having(bare.tokens + _without_tail(rest.part(source)).tokens)):
        if rest[0] == "(" and isinstance(tree, exp.Create):
            names = [entry.table(0).this for entry in rest.inside(0).entries()]
            tree.set("this", exp.Schema(this=tree.this, expressions=names))
        yield Parsed(tree)
        return
    if tree := parse_tree(bare):  # what it makes is known, though not from what
        yield Parsed(tree)
    yield Failed(Problem.UNPARSED)


def _options(words: Words) -> Words:
    """All but the names of the new columns."""
    if words[0] != "(":
        return words
    types = [token for entry in words.inside(0).entries() for token in entry.tokens[1:]]
    return words.having(types + words.tokens[words.closing(0) + 1 :])


def _without_tail(source: Words) -> Words:
    """Such as `WITH NO DATA`, `WITH CHECK OPTION`, or the tables that a clone leaves out."""
    if source[0] in ("CLONE", "LIKE"):
        return source.part(0, source.name_end(1))
    for index in range(max(len(source) - 4, 0), len(source)):
        if source[index] == "WITH" and source[len(source) - 1] in ("DATA", "OPTION", "BINDING"):
            return source.part(0, index)
    return source


def _body(kind: str, words: Words, parser: "ScriptParser") -> Iterator[Step]:
    """Of a routine, from all that follows its name."""
    if kind in _ATTACHED or (kind == "POLICY" and words[0] == "ON"):
        yield unread(words)
        yield from calls(words.part(words.find({"FUNCTION", "PROCEDURE"})))
        return
    _note_parameters(words, parser)
    language = words.find({"LANGUAGE"}) + 1
    if language < len(words) and words.name(language)[0] not in _SQL_LANGUAGES:
        if kind != "FUNCTION" or parser.syntax.functions_run_statements:
            yield Failed(Problem.OTHER_LANGUAGE)
        return
    for index in range(len(words)):
        if words[index - 1] == "AS" and (text := words.string(index)) is not None:
            yield unread(_without_variables(words.replaced(index, index + 1), parser))
            yield from parser.body(text)
            return
    yield from control(words, parser)
    if words.has({"BEGIN", "DECLARE"}):  # a block that is not quoted runs on past its semicolons
        yield from parser.remainder()


def _note_parameters(words: Words, parser: "ScriptParser") -> None:
    """And the columns of a result."""
    for index in range(words.find({"BEGIN", "DECLARE", "->"})):
        is_list = index == 0 or (words[index - 2], words[index - 1]) in (("RETURNS", "TABLE"), ("", "AS"))
        if words[index] == "(" and is_list:
            for entry in words.inside(index).entries():
                parser.variables.add(entry.name(entry.skipping({"IN", "OUT", "INOUT"}, 0))[0])


def _without_variables(words: Words, parser: "ScriptParser") -> Words:
    return words.having([token for token in words.tokens if token.text.lower() not in parser.variables])


def _semantic_view(words: Words) -> Iterator[Step]:
    """`TABLES (alias AS table PRIMARY KEY (a), ...) DIMENSIONS (...) METRICS (...)`"""
    tables = []
    for entry in words.inside(words.find({"TABLES"}) + 1).entries():
        start = 2 if entry[1] == "AS" else 0
        if entry[start] == "(":
            yield Unread([token.text for token in entry.tokens])
        else:
            tables.append(entry.table(start))
    yield Spelled(tables, words.names(), Purpose.ROWS)
