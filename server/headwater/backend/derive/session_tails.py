"""Load the tail of each session that has new statements, and decide which of its statements must be replayed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime

from headwater.backend.derive.transactions import UNDOING_ROLES, TransactionReplay, plan_replays
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.encoding import decompress


@dataclass(frozen=True, slots=True)
class SessionTail:
    """A session's statements from a time on, whose lineage may depend on each other or on earlier ones."""

    rows: list[Row]
    since: datetime
    is_whole: bool  # the session has no earlier statement
    transactions: TransactionReplay | None


async def load_tails(db: DbConnection, since: Mapping[bytes, datetime]) -> tuple[list[Row], dict[bytes, SessionTail]]:
    """Return the statements that depend on no other, and the tails that the rest are in.

    Most sessions are short and arrive whole. Their own rows then show whether they have DDL or a rollback.
    """
    sessions = await _load_rows(db, since.items())
    may_undo = {session: time for session, time in since.items() if _may_undo(sessions.get(session))}
    replays = await plan_replays(db, may_undo)
    linked = {session: since[session] for session, rows in sessions.items() if _has_links(rows)}
    linked |= {session: replay.since for session, replay in replays.items()}
    incomplete = [
        (session, time)
        for session, time in linked.items()
        if time < since[session] or any(row["sql"] is None for row in sessions.get(session, ()))
    ]
    for session, _ in incomplete:
        sessions.pop(session, None)
    sessions |= await _load_rows(db, incomplete, with_long_sql=True)
    independent, tails = list[Row](), dict[bytes, SessionTail]()
    for session, rows in sessions.items():
        if session in linked:
            tails[session] = SessionTail(rows, linked[session], rows[0]["is_whole"], replays.get(session))
        else:
            independent += rows
    return independent, tails


async def _load_rows(
    db: DbConnection, since: Iterable[tuple[bytes, datetime]], *, with_long_sql: bool = False
) -> dict[bytes, list[Row]]:
    sessions: dict[bytes, list[Row]] = {}
    for row in await queries.statements.session_tails(db, sessions=since, with_long_sql=with_long_sql):
        sessions.setdefault(row["session"], []).append(row)
    return sessions


def _may_undo(rows: list[Row] | None) -> bool:
    if not (rows and rows[0]["is_whole"]):
        return True
    if len(rows) == 1:
        return rows[0]["transaction_role"] in UNDOING_ROLES
    return not UNDOING_ROLES.isdisjoint([row["transaction_role"] for row in rows])


def _has_links(rows: list[Row]) -> bool:
    """Say whether a session has DDL or a USE on which a statement can depend, or has had part of a text undone."""
    row = rows[0]
    if len(rows) > 1 or not row["is_whole"]:
        return row["has_ddl"] or any(row["has_session_ddl"] or row["kept_sql"] for row in rows)
    if not row["has_session_ddl"]:
        return row["kept_sql"] is not None
    # A task often connects to run one CREATE TABLE, which has nothing to depend on.
    is_derived = row["group_key"] or row["defaults"] or row["undone"] or row["kept_sql"]
    return bool(is_derived) or b"_staging_" in decompress(row["sql"]).lower()
