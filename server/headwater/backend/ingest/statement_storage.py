"""Store prepared statements, so that each counts once and no key's own version of one is lost.

`statement` holds each statement once, merged from all that was sent about it. Where the history from two keys overlaps,
`statement_copy` also holds what each key sent, from which a purge merges the statement again:

    agent sends q1                   statement: q1              copies: none
    trial sends q1 as failed         statement: q1, failed      copies: agent's q1, trial's failed q1
    trial's input is purged          statement: q1              copies: none
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from math import ceil
from operator import attrgetter

from msgspec.structs import replace

from headwater.backend.ingest.scopes import check_scope
from headwater.backend.ingest.statement_merging import StatementMerger
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.encoding import decompress
from headwater.backend.store.queries.statement_copies import CopyOrigin
from headwater.backend.store.queries.statements import SessionDdlRow, StatementRow
from headwater.backend.store.row_keys import session_table_hashes
from headwater.backend.store.tasks import STEP_SIZE, StatementsArrived, enqueue
from headwater.model.actors import Actor
from headwater_parsers.platforms import platform_of
from headwater_parsers.sql.lexical import StatementSummary, summarise
from headwater_parsers.sql.lexical.transactions import transaction_role

# The writer does about as much for this many statements as for one event. A writer that is behind thus takes several
# full requests at once, and updates each template once for all of them.
_STATEMENTS_PER_EVENT = 4


@dataclass(frozen=True)
class HistorySource:
    """Where some statements come from."""

    namespace: str
    datastore: str
    api_key: int | None


async def store_statements(
    db: DbConnection,
    source: HistorySource,
    rows: Sequence[StatementRow],
    summaries: Mapping[bytes, StatementSummary],
    pruned_before: datetime | None,
    actor: Actor | None = None,
) -> int:
    """Add new statements, merge repeated ones into the stored ones, and return how many are new or say more.

    The caller holds the namespace's lock. `summaries` has those that are already known, by `StatementRow.sql`.
    """
    dialect = platform_of(source.namespace).dialect
    merger = StatementMerger(db, pruned_before, source.api_key or 0)
    await merger.merge(rows)
    stored, new, changed, session_ddl = merger.stored, list[StatementRow](), list[StatementRow](), []
    for key, row in merger.merged.items():
        if (old := stored.get(key)) and row == old:
            continue
        if row.failed or row.has_session_ddl:
            summary = summaries.get(row.sql) or summarise(decompress(row.sql).decode(), dialect)
            if row.failed and row.has_session:  # the text and the failure may come from different copies
                row = replace(row, transaction_role=transaction_role(summary.steps, dialect, failed=True))
            if row.has_session_ddl:
                session_ddl += _session_ddl(row, summary)
        if not old:
            new.append(row)
        elif row != old:
            changed.append(row)
    fuller = [row for row in changed if replace(row, position=stored[row.key].position) != stored[row.key]]
    shared = await _store_own_copies(db, source, rows, merger, pruned_before) if merger.shared else ()
    await queries.statements.add(
        db, statements=new, namespace=source.namespace, datastore=source.datastore, api_key=source.api_key
    )
    await queries.statements.update(db, statements=changed)
    await queries.statement_copies.add_sender(db, keys=shared, api_key=source.api_key or 0)
    if actor and actor.scope:
        await _check_other_datastores(db, actor, [*new, *fuller], stored)
    await queries.statements.delete_session_ddl(db, keys=(row.key for row in changed))
    await queries.statements.add_session_ddl(db, entries=session_ddl)
    sessions: dict[bytes, datetime] = {}
    for row in (*new, *changed, *(stored[row.key] for row in changed)):
        if row.time < sessions.setdefault(row.session, row.time):
            sessions[row.session] = row.time
    if sessions:
        weight = ceil((len(new) + len(changed)) / _STATEMENTS_PER_EVENT)
        await enqueue(db, StatementsArrived(list(sessions.items())), weight)
    return len(new) + len(fuller)


async def merge_copies_again(db: DbConnection, namespace: str) -> int:
    """Replace a namespace's statements that have copies by what those give, and return how many fewer there are."""
    await queries.statements.lock_namespace(db, namespace=namespace)
    count_before: int = await queries.purge.count_statements(db, namespace=namespace)
    await queries.purge.delete_merged_statements(db, namespace=namespace)
    waiting: list[Row] = []
    async for chunk in queries.statement_copies.take_all(db, namespace=namespace, chunk_size=STEP_SIZE):
        # The statements of one session and time are sent together, because their order depends on that.
        waiting += chunk
        end = next(index for index, row in enumerate(waiting) if _instant(row) == _instant(waiting[-1]))
        await _send_again(db, namespace, waiting[:end])
        del waiting[:end]
    await _send_again(db, namespace, waiting)
    count_after: int = await queries.purge.count_statements(db, namespace=namespace)
    return max(count_before - count_after, 0)


def _instant(copy: Row) -> tuple[int, bytes, datetime]:
    return copy["api_key"], copy["session"], copy["time"]


async def _send_again(db: DbConnection, namespace: str, copies: Sequence[Row]) -> None:
    for (api_key, datastore), group in groupby(copies, lambda copy: (copy["api_key"], copy["datastore"])):
        stored = (StatementRow(*tuple(copy)[2:]) for copy in group)
        rows = [row.with_key(row.identity, None) for row in stored]
        await store_statements(db, HistorySource(namespace, datastore, api_key or None), rows, {}, None)
        await queries.purge.keep_sessions_whole(db, sessions={row.session for row in rows})


async def _store_own_copies(
    db: DbConnection,
    source: HistorySource,
    rows: Sequence[StatementRow],
    merger: StatementMerger,
    pruned_before: datetime | None,
) -> set[bytes]:
    """Store the key's own copies of those rows that overlap another key's, and return the keys of their statements.

    This must run before the merged statements are stored, because it first sets aside what they hold now.
    """
    overlapping, affected = merger.overlap(rows)
    await queries.statement_copies.set_aside(db, keys=affected, pruned_before=pruned_before)
    api_key, statements = source.api_key or 0, dict(merger.destinations)
    own = StatementMerger(db, None, api_key, of_copies=True)
    await own.merge(overlapping)
    changed = {key: row for key, row in own.merged.items() if row != own.stored.get(key)}
    origins = {
        key: CopyOrigin(api_key, statements[row], source.namespace, source.datastore) for row, key in own.destinations
    }
    for key, *origin in await queries.statement_copies.delete(db, keys=changed, api_key=api_key):
        origins[key] = CopyOrigin(*origin)
    await queries.statement_copies.add(db, copies=[(origins[key], row) for key, row in changed.items()])
    return {statements[row] for row in overlapping}


async def _check_other_datastores(
    db: DbConnection, actor: Actor, rows: Sequence[StatementRow], stored: Mapping[bytes, StatementRow]
) -> None:
    """Refuse to contradict or roll back a statement outside the scope. Datastores on one server share ids and sessions.

    Each team's agent may read the whole server's history. So a key may add to such a statement, and may roll back one
    that it has sent too.
    """
    keys = [row.key for row in rows if row.key in stored and _contradicts(row, stored[row.key])]
    undoing = list({row.session for row in rows if row.transaction_role in ("rollback", "undo", "failure")})
    if keys or undoing:
        for name in await queries.statements.datastores_of(db, keys=keys, sessions=undoing, api_key=actor.key or 0):
            subject = "the request would change or roll back a stored statement, whose datastore"
            check_scope(actor, "datastores", name, subject)


def _contradicts(new: StatementRow, old: StatementRow) -> bool:
    said = attrgetter("sql", "database", "schema", "username", "session", "time")
    return new.failed != old.failed or bool(old.sql and said(new) != said(old))


def _session_ddl(row: StatementRow, summary: StatementSummary) -> list[SessionDdlRow]:
    return [
        SessionDdlRow(table, row.time, row.position, row.key) for table in session_table_hashes(row.session, summary)
    ]
