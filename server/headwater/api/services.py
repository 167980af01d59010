"""The parts of a running server that routes call on."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from headwater.api.bodies import Room
from headwater.derive.analysts import Analysts
from headwater.derive.writer import Writer
from headwater.ingest.events import EventIntake
from headwater.ingest.keys import Keyring
from headwater.ingest.retention import prune_daily
from headwater.settings import Settings
from headwater.store.database import Database
from headwater.store.replica import Replicated


class Services:
    def __init__(self, settings: Settings, database: Database, own: Database) -> None:
        """Ingestion and the writer have connections of their `own`, so that slow reads cannot starve them."""
        self.settings, self.limits, self.database = settings, settings.limits, database
        self.room = Room(settings.limits.request_bytes)
        self.keyring = Keyring(own)
        self.analysts = Analysts(settings.limits, settings.analysts)
        self.asking = asyncio.Semaphore(max(settings.analysts - 1, 1))  # leaves the writer an analyst
        self.writer = Writer(own, self.analysts, settings.limits)
        self.events = EventIntake(own, settings.limits, self.writer.wake)


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Services]:
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(Database.opened(settings.database_url, 8))
        own = await stack.enter_async_context(Database.opened(settings.database_url, 4))
        if settings.replica_url:
            replica = await stack.enter_async_context(Database.opened(settings.replica_url, 8, 1, lazily=True))
            database = Replicated(database, replica)
        services = Services(settings, database, own)
        tasks = [asyncio.create_task(services.events.run()), asyncio.create_task(services.writer.run())]
        if settings.retention_days:
            tasks.append(asyncio.create_task(prune_daily(own, settings)))
        try:
            yield services
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await services.analysts.close()
