"""Compare a small server with one that has ten times the runs and one that has ten times the tables, in alternation."""

import argparse
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import uvloop

from bench import traffic
from bench.environment import BenchEnvironment, RunningServer, bench_environment
from bench.hub import TABLES, hub_read
from bench.report import show
from bench.workload import POSTGRES, S3, SNOWFLAKE, Workload
from headwater.client import Client

EVENTS = 20_000
_EVENTS_PER_CHUNK = 5000


@dataclass
class LoadedServer:
    """A running server, with the workload that it has ingested."""

    server: RunningServer
    client: Client
    workload: Workload

    def id_of(self, table: str) -> str:
        """Return the asset id of one of the workload's tables."""
        page = self.client.get("/assets", namespace=self.workload.built[table].namespace, name=table)
        return str(page["items"][0]["id"])


@contextmanager
def loaded_server(environment: BenchEnvironment, tables: int, events: int) -> Iterator[LoadedServer]:
    """Start a server, and send it a run of every job and at least `events` events."""
    with environment.headwater() as server, Client(server.url) as client:
        client.post("/datastores", {"name": "lake", "namespaces": [S3]})
        client.post("/datastores", {"name": "apps", "namespaces": [POSTGRES]})
        for schema in ("staging", "marts", "reports"):
            client.post("/datastores", {"name": schema, "namespaces": [SNOWFLAKE], "database": "dw", "schema": schema})
        workload = Workload(tables)
        first_runs = workload.each_job_once()
        while chunk := list(islice(first_runs, _EVENTS_PER_CHUNK)):
            traffic.send_batches(server, chunk)
        while workload.events < events:
            traffic.send_batches(server, workload.take(_EVENTS_PER_CHUNK))
        uvloop.run(traffic.settle(server))
        yield LoadedServer(server, client, workload)
        workload.verify_graph(client)


def main(arguments: list[str]) -> None:
    argparse.ArgumentParser(prog="python -m bench growth", description=__doc__).parse_args(arguments)
    with bench_environment() as environment, loaded_server(environment, TABLES, EVENTS) as small:
        with loaded_server(environment, 10 * TABLES, 0) as large:
            figures = _compare_reads(small, large, "a 3-hop read", _three_hops)
            figures |= _compare_reads(small, large, "search", _searches)
            figures |= _compare_reads(small, large, "the map", lambda _: [traffic.get("/datastores/marts/map")] * 15)
        show("Among ten times the tables, as a multiple of the small server's time", figures)
        with loaded_server(environment, TABLES, 10 * EVENTS) as large:
            figures = _compare_reads(
                small,
                large,
                "a hub's graph",
                lambda loaded: [hub_read(loaded.client, loaded.workload, fields=False)] * 15,
            )
            for kind in ("task", "DAG"):
                for name, route in (("page", ""), ("graph", "/graph")):
                    figures |= _compare_reads(small, large, f"a {kind}'s {name}", partial(_job_reads, kind, route))
            for direction in ("upstream", "downstream"):
                figures |= _compare_reads(small, large, f"the runs {direction}", partial(_run_reads, direction))
            rounds = [
                [traffic.ingestion_rate(loaded.server, loaded.workload.take(6000)) for loaded in (small, large)]
                for _ in range(3)
            ]
            figures["ingesting an event"] = statistics.median(
                small_rate / large_rate for small_rate, large_rate in rounds
            )
        show("After ten times the runs, as a multiple of the small server's time", figures)


def _three_hops(loaded: LoadedServer) -> list[bytes]:
    """Return requests for three hops upstream, each from a different report."""
    reports = [name for name, table in loaded.workload.built.items() if table.layer == "reports"][:150]
    return [traffic.get(f"/assets/{loaded.id_of(name)}/graph", direction="upstream", depth=3) for name in reports]


def _mart_jobs(loaded: LoadedServer) -> list[dict[str, Any]]:
    """Return the pages of the same 40 tasks on every server."""
    jobs = sorted(loaded.client.items("/jobs", q="marts_"), key=lambda job: job["name"])
    return [loaded.client.get(f"/jobs/{job['id']}") for job in jobs[:400:10]]


def _job_reads(kind: str, route: str, loaded: LoadedServer) -> list[bytes]:
    return [
        traffic.get(f"/jobs/{(job['parent'] if kind == 'DAG' else job)['id']}{route}") for job in _mart_jobs(loaded)
    ]


def _run_reads(direction: str, loaded: LoadedServer) -> list[bytes]:
    return [traffic.get(f"/runs/{job['runs'][2]['id']}/{direction}") for job in _mart_jobs(loaded)]


def _searches(loaded: LoadedServer) -> list[bytes]:
    return [traffic.get("/assets", q=name.rpartition(".")[2], limit=20) for name in list(loaded.workload.built)[-150:]]


def _compare_reads(
    small: LoadedServer, large: LoadedServer, name: str, requests: Callable[[LoadedServer], list[bytes]]
) -> dict[str, float]:
    rounds = [
        (*traffic.time_requests(small.server, [small_request]), *traffic.time_requests(large.server, [large_request]))
        for small_request, large_request in zip(requests(small), requests(large), strict=True)
    ]
    small_ms, large_ms = (statistics.median(times) for times in zip(*rounds, strict=True))
    return {name: large_ms / small_ms, "  the small server's, ms: " + name: small_ms}
