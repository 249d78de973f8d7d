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
    if len(trees) != 1 or not trees[0] or isinstance(trees[0], exp.Command):
        return None
    return trees[0].transform(_as_name, copy=False) if "identifier" in words.text.lower() else trees[0]


def _as_name(node: exp.Expr) -> exp.Expr:
    """sqlglot knows `IDENTIFIER('a.b')` in Snowflake's dialect, and takes Databricks' for a function."""
    if isinstance(node, exp.Anonymous) and node.name.upper() == "IDENTIFIER" and len(node.expressions) == 1:
        return exp.DynamicIdentifier(this=node.expressions[0])
    return node
