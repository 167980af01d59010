"""Every list can be read whole, and an answer from a graph that is not whole says so."""

import asyncio
import json
import re
from datetime import UTC, datetime, timedelta

import asyncpg
import pytest

from headwater.backend.api.routes import ENDPOINTS
from headwater.check.run import CheckRequest, run_check
from headwater.client import Client
from tests.support.events import dataset, derived, event, schema
from tests.support.server import Server

PG = "postgres://db:5432"
REASON = "It is being derived again."
NOT_ABOUT_THE_GRAPH = ("/revision", "/keys", "/audit", "/aliases", "/exclusions", "/failed-work", "/pending-work")


def table(name):
    return dataset(PG, f"d.s.{name}", schema=schema("id"))


@pytest.fixture(scope="module")
def server(new_database):
    with Server(database_url=new_database()) as server:
        server.register("shop", PG, database="d")
        server.register("lake", "s3://bucket0")
        server.inventory("shop", {"d.s.a": "id", "d.s.v": "id"}, {"d.s.v": "select id from d.s.a"})
        for n in range(3):
            files = dataset(f"s3://bucket{n}", "file")
            server.emit(event([table("a"), files], [derived(table(f"b{n}"), id=[(table("a"), "id")])], job=f"j{n}"))
        assets = [{"namespace": "bi://x", "name": f"report{n}", "type": "dashboard"} for n in range(3)]
        server.write("PUT", "/publications/bi/x", {"assets": assets})
        server.emit(event([], [], job="unreadable", sql="insert into ((("))
        server.emit(event([], [table("b0")], "FAIL", job="j0", minute=1))
        server.settle()
        yield server


@pytest.fixture
async def sql(server):
    connection = await asyncpg.connect(server.database_url)
    yield connection.execute
    await connection.execute("SELECT pg_advisory_unlock_all(); UPDATE graph_stats SET incomplete = NULL")
    await connection.close()


def read_requests(server):
    """Yield each GET route, with a path and a query that it answers."""
    a, b = (server.asset(table(name))["id"] for name in ("a", "b0"))
    ids = {"/runs": server.items("/runs")[0]["id"], "/connections": f"{a}-{b}", "/assets": a}
    ids |= {route: server.items(route)[0]["id"] for route in ("/incidents", "/jobs", "/gaps")}
    queries = {
        "/fields": {"tag": "pii"},
        "/search": {"q": "a"},
        "/usages": {"words": "id"},
        "/lookup": {"name": "d.s.a"},
        "/badges": {"assets": f"{a},{b}"},
        "/differences": {"assets": f"{a},{b}", "since": "2020-01-01"},
        "/changes": {"since": "2020-01-01"},
        "/assets/{id}/compare": {"field": "id", "other": b, "other_field": "id"},
    }
    for endpoint in (endpoint for endpoint in ENDPOINTS if endpoint.method == "GET"):
        values = {
            "id": ids.get("/" + endpoint.path.split("/")[1]),
            "name": "shop",
            "other": "lake",
            "count": "containers",
        }
        values |= {"type": "bi", "name": "x"} if endpoint.path.startswith("/publications") else {}
        path = re.sub(r":path", "", endpoint.path).format(**values)
        yield endpoint.path, path, queries.get(endpoint.path, {})


def test_the_client_reads_every_list_whole(server):
    paged = {}
    with Client(server.url) as client:
        for route, path, query in read_requests(server):
            whole = client.get(path, **query)
            if "next" not in whole and "items" not in whole:
                continue
            lists = {"/connections": ["connections"], "/datastores/{name}/map": ["upstream", "downstream"]}
            expected = [item for key in lists.get(route, ["items"]) for item in whole[key]]
            assert list(client.items(path, **query)) == expected, route
            if "next" in whole and route not in ("/badges", "/differences"):
                paged[route] = list(client.items(path, limit=1, **query))
                assert sorted(map(json.dumps, paged[route])) == sorted(map(json.dumps, expected)), route
    assert len(paged) > 20
    assert [len(paged[route]) for route in ("/connections", "/datastores/{name}/map")] == [7, 3]


async def test_every_answer_about_an_incomplete_graph_says_so(server, sql):
    a = server.asset(table("a"))["id"]
    requests = [
        ("GET", path, query) for route, path, query in read_requests(server) if route not in NOT_ABOUT_THE_GRAPH
    ]
    requests += [("GET", "/assets/999999", {}), ("GET", f"/assets/{a}/impact", {"format": "csv"})]

    def marks():
        for method, path, query in requests:
            text = "&".join(f"{name}={value}" for name, value in query.items())
            yield path, server.exchange(method, f"{path}?{text}")[1]["Headwater-Incomplete"]
        yield "marquez", server.exchange("GET", "/namespaces", prefix="/marquez/api/v1")[1]["Headwater-Incomplete"]
        yield "edit", server.exchange("PATCH", f"/assets/{a}", {"domain": "sales"})[1]["Headwater-Incomplete"]
        for path in ("/status", f"/assets/{a}/impact", f"/assets/{a}/trace"):
            yield path, server.write("GET", path)["incomplete"]

    assert [path for path, reason in marks() if reason is not None] == []
    await sql("UPDATE graph_stats SET incomplete = $1", REASON)
    assert [path for path, reason in marks() if reason != REASON] == []
    assert "impact-incomplete.csv" in server.exchange("GET", f"/assets/{a}/impact?format=csv")[1]["Content-Disposition"]
    result = server.cli("impact", "d.s.a")
    assert result.returncode == 0 and result.stderr.count(REASON) == 1


@pytest.fixture
def view(tmp_path):
    (path := tmp_path / "v.sql").write_text("create view d.s.v as select id from d.s.a")
    return path


@pytest.mark.slow
async def test_a_check_against_an_incomplete_graph_exits_with_3(server, sql, view):
    assert server.cli("check", view).returncode == 0
    await sql("UPDATE graph_stats SET incomplete = $1", REASON)
    result = server.cli("check", view, "--fail-on", "breaking", "--json")
    assert result.returncode == 3 and json.loads(result.stdout)["incomplete"] == REASON


async def test_a_check_notices_a_graph_that_becomes_incomplete_midway(server, sql, view):
    loop = asyncio.get_running_loop()

    class Interrupted(Client):
        def get(self, path, /, **query):
            answer = super().get(path, **query)
            asyncio.run_coroutine_threadsafe(sql("UPDATE graph_stats SET incomplete = $1", REASON), loop).result()
            return answer

    with Interrupted(server.url) as client:
        verdict = await asyncio.to_thread(run_check, CheckRequest([view]), client)
    assert verdict.exit_code(()) == 3 and REASON in verdict.unchecked[0].reason


@pytest.mark.slow
async def test_a_check_waits_for_earlier_input_and_reports_failed_work(server, sql, view):
    await sql("SELECT pg_advisory_lock(hashtext('headwater'), 2)")  # the writer's lock
    server.emit(event([], []))
    result = server.cli("check", view, "--wait", "0.1")
    assert result.returncode == 3 and "still pending" in result.stdout
    await sql("INSERT INTO failed_work (description, reason) VALUES ('an event', 'a fault')")
    waiting = asyncio.create_task(asyncio.to_thread(server.cli, "check", view))
    await sql("SELECT pg_sleep(1), pg_advisory_unlock_all()")
    result = await waiting
    await sql("DELETE FROM failed_work")
    assert result.returncode == 0 and "could not apply 1 piece" in result.stdout


@pytest.mark.slow
def test_a_prune_that_would_refuse_current_events_needs_confirming(fresh):
    now = datetime.now(UTC)
    for hours in (-23, 0, 24 * 365):
        status, problem = fresh.send("POST", "/prune", {"before": (now + timedelta(hours=hours)).isoformat()})
        assert status == 422 and '"confirm": true' in problem["detail"]
    refused = fresh.cli("prune", "--retention-days", "0", input="y\n")
    assert refused.returncode == 2 and "--yes" in refused.stderr
    assert fresh.get("/status")["pruned_before"] is None
    assert fresh.cli("prune", "--retention-days", "1").returncode == 0
    assert fresh.cli("prune", "--before", "2999-01-01", "--yes").returncode == 0
    assert now < datetime.fromisoformat(fresh.get("/status")["pruned_before"]) < datetime.now(UTC)
    fresh.emit(event([], [], eventTime=datetime.now(UTC).isoformat()))
