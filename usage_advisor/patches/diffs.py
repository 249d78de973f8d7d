"""Unified diffs, in time that grows with the file however many of its lines are alike."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from typing import NamedTuple

from usage_advisor.patches.journal import FileChange


def lines_of(text: str) -> list[str]:
    """As git sees them: `str.splitlines` also breaks at form feeds."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


class LineMatcher(SequenceMatcher[str]):
    """Lines that each side has once, in the same order, divide the work."""

    def __init__(self, old: list[str], new: list[str]):
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        i = j = 0
        for a, b in (*self._landmarks(), (len(self._old), len(self._new))):
            between = SequenceMatcher(None, self._old[i:a], self._new[j:b]).get_matching_blocks()[:-1]
            for block in (*(Match(i + m.a, j + m.b, m.size) for m in between), Match(a, b, 1)):
                _join(blocks, block._replace(size=min(block.size, len(self._old) - block.a)))
            i, j = a + 1, b + 1
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _landmarks(self) -> Iterator[tuple[int, int]]:
        """Our edits move no line, so the first that is in order will do."""
        old, new = Counter(self._old), Counter(self._new)
        places = {line: place for place, line in enumerate(self._new)}
        last = -1
        for place, line in enumerate(self._old):
            if old[line] == new[line] == 1 and places[line] > last:
                last = places[line]
                yield place, last


def _join(blocks: list[Match], block: Match) -> None:
    if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (block.a, block.b):
        blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + block.size)
    elif block.size:
        blocks.append(block)


class _Step(NamedTuple):
    kind: str
    old_start: int
    old_end: int
    new_start: int
    new_end: int


def unified(change: FileChange) -> Iterator[str]:
    # With a `diff --git` line, git would silently skip a project that is in a subfolder of its repository.
    path = f"{change.path}\t" if " " in change.path else change.path
    old, new = (lines_of((content or b"").decode()) for content in (change.before, change.after))
    yield "--- /dev/null\n" if change.before is None else f"--- a/{path}\n"
    yield "+++ /dev/null\n" if change.after is None else f"+++ b/{path}\n"
    for hunk in LineMatcher(old, new).get_grouped_opcodes():
        steps = [_Step(*opcode) for opcode in hunk]
        first, last = steps[0], steps[-1]
        yield f"@@ -{_range(first.old_start, last.old_end)} +{_range(first.new_start, last.new_end)} @@\n"
        for step in steps:
            yield from _marked(" " if step.kind == "equal" else "-", old[step.old_start : step.old_end])
            yield from _marked("+", [] if step.kind == "equal" else new[step.new_start : step.new_end])


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line if line.endswith("\n") else f"{mark}{line}\n\\ No newline at end of file\n"
