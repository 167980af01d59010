"""Start, hold and stop the long-lived objects that routes use."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from headwater.backend.api.answer_masking import MaskingState
from headwater.backend.api.completeness import CompletenessCheckingDatabase
from headwater.backend.api.long_reads import LongReadProcess
from headwater.backend.api.metrics import Metrics
from headwater.backend.api.request_body import MemoryBudget
from headwater.backend.api.sign_on.sessions import BrowserSessions
from headwater.backend.compute.sql_workers import SqlWorkerPool
from headwater.backend.derive.writer_client import WriterClient
from headwater.backend.ingest.api_keys import Keyring
from headwater.backend.ingest.events import EventIntake
from headwater.backend.ingest.refusals import AccessRefusalCounter
from headwater.backend.ingest.retention import prune_daily
from headwater.backend.query.cache import CachingDatabase, QueryCache, check_graph_size
from headwater.backend.query.long_reads import MAX_SHORT_READ_ASSETS
from headwater.backend.query.preloading import preload
from headwater.backend.store import queries
from headwater.backend.store.database import Database, DatabaseUnavailable, DbConnection, with_deadline
from headwater.backend.store.migrate import newest_version
from headwater.backend.store.replica import ReplicatedDatabase
from headwater.model.errors import Overloaded
from headwater.model.settings import ServerSettings

log = logging.getLogger(__name__)

_READ_POOL_SIZE = 8
LONG_READ_POOL_SIZE = 4
_INGEST_POOL_SIZE = 3
_WHOLE_GRAPH_WAIT_SECONDS = 30
_PRELOAD_SECONDS = 3


class Services:
    """The database pools, query cache, event intake and SQL workers of one process that answers requests."""

    def __init__(
        self, settings: ServerSettings, database: Database, ingest_database: Database, wake_pipe: int | None
    ) -> None:
        """Ingestion uses `ingest_database`, a separate pool, so that slow reads cannot starve it."""
        self.settings, self.limits = settings, settings.limits
        self.metrics = Metrics()
        self.query_cache = QueryCache()
        self.long_reads = LongReadProcess(settings)
        self.masking = MaskingState(database)
        self.body_memory = MemoryBudget(settings.limits.request_bytes)
        self.keyring = Keyring(ingest_database)
        self.access_refusals = AccessRefusalCounter(database)
        self.browser_sessions = (
            BrowserSessions(database, settings.sign_on, settings.public_url)
            if settings.sign_on and settings.public_url
            else None
        )
        self.sql_workers = SqlWorkerPool(settings.limits, settings.analysts)
        self.database = CachingDatabase(
            CompletenessCheckingDatabase(database), self.query_cache, self.sql_workers, settings.limits
        )
        # Limits the requests that analyse SQL, so that one SQL worker is left for edits and for reads of the past.
        self.sql_request_slots = asyncio.Semaphore(max(settings.analysts - 1, 1))
        self.writer = WriterClient(wake_pipe, self.sql_workers, settings.limits)
        self.events = EventIntake(ingest_database, settings.limits, self.writer.wake)
        self._ingest_database, self._whole_graph_slots = ingest_database, asyncio.Semaphore(_READ_POOL_SIZE // 2)

    async def check_database(self) -> None:
        """Raise `DatabaseUnavailable` unless this release can use the database. A server that is merely busy passes."""

        async def read() -> None:
            async with self._ingest_database.connect() as db:
                if await queries.installation.schema_version(db) > newest_version():
                    raise DatabaseUnavailable("a newer release of Headwater has upgraded it")

        await with_deadline(self._ingest_database.acquire_timeout, read())

    @asynccontextmanager
    async def whole_graph_snapshot(self) -> AsyncIterator[DbConnection]:
        """Hand out a snapshot for a query over the whole graph, or raise `Overloaded` after a long wait.

        Such queries can take seconds, so together they may use only half of the read pool.
        """
        try:
            await asyncio.wait_for(self._whole_graph_slots.acquire(), _WHOLE_GRAPH_WAIT_SECONDS)
        except TimeoutError:
            raise Overloaded("the server is busy with other questions about the whole graph") from None
        try:
            async with self.database.snapshot() as db:
                await check_graph_size(db)
                yield db
        finally:
            self._whole_graph_slots.release()


@asynccontextmanager
async def run_services(settings: ServerSettings, wake_pipe: int | None) -> AsyncIterator[Services]:
    """Open the database pools and run the background tasks until the block ends."""
    async with AsyncExitStack() as stack:
        database = await _open_for_reads(stack, settings, _READ_POOL_SIZE)
        ingest_database = await stack.enter_async_context(Database.opened(settings.database_url, _INGEST_POOL_SIZE))
        services = Services(settings, database, ingest_database, wake_pipe)
        with suppress(DatabaseUnavailable):  # otherwise the first read asks
            await services.masking.refresh()
            await with_deadline(_PRELOAD_SECONDS, _prepare_for_reads(services))
        tasks = [asyncio.create_task(services.events.run()), asyncio.create_task(services.access_refusals.run())]
        if settings.retention_days:
            tasks.append(asyncio.create_task(prune_daily(ingest_database, settings)))
        try:
            yield services
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await services.sql_workers.aclose()
            services.long_reads.stop()


@asynccontextmanager
async def open_long_read_services(settings: ServerSettings) -> AsyncIterator[Services]:
    """Open what the process for long reads needs. It takes no input, and so runs no background task."""
    async with AsyncExitStack() as stack:
        database = await _open_for_reads(stack, settings, LONG_READ_POOL_SIZE, may_be_down=True)
        services = Services(settings, database, database, None)
        stack.push_async_callback(services.sql_workers.aclose)
        yield services


async def _open_for_reads(
    stack: AsyncExitStack, settings: ServerSettings, size: int, *, may_be_down: bool = False
) -> Database:
    database = await stack.enter_async_context(Database.opened(settings.database_url, size, may_be_down=may_be_down))
    if not settings.replica_url:
        return database
    replica = await stack.enter_async_context(Database.opened(settings.replica_url, size, 1, may_be_down=True))
    return ReplicatedDatabase(database, replica)


async def _prepare_for_reads(services: Services) -> None:
    """Do now what would otherwise delay the first reads. None of it is needed, so nothing may stop the start."""
    try:
        async with services.database.snapshot() as db:
            (status,) = await queries.graph_stats.status(db)
            if status["assets"] > MAX_SHORT_READ_ASSETS:
                services.long_reads.start()
            await preload(db)
    except DatabaseUnavailable:
        raise
    except Exception as error:
        log.warning("the cache could not be filled in advance: %r", error)
