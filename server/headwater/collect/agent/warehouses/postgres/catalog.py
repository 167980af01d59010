"""Read a database's inventory from pg_catalog, which unlike information_schema shows every definition to every role."""

from collections.abc import Iterator
from functools import partial
from typing import Protocol

from headwater.collect.agent.inventory import InventoryBuilder, RowParser
from headwater_parsers.inputs import Container, Routine, StatedGap
from headwater_parsers.warehouses import catalog
from headwater_parsers.warehouses.rows import Row

SERVER_INFO_QUERY = """
SELECT current_setting('log_timezone') AS log_timezone,
    ARRAY(
        SELECT datname::text FROM pg_database
        WHERE datallowconn AND NOT datistemplate
            AND datname NOT IN ('rdsadmin', 'cloudsqladmin', 'alloydbadmin', 'azure_maintenance', 'azure_sys')
        ORDER BY 1
    ) AS databases,
    ARRAY(SELECT datname::text FROM pg_database) AS existing_databases,
    ARRAY(SELECT datname::text FROM pg_database WHERE NOT datallowconn AND NOT datistemplate) AS closed_databases,
    EXISTS (
        SELECT FROM (
            SELECT name || '=' || setting FROM pg_settings UNION ALL SELECT unnest(setconfig) FROM pg_db_role_setting
        ) given (setting)
        WHERE setting ~* '^(log_statement=(all|mod)|log_min_duration_statement=0(ms|s)?)$'
    ) AS logs_statements
"""
NOT_LOGGED_GAP = StatedGap(
    "missing_history",
    "Postgres is not set to log every statement that writes, so its log lacks lineage.",
    "For each role that writes, run ALTER ROLE name SET log_statement = 'all'; the same setting for the whole server "
    "also logs every query of your applications.",
)

_IS_USER_SCHEMA = "n.nspname !~ '^(pg_|information_schema$)'"
_BELONGS_TO_EXTENSION = (
    "EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = ('{}'::regclass, {}, 'e'))"
)
_RELATIONS = f"""
SELECT current_database() AS datname, n.nspname, c.relname, c.relkind::text, {{}}
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace {{}}
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND {_IS_USER_SCHEMA}
    AND NOT (c.relkind = 'v' AND {_BELONGS_TO_EXTENSION.format("pg_class", "c.oid")})
"""
_TABLES = _RELATIONS.format(
    "CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid) END AS definition, "
    "obj_description(c.oid, 'pg_class') AS comment, pg_get_userbyid(c.relowner) AS table_owner",
    "",
)
# Postgres has no tags. Its security labels are what extensions use to classify tables and columns.
_SECURITY_LABELS = _RELATIONS.format(
    "a.attname AS column_name, s.provider AS tag_name, s.label AS tag_value",
    "JOIN pg_seclabel s ON (s.classoid, s.objoid) = ('pg_class'::regclass, c.oid) "
    "LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.oid, s.objsubid)",
)
_COLUMNS = _RELATIONS.format(
    "a.attname, a.attnum, format_type(a.atttypid, a.atttypmod) AS data_type, col_description(c.oid, a.attnum) comment",
    "JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped",
)
_ROUTINES = f"""
SELECT current_database() AS datname, n.nspname, p.proname, pg_get_functiondef(p.oid)
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
WHERE p.prokind IN ('f', 'p') AND l.lanname NOT IN ('c', 'internal') AND {_IS_USER_SCHEMA}
    AND NOT {_BELONGS_TO_EXTENSION.format("pg_proc", "p.oid")}
"""
_TRIGGERS = f"""
SELECT current_database() AS datname, n.nspname, t.tgname || ' on ' || c.relname AS proname,
    pg_get_triggerdef(t.oid) AS definition
FROM pg_trigger t JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE NOT t.tgisinternal AND t.tgenabled <> 'D' AND {_IS_USER_SCHEMA}
"""
# These definitions connect each partition with its parent. They also tell `headwater check` which tables take their
# columns from another, and which index an ON CONFLICT may need.
_PARTITIONS_AND_UNIQUE_INDEXES = f"""
SELECT current_database() AS datname, n.nspname, 'partition ' || c.relname AS proname,
    format('CREATE TABLE %s PARTITION OF %s DEFAULT', c.oid::regclass, i.inhparent::regclass) AS definition
FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relispartition AND c.relkind IN ('r', 'p', 'f') AND {_IS_USER_SCHEMA}
UNION ALL
SELECT current_database(), n.nspname, 'index ' || c.relname, pg_get_indexdef(c.oid)
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE i.indisunique AND NOT c.relispartition AND {_IS_USER_SCHEMA} AND NOT EXISTS (
    SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = ('pg_class'::regclass, c.oid, 'i')
)
"""
# These functions are taken to use only their arguments. They are listed so that a call of one is not a gap.
_OPAQUE_FUNCTIONS = f"""
SELECT DISTINCT current_database() AS datname, n.nspname, p.proname,
    format('CREATE FUNCTION %I.%I(VARIADIC arguments "any") LANGUAGE c', n.nspname, p.proname) AS definition
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
WHERE p.prokind <> 'p' AND NOT p.proretset AND {_IS_USER_SCHEMA}
    AND (l.lanname IN ('c', 'internal') OR {_BELONGS_TO_EXTENSION.format("pg_proc", "p.oid")})
"""


class PostgresQueryRunner(Protocol):
    """A function that runs SQL in one of the server's databases, and yields the rows."""

    def __call__(self, database: str, sql: str, *arguments: object) -> Iterator[Row]: ...


def read_database(inventory: InventoryBuilder, query: PostgresQueryRunner, database: str, user: str) -> bool:
    """Add one database's tables, views, columns and routines to the inventory. Return False if it cannot be read."""
    subject, remedy = f"the database {database}", connect_remedy(database, user)
    tables, missed = partial(query, database, _TABLES), "Its tables, columns, views and routines."
    if not inventory.read(subject, tables, _parse_relation, remedy, missed=missed, optional=True):
        return False
    parts: tuple[tuple[str, str, RowParser, str], ...] = (
        ("columns", _COLUMNS, catalog.column, "pg_attribute"),
        ("routines", _ROUTINES, catalog.routine, "pg_proc"),
        ("functions of extensions", _OPAQUE_FUNCTIONS, catalog.routine, "pg_proc"),
        ("triggers", _TRIGGERS, catalog.routine, "pg_trigger"),
        ("partitions and unique indexes", _PARTITIONS_AND_UNIQUE_INDEXES, _parse_definition, "pg_inherits, pg_index"),
        ("security labels", _SECURITY_LABELS, catalog.tag, "pg_seclabel"),
    )
    for part, sql, parse_row, table in parts:
        # Every role may read these system catalogs, unless an administrator has revoked that.
        remedy = f"In {database}: GRANT SELECT ON pg_catalog.{table} TO {quote_identifier(user)};"
        rows, is_optional = partial(query, database, sql), parse_row is catalog.tag
        inventory.read(f"the {part} of {subject}", rows, parse_row, remedy, missed=f"Its {part}.", optional=is_optional)
    return True


def connect_remedy(database: str, user: str) -> str:
    """Return the remedy for a database that `user` may not connect to."""
    return f"GRANT CONNECT ON DATABASE {quote_identifier(database)} TO {quote_identifier(user)};"


def quote_identifier(name: str) -> str:
    """Quote an identifier for use in SQL."""
    return '"' + name.replace('"', '""') + '"'


def _parse_relation(row: Row, scope: catalog.CatalogFilter) -> Container | None:
    container = (catalog.view if row["definition"] else catalog.table)(row, scope)
    return container and catalog.described(container, row)


def _parse_definition(row: Row, scope: catalog.CatalogFilter) -> Routine | None:
    name = catalog.full_name(row, row["proname"], scope)
    return Routine(name, row["definition"]) if name else None
