"""Decide which child runs share their parent's session, and when only the last repeat of a statement need be read."""

from collections.abc import Sequence
from typing import NamedTuple

from headwater_parsers.sql.lexical import StatementSummary

# The job types of a single statement: Airflow's per-query events, dbt's structured logs, and Spark's SQL executions.
_STATEMENT_JOB_TYPES = frozenset({"QUERY", "SQL", "SQL_JOB"})


class ChildStatement(NamedTuple):
    """A statement of a session, with the positions of the first and the last child that ran it."""

    summary: StatementSummary
    first: int
    last: int


def shares_session(parent_type: str, child_type: str, *, parent_has_work: bool) -> bool:
    """Say whether a child run is one of its parent's statements, and not a task that opens its own connection.

    `parent_has_work` says that the parent has datasets or SQL of its own.
    """
    if parent_type == "DAG":
        return False
    if child_type:
        return child_type in _STATEMENT_JOB_TYPES
    return parent_type in ("TASK", "MODEL") or parent_has_work


def last_repeats_suffice(session: Sequence[ChildStatement]) -> bool:
    """Say whether a session gives the same lineage if each statement is read only where it last ran.

    It does if no repeated statement uses a table that the session creates, renames or drops, and nothing changes the
    session between the first repeat and the last. `use s; insert …; insert …` passes. A loop over a temp table fails.
    """
    if not (repeated := [statement for statement in session if statement.first < statement.last]):
        return True
    start, end = min(one.first for one in repeated), max(one.last for one in repeated)
    changes = [statement for statement in session if _changes_session(statement.summary)]
    tables = frozenset[str]().union(*(change.summary.ddl_tables for change in changes))
    return all(change.last < start or change.first > end for change in changes) and all(
        tables.isdisjoint(statement.summary.mentions) for statement in repeated
    )


def _changes_session(sql: StatementSummary) -> bool:
    only_works = all(step.action.kind == "work" for step in sql.steps)
    return bool(sql.ddl_tables or sql.sets_context or sql.sets_local or sql.discards_temp_tables or not only_works)
