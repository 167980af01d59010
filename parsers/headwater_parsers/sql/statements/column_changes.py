"""The actions of ALTER TABLE that add, drop, rename or move columns."""

from msgspec.structs import replace

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.relations import Relation, RelationColumn, RelationItem, SessionTable, TableField
from headwater_parsers.sql.session.state import SqlSession, fields_of_items
from headwater_parsers.sql.statements.columns import parse_column_definitions, split_definitions
from headwater_parsers.sql.statements.generated_columns import write_generated_columns
from headwater_parsers.sql.text.tokens import QUOTED, TokenCursor, TokenSpan

_VERBS = ("ADD", "DROP", "RENAME", "ALTER", "MODIFY", "SET", "CHANGE", "OWNER", "REPLACE")
# Without the word COLUMN, these words start something other than a column.
_NOT_COLUMNS = word_set("CONSTRAINT PARTITION UNIQUE CHECK DEFAULT ALL FULLTEXT EXCLUDE") | {
    "PRIMARY KEY",
    "FOREIGN KEY",
}
# These can also be the names of columns, so the next word decides.
_NOT_COLUMNS_BEFORE = {
    "DATA": "METRIC",
    "SEARCH": "OPTIMIZATION",
    "ROW": "ACCESS FILTER DELETION",
    "PERIOD": "FOR",
    "CLUSTERING": "KEY",
    "STORAGE": "LIFECYCLE",
    "SYSTEM": "VERSIONING",
    "SUPPLEMENTAL": "LOG",
}
_NAMED_OBJECTS = word_set("INDEX KEY FEATURE PROJECTION")  # each is followed by the object's name


def change_columns(table: SessionTable, actions: TokenSpan, session: SqlSession) -> None:
    """Apply the actions of an ALTER TABLE to the table's fields. Actions on anything else are ignored."""
    verb = None
    for action in split_definitions(actions):
        cursor = TokenCursor(action)
        # Postgres repeats the verb for each column. Elsewhere, `ADD a int, b int` adds two.
        verb = cursor.match_any(_VERBS) or (None if session.resolver.platform.scheme == "postgres" else verb)
        if not cursor.match_any(("COLUMN", "COLUMNS")) and not _is_column(cursor.rest(), verb):
            verb = None
        _ = cursor.match("IF", "NOT", "EXISTS") or cursor.match("IF", "EXISTS")
        rest = cursor.read_parenthesised() or cursor.rest()
        if verb and rest and rest.word(0) != "PARTITION":
            if verb == "REPLACE":
                _alterable_fields(table, session)
                table.fields = parse_column_definitions(rest, session)
                continue
            for definition in split_definitions(rest):
                if definition.word(1) != ".":  # A change to a struct's member leaves the table's own columns alone.
                    _change_column(table, verb, definition, session)


def _is_column(subject: TokenSpan, verb: str | None) -> bool:
    first, second = subject.word(0), subject.word(1)
    if verb == "REPLACE" or first in _NOT_COLUMNS or second in ("=", "POLICY"):
        return False
    if first in _NAMED_OBJECTS:
        # `ADD key text` is a column, and `ADD KEY k (a)` is not. `parse_column_definitions` tells those apart.
        return second in ("", "TO", "CASCADE") or (
            verb == "ADD" and (first != "PROJECTION" or "SELECT" not in subject.words)
        )
    return second not in _NOT_COLUMNS_BEFORE.get(first, "").split()


def _change_column(table: SessionTable, verb: str, definition: TokenSpan, session: SqlSession) -> None:
    def name_at(index: int) -> str:
        return session.resolver.normalise(definition.tokens[index].text, definition.words[index] == QUOTED)

    name, length = name_at(0), len(definition)
    if session.observer:
        session.observer.column_altered(table, verb, definition)
    if verb == "ADD":
        _add_columns(table, parse_column_definitions(definition, session), session)
        write_generated_columns(table, [definition], session)
    elif verb == "ALTER" and definition.find(("USING", "EXPRESSION")) is not None:
        write_generated_columns(table, [definition], session)
    elif verb == "DROP":
        rename_column(table, name, None, session)
    elif length > 2 and (verb == "CHANGE" or (verb == "RENAME" and definition.word(1) == "TO")):
        old, name = name, name_at(2 if verb == "RENAME" else 1)
        rename_column(table, old, name, session)
    if verb in ("ADD", "CHANGE", "MODIFY", "ALTER"):
        if length > 1 and definition.word(length - 1) == "FIRST":
            _move_column(table, name, None, session)
        elif length > 2 and definition.word(length - 2) == "AFTER":
            _move_column(table, name, name_at(length - 1), session)


def _move_column(table: SessionTable, name: str, after: str | None, session: SqlSession) -> None:
    """Put a field after another, or first if `after` is None."""
    fields = _alterable_fields(table, session)
    moved = [table_field for table_field in fields if table_field.name.lower() == name.lower()]
    others = [table_field for table_field in fields if table_field not in moved]
    names = [table_field.name.lower() for table_field in others]
    if after is None or after.lower() in names:
        index = names.index(after.lower()) + 1 if after else 0
        table.fields = [*others[:index], *moved, *others[index:]]
    else:
        _note_misfit(table)


def _note_misfit(table: SessionTable) -> None:
    """Record that an ALTER names a column that the table lacks, which shows that its known fields are out of date."""
    table.fields_uncertain |= not any(table_field.gap for table_field in table.fields or ())


def _alterable_fields(table: SessionTable, session: SqlSession) -> list[TableField]:
    """Return the fields to alter.

    A table from before the script has unknown fields unless the caller listed them, and that list may already include
    the change.
    """
    if table.fields is None:
        relation = session.relation_of(table)
        table.columns_from = relation.columns_from
        table.fields = fields_of_items(relation.items)
    table.snapshot = None
    table.fields_uncertain |= session.in_routine or bool(session.branch)
    return table.fields


def _add_columns(table: SessionTable, table_fields: list[TableField], session: SqlSession) -> None:
    fields = _alterable_fields(table, session)
    existing_names = {table_field.name.lower() for table_field in fields}
    table.fields = fields + [
        table_field for table_field in table_fields if table_field.name.lower() not in existing_names
    ]


def rename_column(table: SessionTable, old: str, new: str | None, session: SqlSession) -> None:
    """Rename a field, or drop it if `new` is None. The script's earlier writes are updated to match."""
    if session.observer:
        session.observer.column_renamed(table, old, new)
    fields = []
    for table_field in _alterable_fields(table, session):
        if table_field.gap:
            fields.append(replace(table_field, excluded_names=table_field.excluded_names | {old.lower()}))
        elif table_field.name.lower() != old.lower():
            fields.append(table_field)
        elif new:
            fields.append(replace(table_field, name=new))
    if (
        new
        and all(table_field.name != new for table_field in fields)
        and (unknown_fields := [table_field for table_field in fields if table_field.gap])
    ):
        fields += [TableField(new), unknown_fields[-1]]
    table.fields = fields
    if new and all(table_field.name.lower() != new.lower() for table_field in fields):
        _note_misfit(table)
    for write in table.writes:
        value = Relation(write.items).get(old)
        items: list[RelationItem] = [
            item for item in write.items if not isinstance(item, RelationColumn) or item.name.lower() != old.lower()
        ]
        write.former_columns = [*write.former_columns, RelationColumn(old, value)] if value else write.former_columns
        write.items = [*items, RelationColumn(new, value)] if new and value else items
