"""Build the database of the benchmark at scale: a large warehouse with reads, tags, schema changes and incidents."""

import copy
import random
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice

import msgspec
import orjson

from bench import traffic
from bench.environment import BenchEnvironment, RunningServer
from bench.growth import LoadedServer
from bench.workload import EPOCH, POSTGRES, S3, SNOWFLAKE, TASKS_PER_DAG, Workload, WorkloadTable, run_events
from headwater.client import Client
from headwater_parsers.inputs import Statement

_DAY = timedelta(days=1)


class SampleTable(msgspec.Struct):
    id: str
    name: str
    columns: list[str]


class LargeGraph(msgspec.Struct):
    """What the benchmark needs to know of a database that has been built. It is kept in a file beside the database."""

    tables: int
    database_url: str
    field_connections: int
    hub: SampleTable  # the table with the most readers
    sample: list[SampleTable]  # in the order in which they are built, so each can feed only later ones
    changed: list[SampleTable]  # some of the tables whose schemas have changed


@contextmanager
def large_server(environment: BenchEnvironment, tables: int) -> Iterator[tuple[RunningServer, LargeGraph]]:
    """Start a server on the large database. That is built first, unless the environment's folder has it already."""
    file = environment.folder / f"large-{tables}.json"
    if not file.exists():
        file.write_bytes(msgspec.json.encode(_build(environment, tables)))
    graph = msgspec.json.decode(file.read_bytes(), type=LargeGraph)
    with environment.headwater(graph.database_url) as server:
        with Client(server.url) as client:
            client.wait_until_settled()
        traffic.wait_until_idle(server)
        yield server, graph


def _build(environment: BenchEnvironment, tables: int) -> LargeGraph:
    """The slow first part is noted in a file, so that a build which is interrupted after it need not begin again."""
    workload, checked = Workload(tables), environment.folder / f"large-{tables}.checked"
    database_url = checked.read_text() if checked.exists() else environment.database()
    with environment.headwater(database_url) as server, Client(server.url) as client:
        loaded, events = LoadedServer(server, client, workload), _first_runs(workload)
        if checked.exists():
            deque(events, 0)
        else:
            register_datastores(client)
            while chunk := list(islice(events, 5000)):
                traffic.send_batches(server, chunk)
            client.wait_until_settled()
            workload.verify_graph(client)
            checked.write_text(database_url)
        _send_reads(loaded)
        return _finish(loaded, tables)


def _first_runs(workload: Workload) -> Iterator[bytes]:
    """Yield a run of every job. Nine in ten have only column lineage, which gives the same graph in half the time."""
    for number, encoded in enumerate(workload.each_job_once()):
        if number % 10:
            event = orjson.loads(encoded)
            del event["job"]["facets"]["sql"], event["run"]["facets"]["airflow"]
            for dataset in event["inputs"]:
                if dataset["name"] in workload.built:  # its own job gives its schema
                    del dataset["facets"]
            encoded = orjson.dumps(event)
        yield encoded


def register_datastores(client: Client) -> None:
    client.post("/datastores", {"name": "lake", "namespaces": [S3]})
    client.post("/datastores", {"name": "apps", "namespaces": [POSTGRES]})
    for schema in ("staging", "marts", "reports"):
        client.post("/datastores", {"name": schema, "namespaces": [SNOWFLAKE], "database": "dw", "schema": schema})


def _send_reads(loaded: LoadedServer) -> None:
    """Send 120 days of plain reads: four of every other table, and 20,000 in 2,000 patterns of the hub."""
    rng, now = random.Random(2), datetime.now(UTC)
    chosen = [(table, 2, 2) for table in list(loaded.workload.built.values())[::2]] + [(_hub(loaded), 2000, 10)]
    by_datastore: dict[str, list[Statement]] = {}
    for table, patterns, repeats in chosen:
        own = by_datastore.setdefault(table.layer if table.namespace == SNOWFLAKE else "apps", [])
        for _ in range(patterns):
            sql, user = f"select {', '.join(rng.sample(table.columns, 2))} from {table.name}", f"u{rng.randrange(50)}"
            own += (Statement(sql, time=now - 120 * _DAY * rng.random(), user=user) for _ in range(repeats))
    for datastore, statements in by_datastore.items():
        loaded.client.send_history(datastore, statements)
    loaded.client.wait_until_settled()


def _finish(loaded: LoadedServer, tables: int) -> LargeGraph:
    """Add tags, dashboards and changes of schema, and wait for the summaries and the incidents."""
    rng, built, hub = random.Random(1), list(loaded.workload.built.values()), _hub(loaded)
    sample, changed = (
        [built[index] for index in sorted(rng.sample(range(len(built)), min(count, len(built) // 4)))]
        for count in (500, 1000)
    )
    _add_tags(loaded, hub)
    _add_dashboards(loaded, rng)
    _change_schemas(loaded, {table.name for table in changed}, hub, rng)
    loaded.client.put("/publications/catalog/bench", {"assets": [{"namespace": SNOWFLAKE, "name": "dw.marts.listed"}]})
    loaded.client.wait_until_settled()
    traffic.wait_until_idle(loaded.server)

    def described(table: WorkloadTable) -> SampleTable:
        return SampleTable(loaded.id_of(table.name), table.name, table.columns[:-1])

    return LargeGraph(
        tables,
        loaded.server.database_url,
        sum(len(sources) for table in built for sources in table.sources.values()),
        described(hub),
        list(map(described, sample)),
        list(map(described, changed[::10])),
    )


def _hub(loaded: LoadedServer) -> WorkloadTable:
    return loaded.workload.built[loaded.client.get("/assets", sort="links", limit=1)["items"][0]["name"].lower()]


def _add_tags(loaded: LoadedServer, hub: WorkloadTable) -> None:
    """Tag a field of the hub, and one of each of 1,000 source tables."""
    sources = {up.name: up for table in loaded.workload.built.values() for up in table.inputs if not up.inputs}
    tagged = [
        table.ref(fields=[{"name": table.columns[1], "tags": ["pii"]}], fields_complete=False)
        for table in list(sources.values())[:1000]
    ]
    loaded.client.put("/publications/catalog/tags", {"assets": tagged})
    loaded.client.patch(f"/assets/{loaded.id_of(hub.name)}", {"fields": {hub.columns[1]: {"tags": ["hub"]}}})


def _add_dashboards(loaded: LoadedServer, rng: random.Random) -> None:
    """Put a dashboard with an owner on one report in twenty. A third of them are of tier 1."""
    reports = [table for table in loaded.workload.built.values() if table.layer == "reports"][::20]
    dashboards = [
        {"namespace": "dashy://bench", "name": f"board_{n}", "type": "dashboard", "inputs": [report.ref()]}
        | {"owners": [f"team_{rng.randrange(20)}"], "tier": 1 + n % 3}
        for n, report in enumerate(reports)
    ]
    loaded.client.put("/publications/bi/dashboards", {"assets": dashboards})


def _change_schemas(loaded: LoadedServer, names: set[str], hub: WorkloadTable, rng: random.Random) -> None:
    """Run these tables' jobs on five more days, after which they are late. In the last run a column comes or goes."""
    events = []
    for number, table in enumerate(loaded.workload.built.values()):
        if table.name in names or table is hub:
            dag, deployed = f"{table.layer}_{number // TASKS_PER_DAG}", copy.copy(table)
            if table is hub or rng.random() < 0.7:
                deployed.columns = [*table.columns, "added_id"]
                deployed.sources = table.sources | {"added_id": table.sources["id"]}
            else:
                deployed.columns = table.columns[:-1]
                deployed.sources = {column: table.sources[column] for column in deployed.columns}
            for day, version in enumerate([table] * 4 + [deployed]):
                *_, last = run_events(version, dag, EPOCH + day * _DAY, _DAY, rng)
                events.append(orjson.dumps(last))
    traffic.send_batches(loaded.server, events)
