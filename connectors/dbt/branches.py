"""What the parts of a model that this compilation skipped could need, and of which tables.

A draft holds every branch at once, so no SQL parser can bind it. Its brackets still show which selects
there are and what each reads, and a word is needed of every table from which it could come.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from connectors.dbt.jinja.draft import Kind, Token
from connectors.dbt.jinja.values import THIS
from connectors.dbt.sketch import AGGREGATES, SET_OPERATIONS, Need, Sketch

_BEFORE_CONDITIONS = {"in", "exists", "=", "<", ">"}
_BEFORE_BRACKETS = {"and", "or", "on", "using", "where", "join", "in", *SET_OPERATIONS}
_POSITION = re.compile(r"\$\d+")


@dataclass(eq=False)
class _Select:
    """With all that is united with it."""

    outer: "_Select | None" = None
    is_cte: bool = False
    is_renamed: bool = False  # by a list of columns, as in `t (a, b)`
    places: list[int] = field(default_factory=list)  # of its own tokens
    inputs: list["_Input"] = field(default_factory=list)
    seen_inputs: set["_Input"] = field(default_factory=set)  # those that the compiled SQL shows
    aliases: dict[str, list["_Input"]] = field(default_factory=lambda: defaultdict(list))
    readers: list["_Select"] = field(default_factory=list)
    table_names: set[str] = field(default_factory=set)  # and aliases, also where `aliases` cannot place them


_Input = _Select | str  # or a node's id


class Branches(Sketch):
    """`unplaced` are the parents that no token names, which any gap may stand for."""

    def __init__(self, tokens: list[Token], unplaced: Iterable[str], is_balanced: bool) -> None:
        super().__init__(tokens)
        self.needs: dict[str, Need] = defaultdict(Need)
        self._sought: set[tuple[_Input, str, bool]] = set()
        self._ctes: dict[str, list[_Select]] = defaultdict(list)
        self._named = cache(self._items_by_name)
        self._spelled = cache(self._words_of)
        self._names_in = cache(lambda places: set().union(*map(self.names, places)))
        self._passes_on = cache(self._has_all_columns)
        self._tables: set[tuple[_Select, _Input]] = set()  # that have been added
        self._whole: set[_Input] = set()
        self._root = _Select()
        self._selects = [self._root]
        self._split(range(len(tokens)) if is_balanced else self._in_closed_brackets())
        for select in self._selects:
            self._link(select, list(unplaced))
        for select in self._selects:
            for place in select.places:
                if tokens[place].is_unseen:
                    self._add(select, place)

    def _in_closed_brackets(self) -> set[int]:
        """Where branches leave brackets open, only a select that stands alone within one can be told."""
        places = range(len(self.tokens))
        ctes = {
            self.text(place)
            for place in places
            if self.text(place + 1) == "as" and self.text(place + 2) == "("
        }
        found: set[int] = set()
        opened: list[int] = []
        for place, token in enumerate(self.tokens):
            reads_cte = token.text in ctes and self.text(place - 1) != "as"
            if token.follows_edge or token.kind is Kind.GAP or reads_cte:
                opened.clear()
            if token.text == "(":
                opened.append(place)
            elif token.text == ")" and opened:
                found.update(range(opened.pop(), place + 1))
        return found

    def _split(self, trusted: Container[int]) -> None:
        """Into selects, by the brackets in these places."""
        open_selects = [self._root]
        for place, token in enumerate(self.tokens):
            select = open_selects[-1]
            bracket = token.text if place in trusted else ""
            if bracket == ")" and len(open_selects) > 1:
                closed, select = open_selects.pop(), open_selects[-1]
                closed.is_renamed |= closed is not select and self._has_column_list(place + 1)
            elif bracket == "(":
                open_selects.append(self._opened(select, place))
            select.places.append(place)

    def _has_column_list(self, place: int) -> bool:
        alias = place + (self.text(place) == "as")
        is_alias = self.at(alias).kind is Kind.WORD and self.text(alias) not in _BEFORE_BRACKETS
        return is_alias and self.text(alias + 1) == "("

    def _opened(self, outer: _Select, place: int) -> _Select:
        is_renamed = (self.text(place - 2), self.text(place - 1)) == (")", "as")
        is_named = self.text(place - 1) == "as" and self.text(place - 3) in ("with", "recursive", ",")
        is_cte = is_named or is_renamed
        if not is_cte and self.text(place + 1) not in ("select", "with"):
            return outer
        self._selects.append(select := _Select(outer, is_cte, is_renamed))
        if is_cte and self.at(place - 2).kind is Kind.WORD and not self.at(place - 2).pattern:
            self._ctes[self.text(place - 2)].append(select)
        elif is_cte:  # under a name that is not known, anything may read it
            self._ctes[""].append(select)
        elif self.text(place - 1) not in _BEFORE_CONDITIONS:
            self._feed(select, outer)
        return select

    def _feed(self, source: _Input, select: _Select) -> None:
        if source is not select and source not in select.inputs:
            select.inputs.append(source)
            if isinstance(source, _Select):
                source.readers.append(select)

    def _link(self, select: _Select, unplaced: list[str]) -> None:
        places = [place for place in select.places if self._may_be_input(self.tokens[place])]
        for place in places:
            sources = self._sources_at(place)
            if self.at(place).kind is Kind.GAP:
                sources += unplaced
            for source in sources:
                self._feed(source, select)
            if not self.at(place).is_unseen and self.is_table(place):
                select.seen_inputs.update(sources)
            if sources and self.is_table(place) and self.at(place).kind is not Kind.GAP:
                alias = place + 1 + (self.text(place + 1) == "as")
                if not (self.at(place + 1).follows_edge or self.at(alias).follows_edge):
                    select.aliases[self.text(alias)] += sources
                select.aliases[self.text(place)] += sources
                select.table_names |= {self.text(place), self.text(alias)}
        if any(self._hides_table(place) for place in places):
            select.aliases.clear()
        for source in [*self._ctes.get("", ()), *(() if select.inputs else unplaced)]:
            self._feed(source, select)

    def _may_be_input(self, token: Token) -> bool:
        return bool(token.ids) or token.kind is Kind.GAP or token.text in self._ctes

    def _hides_table(self, place: int) -> bool:
        """A table that Jinja picks may take any alias."""
        token = self.at(place)
        is_picked = token.follows_edge or self.at(place + 1).follows_edge or token.kind is Kind.GAP
        return is_picked and self.is_table(place) and self.text(place + 1) not in ("where", ")", "")

    def _sources_at(self, place: int) -> list[_Input]:
        token = self.at(place)
        is_definition = self.text(place + 1) == "as" and self.text(place + 2) == "("
        return [*token.ids, *(() if is_definition or not token.text else self._ctes.get(token.text, ()))]

    def _add(self, select: _Select, place: int) -> None:
        for source in self._sources_at(place):
            is_new = self.is_table(place) or source not in select.seen_inputs
            if is_new and self.text(place + 1) != ".":
                self._add_table(select, source)
        if select.places and not self.at(select.places[0]).is_unseen:  # the select is there anyway
            self._add_reshaping(select, place)
        if self._compares(select, place):
            self._need_whole(select)
        self._need_rows(self._rows_at(select, place))
        self._add_column(select, place)

    def _rows_at(self, select: _Select, place: int) -> list[_Input]:
        """The inputs whose columns a token takes in unspelled, as `hash(*)` or `to_json(t)` do."""
        function, before, text, after = (self.text(place + step) for step in (-2, -1, 0, 1))
        is_argument = before in ("(", ",") and after in (")", ",")
        if text in ("natural", "pivot") or _POSITION.fullmatch(text) or (text == "*" and is_argument):
            return [] if (function, text) == ("count", "*") else select.inputs
        if self.is_table(place) and self._has_column_list(place + 1):
            return self._sources_at(place)
        is_starred_argument = before == "(" and (after, self.text(place + 2)) == (".", "*")
        if (is_argument or is_starred_argument) and self.at(place).kind is Kind.WORD:
            return select.inputs if text in select.table_names else []
        return []

    def _need_rows(self, sources: Iterable[_Input]) -> None:
        for source in sources:
            self._need_whole(source)

    def _add_column(self, select: _Select, place: int) -> None:
        is_qualified = self.text(place - 1) == "." and not self.at(place - 1).follows_edge
        sources = select.aliases.get(self.text(place - 2)) if is_qualified else None
        for name in self.names(place):
            for source in sources or self._in_sight(select):
                self._seek(source, name)

    def _in_sight(self, select: _Select) -> list[_Input]:
        """A select's own aliases and inputs, and those of the selects that it is correlated with."""
        found: list[_Input] = [select, *select.inputs]
        while select.outer and not select.is_cte:
            select = select.outer
            found += [select, *select.inputs]
        return found

    def _seek(self, source: _Input, name: str, is_skipped: bool = True) -> None:
        """Where skipped SQL spells the name, cutting the model's own column would take it away too."""
        pending = [(source, name)]
        while pending:
            source, name = pending.pop()
            if (source, name, is_skipped) in self._sought:
                continue
            self._sought.add((source, name, is_skipped))
            if isinstance(source, str):
                self.needs[source].names.add(name)
            else:
                if is_skipped:
                    self.needs[THIS].names.add(name)
                pending += [(source, word) for word in self._behind(source, name)]
                if self._may_pass_on(source, name):
                    pending += [(other, name) for other in source.inputs]
                if source.is_renamed and self._passes_on(source):
                    self._need_rows(source.inputs)

    def _may_pass_on(self, select: _Select, name: str) -> bool:
        spelled = self._spelled(select)
        return spelled is None or name in spelled or "*" in name

    def _words_of(self, select: _Select) -> set[str] | None:
        """None if it may give columns that it does not spell."""
        tokens = [self.tokens[place] for place in select.places]
        if self._passes_on(select) or any(
            token.kind is Kind.GAP or token.pattern or token.text == "*" for token in tokens
        ):
            return None
        words = (place for item in self._items(select) for place in item if self.at(place).kind is Kind.WORD)
        if any(self.text(place) in select.table_names and self.text(place + 1) != "." for place in words):
            return None  # a whole row
        return {word for token in tokens for word in (token.text, *token.words)}

    def _behind(self, select: _Select, name: str) -> set[str]:
        """The words of the items that a select calls by this name."""
        items = list(self._items(select)) if select.is_renamed else self._named(select).get(name, [])
        return set().union(*map(self._names_in, items))

    def _items_by_name(self, select: _Select) -> dict[str, list[range]]:
        """In a union, any item may stand under any name."""
        items = [item for item in self._items(select) if item]
        named: dict[str, list[range]] = defaultdict(list)
        for item in items:
            aliases = [place for place in item[1:] if self.text(place - 1) == "as"]
            for place in {*aliases, item[-1]}:
                named[self.text(place)].append(item)
        is_united = "union" in map(self.text, select.places)
        return dict.fromkeys(named, items) if is_united else named

    def _add_table(self, select: _Select, source: _Input) -> None:
        """The SQL around a table says what is read of it, as far as stars pass its columns on."""
        if (select, source) in self._tables:
            return
        self._tables.add((select, source))
        readers = [select]
        for reader in readers:
            for name in set().union(*map(self.names, reader.places)):
                self._seek(source, name, is_skipped=False)
            if self._passes_on(reader):
                if reader is self._root or any(self._compares(reader, p) for p in reader.places):
                    self._need_whole(source)
                readers += [other for other in reader.readers if other not in readers]

    def _has_all_columns(self, select: _Select) -> bool:
        is_written_by_macro = not any(self.text(place) == "select" for place in select.places)
        return is_written_by_macro or any(map(self.is_star, select.places))

    def _need_whole(self, source: _Input) -> None:
        sources = [source]
        for source in sources:
            if source in self._whole:
                continue
            self._whole.add(source)
            if isinstance(source, str):
                self.needs[source].is_total = True
                continue
            self.needs[THIS].is_total = True
            for place in source.places:
                self._add_column(source, place)
            if self._passes_on(source):
                sources += source.inputs

    def _compares(self, select: _Select, place: int) -> bool:
        """Whether the token makes whole rows of a star count, or their order."""
        is_distinct = self.text(place) == "distinct" and self.text(place - 1) == "select"
        is_set_operation = self.text(place) in SET_OPERATIONS and self.text(place - 1) != "*"
        return (is_distinct or is_set_operation) and any(map(self.is_star, select.places))

    def _add_reshaping(self, select: _Select, place: int) -> None:
        """A token may make the result depend on columns that it does not spell."""
        before, text, after = (self.text(place + step) for step in (-1, 0, 1))
        is_merging = text in SET_OPERATIONS and after != "all" and before != "*"
        if is_merging or (before, text) == ("select", "distinct"):
            self._need_whole(select)
        elif self.is_star(place):
            for source in select.inputs:
                self._add_table(select, source)
        elif before == "by" and (text.isdigit() or text == "all"):
            for item in self._items(select):
                if self.text(place - 2) != "group" or AGGREGATES.isdisjoint(map(self.text, item)):
                    self._add_item(select, item)

    def _add_item(self, select: _Select, item: range) -> None:
        if any(self.is_star(place) or self.at(place).kind is Kind.RELATION for place in item):
            self._need_whole(select)
        for place in item:
            self._add_column(select, place)
            self.needs[THIS].names |= self.at(place).words

    def _items(self, select: _Select) -> Iterator[range]:
        """The places of each item that it selects."""
        start, depth = None, 0
        for place in select.places:
            text = self.text(place)
            depth += (text == "(") - (text == ")")
            is_last = text in ("from", "union") and self.text(place - 1) != "distinct"
            if depth == 0 and start is not None and (is_last or text == ","):
                yield range(start, place)
                start = None if is_last else place + 1
            elif text == "select":
                start, depth = place + 1, 0
        if start is not None:
            yield range(start, select.places[-1] + 1)
