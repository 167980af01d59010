"""The kinds of file that `headwater load` reads. To add a kind, write its reader and add a row to `KINDS`."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from headwater_parsers.file import File, FileError
from headwater_parsers.files import bi_powerbi, bi_tableau, dbt, readers
from headwater_parsers.files.json_values import is_json
from headwater_parsers.files.readers import require_datastore
from headwater_parsers.files.records import LoadContext, NumberedRecord, Record
from headwater_parsers.files.tables import Converted, TableFormat, convert_rows, find_table
from headwater_parsers.inputs import Container
from headwater_parsers.warehouses import bigquery, catalog, databricks, history, snowflake
from headwater_parsers.warehouses.rows import Row

Reader = Callable[[File, TableFormat, LoadContext], Iterator[NumberedRecord]]
# The type of a kind's records, which decides the route that they are sent to.
RecordType = Literal[
    "columns", "definitions", "routines", "publications", "events", "reports", "history", "connections"
]


@dataclass(frozen=True, slots=True)
class FileKind:
    """One kind of file: how to recognise it, and how to read it."""

    name: str
    record_type: RecordType
    read: Reader
    # A tabular file is of this kind if it has at least one column from each group.
    columns: Sequence[Sequence[str]] = ()
    # For a file that is not tabular: a test of its `head` or `magic`, and a description of that test for error
    # messages.
    matches: Callable[[File], bool] | None = None
    matches_description: str = ""

    def matches_columns(self, columns: Collection[str]) -> bool:
        return bool(self.columns) and all(any(name in columns for name in group) for group in self.columns)


@dataclass(frozen=True, slots=True)
class RecognisedFile:
    """A file whose kind is known. `table` is empty unless the file is tabular."""

    file: File
    kind: FileKind
    table: TableFormat = TableFormat(frozenset())  # noqa: RUF009

    def read(self, context: LoadContext) -> Iterator[NumberedRecord]:
        """Yield the file's records. Raises `FileError` on reaching a point beyond which the file cannot be read."""
        try:
            yield from self.kind.read(self.file, self.table, context)
        finally:
            self.file.discard_head()


def _row_reader(convert: Callable[[Row], Record | None]) -> Reader:
    def read(file: File, table: TableFormat, context: LoadContext) -> Iterator[NumberedRecord]:
        require_datastore(context)
        return convert_rows(file, table, context, convert)

    return read


def _scoped_row_reader(convert: Callable[[Row, catalog.CatalogFilter], Converted]) -> Reader:
    def read(file: File, table: TableFormat, context: LoadContext) -> Iterator[NumberedRecord]:
        scope = require_datastore(context)
        return convert_rows(file, table, context, lambda row: convert(row, scope))

    return read


def _read_views(file: File, table: TableFormat, context: LoadContext) -> Iterator[NumberedRecord]:
    for line, record in _scoped_row_reader(catalog.view)(file, table, context):
        yield line, record
        if isinstance(record, Container) and not record.definition:
            yield line, catalog.hidden_definition_gap(record, require_datastore(context))


def _read_bigquery_job(row: Row, scope: catalog.CatalogFilter) -> Converted:
    statement, rollback = bigquery.statement(row, scope.namespace), bigquery.rollback(row)
    return [statement, rollback] if statement and rollback else statement or rollback


def _read_connections(file: File, table: TableFormat, context: LoadContext) -> Iterator[NumberedRecord]:
    return convert_rows(file, table, context, lambda row: readers.read_connection(row, context))


# The first kind that matches is used, so the more specific kinds come first.
KINDS = (
    FileKind(
        dbt.MANIFEST, "publications", dbt.read_manifest_file, (), dbt.is_artifact("manifest"), "its dbt_schema_version"
    ),
    FileKind(
        dbt.CATALOG, "publications", dbt.read_catalog_file, (), dbt.is_artifact("catalog"), "its dbt_schema_version"
    ),
    FileKind(
        dbt.RUN_RESULTS,
        "events",
        dbt.read_run_results_file,
        (),
        dbt.is_artifact("run-results"),
        "its dbt_schema_version",
    ),
    FileKind(
        dbt.FRESHNESS, "events", dbt.read_freshness_file, (), dbt.is_artifact("sources"), "its dbt_schema_version"
    ),
    FileKind(bi_tableau.WORKBOOK, "publications", bi_tableau.read_workbook, (), bi_tableau.is_workbook, "<workbook>"),
    FileKind(
        bi_tableau.DATASOURCE, "publications", bi_tableau.read_datasource, (), bi_tableau.is_datasource, "<datasource>"
    ),
    FileKind(bi_powerbi.SCAN, "publications", bi_powerbi.read_scan_file, (), bi_powerbi.is_scan, "workspaces"),
    FileKind(
        bi_powerbi.MODEL,
        "publications",
        bi_powerbi.read_model_file,
        (),
        bi_powerbi.is_model,
        "compatibilityLevel or model",
    ),
    FileKind(
        bi_powerbi.DATAFLOW, "publications", bi_powerbi.read_dataflow_file, (), bi_powerbi.is_dataflow, "pbi:mashup"
    ),
    FileKind(
        bi_powerbi.TMDL, "publications", bi_powerbi.read_tmdl_file, (), bi_powerbi.is_tmdl, "a table with a partition"
    ),
    FileKind(
        bi_powerbi.PROJECT, "publications", bi_powerbi.read_archive, (), bi_powerbi.is_project, "its folder or .pbip"
    ),
    FileKind(
        "OpenLineage events", "events", readers.read_events, [("event_time", "event_type", "run"), ("job", "dataset")]
    ),
    FileKind(
        "Postgres log", "history", readers.read_postgres_log, [("message",), ("error_severity",), ("session_id",)]
    ),
    FileKind(
        "pg_stat_statements", "history", readers.read_pg_stat_statements, [("query",), ("queryid", "calls", "toplevel")]
    ),
    FileKind(
        "Snowflake ACCESS_HISTORY",
        "reports",
        _scoped_row_reader(lambda row, scope: snowflake.report(row, scope.namespace)),
        [("query_id",), ("objects_modified",)],
    ),
    FileKind(
        "Snowflake QUERY_HISTORY",
        "history",
        _row_reader(snowflake.statement),
        [("query_text",), ("query_id",), ("execution_status", "query_type", "warehouse_name", "role_name")],
    ),
    FileKind(
        "BigQuery JOBS",
        "history",
        _scoped_row_reader(_read_bigquery_job),
        [("job_id",), ("job_type", "statement_type", "creation_time"), ("query", "job_type")],
    ),
    FileKind(
        "Databricks lineage",
        "reports",
        _scoped_row_reader(lambda row, scope: databricks.report(row, scope.namespace)),
        [("source_table_full_name", "source_path"), ("target_table_full_name", "target_path")],
    ),
    FileKind(
        "Databricks query history",
        "history",
        _row_reader(databricks.statement),
        [("statement_text",), ("statement_id",)],
    ),
    FileKind(
        "routine definitions",
        "routines",
        _scoped_row_reader(catalog.routine),
        [catalog.ROUTINE_NAME_COLUMNS, catalog.ROUTINE_BODY_COLUMNS],
    ),
    FileKind(
        "task definitions", "routines", _scoped_row_reader(catalog.routine), [("name",), ("definition",), ("schedule",)]
    ),
    FileKind("connections", "connections", _read_connections, [readers.UPSTREAM_COLUMNS, readers.DOWNSTREAM_COLUMNS]),
    FileKind(
        "columns",
        "columns",
        _scoped_row_reader(catalog.column),
        [catalog.TABLE_NAME_COLUMNS, catalog.COLUMN_NAME_COLUMNS],
    ),
    FileKind(
        "view definitions", "definitions", _read_views, [catalog.TABLE_NAME_COLUMNS, catalog.VIEW_DEFINITION_COLUMNS]
    ),
    FileKind("view definitions", "definitions", _read_views, [("name",), ("schema_name",), ("text",)]),
    FileKind("query history", "history", _row_reader(history.statement), [history.SQL_COLUMNS]),
)
# SQL is tried last, unless the file name says that it is SQL, because a title above a header may begin with "Select".
SQL = FileKind(
    "SQL", "history", readers.read_sql_script, matches=readers.is_sql, matches_description="a statement at the start"
)


def recognise(file: File) -> RecognisedFile:
    """Find a file's kind from its content. If it is of no known kind, raise a `FileError` that lists the kinds."""
    try:
        return _recognise(file)
    finally:
        file.discard_head()


def _recognise(file: File) -> RecognisedFile:
    for kind in KINDS:
        if kind.matches and kind.matches(file):
            return RecognisedFile(file, kind)
    if file.binary_format:
        raise FileError(f"it is {file.binary_format}")
    if readers.is_named_sql(file) and (readers.is_sql(file) or not file.head.strip()):
        return RecognisedFile(file, SQL)
    if not file.head.strip():
        raise FileError("it is empty")
    table = find_table(file, lambda columns: any(kind.matches_columns(columns) for kind in KINDS))
    for kind in KINDS:
        if table and kind.matches_columns(table.columns):
            return RecognisedFile(file, kind, table)
    if not is_json(file) and (readers.is_named_sql(file) or readers.is_sql(file)):
        return RecognisedFile(file, SQL)
    raise FileError(_unknown_kind_message(file, table))


def _unknown_kind_message(file: File, table: TableFormat | None) -> str:
    if " LOG:  " in file.head:
        return "it is a Postgres log in the stderr format; set log_destination to csvlog or jsonlog"
    if table and not table.columns:
        return "it holds no JSON objects"
    first_line = file.head.lstrip().partition("\n")[0]
    seen = f"its keys are {', '.join(sorted(table.columns)[:12])}" if table else f"it starts {first_line[:80]!r}"
    if table and first_line.startswith(("#", "//")):
        seen += "; a file from dbt or Power BI must not start with a comment, as this does"
    wanted: dict[str, str] = {}
    for kind in (*KINDS, SQL):
        groups = (" or ".join(group[:3]) for group in kind.columns)
        wanted.setdefault(kind.name, kind.matches_description or "; ".join(groups))
    listed = "".join(f"\n  {name}: {columns}" for name, columns in wanted.items())
    return f"it is of no known kind ({seen}). Looked for a header or JSON keys, in any case or spacing:{listed}"
