"""Take tasks from the queue and derive the graph from them. Each batch is one transaction.

`failures.py` deals with a batch that fails. During an outage, the work only waits.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

from headwater.backend.compute.sql_workers import SqlWorkerPool, SqlWorkersUnavailable
from headwater.backend.derive.batch import WriterCache
from headwater.backend.derive.failures import handle_failure
from headwater.backend.derive.steps import begin_batch, lock_for_batch, update_graph
from headwater.backend.derive.tasks import run_tasks
from headwater.backend.store import queries
from headwater.backend.store.database import Database, DatabaseUnavailable, DbConnection, Row, is_outage
from headwater.backend.store.tasks import decode_task
from headwater.model.settings import Limits

log = logging.getLogger(__name__)

_MAX_BATCH_WEIGHT = 5000
_MAX_BATCH_TEMPLATES = 500
_POLL_SECONDS = 0.5  # between checks for work that other servers queued
# While writes keep arriving, the writer waits for a quiet moment, because a larger batch costs less for each event.
_QUIET_SECONDS, _MAX_GATHER_SECONDS = 0.005, 0.25
# Under load, the writer waits this long before parsing a template that the next event may well change again: one whose
# run has not completed, or one that has new constants.
_UNHURRIED_DELAY_SECONDS = 5
# The gaps between the requests of a load of history are not spare time, since the next one outdates any work done then.
_LOAD_GAP_SECONDS = 1


class Writer:
    """Derives the graph. Every server has one, and a lock in Postgres lets one of them work at a time."""

    def __init__(self, database: Database, sql_workers: SqlWorkerPool, limits: Limits) -> None:
        self._database, self._sql_workers, self._limits = database, sql_workers, limits
        self._cache = WriterCache()
        self._woken = asyncio.Event()
        self._last_batch_was_retry = False
        self._loading_until = 0.0

    def wake(self) -> None:
        """Tell the writer that a request has queued work."""
        self._woken.set()

    async def run(self, spare_time_work: Callable[[bool], Awaitable[bool]]) -> None:
        """Work until cancelled.

        `spare_time_work` runs between batches. It is told whether the writer is idle, and says if it has more to do.
        """
        while True:
            try:
                wait = await self.step()
                is_idle = wait != 0 and not self._woken.is_set() and time.monotonic() > self._loading_until
                if await spare_time_work(is_idle):
                    wait = 0
            except (DatabaseUnavailable, SqlWorkersUnavailable) as error:
                log.warning("the graph must wait: %s", error)
                wait = 1
            except Exception:
                log.exception("a batch failed, and its work is still queued")
                wait = 1
            if wait != 0:
                await self._wait_for_work(min(wait or _POLL_SECONDS, _POLL_SECONDS))

    async def drain(self, until: Callable[[Database], Awaitable[bool]] | None = None) -> None:
        """Work until nothing is pending, or until a condition holds."""
        while not (until and await until(self._database)) and (wait := await self.step()) is not None:
            await asyncio.sleep(wait)

    async def step(self) -> float | None:
        """Run a batch if one is due. Returns the seconds until the next one, or None if nothing is queued."""
        self._woken.clear()
        async with self._database.connect() as db:
            wait: float | None = await queries.work_queue.seconds_until_due(db)
        if wait != 0:
            return wait
        has_more = await self._run_batch()
        return 0 if has_more or not self._woken.is_set() else _QUIET_SECONDS

    async def _run_batch(self) -> bool:
        """Run one batch, and return whether more work is probably waiting."""
        async with self._database.transaction() as db:
            await lock_for_batch(db)
            # Retry batches take turns with ordinary ones, so that new input never waits for the search for a fault.
            retry_batch = None if self._last_batch_was_retry else await queries.work_queue.next_retry_batch(db)
            self._last_batch_was_retry = retry_batch is not None
            if retry_batch is None:
                work = await queries.work_queue.take(db, max_weight=_MAX_BATCH_WEIGHT)
            else:
                await queries.work_queue.time_out_locks_first(db)
                work = await queries.work_queue.take_retry_tasks(db, retry_batch=retry_batch)
            # The datastores are loaded after the tasks are taken, so they include every change that queued one.
            batch = await begin_batch(db, self._limits, self._cache)
            batch.changes.events = new_events = sum(row["events"] for row in work)
            templates: list[Row] = []
            try:
                # After a failure, the savepoint lets the writer requeue the work while it still holds the lock.
                async with db.raw.transaction():
                    dirty = await run_tasks(batch, [decode_task(row["task"]) for row in work])
                    templates = await self._take_templates(db, work, retry_batch)
                    await update_graph(batch, templates, self._sql_workers, dirty)
                    await queries.failed_work.delete_resolved(db, parsed=(row["id"] for row in templates))
            except Exception as error:
                if is_outage(error) or isinstance(error, SqlWorkersUnavailable) or not (work or templates):
                    raise
                await queries.graph_stats.add_counts(db, events=new_events, runs=0, assets=0, connections=0)
                await handle_failure(db, work, templates, error)
                return True
        if batch.loads_history:
            self._loading_until = time.monotonic() + _LOAD_GAP_SECONDS
        return retry_batch is not None or len(templates) == _MAX_BATCH_TEMPLATES or _is_full(work)

    async def _take_templates(self, db: DbConnection, work: Sequence[Row], retry_batch: int | None) -> list[Row]:
        if retry_batch is not None:
            return await queries.parse_queue.take(db, limit=_MAX_BATCH_TEMPLATES, retry_batch=retry_batch)
        is_busy = bool(work) and (self._woken.is_set() or _is_full(work))
        min_age_seconds = _UNHURRIED_DELAY_SECONDS if is_busy else 0
        return await queries.parse_queue.take(db, limit=_MAX_BATCH_TEMPLATES, min_age_seconds=min_age_seconds)

    async def _wait_for_work(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._woken.wait(), seconds)
        deadline = time.monotonic() + _MAX_GATHER_SECONDS
        quiet = _QUIET_SECONDS
        while self._woken.is_set() and time.monotonic() < deadline:
            self._woken.clear()
            await asyncio.sleep(quiet)
            quiet = min(quiet * 2, 0.05)


def _is_full(work: Sequence[Row]) -> bool:
    return bool(sum(row["weight"] for row in work) >= _MAX_BATCH_WEIGHT)
