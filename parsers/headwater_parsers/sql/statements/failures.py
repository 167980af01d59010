"""Record a statement that cannot be analysed as a gap on its target, with any sources that its tokens show."""

import re

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import PendingGap, SqlAnalysisError
from headwater_parsers.sql.lexical.clients.unset_variables import MARK
from headwater_parsers.sql.relations import SessionTable, TableField, ValueLineage
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.statements import selects
from headwater_parsers.sql.statements.create_header import read_create_header
from headwater_parsers.sql.statements.pipelines import without_live_schema
from headwater_parsers.sql.statements.visible_tables import is_name_complete, read_tables, written_tables
from headwater_parsers.sql.text.pipeline_order import is_pipeline_statement
from headwater_parsers.sql.text.tokens import TokenCursor, TokenSpan, tokenise_sql

# A statement that starts with one of these keywords moves no data, so it is skipped without a gap.
NO_LINEAGE_KEYWORDS = word_set(
    """ABORT ANALYZE ANALYSE ASSERT ATTACH AWAIT BACKUP BEGIN BREAK CANCEL CHECKPOINT CLOSE CLUSTER COLLECT COMMENT
    COMMIT CONTINUE DBCC DEALLOCATE DELIMITER DENY DESC DESCRIBE DETACH DISCARD END EXIT FLUSH FSCK GET GOTO
    DISABLE ENABLE SEND SETUSER
    GRANT HELP INSTALL ITERATE KILL LEAVE LIST LISTEN LOCK LS MOVE MSCK NOTIFY NULL OPTIMIZE PERFORM
    PRAGMA PRINT PURGE PUT RAISE RAISERROR REASSIGN RECONFIGURE REFRESH REINDEX RELEASE REMOVE REORG REPAIR
    RESET RESIGNAL RESTORE RETURN REVERT REVOKE RM ROLLBACK SAVE SAVEPOINT SECURITY SHOW SIGNAL START SUMMARIZE
    SYNC SYSTEM THROW UNCACHE UNDROP UNLISTEN UNLOCK UNSET VACUUM WAITFOR ADD CLEAR GENERATE CONVERT CHECK
    CHANGE CHECKSUM COMPUTE DIAGNOSTIC ECHO GIVE HANDLER INVALIDATE MODIFY RELOAD SHUTDOWN STOP UNINSTALL XA"""
) | {"BEGIN TRANSACTION", "LOCK TABLES", "UNLOCK TABLES", "MSCK REPAIR", "UPDATE STATISTICS", "NOTHING"}
_AT_VARIABLE = re.compile(rf"(?:near|starts with) `({MARK}\w*{MARK})`")
_MAY_HOLD_WRITE = re.compile(r";[; \n\t]*+.|\binto\s+\S+\s+from\b", re.IGNORECASE | re.DOTALL)


def needs_no_gap(statement: TokenSpan, gap: PendingGap) -> bool:
    """Return whether a statement that cannot be analysed is certain to have no lineage."""
    first = statement.word(0)
    if statement.truncated and _MAY_HOLD_WRITE.search(statement.sql[statement.tokens[-1].end if statement else 0 :]):
        return False  # the unclosed quote may contain further statements, or the rest of a SELECT INTO
    if "CREATE" in statement.words and first in selects.QUERY_KEYWORDS:
        return False
    if first == "WITH" and gap.cause == "truncated_sql" and statement.find(("SELECT",)) is None:
        return False  # the statement that uses the CTEs was cut off, and may have been a write
    return first in NO_LINEAGE_KEYWORDS or (first in selects.QUERY_KEYWORDS and selects.is_plain_read(statement))


def record_failure(
    statement: TokenSpan,
    gap: PendingGap,
    session: SqlSession,
    target: SessionTable | None = None,
    create_target: bool = True,
) -> None:
    """Record the gap on the statement's target, or on no table if the target cannot be found.

    Pass `create_target=False` if the table of a CREATE has already been added to the session.
    """
    gap = gap._replace(location=session.location)
    if gap.cause == "parse_failure":  # the text was not cut short, so a name at its very end is whole
        semicolon = tokenise_sql(" " * len(statement.sql) + ";", session.grammar)
        statement = statement.splice(len(statement), len(statement), semicolon)
    if session.rules.has_pipelines:
        statement = without_live_schema(statement, session) if is_pipeline_statement(statement) else statement
    sources = read_tables(statement, session) if gap.cause != "dynamic_sql" else []
    if gap.cause == "parse_failure" and (variable := _AT_VARIABLE.search(gap.detail)):
        gap = gap._replace(cause="dynamic_sql", detail=f"the variable {variable[1]} stands for SQL, and has no value")
    gap_value, rows = ValueLineage(gaps=(gap,)), ValueLineage(gaps=(gap,))
    for source in sources:
        rows.add_inputs(session.read(source).rows)
    targets = [target] if target else _find_targets(statement, gap, session, create_target)
    for table in targets:
        session.write(table, rows=rows, mapping_gaps=gap_value)
    if not targets:
        session.unattached_gaps.append(gap)


def _find_targets(
    statement: TokenSpan, gap: PendingGap, session: SqlSession, create_target: bool
) -> list[SessionTable]:
    fields = [TableField("", gap=gap)]
    try:
        header = read_create_header(statement, session) if statement.word(0) in ("CREATE", "ALTER") else None
    except SqlAnalysisError:
        return []
    if header:
        if header.name is None or not is_name_complete(TokenCursor(statement, header.end)):
            return []
        return [
            session.create(header.name, fields, header.type, header.temp)
            if create_target
            else session.table(header.name)
        ]
    if targets := list(dict.fromkeys(written_tables(statement, session))):
        return targets
    index = statement.words.index("INTO") if "INTO" in statement.words else None
    if index is None or (session.in_block and not session.rules.tsql_batches):
        return []
    cursor = TokenCursor(statement, index + 1)
    temp = bool(cursor.match_any(("TEMP", "TEMPORARY")))
    cursor.match("TABLE")
    name = (
        None if cursor.word in ("SELECT", "FROM", "WITH", "VALUES", "OUTFILE", ":") else session.read_table_name(cursor)
    )
    if name is None or not is_name_complete(cursor):
        return []
    creates = create_target and "SELECT" in statement.words[:index]
    return [session.create(name, fields, "table", temp) if creates else session.table(name)]
