"""An answer about a past time equals the answer that a server gave at that time."""

import asyncio
import json
import random
from datetime import timedelta
from operator import itemgetter
from urllib.parse import urlencode

import asyncpg
import pytest

from tests.support.changing_warehouse import DATASTORES, NAMESPACE, START, register_datastores, requests_of
from tests.support.events import at, event
from tests.support.server import Server

# Times before any input, while runs are under way, and between the days' inputs.
TIMES = [START + timedelta(days=day, hours=hours) for day, hours in ((0, 0), (2, 2.5), (5, 12), (8, 2.4))]
# The options to try on each route, besides none at all.
OPTIONS = {
    "/assets": [
        {"q": "p"},
        {"q": "m", "datastore": "mart"},
        {"sort": "links"},
        {"missing": "true"},
        {"tier": 1},
        {"owner": "ana"},
        {"feeds_tier_1": "true"},
        {"namespace": NAMESPACE, "name": "mart.s.v"},
    ],
    "/assets/{id}/graph": [{"depth": 9, "fields": "true"}],
    "/assets/{id}/impact": [{"field": "x"}],
    "/assets/{id}/trace": [{"field": "x", "evidence": "true"}],
    "/connections": [{"fields": "true", "datastore": "raw"}],
    "/coverage": [{"tier": "1"}],
    "/datastores/{name}/map": [{"depth": 3}],
    "/datastores/{name}/map/connections": [{"depth": 3}],
    "/gaps": [{"datastore": "mart"}],
    "/jobs/{id}/graph": [{"depth": 9}],
    "/ranking": [{"sort": "tier_1"}, {"unowned": "true"}],
    "/runs": [{"state": "RUNNING"}, {"state": "COMPLETE", "limit": 2}, {"state": "FAIL"}],
}
COUNTS = ("containers", "without_lineage", "with_field_lineage", "unowned", "history_only", "unmanaged")
LEFT_OUT = {"as_of"}


def routes_with_as_of(server):
    document = server.send("GET", "/openapi.json", prefix="")[1]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            body = document["components"]["schemas"].get(body.get("$ref", "").rpartition("/")[2], body)
            if "as_of" in {*(one["name"] for one in operation.get("parameters", ())), *body.get("properties", ())}:
                yield method.upper(), path.removeprefix("/api/v1")


def questions(server, rng):
    """Yield (method, path, options) for each route, about some of the things that the server knows."""

    def some(items, count):
        return rng.sample(items, min(count, len(items)))

    # Ids depend on how the input fell into batches, so the samples are taken in order of name.
    assets = sorted(server.items("/assets"), key=itemgetter("namespace", "name"))
    place = {asset["id"]: index for index, asset in enumerate(assets)}
    connections = server.get("/connections")["connections"]
    connections.sort(key=lambda connection: (place[connection["upstream"]], place[connection["downstream"]]))
    runs = server.items("/runs")
    path_values = {
        "/assets/{id}": [{"id": asset["id"]} for asset in some(assets, 4)],
        "/runs/{id}": [{"id": run["id"]} for run in runs[:3]],
        "/jobs/{id}": [{"id": job["id"]} for job in some(server.items("/jobs"), 3)],
        "/connections/{id}": [{"id": one["id"]} for one in some(connections, 4)],
        "/datastores/{name}": [
            {"name": name, "other": other} for name, other in zip(DATASTORES, ("mart", "raw"), strict=True)
        ],
        "/coverage/{count}": [{"count": count} for count in COUNTS],
    }
    required = {
        "/lookup": [{"name": name} for name in ("s.v", "scratch", "sales", "mart.s.m1.x")],
        "/fields": [{"tag": "pii"}, *({"asset": asset["id"]} for asset in assets[:2])],
        "/badges": [{"assets": ",".join(asset["id"] for asset in assets) or "1"}],
        "/search": [{"q": words} for words in ("m1", "v.x", "mart", "pii")],
        "/assets/{id}/compare": [{"field": "x", "other_field": "y"}],
    }
    for method, route in routes_with_as_of(server):
        for values in next((values for start, values in path_values.items() if route.startswith(start)), [{}]):
            for options in required.get(route) or [{}, *(OPTIONS.get(route, ()) if method == "GET" else ())]:
                yield method, route.format(**values), options


def ask(server, method, path, options, as_of=None):
    options = options | ({"as_of": as_of.isoformat()} if as_of else {})
    status, answer = (
        server.send("GET", f"{path}?{urlencode(options)}") if method == "GET" else server.send(method, path, options)
    )
    assert status in (200, 404, 409), (path, options, answer, server.output)
    return without(answer, LEFT_OUT) if status == 200 else status


def without(value, keys):
    if isinstance(value, dict):
        return {key: without(item, keys) for key, item in value.items() if key not in keys}
    return [without(item, keys) for item in value] if isinstance(value, list) else value


def differences(expected, actual, where=""):
    if isinstance(expected, dict) and isinstance(actual, dict) and expected.keys() == actual.keys():
        for key in expected:
            yield from differences(expected[key], actual[key], f"{where}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif expected != actual:
        yield f"{where} was {json.dumps(expected)[:300]}, not {json.dumps(actual)[:300]}"


async def copy_name_ids(source, target):
    """Give each name the same id on both servers, so that answers can be compared whole, even in their order."""
    reader, writer = [await asyncpg.connect(server.database_url) for server in (source, target)]
    columns = ["id", "hash", "namespace", "name", "match_key", "datastore"]
    rows = await reader.fetch(f"SELECT {', '.join(columns)} FROM name")
    await writer.copy_records_to_table("name", records=rows, columns=columns)
    await writer.execute("SELECT setval(pg_get_serial_sequence('name', 'id'), max(id)) FROM name")
    await reader.close()
    await writer.close()


@pytest.mark.slow
def test_each_route_answers_as_a_server_did_that_had_only_the_input_until_then(new_database):
    rng, requests = random.Random(1), requests_of(1)
    with Server(database_url=new_database()) as early, Server(database_url=new_database()) as late:
        for server in (early, late):
            register_datastores(server)
        recorded, unsent = [], list(requests)
        for time in TIMES:
            while unsent[0].time <= time:
                early.write(*unsent.pop(0)[1:])
            early.settle()
            # Lateness depends on the clock, which only `as_of` can set back.
            recorded += [
                (question, time, ask(early, *question, time if question[1].endswith("/root-cause") else None))
                for question in questions(early, rng)
            ]
        asyncio.run(copy_name_ids(early, late))
        for request in rng.sample(requests, len(requests)):
            late.write(*request[1:])
        late.settle()
        wrong = [
            f"{time:%d %H:%M} {question}: {difference}"
            for question, time, answer in recorded
            for difference in differences(answer, ask(late, *question, time))
        ]
    assert len(recorded) > 75 * len(TIMES)
    assert not wrong, "\n".join(wrong)


def test_an_asset_or_run_that_came_later_is_not_found(hw, t, me):
    hw.emit(event([t("a")], [t("b")], job=me, minute=10))
    asset, (run,) = hw.asset(t("b")), hw.items("/runs", job=me)
    for path in (f"/assets/{asset['id']}?", f"/runs/{run['id']}?", f"/lookup?name={asset['namespace']}/d.s.b&"):
        status, problem = hw.send("GET", f"{path}as_of={at(9)}")
        assert (status, "2026-03-01T10:09" in problem["detail"]) == (404, True)
        assert hw.send("GET", f"{path}as_of={at(10)}")[0] == 200


def test_a_run_under_way_has_only_the_datasets_that_it_had_named(hw, t, me):
    run = {"job": me, "run": me}
    hw.emit(event([t("a")], [], "START", **run), event([t("a"), t("b")], [t("c")], minute=10, **run))
    (then,) = hw.items("/runs", job=me, as_of=at(5))
    assert (then["state"], then["inputs"], then["outputs"]) == ("RUNNING", [hw.asset(t("a"))["id"]], [])
    assert hw.about(t("c"), "writes", as_of=at(5))["items"] == []


def test_commands_find_an_asset_that_has_since_been_retired(hw, me):
    def publish(minute, *names):
        assets = [{"namespace": f"tableau://{me}", "name": f"{me}{name}", "type": "dashboard"} for name in names]
        hw.write("PUT", f"/publications/bi/{me}", {"assets": assets, "time": at(minute)})

    publish(0, "old")
    publish(10, "new")
    hw.settle()
    found = json.loads(hw.cli("search", me, "--as-of", at(5), "--json").stdout)["items"]
    assert [asset["name"] for asset in found] == [f"{me}old"]
    assert f"{me}old" in hw.cli("relationships", f"{me}old", "--as-of", at(5)).stdout


@pytest.mark.slow
def test_a_prune_changes_neither_lateness_nor_a_run_that_was_under_way(fresh, t):
    for hour in range(8):
        run = {"job": "load", "run": f"run {hour}"}
        fresh.emit(
            *(
                event([t("a")], [t("b")], state, minute=60 * hour + lag, **run)
                for state, lag in (("START", 0), ("COMPLETE", 10))
            )
        )
    fresh.emit(event([t("a")], [t("b")], job="load", minute=800), event([t("b")], [t("c")]))

    def answers():
        (cause,) = fresh.about(t("c"), "root-cause", as_of=at(700))["items"]
        run = fresh.get(f"/assets/{fresh.asset(t('b'))['id']}", as_of=at(185))["last_run"]
        return cause["detail"], run["run_id"], run["state"], run["ended_at"]

    expected = "It is usually written every 60 minutes, and has not been for 4 hours.", "run 3", "RUNNING", None
    assert answers() == expected
    fresh.write("POST", "/prune", {"before": "2026-03-02T00:00:00Z"})
    assert len(fresh.items("/runs", job="load")) < 9
    assert answers() == expected
