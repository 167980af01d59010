"""Upgrade a large database of the last release, from its folder and from its backup, while it is written and read."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from pathlib import Path
from threading import Event

import uvloop

from bench import traffic
from bench.environment import BenchEnvironment, RunningServer, bench_environment
from bench.release import LAST_RELEASE
from bench.report import show
from bench.workload import Workload
from headwater.client import Client

_EVENTS_PER_SECOND, _MAX_LATER_EVENTS = 100, 30_000


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench upgrade", description=__doc__)
    parser.add_argument("--tables", type=int, default=5000)
    parser.add_argument("--events", type=int, default=100_000, help="how many the last release stores")
    options = parser.parse_args(arguments)
    with bench_environment() as environment:
        folder, backup, restored = (environment.folder / name for name in ("old", "old.zip", "restored"))
        workload = Workload(options.tables)
        with environment.headwater_in(folder, LAST_RELEASE) as old:
            traffic.send_batches(old, list(workload.each_job_once()))
            while workload.events < options.events:
                traffic.send_batches(old, workload.take(5000))
            uvloop.run(traffic.settle(old))
            _command("backup", backup, "--data-dir", folder, PYTHONPATH=environment.python_path_at(LAST_RELEASE))
        # Each upgrade is sent the same later events, and is checked against a count of its own.
        before, later = copy(workload), workload.take(_MAX_LATER_EVENTS)
        show("An upgrade of the folder, under load", _upgrade(environment, folder, copy(before), later))
        _command("restore", backup, "--data-dir", restored)
        show("An upgrade of the backup, under load", _upgrade(environment, restored, copy(before), later))


def _command(*arguments: str | Path, **variables: str) -> None:
    command = [sys.executable, "-m", "headwater.cli.main", *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)


def _upgrade(environment: BenchEnvironment, folder: Path, workload: Workload, later: list[bytes]) -> dict[str, float]:
    started = time.perf_counter()
    with environment.headwater_in(folder) as server, Client(server.url) as client, ThreadPoolExecutor() as threads:
        ready, rebuilt = time.perf_counter(), Event()
        sending = threads.submit(_send_until, server, later, rebuilt)
        try:
            reads = _read_while_rebuilding(client, workload)
        finally:
            rebuilt.set()
        ended, sent = time.perf_counter(), sending.result()
        uvloop.run(traffic.settle(server))
        workload.events += len(sent)
        workload.runs += sum(b'"eventType":"START"' in event for event in sent)
        workload.verify_graph(client)
    return {
        "seconds until the server answers": ready - started,
        "seconds more until the graph is rebuilt": ended - ready,
        "events accepted meanwhile": len(sent),
        "reads meanwhile, each with all of a hub's connections": reads,
    }


def _send_until(server: RunningServer, events: list[bytes], stop: Event) -> list[bytes]:
    """Send events at a steady rate, and return those that were sent. Any refusal ends the benchmark."""
    sent = 0
    while not stop.wait(1) and sent < len(events):
        traffic.ingestion_rate(server, events[sent : (sent := sent + _EVENTS_PER_SECOND)], applied=False)
    return events[:sent]


def _read_while_rebuilding(client: Client, workload: Workload) -> int:
    """Read a hub's graph until the rebuild ends. It must have all its connections and field connections each time."""
    hub, readers = workload.hub()
    fields = sum(source is hub for table in readers for sources in table.sources.values() for source, _ in sources)
    expected = len(readers), fields
    (asset,) = client.get("/assets", namespace=hub.namespace, name=hub.name)["items"]
    reads = 0
    while (status := client.get("/status"))["pending"]:
        graph = client.get(f"/assets/{asset['id']}/graph", direction="downstream", depth=1, limit=100_000, fields=True)
        found = [c for c in graph["connections"] if c["upstream"] == asset["id"]]
        size = len(found), sum(field["downstream"] is not None for c in found for field in c["fields"])
        if (size, status["counts"]["connections"]) != (expected, len(workload.table_pairs())):
            raise SystemExit(f"a read during the rebuild had {size} and {status['counts']}, and not {expected}")
        reads += 1
        time.sleep(0.3)
    return reads
