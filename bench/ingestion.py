"""Ingest Airflow-shaped events until they are fully applied, beside a server that merely stores each one."""

import argparse
import asyncio
import json
import statistics
import subprocess
import sys
import time
from collections import Counter
from typing import Any

import asyncpg

from bench.replay import encode, send
from bench.report import show
from bench.stage import Running, Stage, peak_megabytes, staged
from headwater.client import Client

FIRST_SIGHT = 8000  # events, within which every job has run once
ROUNDS = 3  # of repeats, each right after the floor was given the same events
ROUND = 12_000


def run(stage: Stage) -> dict[str, float]:
    truth_file = stage.folder / "truth.json"
    runs = (FIRST_SIGHT + ROUNDS * ROUND) // 2
    command = [sys.executable, "-m", "bench.workload", "--runs", str(runs), "--truth", str(truth_file)]
    events = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    with stage.floor() as floor, stage.headwater() as server, Client(server.url) as client:
        rates = []
        for start, end in zip([0, *(ends := range(FIRST_SIGHT, len(events) + 1, ROUND))], ends, strict=False):
            rates.append((_rate(events[start:end], floor, None), _rate(events[start:end], server, client)))
        _check(client, json.loads(truth_file.read_text()), len(events))
        first, *repeats = rates
        return {
            "floor, events/s": statistics.median(bare for bare, _ in repeats),
            "repeat runs, events/s": statistics.median(ours for _, ours in repeats),
            "repeat runs, share of the floor": statistics.median(ours / bare for bare, ours in repeats),
            "first sight, events/s": first[1],
            "first sight, share of the floor": first[1] / first[0],
            "stored, bytes an event": asyncio.run(_size(server.database_url)) / len(events),
            **_reads(client),
            "largest process, MB": peak_megabytes(server.pid),
        }


def main(arguments: list[str]) -> None:
    argparse.ArgumentParser(prog="python -m bench ingestion", description=__doc__).parse_args(arguments)
    with staged() as stage:
        show("Ingestion", run(stage))


def _rate(events: list[bytes], server: Running, client: Client | None) -> float:
    requests = iter(encode(events, "127.0.0.1", server.port, 0))
    statuses: Counter[str] = Counter()

    async def post() -> None:
        async with asyncio.timeout(600):
            await asyncio.gather(*(send("127.0.0.1", server.port, requests, [], statuses) for _ in range(32)))

    started = time.perf_counter()
    asyncio.run(post())
    while client and client.get("/status")["pending"] and time.perf_counter() < started + 600:
        time.sleep(0.02)
    seconds = time.perf_counter() - started
    if any(not status.startswith("2") for status in statuses):
        raise SystemExit(f"events were refused: {statuses}")
    return len(events) / seconds


def _check(client: Client, truth: dict[str, Any], events: int) -> None:
    """A figure counts only if the graph is the workload's."""
    pairs, columns = set(), 0
    for page in client.pages("/connections", fields=True, limit=1000):
        names = {asset["id"]: (asset["namespace"], asset["name"].lower()) for asset in page["assets"]}
        pairs |= {(names[one["upstream"]], names[one["downstream"]]) for one in page["connections"]}
        columns += sum(field["downstream"] is not None for one in page["connections"] for field in one["fields"])
    wanted = {tuple((end["namespace"], end["name"]) for end in pair) for pair in truth["table_pairs"]}
    counts = client.get("/status")["counts"]
    found = (len(pairs ^ wanted), columns, counts["events"], counts["runs"], counts["gaps"])
    if found != (expected := (0, truth["column_pairs"], events, truth["runs"], 0)):
        raise SystemExit(f"wrong table pairs, column pairs, events, runs and gaps: {found}, not {expected}")


def _reads(client: Client) -> dict[str, float]:
    (hub,) = client.get("/assets", sort="links", limit=1)["items"]
    figures: dict[str, float] = {}
    for fields in (False, True):
        times = []
        for _ in range(7):
            started = time.perf_counter()
            graph = client.get(
                f"/assets/{hub['id']}/graph", direction="downstream", depth=10, limit=5000, fields=fields
            )
            times.append(time.perf_counter() - started)
        figures[f"a hub's {len(graph['assets'])}-asset graph{' with fields' * fields}, ms"] = 1000 * statistics.median(
            times
        )
    return figures


async def _size(database_url: str) -> int:
    connection = await asyncpg.connect(database_url)
    try:
        size: int = await connection.fetchval("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables")
        return int(size)
    finally:
        await connection.close()
