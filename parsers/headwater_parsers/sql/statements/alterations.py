"""ALTER, RENAME, DROP and TRUNCATE, which change a table's name or fields, or remove the table or its rows."""

from headwater_parsers.names import split_name
from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import PendingGap, SqlAnalysisError
from headwater_parsers.sql.relations import merge_values
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.statements import definitions
from headwater_parsers.sql.statements.column_changes import change_columns, rename_column
from headwater_parsers.sql.statements.column_mapping import copy_rows
from headwater_parsers.sql.statements.create_header import QUERY_STARTS
from headwater_parsers.sql.statements.other_objects import check_holds_no_rows
from headwater_parsers.sql.statements.storage import partition_files, storage_path
from headwater_parsers.sql.text.tokens import TokenCursor, TokenSpan

_MODIFIERS = word_set("""MATERIALIZED DYNAMIC EXTERNAL FOREIGN ICEBERG TEMP TEMPORARY SNAPSHOT SECURE""")
_OBJECT_TYPES = frozenset({"TABLE", "TABLES", "VIEW", "STREAM"})

_CONSTRAINT_PREFIXES = ("PK_", "FK_", "DF_", "CK_", "CHK_", "UQ_", "UC_", "UK_", "AK_", "IX_", "IXC_", "IXU_", "UX_")


def _cursor_at_table_name(statement: TokenSpan) -> TokenCursor | None:
    """Return a cursor at the object's name, or None if the object is not a table, view or stream."""
    cursor = TokenCursor(statement, 1)
    while cursor.match_any(_MODIFIERS):
        continue
    if not cursor.match_any(_OBJECT_TYPES) or cursor.word == "FUNCTION":
        return None
    cursor.match("IF", "EXISTS")
    cursor.match("ONLY")
    return cursor


def drop(statement: TokenSpan, session: SqlSession) -> None:
    """Apply a DROP of one or more tables, views or streams. Other objects are ignored."""
    cursor = _cursor_at_table_name(statement)
    for part in cursor.rest().split(",") if cursor else ():
        if name := session.read_table_name(TokenCursor(part)):
            table = session.catalog.table(name)
            if session.rules.connector_tables and table.type != "view" and not table.temp:
                session.catalog.unregister(table)  # the data stays where it is
            else:
                session.drop(table)


def commit(session: SqlSession) -> None:
    """Drop the temp tables that last only until the end of their transaction."""
    for table in [table for table in session.catalog.tables if table.ends_at_commit and not table.removed]:
        session.drop(table)


def undrop(statement: TokenSpan, session: SqlSession) -> None:
    """Bring back the table of this name that the script dropped last."""
    cursor = _cursor_at_table_name(statement)
    if cursor and (name := session.read_table_name(cursor)):
        key = session.catalog.table(name).key
        if dropped := [table for table in session.catalog.tables if table.removed and table.key == key]:
            session.catalog.unregister(session.catalog.table(name))
            session.catalog.register(dropped[-1], key)
            dropped[-1].removed = False


def _rename_container(statement: TokenSpan, index: int, session: SqlSession) -> None:
    """Move the tables that the script created with their schema or database. Which others move is not known."""
    cursor = TokenCursor(statement, 2)
    cursor.match("IF", "EXISTS")
    old, new = session.read_table_name(cursor), session.read_table_name(TokenCursor(statement, index + 2))
    if old and new:
        is_swap, depth = statement.words[index] == "SWAP", 2 + (statement.word(1) == "DATABASE")
        other = {old[-1]: new[-1]} | ({new[-1]: old[-1]} if is_swap else {})
        for table in [table for table in session.catalog.tables if table.created and not (table.removed or table.temp)]:
            parts = split_name(table.ref.name) if table.ref else []
            if len(parts) >= depth and parts[-depth] in other:
                parts[-depth] = other[parts[-depth]]
                if not session.catalog.table(tuple(parts)).created:
                    session.rename(table, tuple(parts))
    gap = PendingGap("unsupported_sql", "a whole schema or database gets another name", location=session.location)
    session.unattached_gaps.append(gap)


def truncate(statement: TokenSpan, session: SqlSession) -> None:
    """Apply a TRUNCATE, which overwrites each table with nothing unless it names partitions."""
    cursor = TokenCursor(statement, 1)
    cursor.match("TABLE")
    cursor.match("IF", "EXISTS")
    is_whole_table = not {"PARTITION", "PARTITIONS"} & set(statement.words)
    for part in cursor.rest().split(",") if cursor.word not in ("DATABASE", "MATERIALIZED") else ():
        if name := session.read_table_name(TokenCursor(part, int(part.word(0) == "ONLY"))):
            session.write(session.catalog.table(name), overwrites=is_whole_table)


def rename(statement: TokenSpan, session: SqlSession) -> None:
    """Apply `RENAME TABLE a TO b, c TO d`, or ClickHouse's `EXCHANGE TABLES a AND b`."""
    cursor = TokenCursor(statement, 1)
    cursor.match_any(("TABLE", "TABLES", "VIEW", "OBJECT"))
    cursor.match("::")
    for part in cursor.rest().split(","):
        cursor = TokenCursor(part)
        old = session.read_table_name(cursor)
        if cursor.match("AND"):
            session.swap(session.table(old), session.table(session.read_table_name(cursor)))
        elif cursor.match_any(("TO", "AS")):
            _rename_table(old, session.read_table_name(cursor), session)


def sp_rename(arguments: list[str], session: SqlSession) -> None:
    """Apply T-SQL's sp_rename to a table or a column. The new name is never qualified."""
    old = session.parse_name(arguments[0])
    new = session.parse_name(arguments[1]) or (arguments[1],)
    kind = arguments[2].upper() if len(arguments) > 2 else "OBJECT"
    # An object can only be in the current database, so any other name in three parts is that of a column.
    current = session.resolver.full_names(old[-1:]) if old and len(old) == 3 and len(arguments) == 2 else []
    if old and current and len(current[0]) == 3 and current[0][0].lower() != old[0].lower():
        kind = "INDEX" if old[-1].upper().startswith(_CONSTRAINT_PREFIXES) else "COLUMN"
    if kind == "COLUMN" and old and len(old) > 1:
        rename_column(session.catalog.table(old[:-1]), old[-1], new[-1], session)
    elif kind == "OBJECT" and not (old and _is_other_object(old, session)):
        _rename_table(old, None if UNKNOWN_TEXT in new[-1] else new[-1:], session)


def _is_other_object(name: QualifiedName, session: SqlSession) -> bool:
    """sp_rename does not say what it renames, so a constraint or an index is recognised by its customary prefix."""
    if not name[-1].upper().startswith((*_CONSTRAINT_PREFIXES, "TMP_MS_XX_CONSTRAINT_")):
        return session.calls.finder.is_defined(name)
    table = session.catalog.table(name)
    if table.ref:
        session.catalog.asked[table.ref] = None
    return not (table.created or (table.ref and session.catalog.known(table.ref)))


def _rename_table(old: QualifiedName | None, new: QualifiedName | None, session: SqlSession) -> None:
    table = session.table(old)
    if old and new and session.rules.rename_keeps_schema:
        current_name = session.parse_name(table.display_name) if table.ref and not table.temp else old
        new = (*(current_name or old)[: -len(new)], *new)
    session.rename(table, new)


def alter(statement: TokenSpan, session: SqlSession) -> None:
    """Apply an ALTER that redefines a view, renames or swaps a table, moves rows, or changes columns."""
    cursor = _cursor_at_table_name(statement)
    if cursor is None:
        if statement.word(1) == "SCHEMA" and statement.word(3) == "TRANSFER":
            _transfer_schema(statement, session)
        elif statement.word(1) in ("SCHEMA", "DATABASE") and (index := statement.find(("RENAME", "SWAP"), 3)):
            _rename_container(statement, index, session)
        elif statement.find(("INTO",)) is not None and "SELECT" in statement.words:
            raise SqlAnalysisError("unsupported_sql", "the object that it alters writes to a table")
        else:
            check_holds_no_rows(statement)
        return
    is_view = "VIEW" in statement.words[: cursor.index]
    name = session.read_table_name(cursor)
    rest = cursor.rest()
    as_index = rest.find(("AS",))
    if is_view and as_index is not None and rest.word(as_index + 1) in QUERY_STARTS:
        definitions.create(statement, session)
    elif cursor.match("SWAP", "WITH"):
        session.swap(session.table(name), session.table(session.read_table_name(cursor)))
    elif (
        cursor.match("RENAME", "TO")
        or cursor.match("RENAME", "AS")
        or (cursor.word == "RENAME" and rest.find(("TO",)) is None and cursor.match("RENAME"))
    ):
        _rename_table(name, session.read_table_name(cursor), session)
    elif cursor.match("SET", "SCHEMA"):
        schema = session.read_table_name(cursor)
        _rename_table(name, (*schema, name[-1]) if name and schema else None, session)
    elif cursor.match("SET", "LOCATION"):
        if path := storage_path(cursor.read_string(), session):
            table = session.table(name)
            table.stored_at, table.used = path, True
    elif cursor.match("APPEND", "FROM"):
        copy_rows(session.table(session.read_table_name(cursor)), session.table(name), session)
    elif cursor.word == "SWITCH" and (index := rest.find(("TO",))) is not None:
        copy_rows(session.table(name), session.table(session.read_table_name(TokenCursor(rest, index + 1))), session)
    elif (
        cursor.word in ("EXCHANGE", "REPLACE", "ATTACH")
        and (index := rest.find(("TABLE", "FROM"))) is not None
        and rest.word(1) == "PARTITION"
        and rest.word(index - 1) != "VALUES"
    ):
        table, other = session.table(name), session.table(session.read_table_name(TokenCursor(rest, index + 1)))
        before = session.relation_of(table)
        copy_rows(other, table, session)
        if cursor.word == "EXCHANGE" and not session.rules.overwrites_partitions:  # only Hive's goes one way
            session.catalog.depend_on_columns(before)
            session.write(other, before.items, before.rows)
    elif cursor.match("ATTACH", "PARTITION") and session.rules.client == "psql":
        definitions.attach_partition(session.table(session.read_table_name(cursor)), session.table(name), session)
    elif cursor.match("INHERIT"):
        definitions.inherit(session.table(name), session.table(session.read_table_name(cursor)), session)
    elif cursor.word == "ADD" and session.rules.overwrites_partitions and (files := partition_files(rest, session)):
        session.write(session.table(name), rows=merge_values([session.read(file).rows for file in files]))
    elif "HISTORY_TABLE" in rest.words:
        definitions.keep_history(session.table(name), rest, session)
    elif (index := rest.find(("TABLE",))) is not None and rest.word(index - 1) in ("TO", "FROM", "WITH", "INTO"):
        raise SqlAnalysisError("unsupported_sql", "the ALTER involves another table in a way that is not understood")
    elif name:
        change_columns(session.catalog.table(name), rest, session)


def _transfer_schema(statement: TokenSpan, session: SqlSession) -> None:
    schema = session.read_table_name(TokenCursor(statement, 2))
    name = session.read_table_name(TokenCursor(statement, 6 if statement.word(5) == "::" else 4))
    if not schema or not name:
        raise SqlAnalysisError("parse_failure", "cannot read the names of ALTER SCHEMA ... TRANSFER")
    _rename_table(name, (*schema, name[-1]), session)
