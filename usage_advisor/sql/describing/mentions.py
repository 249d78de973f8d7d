"""Every word, and every routine: what a tree mentions or calls that binding it did not account for."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from sqlglot import exp

from connectors.names import TableName, routine_name
from usage_advisor.sql.binding.trace import Trace

_WORD = re.compile(r"[\w$]+")
_QUOTED = re.compile(r'["`]([^"`.]+)["`]')
_STRINGS = (exp.Literal, exp.RawString, exp.ByteString, exp.National, exp.UnicodeString)
_NOT_READ = (exp.Lock, exp.Reference)  # FOR UPDATE OF t; a foreign key, which only pins its columns


class Mentions:
    def __init__(self, trace: Trace):
        self.routines: set[str] = set()
        self.names_a_table = False  # a known one, in a way that nothing explains
        self._trace = trace

    def note_tree(self, tree: exp.Expr) -> None:
        for node in tree.find_all(exp.Table, exp.Anonymous, exp.AnonymousAggFunc):
            if not isinstance(node, exp.Table):
                self._note_function(node)
            elif id(node) not in self._trace.explained and not node.find_ancestor(*_NOT_READ):
                self.note_unread([node.name] if isinstance(node.this, exp.Identifier | exp.Dot) else [])

    def note_unread(self, texts: Iterable[str]) -> None:
        """Names, or strings that may hold some."""
        for text in map(str.lower, texts):
            words = {*_WORD.findall(text), *_QUOTED.findall(text), text.rpartition(".")[2][:255]}
            words = {word for word in words if not word.endswith("*")}
            self._trace.lookups |= words
            self.names_a_table |= any(map(self._trace.catalog.namesakes, words))

    def note_call(self, parts: list[str], is_procedure: bool = False) -> bool:
        """Says whether what is called might read a table that its arguments name."""
        trace, name = self._trace, ".".join(parts)
        if len(parts) == 1 and trace.syntax.routines_need_schema:
            return is_procedure
        wanted = [*parts[:-1], routine_name(parts[-1])]
        trace.lookups.add(wanted[-1])
        if known := [
            found for found in trace.session.find(wanted, trace.catalog) if found in trace.catalog.tables
        ]:
            self.routines.update(known)
            return True
        is_value_function = _matcher(trace.syntax.value_functions).fullmatch(name) or self._is_sqlglots(name)
        if is_value_function and not (is_procedure and len(parts) == 1):
            return False
        if not _matcher(trace.syntax.reading_functions).fullmatch(name):
            self.routines.add(self._qualified(wanted))
        return True

    def _qualified(self, parts: list[str]) -> str:
        session = self._trace.session
        return (
            session.completed(parts)
            if session.schemas or len(parts) > 1
            else str(TableName(None, None, parts[0]))
        )

    def _is_sqlglots(self, name: str) -> bool:
        parser = self._trace.dialect.parser_class
        return name.upper() in parser.FUNCTIONS or name.upper() in parser.FUNCTION_PARSERS

    def _note_function(self, call: exp.Expr) -> None:
        parts = _function_name(call)
        if call.expressions and call.expressions[0].name == self._trace.syntax.search_path_setting:
            self._trace.session.schemas = []  # `set_config('search_path', ...)`
        if parts and self.note_call(parts):
            self.note_unread(self._handed(call))

    def _handed(self, call: exp.Expr) -> Iterator[str]:
        """The strings among its arguments, and the names there that are no column's."""
        trace = self._trace
        for node in call.walk(prune=lambda inner: isinstance(inner, exp.Predicate | exp.Query)):
            is_string = isinstance(node, _STRINGS) and not node.is_number
            is_unplaced = isinstance(node, exp.Column) and node.name.lower() in trace.unplaced
            if (is_string or is_unplaced) and id(node) not in trace.explained:
                yield node.name


def _function_name(call: exp.Expr) -> list[str]:
    """Empty for a method of a value or of a model."""
    around = call.parent
    qualifiers: list[exp.Expr] = []
    if isinstance(around, exp.Table) and call.arg_key == "this":
        qualifiers = [part for part in around.parts if isinstance(part, exp.Identifier)]
    elif isinstance(around, exp.Dot | exp.ModelAttribute) and call.arg_key == "expression":
        owner = around.this
        qualifiers = list(owner.parts) if isinstance(owner, exp.Dot | exp.Column) else [owner]
        if isinstance(around, exp.ModelAttribute) or not all(
            isinstance(q, exp.Identifier) for q in qualifiers
        ):
            return []
    return ".".join(part.name for part in (*qualifiers, call)).lower().split(".")


@cache
def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(patterns))
