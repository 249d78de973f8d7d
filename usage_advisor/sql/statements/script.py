"""Running a script's steps, one after another."""

from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from connectors.names import TableName, routine_name
from usage_advisor.sql.binding.queries import resolve_query
from usage_advisor.sql.binding.scope import Scope
from usage_advisor.sql.binding.tables import find_tables, lower_name, new_table
from usage_advisor.sql.binding.trace import Trace
from usage_advisor.sql.describing.mentions import Mentions
from usage_advisor.sql.describing.purpose import purpose_of
from usage_advisor.sql.parsing import steps
from usage_advisor.sql.problems import NotUnderstood, Problem
from usage_advisor.sql.reads import Purpose, Write, WriteKind
from usage_advisor.sql.statements import changing, creating


class Script:
    """A step that is not understood does not stop it: the others still show what is written and called."""

    def __init__(self, trace: Trace):
        self.trace = trace
        self.mentions = Mentions(trace)
        self.trees: list[exp.Expr] = []  # kept alive, since the trace knows nodes by their ids
        self.purposes: set[Purpose] = set()
        self._problem: Problem | None = None

    @property
    def problem(self) -> Problem | None:
        return self._problem or (Problem.UNEXPLAINED_NAME if self.mentions.names_a_table else None)

    def run(self, script: Iterable[steps.Step]) -> None:
        try:
            for step in script:
                self._attempt(step)
        except RecursionError:
            self._problem = Problem.TOO_HARD
        except Exception:  # sqlglot's trees take forms that no list foresees, and one must not end the run
            self._problem = self._problem or Problem.UNRESOLVED
        self._forget_variables()

    def _attempt(self, step: steps.Step) -> None:
        try:
            self._step(step)
        except NotUnderstood as error:
            self._problem = self._problem or error.problem

    def _step(self, step: steps.Step) -> None:
        match step:
            case steps.Parsed():
                self._parsed(step)
            case steps.Failed():
                raise NotUnderstood(step.problem)
            case steps.Unread():
                self.mentions.note_unread(step.texts)
            case steps.Spelled():
                self._spelled(step)
            case steps.Call():
                self.mentions.note_call(step.name, step.is_procedure)
            case steps.Definition():
                self._define(step)
            case steps.Assignment():
                self._assign(step)
            case steps.Renaming():
                creating.rename(step, self.trace)
            case steps.Dropping():
                self.trace.session.drop_temporary(step.name)

    def _parsed(self, step: steps.Parsed) -> None:
        trace, tree = self.trace, step.tree
        self.trees.append(tree)
        writes, tables = len(trace.writes), trace.table_count
        if step.purpose is Purpose.EXPORT or isinstance(tree, exp.Export) or changing.is_unload(tree):
            self.purposes.add(Purpose.EXPORT)
        self._tree(tree)
        self.mentions.note_tree(tree)
        if step.purpose is Purpose.PROBE:
            del trace.writes[writes:]
        if trace.table_count > tables or trace.writes[writes:]:
            self.purposes.add(step.purpose or _purpose(tree, trace.writes[writes:]))

    def _tree(self, node: exp.Expr) -> None:
        trace, scope = self.trace, Scope(self.trace)
        trace.is_building = trace.is_model or not isinstance(node, exp.Query) or bool(node.args.get("into"))
        if isinstance(node, exp.Select) and node.args.get("into"):
            creating.select_into(node, scope)
        elif isinstance(node, exp.Query | exp.Values):
            result = trace.deliver(resolve_query(node, scope))
            trace.built = trace.lineage(result) if trace.is_model else trace.built
        elif type(node) in changing.CHANGES:
            trace.deliver(changing.resolve_rows(node, scope))
        elif isinstance(node, exp.Create):
            creating.create(node, scope)
        elif isinstance(node, exp.Export):
            trace.deliver(resolve_query(node.this, scope))
        elif isinstance(node, exp.Use):
            self._use(node)
        else:
            raise NotUnderstood(Problem.UNPARSED)

    def _spelled(self, step: steps.Spelled) -> None:
        trace = self.trace
        tables = [table for node in step.tables for table in find_tables(node, trace)]
        words = {word.lower() for word in step.words}
        trace.tables.update(tables)
        for table in tables:
            trace.fixed.update(
                (table, word) for word in words if word in (trace.catalog.tables.get(table) or words)
            )
        self.purposes.add(step.purpose)

    def _define(self, step: steps.Definition) -> None:
        """The body runs later, in a session that is not known. So it builds nothing now."""
        trace, session, built = self.trace, self.trace.session, self.trace.built
        if len(step.name.parts) == 1 and trace.syntax.routines_need_schema and step.kind is WriteKind.ROUTINE:
            self.run(step.body)  # it is part of this script alone
            return
        name = new_table(step.name, trace)
        defined = routine_name(name) if step.kind is WriteKind.ROUTINE else name
        trace.writes.append(Write(defined, step.kind, step.is_conditional))
        self.purposes.add(Purpose.ROWS)
        start = len(trace.writes)
        database = None if step.runs_as_caller else TableName.of(name).database
        trace.session = replace(session, database=database, schemas=[], temporary={})
        self.run(step.body)
        trace.session, trace.built = session, built
        lasting = [write for write in trace.writes[start:] if write.kind is not WriteKind.TEMPORARY]
        trace.writes[start:] = [
            write if write.kind is WriteKind.REFRESH else Write(write.table, WriteKind.ROWS)
            for write in lasting
        ]

    def _assign(self, step: steps.Assignment) -> None:
        session, syntax, values = self.trace.session, self.trace.syntax, step.values or []
        if step.name is None or step.name in session.variables:
            self._forget_variables()
        if step.name is None:
            return
        if step.name == syntax.search_path_setting:
            session.set_search_path(values)
        elif step.name == syntax.database_setting:
            session.database = values[0].lower() if values else None
        elif values and not step.name.startswith("@@"):
            session.variables[step.name] = values[0]

    def _forget_variables(self) -> None:
        """One that the script did not use is meant for a later statement, and may hold a table's name."""
        session = self.trace.session
        unused = session.variables.keys() - session.used_variables
        self.mentions.note_unread(session.variables[name] for name in unused)
        session.variables, session.used_variables = {}, set()

    def _use(self, node: exp.Use) -> None:
        session, kind = self.trace.session, node.text("kind").upper()
        if kind not in ("", "DATABASE", "SCHEMA"):
            self.trace.explained.add(id(node.this))  # a role's or a warehouse's name
            return
        parts = lower_name(node.this, self.trace)
        if len(parts) == 2 or kind != "SCHEMA":
            session.database = parts.pop(0)
        default = self.trace.syntax.default_schema
        session.schemas = parts or ([default] if default else [])


def _purpose(tree: exp.Expr, writes: list[Write]) -> Purpose:
    if not writes:
        return purpose_of(tree)
    if all(write.kind is WriteKind.TEMPORARY for write in writes):
        query = tree.expression if isinstance(tree, exp.Create) else tree
        if query and purpose_of(query) is Purpose.STATISTICS:
            return Purpose.STATISTICS
    return Purpose.ROWS
