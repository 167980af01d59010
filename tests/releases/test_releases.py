"""What each release stored still opens, and what it offered still works."""

import copy
import json
from pathlib import Path

import pytest

from headwater.backend.api import openapi
from headwater.backend.api.app import PREFIX
from headwater.backend.api.routes import ENDPOINTS
from headwater.backend.store.migrate import schema
from tests.releases import interface, routes
from tests.support.catalog import CATALOG, execute
from tests.support.server import Server, headwater
from tests.support.sql_views import assert_views_agree

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/database.zip"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def read(release, name):
    return json.loads((release / name).read_text("utf-8"))


def shaped_as(old, new):
    """An answer less the keys that it has gained."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: shaped_as(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(shaped_as, old, new))
    return new


def without_known_faults(release, answers):
    """Leave out what 0.1.0 answered wrongly: it gave today's assets and today's `last_seen`, whatever the time."""
    for path, old in answers.items():
        if release.name == "0.1.0" and "as_of=" in path:
            old["assets"] = [{key: one[key] for key in ("id", "namespace", "name")} for one in old["assets"]]
            old["connections"] = [{key: one[key] for key in one if key != "last_seen"} for one in old["connections"]]
    return answers


def assert_answers(server, answers):
    server.get("/incidents")  # This waits for the graph, and then for the review of incidents.
    for path, old in answers.items():
        assert shaped_as(old, server.write("GET", path)) == old, path


@each_release
async def test_its_database_opens_whole_and_goes_on(release, new_database):
    stored, url = read(release, "database.json"), new_database()
    answers = without_known_faults(release, stored["answers"])
    result = headwater("restore", release / "database.zip", "--database-url", url)
    assert result.returncode == 0, result.stderr
    assert await execute(url, "SELECT", CATALOG) == await execute(new_database(), schema(), CATALOG)
    await execute(url, "UPDATE upload_part SET received_at = now()")  # An unfinished upload is discarded after a day.
    with Server(database_url=url) as server:
        assert server.send("GET", "/assets")[0] == 401
        server.key = stored["key"]
        assert_answers(server, answers)
        assert server.get("/failed-work")["items"] == []
        assert assert_views_agree(server)["column_lineage"]
        assets = (server.get(f"/assets/{asset['id']}") for asset in server.items("/assets"))
        tagged = next(asset for asset in assets if asset["tags"])
        assert tagged["id"] in [asset["id"] for asset in server.items("/assets", tag=tagged["tags"][0])]
        del answers["/audit"]  # which the rest adds to
        for request in stored["requests"]:
            server.write(*request)
        assert_answers(server, answers)
        server.write("POST", "/rebuild")
        assert_answers(server, answers)
        send_again_and_purge(server, stored["requests"])
        del answers["/keys"]
        assert_answers(server, answers)
        last_part = {"assets": [], "part": {"upload": "u", "number": 2, "of": 2}}
        assert server.write("PUT", "/publications/catalog/parts", last_part)["in_effect"]


def send_again_and_purge(server, requests):
    """Send everything again with another key, which says that each statement failed, and then purge that key."""
    key = server.write("POST", "/keys", {"name": "trial", "role": "producer"})["key"]
    for method, path, body in requests:
        failed = {"statements": [row | {"failed": True} for row in body["statements"]]} if "history" in path else body
        assert server.send(method, path, failed, {"Authorization": f"Bearer {key}"})[0] == 200
    assert server.write("POST", "/purge", {"sent_by": "trial"})["shared"] > 10


@each_release
def test_its_routes_are_honoured(release):
    today = json.loads(json.dumps(openapi.document(ENDPOINTS, PREFIX)))
    assert list(routes.broken(read(release, "openapi.json"), today)) == []


@each_release
def test_its_commands_settings_and_python_names_are_honoured(release):
    assert list(interface.broken(read(release, "interface.json"), interface.interface())) == []


def parameter(document, name):
    return next(one for one in document["paths"]["/api/v1/assets"]["get"]["parameters"] if one["name"] == name)


def named(document, name):
    return document["components"]["schemas"][name]


def require_a_new_key(document):
    named(document, "Statement")["properties"]["new"] = {}
    named(document, "Statement")["required"].append("new")


CHANGES = {
    "/api/v1/gaps is gone": lambda d: d["paths"].pop("/api/v1/gaps"),
    "role viewer is refused": lambda d: d["paths"]["/api/v1/gaps"]["get"].update(description="Roles: admin."),
    "q is gone": lambda d: parameter(d, "q").update(name="search"),
    "q is now needed": lambda d: parameter(d, "q").update(required=True),
    "q has a tighter maxLength": lambda d: parameter(d, "q")["schema"].update(maxLength=5),
    "limit has a tighter minimum": lambda d: parameter(d, "limit")["schema"].update(minimum=2),
    "limit has another default": lambda d: parameter(d, "limit")["schema"].update(default=7),
    "no longer takes ('string', 'links')": lambda d: parameter(d, "sort")["schema"].update(enum=["name"]),
    "statements.[].new is now needed": require_a_new_key,
    "assets.[].owners is gone": lambda d: named(d, "Asset")["properties"].pop("owners"),
    "assets.[].name may now be missing": lambda d: named(d, "Asset")["required"].remove("name"),
    "assets.[].id may now be integer": lambda d: named(d, "Asset")["properties"].update(id={"type": "integer"}),
}


@pytest.mark.parametrize("fault", CHANGES)
def test_a_break_of_a_route_is_noticed(fault):
    changed = copy.deepcopy(old := read(RELEASES[0], "openapi.json"))
    CHANGES[fault](changed)
    assert any(found.endswith(fault) for found in routes.broken(old, changed))


def test_an_addition_is_no_break():
    changed = copy.deepcopy(old := read(RELEASES[0], "openapi.json"))
    named(changed, "Asset")["properties"]["new"] = named(changed, "Statement")["properties"]["new"] = {}
    parameter(changed, "sort")["schema"]["enum"].append("name")
    parameter(changed, "limit")["schema"]["maximum"] += 1
    assert list(routes.broken(old, changed)) == []


def test_a_break_of_a_command_is_noticed():
    old = {"serve": {"--port": False, "--demo": False}, "load": {}}
    new = {"serve": {"--port": True, "--host": False}, "sync": {"--config": True}}
    assert list(interface.broken(old, new)) == ["serve: --demo is gone", "serve: --port is now needed", "load is gone"]
