"""Single sign-on in Chromium, through real nginx with TLS, to two servers that take turns under /lineage/."""

import html
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support import proxies
from tests.support.events import event
from tests.support.identity_provider import MockProvider
from tests.support.processes import until
from tests.support.server import Server, free_port, headwater
from tests.web.app import App
from tests.web.browser import new_page

pytestmark = [
    pytest.mark.timeout(1200),
    pytest.mark.filterwarnings("ignore::authlib.deprecate.AuthlibDeprecationWarning"),
]

SIGN_IN = "Sign in with single sign-on"


def self_signed_certificate(folder):
    """Create a certificate, and return the nginx directives that use it."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out certificate.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return f"ssl_certificate {folder}/certificate.pem; ssl_certificate_key {folder}/key.pem;"


@pytest.fixture(scope="module")
def site(new_database, tmp_path_factory):
    """The provider is at 127.0.0.1 and Headwater at localhost, so the browser treats them as different sites."""
    folder, port, other_port, database = tmp_path_factory.mktemp("site"), free_port(), free_port(), new_database()
    url, tls = f"https://localhost:{port}/lineage", self_signed_certificate(folder)
    with ExitStack() as stack:
        provider = stack.enter_context(MockProvider())
        flags = provider.register(url, folder)
        first = stack.enter_context(Server(*flags, "--workers", 2, database_url=database))
        second = stack.enter_context(Server(*flags, database_url=database))
        first.key = second.key = until(lambda: re.search(r"hw_\S+\n", first.output))[0].strip()
        upstream = f"upstream servers {{ server 127.0.0.1:{first.port}; server 127.0.0.1:{second.port}; }}"
        location = "location /lineage/ { proxy_pass http://servers; }"
        other_site = f"server {{ listen 127.0.0.1:{other_port} ssl; default_type text/html; return 200 'Elsewhere'; }}"
        stack.enter_context(
            proxies.nginx(proxies.system_nginx(), folder, port, location, f"{tls} {upstream} {other_site}", tls=True)
        )
        yield SimpleNamespace(
            url=url, flags=flags, provider=provider, server=first, servers=(first, second), other_port=other_port
        )


@pytest.fixture
def app(site, browser):
    app = App(new_page(browser, ignore_https_errors=True))
    script_errors = []
    app.page.on("pageerror", lambda error: script_errors.append(error))
    yield app
    app.page.context.close()
    site.provider.reset()
    assert script_errors == []


def sign_in(app, subject):
    app.link(SIGN_IN).click()
    app.page.get_by_placeholder("sub").fill(subject)
    app.button("Authorize").click()


def test_a_person_signs_in_at_a_deep_link_edits_under_their_name_and_signs_out(app, site, t, me):
    page, server = app.page, site.server
    server.emit(event([t("a")], [t("b")]))
    page.goto(deep_link := f"{site.url}/assets/{server.asset(t('b'))['id']}/details?as=%2F+x")
    sign_in(app, site.provider.add_user(me, groups=["Data Stewards"]))
    expect(page.get_by_role("banner")).to_contain_text(f"{me}@example.commanager")
    assert page.url == deep_link
    (cookie,) = page.context.cookies()
    assert [cookie[name] for name in ("httpOnly", "secure", "sameSite", "path")] == [True, True, "Lax", "/lineage"]
    assert page.evaluate("document.cookie") == ""

    app.button("Edit tier and owners").click()
    app.dialog.get_by_label("Tier").fill("1")
    app.button("Save", app.dialog).click()
    expect(app.dialog).to_have_count(0)
    assert server.asset(t("b"))["tier"] == 1
    assert server.items("/audit")[0]["actor"] == f"{me}@example.com (SSO)"

    def statuses():
        headers = {"Cookie": f"{cookie['name']}={cookie['value']}", "Authorization": ""}
        return {each.send("GET", "/assets", headers=headers)[0] for each in site.servers * 5}

    assert statuses() == {200}
    app.button("Sign out").click()
    expect(app.link(SIGN_IN)).to_be_visible()
    expect(page.get_by_role("status")).to_have_count(0)
    assert statuses() == {401} and page.context.cookies() == []


def test_a_restored_backup_has_no_sessions(app, site, new_database, tmp_path, me):
    app.page.goto(site.url)
    sign_in(app, site.provider.add_user(me, groups=["staff"]))
    expect(app.button("Sign out")).to_be_visible()
    restored = new_database()
    for command, database in (("backup", site.server.database_url), ("restore", restored)):
        assert headwater(command, tmp_path / "backup.zip", "--database-url", database).returncode == 0
    (cookie,) = app.page.context.cookies()
    with Server(*site.flags, database_url=restored) as server:
        assert server.send("GET", "/status", headers={"Cookie": f"{cookie['name']}={cookie['value']}"})[0] == 401


def test_a_provider_that_hangs_delays_only_the_sign_in(site, new_database, t):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(1) as thread:
        issuer = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with Server(*site.flags, "--oidc-issuer", issuer, database_url=new_database()) as server:
            server.key = until(lambda: re.search(r"hw_\S+\n", server.output))[0].strip()
            signing_in = thread.submit(server.exchange, "GET", "/auth/sign-in", prefix="")
            with silent.accept()[0]:
                server.emit(event([t("a")], [t("b")]))
                assert not signing_in.done()
                assert signing_in.result()[1]["Location"].endswith("sign_in_failure=provider_down")


@pytest.mark.parametrize(
    ("groups", "claim_changes", "message"),
    [
        (["visitors"], {}, "has no role"),
        (["platform"], {"iss": "https://other.example"}, "could not accept"),
        (["platform"], {"aud": "another-client"}, "could not accept"),
        (["platform"], {"exp": 1_000_000_000}, "could not accept"),
    ],
)
def test_a_failed_sign_in_is_explained_and_can_be_tried_again(app, site, me, groups, claim_changes, message):
    site.provider.claim_changes = claim_changes
    app.page.goto(address := f"{site.url}/assets?q=orders")
    sign_in(app, site.provider.add_user(me, groups=groups))
    expect(app.page.get_by_role("alert")).to_contain_text(message)
    assert app.page.context.cookies() == []
    site.provider.reset()
    sign_in(app, site.provider.add_user(me, groups=["staff"]))
    expect(app.button("Sign out")).to_be_visible()
    assert app.page.url == address


def test_while_the_provider_is_down_the_page_says_so_and_a_key_still_signs_in(app, site):
    site.provider.is_down = True
    app.page.goto(site.url)
    app.link(SIGN_IN).click()
    expect(app.page.get_by_role("alert")).to_contain_text("not answering")
    app.page.get_by_text("Use an API key").click()
    app.page.get_by_label("API key").fill(site.server.key)
    with app.page.expect_response("**/revision"):  # the page asks again every few seconds, and must keep its state
        pass
    expect(app.page.get_by_role("alert")).to_contain_text("not answering")
    app.button("Sign in").click()
    expect(app.page.get_by_role("banner").get_by_role("link", name="admin")).to_be_visible()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"], ids=["another site", "the same site on another port"])
def test_a_page_elsewhere_can_neither_use_nor_end_the_session(app, site, me, host):
    page = app.page
    page.goto(site.url)
    sign_in(app, site.provider.add_user(me, groups=["platform"]))
    expect(app.button("Sign out")).to_be_visible()
    body = '{"role": "admin", "name": "forged=key"}'
    name, value = map(html.escape, body.split("="))  # a text/plain form joins these with "=", which makes the JSON
    for path in ("/api/v1/keys", "/auth/sign-out"):
        url = site.url + path
        # SameSite withholds the cookie from another site. From another port it is sent, and the Origin is refused.
        status = 401 if (host, path) == ("127.0.0.1", "/api/v1/keys") else 403
        page.goto(f"https://{host}:{site.other_port}/")
        with page.expect_response(url) as response:
            options = {"method": "POST", "body": body, "mode": "no-cors", "credentials": "include"}
            page.evaluate("([url, options]) => { fetch(url, options).catch(() => {}) }", [url, options])
        assert response.value.status == status
        fields = f'<input name="{name}" value="{value}"><button>Send</button>'
        page.set_content(f'<form action="{url}" method="post" enctype="text/plain">{fields}</form>')
        app.button("Send").click()
        expect(page.locator("body")).to_contain_text(f'"status":{status}')
    assert [key["name"] for key in site.server.items("/keys")] == ["admin"]
    page.goto(site.url)
    expect(app.button("Sign out")).to_be_visible()


@pytest.mark.parametrize("auth_method", ["none", "client_secret_post"])
def test_an_open_page_says_when_its_session_expires(app, site, new_database, tmp_path, me, auth_method):
    """This server has no proxy and no prefix, and is a public client or one that must post its secret."""
    server = Server("--oidc-session-hours", 8 / 3600, database_url=new_database())
    server.flags += site.provider.register(server.url, tmp_path, auth_method)
    site.provider.metadata_changes = {"token_endpoint_auth_methods_supported": [auth_method]}
    with server:
        app.page.goto(address := f"{server.url}/runs?job=nightly")
        sign_in(app, site.provider.add_user(me, groups=["staff"]))
        expect(app.button("Sign out")).to_be_visible()
        expect(app.page.get_by_role("status").filter(has_text="Your session has expired")).to_be_visible()
        sign_in(app, me)
        expect(app.button("Sign out")).to_be_visible()
        assert app.page.url == address


def test_a_new_role_for_a_group_applies_to_current_sessions(app, site, new_database, tmp_path, me):
    server = Server(database_url=new_database())
    server.flags += site.provider.register(server.url, tmp_path)
    with server:
        app.page.goto(server.url)
        sign_in(app, site.provider.add_user(me, groups=["platform", "staff"]))
        expect(app.page.get_by_title("Your role")).to_have_text("admin")
        server.stop()
        server.flags[server.flags.index("platform")] = "another-team"
        server.start()
        app.page.reload()
        expect(app.page.get_by_title("Your role")).to_have_text("viewer")
