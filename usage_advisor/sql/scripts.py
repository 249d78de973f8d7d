"""Splitting a script into the statements in it that can read a table.

sqlglot parses no procedural SQL: it returns a block as one opaque command, and drops whatever follows
an ELSE. So control flow is taken off here, among the tokens.
"""

import logging
import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from usage_advisor.sql.pipes import spell_out_pipes
from usage_advisor.sql.problems import MAX_CHARACTERS, MAX_NESTING, NotUnderstood, Problem
from usage_advisor.sql.repairs import repaired


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_STARTS = _words(
    "SELECT WITH FROM INSERT UPDATE DELETE MERGE CREATE COPY EXPORT ALTER EXECUTE CALL TRUNCATE DROP"
)
_ASSIGNMENTS = _words("DECLARE LET SET :=")
_CONTROL = _ASSIGNMENTS | _words(
    "BEGIN END IF ELSE ELSEIF CASE WHEN LOOP WHILE FOR REPEAT UNTIL EXCEPTION RETURN ASSERT RAISE"
)
_READ_NOTHING = _words(
    "SHOW DESCRIBE DESC EXPLAIN GRANT REVOKE COMMENT DROP UNDROP UNSET COMMIT ROLLBACK START LIST LS PUT GET "
    "REMOVE RM ANALYZE VACUUM BREAK LEAVE CONTINUE ITERATE OPEN CLOSE FETCH TRUNCATE"
)
_STRINGS = {TokenType.STRING, TokenType.RAW_STRING, TokenType.HEREDOC_STRING}
_OPENERS = {TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE}
_CLOSERS = {TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE}

# Its warnings quote the statement, with the values in its filters.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


def parse_script(text: str, dialect: Dialect) -> Iterator[exp.Expr]:
    if len(text) > MAX_CHARACTERS:
        raise NotUnderstood(Problem.TOO_LONG)
    try:
        tokens = dialect.tokenize(text)
        if "|>" in text:
            text = spell_out_pipes(text, tokens)
            tokens = dialect.tokenize(text)
        for statement in _split(tokens, text):
            yield from _parse(statement, text, dialect)
    except SqlglotError:
        raise NotUnderstood(Problem.UNPARSED) from None


def _split(tokens: list[Token], text: str) -> Iterator[list[Token]]:
    is_one = ";" not in text.rstrip("; \n") and "->>" not in text
    if is_one and sum(map(text.count, "([{")) <= MAX_NESTING:  # spares most queries a walk in Python
        yield [t for t in tokens if t.token_type is not TokenType.SEMICOLON] if ";" in text else tokens
        return
    start = depth = 0
    for index, token in enumerate(tokens):
        kind = token.token_type
        depth += (kind in _OPENERS) - (kind in _CLOSERS)
        if depth > MAX_NESTING:
            raise NotUnderstood(Problem.TOO_DEEP)
        is_chain = kind is TokenType.DARROW and _word(tokens, index + 1) in _STARTS  # Snowflake's `a ->> b`
        if kind is TokenType.SEMICOLON or is_chain:
            yield tokens[start:index]
            start = index + 1
    yield tokens[start:]


def _word(tokens: list[Token], index: int) -> str:
    if index >= len(tokens) or tokens[index].token_type in _STRINGS:
        return ""
    return tokens[index].text.upper().partition(" ")[0]


def _parse(tokens: list[Token], text: str, dialect: Dialect) -> Iterator[exp.Expr]:
    first = _word(tokens, 0)
    if first == "DROP" and _word(tokens, 1) in ("TABLE", "VIEW"):
        yield exp.Drop(this=exp.Var(this=tokens[-1].text.lower()))
    if first == "GRANT" and [_word(tokens, len(tokens) - back) for back in (3, 2)] == ["TO", "SHARE"]:
        raise NotUnderstood(Problem.SHARED)
    if not tokens or first in _READ_NOTHING:
        return
    if len(tokens) == 2 and tokens[0].token_type in dialect.tokenizer_class.COMMANDS:
        yield from _parse_command(first, tokens[1].text, dialect)
    elif first == "SET" and _word(tokens, len(tokens) - 2) == "=" and _is_constant(tokens):
        name = "".join(token.text for token in tokens[1:-2]).lower()
        yield exp.SetItem(this=exp.Var(this=name), expressions=[exp.Literal.string(tokens[-1].text)])
    elif first in _CONTROL or _word(tokens, 1) in (":", ":="):
        yield from _parse_control(tokens, text, dialect)
    elif first == "EXECUTE":
        yield from _parse_command(first, text[tokens[0].end + 1 : tokens[-1].end + 1], dialect)
    elif first == "LOAD":
        yield from _parse_load(tokens, text, dialect)
    elif first == "ALTER":
        yield from _parse_alter(tokens, text, dialect)
    else:
        if first == "CREATE":
            tokens = [t for i, t in enumerate(tokens) if i > 3 or not _is_idle_word(tokens, i)]
            words = [_word(tokens, index) for index in range(min(len(tokens), 60))]
            if "CLONE" in words and "IGNORE" in words:  # which tables a clone leaves out
                tokens = tokens[: words.index("IGNORE")]
        try:
            trees = dialect.parser().parse(tokens, text)
        except ParseError:
            if (plain := repaired(tokens)) == tokens:
                raise
            trees = dialect.parser().parse(plain, text)
        yield from filter(None, trees)


def _is_idle_word(tokens: list[Token], index: int) -> bool:
    """Of CREATE. It changes no read, but stops the parser."""
    word, following = _word(tokens, index), _word(tokens, index + 1)
    return word in ("SNAPSHOT", "LOCAL", "GLOBAL") and following in ("TABLE", "TEMP", "TEMPORARY")


def _is_constant(assignment: list[Token]) -> bool:
    """`SET name = 'text'`, or `SET @@name = 'text'`."""
    is_named = len(assignment) == 4 or (len(assignment) <= 6 and assignment[1].text.startswith("@"))
    return is_named and assignment[-1].token_type in _STRINGS


def _parse_command(keyword: str, rest: str, dialect: Dialect) -> Iterator[exp.Expr]:
    """The tokenizer hands over all that follows some keywords as one string."""
    if keyword in _CONTROL:
        yield from parse_script(f"{'LET' if keyword in _ASSIGNMENTS else 'IF'} {rest}", dialect)
        return
    tokens = dialect.tokenize(rest)
    is_literal = (
        len(tokens) > 1 and tokens[1].token_type in _STRINGS and _word(tokens, 2) in ("", "USING", "INTO")
    )
    if not (keyword == "EXECUTE" and _word(tokens, 0) == "IMMEDIATE" and is_literal):
        raise NotUnderstood(Problem.BUILT_AT_RUN_TIME)
    yield from parse_script(tokens[1].text, dialect)
    yield from _parse_control(tokens[2:], rest, dialect)


def _parse_control(tokens: list[Token], text: str, dialect: Dialect) -> Iterator[exp.Expr]:
    """Yield a condition's subqueries, an assignment's strings too, then any statement that follows."""
    index, is_assignment = 1, False
    while index < len(tokens):
        word = _word(tokens, index)
        if _word(tokens, index - 1) in _ASSIGNMENTS and not is_assignment:
            is_assignment = True
            yield exp.SetItem()  # of a value that is not known
        if word in _STARTS and (
            word != "FROM" or _word(tokens, index - 1) in ("BEGIN", "THEN", "ELSE", "DO", "(")
        ):
            end, depth = index, 0
            while end < len(tokens) and depth >= 0:
                depth += (tokens[end].token_type in _OPENERS) - (tokens[end].token_type in _CLOSERS)
                end += 1
            yield from _parse(tokens[index : end - (depth < 0)], text, dialect)
            index = end
            continue
        if is_assignment and tokens[index].token_type in _STRINGS:
            yield exp.Literal.string(tokens[index].text)
        index += 1


def _parse_load(tokens: list[Token], text: str, dialect: Dialect) -> Iterator[exp.Expr]:
    """BigQuery's `LOAD DATA INTO table ...` reads nothing, and adds rows as an INSERT does."""
    name = re.match(r"(`[^`]*`|[\w.-])+", text[tokens[3].start :]) if len(tokens) > 3 else None
    if name and _word(tokens, 4) != "TABLE":  # else a temporary one
        yield exp.Insert(this=exp.to_table(name[0], dialect=dialect))


def _parse_alter(tokens: list[Token], text: str, dialect: Dialect) -> Iterator[exp.Expr]:
    """Only a swap or a rename matters, or a new definition."""
    words = [_word(tokens, index) for index in range(len(tokens))]
    if "SELECT" in words or any(
        word in ("POLICY", "USING") for word in words if "ROW" in words or "USING" in words
    ):
        raise NotUnderstood(Problem.DEFINES_ROUTINE)
    if "SWAP" in words or ("RENAME" in words and words[words.index("RENAME") + 1 :][:1] == ["TO"]):
        kind = words[1]
        as_table = f"ALTER TABLE {text[tokens[2].start : tokens[-1].end + 1]}"  # sqlglot parses no other kind
        if kind in ("TABLE", "VIEW", "SCHEMA", "DATABASE"):
            statement = dialect.parse(as_table)[0]
            if isinstance(statement, exp.Alter):
                statement.set("kind", kind)
                yield statement
