"""A graph of each query block's joins, and the plain pairs of columns that follow from the graphs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from usage_advisor.sql.binding.joins import Match
from usage_advisor.sql.binding.scope import Source
from usage_advisor.sql.reads import Join, JoinEdge, JoinGraph, JoinKey, JoinKind, JoinRole


def join_graphs(matches: Iterable[Match]) -> tuple[JoinGraph, ...]:
    by_block: dict[int, list[Match]] = defaultdict(list)
    for match in matches:
        if match.one.field.origins and match.other.field.origins:
            by_block[id(match.block)].append(match)
    places = {block: place for place, block in enumerate(by_block)}
    return tuple(_graph(its_matches, places) for its_matches in by_block.values())


def joins(graphs: Sequence[JoinGraph]) -> frozenset[Join]:
    return frozenset(_pairs(edge for graph in graphs for edge in graph.edges))


def row_joins(graphs: Sequence[JoinGraph]) -> frozenset[Join]:
    return frozenset(_pairs(edge for graph in graphs for edge in graph.edges if _is_of_rows(edge, graph)))


def _pairs(edges: Iterable[JoinEdge]) -> Iterator[Join]:
    return ((min(key.left, key.right), max(key.left, key.right)) for edge in edges for key in edge.keys)


def _is_of_rows(edge: JoinEdge, graph: JoinGraph) -> bool:
    left, right = graph.roles[edge.left], graph.roles[edge.right]
    return edge.kind is not JoinKind.SEMI and not (left.is_regrained or right.is_regrained)


def _graph(matches: list[Match], graph_places: dict[int, int]) -> JoinGraph:
    places = {source: place for place, source in enumerate(matches[0].block)}
    keys: dict[tuple[int, int, JoinKind], dict[JoinKey, None]] = defaultdict(dict)
    for match in matches:
        left, right = match.one, match.other
        if places.setdefault(left.source, len(places)) > places.setdefault(right.source, len(places)):
            left, right = right, left
        edge = keys[places[left.source], places[right.source], match.kind]
        for one in sorted(left.field.origins):
            for other in sorted(right.field.origins):
                edge[JoinKey(one, other, match.is_cast, match.is_required)] = None
    edges = (JoinEdge(left, right, kind, tuple(found)) for (left, right, kind), found in keys.items())
    return JoinGraph(tuple(_role(source, graph_places) for source in places), tuple(edges))


def _role(source: Source, graph_places: dict[int, int]) -> JoinRole:
    relation = source.relation
    return JoinRole(source.name, relation.base, relation.is_regrained, graph_places.get(id(relation.joined)))
