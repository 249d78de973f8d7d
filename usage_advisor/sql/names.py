"""Identifiers: from the warehouse's own spelling to SQL, and back."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache

from sqlglot import Dialect, TokenType, exp, parse_one
from sqlglot.dialects.dialect import NormalizationStrategy

from connectors.platforms import platforms
from usage_advisor.sql.quiet import quiet_sqlglot


@lru_cache(maxsize=65536)
def stored(name: str, dialect: str, *, quoted: bool = False) -> str:
    """How the warehouse stores a name that SQL gives it."""
    strategy = Dialect.get_or_raise(dialect).normalization_strategy
    if quoted or strategy not in (NormalizationStrategy.UPPERCASE, NormalizationStrategy.LOWERCASE):
        return name
    return name.upper() if strategy is NormalizationStrategy.UPPERCASE else name.lower()


def identifier(spelling: str, dialect: str) -> exp.Identifier:
    """A stored name, quoted only if it must be."""
    is_plain = exp.SAFE_IDENTIFIER_RE.fullmatch(spelling) and spelling.isascii()
    if not is_plain or spelling.lower() in _reserved(dialect) or stored(spelling, dialect) != spelling:
        return exp.to_identifier(spelling, quoted=True)
    return exp.to_identifier(spelling.lower() if stored(spelling.lower(), dialect) == spelling else spelling)


@quiet_sqlglot()
def expression(text: str, spellings: Callable[[set[str]], Mapping[str, str]], dialect: str) -> exp.Expr:
    """SQL over lower-cased column names, with each as its table spells it."""
    tree = parse_one(text, dialect=dialect)
    columns = [column for column in tree.find_all(exp.Column) if not column.table]
    known = spellings({column.name.lower() for column in columns})
    for column in columns:
        column.set("this", identifier(known[column.name.lower()], dialect))
    return tree


def new(name: str, dialect: str) -> exp.Identifier:
    """A name that is ours to choose, stored so that it can be used without quotes."""
    return identifier(stored(name, dialect), dialect)


@lru_cache(maxsize=65536)
def written(spelling: str, dialect: str) -> str:
    return identifier(spelling, dialect).sql(dialect)


@quiet_sqlglot()
def sql(tree: exp.Expr, dialect: str, *, pretty: bool = False) -> str:
    """With keywords in lower case, as dbt projects have them, and no comments."""
    text = tree.sql(dialect, comments=False, normalize_functions="lower", pretty=pretty)
    as_written = {name.name for name in tree.find_all(exp.Identifier, exp.JSONPathKey, exp.Anonymous)}
    keywords = Dialect.get_or_raise(dialect).tokenizer_class.KEYWORDS
    letters = list(text)
    for token in Dialect.get_or_raise(dialect).tokenize(text):
        word = text[token.start : token.end + 1]
        is_keyword = word in keywords or (token.token_type is TokenType.VAR and word.isupper())
        if is_keyword and word.isascii() and word not in as_written:
            letters[token.start : token.end + 1] = word.lower()
    return "".join(letters)


@cache
def _reserved(dialect: str) -> set[str]:
    """On any platform, since quoting a name in its stored case is never wrong.

    But only Redshift reserves such common names as `type` and `tag`, so its words count only there.
    """
    known = {name: each for name, each in platforms().items() if name != "redshift" or name == dialect}
    syntaxes = [platform.syntax for platform in known.values()]
    dialects = {dialect, *known, *filter(None, (syntax.borrows_reserved_words for syntax in syntaxes))}
    listed = (Dialect.get_or_raise(name).generator().RESERVED_KEYWORDS for name in dialects)
    return {word for syntax in syntaxes for word in syntax.reserved_words}.union(*listed)
