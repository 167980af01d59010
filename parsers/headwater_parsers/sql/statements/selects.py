"""The handler for statements that sqlglot parses whole: queries, including SELECT INTO, and writes."""

from sqlglot import exp

from headwater_parsers.claims import Ref
from headwater_parsers.sql.gaps import SqlAnalysisError
from headwater_parsers.sql.query.tables import file_or_stage
from headwater_parsers.sql.relations import Relation, rename_columns
from headwater_parsers.sql.session.state import SqlSession, fields_of_items
from headwater_parsers.sql.statements import column_mapping, variables
from headwater_parsers.sql.statements.dml import apply_tree
from headwater_parsers.sql.statements.evaluation import failed_rows, read_reference, run_query
from headwater_parsers.sql.statements.plsql import plain_sql, plain_statements
from headwater_parsers.sql.text.repairs import parse
from headwater_parsers.sql.text.tokens import TokenCursor, TokenSpan, tokenise_sql

QUERY_KEYWORDS = frozenset({"SELECT", "WITH", "(", "VALUES", "TABLE", "FROM", "PIVOT", "UNPIVOT"})
WRITE_KEYWORDS = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "UPSERT"})


def is_plain_read(statement: TokenSpan) -> bool:
    """Return whether a query has no INTO and contains no write."""
    words = statement.words
    if "INTO" not in words and WRITE_KEYWORDS.isdisjoint(words):
        return True
    return not any(
        word == "INTO"
        or (
            word in WRITE_KEYWORDS
            and statement.word(index + 1) != "("
            and statement.word(index - 1) not in ("FOR", "KEY", ".")
        )
        for index, word in enumerate(words)
    )


def query_or_write(statement: TokenSpan, session: SqlSession) -> None:
    """Apply a query, INSERT, UPDATE, DELETE or MERGE, first handling the forms that sqlglot cannot parse."""
    for part in plain_statements(statement, session) if session.rules.plsql else (statement,):
        try:
            _apply_statement(part, session)
        except SqlAnalysisError as error:
            if is_plain_read(part):
                _pass_on_failure(part, error, session)
            raise
    if session.rules.plsql and "ERRORS" in statement.words:
        _log_errors(statement, session)


def _log_errors(statement: TokenSpan, session: SqlSession) -> None:
    """Repeat the last write for the table in which Oracle's LOG ERRORS keeps the rejected rows."""
    index = next((n for n in statement.top_level_indexes() if statement.words[n : n + 2] == ["LOG", "ERRORS"]), None)
    if index is None or not session.write_log:
        return
    (target, write), cursor = session.write_log[-1], TokenCursor(statement, index + 2)
    if cursor.match("INTO"):
        name = session.read_table_name(cursor)
    else:
        name = session.parse_name(target.display_name) if target.ref else None
        name = name and (*name[:-1], f"ERR$_{name[-1][:25]}")
    session.write(session.table(name), write.items, write.rows, write.mapping_gaps)


def _pass_on_failure(query: TokenSpan, error: SqlAnalysisError, session: SqlSession) -> None:
    """Give the gap of a query that cannot be analysed to the variables or the caller that take its result."""
    indexes = query.top_level_indexes() if session.rules.tsql_batches else ()
    targets = [query.part(n, n + 2) for n in indexes if query.words[n] == "@" and "=" in query.words[n + 2 : n + 4]]
    if query.find(("=",)) is not None and targets and "@" in query.words[: query.find(("FROM",))]:
        variables.store_row(targets, failed_rows(query, error.gap, session), session)
    elif session.calls.frame.selected is not None:
        session.calls.add_selected(failed_rows(query, error.gap, session))


def _apply_statement(statement: TokenSpan, session: SqlSession) -> None:
    first = statement.words[0]
    if first in ("REPLACE", "UPSERT"):
        statement = statement.splice(0, 1, tokenise_sql("INSERT", session.grammar))
    overwrite = statement.words[:2] == ["INSERT", "OVERWRITE"] and statement.word(2) in ("ALL", "FIRST")
    if overwrite:
        statement = statement.splice(1, 2)
    into = _find_into(statement)
    if into is not None:
        _apply_into(statement, into, session)
        return
    tree = parse(plain_sql(statement, session), session.grammar)
    if overwrite:
        tree.set("overwrite", True)
    if session.rules.tsql_batches and isinstance(tree, exp.Select) and _assigns_variables(tree):
        _assign_variables(tree, statement, session)
    else:
        session.calls.add_selected(apply_tree(tree, session))


def write_select_to_target(statement: TokenSpan, target: Ref, fields: tuple[str, ...], session: SqlSession) -> None:
    """Record a SELECT as the definition of `target`. This applies when the SELECT is a run's whole SQL."""
    relation = apply_tree(parse(statement, session.grammar), session)
    if fields and (relation.unknown_columns or len(fields) == len(relation.items)):
        relation = rename_columns(relation, fields, exact=True)
    relation = column_mapping.name_unnamed_columns(relation, session)
    table = session.recreate(session.catalog.table_for_ref(target), fields_of_items(relation.items), None)
    session.write(table, relation.items, relation.rows)


def _find_into(statement: TokenSpan) -> int | None:
    """Return the index of the INTO of a SELECT or a RETURNING, if there is one."""
    if "INTO" not in statement.words:
        return None
    verb = ""
    for index in statement.top_level_indexes():
        word = statement.words[index]
        if word == "INTO" and verb in ("SELECT", "RETURNING"):
            return index
        if word in ("SELECT", "RETURNING", "OUTPUT") or (word in WRITE_KEYWORDS and statement.word(index + 1) != "("):
            verb = word
    return None


def _apply_into(statement: TokenSpan, index: int, session: SqlSession) -> None:
    cursor = TokenCursor(statement, index + 1)
    start = index
    if cursor.match_any(("OUTFILE", "DUMPFILE")) and (path := cursor.read_string()):
        end = statement.find(("FROM",), index) or len(statement)
        relation = column_mapping.name_unnamed_columns(_apply_without_tokens(statement, start, end, session), session)
        session.write(file_or_stage(path, session), relation.items, relation.rows)
        return
    if statement.word(cursor.index + 1) in ("TEMP", "TEMPORARY"):
        cursor.match_any(("LOCAL", "GLOBAL"))
    temp = statement.word(cursor.index + 1) not in ("FROM", ".", ",") and cursor.match_any(("TEMP", "TEMPORARY"))
    cursor.match("UNLOGGED")
    is_explicit_table = cursor.match("TABLE") or temp or cursor.word.startswith("#")
    to_variables = cursor.word in (":", "@") or (
        session.in_block and not session.rules.tsql_batches and not is_explicit_table
    )
    if not to_variables:
        name = session.read_table_name(cursor)
        relation = _apply_without_tokens(statement, start, cursor.index, session)
        column_mapping.create_table_as(name, relation, session, temp=bool(temp))
        return
    cursor.match("STRICT")
    first = cursor.index
    while True:
        cursor.index = read_reference(statement, cursor.index, session).end
        if not cursor.match(","):
            break
    query = statement.splice(start, cursor.index)
    outer = session.variables
    if session.rules.plsql and (hidden := _selected_targets(statement, start, statement.part(first, cursor.index))):
        session.variables = {name: variable for name, variable in outer.items() if name.upper() not in hidden}
    try:
        relation = run_query(query, session)
    except SqlAnalysisError as error:
        if not is_plain_read(query) or query.truncated:
            raise
        relation = failed_rows(query, error.gap, session)
    finally:
        session.variables = outer
    variables.store_row(statement.part(first, cursor.index).split(","), relation, session)


def _selected_targets(statement: TokenSpan, into: int, targets: TokenSpan) -> set[str]:
    """Return the names that are selected into themselves. In `SELECT pay INTO pay`, the first is a column."""
    pairs = zip(statement.part(1, into).split(","), targets.split(","), strict=False)
    return {item.words[0] for item, target in pairs if len(item) == 1 and item.words == target.words}


def _apply_without_tokens(statement: TokenSpan, start: int, end: int, session: SqlSession) -> Relation:
    return run_query(statement.splice(start, end), session)


def _assigns_variables(select: exp.Expr) -> bool:
    return all(isinstance(item, exp.EQ) and isinstance(item.this, exp.Parameter) for item in select.expressions)


def _assign_variables(select: exp.Expr, statement: TokenSpan, session: SqlSession) -> None:
    """Apply T-SQL's `SELECT @a = x, @b = y`."""
    if not select.args.get("from_"):
        for part in statement.part(1).split(","):
            variables.set_variable_or_setting(part.splice(0, 0, tokenise_sql("SET", session.grammar)), session)
        return
    names = [tokenise_sql(f"@{item.this.name}", session.grammar) for item in select.expressions]
    select.set("expressions", [item.expression for item in select.expressions])
    variables.store_row(names, apply_tree(select, session), session)
