"""Work out the columns that table functions return: UNNEST, FLATTEN, explode, file readers and others.

To support another built-in table function, add its name to one of the constants below.
"""

import re
from collections.abc import Sequence

from sqlglot import exp

from headwater_parsers.member_paths import COPIED, ELEMENTS, MemberPath
from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.query.calls import called_name, table_function
from headwater_parsers.sql.query.expressions import constant_text, expression_lineage, identifier_name
from headwater_parsers.sql.query.members import declared_column_path
from headwater_parsers.sql.query.scopes import QueryScope, QuerySource
from headwater_parsers.sql.query.tables import file_or_stage, resolve_table
from headwater_parsers.sql.relations import (
    NO_LINEAGE,
    TRANSFORMATION,
    Relation,
    RelationColumn,
    RelationItem,
    UnknownColumns,
    ValueLineage,
    merge_values,
    rename_columns,
    value_with_gap,
)
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.text.table_options import dataset_of


def _same_columns(names: str, columns: str) -> dict[str, tuple[str, ...]]:
    return dict.fromkeys(names.split(), tuple(columns.split()))


# Built-in functions that read only their arguments, with the columns that they return. A function with no columns
# listed returns one column, which is named after its alias.
_FIXED_COLUMNS = {
    **_same_columns("flatten", "seq key path index value this"),
    **_same_columns("split_to_table strtok_split_to_table", "seq index value"),
    **_same_columns("json_each jsonb_each json_each_text jsonb_each_text each", "key value"),
    **_same_columns(
        "json_array_elements jsonb_array_elements json_array_elements_text jsonb_array_elements_text", "value"
    ),
    **_same_columns("string_split", "value"),
    **_same_columns("openjson", "key value type"),
    **_same_columns("variant_explode variant_explode_outer", "pos key value"),
    **_same_columns(
        """generate_series exploding_generate_series generate_subscripts regexp_split_to_table regexp_matches range
        regexp_split_to_array regexp_match string_to_array jsonb_path_query_array jsonb_path_query_first
        string_to_table json_object_keys jsonb_object_keys jsonb_path_query skeys svals unnest generate_date_array""",
        "",
    ),
}
# Built-in functions whose columns depend on the data, or are declared beside the call.
_VARIABLE_COLUMNS = word_set(
    """explode explode_outer posexplode posexplode_outer inline inline_outer stack json_tuple parse_url_tuple
    json_to_record jsonb_to_record json_to_recordset jsonb_to_recordset json_populate_record
    jsonb_populate_record json_populate_recordset jsonb_populate_recordset json_table xmltable nodes"""
)
_GENERATORS = (exp.Explode, exp.Inline, exp.Unnest, exp.ExplodingGenerateSeries)
_NO_COLUMNS = frozenset({"generator", "numbers"})
_FILE_READERS = word_set(
    """read_parquet read_csv read_csv_auto read_json read_json_auto read_ndjson parquet_scan delta_scan
    iceberg_scan read_files cloud_files s3 gcs"""
)
# These return the rows of the table in their first argument.
_TABLE_READERS = frozenset({"stream", "table_changes", "appends", "changes"})
# These return the rows of their table too, each with the window that its time falls in.
_WINDOW_FUNCTIONS = frozenset({"tumble", "hop", "cumulate", "session_window"})


# sqlglot derives names such as OPEN_J_S_O_N from its class names, and knows some functions by their names in another
# dialect.
_UNDERSCORE_IN_ACRONYM = re.compile(r"(?<![a-z]{2})_(?=[a-z](?:_|$))")
_SQLGLOT_TO_SQL_NAMES = {"open_json": "openjson", "xml_table": "xmltable", "group_concat": "string_agg"}


def function_name(call: exp.Expr) -> str:
    """Return the unqualified name of a called function, in lower case."""
    if isinstance(call, exp.Dot):
        call = call.expression
    if isinstance(call, exp.Anonymous) or not isinstance(call, exp.Func):
        return call.name.lower()
    name = _UNDERSCORE_IN_ACRONYM.sub("", call.sql_name().lower())
    return _SQLGLOT_TO_SQL_NAMES.get(name, name)


def alias_columns(alias: exp.Expr | None, scope: QueryScope) -> list[str]:
    """Return the column names in an alias such as `t(a, b)`."""
    columns = alias.args.get("columns") if alias else None
    return [identifier_name(column, scope) for column in columns] if columns else []


def unnest_source(
    node: exp.Expr, alias: exp.Expr | None, scope: QueryScope, values: Sequence[ValueLineage] | None = None
) -> QuerySource:
    """Return the source for an UNNEST of one or more arrays. Pass `values` if their lineage is already resolved."""
    if values is None:
        values = [expression_lineage(array, scope) for array in node.expressions]
    elements = [_array_element(value, node) for value in values]
    rows = merge_values(values).elements()
    source_name = identifier_name(alias.this, scope) if alias and alias.this else ""
    names = alias_columns(alias, scope)
    rules, normalise = scope.session.rules, scope.session.resolver.normalise
    element = None
    items: list[RelationItem]
    if len(elements) == 1 and (not names or not source_name):
        # The alias names the element itself, so `alias.member` selects a member of the element.
        source_name, element = source_name or next(iter(names), ""), elements[0]
        items = [RelationColumn(source_name or normalise("unnest"), element)]
        if rules.unnest_expands_structs and element.members:
            items = list(element.members.items)
        elif rules.unnest_expands_structs and not _is_array_of_scalars(node):
            gap = PendingGap("unknown_schema", "the members of the elements of an unnested array are unknown")
            items = [
                UnknownColumns(
                    gap,
                    common_value=element,
                    may_be_empty=bool(source_name) and (not scope.sources or _is_used_whole(source_name, node)),
                    are_members=True,
                )
            ]
    elif len(names) == len(elements) or not rules.unnest_expands_structs:
        names += [normalise("unnest")] * (len(elements) - len(names))
        items = [RelationColumn(name, value) for name, value in zip(names, elements, strict=False)]
    else:  # a map, or an array of rows, gives several columns
        all_elements = ValueLineage().add_inputs(merge_values(elements), TRANSFORMATION)
        items = [RelationColumn(name, all_elements) for name in names]
        if len(elements) == 1 and elements[0].members:
            items = list(rename_columns(elements[0].members, names).items)
    if offset := node.args.get("offset"):
        items.append(
            RelationColumn(
                identifier_name(offset, scope) if isinstance(offset, exp.Expr) else normalise("ordinality"),
                _position_in(merge_values(elements)),
            )
        )
    return QuerySource((source_name.lower(),), Relation(items, rows), element, is_aliased=True)


def _is_used_whole(alias: str, unnest: exp.Expr) -> bool:
    """Return whether a query uses an element only as one value. If not, a bare name may be one of its members."""
    query = unnest.find_ancestor(exp.Select)
    if query is None:
        return True
    uses = [column.parts for column in query.find_all(exp.Column) if column.parts[0].name.lower() == alias.lower()]
    return bool(uses) and all(len(parts) == 1 for parts in uses)


def _array_element(array: ValueLineage, node: exp.Expr) -> ValueLineage:
    element = ValueLineage().add_inputs(array, TRANSFORMATION, node, path=COPIED)
    element.constant = array.constant
    element.members = array.members
    return element


def _position_in(array: ValueLineage) -> ValueLineage:
    return ValueLineage().add_inputs(array, TRANSFORMATION, path=MemberPath(ELEMENTS))


def _is_array_of_scalars(node: exp.Expr) -> bool:
    arrays = (exp.Split, exp.GenerateSeries, exp.GenerateDateArray, exp.GenerateTimestampArray, exp.RegexpExtractAll)
    array = next(iter(node.expressions), None)
    if isinstance(array, exp.Array):
        return not array.find(exp.Struct, exp.Query)
    return isinstance(array, (*arrays, exp.JSONExtractArray, exp.JSONValueArray))


def function_source(node: exp.Expr, alias: exp.Expr | None, scope: QueryScope, ordinality: bool = False) -> QuerySource:
    """Return the source for a call to a table function. `ordinality` says that the call has WITH ORDINALITY."""
    node = _unwrap_call(node)
    name, schema = function_name(node), _schema_of(node)
    is_system = scope.session.resolver.is_system((*schema, name))
    # `column.nodes(...)` is a T-SQL method for XML. Any other function in a user's schema is user-defined.
    is_built_in = is_system or not schema or (name == "nodes" and scope.session.rules.tsql_batches)
    if name == "explode" and scope.session.rules.positional_columns:
        name = "flatten"  # sqlglot reads Snowflake's FLATTEN as Spark's explode
    source_name = identifier_name(alias.this, scope) if alias and alias.this else scope.session.resolver.normalise(name)
    names = alias_columns(alias, scope)
    relation = _read_table_argument(node, name, scope) if is_built_in else None
    if relation is not None:
        return QuerySource((source_name.lower(),), rename_columns(relation, names), is_aliased=True)
    if is_built_in and (name in _FIXED_COLUMNS or name in _VARIABLE_COLUMNS or name in _NO_COLUMNS):
        value = _arguments_lineage(node, name, scope)
        rows = value.elements()
        items = _built_in_columns(node, name, names, value, scope, source_name)
        if ordinality and len(items) > len(names):
            items.append(RelationColumn(scope.session.resolver.normalise("ordinality"), _position_in(value)))
        if _FIXED_COLUMNS.get(name) == ("value",) and scope.session.rules.alias_is_row_value and len(items) == 1:
            # In Postgres, the alias stands for the one column too.
            scope.shared_columns.setdefault(source_name.lower(), value)
    elif scope.session.rules.connector_tables and not node.find(exp.Query, exp.Table) and name != "table":
        # A function that a Flink job brings is code that sees only its arguments, as a scalar one is.
        value = expression_lineage(node, scope)
        gap = PendingGap("unknown_schema", f"the columns that {name} gives are unknown")
        rows = value.elements()
        items = [RelationColumn(column, value) for column in names] or [UnknownColumns(gap, common_value=value)]
    elif not schema and name.startswith(("json_extract", "jsonb_extract")):  # Postgres lets a scalar be a table
        rows, items = NO_LINEAGE, [RelationColumn(next(iter(names), source_name), expression_lineage(node, scope))]
    elif is_system:
        rows, items = NO_LINEAGE, [UnknownColumns(PendingGap(None))]
    elif (relation := table_function(node, source_name, scope, expression_lineage)) is not None:
        counter = [RelationColumn(scope.session.resolver.normalise("ordinality"), NO_LINEAGE)] if ordinality else []
        relation = rename_columns(Relation([*relation.items, *counter], relation.rows), names)
        rows, items = relation.rows, list(relation.items)
    else:
        rows, items = _unknown_function(node, ".".join((*schema, name)), names, scope)
    return QuerySource((source_name.lower(),), Relation(items, rows), is_aliased=True)


def _unwrap_call(node: exp.Expr) -> exp.Expr:
    """Return the call inside `f(x) OVER (...)` or `TABLE(f(x))`."""
    if isinstance(node, exp.Window):
        return _unwrap_call(node.this)
    inner = node.expressions[0] if function_name(node) == "table" and len(node.expressions) == 1 else None
    return inner if isinstance(inner, exp.Func | exp.Dot) and not isinstance(inner, exp.Cast) else node


def _schema_of(call: exp.Expr) -> tuple[str, ...]:
    """Return the qualifiers of a function's name, which sqlglot keeps in a Dot or in the Table around the call."""
    dot = call if isinstance(call, exp.Dot) else call.parent if call.arg_key == "expression" else None
    if isinstance(dot, exp.Dot):
        return tuple(part.name.lower() for part in dot.this.find_all(exp.Identifier, bfs=False))
    table = call.parent
    return tuple(part.lower() for part in (table.catalog, table.db) if part) if isinstance(table, exp.Table) else ()


def _built_in_columns(
    node: exp.Expr, name: str, names: list[str], value: ValueLineage, scope: QueryScope, source_name: str
) -> list[RelationItem]:
    """Return the columns of a built-in function. Each of them depends on `value`, the lineage of the arguments."""
    normalise = scope.session.resolver.normalise
    definition_types = (exp.OpenJSONColumnDef, exp.JSONColumnDef, exp.ColumnDef)
    definitions = [column for column in node.find_all(*definition_types, bfs=False) if column.this]
    default_names = [identifier_name(column.this, scope) for column in definitions]
    if name == "openjson" and definitions and not names:
        return [
            RelationColumn(
                column, ValueLineage().add_inputs(value, TRANSFORMATION, path=declared_column_path(declared))
            )
            for column, declared in zip(default_names, definitions, strict=True)
        ]
    if name == "json_tuple" and len(names) == len(keys := node.expressions[1:]) and all(k.is_string for k in keys):
        return [RelationColumn(column, value.member(key.name)) for column, key in zip(names, keys, strict=True)]
    if name == "json_tuple":
        value = ValueLineage().add_inputs(value, TRANSFORMATION)
    if name == "stack" and names:
        cells = [expression_lineage(cell, scope) for cell in list(node.iter_expressions())[1:]]
        return [RelationColumn(column, merge_values(cells[index :: len(names)])) for index, column in enumerate(names)]
    if name.startswith("inline") and value.members:
        return list(rename_columns(value.members, names).items)
    if not default_names and name in _FIXED_COLUMNS:
        default_names = [normalise(column) for column in _FIXED_COLUMNS[name]] or [source_name]
    if names or default_names or name in _NO_COLUMNS:
        return [RelationColumn(column, value) for column in (*names, *default_names[len(names) :])]
    if "explode" in name:  # an array gives `col`, and a map gives `key` and `value`
        gap = PendingGap("unknown_schema", f"the columns that {name} gives depend on the type of its argument")
        other_columns = UnknownColumns(gap, common_value=value, may_be_empty=True)
        return [
            *([RelationColumn(normalise("pos"), value)] if name.startswith("pos") else []),
            RelationColumn(normalise("col"), value),
            other_columns,
        ]
    return [
        UnknownColumns(PendingGap("unknown_schema", f"the columns that {name} gives are unknown"), common_value=value)
    ]


def is_generator(node: exp.Expr) -> bool:
    """Return whether an item of a select list produces several rows, and perhaps several columns."""
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _VARIABLE_COLUMNS or node.name.lower() in _FIXED_COLUMNS
    return isinstance(node, _GENERATORS) or node.key == "stack"


def _arguments_lineage(node: exp.Expr, name: str, scope: QueryScope) -> ValueLineage:
    value = expression_lineage(node, scope)
    if name.startswith(("explode", "posexplode", "inline")) and isinstance(node.this, exp.Expr):
        value.members = expression_lineage(node.this, scope).members
    return value


def _read_table_argument(node: exp.Expr, name: str, scope: QueryScope) -> Relation | None:
    """Return the table or files that a reader function names in its first argument, or None for other functions."""
    session = scope.session
    first = next((child for child in node.iter_expressions() if not isinstance(child, exp.Identifier)), None)
    if first is None:
        return None
    if name == "read_kafka":
        options = {
            part.this.name.lower(): constant_text(part.expression, scope) or "" for part in node.find_all(exp.Kwarg)
        }
        topic = dataset_of(
            {"topic": options.get("subscribe", ""), "properties.bootstrap.servers": options.get("bootstrapservers", "")}
        )
        return session.read(session.catalog.table_for_ref(topic)) if topic else None
    if name in _FILE_READERS:
        paths = [
            constant_text(path, scope) or UNKNOWN_TEXT
            for path in (first.expressions if isinstance(first, exp.Array) else [first])
        ]
        files = [
            session.read(session.table(None) if UNKNOWN_TEXT in path else file_or_stage(path, session))
            for path in paths
        ]
        if len(files) == 1:
            return files[0]
        unknowns = [unknown for file in files for unknown in file.unknown_columns]
        gap = PendingGap("unknown_schema", "the columns of a list of files are unknown")
        return Relation(
            [UnknownColumns(gap, common_value=ValueLineage(gaps=(gap,)))] if unknowns else [],
            merge_values([file.rows for file in files]),
        )
    first = first.expression if isinstance(first, exp.Kwarg) else first
    if name in _WINDOW_FUNCTIONS or name == "exclude_columns":
        return _described_columns(node, name, scope)
    if name in _TABLE_READERS:
        if isinstance(first, exp.Query):
            return _with_change_columns(scope.read_query(first, scope), name, scope)
        if isinstance(first, exp.Table):
            return session.read(resolve_table(first, scope))
        return session.read(session.table(session.parse_name(first.name if first.is_string else first.sql())))
    return None


def _with_change_columns(relation: Relation, name: str, scope: QueryScope) -> Relation:
    added = ("_CHANGE_TYPE", "_CHANGE_TIMESTAMP") if name in ("appends", "changes") else ()
    return Relation([*relation.items, *(RelationColumn(column, NO_LINEAGE) for column in added)], relation.rows)


def _described_columns(node: exp.Expr, name: str, scope: QueryScope) -> Relation | None:
    """Return the result of a function that takes a table, and some of its columns in a DESCRIPTOR."""
    arguments = [part.expression if isinstance(part, exp.Kwarg) else part for part in node.iter_expressions()]
    query = next((part for part in arguments if isinstance(part, exp.Query)), None)
    descriptor = next((part for part in arguments if function_name(part) == "descriptor"), None)
    if query is None or descriptor is None or not descriptor.expressions:
        return None
    relation, names = scope.read_query(query, scope), [identifier_name(part, scope) for part in descriptor.expressions]
    if name == "exclude_columns":
        excluded = {relation.find(column) for column in names}
        kept = (item for item in relation.items if item not in excluded)
        return Relation(
            [item.without(names) if isinstance(item, UnknownColumns) else item for item in kept], relation.rows
        )
    column = relation.get(names[0]) or value_with_gap(
        "unknown_schema", f"column {names[0]} is not among the known columns"
    )
    time = ValueLineage().add_inputs(column, TRANSFORMATION, exp.Anonymous(this=name, expressions=[descriptor.copy()]))
    added = [RelationColumn(f"window_{part}", time) for part in ("start", "end", "time")]
    kept = (
        item.without(c.name for c in added) if isinstance(item, UnknownColumns) else item for item in relation.items
    )
    return Relation([*kept, *added], relation.rows)


def _unknown_function(
    node: exp.Expr, name: str, names: list[str], scope: QueryScope
) -> tuple[ValueLineage, list[RelationItem]]:
    """Return the rows and columns of a function that may read any table, with a gap to say so.

    The tables and queries in its arguments are certain to feed the result, so they are still recorded.
    """
    called = called_name(node.expression if isinstance(node, exp.Dot) else node, scope)
    if name == "result_scan":
        gap = PendingGap("dynamic_sql", "RESULT_SCAN reads the result of another statement")
    elif "." in name and called and not scope.session.calls.is_built_in(called):
        gap = scope.session.calls.unknown(called, "table function")
    else:
        gap = PendingGap("unsupported_sql", f"what the table function {name} reads and gives is unknown")
    rows = ValueLineage(gaps=(gap,))
    for part in node.walk(prune=lambda part: isinstance(part, exp.Query | exp.Table)):
        if isinstance(part, exp.Query):
            rows.add_inputs(scope.read_query(part, scope).rows)
        elif isinstance(part, exp.Table) and not _is_model(part):
            rows.add_inputs(scope.read_query(exp.Select(from_=exp.From(this=part.copy())), scope).rows)
    gap_value = ValueLineage(gaps=(gap,))
    return rows, [RelationColumn(column, gap_value) for column in names] or [
        UnknownColumns(gap, common_value=gap_value, may_be_empty=True)
    ]


def _is_model(table: exp.Expr) -> bool:
    """Return whether a node is the model that a BigQuery ML function takes first, which sqlglot parses as a table."""
    parent = table.parent
    return table.arg_key == "this" and parent is not None and isinstance(parent.expression, exp.Table | exp.Query)
