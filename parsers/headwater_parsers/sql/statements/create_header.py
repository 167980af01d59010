"""Read the start of a CREATE from its tokens, and find where its query begins."""

from msgspec import Struct

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.text.tokens import TokenCursor, TokenSpan

QUERY_STARTS = frozenset({"SELECT", "WITH", "(", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT"})
_OBJECT_TYPES = frozenset({"TABLE", "VIEW", "STREAM", "STAGE", "SYNONYM"})
_TEMP = frozenset({"TEMP", "TEMPORARY", "VOLATILE"})
_MODIFIERS = (
    _TEMP
    | word_set(
        """OR REPLACE ALTER REFRESH GLOBAL LOCAL SCOPED PRIVATE UNLOGGED TRANSIENT SECURE RECURSIVE MATERIALIZED
    DYNAMIC EXTERNAL FOREIGN ICEBERG HYBRID EVENT SNAPSHOT STREAMING INCREMENTAL LIVE
    SET MULTISET FORCE NO NOFORCE EDITIONABLE
    NONEDITIONABLE EDITIONING VIRTUAL MANAGED TRANSACTIONAL INTERACTIVE PUBLIC ALGORITHM = UNDEFINED MERGE
    TEMPTABLE SQL SECURITY DEFINER INVOKER CURRENT_USER @ " '"""
    )
    | {"SQL SECURITY"}
)


class CreateHeader(Struct, frozen=True):
    """The start of a CREATE statement, up to the end of the object's name."""

    kind: str
    modifiers: frozenset[str]
    name: QualifiedName | None  # None if the name is only known at run time
    if_not_exists: bool
    start: int  # the index of the name's first token
    end: int  # the index of the token after the name

    @property
    def temp(self) -> bool:
        """Whether the object is gone after the session or, in a pipeline, is not published outside it."""
        modifiers = self.modifiers
        return (
            not _TEMP.isdisjoint(modifiers) or "PRIVATE" in modifiers or (self.kind == "VIEW" and "LIVE" in modifiers)
        )

    @property
    def type(self) -> str:
        if "MATERIALIZED" in self.modifiers:
            return "materialized_view"
        return (
            "dynamic_table" if "DYNAMIC" in self.modifiers else "view" if self.kind == "SYNONYM" else self.kind.lower()
        )


def read_create_header(statement: TokenSpan, session: SqlSession) -> CreateHeader | None:
    """Read the header of a CREATE. Return None if the object holds no rows, as with an index or a role."""
    cursor = TokenCursor(statement, 1)
    while cursor.word in _MODIFIERS:
        cursor.index += 1
    if (
        cursor.word not in _OBJECT_TYPES
        and statement.word(cursor.index + 1) in ("TABLE", "VIEW")
        and "SELECT" in statement.words
    ):
        cursor.index += 1  # Skip one unknown modifier, which may be a new kind of table.
    kind = cursor.match_any(_OBJECT_TYPES)
    if kind is None or cursor.word == "FUNCTION" or (session.rules.plsql and cursor.match("LOG", "ON")):
        return None
    modifiers = frozenset(statement.words[1 : cursor.index - 1])
    if_not_exists = cursor.match("IF", "NOT", "EXISTS")
    if not cursor.word:
        raise SqlAnalysisError("truncated_sql", "the text ends in the middle of the statement")
    start = cursor.index
    return CreateHeader(kind, modifiers, session.read_table_name(cursor), if_not_exists, start, cursor.index)


def query_start(statement: TokenSpan, start: int) -> int | None:
    """Return the index at which the query of a CREATE begins, or None if it has none."""
    for index in statement.top_level_indexes(start):
        word, after = statement.words[index], statement.word(index + 1)
        if word == "USING" and after == "TEMPLATE":  # this query gives the table's columns, but no rows
            return None
        if word == "AS" and after in QUERY_STARTS:
            return index + 1
        opens_query = word == "(" and after in ("SELECT", "WITH")
        if (
            word == "SELECT"
            or opens_query
            or (word == "WITH" and statement.words[index + 2 : index + 4] == ["AS", "("])
        ):
            return index
    return None
