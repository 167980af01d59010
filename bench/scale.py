"""Time every read route on 100,000 assets and over 2,000,000 field connections, against a hub's graph read."""

import argparse
import asyncio
import random
import re
import socket
import statistics
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import asyncpg
import orjson
import uvloop

from bench import traffic
from bench.environment import RunningServer, bench_environment, peak_megabytes
from bench.large_graph import LargeGraph, SampleTable, large_server
from bench.report import show
from bench.traffic import HttpConnection, get
from bench.workload import EPOCH, run_events, warehouse
from headwater.backend.api.routes import ENDPOINTS
from headwater.client import Client

Request = Callable[[], bytes]
CHANGES = 3  # before each, a route is read once; after each, it is read once and then `REPEATS` more times
REPEATS = 2
_VIEW_QUERIES = {
    "column_lineage, into one table": "SELECT * FROM column_lineage WHERE downstream_name = $1",
    "column_lineage, out of one table": "SELECT * FROM column_lineage WHERE upstream_name = $1",
    "table_lineage, into one table": "SELECT * FROM table_lineage WHERE downstream_name = $1",
    "assets, one by name": "SELECT * FROM assets WHERE name = $1",
    "runs, the latest 100": "SELECT * FROM runs WHERE job_name <> $1 ORDER BY first_event_at DESC LIMIT 100",
}


def hub_graph(graph: LargeGraph, **query: object) -> bytes:
    """Return the request that every other is compared with. It gives 1,000 assets with their field connections."""
    return get(f"/assets/{graph.hub.id}/graph", depth=10, fields=True, **query)


def routes(client: Client, graph: LargeGraph) -> dict[str, Request]:
    """Map each route to a function that builds a request for it, about a different asset or run each time."""
    rng, tables, hub = random.Random(1), graph.sample, graph.hub
    runs = [run["id"] for run in client.get("/runs", limit=1000)["items"]]
    jobs = [job["id"] for job in client.get("/jobs", limit=1000)["items"]]
    connection_ids = [connection["id"] for connection in client.get("/connections", limit=1000)["connections"]]
    gaps = [gap["id"] for gap in client.get("/gaps")["items"]]
    incidents, long_ago = client.get("/incidents", limit=100)["items"], (EPOCH - timedelta(days=7)).isoformat()

    def about(suffix: str, among: list[SampleTable] = tables, *, field: bool = False, **query: object) -> Request:
        def request() -> bytes:
            table = rng.choice(among)
            chosen = {"field": table.columns[1] if table is hub else rng.choice(table.columns)} if field else {}
            return get(f"/assets/{table.id}{suffix}", **query, **chosen)

        return request

    plain = ("/status", "/assets", "/connections", "/gaps", "/runs", "/jobs", "/events", "/audit", "/keys", "/ranking")
    plain += ("/datastores", "/exclusions", "/coverage", "/coverage/external", "/coverage/gaps", "/coverage/lookalikes")
    plain += ("/failed-work", "/aliases", "/suggestions", "/tags", "/sql-views", "/revision")
    plain += ("/pending-work", "/unused/gaps", "/unused/undecided")
    other, reports = tables[0], tables[-len(tables) // 6 :]
    return {path: lambda path=path: get(path) for path in plain} | {
        "/assets/{id}": about(""),
        "/assets/{id}/graph": about("/graph", depth=3, fields=True),
        "/assets/{id}/graph, of the hub": lambda: hub_graph(graph),
        "/assets/{id}/graph, as_of": about("/graph", depth=3, fields=True, as_of=EPOCH.isoformat()),
        "/assets/{id}/usages": about("/usages"),
        "/usages": lambda: get("/usages", words="nextval"),
        "/assets/{id}/impact": about("/impact"),
        "/assets/{id}/impact, of values": about("/impact", values=True),
        "/assets/{id}/impact, of a field": about("/impact", field=True),
        "/assets/{id}/impact, of a field's values": about("/impact", field=True, values=True),
        "/assets/{id}/impact, of the hub": about("/impact", [hub]),
        "/assets/{id}/impact, of a hub field's values": about("/impact", [hub], field=True, values=True),
        "/fields": lambda: get("/fields", tag="pii"),
        "/fields, from the hub": lambda: get("/fields", tag="hub"),
        "/fields, of an asset": lambda: get("/fields", asset=rng.choice(reports).id),
        "/assets/{id}/trace": about("/trace", field=True),
        "/assets/{id}/trace, of a report": about("/trace", reports),
        "/assets/{id}/compare": about("/compare", field=True, other=other.id, other_field=other.columns[1]),
        "/assets/{id}/root-cause": about("/root-cause", reports),
        "/assets/{id}/root-cause, with changes": about("/root-cause", reports, since=long_ago),
        "/assets/{id}/schema-changes": about("/schema-changes", graph.changed),
        "/assets/{id}/schema-changes, of the hub": about("/schema-changes", [hub]),
        "/assets/{id}/formula-changes": about("/formula-changes", graph.changed),
        "/assets/{id}/usage": about("/usage"),
        "/assets/{id}/usage, of the hub": about("/usage", [hub]),
        "/unused": lambda: get("/unused"),
        "/unused?datastore=": lambda: get("/unused", datastore="marts"),
        "/incidents": lambda: get("/incidents", state="open"),
        "/incidents?asset=": lambda: get("/incidents", asset=rng.choice(incidents)["asset"]["id"]),
        "/incidents/{id}": lambda: get(f"/incidents/{rng.choice(incidents)['id']}"),
        "/assets/{id}/relationships": about("/relationships"),
        "/assets/{id}/writes": about("/writes"),
        "/assets?q=": lambda: get("/assets", q=rng.choice(tables).name.rpartition(".")[2]),
        "/assets?q=, of a common field": lambda: get("/assets", q=rng.choice(tables).columns[1]),
        "/search": lambda: get("/search", q=rng.choice(tables).name.rpartition(".")[2]),
        "/search, of a common field": lambda: get("/search", q=rng.choice(tables).columns[1]),
        "/search, with a typo": lambda: get("/search", q="q" + rng.choice(tables).name.rpartition(".")[2][1:]),
        "/events, by arrival": lambda: get("/events", order="arrival"),
        "/lookup": lambda: get("/lookup", name=rng.choice(tables).name),
        "/badges": lambda: get("/badges", assets=",".join(table.id for table in rng.choices(tables, k=100))),
        "/connections/{id}": lambda: get(f"/connections/{rng.choice(connection_ids)}"),
        "/differences": lambda: get("/differences", assets=",".join(t.id for t in graph.changed[:20]), since=long_ago),
        "/gaps/{id}/sql": lambda: get(f"/gaps/{rng.choice(gaps)}/sql"),
        "/changes": lambda: get("/changes", since=EPOCH.isoformat()),
        "/runs/{id}": lambda: get(f"/runs/{rng.choice(runs)}"),
        "/runs/{id}/impact": lambda: get(f"/runs/{rng.choice(runs)}/impact"),
        "/runs/{id}/upstream": lambda: get(f"/runs/{rng.choice(runs)}/upstream"),
        "/runs/{id}/downstream": lambda: get(f"/runs/{rng.choice(runs)}/downstream"),
        "/jobs/{id}": lambda: get(f"/jobs/{rng.choice(jobs)}"),
        "/jobs/{id}/graph": lambda: get(f"/jobs/{rng.choice(jobs)}/graph"),
        "/coverage/{count}": lambda: get("/coverage/unowned"),
        "/publishers": lambda: get("/publishers"),
        "/publications/{type}/{name:path}": lambda: get("/publications/catalog/bench"),
        "/datastores/{name}": lambda: get("/datastores/marts"),
        "/datastores/{name}/computed": lambda: get("/datastores/marts/computed"),
        "/datastores/{name}/unreported": lambda: get("/datastores/marts/unreported"),
        "/datastores/{name}/map": lambda: get("/datastores/marts/map"),
        "/datastores/{name}/map, to any depth": lambda: get("/datastores/marts/map", depth=100),
        "/datastores/{name}/map/routes": lambda: get("/datastores/marts/map/routes", depth=100, card="datastore:lake"),
        "/datastores/{name}/map/anomalies": lambda: get("/datastores/marts/map/anomalies"),
        "/datastores/{name}/map/connections": lambda: get("/datastores/marts/map/connections", side="downstream"),
        "/datastores/{name}/between/{other:path}": lambda: get("/datastores/lake/between/staging"),
        "/datastores/{name}/groups": lambda: get("/datastores/reports/groups"),
    }


def changes(client: Client, server: RunningServer, graph: LargeGraph) -> Callable[[], AbstractContextManager[None]]:
    """Return a context manager that adds a connection, and removes it again so that a kept database stays as it was.

    In turn, the connection leads from a table to a new asset, from the hub to a table, and from a table to a later one.
    """
    rng, serial = random.Random(3), count()

    @contextmanager
    def changed() -> Iterator[None]:
        first, second = ({"id": graph.sample[n].id} for n in sorted(rng.sample(range(len(graph.sample)), 2)))
        sheet = {"namespace": "sheets://bench", "name": str(number := next(serial))}
        upstream, downstream = [(first, sheet), ({"id": graph.hub.id}, second), (first, second)][number % 3]
        connection = client.post("/connections", {"upstream": upstream, "downstream": downstream})
        uvloop.run(traffic.settle(server))
        try:
            yield
        finally:
            client.delete(f"/connections/{connection['id']}")
            uvloop.run(traffic.settle(server))

    return changed


def measure_routes(server: RunningServer, client: Client, graph: LargeGraph, only: str) -> None:
    """Print each route's times. The hub's graph is read before each route, and the ratios are to its median time."""
    requests, changed = routes(client, graph), changes(client, server, graph)
    if untimed := {endpoint.path for endpoint in ENDPOINTS if endpoint.method == "GET"} - requests.keys():
        print(f"These routes are not timed, since they have no request here: {', '.join(sorted(untimed))}")
    rows, hub_ms = {}, []
    for name in filter(re.compile(only).search, requests):
        hub_ms += traffic.time_requests(server, [hub_graph(graph)] * 4)[1:]
        (first_ms,), after_ms, again_ms = traffic.time_requests(server, [requests[name]()]), [], []
        for _ in range(CHANGES):
            with changed():
                after, *again = traffic.time_requests(server, [requests[name]() for _ in range(1 + REPEATS)])
            after_ms.append(after)
            again_ms += again
        rows[name] = first_ms, statistics.median(again_ms), statistics.median(after_ms), max(after_ms)
    rows |= uvloop.run(_time_views(server, graph, only))
    hub = statistics.median(hub_ms or traffic.time_requests(server, [hub_graph(graph)] * 9))
    print(f"\nA hub's graph read takes {hub:.1f} ms.\n{'':<62}{'The first read after a change':>38}")
    print(f"{'Read':<46}{'first, ms':>10}{'again':>8}{'ms':>8}{'worst':>8}{'x hub':>10}{'worst':>10}")
    for name, (first, again, after, worst) in rows.items():
        ratios = f"{after / hub:>10.1f}{worst / hub:>10.1f}"
        print(f"{name:<46}{first:>10,.0f}{again:>8,.0f}{after:>8,.0f}{worst:>8,.0f}{ratios}", flush=True)


async def _time_views(server: RunningServer, graph: LargeGraph, only: str) -> dict[str, tuple[float, ...]]:
    """Time the queries that a BI tool would send. Nothing is cached for them, so a change would make no difference."""
    connection, rows = await asyncpg.connect(server.database_url), {}
    names = await connection.fetch("SELECT name FROM assets WHERE id = ANY ($1)", [int(t.id) for t in graph.changed])
    for label in filter(re.compile(only).search, (f"view {label}" for label in _VIEW_QUERIES)):
        times_ms = []
        for (name,) in names[::20]:
            started = time.perf_counter()
            await connection.fetch(_VIEW_QUERIES[label.removeprefix("view ")], name)
            times_ms.append(1000 * (time.perf_counter() - started))
        rows[label] = times_ms[0], *[statistics.median(times_ms)] * 2, max(times_ms)
    await connection.close()
    return rows


async def measure_beside_heavy_reads(server: RunningServer, graph: LargeGraph) -> dict[str, float]:
    """Time a small read and an event on an idle server, and while a heavy read is repeated without a pause."""
    rng = random.Random(4)
    table = next(table for table in warehouse(20, rng) if table.inputs)
    table.name = "dw.staging.beside_heavy_reads"

    def event() -> bytes:
        start, _ = run_events(table, "beside_heavy_reads", datetime.now(UTC), timedelta(days=1), random.Random())
        return traffic.post("/lineage", orjson.dumps(start))

    small = {"small read": lambda: get(f"/assets/{rng.choice(graph.sample).id}/graph"), "event": event}
    heavy = {
        "10,000 assets with fields": hub_graph(graph, limit=10_000),
        "the hub's impact": get(f"/assets/{graph.hub.id}/impact"),
    }
    figures = {}
    async with HttpConnection(server) as connection, HttpConnection(server) as other:

        async def sample(request: Request) -> list[float]:
            return [await connection.time_ms(await asyncio.sleep(0.01, request())) for _ in range(100)]

        for name, request in small.items():
            idle = await sample(request)
            figures[f"{name} on an idle server, ms"] = statistics.median(idle)
            for heavy_name, heavy_request in heavy.items():
                busy = await _while_repeating(server, heavy_request, sample(request))
                for label, percentile in (("median", 50), ("p95", 95)):
                    ratio = sorted(busy)[percentile] / sorted(idle)[percentile]
                    figures[f"{name} beside {heavy_name}, {label}, x idle"] = ratio
        for heavy_name, heavy_request in heavy.items():
            figures[f"the heavy read: {heavy_name}, ms"] = await other.time_ms(heavy_request)
    return figures


async def _while_repeating(server: RunningServer, request: bytes, timing: Awaitable[list[float]]) -> list[float]:
    """Send a request again and again. A thread does that, since reading each answer takes long enough to matter."""
    task = asyncio.ensure_future(timing)

    def repeat() -> None:
        while not task.done():
            with socket.create_connection(("127.0.0.1", server.port)) as connection:
                connection.sendall(request.replace(b"\r\n\r\n", b"\r\nConnection: close\r\n\r\n"))
                if not (head := connection.recv(2**16)).startswith(b"HTTP/1.1 200"):
                    raise SystemExit(f"{request[:100]!r} was answered {head[:500]!r}")
                while connection.recv(2**20):
                    pass

    await asyncio.to_thread(repeat)
    return await task


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench scale", description=__doc__)
    parser.add_argument("--tables", type=int, default=105_000, help="one in twenty is read by nothing, and is no asset")
    parser.add_argument("--keep", type=Path, help="a folder in which the database is built once, and then used again")
    parser.add_argument("--only", default="", help="a regular expression for the reads to time, such as 'map|heavy'")
    options = parser.parse_args(arguments)
    with (
        bench_environment(options.keep) as environment,
        large_server(environment, options.tables) as (server, graph),
        Client(server.url) as client,
    ):
        measure_routes(server, client, graph, options.only)
        if re.search(options.only, "heavy"):
            show("While a heavy read runs", uvloop.run(measure_beside_heavy_reads(server, graph)))
        figures = client.get("/status")["counts"] | {"field connections": graph.field_connections}
        show("At scale", figures | {"largest process, MB": peak_megabytes(server.pid)})
