"""Follows every path through a template and its macros. Nothing is run: see `values` for what comes of it."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from jinja2 import nodes

from connectors.dbt.jinja import operations
from connectors.dbt.jinja.macros import Macro, Macros
from connectors.dbt.jinja.reading import Reading, SharedCalls
from connectors.dbt.jinja.syntax import Unreadable, dotted_name, has_tags, parse
from connectors.dbt.jinja.targets import Targets
from connectors.dbt.jinja.values import (
    CHOSEN,
    FETCHED,
    THIS,
    VARYING,
    Budget,
    Either,
    Relation,
    Unknown,
    Value,
    derived,
    either,
    is_scalar,
    joined,
    options_of,
    truth,
    within,
)

_COSTLY_CALL = 2_000  # steps
_SILENT = ("log", "print", "exceptions.")
_MUTATORS = {
    "append",
    "extend",
    "insert",
    "update",
    "pop",
    "remove",
    "clear",
    "sort",
    "reverse",
    "setdefault",
}
# These give what the warehouse holds, which has nothing of their arguments in it.
_FETCHING = (
    "run_query",
    "statement",
    "get_column",
    "get_filtered_columns",
    "get_single_value",
    "get_query",
    "load_result",
)
_LISTING_COLUMNS = ("star", "get_filtered_columns_in_relation", "get_columns_in_relation")
_NOT_READ = {"except", "exclude", "remove"}  # arguments that list the columns to leave out


@dataclass(frozen=True)
class Context:
    """What a template of the project can see."""

    macros: Macros
    targets: Targets
    adapter: str | None
    variables: Mapping[str, list[Value]]  # each one's values in dbt_project.yml
    shared_calls: SharedCalls = field(default_factory=SharedCalls)


@dataclass
class _Frame:
    """A template or a macro that is being followed."""

    names: ChainMap[str, Value]
    doubts_at_entry: int
    macros: dict[str, nodes.Macro] = field(default_factory=dict)  # defined inside it
    returned: list[Value] = field(default_factory=list)


class _Returned(Exception):
    """The macro certainly ends here."""


def read(source: str | Macro, context: Context) -> Reading:
    """A macro is read as if it were called with anything. Raises `Unreadable`."""
    reader = _Reader(context)
    try:
        if isinstance(source, Macro):
            anything: list[Value] = [Unknown() for _ in source.definition.args]
            reader.reading.output = reader.invoke(source.definition, anything, {}, with_defaults=True)
        else:
            reader.reading.output = reader.invoke(nodes.Macro("", [], [], parse(source).body), [], {})
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    return reader.reading


class _Reader:
    def __init__(self, context: Context) -> None:
        self.reading = Reading()
        self._context = context
        self._budget = Budget()
        self._doubts = 0  # how many conditions on the way here may not hold
        self._frame = _Frame(ChainMap(), 0)
        self._entered: list[object] = []  # the macros and variables on the way here

    @property
    def _is_certain(self) -> bool:
        """Whether every compilation comes this way."""
        return not self._doubts and not self._frame.returned

    @contextmanager
    def _perhaps(self) -> Iterator[None]:
        self._doubts += 1
        yield
        self._doubts -= 1

    @contextmanager
    def _scope(self, names: dict[str, Value]) -> Iterator[None]:
        frame = self._frame
        frame.names = frame.names.new_child(names)
        yield
        frame.names = frame.names.parents

    # Statements: each gives what it puts out.

    def _body(self, body: Sequence[nodes.Node]) -> Value:
        return joined([self._statement(statement) for statement in body])

    def _statement(self, node: nodes.Node) -> Value:
        self._budget.spend()
        match node:
            case nodes.Output():
                return joined([self._value(part, is_output=True) for part in node.nodes])
            case nodes.If():
                return self._if([node, *node.elif_], node.else_)
            case nodes.For():
                return self._for(node)
            case nodes.Assign():
                self._assign(node.target, self._value(node.node))
            case nodes.AssignBlock():
                text = self._body(node.body)
                self._assign(node.target, Unknown((text,)) if node.filter else text)
            case nodes.Macro():
                self._frame.macros[node.name] = node
            case nodes.ExprStmt():
                self._value(node.node)
            case _:
                return self._block(node)
        return ""

    def _block(self, node: nodes.Node) -> Value:
        match node:
            case nodes.CallBlock():
                with self._scope({argument.name: VARYING for argument in node.args}), self._perhaps():
                    return self._call(node.call, is_output=False, caller=self._body(node.body))
            case nodes.With():
                with self._scope({}):
                    for target, value in zip(node.targets, node.values, strict=True):
                        self._assign(target, self._value(value))
                    return self._body(node.body)
        return self._body(getattr(node, "body", ()))

    def _if(self, clauses: list[nodes.If], otherwise: list[nodes.Node]) -> Value:
        bodies = []
        doubts = self._doubts
        for clause in clauses:
            holds = truth(self._value(clause.test))
            if holds:
                otherwise = clause.body
                break
            if holds is None:
                bodies.append(clause.body)
                self._doubts += 1
        self._doubts = doubts
        return self._one_of([*bodies, otherwise]) if bodies else self._body(otherwise)

    def _one_of(self, bodies: list[list[nodes.Node]]) -> Value:
        assigned: list[dict[str, Value]] = [{} for _ in bodies]
        outputs = []
        for body, names in zip(bodies, assigned, strict=True):
            with self._scope(names), self._perhaps():
                outputs.append(self._body(body))
        for name in {name for names in assigned for name in names}:
            before = self._frame.names.get(name, Unknown())
            self._frame.names[name] = either(names.get(name, before) for names in assigned)
        return Either(tuple(outputs))

    def _for(self, node: nodes.For) -> Value:
        source = self._value(node.iter)
        if isinstance(source, list | dict) and not node.find((nodes.Break, nodes.Continue)):  # type: ignore[arg-type]
            items = list(source)
        else:
            items = _possible_items(source)
        is_fixed = not (node.test or any(isinstance(item, Either) for item in items))
        outputs = []
        for index, item in enumerate(items):
            place: dict[Value, Value] = {"first": index == 0, "last": index == len(items) - 1}
            with self._scope({"loop": place if is_fixed else Unknown((source,))}):
                outputs.append(self._round(node, item))
        if node.else_ and not (items and is_fixed):
            outputs.append(self._one_of([node.else_, []]))
        return joined(outputs)

    def _round(self, node: nodes.For, item: Value) -> Value:
        is_doubtful = isinstance(item, Either)
        if isinstance(item, Either) and len(item.options) == 1:
            item = item.options[0]
        self._assign(node.target, item)
        holds = truth(self._value(node.test)) if node.test else True
        if holds is False:
            return ""
        if holds and not is_doubtful:
            return self._body(node.body)
        if isinstance(item, Unknown):  # it stands for many items, and one round may change the next
            self._one_of([node.body])
        return self._one_of([node.body])

    def _assign(self, target: nodes.Node, value: Value) -> None:
        if isinstance(target, nodes.Name):
            self._frame.names[target.name] = value
        elif isinstance(target, nodes.Tuple):
            for index, part in enumerate(target.items):
                self._assign(part, operations.item_of(value, index))
        elif isinstance(target, nodes.NSRef):
            self._context.shared_calls.forget(self._frame.names.get(target.name))
            for space in options_of(self._frame.names.get(target.name)):
                if isinstance(space, dict):
                    space[target.attr] = (
                        value if self._is_certain else either([space.get(target.attr), value])
                    )

    # Expressions.

    def _value(self, node: nodes.Node, is_output: bool = False) -> Value:
        self._budget.spend()
        match node:
            case nodes.TemplateData(data=constant) | nodes.Const(value=constant):
                return constant
            case nodes.Name():
                return self._name(node.name)
            case nodes.Call():
                return self._call(node, is_output)
            case nodes.List() | nodes.Tuple():
                return self._values(node.items)
            case nodes.Dict():
                return {_as_key(self._value(pair.key)): self._value(pair.value) for pair in node.items}
            case nodes.Getattr():
                return self._member(node.node, node.attr)
            case nodes.Getitem():
                return self._member(node.node, self._value(node.arg))
            case nodes.CondExpr() | nodes.And() | nodes.Or():
                return self._choice(node, is_output)
        return self._operation(node)

    def _member(self, holder: nodes.Expr, key: Value) -> Value:
        name = dotted_name(holder)
        if (name, key) == ("target", "type") and self._context.adapter:
            return self._context.adapter
        if name == "context" and isinstance(key, str):
            return self._name(key)
        return operations.item_of(self._value(holder), key)

    def _values(self, expressions: Sequence[nodes.Node]) -> list[Value]:
        return [self._value(expression) for expression in expressions]

    def _name(self, name: str) -> Value:
        if name in self._frame.names:
            return self._frame.names[name]
        self.reading.reads_settings |= name == "model"
        if name == "this":
            return Relation((THIS,))
        return True if name == "execute" else self._handed_on(self._context.macros.named(name))

    def _handed_on(self, macros: list[Macro]) -> Value:
        """A macro that is kept as a value may be called with anything."""
        with self._perhaps():
            return Unknown((Either(tuple(self._macro(macro, [], {}) for macro in macros)),))

    def _choice(self, node: nodes.CondExpr | nodes.And | nodes.Or, is_output: bool) -> Value:
        if isinstance(node, nodes.CondExpr):
            branches = [node.expr1, node.expr2 or nodes.Const("")]
            if (holds := truth(self._value(node.test))) is not None:
                return self._value(branches[0] if holds else branches[1], is_output)
            with self._perhaps():
                return Either(tuple(self._value(branch, is_output) for branch in branches))
        left, deciding = self._value(node.left), isinstance(node, nodes.Or)
        if truth(left) is not None:
            return left if truth(left) == deciding else self._value(node.right)
        with self._perhaps():
            right = self._value(node.right)
        return False if truth(right) is False and not deciding else Either((left, right))

    def _operation(self, node: nodes.Node) -> Value:
        operands = self._values(list(node.iter_child_nodes()))
        match node:
            case nodes.Concat():
                return joined(operands)
            case nodes.Add():
                return operations.add(*operands)
            case nodes.Mod():
                return operations.apply("format", operands)
            case nodes.Not():
                return operations.negated(*operands)
            case nodes.Operand() | nodes.Keyword():
                return operands[0]
            case nodes.Compare(ops=[nodes.Operand(op=name)]) | nodes.Filter(name=name):
                return operations.apply(name, operands)
            case nodes.Test():
                return operations.apply(f"is {node.name}", operands)
        return derived(*operands)

    # Calls.

    def _call(self, node: nodes.Call, is_output: bool, caller: Value = None) -> Value:
        name = dotted_name(node.node)
        arguments = self._values(node.args)
        named = {keyword.key: self._value(keyword.value) for keyword in node.kwargs}
        if spread := self._values([part for part in (node.dyn_args, node.dyn_kwargs) if part]):
            arguments.append(Unknown(tuple(spread)))
        if caller is not None:
            named["caller"] = caller
        if name.rpartition(".")[2] in _LISTING_COLUMNS:
            self._note_listing(name, [*arguments, *named.values()])
        if callees := self._callees(node, name):
            given = Unknown((*arguments, *named.values())) if spread else None
            with self._perhaps() if len(callees) > 1 else self._scope({}):
                return either([callee(arguments, named, given) for callee in callees])
        if isinstance(node.node, nodes.Getattr) and self._is_value(node.node.node):
            return self._method(self._value(node.node.node), node.node.attr, [*arguments, *named.values()])
        if not name or name in self._frame.names.keys() - {"caller"}:  # a macro that was handed on
            return derived(self._value(node.node), *arguments, *named.values(), VARYING)
        return self._function(name.removeprefix("builtins."), arguments, named, is_output)

    def _note_listing(self, name: str, given: list[Value]) -> None:
        """A branch that lists a table's columns may use any of them, unseen in the compiled SQL."""
        is_in_macro = len(self._entered) > 1  # where only `star` surely writes them into the SQL
        if self._is_certain or (is_in_macro and not name.endswith("star")):
            return
        for table in within(given):
            if isinstance(table, Relation) and THIS not in table.ids:
                self.reading.queries.append(joined(["select * from ", table]))

    def _callees(self, node: nodes.Call, name: str) -> list[Callable[..., Value]]:
        if name in self._frame.macros:
            return [partial(self.invoke, self._frame.macros[name], outer=self._frame)]
        macros = [] if name in ("ref", "source") else self._context.macros.named(name)
        match node.node:
            case nodes.Call(node=nodes.Getattr(attr="dispatch"), args=args, kwargs=kwargs):
                wanted = self._values([*args, *(k.value for k in kwargs if k.key == "macro_name")])
                macros = self._context.macros.dispatched(str(wanted[0])) if wanted else []
        return [partial(self._macro, macro) for macro in macros]

    def _is_value(self, holder: nodes.Expr) -> bool:
        """As opposed to a package, or an object of dbt's such as `adapter`."""
        first = dotted_name(holder).partition(".")[0]
        return first in self._frame.names or first in ("", "this", "target")

    def _method(self, holder: Value, name: str, arguments: list[Value]) -> Value:
        if name in _MUTATORS:
            self._context.shared_calls.forget(holder)
            operations.mutate(holder, name, arguments, self._is_certain)
            return "" if name in ("append", "extend") else Unknown((holder, *arguments))
        if name in ("render", "include", "quote") and isinstance(holder, Relation):
            return holder
        return operations.apply(name, [holder, *arguments])

    def _function(self, name: str, arguments: list[Value], named: dict[str, Value], is_output: bool) -> Value:
        """One of dbt's own, or a macro whose source is not followed."""
        version = named.pop("version", named.pop("v", None)) if name == "ref" else None
        given = [*arguments, *(value for key, value in named.items() if key not in _NOT_READ)]
        if name in ("ref", "source") and given:
            return self._look_up(name, given, version)
        if name == "var" and given:
            return self._variable(given[0], given[1:])
        if name == "return":
            return self._return(given[0] if given else "")
        if name in ("namespace", "dict") and not arguments:
            return dict(named.items())
        if name == "config":
            for key, value in [*named.items(), *(("", argument) for argument in arguments)]:
                self.reading.settings.setdefault(key, []).append(
                    value if self._is_certain else Either((value,))
                )
        if name == "config" or name.startswith(_SILENT):
            return ""
        return self._unfollowed(name, given, is_output)

    def _unfollowed(self, name: str, given: list[Value], is_output: bool) -> Value:
        self.reading.reads_settings |= name.startswith(("config.", "model."))
        if name == "env_var":
            return Either((*given[1:], CHOSEN))
        if name == "adapter.dispatch" and given:
            return self._handed_on(self._context.macros.dispatched(str(given[0])))
        if name == "caller":
            return self._frame.names.get("caller", VARYING)
        is_fetching = name.rpartition(".")[2].startswith(_FETCHING)
        if given and (is_fetching or not is_output):
            self.reading.queries.append(given)
        return FETCHED if is_fetching else Unknown((*given, VARYING))

    def _look_up(self, function: str, arguments: list[Value], version: Value) -> Value:
        lookup = self._context.targets.look_up(function, arguments, version, self._is_certain, self._budget)
        self.reading.lookups.append(lookup)
        if lookup.is_steady and not (lookup.ids or lookup.is_narrowed):
            return VARYING  # one of the node's parents
        relation = Relation(lookup.ids + (lookup.candidates if lookup.is_narrowed else ()))
        is_one = len(lookup.ids) == 1 and not lookup.candidates
        return relation if is_one or lookup.is_steady else Either((relation,))

    def _variable(self, name: Value, default: list[Value]) -> Value:
        """The command line can give it any value. One in dbt_project.yml may be Jinja itself."""
        values = list(default)
        if isinstance(name, str) and name not in self._entered:
            self.reading.variables.add(name)
            self._entered.append(name)
            with self._perhaps():
                for value in self._context.variables.get(name, ()):
                    is_jinja = isinstance(value, str) and has_tags(value)
                    values.append(self._body(parse(str(value)).body) if is_jinja else _copy(value))
            self._entered.pop()
        return Either((*values, CHOSEN))

    def _return(self, value: Value) -> Value:
        self._frame.returned.append(value)
        if self._doubts == self._frame.doubts_at_entry:
            raise _Returned
        return ""

    def _macro(
        self, macro: Macro, arguments: list[Value], named: dict[str, Value], spread: Value = None
    ) -> Value:
        self.reading.macros.add(macro)
        if arguments or named or spread or len(self._entered) > 1:
            return self.invoke(macro.definition, arguments, named, spread)
        reading = self._context.shared_calls.get((macro, self._is_certain)) or self._read_alone(macro)
        self.reading.add(reading)
        return reading.output

    def _read_alone(self, macro: Macro) -> Reading:
        """Without arguments it does the same for every template."""
        outer, spent = self.reading, self._budget.spent
        self.reading = reading = Reading()
        reading.output = self.invoke(macro.definition, [], {})
        self.reading = outer
        if self._budget.spent - spent > _COSTLY_CALL:
            self._context.shared_calls.keep((macro, self._is_certain), reading)
        return reading

    def invoke(
        self,
        macro: nodes.Macro,
        arguments: list[Value],
        named: dict[str, Value],
        spread: Value = None,
        outer: _Frame | None = None,
        with_defaults: bool = False,
    ) -> Value:
        """`spread` stands for `*args` and `**kwargs`, which may fill any parameter."""
        if any(entered is macro for entered in self._entered):
            return Unknown((Either((*arguments, *named.values())),))
        frame, doubts = self._frame, self._doubts
        self._doubts += bool(frame.returned)
        inner = self._frame = _Frame(ChainMap({}, *(outer.names.maps if outer else ())), self._doubts)
        inner.macros.update(outer.macros if outer else {})
        self._entered.append(macro)
        try:
            self._bind(macro, arguments, named, spread, with_defaults)
            output = [self._body(macro.body)]
        except _Returned:
            output = []
        self._entered.pop()
        self._frame, self._doubts = frame, doubts
        return either([*inner.returned, *output])

    def _bind(
        self,
        macro: nodes.Macro,
        arguments: list[Value],
        named: dict[str, Value],
        spread: Value,
        with_defaults: bool,
    ) -> None:
        names, parameters = self._frame.names, [parameter.name for parameter in macro.args]
        names.update(named | {"varargs": arguments[len(parameters) :], "kwargs": dict(named.items())})
        names.update(zip(parameters, arguments, strict=False))
        for name, default in zip(parameters[::-1], macro.defaults[::-1], strict=False):
            if name not in names.maps[0]:
                names[name] = self._value(default)
            elif with_defaults:
                names[name] = Either((self._value(default), names[name]))
        for name in parameters if spread else ():
            names[name] = Either((names.get(name, ""), spread))


def _possible_items(source: Value) -> list[Value]:
    """Of a loop that may make any of its rounds, or none."""
    items: list[Value] = []
    for option in options_of(source):
        items += option if isinstance(option, list | dict) else [Unknown((option,))]
    return [item if isinstance(item, Either) else Either((item,)) for item in items or [VARYING]]


def _as_key(value: Value) -> Value:
    return value if is_scalar(value) else Either((value,))


def _copy(value: Value) -> Value:
    """A template may change the list that a variable gives it."""
    return value.copy() if isinstance(value, list | dict) else value
