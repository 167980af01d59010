"""Rows of query history from any source, under the column names that people commonly give them."""

from headwater_parsers.inputs import StatedGap, Statement
from headwater_parsers.warehouses.rows import Row, RowError, flag, identifier, moment, text

SQL = ("query_text", "statement_text", "sql_text", "sql", "query", "statement", "querytxt")

# Stands for text that was withheld. No analyser takes it for a plain read.
WITHHELD = "<redacted>"

_SUCCEEDED = frozenset({"success", "succeeded", "successful", "finished", "done", "ok", "complete", "completed"})
_FAILED = ("fail", "error", "incident", "cancel", "abort")
_UNFINISHED = frozenset({"running", "queued", "pending", "blocked", "resuming_warehouse", "compiling", "started"})


def statement(row: Row) -> Statement | None:
    """None for a statement that has not finished."""
    failed = has_failed(row, "execution_status", "status", "state")
    if failed is None:
        return None
    return Statement(
        sql_of(row, *SQL),
        id=identifier(row, "query_id", "statement_id", "id"),
        time=moment(row, "start_time", "starttime", "time", "timestamp", "executed_at", "event_time", "end_time"),
        database=text(row, "database_name", "database", "catalog", "db"),
        schema=text(row, "schema_name", "schema"),
        session=identifier(row, "session_id", "session"),
        user=text(row, "user_name", "user", "username"),
        failed=failed or bool(flag(row, "failed", "aborted")),
    )


def sql_of(row: Row, *columns: str) -> str:
    if not (sql := text(row, *columns)):
        raise RowError(f"{next((column for column in columns if column in row), columns[0])} is empty")
    return sql


def has_failed(row: Row, *columns: str) -> bool | None:
    """None while the statement is still running."""
    status = (text(row, *columns) or "success").lower()
    if status in _SUCCEEDED:
        return False
    if status.startswith(_FAILED):
        return True
    if status in _UNFINISHED:
        return None
    column = next(column for column in columns if text(row, column))
    raise RowError(f"{column} is {status[:40]!r}, which says neither that it succeeded nor that it failed")


def withheld(remedy: str) -> StatedGap:
    return StatedGap("redacted_sql", "The warehouse withheld a statement's text.", remedy)


def cut_short(length: int) -> StatedGap:
    return StatedGap(
        "truncated_sql",
        f"The warehouse kept only the first {length:,} characters of a statement.",
        "Load its whole text as a .sql file, or the warehouse's own record of its lineage.",
    )
