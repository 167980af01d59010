"""`python -m tests.releases.record` writes this release's fixtures, which test later releases for compatibility."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

import asyncpg

from headwater import __version__
from headwater.local.postgres import PrivatePostgres
from tests.releases.interface import interface
from tests.releases.sample_input import notify, repeatable_requests, send_initial_data, send_overlapping_history
from tests.support.events import at
from tests.support.server import Server, headwater

LISTS = ("/assets", "/connections?fields=true", f"/connections?as_of={at(65)}", "/datastores", "/exclusions", "/gaps")
LISTS += ("/runs", "/jobs", "/events", "/keys", "/coverage", "/publications/dbt/shop", "/aliases", "/incidents")
LISTS += ("/fields?tag=pii",)
ASSET_ROUTES = ("", "/writes", "/formula-changes", f"/usage?since={at(0)}")
# These hold only what the writer has yet to do. `failed_work` has the same kinds of task as `work_queue`.
MAY_BE_EMPTY = {"parse_queue", "retirement_queue", "summary_queue", "incident_queue", "failed_work", "write_deadline"}


async def back_up_with_work_pending(server, requests, file):
    connection = await asyncpg.connect(server.database_url)
    await connection.execute("SELECT pg_advisory_lock(hashtext('headwater'), 2)")  # Blocks the writer.
    for request in requests:
        server.write(*request)
    result = headwater("backup", file, "--database-url", server.database_url, "--json")
    await connection.close()
    empty = {name for name, rows in json.loads(result.stdout)["rows"].items() if not rows}
    assert empty <= MAY_BE_EMPTY, f"the fixture must put a row in each of {empty - MAY_BE_EMPTY}"


def answers(server):
    server.get("/incidents")  # This waits for the graph, and then for the review of incidents.
    paths = [*LISTS, "/audit"]
    paths += [f"/assets/{item['id']}{part}" for item in server.items("/assets") for part in ASSET_ROUTES]
    paths += [f"/connections/{item['id']}" for item in server.get("/connections")["connections"]]
    return {path: server.write("GET", path) for path in paths}


def asset_ids(server):
    return {item["id"] for item in server.items("/assets")}


def record(folder, database_url):
    with Server(database_url=database_url) as server:
        server.key = server.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
        send_initial_data(server)
        for request in (applied := repeatable_requests(70, "totals")):
            server.write(*request)
        send_overlapping_history(server, 70)
        notify(server)
        ids, pending = asset_ids(server), repeatable_requests(80, "kpis")
        asyncio.run(back_up_with_work_pending(server, pending, folder / "database.zip"))
        stored = {"key": server.key, "requests": applied + pending, "answers": answers(server)}
        assert asset_ids(server) <= ids, "pending work must add no asset, since its id would depend on timing"
        openapi = server.send("GET", "/openapi.json", prefix="")[1]
    for name, document in (("database.json", stored), ("openapi.json", openapi), ("interface.json", interface())):
        (folder / name).write_text(json.dumps(document, ensure_ascii=False, separators=(",", ":")) + "\n", "utf-8")


if __name__ == "__main__":
    if (release := Path(__file__).with_name(__version__)).exists():
        sys.exit(f"{release} exists, and a release's fixtures never change; raise __version__ first")
    release.mkdir()
    with tempfile.TemporaryDirectory() as data, PrivatePostgres(Path(data)) as postgres:
        record(release, postgres.url())
