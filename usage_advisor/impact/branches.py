"""What an edit puts under an `if`, of which production's target may take another branch."""

from collections.abc import Iterable

from jinja2 import nodes

from connectors.dbt.jinja.syntax import Unreadable, parse
from usage_advisor.analysis.name_search import Text


def newly_conditional(old: str, new: str) -> set[str]:
    """The words that one source of a model always put out, and that the next does only in some branch."""
    try:
        return (_always([parse(old)]) - _always([parse(new)])) & Text(new).words
    except Unreadable:
        return set()


def _always(body: Iterable[nodes.Node]) -> set[str]:
    words: set[str] = set()
    for node in body:
        if isinstance(node, nodes.TemplateData | nodes.Const):
            words |= Text(node.data if isinstance(node, nodes.TemplateData) else str(node.value)).words
        elif isinstance(node, nodes.If):
            branches = [node.body, *(other.body for other in node.elif_), node.else_]
            words |= set.intersection(*map(_always, branches))
        else:
            words |= _always(node.iter_child_nodes())
    return words
