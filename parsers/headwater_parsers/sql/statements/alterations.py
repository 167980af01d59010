"""ALTER, RENAME, DROP and TRUNCATE: statements that change which table a name means, or its fields."""

from dataclasses import replace

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import UnreadableError
from headwater_parsers.sql.session.naming import Name
from headwater_parsers.sql.session.state import Session, shape_of
from headwater_parsers.sql.session.tables import Slot, Table
from headwater_parsers.sql.statements import definitions
from headwater_parsers.sql.statements.columns import columns_of
from headwater_parsers.sql.text.tokens import QUOTED, Cursor, Statement
from headwater_parsers.sql.values import Column, Item, Relation

_MODIFIERS = word_set("""MATERIALIZED DYNAMIC EXTERNAL FOREIGN ICEBERG TEMP TEMPORARY SNAPSHOT SECURE""")
_KINDS = frozenset({"TABLE", "TABLES", "VIEW", "STREAM"})
_NOT_COLUMNS = word_set(
    """CONSTRAINT PARTITION INDEX KEY UNIQUE CHECK ROW SEARCH CLUSTERING DEFAULT PERIOD FEATURE ALL DATA
    AGGREGATION PROJECTION FULLTEXT EXCLUDE"""
) | {"PRIMARY KEY", "FOREIGN KEY"}


def _object(statement: Statement) -> Cursor | None:
    """A cursor at the name, if the statement is about something that holds rows."""
    cursor = Cursor(statement, 1)
    while cursor.take_any(_MODIFIERS):
        continue
    if not cursor.take_any(_KINDS) or cursor.word == "FUNCTION":
        return None
    cursor.take("IF", "EXISTS")
    cursor.take("ONLY")
    return cursor


def drop(statement: Statement, session: Session) -> None:
    cursor = _object(statement)
    for part in cursor.rest().split(",") if cursor else ():
        if name := session.name_at(Cursor(part)):
            session.drop(session.catalog.table(name))


def truncate(statement: Statement, session: Session) -> None:
    cursor = Cursor(statement, 1)
    cursor.take("TABLE")
    cursor.take("IF", "EXISTS")
    whole = not {"PARTITION", "PARTITIONS"} & set(statement.words)
    for part in cursor.rest().split(",") if cursor.word not in ("DATABASE", "MATERIALIZED") else ():
        if name := session.name_at(Cursor(part, int(part.word(0) == "ONLY"))):
            session.write(session.catalog.table(name), clears=whole)


def rename(statement: Statement, session: Session) -> None:
    """RENAME TABLE a TO b, c TO d, and ClickHouse's EXCHANGE TABLES a AND b."""
    cursor = Cursor(statement, 1)
    cursor.take_any(("TABLE", "TABLES", "VIEW", "OBJECT"))
    cursor.take("::")
    for part in cursor.rest().split(","):
        cursor = Cursor(part)
        old = session.name_at(cursor)
        if cursor.take("AND"):
            session.swap(session.table(old), session.table(session.name_at(cursor)))
        elif cursor.take_any(("TO", "AS")):
            _rename(old, session.name_at(cursor), session)


def rename_by_procedure(arguments: list[str], session: Session) -> None:
    """T-SQL's sp_rename, whose new name is never qualified."""
    old = session.name_in(arguments[0])
    new = session.name_in(arguments[1]) or (arguments[1],)
    kind = arguments[2].upper() if len(arguments) > 2 else "OBJECT"
    if kind == "COLUMN" and old and len(old) > 1:
        _rename_column(session.catalog.table(old[:-1]), old[-1], new[-1], session)
    elif kind == "OBJECT":
        _rename(old, new[-1:], session)


def _rename(old: Name | None, new: Name | None, session: Session) -> None:
    table = session.table(old)
    if old and new and session.rules.renames_in_place:
        own = session.name_in(table.label) if table.ref and not table.temp else old
        new = (*(own or old)[: -len(new)], *new)
    session.rename(table, new)


def alter(statement: Statement, session: Session) -> None:
    cursor = _object(statement)
    if cursor is None:
        if statement.word(1) == "SCHEMA" and statement.word(3) == "TRANSFER":
            _transfer(statement, session)
        return
    is_view = "VIEW" in statement.words[: cursor.at]
    name = session.name_at(cursor)
    rest = cursor.rest()
    as_at = rest.find(("AS",))
    if is_view and as_at is not None and rest.word(as_at + 1) in definitions.QUERY_STARTS:
        definitions.create(statement, session)
    elif cursor.take("SWAP", "WITH"):
        session.swap(session.table(name), session.table(session.name_at(cursor)))
    elif (
        cursor.take("RENAME", "TO")
        or cursor.take("RENAME", "AS")
        or (cursor.word == "RENAME" and rest.find(("TO",)) is None and cursor.take("RENAME"))
    ):
        _rename(name, session.name_at(cursor), session)
    elif cursor.take("SET", "SCHEMA"):
        schema = session.name_at(cursor)
        _rename(name, (*schema, name[-1]) if name and schema else None, session)
    elif cursor.take("APPEND", "FROM"):
        _move_rows(session.table(session.name_at(cursor)), session.table(name), session)
    elif cursor.word == "SWITCH" and (at := rest.find(("TO",))) is not None:
        _move_rows(session.table(name), session.table(session.name_at(Cursor(rest, at + 1))), session)
    elif (
        cursor.word in ("EXCHANGE", "REPLACE", "ATTACH")
        and (at := rest.find(("TABLE", "FROM"))) is not None
        and rest.word(1) == "PARTITION"
    ):
        if rest.word(at - 1) != "VALUES":
            _move_rows(session.table(session.name_at(Cursor(rest, at + 1))), session.table(name), session)
    elif name:
        _change_columns(session.catalog.table(name), rest, session)


def _transfer(statement: Statement, session: Session) -> None:
    schema = session.name_at(Cursor(statement, 2))
    name = session.name_at(Cursor(statement, 6 if statement.word(5) == "::" else 4))
    if not schema or not name:
        raise UnreadableError("parse_failure", "cannot read the names of ALTER SCHEMA ... TRANSFER")
    _rename(name, (*schema, name[-1]), session)


def _move_rows(source: Table, target: Table, session: Session) -> None:
    """Rows change tables without a query. Both have the same columns."""
    relation = session.read(source)
    session.catalog.consult(relation)
    session.write(target, relation.items, relation.rows)


def _change_columns(table: Table, actions: Statement, session: Session) -> None:
    verb = None
    for action in actions.split(","):
        cursor = Cursor(action)
        verb = cursor.take_any(("ADD", "DROP", "RENAME", "ALTER", "MODIFY", "SET", "CHANGE", "OWNER")) or verb
        if not cursor.take_any(("COLUMN", "COLUMNS")) and cursor.word in _NOT_COLUMNS:
            verb = None
        _ = cursor.take("IF", "NOT", "EXISTS") or cursor.take("IF", "EXISTS")
        rest = cursor.group() or cursor.rest()
        if not rest or rest.word(0) == "PARTITION":
            continue
        if verb == "ADD":
            _add_columns(table, columns_of(rest, session), session)
        elif verb == "DROP":
            for part in rest.split(","):
                _rename_column(table, part.tokens[0].text, None, session)
        elif (verb == "RENAME" and rest.word(1) == "TO" and len(rest) > 2) or (verb == "CHANGE" and len(rest) > 2):
            at = 2 if verb == "RENAME" else 1
            old, new = (session.naming.spell(rest.tokens[n].text, rest.words[n] == QUOTED) for n in (0, at))
            _rename_column(table, old, new, session)


def _own_shape(table: Table, session: Session) -> list[Slot]:
    """The fields to alter. Those of an older table stay unknown unless listed, and a list may be from after."""
    if table.shape is None:
        relation = session.peek(table)
        table.listed_by = relation.listed_by
        table.shape = shape_of(relation.items)
    table.snapshot = None
    return table.shape


def _add_columns(table: Table, slots: list[Slot], session: Session) -> None:
    shape = _own_shape(table, session)
    present = {slot.name.lower() for slot in shape}
    table.shape = shape + [slot for slot in slots if slot.name.lower() not in present]


def _rename_column(table: Table, old: str, new: str | None, session: Session) -> None:
    """Rename a field, or with no new name drop it. What the script put in it goes along."""
    shape = []
    for slot in _own_shape(table, session):
        if slot.doubt:
            shape.append(replace(slot, hidden=slot.hidden | {old.lower()}))
        elif slot.name.lower() != old.lower():
            shape.append(slot)
        elif new:
            shape.append(replace(slot, name=new))
    if new and all(slot.name != new for slot in shape) and (runs := [slot for slot in shape if slot.doubt]):
        shape += [Slot(new), runs[-1]]
    table.shape = shape
    for write in table.writes:
        value = Relation(write.items).get(old)
        items: list[Item] = [
            item for item in write.items if not isinstance(item, Column) or item.name.lower() != old.lower()
        ]
        write.former = [*write.former, Column(old, value)] if value else write.former
        write.items = [*items, Column(new, value)] if new and value else items
