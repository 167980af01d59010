"""A batch sees every registration whose work it takes."""

import asyncio

import asyncpg

from headwater.store.database import Link
from headwater.store.tasks import Regroup, queue
from tests.support.events import event

BLOCKED = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid()=ANY(pg_blocking_pids(pid)) AND locktype = $1"


async def test_an_exclusion_that_is_undone_just_as_a_batch_begins_is_not_lost(hw, t, me, pg):
    hw.emit(event([t("a")], [t("b")]))
    made = hw.write("POST", "/exclusions", {"reason": "wrong", "datasets": t("a")})
    assert hw.connections(me) == {}
    link = await asyncpg.connect(hw.database_url)

    async def writer_waits_for(lock):
        while not await link.fetchval(BLOCKED, lock):
            await asyncio.sleep(0.01)

    await link.execute("SELECT pg_advisory_lock(hashtext('headwater'), 2)")
    hw.emit(event([], []))
    await writer_waits_for("advisory")
    async with link.transaction():
        await link.execute("LOCK TABLE work; SELECT pg_advisory_unlock_all()")
        await writer_waits_for("relation")
        await link.execute("DELETE FROM exclusion WHERE id = $1", int(made["id"]))
        await queue(Link(link), Regroup((pg,)))
    await link.close()
    assert set(hw.connections(me)) == {("d.s.a", "d.s.b")}
