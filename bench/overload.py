"""Send input faster than the writer can apply it, and show the server's memory as the backlog grows."""

import argparse
import time
from itertools import count

import psutil

from bench import traffic
from bench.environment import bench_environment
from bench.report import show
from bench.workload import Workload
from headwater.client import Client

_TABLES, _EVENTS_PER_ROUND = 400, 1000


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench overload", description=__doc__)
    parser.add_argument("--seconds", type=int, default=900)
    seconds = parser.parse_args(arguments).seconds
    events = Workload(_TABLES).take(_EVENTS_PER_ROUND)
    with bench_environment() as environment, environment.headwater() as server, Client(server.url) as client:
        started, process, rounds = time.monotonic(), psutil.Process(server.pid), count()
        for quarter in range(1, 5):
            megabytes = 0.0
            while time.monotonic() < started + seconds * quarter / 4:
                traffic.ingestion_rate(server, _renamed(events, next(rounds)), applied=False)
                resident = sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
                megabytes = max(megabytes, resident / 2**20)
            status = client.get("/status")
            figures = {"events accepted": status["counts"]["events"], "pending": status["pending"]}
            show(f"After {seconds * quarter // 4} s", figures | {"most memory of all processes, MB": megabytes})


def _renamed(events: list[bytes], number: int) -> list[bytes]:
    """Give the events jobs, tables and SQL that the server has never seen, so that no cache can help it."""
    return [event.replace(b"dw.", b"dw%d." % number).replace(b"load_", b"load%d_" % number) for event in events]
