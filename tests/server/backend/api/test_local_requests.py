"""A server with no key refuses what came through a proxy. tests/e2e/test_proxies.py does this with real proxies."""

import http.client
import json
import socket

import psutil
import pytest

from headwater.backend.api.local_requests import check_is_local
from headwater.model.errors import Forbidden

PROXY_HEADERS = [
    "Forwarded",
    "Via",
    "X-Forwarded-For",
    "x-forwarded-host",
    "X-Forwarded-Proto",
    "X-Forwarded-Prefix",
    "X-Real-IP",
    "X-Client-IP",
    "True-Client-IP",
    "CF-Connecting-IP",
    "X-Original-URI",
    "X-Envoy-External-Address",
]


@pytest.mark.parametrize("header", PROXY_HEADERS)
@pytest.mark.parametrize("path", ["/api/v1/status", "/marquez/api/v1/namespaces", "/metrics"])
def test_a_header_that_proxies_add_is_refused_with_the_remedy(hw, header, path):
    status, problem = hw.send("GET", path, headers={header: "127.0.0.1"}, prefix="")
    assert status == 403 and header.lower() in problem["detail"].lower()
    assert f"`headwater key create root --role admin --url {hw.url}`" in problem["detail"]


@pytest.mark.parametrize(
    ("version", "headers", "status"),
    [
        pytest.param("1.0", "Host Connection:close Content-Length Accept", 403, id="nginx 1.22"),
        pytest.param("1.0", "Host Accept Content-Length", 403, id="any HTTP/1.0"),
        pytest.param("1.1", "Host Connection:close Content-Length Accept", 403, id="nginx 1.22 set to HTTP/1.1"),
        pytest.param("1.1", "Host Content-Length Accept", 403, id="nginx 1.31"),
        pytest.param("1.1", "Host Connection:keep-alive Content-Length Accept", 200, id="Chromium"),
        pytest.param("1.1", "Host Accept Content-Length", 200, id="curl"),
    ],
)
def test_a_request_in_the_form_that_nginx_gives_it_is_refused(hw, version, headers, status):
    values = {"Host": "Host:127.0.0.1", "Content-Length": "Content-Length:2", "Accept": "Accept:*/*"}
    lines = [f"POST /api/v1/lineage/batch HTTP/{version}", *(values.get(name, name) for name in headers.split())]
    with socket.create_connection(("127.0.0.1", hw.port)) as connection:
        connection.sendall("\r\n".join([*lines, "", "[]"]).encode())
        response = http.client.HTTPResponse(connection)
        response.begin()
        assert response.status == status, json.load(response)


@pytest.mark.parametrize("path", ["/status", "/assets/0"])
def test_every_answer_tells_nginx_to_send_a_refusal_in_its_place(hw, path):
    status, problem = hw.send("GET", hw.exchange("GET", path)[1]["X-Accel-Redirect"], prefix="")
    assert status == 403 and "headwater key create" in problem["detail"]


def test_a_local_write_with_no_body_is_accepted_in_the_form_that_curl_gives_it(hw):
    with socket.create_connection(("127.0.0.1", hw.port)) as connection:
        connection.sendall(b"DELETE /api/v1/datastores/no-such HTTP/1.1\r\nHost: 127.0.0.1\r\nAccept: */*\r\n\r\n")
        response = http.client.HTTPResponse(connection)
        response.begin()
        assert response.status == 404, json.load(response)


async def test_a_write_with_no_body_from_an_unknown_program_needs_a_header_that_nginx_removes():
    scope = {"http_version": "1.1", "method": "DELETE", "client": ("127.0.0.1", 0), "server": ("127.0.0.1", 8750)}
    with pytest.raises(Forbidden, match="Connection: keep-alive"):
        await check_is_local(scope, {b"host": b"127.0.0.1"}, ())
    await check_is_local(scope, {b"host": b"127.0.0.1", b"connection": b"keep-alive"}, ())


@pytest.mark.parametrize("has_whole_table", [True, False])
async def test_a_writes_program_is_found_in_one_reading_of_the_sockets_where_that_is_allowed(
    monkeypatch, has_whole_table
):
    def deny(*_):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil.Process if has_whole_table else psutil, "net_connections", deny)
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        ends = {"client": client.getsockname(), "server": server.getsockname()}
        scope = {"http_version": "1.1", "method": "DELETE", **ends}
        await check_is_local(scope, {b"host": b"127.0.0.1"}, ())
        monkeypatch.setattr(psutil.Process, "name", lambda _: "nginx")
        with pytest.raises(Forbidden, match="came through the nginx proxy"):
            await check_is_local(scope, {b"host": b"127.0.0.1"}, ())
