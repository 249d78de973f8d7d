"""Handing one statement to sqlglot."""

from sqlglot import exp
from sqlglot.errors import ParseError

from usage_advisor.sql.parsing.repairs import repaired
from usage_advisor.sql.parsing.words import Words


def parse_tree(words: Words) -> exp.Expr | None:
    """None if sqlglot does not know the syntax, even after repairs."""
    if tree := _attempt(words):
        return tree
    plain = repaired(words)
    return _attempt(plain) if plain.tokens != words.tokens else None


def _attempt(words: Words) -> exp.Expr | None:
    try:
        trees = words.dialect.parser().parse(words.tokens, words.text)
    except ParseError:
        return None
    return None if len(trees) != 1 or isinstance(trees[0], exp.Command) else trees[0]
