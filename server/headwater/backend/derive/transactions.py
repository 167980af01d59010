"""Find the stored statements that their session rolled back.

A new statement can change the outcome of earlier ones, but only back to the start of its transaction. Nothing is
replayed for a session that has rolled nothing back since its last transaction ended.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.encoding import MIN_COMPRESSED_SQL_BYTES, compress, decompress
from headwater_parsers.platforms import platform_of
from headwater_parsers.sql.lexical import summarise
from headwater_parsers.sql.lexical.transactions import (
    TransactionStep,
    autocommit_after,
    find_undone_steps,
    is_wholly_undone,
    steps_of_failure,
    without_steps,
)
from headwater_parsers.sql.transactions import Action

UNDOING_ROLES = frozenset({"rollback", "undo", "failure"})  # a session with none of these has nothing undone
RunOrder = tuple[datetime, int, bytes]
_REPORTED_WORK = (TransactionStep(Action("work"), 0, 0),)  # a write that the warehouse reported, but no text shows


class Outcome(NamedTuple):
    """What is left of a statement, as in the columns of `statement` that have these names."""

    undone: bool = False
    kept_sql: bytes | None = None


@dataclass(frozen=True, slots=True)
class TransactionReplay:
    """Where the replay of a session's transactions starts."""

    since: datetime
    after: RunOrder | None  # the last statement that is known to have left no transaction open
    autocommit: bool


def run_order(row: Row) -> RunOrder:
    """Return the key that sorts a session's statements in the order in which they ran."""
    return row["time"], row["position"], row["key"]


async def plan_replays(db: DbConnection, since: Mapping[bytes, datetime]) -> dict[bytes, TransactionReplay]:
    """Find the sessions in which a rollback can involve the statements from a given time on."""
    replays = {}
    for row in await queries.statements.unsettled_transactions(db, sessions=since.items()):
        dialect, roles = platform_of(row["namespace"]).dialect, set(row["roles"])
        setting = decompress(row["autocommit_sql"]).decode() if row["autocommit_sql"] else ""
        autocommit = autocommit_after(summarise(setting, dialect).steps, dialect)
        if roles != {"failure"} or not autocommit:  # outside a transaction, a failure undoes nothing
            start = row["first_command_at"] if autocommit else row["time"] or row["first_statement_at"]
            after = run_order(row) if row["key"] else None
            replays[row["session"]] = TransactionReplay(min(since[row["session"]], start), after, autocommit)
    return replays


def replay_transactions(rows: Sequence[Row], replay: TransactionReplay) -> dict[bytes, Outcome]:
    """Given a session's statements from `replay.since` on, return the outcome of each that the replay decides."""
    rows = sorted((row for row in rows if not replay.after or run_order(row) > replay.after), key=run_order)
    if not rows:
        return {}
    dialect = platform_of(rows[0]["namespace"]).dialect
    texts = [decompress(row["sql"]).decode() for row in rows]
    steps = [
        summarise(sql, dialect).steps or (_REPORTED_WORK if row["writes"] else ())
        for row, sql in zip(rows, texts, strict=True)
    ]
    ran = [steps_of_failure(own, dialect) if row["failed"] else own for row, own in zip(rows, steps, strict=True)]
    outcomes = dict.fromkeys((row["key"] for row in rows), Outcome())
    for index, undone in find_undone_steps(ran, dialect, autocommit=replay.autocommit).items():
        if is_wholly_undone(steps[index], undone):
            outcomes[rows[index]["key"]] = Outcome(undone=True)
        else:
            kept = without_steps(texts[index], dialect, undone)
            outcomes[rows[index]["key"]] = Outcome(kept_sql=compress(kept.encode(), MIN_COMPRESSED_SQL_BYTES))
    return outcomes
