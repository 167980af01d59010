"""Time the graph downstream of a heavily used table, on a server that has just started and on one that is warm."""

import argparse
import json
import shlex
import statistics
import subprocess
import time
from typing import Any

from bench import traffic
from bench.environment import BenchEnvironment, bench_environment
from bench.report import show
from bench.workload import Workload
from headwater.client import Client

TABLES = 2000
EVENTS = 12_000
_STARTS, _REPEATS = 3, 15


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench hub", description=__doc__)
    parser.add_argument("--peer", help="a command that takes `EVENTS --truth FILE --database-url URL`; see the docs")
    options, workload = parser.parse_args(arguments), Workload(TABLES)
    with bench_environment() as environment:
        with environment.headwater() as server, Client(server.url) as client:
            traffic.send_batches(server, workload.take(EVENTS))
            client.wait_until_settled()
            traffic.wait_until_idle(server)
            workload.verify_graph(client)
            requests = {fields: hub_read(client, workload, fields=fields) for fields in (False, True)}
        times = {fields: _time(environment, server.database_url, request) for fields, request in requests.items()}
        show("A hub's graph, ms", {f"{read_name(f)}{when}": ms for f in times for when, ms in times[f].items()})
        if options.peer:
            figures = {}
            for line in (line for line in run_peer(environment, options.peer) if "read" in line):
                name = read_name(line["fields"])
                figures[f"peer, {name} of {line['assets']} assets, ms"] = line["p50_ms"]
                figures |= {name + when: line["p50_ms"] / ms for when, ms in times[line["fields"]].items()}
            show("Times as fast as the peer's warm read", figures)


def hub_read(client: Client, workload: Workload, *, fields: bool) -> bytes:
    """Return a request for the downstream graph, to depth 10, of the table with the most readers."""
    table, _ = workload.hub()
    (hub,) = client.get("/assets", namespace=table.namespace, name=table.name)["items"]
    return traffic.get(f"/assets/{hub['id']}/graph", direction="downstream", depth=10, limit=100_000, fields=fields)


def read_name(fields: bool) -> str:
    return "graph with fields" if fields else "graph"


def run_peer(environment: BenchEnvironment, command: str) -> list[dict[str, Any]]:
    """Give another server the first events of the workload, and return the lines of JSON that it prints."""
    workload, events, truth = Workload(TABLES), environment.folder / "events.jsonl", environment.folder / "truth.json"
    events.write_bytes(b"\n".join(workload.take(EVENTS)))
    truth.write_text(json.dumps({"table_pairs": [[up.ref(), down.ref()] for up, down in workload.table_pairs()]}))
    # The peer requires a host in the URL. The socket folder in the query string takes precedence over it.
    url = environment.database().replace("@/", ":unused@localhost/")
    arguments = [*shlex.split(command), str(events), "--truth", str(truth), "--database-url", url]
    return [json.loads(line) for line in subprocess.check_output(arguments).splitlines()]


def _time(environment: BenchEnvironment, database_url: str, request: bytes) -> dict[str, float]:
    """Start a new server several times, and send it the request as its first read of the graph and then again."""
    first, later = [], []
    for _ in range(_STARTS):
        with environment.headwater(database_url) as server:
            time.sleep(2)  # Its writer is still starting, on the same cores.
            first_ms, *later_ms = traffic.time_requests(server, [request] * (1 + _REPEATS))
        first.append(first_ms)
        later += later_ms
    return {"": statistics.median(later), ", first after a start": statistics.median(first)}
