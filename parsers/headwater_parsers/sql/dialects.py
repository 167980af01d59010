"""The differences between SQL dialects that affect lineage, as one `DialectRules` for each dialect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

Client = Literal["plain", "psql", "sqlplus", "sqlcmd", "snowsql", "bteq", "dot_commands", "beeline", "mysql", "flink"]


@dataclass(frozen=True, slots=True)
class DialectRules:
    """How one dialect treats names, queries, writes and scripts. Other modules test these flags, not dialect names."""

    # Names
    quoted_names_keep_case: bool = True
    # What `USE x` changes when it does not say DATABASE or SCHEMA.
    bare_use_sets: Literal["database", "schema"] = "schema"
    use_finds_database_or_schema: bool = False  # `USE x` means a database if one has that name, and otherwise a schema
    create_sets_defaults: bool = False  # CREATE DATABASE and CREATE SCHEMA also do a USE
    temp_tables_have_schemas: bool = False  # a temp table has a full name, and hides the permanent table of that name
    hash_temp_tables: bool = False  # `#name` is a temp table
    # Names may contain dashes, as in `my-project.dataset.table`, which is quoted whole or not at all.
    dashed_names: bool = False
    rename_keeps_schema: bool = True  # a table renamed to an unqualified name stays in its schema
    bodies_use_own_schema: bool = False  # a view or routine looks for tables in its own schema first
    files_as_tables: bool = False  # `FROM 'orders.csv'`
    system_prefixes: tuple[str, ...] = ()  # prefixes of system tables that can be named without a schema
    system_schemas: tuple[str, ...] = ()
    system_procedures: tuple[str, ...] = ()  # a procedure is built in if any part of its name starts with one of these

    # Queries
    # Whether an item of a select list can use an earlier item's alias, and whether a column of that name wins.
    lateral_aliases: Literal["never", "after_columns", "before_columns"] = "never"
    has_structs: bool = False  # `a.b` may be a member of column `a`
    has_method_calls: bool = False  # `x.upper()` is `upper(x)`, and not a function in schema `x`
    alias_is_row_value: bool = False  # a table's alias stands for its whole row
    paths_in_from: bool = False  # FROM can unnest a column of an earlier table, as in `FROM t, t.items`
    unnest_expands_structs: bool = False  # the members of an unnested struct are columns
    implicit_recursion: bool = False  # a CTE can be recursive without the RECURSIVE keyword
    using_columns_first: bool = True  # `*` lists the columns of USING before the others
    unnamed_columns: Literal["text", "function", "numbered"] = "text"  # how an expression without an alias is named
    values_column_naming: tuple[str, int] = ("column", 1)  # prefix and first number of the columns of VALUES
    positional_columns: bool = False  # `$1` is a column rather than a parameter (Snowflake)
    pseudo_columns: frozenset[str] = frozenset()  # names that look like columns but have no lineage

    # Writes
    insert_may_omit_columns: bool = False  # an INSERT without a column list may fill only the first columns
    ctas_matches_by_name: bool = False  # the columns declared in CREATE TABLE ... SELECT match the query's by name
    partition_columns_last: bool = False  # an INSERT gives the dynamic partition columns after all the others
    overwrites_partitions: bool = False  # INSERT OVERWRITE with PARTITION never clears the whole table (Hive, Spark)
    connector_tables: bool = False  # a table stands for data that is kept elsewhere, as its options say (Flink)
    has_updatable_views: bool = False  # a write to a view or a synonym changes the table behind it
    target_in_from: bool = False  # the target of UPDATE or DELETE may be named again in FROM

    # Scripts
    has_pipelines: bool = False  # tables may be defined in any order, and `LIVE` is the pipeline's own schema
    client: Client = "plain"  # the command-line client whose commands and variables a script may have
    tsql_batches: bool = False  # semicolons are optional, GO ends a batch, and variables start with `@`
    declare_sections: bool = False  # one DECLARE covers everything up to BEGIN
    # What a statement puts before the name of a variable that an earlier text set. None if variables do not last.
    variable_prefix: str | None = None
    set_assigns_variables: bool = False  # `SET name = value` assigns a variable, and not a setting
    bare_variables: bool = False  # a variable has no prefix such as `@`, so it looks like a column
    # A bare name is the declared variable or parameter even if a column has that name. It is never the user's `@name`.
    declared_variables_win: bool = False
    execute_is_dynamic: bool = False  # in a body, EXECUTE takes an expression without IMMEDIATE
    execute_calls: bool = False  # EXECUTE runs a routine rather than a prepared statement
    plsql: bool = False  # Oracle's language: packages, nested routines, and calls without a keyword
    has_overloads: bool = False  # routines of one name are told apart by the types of their parameters
    routines_use_own_schema: bool = False  # a routine looks for tables only in its own schema
    function_namespaces: tuple[str, ...] = ()  # these qualify built-in functions, though they look like schemas
    bare_functions_read_tables: bool = False  # a user's function can read tables, and be called without its schema
    functions_can_write: bool = False  # a function's body can write to tables
    history_includes_procedure_bodies: bool = False  # query history includes each statement that a called procedure ran

    # Transactions
    autocommits: bool = True  # a statement commits at once unless a BEGIN came before it
    ddl_commits: bool = False  # DDL commits the open transaction, and cannot be rolled back
    temporary_ddl_commits: bool = True  # with `ddl_commits`: so do CREATE TEMPORARY and DROP TEMPORARY
    truncate_commits: bool = False
    begin_commits: bool = False  # BEGIN commits the open transaction
    nested_transactions: bool = False  # only the outermost COMMIT commits, and ROLLBACK TRAN can name a savepoint
    failure_aborts_transaction: bool = False
    rollback_restores_settings: bool = False  # a rollback undoes SET search_path
    bodies_run_in_transaction: bool = False  # a ROLLBACK in a procedure or a DO block needs no BEGIN

    def is_system_procedure(self, name: Sequence[str]) -> bool:
        """Return whether a qualified name belongs to one of the platform's built-in procedures."""
        dotted_name = "." + ".".join(name).lower()
        prefixes = (*self.system_procedures, *(f"{schema}." for schema in self.system_schemas))
        return any(f".{start}" in dotted_name for start in prefixes)


def word_set(text: str) -> frozenset[str]:
    """Return the whitespace-separated words of a text as a set."""
    return frozenset(text.split())


_DEFAULT_RULES = DialectRules(lateral_aliases="after_columns", has_structs=True)
_POSTGRES = DialectRules(
    client="psql",
    has_updatable_views=True,
    system_prefixes=("pg_",),
    system_schemas=("pg_catalog",),
    alias_is_row_value=True,
    unnamed_columns="function",
    pseudo_columns=word_set("ctid xmin xmax cmin cmax tableoid user current_role current_schema sqlerrm sqlstate"),
    insert_may_omit_columns=True,
    declare_sections=True,
    bare_variables=True,
    execute_is_dynamic=True,
    has_overloads=True,
    bare_functions_read_tables=True,
    functions_can_write=True,
    failure_aborts_transaction=True,
    rollback_restores_settings=True,
    bodies_run_in_transaction=True,
)
_HIVE = DialectRules(
    client="beeline",
    system_procedures=("system.",),
    quoted_names_keep_case=False,
    has_structs=True,
    values_column_naming=("col", 1),
    pseudo_columns=word_set("_metadata input__file__name grouping__id"),
    partition_columns_last=True,
    overwrites_partitions=True,
    rename_keeps_schema=False,
)
_SPARK = replace(
    _HIVE,
    has_pipelines=True,
    bare_functions_read_tables=True,
    lateral_aliases="after_columns",
    partition_columns_last=False,
    function_namespaces=("builtin",),
    variable_prefix="",
    bare_variables=True,
    alias_is_row_value=False,
    rename_keeps_schema=True,
)
# Users also name their own procedures `sp_…`, so that prefix alone does not show that a procedure is built in.
_TSQL_PROCEDURES = word_set(
    """addextendedproperty updateextendedproperty dropextendedproperty addrole droprole adduser dropuser addlogin
    addsrvrolemember addlinked addmessage changedbowner configure cursor columns databases datatype_info depends
    describe_ getapplock releaseapplock help lock pkeys fkeys prepare unprepare recompile refreshview refreshsqlmodule
    reset_connection server_info set_session_context settriggerorder spaceused tableoption tables updatestats who
    xml_"""
)
_TSQL = DialectRules(
    client="sqlcmd",
    has_updatable_views=True,
    bare_use_sets="database",
    hash_temp_tables=True,
    bodies_use_own_schema=True,
    system_schemas=("sys",),
    system_procedures=("xp_", "msdb.", *(f"sp_{start}" for start in _TSQL_PROCEDURES)),
    system_prefixes=("sysobjects", "syscolumns", "sysindexes"),
    implicit_recursion=True,
    pseudo_columns=word_set("$action system_user user"),
    target_in_from=True,
    tsql_batches=True,
    function_namespaces=("geography", "geometry", "hierarchyid"),
    nested_transactions=True,
)
_ORACLE_PACKAGES = word_set(
    """anydata. apex_ ctx_ ctxsys. htf. htp. json_array_t json_element_t json_object_t mdsys. ords. owa. owa_ sdo_
    standard. wpg_docload. wwv_ xmldom. xmlparser. xmltype. xslprocessor."""
)
_TRINO = DialectRules(
    has_overloads=True,
    system_procedures=("system.",),
    quoted_names_keep_case=False,
    has_structs=True,
    unnest_expands_structs=True,
    values_column_naming=("_col", 0),
)
_MYSQL = DialectRules(
    system_schemas=("performance_schema", "mysql", "sys"),
    values_column_naming=("column_", 0),
    ctas_matches_by_name=True,
    client="mysql",
    has_updatable_views=True,
    routines_use_own_schema=True,
    bare_functions_read_tables=True,
    variable_prefix="@",
    declared_variables_win=True,
    rename_keeps_schema=False,
    bare_variables=True,
    functions_can_write=True,
    ddl_commits=True,
    temporary_ddl_commits=False,
    truncate_commits=True,
    begin_commits=True,
)

_RULES_BY_DIALECT = {
    "snowflake": DialectRules(
        client="snowsql",
        bare_functions_read_tables=True,
        has_overloads=True,
        create_sets_defaults=True,
        variable_prefix="$",
        set_assigns_variables=True,
        bare_use_sets="database",
        temp_tables_have_schemas=True,
        rename_keeps_schema=False,
        bodies_use_own_schema=True,
        lateral_aliases="after_columns",
        implicit_recursion=True,
        positional_columns=True,
        pseudo_columns=word_set("current_user sqlrowcount sqlerrm sqlcode sqlstate"),
        system_procedures=("system$", "snowflake."),
        history_includes_procedure_bodies=True,
        declare_sections=True,
        ddl_commits=True,
    ),
    "bigquery": DialectRules(
        variable_prefix="",
        set_assigns_variables=True,
        dashed_names=True,
        has_structs=True,
        alias_is_row_value=True,
        paths_in_from=True,
        unnest_expands_structs=True,
        unnamed_columns="numbered",
        pseudo_columns=word_set("_table_suffix _partitiontime _partitiondate _file_name"),
        system_procedures=("bq.",),
        function_namespaces=("aead", "ai", "hll_count", "keys", "kll_quantiles", "ml", "net", "obj", "vector_index"),
        history_includes_procedure_bodies=True,
        bare_variables=True,
    ),
    "postgres": _POSTGRES,
    "materialize": replace(
        _POSTGRES, system_prefixes=("pg_", "mz_"), system_schemas=("pg_catalog", "mz_catalog", "mz_internal")
    ),
    "risingwave": replace(_POSTGRES, system_prefixes=("pg_", "rw_"), system_schemas=("pg_catalog", "rw_catalog")),
    "redshift": replace(
        _POSTGRES,
        quoted_names_keep_case=False,
        bare_use_sets="database",
        hash_temp_tables=True,
        system_prefixes=(
            "pg_",
            "stl_",
            "stv_",
            "svl_",
            "svv_",
            "svcs_",
        ),
        lateral_aliases="after_columns",
        has_structs=True,
        alias_is_row_value=False,
        paths_in_from=True,
        pseudo_columns=word_set("sysdate user current_user_id sqlerrm sqlstate $path $size"),
        target_in_from=True,
        bare_functions_read_tables=False,
        functions_can_write=False,
        has_updatable_views=False,
        truncate_commits=True,
    ),
    "flink": DialectRules(
        client="flink",
        connector_tables=True,
        temp_tables_have_schemas=True,
        has_structs=True,
        unnest_expands_structs=True,
        values_column_naming=("EXPR$", 0),
        pseudo_columns=word_set("$rowtime localtime localtimestamp current_database"),
        system_procedures=("sys.",),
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
    "dune": _TRINO,
    "mysql": _MYSQL,
    "singlestore": _MYSQL,
    "starrocks": _MYSQL,
    "doris": _MYSQL,
    "oracle": DialectRules(
        client="sqlplus",
        has_updatable_views=True,
        implicit_recursion=True,
        pseudo_columns=word_set("rownum rowid sysdate systimestamp user ora_rowscn sqlerrm sqlcode"),
        system_procedures=("sys.", "dbms_", "utl_", "raise_application_error", *_ORACLE_PACKAGES),
        plsql=True,
        bare_functions_read_tables=True,
        routines_use_own_schema=True,
        execute_calls=True,
        declare_sections=True,
        bare_variables=True,
        functions_can_write=True,
        autocommits=False,
        ddl_commits=True,
        truncate_commits=True,
    ),
    "duckdb": replace(
        _DEFAULT_RULES,
        client="dot_commands",
        alias_is_row_value=True,
        files_as_tables=True,
        use_finds_database_or_schema=True,
        variable_prefix="",
        has_method_calls=True,
        using_columns_first=False,
        values_column_naming=("col", 0),
        pseudo_columns=word_set("rowid"),
        system_prefixes=("duckdb_", "sqlite_"),
    ),
    "clickhouse": replace(
        _DEFAULT_RULES, lateral_aliases="before_columns", system_schemas=("system",), rename_keeps_schema=False
    ),
    "teradata": replace(
        _DEFAULT_RULES,
        client="bteq",
        has_updatable_views=True,
        pseudo_columns=word_set("date time user session database activity_count sqlstate sqlcode"),
        bare_variables=True,
        has_structs=False,
        target_in_from=True,
        system_schemas=("dbc",),
        function_namespaces=("td_sysfnlib", "syslib", "sysspatial", "td_mldb"),
        execute_calls=True,
    ),
    "exasol": DialectRules(
        system_prefixes=("exa_",),
        system_schemas=("sys", "exa_statistics"),
        pseudo_columns=word_set("rownum rowid level sysdate systimestamp user"),
        target_in_from=True,
    ),
    "druid": DialectRules(system_schemas=("sys",)),
    "drill": replace(_DEFAULT_RULES, system_schemas=("sys",)),
    "dremio": replace(_DEFAULT_RULES, system_schemas=("sys",)),
    "sqlite": DialectRules(client="dot_commands", system_prefixes=("sqlite_",), pseudo_columns=word_set("rowid")),
}

# These are sqlglot's names. They are listed here so that callers can validate a dialect without importing sqlglot,
# which is slow.
DIALECTS = tuple(sorted(_RULES_BY_DIALECT))


def dialect_rules(dialect: str | None) -> DialectRules:
    """Return the rules for a sqlglot dialect name, or the default rules if the dialect has none of its own."""
    return _RULES_BY_DIALECT.get(dialect or "", _DEFAULT_RULES)
