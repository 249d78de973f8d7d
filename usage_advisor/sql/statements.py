"""Each kind of statement: what it reads, writes and copies."""

import re
from dataclasses import dataclass, field, replace

from sqlglot import exp

from connectors.names import last_name, table_name
from usage_advisor.sql.expressions import read, spelled_name
from usage_advisor.sql.problems import NotUnderstood, Problem
from usage_advisor.sql.queries import define_ctes, resolve_query
from usage_advisor.sql.reads import Column, Lineage, Write, WriteKind
from usage_advisor.sql.relations import Field, Relation, opaque, sources_of
from usage_advisor.sql.scope import Scope, Source
from usage_advisor.sql.sources import add_source, find_tables, with_column_names
from usage_advisor.sql.trace import Trace

_CONTAINERS = ("SCHEMA", "DATABASE")
_ATTACHED_TO = re.compile(
    r"""\b(?:on\s|of\s|table\s*\()\s*(?:table\s+)?(?:[\w`"'$-]+\.)*[`"']?([\w$]+)""", re.I
)
_MAY_READ = re.compile(r"\b(from|stream|clone|call|copy)\b", re.IGNORECASE)


@dataclass
class Script:
    """The effects of a script's statements, as they run one after another."""

    trace: Trace
    reached: set[Column] = field(default_factory=set)  # by a result, or by a choice of rows
    writes: list[Write] = field(default_factory=list)
    copies: list[tuple[str, str]] = field(default_factory=list)
    lineage: Lineage | None = None

    def run(self, node: exp.Expr) -> None:
        scope = Scope(self.trace)
        if isinstance(node, exp.Query | exp.Values):
            result = self._deliver(resolve_query(node, scope))
            if self.trace.is_model:
                self.lineage = self.trace.lineage(result)
            return
        define_ctes(node, scope)
        match node:
            case exp.Create():
                self._create(node, scope)
            case exp.Insert() | exp.MultitableInserts():
                self._insert(node, scope)
            case exp.Update() | exp.Delete():
                self._update_or_delete(node, scope)
            case exp.Merge():
                self._merge(node, scope)
            case exp.Copy():
                self._copy(node, scope)
            case exp.Export():
                self._deliver(resolve_query(node.this, scope))
            case exp.Alter():
                self._swap_or_rename(node, scope)
            case exp.Use():
                self._use(node, scope)
            case exp.Drop():
                temporary = self.trace.temporary.items()
                self.trace.temporary = {t: r for t, r in temporary if last_name(t) != node.name}
            case exp.SetItem():
                self._set(node)
            case exp.Literal():
                self._keep_string(node.name)
            case exp.Command() if node.name.upper() == "CREATE":
                self._define(node)
            case _:
                raise NotUnderstood(Problem.UNPARSED)

    def forget_variables(self) -> None:
        """One that the script did not use is meant for a later statement."""
        trace = self.trace
        for name in trace.variables.keys() - trace.used_variables:
            self._keep_string(trace.variables[name])
        trace.variables, trace.used_variables = {}, set()

    def _set(self, node: exp.SetItem) -> None:
        if not node.this or node.name in self.trace.variables:
            self.forget_variables()
        if node.name == "@@dataset_id":
            self.trace.schema = node.expressions[0].name.lower()
        elif node.name == "@@dataset_project_id":
            self.trace.database = node.expressions[0].name.lower()
        elif node.this:
            self.trace.variables[node.name] = node.expressions[0].name

    def _deliver(self, result: Relation) -> Relation:
        selected = sources_of(result.fields)
        self.trace.uses["select"] |= selected
        self.reached |= selected | result.row_determining
        return result

    def _write(self, target: exp.Expr, kind: WriteKind, scope: Scope) -> list[str]:
        table = target.this if isinstance(target, exp.Schema) else target
        is_named = isinstance(table.this, exp.Identifier | exp.DynamicIdentifier)
        tables = find_tables(table, scope) if is_named else []  # else a stage or a file
        if not self._temporary(table, tables):
            self.writes += [Write(name, kind) for name in tables]
        return tables

    def _temporary(self, table: exp.Expr, found: list[str]) -> Relation | None:
        names = [*found[:1], *([] if table.args.get("db") else [table.name.lower()])]
        return next(filter(None, map(self.trace.temporary.get, names)), None)

    def _create(self, node: exp.Create, scope: Scope) -> None:
        if clone := node.args.get("clone"):
            copy, original = (self._object(n, node.kind, scope) for n in (node.this, clone.this))
            self.copies.append((copy, original))
            if node.kind == "TABLE":
                self.trace.tables.add(original)
                self._write(node.this, WriteKind.TABLE, scope)
            return
        is_temporary = node.find(exp.TemporaryProperty, exp.VolatileProperty)
        if node.kind == "FUNCTION" and is_temporary and self.trace.is_bigquery:  # part of this script alone
            scope.sources.append(Source(Relation([Field(p.name.lower()) for p in node.this.expressions])))
            self.reached |= read(node.expression, scope).sources
            return
        if node.kind not in ("TABLE", "VIEW", "MODEL"):
            self._define(node)
            return
        tables = self._write(node.this, WriteKind.VIEW if node.kind == "VIEW" else WriteKind.TABLE, scope)
        listed = node.this.expressions if isinstance(node.this, exp.Schema) else []
        names = [name for name in listed if isinstance(name, exp.Identifier | exp.ColumnDef)]
        result = Relation([Field(name.name.lower()) for name in names]) if names else opaque()
        if node.expression:
            session = self.trace.database, self.trace.schema
            if node.kind == "VIEW" and self.trace.is_snowflake and tables and tables[0].count(".") > 1:
                self.trace.database, self.trace.schema, _ = tables[0].split(".", 2)  # not the session's
            result = self._deliver(
                with_column_names(resolve_query(node.expression, scope), names, self.trace)
            )
            self.trace.database, self.trace.schema = session
            self.lineage = self.lineage or self.trace.lineage(result)
        elif like := node.find(exp.LikeProperty):
            self.trace.tables.update(originals := find_tables(like.this, scope))
            self.copies += [(table, original) for table in tables for original in originals]
        if is_temporary and tables:
            # BigQuery keeps it apart from the session's dataset, whose table of that name stays in sight.
            known_as = (*(() if self.trace.is_bigquery else tables), last_name(tables[0]))
            self.trace.temporary |= dict.fromkeys(known_as, replace(result, tables=(), ranges=()))

    def _define(self, node: exp.Expr) -> None:
        sql = node.sql(self.trace.dialect, comments=False)
        words = {name.lower() for name in _ATTACHED_TO.findall(sql)}
        self.trace.lookups |= words
        if _MAY_READ.search(sql) or any(map(self.trace.catalog.namesakes, words)):
            raise NotUnderstood(Problem.DEFINES_ROUTINE)

    def _insert(self, node: exp.Expr, scope: Scope) -> None:
        if query := node.args.get("source") or node.args.get("expression"):
            result = self._deliver(resolve_query(query, scope))
            self.trace.pin(result.fields)
            scope.sources.append(Source(result))
        for branch in node.expressions:  # INSERT ALL
            self._write(branch.this.this, WriteKind.ROWS, scope)
            for clause in filter(None, (branch.expression, branch.this.expression)):
                read(clause, scope)
        if isinstance(node, exp.Insert):
            tables = self._write(node.this, WriteKind.ROWS, scope)
            listed = [name.name.lower() for name in node.this.expressions]
            if old := self._temporary(node.this.this if listed else node.this, tables):
                self._fill(old, listed, scope.star())
                return
            self._pin_filled(tables, listed)

    def _pin_filled(self, tables: list[str], listed: list[str]) -> None:
        """The target is not read, yet the statement breaks if the target loses a column."""
        known = self.trace.catalog.tables
        self.trace.pinned |= {(t, name) for t in tables for name in listed or known.get(t) or ()}

    def _fill(self, old: Relation, listed: list[str], inserted: list[Field]) -> None:
        """A temporary table's columns come from what is inserted too."""
        added = dict(zip(listed or (f.name for f in old.fields), inserted, strict=False))
        fields = [
            replace(f, origins=f.origins | added[f.name].origins) if f.name in added else f
            for f in old.fields
        ]
        new = replace(old, fields=fields, key=())
        self.trace.temporary = {t: new if r is old else r for t, r in self.trace.temporary.items()}

    def _update_or_delete(self, node: exp.Expr, scope: Scope) -> None:
        target = node.this or node.args["tables"][0]
        self._write(target, WriteKind.ROWS, scope)
        self.reached |= add_source(target, scope)
        assigned = replace(scope, sources=scope.sources[:1])
        others = [node.args["from_"].this] if node.args.get("from_") else node.args.get("using") or []
        for other in others:
            self.reached |= add_source(other, scope)
        self._assign(node, assigned, scope)
        if where := node.args.get("where"):
            self._filter(where, scope)

    def _merge(self, node: exp.Merge, scope: Scope) -> None:
        self.reached |= add_source(node.args["using"], scope)
        incoming = scope.sources[0].relation
        if isinstance(node.args["using"], exp.Subquery):  # how dbt builds an incremental model on BigQuery
            self.lineage = self.lineage or self.trace.lineage(incoming)
        self._write(node.this, WriteKind.ROWS, scope)
        self.reached |= add_source(node.this, scope)
        target, source = (
            replace(scope, sources=scope.sources[-1:]),
            replace(scope, sources=scope.sources[:-1]),
        )
        self._filter(node.args["on"], scope)
        for when in node.args["whens"].expressions:
            action = when.args["then"]
            in_sight = scope if when.args.get("matched") else target if when.args.get("source") else source
            if condition := when.args.get("condition"):
                self._filter(condition, in_sight)
            is_insert = isinstance(action, exp.Insert)
            if is_insert and isinstance(action.this, exp.Tuple):
                read(action.this, target)
            elif is_insert or any(assignment.is_star for assignment in action.expressions):
                self.trace.pin(target.star())
            if is_insert and action.expression:
                self.reached |= read(action.expression, source).sources
            elif is_insert or any(assignment.is_star for assignment in action.expressions):
                self._deliver(incoming)  # INSERT ROW, UPDATE ALL BY NAME
            else:
                self._assign(action, target, in_sight)

    def _assign(self, node: exp.Expr, target: Scope, scope: Scope) -> None:
        for assignment in node.expressions:
            read(assignment.this, target)
            self.reached |= read(assignment.expression, scope).sources

    def _filter(self, condition: exp.Expr, scope: Scope) -> None:
        sources = read(condition, scope, is_predicate=True).sources
        self.trace.uses["filter"] |= sources
        self.reached |= sources

    def _copy(self, node: exp.Copy, scope: Scope) -> None:
        is_from = node.args.get("kind")  # COPY INTO a FROM b, rather than COPY a TO b
        for source in node.args.get("files") or () if is_from else [node.this]:
            table = source.this if isinstance(source, exp.Schema) else source
            if isinstance(table, exp.Table | exp.Query):
                self._deliver(resolve_query(table, scope))
        if is_from:
            listed = [name.name.lower() for name in node.this.expressions]
            self._pin_filled(self._write(node.this, WriteKind.ROWS, scope), listed)
        for parameter in node.args.get("params") or ():  # PARTITION BY
            self.trace.unplaced.update(column.name.lower() for column in parameter.find_all(exp.Column))

    def _swap_or_rename(self, node: exp.Alter, scope: Scope) -> None:
        for action in node.args["actions"]:
            if isinstance(action, exp.SwapTable | exp.AlterRename):
                old, new = (self._object(n, node.kind, scope) for n in (node.this, action.this))
                names = {new}
                if node.kind != "DATABASE" and len(action.this.parts) == 1:
                    # A bare new name stays beside the old one on BigQuery, but not on Snowflake.
                    names.add(table_name(old.rpartition(".")[0], action.this.name))
                self.copies += [(name, old) for name in sorted(names)]
                if isinstance(action, exp.SwapTable):
                    self.copies.append((old, new))

    def _object(self, node: exp.Expr, kind: str | None, scope: Scope) -> str:
        if kind not in _CONTAINERS or not isinstance(node, exp.Table):
            return find_tables(node, scope)[0]
        parts = _container(node, scope)
        return table_name(self.trace.database if kind == "SCHEMA" and len(parts) == 1 else None, *parts)

    def _use(self, node: exp.Use, scope: Scope) -> None:
        kind = node.text("kind").upper()
        parts = _container(node.this, scope) if node.this and kind in ("", *_CONTAINERS) else []
        if kind in ("", "DATABASE", "SCHEMA") and len(parts) == 2:
            self.trace.database, self.trace.schema = parts
        elif kind == "SCHEMA":
            self.trace.schema = parts[0]
        elif kind in ("", "DATABASE") and parts:
            self.trace.database, self.trace.schema = parts[0], "public"

    def _keep_string(self, text: str) -> None:
        """A variable may hold a table's name, or a whole query, for a later statement to use."""
        words = set(re.findall(r"[\w$]+", text.lower()))
        if len(words) <= 3 and " " not in text:
            self.trace.lookups |= words
            if any(map(self.trace.catalog.namesakes, words)):
                raise NotUnderstood(Problem.KEPT_IN_VARIABLE)
        elif {"select", "from"} <= words:
            raise NotUnderstood(Problem.BUILT_AT_RUN_TIME)


def _container(node: exp.Table, scope: Scope) -> list[str]:
    """The parts of a schema's or database's name."""
    dynamic = node.find(exp.DynamicIdentifier)
    return [part.name.lower() for part in (spelled_name(dynamic.this, scope) if dynamic else node.parts)]
