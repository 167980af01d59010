"""Evaluate the queries of one model or dataflow for their lineage."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from headwater_parsers.bi.values import NOTHING, Value, doubtful, merged
from headwater_parsers.powerbi.m import library, syntax
from headwater_parsers.powerbi.m.parser import parse
from headwater_parsers.powerbi.m.results import (
    Closure,
    Place,
    Result,
    Row,
    Template,
    Unfollowable,
    applied,
    table_of,
    value_of,
)
from headwater_parsers.powerbi.m.sources import Entities, is_file, navigate
from headwater_parsers.powerbi.m.syntax import Node
from headwater_parsers.powerbi.m.tables import Table, appended
from headwater_parsers.powerbi.tokens import LONGEST, Unreadable

_DEEPEST = 120  # expressions within one another, across queries and calls
_MOST_WORK = 50_000  # expressions evaluated for one table
_MOST_ITEMS = 10_000


class _Scope:
    """The names of one `let`, record or call, each evaluated once."""

    def __init__(self, outer: "_Scope | None", members: Iterable[tuple[str, Node]] = ()) -> None:
        self.outer, self.members = outer, dict(members)
        self.results: dict[str, Result] = {}
        self.busy: set[str] = set()


class Queries:
    """`shared` has the text of each query and parameter that others can refer to."""

    def __init__(self, shared: Mapping[str, str], entities: Entities) -> None:
        self._shared, self._entities = shared, entities
        self._top = _Scope(None)
        self._depth = self._work = 0

    def table(self, text: str) -> Table:
        """Never raises: what cannot be followed is a doubt in the table."""
        self._depth = self._work = 0
        try:
            return table_of(self._query(text, "Its query"))
        except RecursionError:
            self._top.busy.clear()
            return Table.opaque(_too_much())

    def _query(self, text: str, title: str) -> Result:
        try:
            return self._evaluate(parse(text), self._top)
        except Unreadable as error:
            return doubtful("parse_failure", f"{title} is not readable M: {error}.")

    def _evaluate(self, node: Node, scope: _Scope) -> Result:
        self._work += 1
        if self._depth >= _DEEPEST or self._work > _MOST_WORK:
            return _too_much()
        self._depth += 1
        result: Result
        match node:
            case syntax.Constant(value):
                result = value
            case syntax.Name(name):
                result = self._named(name, scope)
            case syntax.ListOf(items):
                result = [self._evaluate(item, scope) for item in items]
            case syntax.RecordOf(members):
                inner = _Scope(scope, members)
                result = {name: self._named(name, inner) for name, _ in members}
            case syntax.Let(members, body):
                inner = _Scope(scope, members)
                for name, _ in members:  # in order, so that a thousand steps are not a thousand levels
                    self._named(name, inner)
                result = self._evaluate(body, inner)
            case syntax.Function():
                result = Closure(partial(self._call, node, scope), node.text)
            case syntax.If():
                result = self._choice(node, scope)
            case syntax.Operation(operators, operands):
                result = _operation(operators, [self._evaluate(operand, scope) for operand in operands])
            case syntax.Call(function, arguments):
                result = applied(self._evaluate(function, scope), *[self._evaluate(one, scope) for one in arguments])
            case syntax.Member(target, name):
                result = _member(self._evaluate(target, scope), name)
            case syntax.Projection(target, names):
                whole = self._evaluate(target, scope)
                result = whole.only(names) if isinstance(whole, Table) else {n: _member(whole, n) for n in names}
            case syntax.Item(target, key):
                result = self._item(self._evaluate(target, scope), self._evaluate(key, scope))
            case syntax.Type():
                result = NOTHING
        self._depth -= 1
        return result

    def _named(self, name: str, start: _Scope) -> Result:
        scope: _Scope | None = start
        while scope:
            if name in scope.results:
                return scope.results[name]
            # A member does not see itself: `[a = a]` means the `a` further out.
            if name not in scope.busy and name in (scope.members if scope.outer else self._shared):
                scope.busy.add(name)
                if scope.outer:
                    result = self._evaluate(scope.members[name], scope)
                else:
                    result = self._query(self._shared[name], f"The query {name}")
                scope.busy.remove(name)
                if self._work <= _MOST_WORK:  # another table has a budget of its own
                    scope.results[name] = result
                return result
            scope = scope.outer
        if name in self._top.busy:
            return doubtful("circular_calculation", f"The query {name} depends on itself.")
        if "." in name or name.startswith("#"):
            return Closure(partial(library.call, name), name, library=True)
        return doubtful("unresolved_name", f"Its query refers to {name}, which the model does not define.")

    def _call(self, function: syntax.Function, scope: _Scope, arguments: Sequence[Result]) -> Result:
        inner = _Scope(scope)
        inner.results = dict.fromkeys(function.parameters) | dict(zip(function.parameters, arguments, strict=False))
        return self._evaluate(function.body, inner)

    def _choice(self, node: syntax.If, scope: _Scope) -> Result:
        """A parameter's present value decides. Otherwise any branch may be the one."""
        conditions: list[Value] = []
        chosen = []
        for condition, branch in (*node.branches, (syntax.Constant(value=True), node.otherwise)):
            if (holds := self._evaluate(condition, scope)) is not False:
                chosen.append(self._evaluate(branch, scope))
                if holds is True:
                    break
                conditions.append(value_of(holds))
        return _any_of(chosen, merged(conditions).used("CONDITIONAL"))

    def _item(self, target: Result, key: Result) -> Result:
        if isinstance(target, Place) and isinstance(key, dict):
            try:
                return {"Data": navigate(target, key, self._entities)}
            except Unfollowable as reason:
                return merged([value_of(key), reason.doubt("The navigation to its table")])
        if isinstance(target, Table):
            if is_file(target):  # a sheet of a workbook
                return {"Data": target}
            matched = target.values(key) if isinstance(key, dict) and target.rows.links else NOTHING
            return Row(target.narrowed(merged([matched, value_of(key)]).used("FILTER")), picked=True)
        if isinstance(target, list) and isinstance(key, float) and 0 <= key < len(target):
            item: Result = target[int(key)]
            return item
        return merged([value_of(target), value_of(key).used("CONDITIONAL")])


def _member(target: Result, name: str) -> Result:
    if isinstance(target, Row | Table):
        table = target if isinstance(target, Table) else target.table
        if isinstance(found := table.find(name), Table):
            return found
        within = isinstance(target, Row) and not target.picked  # its rows count for the whole table already
        return table.value(name) if within else merged([table.value(name), table.rows])
    if isinstance(target, dict) and name in target:
        member: Result = target[name]
        return member
    return value_of(target).used("TRANSFORMATION")


def _operation(operators: Sequence[str], operands: list[Result]) -> Result:
    kinds = {type(operand) for operand in operands}
    if set(operators) == {"&"}:
        if Table in kinds:
            return appended([table_of(operand) for operand in operands])
        if (joined := _joined(operands)) is not None:
            return joined
    elif operators[0] in ("=", "<>") and len(operands) == 2 and kinds <= {str, float, bool, type(None)}:
        return (len(kinds) == 1 and operands[0] == operands[1]) == (operators[0] == "=")
    elif kinds == {bool} and operators[0] in ("and", "or", "not"):
        return {"and": all(operands), "or": any(operands), "not": not operands[0]}[operators[0]]
    elif operators[0] == "otherwise":
        return _any_of([applied(one, NOTHING) if isinstance(one, Closure) else one for one in operands], NOTHING)
    return merged(map(value_of, operands)).used("TRANSFORMATION")


def _joined(operands: Sequence[Result]) -> Result:
    """Texts, lists or records put together, unless the result would be beyond reason."""
    lists = [one for one in operands if isinstance(one, list)]
    if len(lists) == len(operands):
        return [item for one in lists for item in one] if sum(map(len, lists)) <= _MOST_ITEMS else None
    records = [one for one in operands if isinstance(one, dict)]
    if len(records) == len(operands):
        return {key: member for one in records for key, member in one.items()}
    parts: list[str | Value] = []
    for one in operands:
        if isinstance(one, Template):
            parts += one.parts
        else:
            parts.append(one if isinstance(one, str) else value_of(one).used("TRANSFORMATION"))
    texts = [part for part in parts if isinstance(part, str)]
    if len(parts) > _MOST_ITEMS or sum(map(len, texts)) > LONGEST:
        return None
    return "".join(texts) if len(texts) == len(parts) else Template(tuple(parts))


def _any_of(results: Sequence[Result], conditions: Value) -> Result:
    if len(results) == 1 and not conditions:
        return results[0]
    if any(isinstance(result, Table) for result in results):
        return appended([table_of(result) for result in results]).narrowed(conditions)
    return merged([*(value_of(result).used("TRANSFORMATION") for result in results), conditions])


def _too_much() -> Value:
    return doubtful("unsupported_step", "Its query is nested too deeply, or calls itself too often, to be followed.")
