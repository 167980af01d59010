"""Read the column definitions of CREATE TABLE and ALTER TABLE."""

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.session.state import Session, shape_of
from headwater_parsers.sql.session.tables import Slot
from headwater_parsers.sql.text.tokens import QUOTED, Cursor, Statement

_CONSTRAINTS = frozenset({"CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK", "FULLTEXT", "SPATIAL"})
_AFTER_TYPE = word_set(
    """NOT NULL DEFAULT PRIMARY UNIQUE CHECK REFERENCES CONSTRAINT COLLATE COMMENT GENERATED IDENTITY AUTOINCREMENT
    AUTO_INCREMENT AS OPTIONS ENCODE DISTKEY SORTKEY MASKING MASK TAG CODEC"""
) | {"PRIMARY KEY", "CHARACTER SET"}


def like(cursor: Cursor, session: Session) -> list[Slot]:
    table = session.table(session.name_at(cursor))
    relation = session.peek(table)
    session.catalog.consult(relation)
    return list(table.shape) if table.shape and not relation.listed_by else shape_of(relation.items)


def columns_of(group: Statement | None, session: Session) -> list[Slot]:
    """The fields in a list of column definitions."""
    slots = []
    for definition in _definitions(group) if group else ():
        first, second = definition.word(0), definition.word(1)
        if first == "LIKE":
            slots += like(Cursor(definition, 1), session)
        elif not (first in _CONSTRAINTS or _is_index(definition) or (first, second) == ("PERIOD", "FOR")):
            slots.append(column_of(definition, session))
    return slots


def _is_index(definition: Statement) -> bool:
    """KEY and INDEX are column names too, but a type's brackets hold numbers."""
    if definition.word(0) not in ("KEY", "INDEX", "EXCLUDE") or "(" not in definition.words[1:5]:
        return False
    return (
        not definition.word(definition.words.index("(") + 1).removeprefix("MAX").isdigit()
        and "MAX" not in definition.words
    )


def _definitions(group: Statement) -> list[Statement]:
    """Split at commas, except those inside `STRUCT<a INT, b INT>`."""
    found, start, depth = [], 0, 0
    for at in group.outer():
        word = group.words[at]
        if word == "<" and group.word(at - 1) in ("STRUCT", "ARRAY", "MAP", "RANGE"):
            depth += 1
        elif depth and word in (">", ">>"):
            depth = max(depth - len(word), 0)
        elif word == "," and not depth:
            found.append(group.part(start, at))
            start = at + 1
    return [definition for definition in (*found, group.part(start)) if definition]


def column_of(definition: Statement, session: Session) -> Slot:
    name = session.naming.spell(definition.tokens[0].text, definition.words[0] == QUOTED)
    angled = max(
        (at for at, word in enumerate(definition.words) if word in (">", ">>") and definition.word(2) == "<"), default=0
    )
    ends = (
        at
        for at in definition.outer(angled + 1)
        if definition.words[at] in _AFTER_TYPE
        or definition.words[at : at + 2] in (["WITH", "MASKING"], ["WITH", "TAG"])
    )
    end = next(ends, len(definition))
    generated = session.rules.batches and bool({"IDENTITY", "AS"} & set(definition.words[1:]))
    return Slot(name, definition.part(1, end).text() or None, generated=generated)
