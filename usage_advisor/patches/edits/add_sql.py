"""Adds columns to a model's SQL without changing its rows."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from sqlglot import TokenType, exp

from connectors.project import Node
from connectors.text_edits import Edit, line_end, line_start
from usage_advisor.patches.edits import select_list
from usage_advisor.patches.edits.sql_style import Ending, SqlStyle
from usage_advisor.patches.edits.widening import passes_on
from usage_advisor.patches.errors import Declined
from usage_advisor.patches.source import template
from usage_advisor.patches.source.models import Models
from usage_advisor.patches.source.outputs import Input, Output, Outputs, is_lone_star, own_nodes
from usage_advisor.patches.source.rendering import Rendering
from usage_advisor.sql import names

Planned = tuple[list[Edit], exp.Query]
_LONG_ITEM = 60  # characters


class _Origin(NamedTuple):
    via: Input
    column: str


class _Step(NamedTuple):
    """A select that passes on a column of one of its inputs."""

    select: exp.Select
    via: Input
    column: str


def carry(
    models: Models, outputs: Outputs, source: Node, on: Sequence[tuple[str, str]], columns: Mapping[str, str]
) -> Planned:
    """Selects the columns all the way up from the very read of `source` that gives the model its key.

    Without a key, from the one read that gives it any column.
    """
    additions: list[tuple[exp.Select, list[exp.Expr]]] = []
    for step in reversed(_way_from(models, outputs, source, on)):
        missing = _not_shown(outputs, step, columns.keys())
        qualifier = _qualifier(outputs, step.select, step.via)
        added = [names.identifier(columns[name], models.dialect) for name in columns if name in missing]
        additions.append((step.select, [exp.column(name, qualifier) for name in added]))
    return _appended(outputs.rendering, additions)


def _way_from(models: Models, outputs: Outputs, source: Node, on: Sequence[tuple[str, str]]) -> list[_Step]:
    tree, copies = outputs.rendering.tree, {}
    for name in filter(None, (out.name for out in outputs.of(tree))):
        path = list(_path_of(outputs, tree, name))
        table = path[-1].via.node if path and not path[-1].via.query else None
        if isinstance(table, exp.Table) and models.at(table) is source:
            copies[name, path[-1].column] = path
    leading = [copies.get(pair, []) for pair in on or copies]
    if not all(leading) or len({tuple(step.via for step in path) for path in leading}) != 1:
        raise Declined(f"its key does not come straight from one read of `{source.name}`")
    return leading[0]


def _not_shown(outputs: Outputs, step: _Step, columns: Set[str]) -> Set[str]:
    """Those that a select on the way must name, once its input has them."""
    select, via = step.select, step.via
    _check_plain(select)
    new = columns - {out.name for out in outputs.offered(via)}
    if new and via.query and len(outputs.readers(via.query)) > 1:
        raise Declined("another select would gain the column too")
    shown = [out for out in outputs.of(select) if out.name in columns]
    if any(_origin(outputs, select, out) != (via, out.name) for out in shown):
        raise Declined("a select on the way has another column of that name")
    missing = columns - {out.name for out in shown}
    return missing - new if new and passes_on(outputs, select, via, new) else missing


def calculate(outputs: Outputs, item: exp.Expr) -> Planned:
    """Adds a calculation to the last select but a bare `select *`, if that passes on what it needs."""
    select, item = outputs.rendering.tree, item.copy()
    if not isinstance(select, exp.Select):
        raise Declined("it ends in a union")
    if inner := outputs.behind_star(select):
        with suppress(Declined):
            return _calculate_in(outputs, inner, item.copy())
    return _calculate_in(outputs, select, item)


def _calculate_in(outputs: Outputs, select: exp.Select, item: exp.Expr) -> Planned:
    _check_plain(select)
    for column in list(item.find_all(exp.Column)):
        found = [out for out in outputs.of(select) if out.name == column.name.lower()]
        if len(found) != 1 or not (origin := _origin(outputs, select, found[0])):
            raise Declined(f"its last select computes `{column.name}`")
        via, name = origin
        stored = next(out.stored for out in outputs.offered(via) if out.name == name)
        column.set("this", names.identifier(stored, outputs.rendering.dialect))
        column.set("table", _qualifier(outputs, select, via))
    if any(isinstance(node, exp.Column) and node.name == item.alias.lower() for node in own_nodes(select)):
        raise Declined("its last select uses that name")
    return _appended(outputs.rendering, [(select, [item])])


def closing_cte(outputs: Outputs) -> str | None:
    """The `final` of a model that ends in `select * from final`, with no comment or Jinja there."""
    tree = outputs.rendering.tree
    if not (isinstance(tree, exp.Select) and tree.ctes and is_lone_star(tree)):
        return None
    [source] = outputs.inputs(tree)
    is_last = re.search(
        rf"(?i)\)\s*select\s+\*\s+from\s+{re.escape(source.alias)}\s*$", outputs.rendering.text
    )
    return source.alias if is_last and source.query and source.is_plain else None


def extend(models: Models, outputs: Outputs, style: SqlStyle, base: str, ending: Ending) -> Planned:
    """Puts the `ending` after the model's query, which is the CTE `base` already or becomes it."""
    rendering = outputs.rendering
    is_wrapped = closing_cte(outputs) != base
    inner = rendering.tree.copy()
    clause = inner.args.get("with_") or exp.With()
    inner.set("with_", None)
    if is_wrapped:
        clause.append("expressions", exp.CTE(this=inner, alias=exp.TableAlias(this=exp.to_identifier(base))))
    ctes, last = ending(models.relation_of)
    meant = _parsed(f"with {', '.join(ctes)} {last}" if ctes else last, rendering.dialect)
    clause.set("expressions", [*clause.expressions, *meant.ctes])
    meant.set("with_", clause)
    ctes, last = ending(lambda ref: f"{{{{ {ref} }}}}")
    tail = "".join(style.between_ctes + cte for cte in ctes) + f"\n\n{last}"
    return (_wrapped(rendering, style, base, tail) if is_wrapped else _continued(rendering, tail)), meant


def _continued(rendering: Rendering, tail: str) -> list[Edit]:
    """In place of the closing `select *`."""
    first = _after_ctes(rendering)
    _, start = rendering.span(first - 1)
    _, end = rendering.span(len(rendering.tokens) - 1)
    return [Edit(start, end, tail.rstrip("\n"))]


def _wrapped(rendering: Rendering, style: SqlStyle, name: str, tail: str) -> list[Edit]:
    text, ctes, gap = rendering.text, rendering.tree.ctes, "\n" * style.padded
    first = _after_ctes(rendering) if ctes else 0
    start, _ = rendering.span(first, len(rendering.tokens) - 1)
    starts_line = not text[line_start(text, start) : start].strip()
    start = line_start(text, start) if starts_line else start
    lead = "with " if not ctes else ", " if style.leading_commas else ""
    edits = [Edit(start, start, style.cased(f"{lead}{name} as (\n{gap}"))]
    if not lead:
        _, end = rendering.span(first - 1)
        edits.append(Edit(end, end, ", " if end == start or line_end(text, end) > start else ","))
    if starts_line and not any("\n" in token.text for token in rendering.tokens[first:]):
        opening = edits[0].text + style.indent
        lines = (start + found.end() for found in re.finditer(r"\n(?=[ \t]*\S)", text[start:]))
        edits = [Edit(start, start, opening), *edits[1:], *(Edit(at, at, style.indent) for at in lines)]
    ending = "" if text.endswith("\n") else "\n"
    return [*edits, Edit(len(text), len(text), f"{ending}{gap}){tail}")]


def _after_ctes(rendering: Rendering) -> int:
    index = 0
    while rendering.kind(index):
        if rendering.kind(index) is TokenType.L_PAREN:
            index = rendering.closing(index)
            if rendering.kind(index + 1) not in (TokenType.COMMA, TokenType.ALIAS):
                break
        index += 1
    return index + 1


def _path_of(outputs: Outputs, query: exp.Query, name: str) -> Iterator[_Step]:
    """The selects that pass a column up unchanged, from the outermost down, as far as they do."""
    found = [out for out in outputs.of(query) if out.name == name]
    if isinstance(query, exp.Select) and len(found) == 1 and (origin := _origin(outputs, query, found[0])):
        yield _Step(query, *origin)
        if origin.via.query:
            yield from _path_of(outputs, origin.via.query, origin.column)


def _origin(outputs: Outputs, select: exp.Select, output: Output) -> _Origin | None:
    """That of which an output is a plain copy."""
    if output.via and output.name:
        return _Origin(output.via, output.name)
    column = output.item.unalias() if output.item else None
    if not isinstance(column, exp.Column):
        return None
    sources = outputs.sources_of(select, column)
    return _Origin(sources[0], column.name) if len(sources) == 1 else None


def _check_plain(select: exp.Select) -> None:
    if select.args.get("distinct") or select.args.get("group"):
        raise Declined("a select on the way groups its rows")


def _qualifier(outputs: Outputs, select: exp.Select, via: Input) -> exp.Identifier | None:
    is_alone = len(outputs.inputs(select)) == 1
    if is_alone and not select.expressions[-1].unalias().text("table"):
        return None
    if not (qualifier := via.qualifier(outputs.rendering)) and not is_alone:
        raise Declined("it joins a table that has no alias")
    return qualifier


def _appended(rendering: Rendering, additions: list[tuple[exp.Select, list[exp.Expr]]]) -> Planned:
    edits: list[Edit] = []
    style = SqlStyle.of(rendering.text)
    meant, twins = rendering.copy_of_tree()
    for select, items in additions:
        if written := [style.cased(_laid_out(item, style, rendering.dialect)) for item in items]:
            edits += select_list.append(rendering, select, written)
            for item in _parsed(template.escaped(f"select {', '.join(written)}"), rendering.dialect).selects:
                twins[id(select)].append("expressions", item)
    return edits, meant


def _laid_out(item: exp.Expr, style: SqlStyle, dialect: str) -> str:
    """A long CASE has a line for each branch."""
    text, case = names.sql(item, dialect), item.unalias()
    if not isinstance(case, exp.Case) or case.this or len(case.args["ifs"]) < 2 or len(text) <= _LONG_ITEM:
        return text
    sql = partial(names.sql, dialect=dialect)
    lines = [f"when {sql(branch.this)} then {sql(branch.args['true'])}" for branch in case.args["ifs"]]
    lines += [f"else {sql(default)}"] if (default := case.args.get("default")) else []
    return "\n".join(["case", *(style.indent + line for line in lines), f"end as {sql(item.args['alias'])}"])


def _parsed(sql: str, dialect: str) -> exp.Query:
    return Rendering(sql, {}, lambda _: "{", dialect).tree
