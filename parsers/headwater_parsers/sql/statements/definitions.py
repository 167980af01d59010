"""CREATE of a table, view, stream, stage or synonym.

The part before the query is read from tokens and not by sqlglot, so an unknown option cannot hide the query.
"""

from msgspec.structs import replace
from sqlglot import exp

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import PendingGap, SqlAnalysisError
from headwater_parsers.sql.query.tables import file_or_stage
from headwater_parsers.sql.relations import NO_LINEAGE, Relation, RelationColumn, SessionTable, TableField, merge_values
from headwater_parsers.sql.session.state import SqlSession, fields_of_items
from headwater_parsers.sql.statements import connector_tables, pipelines
from headwater_parsers.sql.statements.column_mapping import (
    copy_rows,
    create_table_as,
    map_by_name,
    name_unnamed_columns,
)
from headwater_parsers.sql.statements.columns import fields_like, parse_column_definitions, split_definitions
from headwater_parsers.sql.statements.create_header import CreateHeader, query_start, read_create_header
from headwater_parsers.sql.statements.dml import apply_tree
from headwater_parsers.sql.statements.generated_columns import write_generated_columns
from headwater_parsers.sql.statements.metric_views import create_metric_view
from headwater_parsers.sql.statements.other_objects import check_holds_no_rows
from headwater_parsers.sql.statements.storage import create_stage, external_files, other_system_gap, own_location
from headwater_parsers.sql.text.completeness import check_complete
from headwater_parsers.sql.text.pipeline_order import PIPELINE_MODIFIERS
from headwater_parsers.sql.text.repairs import parse
from headwater_parsers.sql.text.table_options import dataset_of, table_options
from headwater_parsers.sql.text.tokens import TokenCursor, TokenSpan

# A query that follows one of these words fills nothing.
_BEFORE_OTHER_QUERIES = word_set(
    "POLICY ALERT ASSERTION FUNCTION MACRO RULE TASK TRIGGER WIDGET VARIABLE TEMPLATE CHECK"
)
_BEFORE_STORAGE_FORMAT = ("STORED", "DEFINED", "STORE", "RETURN")  # an AS after these starts no query
_IN_TRAILING_OPTIONS = word_set("DATA NO DISTRIBUTED COMMIT INDEX")
_TSQL_TABLE_KINDS = ("NODE", "EDGE", "FILETABLE")
_STREAM_FIELDS = ("METADATA$ACTION", "METADATA$ISUPDATE", "METADATA$ROW_ID")


def create(statement: TokenSpan, session: SqlSession) -> None:
    """Apply a CREATE, or an ALTER or REPLACE that redefines a view or table."""
    if statement.word(1) == "FLOW" or statement.words[1:4] in (["OR", "REFRESH", "FLOW"], ["OR", "REPLACE", "FLOW"]):
        pipelines.create_flow(statement, session)
        return
    header = read_create_header(statement, session)
    if header is None:
        if statement.word(1) in ("DATABASE", "SCHEMA", "OR", "TRANSIENT") and _copies_container(statement):
            session.unattached_gaps.append(
                PendingGap("unsupported_sql", "a whole schema or database is cloned", location=session.location)
            )
        elif statement.word(1) == "SUBSCRIPTION":
            raise SqlAnalysisError("unsupported_sql", "a subscription fills tables from another database")
        elif statement.find(("INTO",)) is not None and "SELECT" in statement.words:
            raise SqlAnalysisError("unsupported_sql", "the object that it creates writes to a table")
        elif any(word.startswith("SEMANTIC") for word in statement.words[1:4]):
            raise SqlAnalysisError("unsupported_sql", "the tables of a semantic view are not followed")
        elif _holds_query(statement):
            raise SqlAnalysisError("unsupported_sql", "a query fills an object of a kind that is not understood")
        else:
            check_holds_no_rows(statement)
        return
    if session.rules.has_pipelines and (header.kind == "VIEW" or header.modifiers & PIPELINE_MODIFIERS):
        may_be_real = not header.modifiers & PIPELINE_MODIFIERS
        if len(shorter := pipelines.without_live_schema(statement, session, may_be_real)) < len(statement):
            create(shorter, session)
            return
    if header.if_not_exists and header.name and _is_already_created(header, session):
        return
    if header.kind == "STAGE":
        create_stage(statement, header, session)
    elif header.kind in ("STREAM", "SYNONYM"):
        _create_stream_or_synonym(statement, header, session)
    elif (refresh := pipelines.refresh_start(statement, header.end)) is not None:
        _create_table_or_view(statement.part(0, refresh), header, session)
        pipelines.apply_refresh(statement.part(refresh), statement.part(header.start, header.end), session)
    else:
        _create_table_or_view(statement, header, session)
        if header.name and not header.temp and (path := own_location(statement, header, session)):
            session.catalog.table(header.name, creating=True).stored_at = path
        if header.name and header.temp and (table := session.catalog.temp(header.name)):
            table.ends_at_commit = ("ON", "COMMIT", "DROP") in zip(
                *(statement.words[n:] for n in range(3)), strict=False
            )


def _copies_container(statement: TokenSpan) -> bool:
    """Return whether a CREATE DATABASE or a CREATE SCHEMA starts with the tables of another."""
    if statement.word(1) == "DATABASE" and (index := statement.find(("TEMPLATE",), 3)):
        template = statement.part(index + 1 + (statement.word(index + 1) == "=")).part(0, 1)
        return "template" not in template.text().lower()
    is_copy = "DATABASE" in statement.words[1:4] and statement.word((statement.find(("OF",)) or 2) - 2) == "AS"
    return is_copy or bool(statement.find(("CLONE",)))


def _holds_query(statement: TokenSpan) -> bool:
    """Return whether a CREATE has a query of tables, other than one that only tests or describes something."""
    words = statement.words
    start = next((index for index, word in enumerate(words) if word in ("SELECT", "INTO")), None)
    if start is None and "TABLE" in words[:8]:  # the query may have lost its SELECT
        start = next(
            (n for n in statement.top_level_indexes() if words[n] == "FROM" and words[n - 1] != "VALUES"), None
        )
    if start is None or not _BEFORE_OTHER_QUERIES.isdisjoint(words[:start]):
        return False
    return "FROM" in words[start:] or "JOIN" in words[start:]


def _is_already_created(header: CreateHeader, session: SqlSession) -> bool:
    assert header.name
    table = session.catalog.temp(header.name) if header.temp else session.catalog.table(header.name, creating=True)
    if table and session.observer and session.observer.table_exists(table):
        return True
    return bool(table and table.created and not table.removed)


def _without_trailing_options(query: TokenSpan) -> TokenSpan:
    """Remove the options that follow the query of a CREATE, such as WITH DATA or DISTRIBUTED BY."""
    if _IN_TRAILING_OPTIONS.isdisjoint(query.words):
        return query
    for index in query.top_level_indexes():
        pair = query.words[index], query.word(index + 1)
        if pair in (
            ("WITH", "DATA"),
            ("DISTRIBUTED", "BY"),
            ("DISTRIBUTED", "RANDOMLY"),
            ("ON", "COMMIT"),
            ("PRIMARY", "INDEX"),
            ("WITH", "NO"),
        ):
            return query.part(0, index)
    return query


def _create_table_or_view(statement: TokenSpan, header: CreateHeader, session: SqlSession) -> None:
    start = query_start(statement, header.end)
    options = statement.part(0, start)
    if start is None:
        check_complete(statement, session.rules)
        if _holds_query(statement):
            raise SqlAnalysisError("parse_failure", "it is not clear where the query starts")
    if start is None and "JDBC" in options.words[header.end :]:
        if (source := dataset_of(table_options(options, header.end))) is None:
            raise SqlAnalysisError("unsupported_sql", "the options do not name one table of a known kind of database")
        _clone(session.catalog.table_for_ref(source), header, session)
        return
    if start is None and "METRICS" in options.words[header.end :] and "YAML" in options.words:
        create_metric_view(header.name, options.text(), session)
        return
    if start is None and (index := options.find(("REPLICA",), header.end)) and options.word(index + 1) == "OF":
        _clone(session.table(session.read_table_name(TokenCursor(options, index + 2))), header, session)
        return
    if start is None and header.kind == "VIEW":
        if not (path := table_options(options, header.end).get("path")):
            raise SqlAnalysisError("parse_failure", "the view has no query")
        # Spark can define a view over files, with a path instead of a query.
        _clone(file_or_stage(path, session), header, session)
        return
    cursor = TokenCursor(options, header.end)
    if cursor.match("ON", "CLUSTER"):
        cursor.index += 1
    _ = cursor.match("COPY", "GRANTS")
    column_list = cursor.read_parenthesised()
    declared = parse_column_definitions(column_list, session)
    if start is not None:
        _create_from_query(statement.part(start), options, header, column_list, declared, session)
        return
    clone_index = options.find(("CLONE", "COPY"), cursor.index)
    if clone_index is not None and options.word(clone_index + 1) not in ("GRANTS", "TAGS"):
        source_cursor = TokenCursor(options, clone_index + 1 + (options.word(clone_index + 1) == "AS"))
        _clone(session.table(session.read_table_name(source_cursor)), header, session)
        return
    index = options.find(("AS",), cursor.index)
    if index is not None and _copy_table(TokenCursor(options, index + 1), header, session):
        return
    if (
        index is not None
        and options.word(index - 1) not in _BEFORE_STORAGE_FORMAT
        and options.word(index + 1) not in _TSQL_TABLE_KINDS
    ):
        cause = "dynamic_sql" if options.word(index + 1) == "EXECUTE" else "parse_failure"
        raise SqlAnalysisError(cause if options.word(index + 1) else "truncated_sql", "what follows AS is no query")
    fields = _inherited_fields(options, cursor.index, session) + declared
    if (index := options.find(("PARTITIONED", "PARTITIONED BY"), cursor.index)) is not None:
        group = TokenCursor(options, index + 1 + (options.word(index + 1) == "BY")).read_parenthesised()
        existing_names = {table_field.name for table_field in fields}
        fields += [
            table_field
            for table_field in parse_column_definitions(group, session)
            if table_field.type and table_field.name not in existing_names
        ]
    if session.rules.connector_tables and (connector := table_options(options, cursor.index)):
        table = connector_tables.declare_table(header.name, fields, connector, session)
        if column_list:
            connector_tables.compute_columns(table, column_list, session)
        return
    table = session.create(header.name, fields, header.type, header.temp)
    if not fields and table.fields == []:
        table.fields = [
            TableField("", gap=PendingGap("unknown_schema", f"the columns of {table.display_name} are not declared"))
        ]
    files = [session.read(file).rows for file in external_files(options, header, session)]
    if not files and (elsewhere := other_system_gap(options, header)).gaps:
        files = [elsewhere]
    if own_location(statement, header, session) or header.modifiers & PIPELINE_MODIFIERS:
        session.write(table)  # its rows are the files that are there, or come from flows, so nothing is replaced
    elif files or not header.if_not_exists:
        session.write(
            table, rows=merge_values(files), overwrites=not header.if_not_exists and "ALTER" not in header.modifiers
        )
    if column_list and "EXTERNAL" not in header.modifiers:  # An external table's expressions read its files.
        write_generated_columns(table, split_definitions(column_list), session)
    if "HISTORY_TABLE" in options.words:
        keep_history(table, options, session)
    elif options.words[header.end : header.end + 2] == ["PARTITION", "OF"]:
        attach_partition(table, session.table(session.read_table_name(TokenCursor(options, header.end + 2))), session)
    elif (index := options.find(("INHERITS",), cursor.index)) is not None:
        parents = TokenCursor(options, index + 1).read_parenthesised()
        for parent in parents.split(",") if parents else ():
            inherit(table, session.table(session.read_table_name(TokenCursor(parent))), session)


def attach_partition(partition: SessionTable, parent: SessionTable, session: SqlSession) -> None:
    """A query of the parent gives the partition's rows, and a write to the parent may put its rows in the partition."""
    copy_rows(partition, parent, session)
    inherit(parent, partition, session)


def inherit(child: SessionTable, parent: SessionTable, session: SqlSession) -> None:
    """A query of the parent gives the child's rows too, without the columns that only the child has."""
    relation = session.read(child)
    items, mapping_gaps = map_by_name(parent, relation, session, ignore_extra_columns=True)
    session.write(parent, items, relation.rows, mapping_gaps)


def keep_history(table: SessionTable, options: TokenSpan, session: SqlSession) -> None:
    """Connect a temporal table of SQL Server to the table that `HISTORY_TABLE = name` gives its old rows to."""
    cursor = TokenCursor(options, options.words.index("HISTORY_TABLE") + 1)
    if cursor.match("="):
        copy_rows(table, session.table(session.read_table_name(cursor)), session)


def _create_from_query(
    query: TokenSpan,
    options: TokenSpan,
    header: CreateHeader,
    column_list: TokenSpan | None,
    declared: list[TableField],
    session: SqlSession,
) -> None:
    tree = parse(_without_trailing_options(query), session.grammar)
    name = header.name
    defaults = session.resolver.defaults
    if header.kind == "VIEW" and name:
        session.resolver.enter_body(name)
    try:
        if "RECURSIVE" in header.modifiers and name:
            tree = _as_recursive_cte(tree, name[-1], declared)
        relation = apply_tree(tree, session)
    finally:
        session.resolver.reset(defaults)
    into = options.find(("TO",), header.end) if "MATERIALIZED" in header.modifiers else None
    if into is not None:  # ClickHouse's materialized view continuously inserts into another table
        session.write(
            session.table(session.read_table_name(TokenCursor(options, into + 1))), relation.items, relation.rows
        )
        return
    if session.rules.connector_tables and (connector := table_options(options, header.end)):
        relation = name_unnamed_columns(relation, session)
        session.write(
            connector_tables.declare_table(name, fields_of_items(relation.items), connector, session),
            relation.items,
            relation.rows,
        )
        return
    if column_list and "EXPECT" in column_list.words:
        relation = pipelines.with_expectations(relation, column_list, session)
    if header.type == "table" and query.words[-3:] == ["WITH", "NO", "DATA"]:
        relation = Relation(
            [
                RelationColumn(i.name, NO_LINEAGE, i.via, i.node) if isinstance(i, RelationColumn) else i
                for i in relation.items
            ]
        )
    declared_names = {table_field.name.lower() for table_field in declared}
    is_by_name = header.modifiers & PIPELINE_MODIFIERS or (
        session.rules.has_pipelines and "MATERIALIZED" in header.modifiers
    )
    if declared and is_by_name and all(column.name.lower() in declared_names for column in relation.columns):
        table = session.create(name, declared, header.type, header.temp)
        items, mapping_gaps = map_by_name(table, relation, session, ignore_extra_columns=True)
        session.write(table, items, relation.rows, mapping_gaps, overwrites=not header.if_not_exists)
        return
    if session.rules.ctas_matches_by_name and header.kind == "TABLE":
        declared = []
    table = create_table_as(name, relation, session, header.type, header.temp, declared, not header.if_not_exists)
    for file in external_files(options, header, session):  # The query's rows are stored in these.
        session.write(file, rows=session.relation_of(table).rows)


def _as_recursive_cte(query: exp.Expr, name: str, declared: list[TableField]) -> exp.Expr:
    columns = [exp.to_identifier(table_field.name, quoted=True) for table_field in declared]
    cte = exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(name), columns=columns))
    source = exp.From(this=exp.Table(this=exp.to_identifier(name)))
    return exp.Select(expressions=[exp.Star()], from_=source, with_=exp.With(expressions=[cte], recursive=True))


def _copy_table(cursor: TokenCursor, header: CreateHeader, session: SqlSession) -> bool:
    """Apply Teradata's `AS t WITH [NO] DATA` or ClickHouse's `AS t`, which copies no rows. Return whether it is one."""
    source, statement = TokenCursor(cursor.statement, cursor.index), cursor.statement
    if statement.word(cursor.index - 2) in _BEFORE_STORAGE_FORMAT or not cursor.read_name():
        return False
    if cursor.match("WITH", "DATA"):
        _clone(session.table(session.read_table_name(source)), header, session)
    elif (
        cursor.match("WITH", "NO", "DATA")
        or cursor.word == "ENGINE"
        or (session.rules.lateral_aliases == "before_columns" and not cursor.word)
    ):
        session.write(
            session.create(header.name, fields_like(source, session), header.type, header.temp),
            overwrites=not header.if_not_exists,
        )
    else:
        return False
    return True


def _clone(
    source: SessionTable, header: CreateHeader, session: SqlSession, extra_columns: tuple[str, ...] = ()
) -> None:
    relation = session.read(source)
    session.catalog.depend_on_columns(relation)
    items = [*relation.items, *(RelationColumn(name, NO_LINEAGE) for name in extra_columns)]
    table = create_table_as(
        header.name,
        Relation(items, relation.rows),
        session,
        header.type,
        header.temp,
        overwrites=not header.if_not_exists,
    )
    types = {table_field.name: table_field.type for table_field in source.fields or ()}
    table.fields = [replace(table_field, type=types.get(table_field.name)) for table_field in table.fields or ()]


def _create_stream_or_synonym(statement: TokenSpan, header: CreateHeader, session: SqlSession) -> None:
    """Create a stream or a synonym, both of which expose the rows of another object."""
    index = statement.find(("ON", "FOR", "CLONE"), header.end)
    if index is None:
        raise SqlAnalysisError("parse_failure", f"the {header.kind.lower()} names no source")
    cursor = TokenCursor(statement, index + 1)
    while header.kind == "STREAM" and cursor.match_any(("TABLE", "VIEW", "EXTERNAL", "DYNAMIC", "EVENT", "STAGE")):
        continue
    is_stream = header.kind == "STREAM" and statement.words[index] == "ON"
    source = session.read_table_name(cursor)
    if not (header.kind == "SYNONYM" and source and session.calls.finder.is_defined(source)):
        _clone(session.table(source), header, session, _STREAM_FIELDS if is_stream else ())


def _inherited_fields(options: TokenSpan, start: int, session: SqlSession) -> list[TableField]:
    index = options.find(("LIKE", "INHERITS", "OF"), start)
    if index is None or (options.words[index] == "OF" and options.word(index - 1) != "PARTITION"):
        return []
    cursor = TokenCursor(options, index + 1)
    parents = cursor.read_parenthesised()
    cursors = [TokenCursor(parent) for parent in parents.split(",")] if parents else [cursor]
    return [table_field for parent in cursors for table_field in fields_like(parent, session)]
