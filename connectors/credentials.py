"""Finding the credentials in SQL, so that none is kept.

Only the insides of strings and comments are masked, so a statement still reads what it read. It also
keeps its length, by which one that was cut short is known.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from typing import TypeVar

from sqlglot.dialects.dialect import Dialect

MASK = "~~~"  # or longer: each character of a credential becomes one of these

Span = tuple[int, int]
Key = TypeVar("Key")

_PASSWORD = r"pass_?(?:word|phrase)(?:_hash)?|passwd|pwd|\bpw"
_SECRET_NAME = (
    rf"(?:{_PASSWORD}|secret(?:_string|_value)?|token|credentials?|authorization|connection_?string"
    r"|(?:api|access|account|auth|encryption|license|master|private|secret|storage|signing|symmetric)"
    r"[-_ ]?key(?:_id)?|aws_key_id)"
)
_ISSUED = (  # those that are known by their own look
    r"\b(?:AKIA|ASIA)[0-9A-Z]{16}|\b(?:gh[pousr]_|github_pat_|xox[a-z]-|sk-|[rs]k_live_|AIza|ya29\.)[\w.-]{16,}"
    r"|\beyJ[\w.-]{30,}"
)
# Every text with a credential matches this, in Python and in RE2.
HINT = rf"(?i){_SECRET_NAME}|identified|crypt|hmac|keyset|key_from|://|bearer\s|basic\s|sig(?:nature)?=|{_ISSUED}"

_NAMED = rf"""{_SECRET_NAME}["'`\]]*(?:\s+(?:var)?(?:char|text|string)(?:\(\d+\))?)?"""
_ASSIGNED = r"\s*(?:[=:]|:=|=>|==|\s(?:default|to)\b)?\s*[a-z]{0,2}"  # the letters are a string's prefix
_BEFORE_A_SECRET = re.compile(
    rf"(?i)(?:{_NAMED}{_ASSIGNED}|{_SECRET_NAME}[\"']\s*,\s*|\bidentified\s+(?:with\s+\w+\s+)?by\s*"
    r"|(?:crypt|hmac)\w*\s*\((?:[^()]|\([^()]*\))*,\s*[a-z]{0,2})\Z"
)
# Any long string in these brackets may be one: a call that takes keys, or rows for a column of secrets.
_AROUND_SECRETS = re.compile(
    rf"(?i)(?:crypt|hmac|keyset|key_from|secret|credentials)\w*\s*\(|{_SECRET_NAME}\W*(?:,[^()]*)?\)\s*values\s*\("
)
_IN_PLAIN_TEXT = re.compile(
    r"(?i:://[^\s/:@]{0,256}:([^\s@]{1,256})@"
    r"|\s(?:-u|--user)\s+[^\s:]{1,256}:(\S+)"
    r"|\b(?:bearer|authorization\W+basic)\s+([\w.~+/=-]{8,})|^basic\s+([\w+/=]{16,})$"
    rf"""|(?:{_SECRET_NAME}|\bsig|signature|[?&]key)\\*["']*\s*(?:=>|:=|[=:])\s*\\*(?!bearer\s|basic\s)"""
    r"""(?:"([^"]+)|'+\\*([^']+)|\{([^}]+)|(?!\()([^\s;&"']+))"""
    r"|hooks\.slack\.com/([\w/]+))"
    rf"|PRIVATE KEY-----(?=\s|\\)([^-]+)|({_ISSUED})"
)
_SQL = re.compile(r"(?i)(?<!-)\b(?:select|create|alter|copy|insert|update|merge|call|begin|return|import)\s")
# Where double quotes hold strings whatever the dialect, and a password may have no quotes at all.
_OTHER_LANGUAGE = re.compile(r"(?i)\blanguage\s+(?:js|java|scala|python|plpython|plv8)")
_ACCOUNT_PASSWORD = re.compile(
    rf"""(?i)\b(?:create|alter)\s[^;]{{0,30}}?\b(?:user|role)\s[^;]{{0,500}}?"""
    rf"""(?:(?:{_PASSWORD})\s*=|identified\s+by)\s*(?:"([^"]+)|(?!\$\$)([^\s;'"]+))"""
)
_TABLE_NAME = re.compile(r"(?i)[a-z]+(?:[._]+[a-z]+)+")  # as `encrypt_table` takes, and a cut must see
_BRACKET = re.compile(r"\)\s*,\s*\(|[()]")  # from one row of VALUES to the next is neither
_CONTEXT = 200  # characters before a string that may say what it is
_SHORTEST_TOKEN = 8  # a shorter value of a column called `token` or `secret` is data
_DEEPEST = 4  # SQL in a string in SQL


@dataclass(frozen=True)
class _Quoting:
    has_backslash_escapes: bool
    double_quotes_hold_strings: bool


def without_credentials(sql: str, dialect: str | None) -> str:
    if not re.search(HINT, sql):
        return sql
    tokenizer = Dialect.get_or_raise(dialect).tokenizer_class
    quoting = _Quoting("\\" in tokenizer.STRING_ESCAPES, '"' in tokenizer.QUOTES)
    return _masked(sql, _in_sql(sql, quoting, depth=0))


def with_credentials(texts: Mapping[Key, str], dialect: str) -> list[Key]:
    """The keys of those that `without_credentials` would change. RE2 rules most out at once."""
    import pyarrow as pa  # which the resolver's workers do without
    import pyarrow.compute as pc

    hinted = pc.match_substring_regex(pa.array(texts.values(), pa.large_string()), HINT).to_pylist()
    return [
        key for key, text in compress(texts.items(), hinted) if without_credentials(text, dialect) != text
    ]


def text_without_credentials(text: str) -> str:
    """For what is not SQL, such as a tag."""
    return _masked(text, _found(_IN_PLAIN_TEXT, text))


def holds_credential(sql: str, dialect: str) -> bool:
    """One that is still there, or the mask of one."""
    return MASK in without_credentials(sql, dialect)


def _masked(text: str, spans: Iterator[Span]) -> str:
    characters = list(text)
    for start, end in spans:
        characters[start:end] = re.sub(r"""[^'"\\]""", MASK[0], text[start:end])  # escapes stay whole
    return "".join(characters)


def _found(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    return (match.span(match.lastindex or 0) for match in pattern.finditer(text))


def _in_sql(sql: str, quoting: _Quoting, depth: int) -> Iterator[Span]:
    yield from _found(_ACCOUNT_PASSWORD, sql)
    inner = replace(quoting, double_quotes_hold_strings=True) if _OTHER_LANGUAGE.search(sql) else quoting
    previous, enclosed = 0, list(_enclosing_secrets(sql, quoting))
    for lexeme in _lexemes(quoting.has_backslash_escapes).finditer(sql):
        kind = lexeme.lastgroup
        if not kind or (kind == "double" and not quoting.double_quotes_hold_strings):
            continue  # a name
        start, end = lexeme.span(kind)
        before = sql[max(previous, lexeme.start() - _CONTEXT) : lexeme.start()]
        if kind == "comment":
            spans = _found(_IN_PLAIN_TEXT, lexeme[kind])
        elif _is_secret(lexeme[kind], before) or _is_enclosed(lexeme[kind], start, enclosed):
            spans, previous = iter([(0, end - start)]), end
        else:
            spans = _in_string(lexeme[kind], inner, depth, is_escaped=kind != "raw")
        yield from ((start + first, start + last) for first, last in spans)


def _enclosing_secrets(sql: str, quoting: _Quoting) -> Iterator[Span]:
    if not _AROUND_SECRETS.search(sql):
        return
    code = _lexemes(quoting.has_backslash_escapes).sub(lambda lexeme: " " * len(lexeme[0]), sql)
    end = 0
    while opening := _AROUND_SECRETS.search(code, end):
        depth, end = 1, len(code)
        for bracket in _BRACKET.finditer(code, opening.end()):
            depth += (bracket[0] == "(") - (bracket[0] == ")")
            if not depth:
                end = bracket.end()
                break
        yield opening.end(), end


def _is_enclosed(value: str, start: int, enclosed: list[Span]) -> bool:
    is_inside = any(first <= start < last for first, last in enclosed)
    return is_inside and len(value) >= _SHORTEST_TOKEN and not _TABLE_NAME.fullmatch(value)


def _is_secret(value: str, before: str) -> bool:
    sign = _BEFORE_A_SECRET.search(before)
    if not sign:
        return False
    return len(value) >= _SHORTEST_TOKEN or bool(re.match(f"(?i){_PASSWORD}|identified|crypt", sign[0]))


def _in_string(text: str, quoting: _Quoting, depth: int, *, is_escaped: bool) -> Iterator[Span]:
    if not re.search(HINT, text):
        return
    if depth == _DEEPEST or not _SQL.search(text):
        yield from _found(_IN_PLAIN_TEXT, text)
        return
    characters = list(re.finditer(r"""(?s)''|\\['"\\]|.""" if is_escaped else "(?s).", text))
    offsets = [*(character.start() for character in characters), len(text)]
    sql = "".join(character[0][-1] for character in characters)
    yield from ((offsets[start], offsets[end]) for start, end in _in_sql(sql, quoting, depth + 1))


@cache
def _lexemes(has_backslash_escapes: bool) -> re.Pattern[str]:
    """Comments, strings and quoted names. The last may be cut short."""
    escape = r"\\.|" if has_backslash_escapes else ""
    return re.compile(
        r"(?s)(?P<comment>(?:--|#\s|(?<![:/\w])//)[^\n]*|/\*.*?(?:\*/|\Z)|(?<=://)[^\s'\"]+)"
        r"|(?P<tag>(?<![\w$])\$(?:[A-Za-z_]\w*)?\$|\"\"\"(?=[^\"])|'''(?=\s))(?P<raw>.*?)(?:(?P=tag)|\Z)"
        rf"|'(?P<single>(?:{escape}''|[^'])*+)'?"
        rf'|"(?P<double>(?:{escape}""|[^"])*+)"?'
        r"|`[^`]*`"
    )
