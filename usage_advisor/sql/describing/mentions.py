"""Every word, and every routine: what a tree mentions or calls that binding it did not account for."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from sqlglot import exp

from connectors.names import routine_name
from usage_advisor.sql.binding.search import nodes_of
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.problems import NotUnderstood, Problem

_WORD = re.compile(r"[\w$]+")
_QUOTED = re.compile(r'["`]([^"`.]+)["`]')
# A regular expression with a slash and no blank, which is neither SQL nor a pattern of tables' names.
_PATTERN_OF_URLS = re.compile(r"(?=.*/)(?!.*/\*)(?=.*(\(\?|\[\w-\w|\\d))\S+")
_STRINGS = (exp.Literal, exp.RawString, exp.ByteString, exp.National, exp.UnicodeString)
_NAMES = {exp.Table, exp.Anonymous, exp.DynamicIdentifier, exp.DataType}
_VARIABLES = (exp.Column, exp.Parameter, exp.Placeholder)
_NOT_READ = (exp.Lock, exp.Reference)  # FOR UPDATE OF t; a foreign key, which only pins its columns


class Mentions:
    def __init__(self, trace: Trace):
        self.routines: set[str] = set()
        self.names_a_table = False  # a known one, in a way that nothing explains
        self._trace = trace

    def note_tree(self, tree: exp.Expr) -> None:
        for node in nodes_of(tree, _NAMES):
            if isinstance(node, exp.Table):
                self._note_table(node)
            elif isinstance(node, exp.DataType):
                self._note_type(node)
            elif isinstance(node, exp.Anonymous) or node.expressions:
                self._note_function(node)

    def note_unread(self, texts: Iterable[str]) -> None:
        """Names, or strings that may hold some."""
        for text in map(str.lower, texts):
            words = {*_WORD.findall(text), *_QUOTED.findall(text), text.rpartition(".")[2][:255]}
            words = {word for word in words if not word.endswith("*")}
            self._trace.lookups |= words
            self.names_a_table |= any(map(self._trace.catalog.namesakes, words))

    def note_call(self, parts: list[str], is_procedure: bool = False) -> bool:
        """Says whether what is called might read a table that its arguments name."""
        syntax, name, is_bare = self._trace.syntax, ".".join(parts), len(parts) == 1
        if is_bare and syntax.routines_need_schema:
            return is_procedure
        wanted = [*parts[:-1], routine_name(parts[-1])]
        if known := self._known(wanted):
            self.routines.update(known)
        elif self._is_value_function(name) and not (is_procedure and is_bare):
            return False
        elif _matches(syntax.reading_functions + syntax.query_functions, name):
            pass
        elif syntax.value_functions or is_procedure or not is_bare:  # else there is no telling a built-in
            session = self._trace.session
            self.routines.add(wanted[0] if is_bare and not session.schemas else session.completed(wanted))
        return True

    def _known(self, parts: list[str]) -> list[str]:
        trace = self._trace
        trace.lookups.add(parts[-1])
        return [found for found in trace.session.find(parts, trace.catalog) if found in trace.catalog.tables]

    def _is_value_function(self, name: str) -> bool:
        parser = self._trace.dialect.parser_class
        is_sqlglots = name.upper() in parser.FUNCTIONS or name.upper() in parser.FUNCTION_PARSERS
        return is_sqlglots or _matches(self._trace.syntax.value_functions, name)

    def _note_table(self, node: exp.Table) -> None:
        is_named = isinstance(node.this, exp.Identifier | exp.Dot)
        if is_named and id(node) not in self._trace.explained and not node.find_ancestor(*_NOT_READ):
            self.note_unread([node.name])

    def _note_type(self, node: exp.DataType) -> None:
        """A table is a type too, as in `null::marts.orders`."""
        if isinstance(name := node.args.get("kind"), exp.Dot):
            self.note_unread([name.name])

    def _note_function(self, call: exp.Expr) -> None:
        syntax, parts = self._trace.syntax, _function_name(call)
        if call.expressions and call.expressions[0].name == syntax.search_path_setting:
            self._trace.session.schemas = []  # `set_config('search_path', ...)`
        if not (parts and self.note_call(parts)):
            return
        self.note_unread(self._handed(call))
        if _matches(syntax.query_functions, ".".join(parts)) and call.find(*_VARIABLES):
            raise NotUnderstood(Problem.BUILT_AT_RUN_TIME)

    def _handed(self, call: exp.Expr) -> Iterator[str]:
        """The strings among its arguments, and the names there that are no column's."""
        trace = self._trace
        for node in call.walk(prune=lambda inner: isinstance(inner, exp.Predicate | exp.Query)):
            is_string = isinstance(node, _STRINGS) and not node.is_number
            is_unplaced = isinstance(node, exp.Column) and node.name.lower() in trace.unplaced
            is_explained = id(node) in trace.explained or (
                is_string and _PATTERN_OF_URLS.fullmatch(node.name)
            )
            if (is_string or is_unplaced) and not is_explained:
                yield node.name


def _function_name(call: exp.Expr) -> list[str]:
    """Empty for a method of a value or of a model."""
    qualifiers = _qualifiers(call)
    if isinstance(call.parent, exp.ModelAttribute) or not all(
        isinstance(q, exp.Identifier) for q in qualifiers
    ):
        return []
    return ".".join(part.name for part in (*qualifiers, call)).lower().replace('"', "").split(".")


def _qualifiers(call: exp.Expr) -> list[exp.Expr]:
    around = call.parent
    if isinstance(around, exp.Table) and call.arg_key == "this":
        return [part for part in around.parts if isinstance(part, exp.Identifier)]
    if isinstance(around, exp.Dot) and call.arg_key == "expression":
        owner = around.this.to_dot() if isinstance(around.this, exp.Column) else around.this
        return [node for node in owner.dfs() if not isinstance(node, exp.Dot)]
    return []


def _matches(patterns: tuple[str, ...], name: str) -> bool:
    return _compiled(patterns).fullmatch(name) is not None


@cache
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(patterns))
