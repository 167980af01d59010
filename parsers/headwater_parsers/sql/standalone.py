"""The request and response for analysing SQL outside a graph, which use plain table names instead of refs."""

from msgspec import Struct

from headwater_parsers import names
from headwater_parsers.claims import ROWS, FieldFlowKind, Ref
from headwater_parsers.member_paths import MemberPath
from headwater_parsers.platforms import platform_of, platform_of_dialect
from headwater_parsers.sql.dialects import DIALECTS
from headwater_parsers.sql.script import Analysis, Defaults, KnownTable, Script, ScriptStep

_GENERIC_DIALECT_NAMES = ("", "ansi", "generic")


class SqlQuestion(Struct, frozen=True):
    """A SQL text to analyse, with its dialect, its default database and schema, and the tables that are known."""

    sql: str
    dialect: str
    database: str | None = None
    schema: str | None = None
    tables: dict[str, list[str]] | None = None  # the fields of each known table, in order


class TableRow(Struct, frozen=True):
    """A connection between two tables."""

    upstream: str
    downstream: str


class ColumnRow(Struct, frozen=True, omit_defaults=True):
    """A connection between two columns. With no `downstream_field`, the upstream column affects the rows as a whole."""

    upstream: str
    upstream_field: str
    downstream: str
    downstream_field: str | None
    kind: FieldFlowKind
    subtype: str | None
    expression: str | None
    paths: tuple[MemberPath, ...] = ()  # the members that it connects; left out if it connects the whole columns


class StandaloneGap(Struct, frozen=True):
    """A gap in the lineage, and the table that it affects, if any."""

    cause: str
    detail: str
    remedy: str
    table: str | None


class SqlAnswer(Struct, frozen=True):
    """The lineage of a SQL text, as flat lists."""

    tables: list[TableRow]
    columns: list[ColumnRow]
    gaps: list[StandaloneGap]
    own_table_columns: list[ColumnRow]  # columns that depend on another column of their own table
    row_columns: list[ColumnRow]  # columns that are made from a table's rows, as by COUNT(*); `upstream_field` is "*"


def build_script(question: SqlQuestion) -> Script:
    """Build the script for a request, or raise ValueError if the dialect is unknown.

    A name that the default database and schema do not complete stays as it is written.
    """
    requested = question.dialect.strip().lower()
    dialect = requested if requested in DIALECTS else platform_of_dialect(requested).dialect
    if dialect is None and requested not in _GENERIC_DIALECT_NAMES:
        raise ValueError(f"unknown dialect {question.dialect!r}; the known ones are ansi, {', '.join(DIALECTS)}")
    platform = platform_of_dialect(dialect)
    if platform.scheme in ("spark", "hive") and question.database and question.schema:
        platform = platform_of("databricks")  # Databricks names tables as Spark does, but under a catalog.
    namespace = platform.scheme or "sql"
    schema = question.schema or (platform.default_schema if question.database and platform.depth > 2 else None)
    prefix = [part for part in (question.database, schema) if part][1 - platform.depth :]
    known_tables = []
    for name, fields in (question.tables or {}).items():
        parts = names.split_name(name)
        if len(parts) < platform.depth and (len(parts) == 1 or question.database):
            parts = prefix[: platform.depth - len(parts)] + parts
        ref = names.url_ref(name) if "://" in name else Ref(namespace, names.join_name(parts))
        known_tables.append(KnownTable(ref, tuple(fields)))
    return Script(
        (ScriptStep(question.sql, Defaults(question.database, question.schema)),),
        dialect,
        namespace,
        # Without a database to complete names from, the known tables are the only clue to what a name means.
        datasets=() if question.database else tuple((table.ref,) for table in known_tables),
        tables=tuple(known_tables),
        partial_names=True,
    )


def build_answer(analysis: Analysis) -> SqlAnswer:
    """Flatten an analysis into rows of table lineage, column lineage and gaps."""
    urls = dict(analysis.urls)

    def display_name(ref: Ref) -> str:
        return urls.get(ref, ref.name)

    tables: list[TableRow] = []
    columns: list[ColumnRow] = []
    own_table_columns: list[ColumnRow] = []
    row_columns: list[ColumnRow] = []
    for flow in analysis.flows:
        upstream, downstream = display_name(flow.upstream), display_name(flow.downstream)
        is_own = flow.upstream == flow.downstream
        tables += [] if is_own else [TableRow(upstream, downstream)]
        for f in flow.fields:
            (row_columns if f.upstream == ROWS else own_table_columns if is_own else columns).append(
                ColumnRow(upstream, f.upstream, downstream, f.downstream, f.kind, f.subtype, f.expression, f.paths)
            )
    return SqlAnswer(
        tables,
        columns,
        [
            StandaloneGap(gap.cause, gap.detail, gap.remedy, display_name(gap.ref) if gap.ref else None)
            for gap in analysis.gaps
        ],
        own_table_columns,
        row_columns,
    )
