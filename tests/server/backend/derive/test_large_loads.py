"""During a large load of history, a template whose constants keep changing is parsed again only at the end."""

import asyncio
from types import SimpleNamespace

from headwater.backend.compute.sql_workers import SqlWorkerPool
from headwater.backend.derive import writer
from headwater.backend.ingest.history import store_history
from headwater.backend.store.database import Database
from headwater.backend.store.migrate import migrate
from headwater.backend.store.tasks import RecountGaps, ReplaySessions, enqueue
from headwater.model.actors import Actor
from headwater.model.datastores import RegisteredDatastore
from headwater.model.settings import Limits
from headwater_parsers.inputs import Statement

SQL = "insert into d.s.b (x) select x * {} from d.s.a"


def test_a_large_load_ends_with_the_formula_of_its_last_statement(hw, me, pg):
    hw.register(me, pg)
    for start in (0, 1000):
        numbers = range(start, start + 1000)
        rows = [{"sql": SQL.format(n), "time": f"2026-03-01T10:{n // 60:02}:{n % 60:02}Z"} for n in numbers]
        hw.history(me, *rows)
        (connection,) = hw.connections(me).values()
        assert [field["expression"] for field in connection["fields"]] == [f"x * {numbers[-1]}"]


async def test_the_writer_waits_for_more_of_a_load_only_if_it_had_no_other_work(new_database, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(writer, "asyncio", SimpleNamespace(Event=asyncio.Event, sleep=sleep))
    datastore = RegisteredDatastore(id=1, name="dw", namespaces=("postgres://h:5432",))
    async with Database.opened(new_database(), 3) as database, database.connect() as db:
        await migrate(database)

        async def waits_after(ids, *tasks):
            failures = [Statement("", id, failed=True) for id in ids]  # these are stored, and need no SQL worker
            await store_history(database, datastore, failures, Actor("me", "admin"), Limits(), skip_pruned=False)
            for task in tasks:
                await enqueue(db, task)
            waits.clear()
            await writer.Writer(database, SqlWorkerPool(Limits(), 1), Limits()).step()
            return bool(waits)

        assert not await waits_after(range(10))
        assert await waits_after(range(1000, 2000))
        assert not await waits_after(range(2000, 3000), RecountGaps())
        assert not await waits_after((), ReplaySessions())
