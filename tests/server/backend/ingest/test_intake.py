"""Events that are waiting to be committed use a bounded amount of memory, and share transactions but not faults."""

import asyncio
from datetime import UTC, datetime
from random import Random

import asyncpg
import pytest

from headwater.backend.ingest import events as intake
from headwater.backend.store.database import Database
from headwater.backend.store.migrate import migrate
from headwater.model.errors import Overloaded
from headwater.model.settings import Limits
from tests.support.events import event


async def test_events_over_the_memory_limit_are_refused_until_waiting_events_commit(new_database, monkeypatch, t):
    monkeypatch.setattr(intake, "_MAX_WAITING_BYTES", 1)
    async with Database.opened(new_database(), 1) as database:
        await migrate(database)
        events = intake.EventIntake(database, Limits(), lambda: None)
        first, second = ([events.prepare(event([t("a")], [t(name)]), None, datetime.now(UTC))] for name in "bc")
        waiting = asyncio.create_task(events.store(first))
        await asyncio.sleep(0)
        with pytest.raises(Overloaded, match="in memory"):
            await asyncio.wait_for(events.store(second), 30)
        committing = asyncio.create_task(events.run())
        await waiting
        await events.store(second)
        committing.cancel()
        assert await database.pool.fetchval("SELECT count(*) FROM event") == 2


async def test_a_request_that_postgres_refuses_fails_alone(new_database, t):
    async with Database.opened(new_database(), 1) as database:
        await migrate(database)
        await database.pool.execute("ALTER TABLE content ADD CHECK (length(body) < 2000)")
        events = intake.EventIntake(database, Limits(), lambda: None)
        names = ["a", "b", Random(1).randbytes(2000).hex(), *"cdefg"]
        sent = (event([t("source")], [t("target")], sql=f"select {name}") for name in names)
        storing = [asyncio.create_task(events.store([events.prepare(one, None, datetime.now(UTC))])) for one in sent]
        committing = asyncio.create_task(events.run())
        outcomes = await asyncio.gather(*storing, return_exceptions=True)
        committing.cancel()
        assert isinstance(outcomes.pop(2), asyncpg.CheckViolationError)
        assert outcomes == [None] * 7
        assert await database.pool.fetchval("SELECT count(*) FROM event") == 7
