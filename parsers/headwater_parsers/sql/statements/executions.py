"""CALL and EXECUTE, which run a procedure or the SQL in a string."""

import re
from collections.abc import Callable
from contextlib import nullcontext

from headwater_parsers.sql.built_in_procedures import may_store_arguments, moves_data
from headwater_parsers.sql.gaps import PendingGap, SqlAnalysisError
from headwater_parsers.sql.lexical.literals import may_be_name
from headwater_parsers.sql.relations import (
    NO_LINEAGE,
    TRANSFORMATION,
    Relation,
    UnknownColumns,
    ValueLineage,
    value_with_gap,
)
from headwater_parsers.sql.session.calls import KEPT_VALUE_GAP, STATUS
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.statements import alterations, failures, selects, variables
from headwater_parsers.sql.statements.bindings import Bindings, bound, read_using
from headwater_parsers.sql.statements.dml import insert_rows
from headwater_parsers.sql.statements.dynamic_texts import texts_to_run
from headwater_parsers.sql.statements.evaluation import (
    evaluate,
    find_variable,
    read_arguments,
    read_reference,
    single_value,
    store,
    unknown_rows,
)
from headwater_parsers.sql.statements.strings import evaluate_string
from headwater_parsers.sql.text.parameters import read_parameters
from headwater_parsers.sql.text.repairs import parse
from headwater_parsers.sql.text.tokens import QUOTED, TokenCursor, TokenSpan, tokenise_sql

ReplayText = Callable[[str], None]  # replays a text in the same session

_DYNAMIC_SQL_GAP = PendingGap("dynamic_sql", "the SQL to run is built at run time")
# These add one argument to another. Each has the position of the one that is read, and of the one that is set.
_MOVE_VALUES = {
    **dict.fromkeys(("dbms_lob.append", "dbms_lob.copy", "dbms_lob.converttoblob", "dbms_lob.converttoclob"), (1, 0)),
    **dict.fromkeys(("dbms_lob.loadfromfile", "dbms_lob.loadblobfromfile", "dbms_lob.loadclobfromfile"), (1, 0)),
    **dict.fromkeys(("dbms_utility.comma_to_table", "dbms_utility.table_to_comma"), (0, 2)),
    "dbms_lob.writeappend": (2, 0),
    "dbms_lob.write": (3, 0),
    "dbms_lob.read": (0, 3),
    "apex_string.push": (1, 0),
}
# Drivers send their statements through these. Each has the position of the statement.
_PREPARE_SQL = {"sp_prepare": 2, "sp_prepexec": 2, "sp_cursorprepare": 2, "sp_cursorprepexec": 3, "sp_cursoropen": 1}
# Dynamic SQL that starts like this moves no data, whatever its unknown parts are.
_MOVES_NO_DATA = re.compile(
    r"\s*(?:DROP|TRUNCATE|USE|SET|CREATE\s+(?:UNIQUE\s+|(?:NON)?CLUSTERED\s+|COLUMNSTORE\s+|BITMAP\s+)*"
    r"(?:INDEX|SCHEMA|ROLE|USER|LOGIN|SEQUENCE|STATISTICS)|UPDATE\s+STATISTICS"
    r"|ALTER\s+TABLE\s+\S+\s+(?:WITH\s+(?:NO)?CHECK|(?:NO)?CHECK|AUTO_INCREMENT|TRUNCATE|ENABLE|DISABLE|OWNER|REBUILD"
    r"|SHRINK|MOVE|(?:ADD|DROP)\s+(?:CONSTRAINT|INDEX|PRIMARY|FOREIGN|UNIQUE)|DROP\s+PARTITION)"
    r"|ALTER\s+(?:INDEX|ROLE|USER|LOGIN|SEQUENCE|SESSION|SYSTEM|WAREHOUSE|TASK|TRIGGER|PACKAGE|TABLESPACE))\b",
    re.IGNORECASE,
)


def execute(statement: TokenSpan, session: SqlSession, replay_text: ReplayText) -> None:
    """Apply an EXECUTE, EXEC or CALL, which runs dynamic SQL or a procedure depending on the dialect."""
    cursor = TokenCursor(statement, int(not statement.words[0].startswith("SP_")))
    if cursor.match("IMMEDIATE"):
        if cursor.word == "FROM":
            path = statement.part(cursor.index + 1, statement.find(("USING",))).text().partition("?")[0]
            raise SqlAnalysisError("dynamic_sql", f"the SQL to run is in the file {path[:200]}")
        execute_dynamic_sql(cursor.rest(), session, replay_text)
    elif session.rules.tsql_batches:
        _execute_tsql(cursor, session, replay_text)
    elif statement.words[0] == "EXECUTE" and session.rules.execute_is_dynamic and session.in_block:
        execute_dynamic_sql(cursor.rest(), session, replay_text)
    elif session.rules.plsql and (index := statement.find((":=",))) is not None:  # SQL*Plus's `EXEC :x := f()`
        variables.assign([statement.part(1, index)], statement.part(index + 1), session)
    elif statement.words[0] != "EXECUTE" or session.rules.execute_calls:
        call(cursor, session)
    elif cursor.word in ("NOTEBOOK", "DBT", "JOB") and session.rules.positional_columns:
        raise SqlAnalysisError("unsupported_language", "the statement runs code that is kept outside SQL")
    elif (index := statement.find(("USING",))) and any(
        argument.rows.inputs or argument.rows.gaps for argument, _ in read_arguments(statement.part(index + 1), session)
    ):
        raise SqlAnalysisError("dynamic_sql", "a prepared statement is given values that come from a table")


def call(cursor: TokenCursor, session: SqlSession) -> None:
    """Call the procedure named at the cursor, and store its result if an INTO follows."""
    if (name := session.read_table_name(cursor)) is None:
        raise SqlAnalysisError("dynamic_sql", "the procedure to run is only known at run time")
    group = cursor.read_parenthesised()
    if not cursor.match("INTO"):
        _call_procedure(name, group, session)
        return
    with session.calls.selecting() as selected:
        _call_procedure(name, group, session)
    variables.store_row(cursor.rest().split(","), last_result(selected), session)


def call_without_keyword(statement: TokenSpan, session: SqlSession) -> None:
    """Apply a statement that is only a name and its arguments: a call of a procedure, or of a variable's method."""
    name, groups, _ = read_reference(statement, 0, session)
    found = find_variable(name, session)
    if not found or len(found[1]) == 1:
        _call_procedure(name, groups.get(len(name)), session)
    elif len(name) in groups and name[-1] not in ("DELETE", "EXTEND", "TRIM"):
        _add_to_variable(statement.part(0, 1 + 2 * (len(name) - len(found[1]))), groups[len(name)], session)


def _add_to_variable(target: TokenSpan, added: TokenSpan, session: SqlSession) -> None:
    old, new = evaluate(target, session), evaluate(added, session)
    if new.rows.inputs or single_value(new).inputs or single_value(new).gaps:
        value = ValueLineage().add_inputs(single_value(old)).add_inputs(single_value(new), TRANSFORMATION)
        store(target, value, ValueLineage().add_inputs(old.rows).add_inputs(new.rows), session)


def _call_procedure(
    name: QualifiedName, group: TokenSpan | None, session: SqlSession, status: TokenSpan | None = None
) -> None:
    calls = session.calls
    callee = calls.finder.callee(name, "procedure")
    if callee is None and calls.is_built_in(name):
        _call_built_in(name, group, session)
        return
    passed = read_arguments(group, session)
    # Calls that differ only in their other literals share a fingerprint, so those must not change the lineage.
    arguments = [
        argument
        if session.in_block
        or may_be_name(argument.text or "", f"{name[-1]} {argument.name}" if session.is_lone_statement else None)
        else argument._replace(text=None)
        for argument, _ in passed
    ]
    with calls.selecting() if status else nullcontext():  # A call whose status is stored is always followed.
        result = callee(arguments) if callee else None
    gap = result.gap if result else calls.unknown(name, "procedure")
    if gap:
        session.unattached_gaps.append(gap._replace(location=session.location))
        calls.add_selected(unknown_rows(gap))
    elif result and result.relation is not None:
        calls.add_selected(result.relation)
    for part in group.split(",") if group and not result else ():  # What an unknown procedure passes back is unknown.
        if gap and len(part) > 2 and part.words[-3] == "@" and part.words[-1] in ("OUT", "OUTPUT"):
            store(part.part(len(part) - 3, len(part) - 1), ValueLineage(gaps=(gap,)), NO_LINEAGE, session)
    for position, output in result.outputs.items() if result else ():
        if target := status if position == STATUS else passed[position][1]:
            store(target, output.value, output.rows, session)


def _call_built_in(name: QualifiedName, group: TokenSpan | None, session: SqlSession) -> None:
    """Follow a value between variables. A table's value that goes anywhere else is a gap, unless it is only shown."""
    arguments = group.split(",") if group else []
    full_name = ".".join(name[-2:]).lower()
    if (positions := _MOVE_VALUES.get(full_name)) and len(arguments) > max(positions):
        source, target = (arguments[n].part(2 * (arguments[n].word(1) == "=>")) for n in positions)
        _add_to_variable(target, source, session)
    elif name[-1].lower() == "sp_xml_preparedocument" and arguments[1:]:
        (_, handle), (_, document), *_ = read_arguments(group, session)
        variables.assign([handle], document, session)
    elif full_name.startswith("utl_file.") and arguments[1:]:
        _use_file(name[-1].lower(), arguments[1:], session)
    elif moves_data(name):
        raise SqlAnalysisError("dynamic_sql", f"what {'.'.join(name[-2:]).lstrip('.')} runs is not followed")
    elif full_name in ("dbms_sql.parse", "dbms_utility.exec_ddl_statement") and arguments:
        text = evaluate_string(arguments[min(full_name == "dbms_sql.parse", len(arguments) - 1)], session)
        if not _MOVES_NO_DATA.match(text):
            raise SqlAnalysisError("dynamic_sql", f"the SQL is run through {name[-2]}")
    elif may_store_arguments(name):
        keep_values(group, session, f"a value from a table is given to {full_name.lstrip('.')}, and is not followed")


def keep_values(values: TokenSpan | None, session: SqlSession, detail: str = KEPT_VALUE_GAP.detail) -> None:
    """Record a gap if any of these values, which are put where they cannot be followed, comes from a table."""
    sources = (source for argument, _ in read_arguments(values, session) for source, _ in argument.value.inputs)
    if not all(source.table.system for source in sources):
        session.unattached_gaps.append(KEPT_VALUE_GAP._replace(detail=detail, location=session.location))


def _use_file(procedure: str, arguments: list[TokenSpan], session: SqlSession) -> None:
    """UTL_FILE works on a handle, so which file it reads or writes is not known."""
    if procedure.startswith("get_"):
        store(arguments[0], value_with_gap("unsupported_sql", "a file is read with UTL_FILE"), NO_LINEAGE, session)
    elif procedure.startswith("put") and any(single_value(evaluate(part, session)).inputs for part in arguments):
        raise SqlAnalysisError("unsupported_sql", "values from a table are written to a file with UTL_FILE")


def _execute_tsql(cursor: TokenCursor, session: SqlSession, replay_text: ReplayText) -> None:
    if group := cursor.read_parenthesised():
        if cursor.word == "AT":
            raise SqlAnalysisError("unsupported_sql", "the SQL runs on a linked server")
        execute_dynamic_sql(group, session, replay_text)
        return
    if cursor.word == "AS":  # EXECUTE AS changes the user
        return
    status = None
    if cursor.word == "@" and cursor.statement.word(cursor.index + 2) == "=":
        status = cursor.rest().part(0, 2)
        cursor.index += 3
    if cursor.match("@"):
        session.calls.text_uses += 1
        name = session.parse_name(session.variable_text(cursor.word))
        cursor.index += 1
    else:
        name = session.read_table_name(cursor)
    if name is None:
        raise SqlAnalysisError("dynamic_sql", "the procedure to run is only known at run time")
    rest = cursor.rest().part(0, cursor.rest().find(("WITH",)))
    procedure = name[-1].lower()
    texts = [part.part(3) if part.word(2) == "=" else part for part in rest.split(",")]
    if procedure == "sp_executesql" and texts:
        if len(name) > 2 and name[-3].lower() not in (
            "master",
            (session.resolver.defaults.database or "").strip('"').lower(),
        ):
            raise SqlAnalysisError("dynamic_sql", "the SQL runs in another database")
        bindings = _executesql_bindings(rest, texts[1:2], session)
        _run_one_of(texts[0], lambda sql: _run_text(sql, bindings, session, replay_text), session)
    elif (position := _PREPARE_SQL.get(procedure)) and len(texts) > position:
        _run_prepared(texts[position], rest, session, replay_text)
    elif procedure == "sp_rename" and len(texts) > 1:
        session.calls.text_uses += 1
        alterations.sp_rename([evaluate_string(argument, session) for argument in texts], session)
    else:
        _call_procedure(name, rest, session, status)


def _run_prepared(text: TokenSpan, arguments: TokenSpan, session: SqlSession, replay_text: ReplayText) -> None:
    """Only a string that looks like SQL is in the call's fingerprint, so no other may give lineage."""
    has_sources = any(argument.value.inputs for argument, _ in read_arguments(arguments, session))
    if has_sources or not may_be_name(evaluate_string(text, session), ""):
        raise SqlAnalysisError("dynamic_sql", "a prepared statement or its values are not followed")
    _run_one_of(text, lambda sql: _run_text(sql, {}, session, replay_text), session)


def _executesql_bindings(arguments: TokenSpan, declared: list[TokenSpan], session: SqlSession) -> Bindings:
    text = evaluate_string(declared[0], session).replace(UNKNOWN_TEXT, "") if declared else ""
    names = [parameter.name for parameter in read_parameters(tokenise_sql(text, session.grammar), session.rules)]
    return {
        (argument.name or "".join(names[position : position + 1])).lower(): (argument, tokens)
        for position, (argument, tokens) in enumerate(read_arguments(arguments, session)[2:])
    }


def insert_executed(statement: TokenSpan, index: int, session: SqlSession, replay_text: ReplayText) -> None:
    """Apply T-SQL's INSERT ... EXEC, which stores every result that the procedure or the dynamic SQL selects."""
    values = tokenise_sql("VALUES (NULL)", session.grammar)
    tree = parse(statement.splice(index, len(statement), values), session.grammar)
    with session.calls.selecting() as selected:
        execute(statement.part(index), session, replay_text)
    for relation in selected or [last_result([])]:
        insert_rows(tree, relation, session)


def last_result(selected: list[Relation]) -> Relation:
    """Return the last of some results, or rows that come from no table if there is none."""
    return selected[-1] if selected else Relation([UnknownColumns(PendingGap(None))])


def execute_dynamic_sql(expression: TokenSpan, session: SqlSession, replay_text: ReplayText) -> None:
    """Replay the SQL that an expression builds, with the USING and the INTO that may follow it."""
    starts = [
        index for index in expression.top_level_indexes() if expression.words[index] in ("USING", "INTO", "RETURNING")
    ]
    clauses = {
        expression.words[start]: expression.part(start + 1, end)
        for start, end in zip(starts, [*starts[1:], None], strict=False)
    }
    text = expression.part(0, starts[0] if starts else None)
    _run_one_of(text, lambda sql: _run_with_clauses(sql, clauses, session, replay_text), session)


def _run_one_of(expression: TokenSpan, run: ReplayText, session: SqlSession) -> None:
    """Run each text that an expression may build. If there are several, each is a branch."""
    texts = texts_to_run(expression, session)
    for text in texts:
        with session.in_branch(-1) if len(texts) > 1 else nullcontext():
            run(text)


def _run_with_clauses(sql: str, clauses: dict[str, TokenSpan], session: SqlSession, replay_text: ReplayText) -> None:
    sql, bindings = read_using(sql, clauses.get("USING"), session)
    if not (into := clauses.get("INTO")):
        _run_text(sql, bindings, session, replay_text)
        return
    if "RETURNING" in clauses:  # The SQL's own INTO has only placeholders for the variables.
        sql = re.sub(r"(?i)\s+INTO\s+:\w+(?:\s*,\s*:\w+)*\s*$", "", sql)
    with session.calls.selecting() as selected:
        _run_text(sql, bindings, session, replay_text)
    targets = into.part(int(into.words[0] == "STRICT")).split(",")
    variables.store_row(targets, last_result(selected), session)


def _run_text(sql: str, bindings: Bindings, session: SqlSession, replay_text: ReplayText) -> None:
    with bound(bindings, session):
        replay_dynamic_sql(sql, session, replay_text)


def _without_partly_known_names(sql: str, session: SqlSession) -> str:
    """Make the whole of a quoted name unknown if any part of it is."""
    text = tokenise_sql(sql, session.grammar)
    for word, token in zip(reversed(text.words), reversed(text.tokens), strict=True):
        if word == QUOTED and UNKNOWN_TEXT in token.text:
            sql = sql[: token.start] + UNKNOWN_TEXT + sql[token.end + 1 :]
    return sql


def _is_compared(text: TokenSpan, index: int) -> bool:
    before = text.word(index - 1)
    return before in ("=", "<", ">", "<=", ">=", "<>", "!=") or (before == "(" and text.word(index - 2) == "IN")


def replay_dynamic_sql(sql: str, session: SqlSession, replay_text: ReplayText) -> None:
    """Replay a text, and record a gap if part of it is only known at run time."""
    session.calls.text_uses += 1
    if UNKNOWN_TEXT not in sql:
        replay_text(sql)
        return
    gap, sql = _DYNAMIC_SQL_GAP, _without_partly_known_names(sql, session)
    text = tokenise_sql(sql.replace(UNKNOWN_TEXT, " {} "), session.grammar)
    # If all the unknown parts are values, the statement's tables and columns are still as written.
    holes = (index for index, word in enumerate(text.words) if word == "{")
    has_unknown_code = text.truncated or not all(_is_compared(text, index) for index in holes)
    with session.calls.selecting() as selected:
        if not has_unknown_code:
            replay_text(sql.replace(UNKNOWN_TEXT, "0"))
    for relation in selected or [unknown_rows(gap)]:
        session.calls.add_selected(Relation(relation.items, ValueLineage().add_inputs(relation.rows).add_gap(gap)))
    for part in tokenise_sql(sql.replace(UNKNOWN_TEXT, "{}"), session.grammar).split(";") or [text]:
        is_plain_read = part.word(0) == "SELECT" and selects.is_plain_read(part)
        is_maintenance = part.word(0) in failures.NO_LINEAGE_KEYWORDS - {"BEGIN"} or _MOVES_NO_DATA.match(part.text())
        if not is_plain_read and not (is_maintenance and {"INTO", "INSERT", "MERGE"}.isdisjoint(part.words[2:])):
            failures.record_failure(part, gap, session, create_target=has_unknown_code)
