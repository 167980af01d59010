"""Hold a server with ten times the runs, and one with ten times the tables, against a small one, turn by turn."""

import argparse
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

import uvloop

from bench import traffic
from bench.ingestion import TABLES, hub_read
from bench.report import show
from bench.stage import Running, Stage, staged
from bench.workload import POSTGRES, S3, SNOWFLAKE, Workload
from headwater.client import Client

EVENTS = 20_000
_AT_ONCE = 5000


@dataclass
class Filled:
    server: Running
    client: Client
    workload: Workload

    def id_of(self, table: str) -> str:
        found = self.client.get("/assets", namespace=self.workload.built[table].namespace, name=table)
        return str(found["items"][0]["id"])


@contextmanager
def filled(stage: Stage, tables: int, events: int) -> Iterator[Filled]:
    """A server that has seen every job run, and at least so many events."""
    with stage.headwater() as server, Client(server.url) as client:
        client.post("/datastores", {"name": "lake", "namespaces": [S3]})
        client.post("/datastores", {"name": "apps", "namespaces": [POSTGRES]})
        for schema in ("staging", "marts", "reports"):
            client.post("/datastores", {"name": schema, "namespaces": [SNOWFLAKE], "database": "dw", "schema": schema})
        workload = Workload(tables)
        first_runs = workload.each_job_once()
        while some := list(islice(first_runs, _AT_ONCE)):
            traffic.pour(server, some)
        while workload.events < events:
            traffic.pour(server, workload.take(_AT_ONCE))
        uvloop.run(traffic.settle(server))
        yield Filled(server, client, workload)
        workload.check(client)


def main(arguments: list[str]) -> None:
    argparse.ArgumentParser(prog="python -m bench growth", description=__doc__).parse_args(arguments)
    with staged() as stage, filled(stage, TABLES, EVENTS) as small:
        with filled(stage, 10 * TABLES, 0) as large:
            figures = _reads(small, large, "a 3-hop read", _three_hops)
            figures |= _reads(small, large, "search", _searches)
            figures |= _reads(small, large, "the map", lambda _: [traffic.get("/datastores/marts/map")] * 15)
        show("Among ten times the tables, as a multiple of the small server's time", figures)
        with filled(stage, TABLES, 10 * EVENTS) as large:
            figures = _reads(
                small, large, "a hub's graph", lambda s: [hub_read(s.client, s.workload, fields=False)] * 15
            )
            turns = [[traffic.rate(one.server, one.workload.take(6000)) for one in (small, large)] for _ in range(3)]
            figures["ingesting an event"] = statistics.median(few / many for few, many in turns)
        show("After ten times the runs, as a multiple of the small server's time", figures)


def _three_hops(one: Filled) -> list[bytes]:
    """Of a different report each time."""
    reports = [name for name, table in one.workload.built.items() if table.layer == "reports"][:150]
    return [traffic.get(f"/assets/{one.id_of(name)}/graph", direction="upstream", depth=3) for name in reports]


def _searches(one: Filled) -> list[bytes]:
    return [traffic.get("/assets", q=name.rpartition(".")[2], limit=20) for name in list(one.workload.built)[-150:]]


def _reads(small: Filled, large: Filled, name: str, requests: Callable[[Filled], list[bytes]]) -> dict[str, float]:
    turns = [
        (*traffic.times(small.server, [few]), *traffic.times(large.server, [many]))
        for few, many in zip(requests(small), requests(large), strict=True)
    ]
    few, many = (statistics.median(own) for own in zip(*turns, strict=True))
    return {name: many / few, "  the small server's, ms: " + name: few}
