"""Check each replayed statement against its own tokens, so that no handler can pass over a query without a gap.

CREATE WIDGET w AS SELECT x FROM a         ->   nothing, because a widget is known to store no rows
REFRESH TABLE t USING (SELECT x FROM a)    ->   a gap, because no handler read `a`
"""

from typing import NamedTuple

from headwater_parsers.sql.dialects import word_set
from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.relations import ValueLineage
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.statements.selects import QUERY_KEYWORDS, is_plain_read
from headwater_parsers.sql.statements.visible_tables import source_names
from headwater_parsers.sql.text.tokens import TokenSpan

# A query in one of these statements is only shown or tested. Those that hold a write replay it.
_SHOWS_QUERY = word_set(
    """EXPLAIN DESC DESCRIBE SHOW SUMMARIZE HELP ASSERT PRINT RAISE RAISERROR THROW SIGNAL EXIT CONTINUE RETURN WAITFOR
    GRANT REVOKE DENY COLLECT ANALYZE ABORT ROLLBACK"""
)
# A query after one of these words defines a rule or a setting, or runs only when something else uses it.
_BEFORE_STORED_QUERY = word_set("POLICY ALERT ASSERTION WIDGET TEMPLATE CHECK CURSOR PROJECTION FUNCTION MACRO")


class Progress(NamedTuple):
    """How much a session had recorded when a statement started."""

    from_clauses: int
    reads: int
    writes: int
    gaps: int


def progress_of(session: SqlSession) -> Progress:
    """Return how much a session has recorded so far."""
    return Progress(session.from_clauses, len(session.reads), len(session.write_log), len(session.unattached_gaps))


def check_tables_read(statement: TokenSpan, before: Progress, session: SqlSession) -> None:
    """Record a gap if the statement that was just replayed selects from a table that its handler never read."""
    words = statement.words
    if session.from_clauses - before.from_clauses >= words.count("FROM") or "SELECT" not in words:
        return
    written = [table for table, _ in session.write_log[before.writes :]]
    if len(session.unattached_gaps) > before.gaps or (not written and _stores_no_rows(statement)):
        return
    used = [*session.reads[before.reads :], *written]
    known = {table.display_name.rpartition(".")[2].strip('"').lower() for table in used}
    names = [name for name in source_names(statement, session) if name[-1].lower() not in known]
    missed = [table for table in map(session.catalog.table, names) if not (table.system or table in used)]
    if not missed:
        return
    detail = f"what the statement does with {missed[0].display_name} is not understood"
    gap = PendingGap("unsupported_sql", detail, location=session.location)
    if written:
        session.write(written[-1], rows=ValueLineage(gaps=(gap,)))
    else:
        session.unattached_gaps.append(gap)


def _stores_no_rows(statement: TokenSpan) -> bool:
    words = statement.words
    if words[0] in QUERY_KEYWORDS:
        return is_plain_read(statement)
    head = words[: words.index("SELECT")]
    # A CREATE ... IF NOT EXISTS writes nothing only if its table is known to exist.
    is_skipped = words[0] == "CREATE" and "EXISTS" in head and not {"TABLE", "VIEW"}.isdisjoint(head)
    return is_skipped or words[0] in _SHOWS_QUERY or not _BEFORE_STORED_QUERY.isdisjoint(head)
