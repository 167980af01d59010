"""Run Schemathesis on every operation, including the Marquez routes, against a server loaded with the demo."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import msgspec
from prometheus_client.parser import text_string_to_metric_families

from headwater.backend.api.marquez import routes as marquez
from tests.support.events import at, derived, event
from tests.support.marquez_openapi import marquez_document
from tests.support.processes import until
from tests.support.server import Server

ADMIN_PATHS = r"/api/v1/(keys|prune|purge|rebuild)"
DATASTORE = "/api/v1/datastores/{name}"
STAGES = {
    "writes": lambda method, path: method in ("post", "put", "patch") and not re.match(ADMIN_PATHS, path),
    "reads, of the demo and of whatever the writes stored": lambda method, path: method == "get",
    "deletions": lambda method, path: method == "delete" and path != DATASTORE,
    "deletions of datastores, after their contents": lambda method, path: method == "delete" and path == DATASTORE,
    "administration": lambda method, path: method == "post" and re.match(ADMIN_PATHS, path),
}
SETTINGS = """
[checks.not_a_server_error]  # 501 is for a route that only Marquez has, and 503 asks the sender to wait
expected-statuses = ["2xx", "3xx", "4xx", "501", "503"]
[phases.coverage]  # each stage omits methods that another stage tests
unexpected-methods = []
"""
# No request can make work fail, so this operation finds nothing to retry.
NEEDS_FAILED_WORK = ("post", "/api/v1/failed-work/{id}/retry")
EXAMPLES_FOR_UNREACHED = 100
SQL = ["select * from raw.orders", "insert into raw.x select id from raw.orders", "drop table raw.x", "call p()"]


def fuzz(seconds):
    """Return True if no request got a 500, no error was logged, and every operation succeeded at least once.

    Each operation gets the boundary values of its schema, and one random request for every three of `seconds`.
    """
    with tempfile.TemporaryDirectory() as folder, Server("--data-dir", Path(folder) / "data", "--demo") as server:
        until(lambda: "dbt-ol" in server.output)
        # The key has a random name that Schemathesis is never given, so that the deletion stage cannot revoke it.
        server.key = server.write("POST", "/keys", {"name": uuid.uuid4().hex, "role": "admin"})["key"]
        document = openapi_document(server)
        passed = True
        for name, is_in_stage in STAGES.items():
            print(f"\n{name}", flush=True)
            operations = {(method, path) for method, path in operations_of(document) if is_in_stage(method, path)}
            passed &= fuzz_operations(server, document, operations, Path(folder), max(seconds // 3, 1))
            # Whether a few random requests include a valid one is partly luck.
            if unreached := operations - succeeded_operations(server):
                passed &= fuzz_operations(server, document, unreached, Path(folder), EXAMPLES_FOR_UNREACHED)
        return every_operation_succeeded(server, document) and passed


def operations_of(document):
    return {(method, path) for path, methods in document["paths"].items() for method in methods}


def fuzz_operations(server, document, operations, folder, examples):
    paths = {
        path: chosen
        for path, methods in document["paths"].items()
        if (chosen := {method: operation for method, operation in methods.items() if (method, path) in operations})
    }
    passed = schemathesis(server, with_real_values(document | {"paths": paths}, real_values(server)), folder, examples)
    server.settle(600)
    return passed


def openapi_document(server):
    """Return the server's OpenAPI document, plus the Marquez routes and a basic schema for events, which it omits."""
    document = server.send("GET", "/openapi.json", prefix="")[1]
    marquez_routes = json.loads(msgspec.json.encode(marquez_document()).replace(b"/schemas/", b"/schemas/Marquez"))
    document["components"]["schemas"] |= {
        f"Marquez{name}": schema for name, schema in marquez_routes["components"]["schemas"].items()
    }
    for path, operations in marquez_routes["paths"].items():
        document["paths"][path] = {
            method: operation | {"operationId": f"{method} {path}"} for method, operation in operations.items()
        }
    text = {"type": "string", "minLength": 1}
    named = object_schema(namespace=text, name=text, facets={"type": "object"})
    datasets = {"type": "array", "items": named}
    times = {"type": "string", "format": "date-time"}
    event_schema = object_schema(
        eventTime=times, job=named, run=object_schema(runId=text), inputs=datasets, outputs=datasets
    )
    bodies = {"/api/v1/lineage": event_schema, "/api/v1/lineage/batch": {"type": "array", "items": event_schema}}
    for path, schema in (bodies | {f"{marquez.PREFIX}/lineage": event_schema}).items():
        document["paths"][path]["post"]["requestBody"] = {
            "required": True,
            "content": {"application/json": {"schema": schema}},
        }
    return document


def object_schema(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def real_values(server):
    """Create some objects, and return values that identify existing objects.

    Each key is the name of a parameter or property, or the path segment that comes before a path parameter.
    """
    spare, run_id = f"spare-{uuid.uuid4().hex}", str(uuid.uuid4())
    # The job and the dataset share a namespace and name, so that any mix of Marquez parameters matches something.
    ref = {"namespace": "spare", "name": spare}
    source = ref | {"name": "source"}
    server.emit(event([source], [derived(ref, id=[(source, "id")])], run=run_id) | {"job": ref})
    graph = server.get("/connections", fields="true", limit=3)
    manual = server.write("POST", "/connections", {"upstream": ref | {"name": "by hand"}, "downstream": ref})
    excluded = server.write("POST", "/exclusions", {"reason": "spare", "jobs": ref | {"namespace": "other"}})
    alias = server.write(
        "POST", "/aliases", {"name": ref | {"namespace": "other"}, "same_as": source, "reason": "spare"}
    )
    server.write("POST", "/keys", {"name": spare, "role": "viewer"})
    server.register(spare, f"postgres://{spare}")
    server.write("PUT", f"/datastores/{spare}/computed/shop.raw.c", {"sql": SQL[0]})
    server.write("PUT", "/publications/catalog/spare", {"assets": [ref]})
    versions = server.send("GET", f"/namespaces/spare/datasets/{spare}/versions", prefix=marquez.PREFIX)[1]["versions"]
    assets = [manual["downstream"], *(item["id"] for item in graph["assets"][:3])]
    fields = ["id", *(field["upstream"] for item in graph["connections"] for field in item["fields"][:1])]
    server.history(spare, "insert into raw.x select from where (", database="shop")
    gaps = [item["id"] for item in server.items("/gaps")]
    gap_with_sql = next(id for id in gaps if server.send("GET", f"/gaps/{id}/sql")[0] == 200)
    return {
        **dict.fromkeys(("assets/", "id", "asset", "assets"), assets),
        **dict.fromkeys(("datastores/", "datastore"), (spare, "shop", "silver")),
        **dict.fromkeys(("connections/", "connection"), (manual["id"], graph["connections"][0]["id"])),
        **dict.fromkeys(("field", "upstream_field", "downstream_field"), fields),
        **dict.fromkeys(("sql", "definition"), SQL),
        **dict.fromkeys(("time", "eventTime", "since", "until", "as_of", "before", "started_at"), (at(0), at(90))),
        **dict.fromkeys(("keys/", "datasets/", "job"), (spare,)),
        **dict.fromkeys(("{type}/", "namespaces/", "sources/"), ("spare",)),
        "runs/": [server.items("/runs", run_id=run_id)[0]["id"], run_id],
        "jobs/": [spare, server.items("/jobs", name=spare)[0]["id"]],
        "aliases/": [alias["id"]],
        "exclusions/": [excluded["id"]],
        "publications/": ["catalog"],
        "other": ["silver", "shop"],
        "count": ["unowned", "with_lineage"],
        "container": ["shop.raw.c"],
        "dialect": ["postgres", "snowflake"],
        **dict.fromkeys(("gaps/", "gap"), (gap_with_sql, gaps[0])),
        "namespace": ["spare", graph["assets"][0]["namespace"]],
        "name": [spare, *(item["name"] for item in graph["assets"][:2])],
        "run_id": [run_id],
        "nodeId": [f"dataset:spare:{spare}", f"job:spare:{spare}"],
        "q": ["orders"],
        "version": [versions[0]["version"]],
    }


def with_real_values(document, real):
    """Return a copy of the document in which a string may be either random or one of the `real` values."""
    document = json.loads(json.dumps(document))

    def allow_values(schema, values):
        is_text = {"type": "string"}.items() <= schema.items() or {"type": "string"} in schema.get("anyOf", ())
        return {"anyOf": [{"enum": list(values)}, schema]} if values and is_text else schema

    def widen(node):
        for member in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            widen(member)
        if isinstance(node, dict) and node.get("type") == "object" and "properties" in node:
            node["properties"] = {
                name: allow_values(schema, real.get(name)) for name, schema in node["properties"].items()
            }

    widen(document)
    for path, operations in document["paths"].items():
        for parameter in (item for operation in operations.values() for item in operation["parameters"]):
            name = parameter["name"]
            before = re.search(rf"([^/]+/){{{name}}}", path)
            values = real.get(before and before[1]) or real.get(name)
            # Schemathesis also sends what a schema forbids, so invalid values are still tested despite the enum.
            pinned = values and parameter["required"]
            parameter["schema"] = (
                {"type": "string", "enum": values} if pinned else allow_values(parameter["schema"], values)
            )
    return document


def schemathesis(server, document, folder, examples):
    (folder / "openapi.json").write_text(json.dumps(document))
    (folder / "schemathesis.toml").write_text(SETTINGS)
    program = shutil.which("schemathesis", path=Path(sys.executable).parent) or "schemathesis"
    flags = (
        "--checks not_a_server_error --phases coverage,fuzzing --suppress-health-check all --warnings off --no-shrink"
    )
    command = [program, "run", "openapi.json", "--url", server.url, "--header", f"Authorization: Bearer {server.key}"]
    command += [*flags.split(), "--max-examples", str(examples), "--continue-on-failure"]
    return subprocess.call(command, cwd=folder) == 0


def request_counts(server):
    families = text_string_to_metric_families(server.send("GET", "/metrics", prefix="")[1].decode())
    return [
        sample for family in families for sample in family.samples if sample.name.endswith("duration_seconds_count")
    ]


def succeeded_operations(server):
    """Return the operations that the server's metrics show a success for, with and without the API's prefix."""
    return {NEEDS_FAILED_WORK} | {
        (sample.labels["method"].lower(), prefix + re.sub(r"^/api/v1|:path", "", sample.labels["route"]))
        for sample in request_counts(server)
        if sample.labels["status"].startswith("2")
        for prefix in ("", "/api/v1")
    }


def every_operation_succeeded(server, document):
    """Return True if the server's metrics show a success for every operation, and no 500."""
    counts, operations = request_counts(server), operations_of(document)
    failures = sum(sample.value for sample in counts if sample.labels["status"] == "500")
    requests, unreached = sum(sample.value for sample in counts), operations - succeeded_operations(server)
    print(f"\n{requests:,.0f} requests to {len(operations)} operations; 500s: {failures:.0f}")
    for method, path in sorted(unreached):
        print(f"never succeeded: {method.upper()} {path}")
    return not (unreached or failures)
