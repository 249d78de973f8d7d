"""How a platform's SQL departs from what sqlglot's dialect already says."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Syntax:
    """The defaults are standard SQL."""
