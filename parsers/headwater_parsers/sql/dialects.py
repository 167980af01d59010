"""Where SQL dialects differ in ways that change lineage, as rows of one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True, slots=True)
class Rules:
    # Names
    quotes_keep_case: bool = True
    use_sets: Literal["database", "schema"] = "schema"  # what a bare `USE x` changes
    temps_in_schemas: bool = False  # a temp table has a full name, and hides the lasting table of that name
    hash_temps: bool = False  # `#name` is a temp table
    dashed_names: bool = False  # `my-project.dataset.table`, quoted whole or not at all
    renames_in_place: bool = True  # a bare new name stays in the old name's schema
    bodies_use_own_schema: bool = False  # a view or routine looks for tables in its own schema first
    files_as_tables: bool = False  # `FROM 'orders.csv'`
    system_prefixes: tuple[str, ...] = ()  # of catalog relations that need no schema
    system_schemas: tuple[str, ...] = ()
    system_procedures: tuple[str, ...] = ()  # how some part of a built-in procedure's name begins

    # Queries
    aliases: Literal["never", "after_columns", "before_columns"] = "never"  # seen by later items of a select list
    structs: bool = False  # `a.b` may be a member of column `a`
    methods: bool = False  # `x.upper()` is `upper(x)`, and not a function in schema `x`
    row_values: bool = False  # a table's alias stands for its whole row
    paths_in_from: bool = False  # `FROM t, t.items`
    unnest_spreads: bool = False  # the members of an unnested struct are columns
    implicit_recursion: bool = False
    using_first: bool = True  # `*` lists the columns of USING before the others
    unnamed: Literal["text", "function", "numbered"] = "text"  # what an expression with no alias is called
    values_column: tuple[str, int] = ("column", 1)  # prefix and first number of the columns of VALUES
    positional_columns: bool = False  # `$1` is a column and not a parameter
    pseudo_columns: frozenset[str] = frozenset()

    # Writes
    short_inserts: bool = False  # an INSERT without columns may fill only the first ones
    declares_by_name: bool = False  # the columns declared in CREATE TABLE ... SELECT match the query's by name
    partitions_last: bool = False
    overwrites_partitions: bool = False  # INSERT OVERWRITE with a PARTITION clause never clears the whole table
    target_in_from: bool = False  # the target of UPDATE or DELETE may be named again in FROM

    # Scripts
    batches: bool = False  # semicolons are optional, GO ends a batch, and variables start with `@`
    declare_sections: bool = False  # one DECLARE covers everything up to BEGIN
    bare_variables: bool = False  # a variable is written like a column
    execute_is_dynamic: bool = False  # in a body, EXECUTE takes an expression without IMMEDIATE
    execute_calls: bool = False  # EXECUTE runs a routine, and not a prepared statement
    custom_delimiters: bool = False
    functions_write: bool = False
    history_lists_bodies: bool = False  # query history holds each statement that a called procedure ran

    def is_system_procedure(self, name: Sequence[str]) -> bool:
        path = "." + ".".join(name).lower()
        starts = (*self.system_procedures, *(f"{schema}." for schema in self.system_schemas))
        return any(f".{start}" in path for start in starts)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_GENERAL = Rules(aliases="after_columns", structs=True)
_POSTGRES = Rules(
    system_prefixes=("pg_",),
    system_schemas=("pg_catalog",),
    row_values=True,
    unnamed="function",
    pseudo_columns=word_set("ctid xmin xmax cmin cmax tableoid user current_role current_schema sqlerrm sqlstate"),
    short_inserts=True,
    declare_sections=True,
    bare_variables=True,
    execute_is_dynamic=True,
    functions_write=True,
)
_HIVE = Rules(
    system_procedures=("system.",),
    quotes_keep_case=False,
    structs=True,
    values_column=("col", 1),
    pseudo_columns=word_set("_metadata input__file__name grouping__id"),
    partitions_last=True,
    overwrites_partitions=True,
    renames_in_place=False,
)
_SPARK = replace(
    _HIVE, aliases="after_columns", partitions_last=False, bare_variables=True, row_values=False, renames_in_place=True
)
# People name their own procedures `sp_…` too, so that prefix alone does not tell.
_TSQL_PROCEDURES = word_set(
    """addextendedproperty updateextendedproperty dropextendedproperty addrole droprole adduser dropuser addlogin
    addsrvrolemember addlinked addmessage changedbowner configure cursor columns databases datatype_info depends
    describe_ getapplock releaseapplock help lock pkeys fkeys prepare unprepare recompile refreshview refreshsqlmodule
    reset_connection server_info set_session_context settriggerorder spaceused tableoption tables updatestats who
    xml_"""
)
_TSQL = Rules(
    use_sets="database",
    hash_temps=True,
    bodies_use_own_schema=True,
    system_schemas=("sys",),
    system_procedures=("xp_", "msdb.", *(f"sp_{start}" for start in _TSQL_PROCEDURES)),
    system_prefixes=("sysobjects", "syscolumns", "sysindexes"),
    implicit_recursion=True,
    pseudo_columns=word_set("$action system_user user"),
    target_in_from=True,
    batches=True,
)
_TRINO = Rules(
    system_procedures=("system.",), quotes_keep_case=False, structs=True, unnest_spreads=True, values_column=("_col", 0)
)
_MYSQL = Rules(
    system_schemas=("performance_schema", "mysql", "sys"),
    values_column=("column_", 0),
    declares_by_name=True,
    custom_delimiters=True,
    renames_in_place=False,
    bare_variables=True,
    functions_write=True,
)

_RULES = {
    "snowflake": Rules(
        use_sets="database",
        temps_in_schemas=True,
        renames_in_place=False,
        bodies_use_own_schema=True,
        aliases="after_columns",
        implicit_recursion=True,
        positional_columns=True,
        pseudo_columns=word_set("current_user sqlrowcount sqlerrm sqlcode sqlstate"),
        system_procedures=("system$", "snowflake."),
        history_lists_bodies=True,
        declare_sections=True,
    ),
    "bigquery": Rules(
        dashed_names=True,
        structs=True,
        row_values=True,
        paths_in_from=True,
        unnest_spreads=True,
        unnamed="numbered",
        pseudo_columns=word_set("_table_suffix _partitiontime _partitiondate _file_name"),
        system_procedures=("bq.",),
        history_lists_bodies=True,
        bare_variables=True,
    ),
    "postgres": _POSTGRES,
    "materialize": _POSTGRES,
    "risingwave": _POSTGRES,
    "redshift": replace(
        _POSTGRES,
        quotes_keep_case=False,
        use_sets="database",
        hash_temps=True,
        system_prefixes=(
            "pg_",
            "stl_",
            "stv_",
            "svl_",
            "svv_",
            "svcs_",
        ),
        aliases="after_columns",
        structs=True,
        row_values=False,
        paths_in_from=True,
        pseudo_columns=word_set("sysdate user current_user_id sqlerrm sqlstate $path $size"),
        target_in_from=True,
        functions_write=False,
    ),
    "hive": _HIVE,
    "spark2": _HIVE,
    "spark": _SPARK,
    "databricks": _SPARK,
    "tsql": _TSQL,
    "fabric": _TSQL,
    "trino": _TRINO,
    "presto": _TRINO,
    "athena": _TRINO,
    "mysql": _MYSQL,
    "singlestore": _MYSQL,
    "starrocks": _MYSQL,
    "doris": _MYSQL,
    "oracle": Rules(
        implicit_recursion=True,
        pseudo_columns=word_set("rownum rowid sysdate systimestamp user ora_rowscn sqlerrm sqlcode"),
        system_procedures=("sys.", "dbms_", "utl_", "raise_application_error"),
        execute_calls=True,
        declare_sections=True,
        bare_variables=True,
        functions_write=True,
    ),
    "duckdb": replace(
        _GENERAL,
        row_values=True,
        files_as_tables=True,
        methods=True,
        using_first=False,
        values_column=("col", 0),
        pseudo_columns=word_set("rowid"),
        system_prefixes=("duckdb_", "sqlite_"),
    ),
    "clickhouse": replace(_GENERAL, aliases="before_columns", system_schemas=("system",), renames_in_place=False),
    "teradata": replace(_GENERAL, structs=False, target_in_from=True, system_schemas=("dbc",), execute_calls=True),
    "sqlite": Rules(system_prefixes=("sqlite_",), pseudo_columns=word_set("rowid")),
}

# sqlglot's names, listed here so that a caller can check one without the cost of importing it.
DIALECTS = tuple(sorted({*_RULES, "dremio", "drill", "druid", "dune", "exasol"}))


def rules_of(dialect: str | None) -> Rules:
    return _RULES.get(dialect or "", _GENERAL)
