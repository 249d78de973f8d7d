"""How a team lays out its SQL, and new SQL that is laid out likewise."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from usage_advisor.patches.source import template

_NOT_CODE = re.compile(r"\{#.*?#\}|\{%.*?%\}|--[^\n]*|/\*.*?\*/", re.DOTALL)
_KEPT_OR_WORD = re.compile(
    r"""\{\{.*?\}\} | '(?:[^'\\]|\\.)*' | "[^"]*" | `[^`]*`  # Jinja, strings and quoted names
    | (?<!:)[.:]\w+ | \w+(?=\.)  # the parts of a path
    | (?P<word>\w+)(?P<call>\()?""",
    re.DOTALL | re.VERBOSE,
)
# None can be a column's name without quotes, so their case never shows in a result.
_KEYWORDS = {
    *("select", "from", "where", "group", "by", "order", "having", "with", "as", "on", "using", "left"),
    *("inner", "join", "union", "all", "distinct", "and", "or", "not", "in", "is", "null", "true", "false"),
    *("like", "ilike", "between", "case", "when", "then", "else", "end"),
}
_IMPORT = re.compile(r"\bas\s*\(\s*select\s+\*\s+from\s+\{\{[^}]*\}\}\s*\)", re.IGNORECASE)
_LAST_STAR = re.compile(r"\)\s*select\s+\*\s+from\s+(\w+)\s*$", re.IGNORECASE)


@dataclass(frozen=True)
class Read:
    """A model in a FROM. All but the first are joined."""

    ref: str  # `Node.ref`
    alias: str  # as SQL. It stands for the same model throughout, and may be a CTE's name
    on: str = ""
    join: str = "left join"
    numbering: str = ""  # a select item that its rows gain first, in a CTE


@dataclass(frozen=True)
class Select:
    """Its parts are SQL with keywords in lower case, and no Jinja. Qualify columns if it has joins."""

    items: Sequence[str]
    reads: Sequence[Read]
    clauses: Sequence[str] = ()  # such as "group by 1, 2"


# Given how to write a `Node.ref`, some CTEs and the last select.
Ending = Callable[[Callable[[str], str]], tuple[list[str], str]]


@dataclass(frozen=True)
class SqlStyle:
    upper_keywords: bool = False
    upper_functions: bool = False
    leading_commas: bool = False
    indent: str = "    "
    imports: bool = False  # each `ref` has a CTE of its own
    final: str | None = None  # the CTE of a closing `select * from final`
    padded: bool = True  # a CTE's brackets have blank lines inside them
    lone_with: bool = False  # `with` has a line to itself
    spaced: bool = False  # a blank line comes between a list of items and its `from`

    @staticmethod
    @lru_cache(maxsize=32)
    def of(*sources: str) -> "SqlStyle":
        """What most of these models do."""
        texts = [_NOT_CODE.sub("", source) for source in sources]
        code = "\n".join(texts)

        def prevails(pattern: str, over: str) -> bool:
            return len(re.findall(pattern, code, re.M)) > len(re.findall(over, code, re.M))

        finals = Counter(found[1] for text in texts if (found := _LAST_STAR.search(text)))
        margins = Counter(re.findall(r"^(?:\S.*\(|select|SELECT)[ \t]*\n+([ \t]+)\w", code, re.M))
        upper_keywords = prevails(r"\b(SELECT|FROM)\b", r"\b(select|from)\b")
        upper, lower = r"(?<![\w.])[A-Z_]{3,}\(", r"(?<![\w.])(?<!\{ )(?<!\{)[a-z_]{3,}\("
        return SqlStyle(
            upper_keywords=upper_keywords,
            upper_functions=not prevails(lower, upper) if upper_keywords else prevails(upper, lower),
            leading_commas=prevails(r"^[ \t]*,", r",[ \t]*$"),
            indent=max(margins, key=margins.__getitem__, default="    "),
            imports=2 * sum(bool(_IMPORT.search(text)) for text in texts) > len(texts),
            final=_final_name(finals) if 2 * finals.total() > len(texts) else None,
            padded=not prevails(r"(?i:\bas) \([ \t]*\n[ \t]*\S", r"(?i:\bas) \([ \t]*\n[ \t]*\n"),
            lone_with=prevails(r"^(?i:with)[ \t]*$", r"^(?i:with) +\w"),
            spaced=prevails(r"\n\n[ \t]*(?i:from)\b", r"\S[ \t]*\n[ \t]*(?i:from)\b"),
        )

    def model(self, *selects: Select) -> str:
        """The text of a new model. Several selects are put together with UNION ALL."""
        refs = {read.alias: read.ref for select in selects for read in select.reads if self.imports}
        ctes = {alias: f"select * from {{{{ {ref} }}}}\n" for alias, ref in refs.items()}
        for read in (read for select in selects for read in select.reads if read.numbering):
            ctes[read.alias] = self.select(["*", read.numbering], f"{{{{ {read.ref} }}}}")
        body = "\nunion all\n\n".join(map(self._select, selects))
        if self.final and self.final not in ctes:
            ctes[self.final], body = body, f"select * from {self.final}\n"
        if ctes:
            opening = "with\n\n" if self.lone_with else "with "
            listed = self.between_ctes.join(self.cte(name, sql) for name, sql in ctes.items())
            body = f"{opening}{listed}\n\n{body}"
        return self.cased(body)

    def ending(self, base: str, select: Select, final: str, taken: Container[str]) -> Ending:
        """Of a model that is extended: `select` joins its reads to the CTE `base`."""

        def write(table_of: Callable[[str], str]) -> tuple[list[str], str]:
            ctes, joins = [], []
            for read in select.reads:
                table = f"{table_of(read.ref)} as {read.alias}"
                if self.imports and read.alias not in taken:
                    ctes.append(self.cte(read.alias, self.cased(f"select * from {table_of(read.ref)}\n")))
                    table = read.alias
                joins.append(self.join(table, read.on))
            last = self.select(select.items, base, *joins)
            if self.final:
                return [*ctes, self.cte(final, last)], self.cased(f"select * from {final}\n")
            return ctes, last

        return write

    def select(self, items: Iterable[str], source: str, *clauses: str) -> str:
        """`source` and `clauses` are Jinja already; the items are only SQL."""
        separator = f"\n{self.indent}, " if self.leading_commas else f",\n{self.indent}"
        listed = self.indent + separator.join(map(template.escaped, items)) + "\n" * self.spaced
        return self.cased("\n".join(["select", listed, f"from {source}", *clauses]) + "\n")

    def join(self, table: str, on: str, kind: str = "left join") -> str:
        return f"{kind} {table}\n{self.indent}on {template.escaped(on)}"

    def cte(self, name: str, sql: str) -> str:
        gap, is_flat = "\n" * self.padded, not any("\n" in kept[0] for kept in _KEPT_OR_WORD.finditer(sql))
        return f"{name} {self.cased('as')} (\n{gap}{textwrap.indent(sql, self.indent * is_flat)}{gap})"

    @property
    def between_ctes(self) -> str:
        return "\n\n, " if self.leading_commas else ",\n\n"

    def cased(self, sql: str) -> str:
        """Of SQL whose keywords and functions are in lower case."""

        def case(found: re.Match[str]) -> str:
            is_function = found["call"] and self.upper_functions
            is_upper = self.upper_keywords if found["word"] in _KEYWORDS else is_function
            return found[0].upper() if is_upper else found[0]

        return _KEPT_OR_WORD.sub(case, sql)

    def _select(self, select: Select) -> str:
        first, *others = select.reads
        is_named = bool(others) or any(f"{first.alias}." in sql for sql in (*select.items, *select.clauses))
        joins = [self.join(self._table(read), read.on, read.join) for read in others]
        return self.select(
            select.items, self._table(first, is_named), *joins, *map(template.escaped, select.clauses)
        )

    def _table(self, read: Read, is_named: bool = True) -> str:
        if self.imports or read.numbering:
            return read.alias
        return f"{{{{ {read.ref} }}}}" + (f" as {read.alias}" if is_named else "")


def _final_name(names: Counter[str]) -> str:
    """Where each model names its last CTE for what it does, there is none to copy."""
    name, uses = names.most_common(1)[0]
    return name if 2 * uses > names.total() and (uses > 1 or "final" in name.lower()) else "final"
