"""Time one more event and one read when runs never repeat exactly, before and after ten times the runs."""

import argparse
import random
import statistics
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import orjson
import uvloop

from bench import traffic
from bench.environment import RunningServer, bench_environment
from bench.report import show
from bench.workload import CORE, EPOCH, S3, SNOWFLAKE, Json, facet
from headwater.client import Client

_COLUMNS = ["id", *(f"value_{number}" for number in range(19))]
_TIMED_RUNS = 15


@dataclass(frozen=True)
class Shape:
    """A job whose every run differs from the others in one way. Each shape writes a table of its own."""

    description: str
    event: Callable[[str, int], Json]  # given the name of its table and the number of a run
    upstream: Callable[[str, int], str]  # the name of the asset which that run must connect to the table


def _uuid(*seed: object) -> str:
    return str(uuid.UUID(int=random.Random(repr(seed)).getrandbits(128), version=4))


def _hour(number: int, layout: str) -> str:
    return (EPOCH + timedelta(hours=number)).strftime(layout)


def _dataset(namespace: str, name: str, **facets: Json) -> Json:
    schema = facet("SchemaDatasetFacet", "1-2-0", fields=[{"name": name, "type": "BIGINT"} for name in _COLUMNS])
    return {"namespace": namespace, "name": name, "facets": {"schema": schema, **facets}}


def _event(job: str, number: int, run_id: str, state: str = "COMPLETE", **facets: Json) -> Json:
    return {
        "eventTime": _hour(number, "%FT%TZ"),
        "eventType": state,
        "producer": "https://example.com/bench",
        "schemaURL": f"{CORE}/RunEvent",
        "job": {"namespace": "shapes", "name": job, "facets": facets},
        "run": {"runId": run_id},
    }


def _copy(event: Json, source: Json, table: str, **facets: Json) -> Json:
    """Give an event an input, and an output that takes every column from it."""
    origin = {key: source[key] for key in ("namespace", "name")}
    fields = {name: {"inputFields": [origin | {"field": name}]} for name in _COLUMNS}
    lineage = facet("ColumnLineageDatasetFacet", "1-2-0", fields=fields)
    return event | {"inputs": [source], "outputs": [_dataset(SNOWFLAKE, table, columnLineage=lineage, **facets)]}


def _sql(query: str) -> Json:
    return facet("SQLJobFacet", "1-1-0", query=query, dialect="snowflake")


def _new_partition(table: str, number: int) -> Json:
    source = _dataset(S3, f"{table}/{_hour(number, '%Y/%m/%d/%H')}")
    return _copy(_event(table, number, _uuid(table, number)), source, table)


def _new_location(table: str, number: int) -> Json:
    place = {"namespace": S3, "name": f"tables/{table}/{_uuid(table, 'place', number)}", "type": "LOCATION"}
    links = facet("SymlinksDatasetFacet", "1-0-1", identifiers=[place])
    source = _dataset(SNOWFLAKE, f"{table}_source")
    return _copy(_event(table, number, _uuid(table, number)), source, table, symlinks=links)


def _sql_child(table: str, number: int) -> Json:
    query = f"INSERT INTO {table} (id) SELECT id FROM {table}_source WHERE id > {number}"
    event = _event(f"{table}.query", number, _uuid(table, number), sql=_sql(query))
    parent = {"run": {"runId": _uuid(table)}, "job": {"namespace": "shapes", "name": table}}
    event["run"]["facets"] = {
        "parent": facet("ParentRunFacet", "1-2-0", **parent),
        "externalQuery": facet("ExternalQueryRunFacet", "1-0-2", externalQueryId=str(number), source=SNOWFLAKE),
    }
    return event


def _stream(table: str, number: int) -> Json:
    job_type = facet("JobTypeJobFacet", "2-0-4", processingType="STREAMING", integration="FLINK", jobType="JOB")
    source = _dataset(S3, f"{table}/{_uuid(table, 'file', number)}.json")
    return _copy(_event(table, number, _uuid(table), "RUNNING", jobType=job_type), source, table)


def _new_constant(table: str, number: int) -> Json:
    query = f"INSERT INTO {table} (id) SELECT id + {number} FROM {table}_source"
    event = _event(table, number, _uuid(table, number), sql=_sql(query))
    return event | {"inputs": [_dataset(SNOWFLAKE, f"{table}_source")], "outputs": [_dataset(SNOWFLAKE, table)]}


def _new_job_name(table: str, number: int) -> Json:
    event = _event(f"{table}_{_hour(number, '%Y%m%dT%H')}", number, _uuid(table, number))
    return _copy(event, _dataset(SNOWFLAKE, f"{table}_source"), table)


# A plain counter may as well tell tenants or versions apart, so it is not folded, and each of these runs adds a name.
def _numbered_location(table: str, number: int) -> Json:
    event = _new_location(table, number)
    event["outputs"][0]["facets"]["symlinks"]["identifiers"][0]["name"] = f"tables/{table}/v{number}"
    return event


def _numbered_job(table: str, number: int) -> Json:
    event = _new_job_name(table, number)
    event["job"]["name"] = f"{table}_{number}"
    return event


def _numbered_partition(table: str, number: int) -> Json:
    return _copy(_event(table, number, _uuid(table, number)), _dataset(S3, f"{table}/batch_{number}"), table)


def _numbered_stream(table: str, number: int) -> Json:
    return _copy(_stream(table, number), _dataset(S3, f"{table}/file_{number}.json"), table)


def _source(table: str, _: int) -> str:
    return f"{table}_source"


def _folder(table: str, _: int) -> str:
    return table


SHAPES = {
    "partition": Shape("each run reads a new partition", _new_partition, _folder),
    "location": Shape("each run has a new symlinked location", _new_location, _source),
    "children": Shape("one parent has ever more children with only SQL", _sql_child, _source),
    "stream": Shape("a stream names a new file in each event", _stream, _folder),
    "constant": Shape("a constant changes with each run", _new_constant, _source),
    "job": Shape("the job's name changes with each run", _new_job_name, _source),
}
UNFOLDED_SHAPES = {
    "numbered_location": Shape("each location has a counter", _numbered_location, _source),
    "numbered_job": Shape("each job has a counter", _numbered_job, _source),
    "numbered_partition": Shape("each partition has a counter", _numbered_partition, lambda t, n: f"{t}/batch_{n}"),
    "numbered_stream": Shape("each file has a counter", _numbered_stream, lambda t, n: f"{t}/file_{n}.json"),
}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench shapes", description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="how many runs of each shape the smaller server has")
    shapes = SHAPES | UNFOLDED_SHAPES
    parser.add_argument("--only", nargs="+", choices=list(shapes), default=list(SHAPES))
    options = parser.parse_args(arguments)
    with bench_environment() as environment, environment.headwater() as small, environment.headwater() as large:
        for name in options.only:
            figures = _compare(shapes[name], f"dw.shapes.{name}", [(small, options.runs), (large, 10 * options.runs)])
            show(f"If {shapes[name].description}: the time after ten times the runs, as a multiple", figures)


def _compare(shape: Shape, table: str, servers: Sequence[tuple[RunningServer, int]]) -> dict[str, float]:
    for server, runs in servers:
        traffic.send_batches(server, [orjson.dumps(shape.event(table, number)) for number in range(runs)])
        uvloop.run(traffic.settle(server))
    times: dict[RunningServer, list[tuple[float, float]]] = {server: [] for server, _ in servers}
    for more in range(_TIMED_RUNS):
        for server, runs in servers:
            for other, _ in servers:
                traffic.wait_until_idle(other)
            times[server].append(_event_and_read_ms(server, shape, table, runs + more))
    (small_event, small_read), (large_event, large_read) = (
        map(statistics.median, zip(*rounds, strict=True)) for rounds in times.values()
    )
    return {
        "one more event and read": (large_event + large_read) / (small_event + small_read),
        "the event alone": large_event / small_event,
        "the read alone": large_read / small_read,
        "  the smaller server's event, ms": small_event,
        "  the smaller server's read, ms": small_read,
    }


def _event_and_read_ms(server: RunningServer, shape: Shape, table: str, number: int) -> tuple[float, float]:
    """Return the time until an event is applied, and the time to then read its table's graph with fields."""
    with Client(server.url) as client:
        (asset,) = client.get("/assets", namespace=SNOWFLAKE, name=table)["items"]
    event = traffic.post("/lineage", orjson.dumps(shape.event(table, number)))

    async def measure() -> tuple[float, float, bytes]:
        async with traffic.HttpConnection(server) as connection:
            started = time.perf_counter()
            await connection.exchange(event)
            await traffic.settle(server, pause_seconds=0.002)
            applied = time.perf_counter()
            answer = await connection.exchange(traffic.get(f"/assets/{asset['id']}/graph", fields=True, limit=100_000))
            return 1000 * (applied - started), 1000 * (time.perf_counter() - applied), answer

    event_ms, read_ms, answer = uvloop.run(measure())
    graph = orjson.loads(answer)
    names = {found["id"]: found["name"].lower() for found in graph["assets"]}
    upstreams = {names[c["upstream"]] for c in graph["connections"] if c["fields"] and not c["stale"]}
    if (expected := shape.upstream(table, number)) not in upstreams:
        raise SystemExit(f"{table} is not fed by the fields of {expected}, but by those of {sorted(upstreams)[:5]}")
    return event_ms, read_ms
