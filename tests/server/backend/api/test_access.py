"""API keys, roles, and access to a server that has no key yet."""

import re
import time
from functools import partial

import asyncpg
import pytest

from headwater.backend.api.marquez import routes as marquez
from headwater.backend.api.routes import ENDPOINTS
from tests.support.server import Server

ROLES = ("producer", "viewer", "manager", "admin")


def allowed_roles(method, path):
    """Return the roles that may call a route. This restates the documented rules, to check each route's own list."""
    if path in ("/status", "/revision", "/datastores", "/datastores/{name}", "/publishers") and method == "GET":
        return set(ROLES)
    if path.startswith(("/keys", "/rebuild", "/prune", "/purge")) or path in ("/datastores", "/datastores/{name}"):
        return {"admin"}
    if path.endswith("/retry"):
        return {"admin"}
    if method == "GET" or path in ("/sql/analyze", "/assets/{id}/impact"):
        return {"viewer", "manager", "admin"}
    sends = path.startswith(("/lineage", "/publications", "/refusals")) or path.endswith(("/history", "/inventory"))
    return (
        {"producer", "admin"} if sends or (method, path) == ("PUT", "/datastores/{name}/sync") else {"manager", "admin"}
    )


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_every_route_allows_its_roles_and_no_other(fresh):
    fresh.key = fresh.write("POST", "/keys", {"name": "first", "role": "admin"})["key"]
    keys = {role: fresh.write("POST", "/keys", {"name": role, "role": role})["key"] for role in ROLES}
    fresh.key = None
    for prefix, endpoint in [
        *(("/api/v1", endpoint) for endpoint in ENDPOINTS),
        *(("", endpoint) for endpoint in marquez.ENDPOINTS),
    ]:
        request = partial(fresh.exchange, endpoint.method, re.sub(r"{[^}]+}", "0", endpoint.path), prefix=prefix)
        statuses = {role: request(headers=bearer(key))[0] for role, key in keys.items()}
        assert {role for role, status in statuses.items() if status != 403} == allowed_roles(
            endpoint.method, endpoint.path.removeprefix(marquez.PREFIX)
        ), endpoint
        assert not {401, 500} & set(statuses.values()), endpoint
        for headers in ({}, bearer("hw_wrong"), {"Authorization": f"Basic {keys['admin']}"}):
            status, response_headers, _ = request(headers=headers)
            assert (status, response_headers["WWW-Authenticate"]) == (401, "Bearer"), endpoint
    assert [fresh.send("GET", path, prefix="")[0] for path in ("/healthz", "/readyz", "/openapi.json", "/metrics")] == [
        200,
        200,
        200,
        401,
    ]


async def test_keys_are_stored_hashed_and_a_revocation_reaches_every_server(fresh):
    fresh.key = fresh.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
    with Server(database_url=fresh.database_url) as other:
        key = fresh.write("POST", "/keys", {"name": "ci/nightly", "role": "viewer"})["key"]
        assert other.send("GET", "/status", headers=bearer(key))[1]["role"] == "viewer"
        assert fresh.send("POST", "/keys", {"name": "ci/nightly", "role": "admin"})[0] == 409
        fresh.write("DELETE", "/keys/ci/nightly")
        assert fresh.send("GET", "/status", headers=bearer(key))[0] == 401
        deadline = time.monotonic() + 30
        while other.send("GET", "/status", headers=bearer(key))[0] != 401:
            assert time.monotonic() < deadline
    connection = await asyncpg.connect(fresh.database_url)
    stored = await connection.fetchval(
        "SELECT (SELECT string_agg(k::text, '') FROM api_key k) || string_agg(a::text, '') FROM audit a"
    )
    await connection.close()
    assert "ci/nightly" in stored and key not in stored and key.encode().hex() not in stored
    assert [(entry["actor"], entry["action"]) for entry in fresh.items("/audit")] == [
        ("root", "key.revoke"),
        ("root", "key.create"),
        ("anonymous", "key.create"),
    ]


def test_revoking_the_last_key_does_not_open_the_server(fresh):
    fresh.key = fresh.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
    fresh.write("DELETE", "/keys/root")
    fresh.key = None
    assert fresh.send("GET", "/status")[0] == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1", "Origin": "http://[::1]:1"}, 200),
        ({"Authorization": "Bearer left-over"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_server_without_keys_answers_only_its_own_machine(hw, headers, status):
    actual_status, response_headers, _ = hw.exchange("GET", "/status", headers=headers)
    assert (actual_status, response_headers["Access-Control-Allow-Origin"]) == (status, None)


def test_a_configured_origin_may_call(new_database):
    with Server("--cors-origin", "https://dash.example", database_url=new_database()) as server:
        status, headers, _ = server.exchange("GET", "/status", headers={"Origin": "https://dash.example"})
        assert (status, headers["Access-Control-Allow-Origin"]) == (200, "https://dash.example")
        assert server.send("GET", "/status", headers={"Origin": "https://other.example"})[0] == 403
        preflight = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        for origin, granted in (("https://dash.example", "https://dash.example"), ("https://other.example", None)):
            headers = server.exchange("OPTIONS", "/connections", headers=preflight | {"Origin": origin})[1]
            assert headers["Access-Control-Allow-Origin"] == granted


def test_without_a_configured_origin_no_cors_header_is_sent_even_with_a_key(fresh):
    fresh.key = fresh.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
    preflight = {"Origin": "https://dash.example", "Access-Control-Request-Method": "GET"}
    for method in ("OPTIONS", "GET"):
        for path in ("/api/v1/status", "/marquez/api/v1/namespaces", "/openapi.json"):
            headers = fresh.exchange(method, path, headers=preflight, prefix="")[1]
            assert not [name for name in headers if name.lower().startswith("access-control")]
