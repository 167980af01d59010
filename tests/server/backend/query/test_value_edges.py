"""The cached edges of values agree with the stored summaries, however much has changed."""

import asyncio
import uuid

import asyncpg
import pytest

from headwater.backend.query.value_edges import ValueEdgeCache
from headwater.backend.store.database import DbConnection


@pytest.mark.parametrize("change", ["little", "much", "unrecorded"])
async def test_the_next_read_has_what_changed_and_an_earlier_one_keeps_its_own(hw, ref, sql, change):
    sql("create table b as select email as v, id from a", "create table c as select id from a")
    a, b, c = (int(hw.asset(ref(name))["id"]) for name in "abc")
    connection, cache = await asyncpg.connect(hw.database_url), ValueEdgeCache()
    db = DbConnection(connection)

    async def read(stored):
        edges = (await stored.read(db, {a: ["email"]}))[a]
        flows = {(edge.downstream, flow.downstream) for edge in edges.by_column["email"] for flow in edge.flows}
        return flows, [edge.downstream for edge in edges.uncertain]

    async def wait_for_summaries():
        hw.settle()
        while await connection.fetchval("SELECT count(*) FROM summary_queue"):
            assert "Traceback" not in hw.output
            await asyncio.sleep(0.02)

    await wait_for_summaries()
    earlier = await cache.for_snapshot(db, set())
    assert await read(earlier) == ({(b, "v")}, [])
    sql("create table d as select upper(email) as w from a")
    await wait_for_summaries()
    if change == "unrecorded":  # as after a purge or a failover
        earlier.state = uuid.uuid4()
    with_gaps = {c, *range(-2000 if change == "much" else 0, 0)}
    later = await cache.for_snapshot(db, with_gaps)
    assert await read(later) == ({(b, "v"), (int(hw.asset(ref("d"))["id"]), "w")}, [c])
    assert await read(earlier) == ({(b, "v")}, [])
    await connection.close()
