"""Views and explores as each model sees them, once `extends` and refinements are applied."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce

from connectors.bi.looker.project import NO_MODEL, LookmlProject
from connectors.bi.looker.syntax import Node, Shape
from connectors.bi.record import Unreadable

MAX_ANCESTORS = 100

# These add to what is inherited. Any other parameter replaces it, and a block is merged with its namesake.
_ADDED = {"link", "action", "filters", "allowed_value", "bind_filters", "dev_filters", "sorts"}
_ADDED |= {"access_filter"}
_RIVALS = {"sql_table_name": "derived_table", "derived_table": "sql_table_name"}


@dataclass(eq=False)
class Merged:
    node: Node  # with the name and place of its own definition
    own: list[Node]  # that definition, and its refinements
    scopes: list[str] = field(default_factory=list)
    is_extended: bool = False

    @property
    def is_template(self) -> bool:
        return self.is_extended and any(block.text("extension") == "required" for block in self.own)


class _Blocks:
    """Definitions and refinements, by name."""

    def __init__(self, nodes: Iterable[Node]):
        self.definitions: dict[str, list[Node]] = defaultdict(list)
        self.refinements: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            (self.refinements if node.value.startswith("+") else self.definitions)[node.name].append(node)


class Merger:
    def __init__(self, project: LookmlProject, key: str):
        """`key` is `view` or `explore`."""
        self.unreadable: dict[Node, Unreadable] = {}
        self._project, self._key = project, key
        self._everywhere = _Blocks(project.nodes(key, project.files))
        self._extended: set[Node] = set()

    def merged(self) -> list[Merged]:
        """One for each distinct way in which the project's models put one together."""
        found: dict[tuple[Node, ...], Merged] = {}
        for scope, paths in self._project.scopes.items():
            blocks = _Blocks(self._project.nodes(self._key, paths))
            for name in dict.fromkeys([*blocks.definitions, *blocks.refinements]):
                for definition in self._definitions(name, blocks) or self._undefined(name, blocks):
                    own = [definition, *blocks.refinements.get(name, ())]
                    chain = tuple(self._chain(own, blocks, (name,), {}))
                    if chain not in found:
                        whole = reduce(_merge, chain)
                        found[chain] = Merged(replace(definition, children=whole.children), own)
                    found[chain].scopes += [scope] if scope != NO_MODEL else []
        for each in found.values():
            each.is_extended = each.own[0] in self._extended
        return list(found.values())

    def _definitions(self, name: str, blocks: _Blocks) -> list[Node]:
        return blocks.definitions.get(name) or self._everywhere.definitions.get(name, [])

    def _undefined(self, name: str, blocks: _Blocks) -> list[Node]:
        """A refinement of what is not at hand stands for it."""
        first = blocks.refinements[name][0]
        self._doubt(first, f"it refines the {self._key} `{name}`, which is not defined")
        return [first]

    def _chain(
        self, own: list[Node], blocks: _Blocks, below: tuple[str, ...], chain: dict[Node, None]
    ) -> dict[Node, None]:
        """Adds the blocks that make it up, the weakest first."""
        for block in own:
            for name in map(str.lower, block.listed("extends")):
                if name in below or len(below) > MAX_ANCESTORS:
                    self._doubt(block, f"its `extends` lead in a circle, or over {MAX_ANCESTORS} deep")
                elif not (parents := self._definitions(name, blocks)):
                    self._doubt(block, f"it extends the {self._key} `{name}`, which is not defined")
                elif parents[0] not in chain:
                    self._extended.update(parents)
                    self._chain([*parents, *blocks.refinements.get(name, ())], blocks, (*below, name), chain)
        chain.update(dict.fromkeys(own))
        return chain

    def _doubt(self, block: Node, problem: str) -> None:
        view = block.text("from") or block.text("view_name") or block.name
        self.unreadable[block] = Unreadable(place=block.place, problem=problem, view=view.lower())


def _merge(weak: Node, strong: Node) -> Node:
    children: dict[object, Node] = {_identity(child): child for child in weak.children}
    for child in strong.children:
        inherited = children.get(_identity(child))
        children[_identity(child)] = _override(inherited, child) if inherited else child
        if child.key in _RIVALS:
            children.pop((_RIVALS[child.key], ""), None)
    return replace(weak, children=list(children.values()), merged=(*weak.blocks, strong))


def _identity(node: Node) -> object:
    if node.key in _ADDED or node.key in ("when", "sql_step"):
        return node
    return node.key, node.name if node.shape is Shape.BLOCK else ""


def _override(inherited: Node, node: Node) -> Node:
    if node.shape is Shape.BLOCK and node.key != "case":
        return _merge(inherited, node)
    if any(item.value == "EXTENDED*" for item in node.children):
        return replace(node, children=[*inherited.children, *node.children])
    return replace(node, value=node.value.replace("${EXTENDED}", inherited.value))
