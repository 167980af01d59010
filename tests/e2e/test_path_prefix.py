"""The web app, the API and the clients under /lineage/, behind real proxies that keep or remove the prefix."""

import json
import re
from pathlib import Path
from urllib.parse import quote, urljoin

import httpx
import pytest
from marquez_client import MarquezClient
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import DatasetEvent, StaticDataset
from playwright.sync_api import expect

from headwater.client import Client
from headwater.scan import Scan, Table
from tests.support import proxies
from tests.support.events import at, derived, event
from tests.support.live_postgres import PASSWORD, LivePostgres
from tests.support.processes import until
from tests.support.server import Server, free_port
from tests.support.syncing import write_config
from tests.web.app import App
from tests.web.browser import new_page

pytestmark = pytest.mark.timeout(1200)

GUIDE = (Path(__file__).parents[2] / "docs/how-to/run-behind-a-proxy.md").read_text()


def documented(language, server):
    """Return the guide's configuration for a proxy, with the port of `server`."""
    return re.search(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)[1].replace(":8750", f":{server.port}")


@pytest.fixture(scope="module", params=["nginx", "nginx removing the prefix", "Caddy", "Caddy removing the prefix"])
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def server(kind, new_database, tmp_path_factory):
    """A server whose `url` is its public address. Its own methods, such as `emit`, do not go through the proxy."""
    port, folder = free_port(), tmp_path_factory.mktemp("proxy")
    url = f"http://127.0.0.1:{port}/lineage"
    with Server("--public-url", f"{url}/", database_url=new_database()) as server:
        server.key = until(lambda: re.search(r"hw_\S+\n", server.output))[0].strip()
        if kind.startswith("nginx"):
            location = documented("nginx", server)
            if "removing" in kind:
                location = location.replace(f"{server.url};", f"{server.url}/;")
            proxy = proxies.nginx(proxies.system_nginx(), folder, port, location)
        else:
            removing = f"handle_path /lineage/* {{\nreverse_proxy 127.0.0.1:{server.port}\n}}"
            proxy = proxies.caddy(folder, port, removing if "removing" in kind else documented("caddyfile", server))
        server.url = url
        with proxy:
            yield server


def test_the_web_app_never_leaves_the_prefix(server, browser, t, me, pg):
    server.register(me, pg)
    server.emit(event([t("a")], [derived(t("b"), id=[(t("a"), "id")])]), event([t("b")], [t("c")]))
    app = App(page := new_page(browser))  # it records any request outside `server.url`
    app.server = server
    page.on("response", lambda response: response.status in (200, 304, 401) or app.errors.append(response.url))
    app.open_asset(t("b"))
    deep_link = page.url
    page.get_by_label("API key").fill(server.key)
    app.button("Sign in").click()
    app.expect_cards("a b c")
    assert page.workers and page.url == deep_link
    assert page.evaluate("document.fonts.load('12px \"Inter Variable\"').then(fonts => fonts.length)")
    assert app.download("Export as a picture").startswith(b"\x89PNG")
    app.card("d.s.a").click()
    expect(page).to_have_url(re.compile(re.escape(deep_link) + r"\?.+"))
    app.link("Impact").first.click()
    page.reload()
    assert b"d.s.c" in app.download("CSV")
    app.search("Search everything", "d.s.c").get_by_role("option").first.click()
    expect(page).to_have_url(f"{server.url}/assets/{server.asset(t('c'))['id']}")
    page.go_back()
    expect(app.button("CSV")).to_be_visible()
    for section in ("Assets", "Datastores", "Coverage", "Activity", "Exclusions", "Headwater"):
        app.link(section, page.get_by_role("banner")).click()
        page.reload()
        expect(page.locator("main h1")).to_be_visible()
        expect(page.locator(".loading")).to_have_count(0)
        for address in page.locator("a[href]").evaluate_all("links => links.map(link => link.href)"):
            assert address.startswith(f"{server.url}/") and "/lineage/lineage" not in address
    assert app.errors == []
    page.context.close()


def test_the_api_describes_and_serves_itself_under_the_prefix(server, kind, t, pg):
    server.emit(event([t("a")], [t("b")]))
    server.settle()
    with httpx.Client(headers={"Authorization": f"Bearer {server.key}"}, trust_env=False, timeout=120) as caller:
        document = caller.get(address := f"{server.url}/openapi.json").json()
        base = urljoin(address, document["servers"][0]["url"])
        assert "/api/v1/status" in document["paths"] and caller.get(f"{base}/api/v1/status").json()["role"] == "admin"
        assert "headwater_pending" in caller.get(f"{server.url}/metrics").text
        advised = re.search(r"events go to (\S+),", caller.post(f"{server.url}/events").json()["detail"])[1]
        large = event([t("a")], [t("b")], run_facets={"notes": {"text": "many words " * 200_000}})
        assert caller.post(urljoin(address, advised), json=large).status_code == 200
        assert caller.get(f"{server.url}/api/v1/status", headers={"Authorization": ""}).status_code == 401
        # The guide says that nginx, when it removes the prefix, breaks the names that have a slash.
        response = caller.get(f"{server.url}/marquez/api/v1/namespaces/{quote(pg, safe='')}/datasets/d.s.b")
        assert response.is_success == (kind != "nginx removing the prefix")
    namespaces = MarquezClient(f"{server.url}/marquez", api_key=server.key).list_namespaces(limit=1000)["namespaces"]
    assert pg in [namespace["name"] for namespace in namespaces]


def test_the_openlineage_client_works_with_the_address_that_the_server_prints(server, t, pg, monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_URL", until(lambda: re.search(r"OPENLINEAGE_URL=(\S+)\n", server.output))[1])
    monkeypatch.setenv("OPENLINEAGE_API_KEY", server.key)
    transport = json.loads(re.search(r"TRANSPORT='(.*)'", server.output)[1])
    transport["auth"] = {"type": "api_key", "apiKey": server.key}
    for name, client in (("a", OpenLineageClient()), ("b", OpenLineageClient(config={"transport": transport}))):
        client.emit(DatasetEvent(eventTime=at(0), dataset=StaticDataset(pg, f"d.s.{name}")))
        assert server.find(t(name))


@pytest.mark.parametrize("ending", ["", "/", "/api/v1"])
def test_commands_and_the_python_apis_work_with_any_form_of_the_address(server, t, me, pg, ending):
    url = server.url + ending
    with Client(url, server.key) as client:
        client.send_events([event([t("a")], [t(me)])])
    with Scan(me, url=url, key=server.key, wait=60) as scan:
        scan.read(Table(pg, f"d.s.{me}"))
    assert server.items("/runs", job=me)
    result = server.cli("search", me, "--url", url)
    assert result.returncode == 0 and f"d.s.{me}" in result.stdout, result.stderr


def test_the_agent_syncs_through_the_proxy(server, me, tmp_path, tmp_path_factory):
    with LivePostgres(tmp_path_factory.mktemp("warehouse")) as warehouse:
        warehouse.create(me)
        entry = {"name": me, "type": "postgres", "host": "127.0.0.1", "port": warehouse.port}
        entry |= {"database": me, "user": me, "password": {"env": "PASSWORD"}, "logs": warehouse.logs}
        assert warehouse.run(me, "CREATE TABLE a (id int)", "CREATE VIEW b AS SELECT id FROM a") == []
        result = server.cli("sync", "--config", write_config(tmp_path, entry), env={"PASSWORD": PASSWORD})
    assert result.returncode == 0, result.stdout + result.stderr
    assert (f"{me}.public.a", f"{me}.public.b") in server.connections(f":{warehouse.port}")
