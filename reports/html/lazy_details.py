"""What keeps the report of a large project small enough to mail, and quick to open."""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Callable

from markupsafe import Markup

from reports import formatting

PLAIN_BUDGET = 1_000_000  # characters of folded detail in each section


class LazyDetails:
    """The details that open on a click. The first of a section are plain HTML.

    Past the budget, the page holds a brief in their place, and the whole in one compressed archive,
    from which its script takes each as it is opened.
    """

    def __init__(self) -> None:
        self._spent: Counter[str] = Counter()
        self._packed: list[str] = []

    def fold(self, section: str, brief: Markup, caller: Callable[[], Markup]) -> Markup:
        """For a template's `{% call %}`, whose body is the whole."""
        whole = caller()
        self._spent[section] += len(whole)
        if self._spent[section] <= PLAIN_BUDGET:
            return whole
        self._packed.append(formatting.printable(whole))
        return Markup('<div data-packed="{}">{}</div>').format(len(self._packed) - 1, brief)

    def archive(self) -> str:
        if not self._packed:
            return ""
        return base64.b64encode(gzip.compress(json.dumps(self._packed).encode(), 6, mtime=0)).decode()
