"""Measure what a constant that changes with every run costs, against a fixed one and against the last release."""

import argparse
import random
import statistics
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import count, islice

import orjson
import uvloop

from bench import traffic
from bench.environment import RunningServer, bench_environment
from bench.release import LAST_RELEASE
from bench.report import show
from bench.workload import EPOCH, run_events, warehouse
from headwater.client import Client

_EVENTS_PER_ROUND = 1000
_ROUNDS = 5


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench constants", description=__doc__)
    parser.add_argument("--jobs", type=int, default=10, help="how many jobs share the runs")
    jobs = parser.parse_args(arguments).jobs
    with (
        bench_environment() as environment,
        environment.headwater() as fixed,
        environment.headwater() as changing,
        environment.headwater_at(LAST_RELEASE) as release,
    ):
        streams = {fixed: _events(jobs, step=0), changing: _events(jobs, step=1), release: _events(jobs, step=1)}
        for title, rounds_before in (("At first", 1), ("After ten times the runs", 10 * _ROUNDS)):
            for server, events in streams.items():
                traffic.send_batches(server, list(islice(events, rounds_before * _EVENTS_PER_ROUND)))
                uvloop.run(traffic.settle(server))
            ratios = defaultdict(list)
            for _ in range(_ROUNDS):
                sent = {server: list(islice(events, _EVENTS_PER_ROUND)) for server, events in streams.items()}
                rates = {}
                for server, events in sent.items():
                    traffic.wait_until_idle(fixed)
                    traffic.wait_until_idle(changing)
                    rates[server] = traffic.ingestion_rate(server, events)
                ratios["an event, against a fixed constant"].append(rates[fixed] / rates[changing])
                ratios["an event, against the last release"].append(rates[release] / rates[changing])
                traffic.wait_until_idle(changing)
                _check_formula(changing, sent[changing])
                fixed_ms, changing_ms, release_ms = (_trace_ms(server, sent[server]) for server in streams)
                ratios["a trace, against a fixed constant"].append(changing_ms / fixed_ms)
                ratios["a trace, against the last release"].append(changing_ms / release_ms)
            figures = {work: statistics.median(values) for work, values in ratios.items()}
            show(f"{title}: the time with a changing constant, as a multiple", figures)


def _events(jobs: int, step: int) -> Iterator[bytes]:
    """Yield hourly runs of some jobs. Each adds a number to its first column, which grows by `step` every hour."""
    rng, hour = random.Random(1), timedelta(hours=1)
    tables = [table for table in warehouse(4 * jobs + 20, rng) if table.layer == "marts"][:jobs]
    for number in count():
        for table in tables:
            for event in run_events(table, "hourly", EPOCH + number * hour, hour, rng):
                sql = event["job"]["facets"]["sql"]
                facets = {"sql": sql | {"query": sql["query"].replace("SELECT ", f"SELECT {7 + step * number} + ", 1)}}
                yield orjson.dumps(event | {"job": event["job"] | {"facets": event["job"]["facets"] | facets}})


def _last_write(client: Client, sent: list[bytes]) -> tuple[str, str]:
    """Return the route that traces the table which the last of these runs wrote, and the constant in that run's SQL."""
    last = next(event for event in map(orjson.loads, reversed(sent)) if event["eventType"] == "COMPLETE")
    (asset,) = client.get("/assets", **{key: last["outputs"][0][key] for key in ("namespace", "name")})["items"]
    return f"/assets/{asset['id']}/trace", last["job"]["facets"]["sql"]["query"].partition("SELECT ")[2].split()[0]


def _check_formula(server: RunningServer, sent: list[bytes]) -> None:
    with Client(server.url) as client:
        route, constant = _last_write(client, sent)
        if f'"{constant} + ' not in orjson.dumps(client.get(route, field="id")).decode():
            raise SystemExit(f"{route} does not show the latest constant, {constant}")


def _trace_ms(server: RunningServer, sent: list[bytes]) -> float:
    with Client(server.url) as client:
        route, _ = _last_write(client, sent)
    return statistics.median(traffic.time_requests(server, [traffic.get(route, field="id")] * 20))
