"""Work out which of a model's columns and measures a DAX formula uses, and how."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from headwater_parsers.bi.values import NOTHING, Value, column_of, doubtful, merged
from headwater_parsers.claims import Ref
from headwater_parsers.powerbi.dax import functions
from headwater_parsers.powerbi.dax.parser import Call, Constant, Name, Node, Reference, Variables, parse
from headwater_parsers.powerbi.names import part_of
from headwater_parsers.powerbi.tokens import Unreadable


@dataclass(frozen=True, slots=True)
class Result:
    """A value or a table. Names are in lower case, since DAX ignores it."""

    value: Value = NOTHING  # for a table, what decides its rows
    columns: Mapping[str, Value] = field(default_factory=dict)
    is_table: bool = False
    is_whole: bool = False  # it has its columns for being a table of the model, not because the formula chose them

    @property
    def everything(self) -> Value:
        return self.value if self.is_whole else merged([self.value, *self.columns.values()])


class Names:
    """What formulas can refer to. With no `tables`, the model is unknown and a qualified name is taken as it stands."""

    def __init__(self, model: Ref, functions: Collection[str] = ()) -> None:
        self.model, self.functions = model, {name.upper() for name in functions}
        self.tables: dict[str, Result] = {}
        self.measures: dict[str, Value] = {}

    def add(self, table: str, columns: Iterable[str], measures: Iterable[str]) -> None:
        ref = part_of(self.model, table)
        own = {name.lower(): column_of(ref, name) for name in columns}
        self.tables[table.lower()] = Result(column_of(ref), own, is_table=True, is_whole=True)
        self.measures |= {name.lower(): column_of(ref, name) for name in measures}

    def table(self, name: str) -> Result | None:
        if self.tables:
            return self.tables.get(name.lower())
        return Result(column_of(part_of(self.model, name)), is_table=True, is_whole=True)

    def field(self, table: str, name: str) -> Value | None:
        if not self.tables:
            return self.measures.get(name.lower()) or column_of(part_of(self.model, table), name)
        own = self.tables.get(table.lower())
        return (own and own.columns.get(name.lower())) or self.measures.get(name.lower())


def uses(formula: str, names: Names, title: str, home: str | None = None, *, by_row: bool = False) -> Result:
    """`title` is what gaps call it. A calculated column is computed `by_row` of its `home` table."""
    try:
        node = parse(formula)
    except Unreadable as error:
        return Result(doubtful("parse_failure", f"{title} is not readable DAX: {error}."))
    own = (names.tables.get(home.lower()) if home else None) or Result()
    return _Reader(names, title, own).read(node, {}, (own,) if by_row else ())


class _Reader:
    def __init__(self, names: Names, title: str, home: Result) -> None:
        self._names, self._title, self._home = names, title, home

    def read(self, node: Node, variables: Mapping[str, Result], rows: Sequence[Result]) -> Result:
        """`rows` are the tables being gone through, innermost last."""
        match node:
            case Constant():
                return Result()
            case Name(name, quoted):
                if not quoted and name.lower() in variables:
                    return variables[name.lower()]
                if not quoted and name.upper() in functions.KEYWORDS and name.lower() not in self._names.tables:
                    return Result()
                return self._names.table(name) or Result(self._unknown(name))
            case Reference(table, name):
                found = self._names.field(table, name) if table else self._bare(name.lower(), rows)
                return Result(self._unknown(f"{table or ''}[{name}]") if found is None else found)
            case Variables(members, body):
                own: dict[str, Result] = {}
                inner = ChainMap(own, dict(variables))
                for name, member in members:
                    own[name.lower()] = self.read(member, inner, rows)
                return self.read(body, inner, rows)
            case Call():
                return self._call(node, variables, rows)

    def _bare(self, name: str, rows: Sequence[Result]) -> Value | None:
        column = next((table.columns[name] for table in reversed(rows) if name in table.columns), None)
        found = [one for one in (column, self._names.measures.get(name)) if one is not None]
        return merged(found) if found else self._home.columns.get(name)

    def _call(self, call: Call, variables: Mapping[str, Result], rows: Sequence[Result]) -> Result:
        function, results = call.function, []
        iterates = function in functions.WITH_ROW_CONTEXT
        for argument in call.arguments:
            results.append(result := self.read(argument, variables, rows))
            if result.is_table and iterates:
                rows = (*rows, result)
        if function in self._names.functions:
            doubt = doubtful("unsupported_step", f"{self._title} calls {function}, a function of the model's own.")
            return Result(merged([*(result.everything for result in results), doubt]))
        if function in functions.COLLECTORS:
            return _collected(call, results)
        if function in functions.GENERATED:
            made = merged(result.everything for result in results).used("TRANSFORMATION")
            return Result(NOTHING, {functions.GENERATED[function].lower(): made}, is_table=True)
        if function == "DATATABLE":
            named = (one.text.lower() for one in call.arguments if isinstance(one, Constant) and one.text)
            return Result(NOTHING, dict.fromkeys(named, NOTHING), is_table=True)
        if function == "(":
            return Result(NOTHING, {f"value{at}": result.everything for at, result in enumerate(results, 1)})
        if function == "{":
            return _union([one if one.columns else Result(NOTHING, {"value": one.value}) for one in results])
        if function == "UNION":
            return _union(results)
        if (at := int(function in functions.RANKINGS)) < len(results) and (at or function in functions.FILTERED):
            kept = results.pop(at)
            choice = merged(result.everything for result in results).used("SORT" if at else "FILTER")
            return replace(kept, value=merged([kept.value, choice]))
        # Of a table that is gone through, only the columns that the other arguments name count.
        values = [one.value if one.is_table and iterates else one.everything for one in results]
        return Result(merged(one.used(functions.use_of(function, at, len(values))) for at, one in enumerate(values)))

    def _unknown(self, name: str) -> Value:
        return doubtful("unresolved_name", f"{self._title} refers to {name}, which the model does not show.")


def _collected(call: Call, results: Sequence[Result]) -> Result:
    columns: dict[str, Value] = {}
    rows, whole, name = [], False, None
    for argument, result in zip(call.arguments, results, strict=True):
        if name is not None:
            columns[name], name = result.everything, None
        elif isinstance(argument, Constant):
            name = argument.text and argument.text.lower()
        elif isinstance(argument, Reference):
            columns[argument.name.lower()] = result.value
            rows.append(NOTHING if call.function == "SELECTCOLUMNS" else result.value.used("GROUP_BY"))
        else:
            rows.append(result.value.used("FILTER"))
            if call.function not in functions.PROJECTIONS or not (result.is_whole or argument is call.arguments[0]):
                columns |= result.columns
                whole |= result.is_whole
    return Result(merged(rows), columns, is_table=True, is_whole=whole)


def _union(tables: Sequence[Result]) -> Result:
    """Columns are matched by place, and named by the first table. A model does not say how its own are ordered."""
    names = list(tables[0].columns) if tables else []
    rows = merged(table.value for table in tables)
    if any(table.is_whole or len(table.columns) != len(names) for table in tables):
        detail = "Its DAX puts tables together by the places of their columns, which are unknown."
        return Result(
            merged([rows, doubtful("unknown_schema", detail, "Name the columns with SELECTCOLUMNS.")]), {}, True
        )
    places = zip(*(table.columns.values() for table in tables), strict=True)
    return Result(rows, dict(zip(names, map(merged, places), strict=True)), is_table=True)
