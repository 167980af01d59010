"""Statements that move rows between tables and files: COPY, UNLOAD, EXPORT, LOAD and BULK INSERT."""

from headwater_parsers.sql.gaps import UnreadableError
from headwater_parsers.sql.query.tables import location
from headwater_parsers.sql.session.state import Session
from headwater_parsers.sql.session.tables import Table
from headwater_parsers.sql.statements import targets
from headwater_parsers.sql.statements.writes import run
from headwater_parsers.sql.text.repairs import parse
from headwater_parsers.sql.text.tokens import QUOTED, STRING, Cursor, Statement, read
from headwater_parsers.sql.values import Column, Relation, merged

_CLIENT = frozenset({"STDIN", "STDOUT", "PROGRAM", "PSTDIN", "PSTDOUT"})


def copy(statement: Statement, session: Session) -> None:
    cursor = Cursor(statement, 1)
    if cursor.take("FILES"):
        cursor.take("INTO")
        target = _place(cursor, session)
        source = _place(cursor, session) if cursor.take("FROM") else None
        if target and source:
            session.write(target, rows=session.read(source).rows)
    elif cursor.take("INTO") and cursor.word in (STRING, "@"):
        target = _place(cursor, session)
        _expect(cursor, "FROM")
        _export(_rows(cursor, session), target, session)
    elif (to := statement.find(("TO", "FROM"))) is not None and statement.words[to] == "TO":
        relation = _rows(cursor, session)
        _export(relation, _place(Cursor(statement, to + 1), session), session)
    else:
        _load(cursor, session)


def _expect(cursor: Cursor, word: str) -> None:
    if not cursor.take(word):
        raise UnreadableError("parse_failure" if cursor.word else "truncated_sql", f"{word} is missing")


def _place(cursor: Cursor, session: Session) -> Table | None:
    """A file or a stage. None for the client's own input or output, which is no dataset."""
    statement = cursor.statement
    if (url := cursor.string()) is not None:
        return location(url, session)
    if cursor.take_any(_CLIENT):
        return None
    if cursor.word != "@":
        raise UnreadableError(
            "dynamic_sql" if cursor.word else "truncated_sql", "the file's location is not written out"
        )
    start = cursor.at
    cursor.at += 1
    while statement.touches(cursor.at) and cursor.word not in ("(", ")"):
        cursor.at += 1
    return location(statement.part(start, cursor.at).text(), session)


def _names(group: Statement | None, session: Session) -> list[str]:
    return (
        [session.naming.spell(part.tokens[0].text, part.words[0] == QUOTED) for part in group.split(",")]
        if group
        else []
    )


def _rows(cursor: Cursor, session: Session) -> Relation:
    """A query in parentheses, or a table with perhaps a list of its columns."""
    if query := cursor.group():
        return run(parse(query, session.grammar), session)
    relation = session.read(session.table(session.name_at(cursor)))
    if names := _names(cursor.group(), session):
        return Relation([Column(name, value) for name in names if (value := relation.get(name))], relation.rows)
    session.catalog.consult(relation)
    return relation


def _export(relation: Relation, target: Table | None, session: Session) -> None:
    if target:
        session.write(target, () if target.type == "stage" else targets.named(relation, session).items, relation.rows)


def _load(cursor: Cursor, session: Session) -> None:
    table = session.table(session.name_at(cursor))
    cursor.group()
    if cursor.word and cursor.statement.find(("FROM",), cursor.at) is None:  # from the table's own stage
        session.write(table)
        return
    _expect(cursor, "FROM")
    if query := cursor.group():
        # Databricks reads `FROM 'url'` in the query, where only Snowflake's parser allows a string.
        at = query.find(("FROM",))
        if at is not None and query.word(at + 1) == STRING:
            rows = session.read(location(query.tokens[at + 1].text, session)).rows
        else:
            rows = run(parse(query, session.grammar), session).rows
    else:
        files = [_place(cursor, session)]
        while cursor.take(",") and cursor.word == STRING:
            files.append(_place(cursor, session))
        rows = merged([session.read(file).rows for file in files if file])
    session.write(table, rows=rows)


def unload(statement: Statement, session: Session) -> None:
    cursor = Cursor(statement, 1)
    query = cursor.group()
    _expect(cursor, "TO")
    if not query:
        raise UnreadableError("parse_failure", "UNLOAD has no query")
    if query.words == [STRING]:
        query = read(query.tokens[0].text, session.grammar)
        query = next(iter(query.split(";")), query)
    _export(run(parse(query, session.grammar), session), _place(cursor, session), session)


def _option(statement: Statement, *names: str) -> list[str]:
    """The strings given for an option, alone or in a list."""
    at = next((at for at, word in enumerate(statement.words) if word in names and statement.word(at + 1) == "="), None)
    if at is None:
        return []
    end = statement.closing(at + 2) if statement.word(at + 2) == "[" else at + 3
    values = statement.part(at + 2, end)
    return [token.text for token, word in zip(values.tokens, values.words, strict=True) if word == STRING]


def export(statement: Statement, session: Session) -> None:
    """BigQuery's EXPORT DATA."""
    if statement.word(1) != "DATA":
        return
    at, urls = statement.find(("AS",)), _option(statement, "URI")
    if at is None or not urls:
        raise UnreadableError("dynamic_sql", "the file's location is not written out")
    _export(run(parse(statement.part(at + 1), session.grammar), session), location(urls[0], session), session)


def export_to_directory(statement: Statement, session: Session) -> None:
    """Hive's and Spark's INSERT OVERWRITE DIRECTORY."""
    start = statement.find(("SELECT", "WITH", "FROM", "VALUES"))
    path = next(
        (token.text for token, word in zip(statement.tokens, statement.words, strict=True) if word == STRING), ""
    )
    if start is None or "/" not in path:
        raise UnreadableError("unsupported_sql", "the directory or its query is not written out")
    _export(run(parse(statement.part(start), session.grammar), session), location(path, session), session)


def load(statement: Statement, session: Session) -> None:
    """LOAD DATA of BigQuery, Hive and MySQL, and T-SQL's BULK INSERT."""
    if statement.word(1) not in ("DATA", "INSERT"):
        return
    at = 1 if statement.words[0] == "BULK" else statement.find(("INTO",)) or statement.find(("OVERWRITE",))
    if at is None:
        raise UnreadableError("parse_failure", "LOAD DATA names no table")
    cursor = Cursor(statement, at + 1)
    temp = cursor.take_any(("TEMP", "TEMPORARY"))
    cursor.take("TABLE")
    name = session.name_at(cursor)
    table = session.create(name, [], "table", temp=True) if temp else session.table(name)
    if temp:
        table.shape = None
    urls = (
        _option(statement, "URIS")
        or [t.text for t, word in zip(statement.tokens, statement.words, strict=True) if word == STRING][:1]
    )
    rows = merged([session.read(location(url, session)).rows for url in urls])
    whole = "OVERWRITE" in statement.words and not {"PARTITION", "PARTITIONS"} & set(statement.words)
    session.write(table, rows=rows, clears=whole)
