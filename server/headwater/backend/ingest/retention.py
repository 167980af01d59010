"""Set how far back input is kept, and queue the prune that enforces it."""

import asyncio
import contextlib
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from headwater.backend.ingest.validation import to_utc
from headwater.backend.store import queries
from headwater.backend.store.audit import audit
from headwater.backend.store.database import Database, DatabaseUnavailable, DbConnection
from headwater.backend.store.migrate import lock_graph
from headwater.backend.store.tasks import STEP_SIZE, Prune, enqueue
from headwater.model.actors import Actor
from headwater.model.errors import Invalid
from headwater.model.protocol import MIN_UNCONFIRMED_PRUNE_AGE
from headwater.model.settings import ServerSettings

_CHECK_INTERVAL_SECONDS = 600


class Retention(Struct, frozen=True, forbid_unknown_fields=True):
    """The cut-off times of a prune."""

    before: datetime  # from now on, events and statements dated earlier are refused
    writes_before: datetime | None = None  # the records of pruned writes are deleted up to this earlier time


class PruneRequest(Retention, frozen=True):
    """The cut-off times of a prune, and whether the caller accepts one that makes the server refuse current input."""

    confirm: bool = False


async def start_prune(db: DbConnection, requested: PruneRequest, actor: Actor) -> Retention:
    """Move the cut-off and queue the prune. Returns the cut-off times in UTC.

    The cut-off never moves back, so even a confirmed one goes no later than now. A slip in the year would otherwise
    stop all input for good.
    """
    before = to_utc(requested.before, "before")
    writes_before = requested.writes_before and to_utc(requested.writes_before, "writes_before")
    if writes_before and writes_before > before:
        raise Invalid(
            "writes_before is later than before; the record of writes is kept longer than the rest",
            field="writes_before",
            message="this cannot be later than the cut-off",
        )
    if before > (now := datetime.now(UTC)) - MIN_UNCONFIRMED_PRUNE_AGE and not requested.confirm:
        raise Invalid(
            f"before: {before.isoformat()} is {'still to come' if before > now else 'less than a day ago'}, so the "
            "server would refuse current events and query history that are still on their way. That cannot be undone",
            field="before",
            api_advice='to prune anyway, send `"confirm": true`, or give --yes to the command',
        )
    before, writes_before = min(before, now), writes_before and min(writes_before, now)
    await lock_graph(db)
    await queries.prune.lock_input(db)
    await queries.prune.set_cutoff(db, before=before)
    await enqueue(db, Prune(before, writes_before), STEP_SIZE)
    await audit(db, actor, "prune", "input", started := Retention(before, writes_before))
    return started


async def prune_daily(database: Database, settings: ServerSettings) -> None:
    """Start a prune each day after midnight UTC. With several servers, the first to notice the new day starts it."""
    while settings.retention_days:
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        write_days = settings.write_retention_days
        due = PruneRequest(
            today - timedelta(settings.retention_days), today - timedelta(write_days) if write_days else None
        )
        with contextlib.suppress(DatabaseUnavailable):
            async with database.transaction() as db:
                await queries.installation.lock(db)
                if await queries.prune.is_due(db, before=due.before):
                    await start_prune(db, due, Actor("retention", "admin"))
        await asyncio.sleep(_CHECK_INTERVAL_SECONDS)
