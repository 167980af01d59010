"""Ingest Airflow-shaped events until they are fully applied, beside a server that merely stores each one; then read."""

import argparse
import asyncio
import json
import shlex
import statistics
import subprocess
from collections import Counter

import asyncpg

from bench import traffic
from bench.report import show
from bench.stage import Running, Stage, peak_megabytes, staged
from bench.workload import Workload
from headwater.client import Client

TABLES = 2000
FIRST_SIGHT = 8000  # events, within which every job has run
ROUNDS = 9  # of repeats, each right after the floor was given the same events
ROUND = 12_000


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench ingestion", description=__doc__)
    parser.add_argument("--peer", help="a command that takes `EVENTS --truth FILE --database-url URL`; see the docs")
    options = parser.parse_args(arguments)
    with staged() as stage:
        with stage.floor() as floor, stage.headwater() as server, Client(server.url) as client:
            figures = _measure(floor, server, client)
        show("Ingestion and a hub's graph", figures)
        if options.peer:
            show("Beside the peer", _beside_peer(stage, options.peer, figures))


def hub_read(client: Client, workload: Workload, *, fields: bool) -> bytes:
    """The downstream graph, to depth 10, of the table that most others read."""
    (namespace, name), _ = Counter((up.namespace, up.name) for up, _ in workload.table_pairs()).most_common(1)[0]
    (hub,) = client.get("/assets", namespace=namespace, name=name)["items"]
    return traffic.get(f"/assets/{hub['id']}/graph", direction="downstream", depth=10, limit=100_000, fields=fields)


def _measure(floor: Running, server: Running, client: Client) -> dict[str, float]:
    workload = Workload(TABLES)
    rounds = (workload.take(count) for count in (FIRST_SIGHT, *[ROUND] * ROUNDS))
    first, *repeats = [(traffic.rate(floor, events, applied=False), traffic.rate(server, events)) for events in rounds]
    figures = {
        "floor, events/s": statistics.median(bare for bare, _ in repeats),
        "repeat runs, events/s": statistics.median(ours for _, ours in repeats),
        "repeat runs, share of the floor": statistics.median(ours / bare for bare, ours in repeats),
        "first sight, events/s": first[1],
        "first sight, share of the floor": first[1] / first[0],
        "stored, bytes an event": asyncio.run(_size(server.database_url)) / workload.events,
    }
    for fields in (False, True):
        request, name = hub_read(client, workload, fields=fields), _read_name(fields)
        figures[f"{name}, the first time, ms"], *again = traffic.times(server, [request] * 16)
        figures[f"{name}, ms"] = idle = statistics.median(again)
        busy = traffic.median_ms_while(server, request, workload.take(ROUND))
        figures[f"{name} during ingestion, times its idle time"] = busy / idle
    workload.check(client)
    return figures | {"largest process, MB": peak_megabytes(server.pid)}


def _read_name(fields: bool) -> str:
    return "graph with fields" if fields else "graph"


def _beside_peer(stage: Stage, command: str, ours: dict[str, float]) -> dict[str, float]:
    workload, events, truth = Workload(TABLES), stage.folder / "events.jsonl", stage.folder / "truth.json"
    events.write_bytes(b"\n".join(workload.take(ROUND)))
    truth.write_text(json.dumps({"table_pairs": [[up.ref(), down.ref()] for up, down in workload.table_pairs()]}))
    url = stage.database().replace(
        "@/", ":unused@localhost/"
    )  # it insists on a host; the socket's folder outranks that
    arguments = [*shlex.split(command), str(events), "--truth", str(truth), "--database-url", url]
    lines = [json.loads(line) for line in subprocess.check_output(arguments).splitlines()]
    figures = {}
    for name, phase in (("first sight", "cold"), ("repeat runs", "warm")):
        best = max(line["events_per_second"] for line in lines if line.get("phase") == phase)
        figures |= {f"peer, {name}, events/s": best, f"{name}, times the peer": ours[f"{name}, events/s"] / best}
    for line in (line for line in lines if "read" in line):
        name = _read_name(line["fields"])
        figures[f"peer, {name} of {line['assets']} assets, ms"] = line["p50_ms"]
        figures[f"{name}, times as fast as the peer"] = line["p50_ms"] / ours[f"{name}, ms"]
    return figures


async def _size(database_url: str) -> int:
    connection = await asyncpg.connect(database_url)
    try:
        return int(await connection.fetchval("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"))
    finally:
        await connection.close()
