"""SQL is analysed in worker processes, so that a slow or killed worker does not stop the server."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from headwater.backend.compute import sql_workers
from headwater.backend.compute.sql_workers import SqlWorkerPool
from headwater.model.settings import Limits
from headwater_parsers.sql.script import Analysis, Script, ScriptStep

SIMPLE_STEP = ScriptStep("insert into d.s.b (id) select id from d.s.a")
# No machine can analyse this within the pool's time limit, whereas SIMPLE_STEP takes a thousandth of that limit.
HUGE_STEP = ScriptStep("insert into d.s.y (id) select " + "(id) + " * 3_000_000 + "1 from d.s.x")


def script(*steps):
    return Script(steps, "postgres", "postgres://h")


@pytest.fixture
async def pool():
    pool = SqlWorkerPool(Limits(analysis_seconds=2, sql_bytes=2**30), 2)
    yield pool
    await pool.aclose()


@pytest.mark.slow
async def test_a_statement_that_hangs_gives_one_gap_and_delays_no_other_script(pool):
    await asyncio.gather(*(worker.start() for worker in pool._workers))
    scripts = {b"slow": script(HUGE_STEP, SIMPLE_STEP), b"quick": script(SIMPLE_STEP)}
    analyses = {}
    while b"quick" not in analyses:
        analyses |= await pool.analyse_many(scripts)
        await asyncio.sleep(0.05)
    assert set(analyses) == {b"quick"}
    while not (slow := await pool.analyse_many({b"slow": scripts[b"slow"]})):
        await asyncio.sleep(0.05)
    assert [gap.cause for gap in slow[b"slow"].gaps] == ["sql_too_slow"]
    assert slow[b"slow"].flows == analyses[b"quick"].flows != ()


async def test_a_worker_that_is_still_starting_makes_no_statement_count_as_slow(pool, monkeypatch):
    async def answer_once_started(worker, *_):
        await worker.start()
        return Analysis()

    monkeypatch.setattr(sql_workers._SqlWorker, "analyse", answer_once_started)
    monkeypatch.setattr(sql_workers, "_STALL_SECONDS", 0.01)
    monkeypatch.setattr(sql_workers, "_MAX_START_SECONDS", 600)
    assert await pool.analyse_many({b"quick": script(SIMPLE_STEP)}) == {b"quick": Analysis()}


async def test_a_killed_worker_is_replaced_and_causes_no_gap(pool):
    expected = await pool.analyse(script(SIMPLE_STEP))
    for worker in pool._workers:
        (await worker.start()).kill()
    assert await pool.analyse(script(SIMPLE_STEP)) == expected


async def test_a_worker_that_is_killed_during_an_analysis_causes_no_gap(pool):
    expected = await pool.analyse(script(SIMPLE_STEP))
    processes = [await worker.start() for worker in pool._workers]
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    in_progress = asyncio.create_task(pool.analyse(script(SIMPLE_STEP)))
    assert not (await asyncio.wait([in_progress], timeout=0.1))[0]
    for process in processes:
        process.kill()
    assert await in_progress == expected


def test_the_analyze_route_returns_lineage_and_stores_nothing(hw, me):
    body = {"sql": f"create table b as select * from {me}", "dialect": "postgres", "database": "d", "schema": "s"}
    before = hw.get("/status")
    response = hw.write("POST", "/sql/analyze", body | {"tables": {f"d.s.{me}": ["id"]}})
    assert (response["tables"], response["gaps"]) == ([{"upstream": f"d.s.{me}", "downstream": "d.s.b"}], [])
    assert [(c["upstream_field"], c["downstream_field"], c["kind"]) for c in response["columns"]] == [
        ("id", "id", "direct")
    ]
    assert [gap["cause"] for gap in hw.write("POST", "/sql/analyze", body)["gaps"]] == ["unknown_schema"]
    status, problem = hw.send("POST", "/sql/analyze", body | {"dialect": "cobol"})
    assert status == 422 and "snowflake" in problem["detail"]
    assert hw.get("/status") == before


def test_a_worker_exits_silently_when_its_server_has_gone():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "headwater.backend.compute.sql_worker_main"]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert result.stderr == b""
