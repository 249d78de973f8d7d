"""Edits to LookML's text, in any layout."""

from random import Random

import lkml
import pytest

from connectors.bi.looker.editing import cutting, hiding, spliced
from connectors.bi.looker.syntax import parse

GAPS = (" ", "\n", "\n\n  ", "\n  # a comment, with: [brackets] {}\n  ", " # trailing\n\t")


def view(random):
    def gap():
        return random.choice(GAPS)

    names = [f"f{number}" for number in range(random.randint(1, 5))]
    items = "".join(f"{name}{random.choice(('', ' ', chr(10)))},{gap()}" for name in names[:-1]) + names[-1]
    bodies = ("", "hidden: no", f'label: "#}}"{gap()}sql: a -- #{{\n ;;')
    fields = [f"dimension: {name} {{{gap()}{random.choice(bodies)}{gap()}}}{gap()}" for name in names]
    return f"view: v {{{gap()}{''.join(fields)}drill_fields: [{gap()}{items}{gap()}]{gap()}}}", names


@pytest.mark.parametrize("seed", range(4))
def test_any_cut_leaves_lookml_with_exactly_the_rest(seed):
    random = Random(seed)
    for _ in range(150):
        text, names = view(random)
        (block,) = parse(text, "v.lkml").children
        rest = [name for name in names if random.random() < 0.5]
        gone = {node for node in block.walk() if node.value in names and node.value not in rest}
        edited = spliced(text, [*cutting(text, block, gone), *cutting(text, block.children[-1], gone)])
        (after,) = lkml.load(edited)["views"]
        assert [field["name"] for field in after.get("dimensions", [])] == after["drill_fields"] == rest
        inside = sum(text[node.start : node.end].count("a comment") for node in gone)
        assert edited.count("a comment") == text.count("a comment") - inside


def test_hiding_twice_changes_nothing():
    random = Random(0)

    def hidden(text):
        return spliced(text, [hiding(text, each) for each in parse(text, "").children[0].all("dimension")])

    for _ in range(200):
        once = hidden(view(random)[0])
        assert {field["hidden"] for field in lkml.load(once)["views"][0]["dimensions"]} == {"yes"}
        assert hidden(once) == once
