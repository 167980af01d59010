"""Statements that move rows between tables and files: COPY, UNLOAD, EXPORT, LOAD and BULK INSERT."""

from headwater_parsers.sql.gaps import PendingGap, SqlAnalysisError
from headwater_parsers.sql.query.tables import file_or_stage
from headwater_parsers.sql.relations import Relation, RelationColumn, SessionTable, ValueLineage, merge_values
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.statements import column_mapping
from headwater_parsers.sql.statements.dml import apply_tree
from headwater_parsers.sql.statements.visible_tables import read_tables
from headwater_parsers.sql.text.repairs import parse
from headwater_parsers.sql.text.tokens import QUOTED, STRING, TokenCursor, TokenSpan, tokenise_sql

_CLIENT_STREAMS = frozenset({"STDIN", "STDOUT", "PSTDIN", "PSTDOUT"})


def copy(statement: TokenSpan, session: SqlSession) -> None:
    """Apply a COPY from files to a table, from a table or query to files, or between stages."""
    cursor = TokenCursor(statement, 1)
    if cursor.match("FILES"):
        cursor.match("INTO")
        target = _read_file_or_stage(cursor, session)
        source = _read_file_or_stage(cursor, session) if cursor.match("FROM") else None
        if source:
            _write_file(Relation((), session.read(source).rows), target, session)
    elif cursor.match("INTO") and cursor.word in (STRING, "@"):
        target = _read_file_or_stage(cursor, session)
        _expect(cursor, "FROM")
        _write_file(_read_exported_rows(cursor, session), target, session)
    elif (direction_index := statement.find(("TO", "FROM"))) is not None and statement.words[direction_index] == "TO":
        relation = _read_exported_rows(cursor, session)
        _write_file(relation, _read_file_or_stage(TokenCursor(statement, direction_index + 1), session), session)
    else:
        _copy_into_table(cursor, session)


def _expect(cursor: TokenCursor, word: str) -> None:
    if not cursor.match(word):
        raise SqlAnalysisError("parse_failure" if cursor.word else "truncated_sql", f"{word} is missing")


def _read_file_or_stage(cursor: TokenCursor, session: SqlSession) -> SessionTable | None:
    """Read a file or a stage. Return None for the client's own input or output, which is not a dataset."""
    statement = cursor.statement
    if (url := cursor.read_string()) is not None:
        return file_or_stage(url, session)
    if cursor.word == "PROGRAM":
        raise SqlAnalysisError("unsupported_language", "the rows come from a program, or go to one")
    if cursor.match_any(_CLIENT_STREAMS):
        return None
    if cursor.word != "@":
        raise SqlAnalysisError(
            "dynamic_sql" if cursor.word else "truncated_sql", "the file's location is not written out"
        )
    start = cursor.index
    cursor.index += 1
    while statement.is_adjacent(cursor.index) and cursor.word not in ("(", ")"):
        cursor.index += 1
    return file_or_stage(statement.part(start, cursor.index).text(), session)


def _column_names(group: TokenSpan | None, session: SqlSession) -> list[str]:
    return (
        [session.resolver.normalise(part.tokens[0].text, part.words[0] == QUOTED) for part in group.split(",")]
        if group
        else []
    )


def _read_exported_rows(cursor: TokenCursor, session: SqlSession) -> Relation:
    """Read a query in parentheses, or a table with an optional list of columns."""
    if query := cursor.read_parenthesised():
        return apply_tree(parse(query, session.grammar), session)
    relation = session.read(session.table(session.read_table_name(cursor)))
    if names := _column_names(cursor.read_parenthesised(), session):
        return Relation([RelationColumn(name, value) for name in names if (value := relation.get(name))], relation.rows)
    session.catalog.depend_on_columns(relation)
    return relation


def _write_file(relation: Relation, target: SessionTable | None, session: SqlSession) -> None:
    if target and target.system:
        gap = PendingGap("unsupported_sql", "the stage of a user or a table is not followed", location=session.location)
        session.unattached_gaps.append(gap)
    elif target:
        session.write(
            target,
            () if target.type == "stage" else column_mapping.name_unnamed_columns(relation, session).items,
            relation.rows,
        )


def _copy_into_table(cursor: TokenCursor, session: SqlSession) -> None:
    table = session.table(session.read_table_name(cursor))
    cursor.read_parenthesised()
    if cursor.word and cursor.statement.find(("FROM",), cursor.index) is None:
        # Without FROM, the rows come from the table's own stage.
        session.write(table)
        return
    _expect(cursor, "FROM")
    if query := cursor.read_parenthesised():
        # Databricks allows `FROM 'url'` in the query, but only sqlglot's Snowflake parser accepts a string there.
        index = query.find(("FROM",))
        if index is not None and query.word(index + 1) == STRING:
            rows = session.read(file_or_stage(query.tokens[index + 1].text, session)).rows
        else:
            rows = apply_tree(parse(query, session.grammar), session).rows
    else:
        files = [_read_file_or_stage(cursor, session)]
        while cursor.match(",") and cursor.word == STRING:
            files.append(_read_file_or_stage(cursor, session))
        rows = merge_values([session.read(file).rows for file in files if file])
    session.write_rows(table, rows=rows)


def unload(statement: TokenSpan, session: SqlSession) -> None:
    """Apply an UNLOAD of a query to files. Redshift gives the query as a string."""
    cursor = TokenCursor(statement, 1)
    query = cursor.read_parenthesised()
    _expect(cursor, "TO")
    if not query:
        raise SqlAnalysisError("parse_failure", "UNLOAD has no query")
    if query.words == [STRING]:
        query = tokenise_sql(query.tokens[0].text, session.grammar)
        query = next(iter(query.split(";")), query)
    _write_file(apply_tree(parse(query, session.grammar), session), _read_file_or_stage(cursor, session), session)


def _option_strings(statement: TokenSpan, *names: str) -> list[str]:
    """Return the value of an option that is a string or a list of strings."""
    index = next(
        (index for index, word in enumerate(statement.words) if word in names and statement.word(index + 1) == "="),
        None,
    )
    if index is None:
        return []
    end = statement.closing_bracket(index + 2) if statement.word(index + 2) == "[" else index + 3
    values = statement.part(index + 2, end)
    return [token.text for token, word in zip(values.tokens, values.words, strict=True) if word == STRING]


def export(statement: TokenSpan, session: SqlSession) -> None:
    """Apply BigQuery's EXPORT DATA, or Hive's EXPORT TABLE."""
    if statement.word(1) == "TABLE" and (index := statement.find(("TO",))) is not None:
        relation = _read_exported_rows(TokenCursor(statement, 2), session)
        _write_file(relation, _read_file_or_stage(TokenCursor(statement, index + 1), session), session)
        return
    if statement.word(1) != "DATA":
        if "SELECT" in statement.words:
            raise SqlAnalysisError("unsupported_sql", "this kind of EXPORT is not understood")
        return
    index, urls = statement.find(("AS",)), _option_strings(statement, "URI")
    if index is None or not urls:
        raise SqlAnalysisError("dynamic_sql", "the file's location is not written out")
    _write_file(
        apply_tree(parse(statement.part(index + 1), session.grammar), session), file_or_stage(urls[0], session), session
    )


def import_table(statement: TokenSpan, session: SqlSession) -> None:
    """Apply Hive's IMPORT of files that EXPORT wrote, or Exasol's IMPORT INTO."""
    cursor, index = TokenCursor(statement, 1), statement.find(("FROM",))
    if index is None or cursor.word in ("FOREIGN", "DATABASE", "SHARE"):  # these bring in definitions, and no rows
        return
    cursor.match("EXTERNAL")
    if not cursor.match_any(("TABLE", "INTO")) or statement.word(index + 1) != STRING:
        raise SqlAnalysisError("unsupported_sql", "the IMPORT does not name both a table and a file")
    rows = session.read(file_or_stage(statement.tokens[index + 1].text, session)).rows
    session.write(session.table(session.read_table_name(cursor)), rows=rows)


def load(statement: TokenSpan, session: SqlSession) -> None:
    """Apply the LOAD DATA of BigQuery, Hive or MySQL, or T-SQL's BULK INSERT."""
    if statement.word(1) not in ("DATA", "INSERT", "XML"):
        if "INTO" in statement.words:
            raise SqlAnalysisError("unsupported_sql", "this kind of LOAD is not understood")
        return
    index = 1 if statement.words[0] == "BULK" else statement.find(("INTO",)) or statement.find(("OVERWRITE",))
    if index is None:
        raise SqlAnalysisError("parse_failure", "LOAD DATA names no table")
    cursor = TokenCursor(statement, index + 1)
    temp = cursor.match_any(("TEMP", "TEMPORARY"))
    cursor.match("TABLE")
    name = session.read_table_name(cursor)
    table = session.create(name, [], "table", temp=True) if temp else session.table(name)
    if temp:
        table.fields = None
    urls = (
        _option_strings(statement, "URIS")
        or [token.text for token, word in zip(statement.tokens, statement.words, strict=True) if word == STRING][:1]
    )
    rows = merge_values([session.read(file_or_stage(url, session)).rows for url in urls])
    if "SELECT" in statement.words:  # MySQL can look values up as it loads
        gap = PendingGap("unknown_schema", "the fields that the load's queries set are not followed")
        rows = merge_values([rows, *(session.read(source).rows for source in read_tables(statement, session))])
        rows = ValueLineage().add_inputs(rows).add_gap(gap)
    is_whole_table = "OVERWRITE" in statement.words and not {"PARTITION", "PARTITIONS"} & set(statement.words)
    session.write_rows(table, rows=rows, overwrites=is_whole_table)
