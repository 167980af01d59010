"""What each of M's table functions does to columns and rows. A function that is not here is a gap."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from headwater_parsers.bi.values import NOTHING, Value, merged
from headwater_parsers.powerbi.m.results import (
    Closure,
    Result,
    Row,
    Unfollowable,
    applied,
    entries_of,
    names_of,
    table_of,
    text_of,
    value_of,
)
from headwater_parsers.powerbi.m.sources import is_file
from headwater_parsers.powerbi.m.tables import Table, Unlisted, appended, side_by_side


def _same(table: Table, *_: Result) -> Table:
    return table


def _select_rows(table: Table, *conditions: Result) -> Table:
    """Each is a function of a row, or a count."""
    return table.narrowed(*(_of_rows(table, condition).used("FILTER") for condition in conditions))


def _sort(table: Table, criteria: Result, *_: Result) -> Table:
    listed = criteria if isinstance(criteria, list) else [criteria]
    keys = [one[0] if isinstance(one, list) and one else one for one in listed]
    values = (table.value(key) if isinstance(key, str) else _of_rows(table, key) for key in keys)
    return table.narrowed(merged(values).used("SORT"))


def _distinct(table: Table, columns: Result = None, *_: Result) -> Table:
    return table if columns is None else table.narrowed(table.values(names_of(columns)).used("GROUP_BY"))


def _promote_headers(table: Table, *_: Result) -> Table:
    if not is_file(table) and table.whole().links:
        raise Unfollowable("it takes the names of its columns from the data")
    return table if is_file(table) else Table.opaque(table.whole())


def _rename(table: Table, renames: Result, *_: Result) -> Table:
    pairs = [(text_of(old), text_of(new)) for old, new, *_ in entries_of(renames)]
    renamed = {new: found for old, new in pairs if (found := table.find(old)) is not None}
    return table.without(old for old, _ in pairs).plus(renamed)


def _prefix(table: Table, prefix: Result) -> Table:
    return _rename(table, [[name, f"{text_of(prefix)}.{name}"] for name in _listed(table)])


def _add(table: Table, name: Result, function: Result, *_: Result) -> Table:
    return table.plus({text_of(name): _column(text_of(name), function, Row(table))})


def _transform(table: Table, operations: Result, others: Result = None, *_: Result) -> Table:
    changed = {
        text_of(name): _column(text_of(name), function, _cell(table, text_of(name)))
        for name, function, *_ in entries_of(operations)
    }
    if isinstance(others, Closure):
        rest = (name for name in _listed(table) if name not in changed)
        changed |= {name: _column(name, others, _cell(table, name)) for name in rest}
    return table.plus(changed)


def _replace_value(table: Table, old: Result, new: Result, _: Result, columns: Result) -> Table:
    extra = merged([_of_rows(table, old).used("CONDITIONAL"), _of_rows(table, new)])
    how = f"Table.ReplaceValue({_shown(old)}, {_shown(new)})"
    return table.plus(
        {n: merged([table.value(n), extra]).used("TRANSFORMATION").computed(n, how) for n in names_of(columns)}
    )


def _split(table: Table, column: Result, splitter: Result, names: Result = None, *_: Result) -> Table:
    source, how = text_of(column), f"Table.SplitColumn([{text_of(column)}])"
    value = value_of(applied(splitter, table.value(source))).used("TRANSFORMATION")
    if isinstance(names, float):
        names = [f"{source}.{number + 1}" for number in range(int(min(names, 1000)))]
    return table.without([source]).plus({name: value.computed(name, how) for name in names_of(names)})


def _combine_columns(table: Table, columns: Result, _: Result, name: Result) -> Table:
    sources = names_of(columns)
    how = f"Table.CombineColumns({', '.join(f'[{source}]' for source in sources)})"
    value = table.values(sources).used("TRANSFORMATION").computed(text_of(name), how)
    return table.without(sources).plus({text_of(name): value})


def _nested_join(left: Table, keys: Result, other: Result, other_keys: Result, name: Result, *_: Result) -> Table:
    right = table_of(other)
    return left.plus({text_of(name): right}).narrowed(right.rows, _keys(left, keys, right, other_keys))


def _join(left: Table, keys: Result, other: Result, other_keys: Result, *_: Result) -> Table:
    right = table_of(other)
    # Each key is known to be in its own table.
    sides = (side.plus(side.only(names_of(own)).columns) for side, own in ((left, keys), (right, other_keys)))
    return side_by_side(*sides).narrowed(_keys(left, keys, right, other_keys))


def _expand(table: Table, column: Result, members: Result, names: Result = None) -> Table:
    source = text_of(column)
    inner, wanted = table.find(source), names_of(members)
    shown = wanted if names is None else names_of(names)
    if len(shown) != len(wanted):
        raise Unfollowable("its lists of names differ in length")
    if isinstance(inner, Table):
        found = inner.only(wanted).columns
        expanded = table.without([source]).plus({new: found[old] for old, new in zip(wanted, shown, strict=True)})
        return expanded.narrowed(inner.rows)
    value = table.value(source)
    if any(link.subtype == "IDENTITY" for link in value.links.values()):
        # Connectors offer related tables as if they were columns, and nothing here tells the two apart.
        value = Unfollowable(f"{source} may be a related table rather than a column").doubt("Table.ExpandTableColumn")
    return table.without([source]).plus(dict.fromkeys(shown, value.used("TRANSFORMATION")))


def _aggregate(table: Table, column: Result, aggregations: Result) -> Table:
    inner = table.find(text_of(column))
    if not isinstance(inner, Table):
        raise Unfollowable(f"{column} may be a related table rather than a column")
    made = {
        text_of(rest[0]): inner.value(text_of(source))
        .used("AGGREGATION")
        .computed(text_of(rest[0]), f"{_shown(function)}([{source}])")
        for source, function, *rest in entries_of(aggregations)
        if rest
    }
    return table.without([text_of(column)]).plus(made)


def _group(table: Table, keys: Result, aggregations: Result, *_: Result) -> Table:
    made: dict[str, Value | Table] = {}
    for name, function, *_rest in entries_of(aggregations):
        found = _column(text_of(name), function, replace(table, rows=NOTHING))
        made[text_of(name)] = found if isinstance(found, Table) else found.used("AGGREGATION")
    return table.only(names_of(keys)).plus(made).narrowed(table.values(names_of(keys)).used("GROUP_BY"))


def _unpivot(table: Table, columns: Result, attribute: Result, value: Result) -> Table:
    sources = names_of(columns)
    made = table.values(sources).used("TRANSFORMATION").computed(text_of(value), "Table.Unpivot")
    return table.without(sources).plus({text_of(attribute): NOTHING, text_of(value): made})


def _unpivot_others(table: Table, kept: Result, attribute: Result, value: Result) -> Table:
    others = replace(table.without(names_of(kept)), rows=NOTHING).whole()
    made = others.used("TRANSFORMATION").computed(text_of(value), "Table.UnpivotOtherColumns")
    return table.only(names_of(kept)).plus({text_of(attribute): NOTHING, text_of(value): made})


def _pivot(table: Table, names: Result, attribute: Result, value: Result, *_: Result) -> Table:
    made = merged(
        [table.value(text_of(value)).used("AGGREGATION"), table.value(text_of(attribute)).used("CONDITIONAL")]
    )
    rest = table.without([text_of(attribute), text_of(value)])
    if isinstance(names, list):
        return rest.plus({name: made.computed(name, "Table.Pivot") for name in names_of(names)})
    if rest.unlisted:
        raise Unfollowable("its new columns, named by the data, cannot be told from the others")
    return replace(rest, unlisted=(Unlisted(extra=made.computed("", "Table.Pivot")),))


def _column(name: str, function: Result, argument: Result) -> Value | Table:
    result = applied(function, argument)
    if isinstance(result, Table | Row):
        return result if isinstance(result, Table) else result.table
    if isinstance(result, dict):
        return Table({key: value_of(member).computed(key, _shown(function)) for key, member in result.items()})
    text = _shown(function)
    is_named = isinstance(function, Closure) and function.library
    return value_of(result).computed(name, f"{text}([{name}])" if is_named else text)


def _cell(table: Table, name: str) -> Result:
    return found if isinstance(found := table.find(name), Table) else table.value(name)


def _of_rows(table: Table, function: Result) -> Value:
    is_written = isinstance(function, Closure) and not function.library
    return value_of(applied(function, Row(table)) if is_written else function)


def _keys(left: Table, keys: Result, right: Table, other_keys: Result) -> Value:
    return merged([left.values(names_of(keys)), right.values(names_of(other_keys))]).used("JOIN")


def _listed(table: Table) -> list[str]:
    if table.unlisted:
        raise Unfollowable("it changes every column, and the query does not name them")
    return list(table.columns)


def _shown(argument: Result) -> str:
    if isinstance(argument, Closure):
        return argument.text
    if isinstance(argument, bool) or argument is None:
        return "null" if argument is None else str(argument).lower()
    return f'"{argument}"' if isinstance(argument, str) else f"{argument:g}" if isinstance(argument, float) else "…"


def combine(tables: Result, columns: Result = None) -> Table:
    if not isinstance(tables, list):
        raise Unfollowable("its list of tables is computed when the query runs")
    whole = appended([table_of(table) for table in tables])
    return whole.only(names_of(columns)) if isinstance(columns, list) else whole


_UNCHANGED = """Buffer StopFolding ReorderColumns TransformColumnTypes AddKey ReplaceKeys RemoveRowsWithErrors
    SelectRowsWithErrors ReplaceErrorValues FillDown FillUp ReverseRows Repeat AlternateRows RemoveRows
    ExpandListColumn"""

# Each takes a table first, and goes by its name less `Table.`.
STEPS: Mapping[str, Callable[..., Result]] = {
    **dict.fromkeys(_UNCHANGED.split(), _same),
    **dict.fromkeys(("SelectRows", "FirstN", "LastN", "Skip", "Range", "RemoveFirstN", "RemoveLastN"), _select_rows),
    **dict.fromkeys(("Sort", "MaxN", "MinN"), _sort),
    **dict.fromkeys(("NestedJoin", "FuzzyNestedJoin", "AddJoinColumn"), _nested_join),
    **dict.fromkeys(("Join", "FuzzyJoin"), _join),
    **dict.fromkeys(("ExpandTableColumn", "ExpandRecordColumn"), _expand),
    **dict.fromkeys(("RowCount", "IsEmpty"), lambda table: table.rows.used("AGGREGATION")),
    **dict.fromkeys(("First", "Last", "SingleRow"), lambda table, *_: Row(table, picked=True)),
    **dict.fromkeys(("Max", "Min"), lambda table, criteria, *_: Row(_sort(table, criteria), picked=True)),
    "SelectColumns": lambda table, columns, *_: table.only(names_of(columns)),
    "RemoveColumns": lambda table, columns, *_: table.without(names_of(columns)),
    "DuplicateColumn": lambda table, column, name, *_: table.plus({text_of(name): table.value(text_of(column))}),
    "AddIndexColumn": lambda table, name, *_: table.plus({text_of(name): NOTHING}),
    "Column": lambda table, name: merged([table.value(text_of(name)), table.rows]),
    "ColumnNames": lambda table: NOTHING if table.unlisted else list(table.columns),
    "Distinct": _distinct,
    "PromoteHeaders": _promote_headers,
    "RenameColumns": _rename,
    "PrefixColumns": _prefix,
    "AddColumn": _add,
    "TransformColumns": _transform,
    "ReplaceValue": _replace_value,
    "SplitColumn": _split,
    "CombineColumns": _combine_columns,
    "AggregateTableColumn": _aggregate,
    "Group": _group,
    "Unpivot": _unpivot,
    "UnpivotOtherColumns": _unpivot_others,
    "Pivot": _pivot,
}
