"""A read about many assets is answered by another process, and the caller cannot tell."""

import os
import signal
from contextlib import closing
from http.client import HTTPConnection

import pytest

from headwater.backend.query.long_reads import MAX_SHORT_READ_ASSETS
from tests.support.events import dataset
from tests.support.processes import descendants, is_running, until
from tests.support.server import Server

pytestmark = pytest.mark.slow
PG, READERS = "postgres://long:5432", MAX_SHORT_READ_ASSETS + 1


def children(server):
    return descendants(server.process.pid, "long_reads")


def test_long_reads_go_to_a_child_that_holds_up_nothing_and_is_replaced_if_it_dies(new_database):
    with Server(database_url=new_database()) as server:
        server.register("dw", PG)
        hub = dataset(PG, "d.s.hub")
        readers = [dataset(PG, f"d.s.t{number}") | {"inputs": [hub]} for number in range(READERS)]
        server.write("PUT", "/publications/catalog/c", {"assets": readers})
        route = f"/assets/{server.asset(hub)['id']}"
        assert len(server.get(f"{route}/graph")["assets"]) == 1000 and not children(server)

        assert len(server.get(f"{route}/impact")["items"]) == READERS
        (child,) = children(server)
        assert len(server.write("POST", f"{route}/impact", {"limit": READERS - 1})["items"]) == READERS - 1
        status, headers, text = server.exchange("GET", "/assets?format=csv")
        assert (status, text.count(b"\n"), len(headers.get_all("Content-Disposition"))) == (200, READERS + 2, 1)
        assert server.send("GET", "/datastores/nowhere/map")[0] == 404
        server.write("POST", "/connections", {"upstream": hub, "downstream": dataset(PG, "d.s.new")})
        assert server.get("/ranking")["items"][0]["downstream"] == READERS + 1

        os.kill(child, signal.SIGSTOP)
        with closing(HTTPConnection("127.0.0.1", server.port)) as waiting:
            waiting.request("GET", "/api/v1/coverage")
            assert server.get(route)["downstream_count"] == READERS + 1
            os.kill(child, signal.SIGKILL)
            assert waiting.getresponse().status in (200, 503)  # It is 200 if the request had yet to be passed on.
        until(lambda: not is_running(child))
        assert server.get("/coverage")["containers"] == READERS + 2
        (child,) = children(server)

        server.key = server.write("POST", "/keys", {"name": "root", "role": "admin"})["key"]
        assert server.send("GET", "/coverage")[0] == 200
        assert server.send("GET", "/coverage", headers={"Authorization": "Bearer wrong"})[0] == 401
    assert not is_running(child)
