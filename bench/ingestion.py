"""Time the ingestion of Airflow-style events beside the floor, a server that only stores them. Then time reads."""

import argparse
import asyncio
import statistics

import asyncpg

from bench import traffic
from bench.environment import BenchEnvironment, RunningServer, bench_environment, peak_megabytes
from bench.hub import TABLES, hub_read, read_name, run_peer
from bench.report import show
from bench.workload import Workload
from headwater.client import Client

FIRST_SIGHT_EVENTS = 8000  # Every job runs at least once within this many events.
ROUNDS = 9  # Rounds of repeat runs. In each, the floor and then Headwater get the same events.
EVENTS_PER_ROUND = 12_000


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench ingestion", description=__doc__)
    parser.add_argument("--peer", help="a command that takes `EVENTS --truth FILE --database-url URL`; see the docs")
    options = parser.parse_args(arguments)
    with bench_environment() as environment:
        with environment.floor() as floor, environment.headwater() as server, Client(server.url) as client:
            figures = _measure(floor, server, client)
        show("Ingestion and a hub's graph", figures)
        if options.peer:
            show("Beside the peer", _compare_with_peer(environment, options.peer, figures))


def _measure(floor: RunningServer, server: RunningServer, client: Client) -> dict[str, float]:
    workload = Workload(TABLES)
    rounds = (workload.take(count) for count in (FIRST_SIGHT_EVENTS, *[EVENTS_PER_ROUND] * ROUNDS))
    first, *repeats = [
        (traffic.ingestion_rate(floor, events, applied=False), traffic.ingestion_rate(server, events))
        for events in rounds
    ]
    figures = {
        "floor, events/s": statistics.median(floor_rate for floor_rate, _ in repeats),
        "repeat runs, events/s": statistics.median(server_rate for _, server_rate in repeats),
        "repeat runs, share of the floor": statistics.median(
            server_rate / floor_rate for floor_rate, server_rate in repeats
        ),
        "first sight, events/s": first[1],
        "first sight, share of the floor": first[1] / first[0],
        "stored, bytes an event": asyncio.run(_database_bytes(server.database_url)) / workload.events,
    }
    for fields in (False, True):
        request, name = hub_read(client, workload, fields=fields), read_name(fields)
        figures[f"{name}, with nothing cached, ms"], *later_times = traffic.time_requests(server, [request] * 16)
        figures[f"{name}, ms"] = idle = statistics.median(later_times)
        busy = traffic.median_ms_while(server, request, workload.take(EVENTS_PER_ROUND))
        figures[f"{name} during ingestion, times its idle time"] = busy / idle
    workload.verify_graph(client)
    return figures | {"largest process, MB": peak_megabytes(server.pid)}


def _compare_with_peer(environment: BenchEnvironment, command: str, our_figures: dict[str, float]) -> dict[str, float]:
    lines = run_peer(environment, command)
    figures = {}
    for name, phase in (("first sight", "cold"), ("repeat runs", "warm")):
        best = max(line["events_per_second"] for line in lines if line.get("phase") == phase)
        figures |= {f"peer, {name}, events/s": best, f"{name}, times the peer": our_figures[f"{name}, events/s"] / best}
    for line in (line for line in lines if "read" in line):
        name = read_name(line["fields"])
        figures[f"peer, {name} of {line['assets']} assets, ms"] = line["p50_ms"]
        figures[f"{name}, times as fast as the peer"] = line["p50_ms"] / our_figures[f"{name}, ms"]
    return figures


async def _database_bytes(database_url: str) -> int:
    connection = await asyncpg.connect(database_url)
    try:
        return int(await connection.fetchval("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables"))
    finally:
        await connection.close()
