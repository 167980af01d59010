"""Find the tables that a statement writes and reads from its tokens alone, for one that cannot be parsed.

    INSERT INTO t SELECT ?! FROM a, b JOIN c USING (id)   ->   t is written, and a, b and c are read

A name counts only where it is certainly a table's, and certainly whole.
"""

from collections.abc import Iterator

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.query.tables import file_or_stage
from headwater_parsers.sql.relations import SessionTable
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.text.tokens import QUOTED, STRING, TokenCursor, TokenSpan

_WRITE_VERBS = word_set("INSERT UPDATE DELETE MERGE COPY REPLACE UPSERT CHANGES CDC")
_BEFORE_TARGET = word_set("INTO OVERWRITE TABLE FROM ONLY IGNORE ALL FIRST ONCE LOCAL")
_ENDS_FROM = word_set(
    """SELECT WHERE HAVING QUALIFY WINDOW LIMIT SET WHEN UNION INTERSECT EXCEPT RETURNING KEYS VIEW GROUP ORDER BY
    INSERT OUTPUT OPTION FOR INTO VALUES"""
) | {f"{word} BY" for word in ("GROUP", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "CONNECT", "PARTITION")}
_NOT_TABLE_NAMES = _ENDS_FROM | word_set(
    """[ LATERAL UNNEST WITH DIRECTORY ONLY STREAM TABLE @ FROM JOIN ON USING AS AND OR NOT CASE THEN ELSE END INNER
    LEFT RIGHT FULL CROSS NULL STDIN STDOUT PROGRAM INSERT UPDATE DELETE MERGE"""
)


def is_name_complete(cursor: TokenCursor) -> bool:
    """Return whether the name just read is certainly whole, rather than truncated or followed by a template."""
    if not cursor.word:
        return not (cursor.statement.truncated or cursor.statement.is_end_of_text())
    return not cursor.statement.is_adjacent(cursor.index) or cursor.word in ("(", ")", ",", ";")


def _read_name(cursor: TokenCursor, session: SqlSession) -> QualifiedName | None:
    is_variable = cursor.word == "@" and session.rules.tsql_batches
    if (cursor.word in _NOT_TABLE_NAMES and not is_variable) or cursor.word[:1].isdigit():
        return None
    name = session.read_table_name(cursor)
    return name if name and is_name_complete(cursor) else None


def written_tables(statement: TokenSpan, session: SqlSession) -> Iterator[SessionTable]:
    """Yield the target of each INSERT, UPDATE, DELETE, MERGE or COPY in a statement."""
    words, is_multi_table = (
        statement.words,
        statement.word(1) in ("ALL", "FIRST") or statement.word(2) in ("ALL", "FIRST"),
    )
    for index, word in enumerate(words):
        before, after = statement.word(index - 1), statement.word(index + 1)
        if not (word in _WRITE_VERBS or (word == "INTO" and is_multi_table and words[0] == "INSERT")):
            continue
        if index and (
            before in (".", "FOR", "KEY", "DO", "THEN", "ON", "OR", "AS") and after not in ("INTO", "OVERWRITE")
        ):
            continue
        if index and word not in ("UPDATE", "INTO") and after not in _BEFORE_TARGET and before not in ("(", ")"):
            continue
        cursor = TokenCursor(statement, index + 1)
        while cursor.match_any(_BEFORE_TARGET):
            continue
        cursor.match("DIRECTORY")
        if cursor.word == STRING and "/" in (path := statement.tokens[cursor.index].text):
            yield file_or_stage(path, session)
        elif name := _read_name(cursor, session):
            # In T-SQL, a bare name after UPDATE or DELETE is often an alias that FROM goes on to define.
            may_be_alias = word in ("UPDATE", "DELETE") and session.rules.target_in_from and len(name) == 1
            if not (may_be_alias and (index > 0 or "FROM" in words[cursor.index :])):
                yield session.catalog.table(name)
            elif table := _aliased_table(name[0], statement, session):
                yield table


def _aliased_table(alias: str, statement: TokenSpan, session: SqlSession) -> SessionTable | None:
    for table, cursor in _sources(statement, session):
        names = (cursor.statement.word(cursor.index - 1), cursor.statement.word(cursor.index + (cursor.word == "AS")))
        if alias.upper() in names:
            return table
    return session.catalog.temp((alias,))


def read_tables(statement: TokenSpan, session: SqlSession) -> list[SessionTable]:
    """Return the tables in a statement's FROM, JOIN and USING clauses, except names that may be its own CTEs."""
    return [table for table, _ in _sources(statement, session)]


def _cte_names(statement: TokenSpan) -> set[str]:
    found = set()
    for index in range(1, len(statement)):
        may_start = statement.words[index - 1] in ("WITH", ",", "RECURSIVE")
        after = (
            statement.closing_bracket(index + 1) + 1 if may_start and statement.word(index + 1) == "(" else index + 1
        )
        is_defined = statement.word(after) == "AS" and statement.word(after + 1) in (
            "(",
            "MATERIALIZED",
            "NOT",
            "SELECT",
        )
        is_damaged = may_start and statement.words[index + 1 : index + 3] == ["(", "SELECT"]
        if is_defined or is_damaged or statement.words[index - 1] in ("WITH", "RECURSIVE"):
            found.add(statement.tokens[index].text.lower())
    return found


def source_names(statement: TokenSpan, session: SqlSession) -> list[QualifiedName]:
    """Return the names of the tables that `read_tables` finds, without adding them to the session."""
    return [name for name, _ in _written_sources(statement, session) if isinstance(name, tuple)]


def _sources(statement: TokenSpan, session: SqlSession) -> Iterator[tuple[SessionTable, TokenCursor]]:
    for source, cursor in _written_sources(statement, session):
        yield file_or_stage(source, session) if isinstance(source, str) else session.catalog.table(source), cursor


def _written_sources(statement: TokenSpan, session: SqlSession) -> Iterator[tuple[QualifiedName | str, TokenCursor]]:
    """Yield the name of each table, or the URL of each file, with a cursor that is just past it."""
    words, cte_names = statement.words, _cte_names(statement)
    # For each open bracket: "query" if a FROM in it would start a FROM clause, and "from" inside that clause.
    states = ["query"]
    for index, word in enumerate(words):
        before, lists_table = statement.word(index - 1), False
        if word in ("(", "["):
            lists_table = word == "(" and states[-1] == "from" and before in ("FROM", "JOIN", ",", "(", "STREAM")
            is_function = before in ("EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "OVERLAY", "POSITION")
            states.append("from" if lists_table else "" if is_function or word == "[" else "query")
        elif word in (")", "]"):
            states = states[:-1] or ["query"]
        elif before == ".":
            continue
        elif word in ("FROM", "JOIN", "CLONE") and states[-1] and before not in ("DISTINCT", "ARRAY", "DELETE"):
            states[-1], lists_table = "from", True
        elif word == "USING" and states[-1] == "query" and ("MERGE" in words or "DELETE" in words):
            states[-1], lists_table = "query" if "MERGE" in words else "from", True
        elif word in _ENDS_FROM and (states[-1] or word == "SELECT"):
            states[-1] = "query"
        else:
            lists_table = (word in (",", "STREAM") and states[-1] == "from") or (word, before) == ("TABLE", "(")
        cursor = TokenCursor(statement, index + 1)
        if lists_table and cursor.word == STRING and "://" in (url := statement.tokens[index + 1].text):
            yield url, cursor
        name = _read_name(cursor, session) if lists_table else None
        if name is None or cursor.word == "(" or (len(name) == 1 and name[0].lower() in cte_names):
            continue
        if not (session.rules.paths_in_from and len(name) > 1 and _is_earlier_name(name[0], statement, index)):
            yield name, cursor


def _is_earlier_name(name: str, statement: TokenSpan, end: int) -> bool:
    """Return whether a name is a table's alias, so that `FROM t, t.items` is a path into it and not another table."""
    return any(
        statement.tokens[index].text.lower() == name.lower() and statement.word(index + 1) != "."
        for index in range(end)
        if statement.words[index] in (name.upper(), QUOTED)
    )
