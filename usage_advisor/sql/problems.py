"""Why a statement was not understood."""

from enum import StrEnum, auto


class Problem(StrEnum):
    HIDDEN = auto()
    TRUNCATED = auto()
    TOO_LONG = auto()
    TOO_DEEP = auto()
    TOO_HARD = auto()
    UNPARSED = auto()
    UNRESOLVED = auto()
    BY_VARIABLE = auto()
    BUILT_AT_RUN_TIME = auto()
    OTHER_LANGUAGE = auto()
    SHARED = auto()
    UNEXPLAINED_NAME = auto()

    @property
    def in_words(self) -> str:
        """For showing it. Nothing may branch on these."""
        return _WORDS[self]


MAX_CHARACTERS = 2_000_000
MAX_NESTING = 200
CELL_LIMITS = (range(32_757, 32_768),)  # lengths at which Excel has probably cut a text

_WORDS = {
    Problem.HIDDEN: "the log hides its text",
    Problem.TRUNCATED: "cut short by the warehouse's log or a spreadsheet",
    Problem.TOO_LONG: f"longer than {MAX_CHARACTERS:,} characters",
    Problem.TOO_DEEP: f"nested more than {MAX_NESTING} deep",
    Problem.TOO_HARD: "takes the parser too long, or nests too deeply for it",
    Problem.UNPARSED: "syntax that the parser does not know",
    Problem.UNRESOLVED: "syntax that the resolver does not know",
    Problem.BY_VARIABLE: "a table or column is named by a variable",
    Problem.BUILT_AT_RUN_TIME: "runs SQL that is built at run time",
    Problem.OTHER_LANGUAGE: "holds code in a language other than SQL",
    Problem.SHARED: "shares a table with another account",
    Problem.UNEXPLAINED_NAME: "names a table in a way that the resolver cannot explain",
}


class NotUnderstood(Exception):
    def __init__(self, problem: Problem):
        self.problem = problem
