"""Call a function of M's own library."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache

from headwater_parsers.bi.systems import unsupported_source
from headwater_parsers.bi.values import NOTHING, Value, merged
from headwater_parsers.powerbi.m.results import Closure, Result, Row, Unfollowable, applied, table_of, value_of
from headwater_parsers.powerbi.m.sources import connect
from headwater_parsers.powerbi.m.steps import STEPS, combine
from headwater_parsers.powerbi.m.tables import Table
from headwater_parsers.powerbi.tokens import LONGEST

# Functions of these families compute from their arguments alone. Any other may read from outside.
_PURE = frozenset(
    """Binary Byte Character Combiner Comparer Csv Currency Date DateTime DateTimeZone Decimal Double Duration Error
    Excel Function Guid Int8 Int16 Int32 Int64 Json Lines List Logical Number Percentage Record Replacer Single Splitter
    Table Text Time Type Uri Value Xml""".split()  # noqa: SIM905
)
_AGGREGATES = frozenset(
    f"List.{name}"
    for name in ("Sum", "Average", "Min", "Max", "Count", "NonNullCount", "Median", "Product", "StandardDeviation")
)
_signature = cache(inspect.signature)


def call(function: str, arguments: Sequence[Result]) -> Result:
    family, _, member = function.partition(".")
    try:
        if (found := connect(function, arguments)) is not None:
            return found
        if function == "Table.Combine":
            return _step(combine, arguments)
        if family == "Table" and member in STEPS and arguments:
            return _step(STEPS[member], [table_of(arguments[0]), *arguments[1:]])
        match function, arguments:
            case "Record.Field" | "Record.FieldOrDefault", [Row(table), str(name), *_]:
                return table.value(name)
            case "Text.From" | "Text.Trim" | "Text.Upper" | "Text.Lower", [str(text)]:
                return {"Trim": text.strip(), "Upper": text.upper(), "Lower": text.lower()}.get(member, text)
            case "Text.From" | "Number.ToText", [float(number)] if number.is_integer():
                return str(int(number))
            case "Text.Replace", [str(text), str(old), str(new)] if old and text.count(old) * len(new) < LONGEST:
                return text.replace(old, new)
            case "Text.Combine", [list(parts), *rest] if all(isinstance(part, str) for part in (*parts, *rest)):
                separator = "".join(map(str, rest))
                if sum(len(part) + len(separator) for part in parts) < LONGEST:
                    return separator.join(parts)
            case "Value.ReplaceType" | "Value.ReplaceMetadata" | "Value.Buffer" | "List.Buffer", [first, *_]:
                return first
        if family == "Table" and any(isinstance(one, Table) and one.rows.links for one in arguments):
            raise Unfollowable("Headwater does not know what it does to columns")
    except Unfollowable as reason:
        return Table.opaque(merged([*map(_tables_in, arguments), reason.doubt(function)]))
    if function == "Excel.CurrentWorkbook" or not (family in _PURE or function.startswith("#")):
        return merged([*map(_tables_in, arguments), unsupported_source(function)])
    data = merged(map(value_of, arguments))
    # A function among the arguments is applied to the others, as in List.Transform.
    results = [value_of(applied(one, data, data)) for one in arguments if isinstance(one, Closure) and not one.library]
    return merged([data, *results]).used("AGGREGATION" if function in _AGGREGATES else "TRANSFORMATION")


def _step(step: Callable[..., Result], arguments: Sequence[Result]) -> Result:
    try:
        _signature(step).bind(*arguments)
    except TypeError:
        raise Unfollowable("its arguments are not the documented ones") from None
    return step(*arguments)


def _tables_in(result: Result) -> Value:
    if isinstance(result, Table):
        return result.rows.tables()
    return NOTHING if isinstance(result, Closure) else value_of(result).tables()
