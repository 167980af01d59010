"""Every page of the app's router, with each of its tabs and dialogs, is accessible and fits a phone."""

import re
from pathlib import Path
from pprint import pformat
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.events import dataset, event

WEB = Path(__file__).parents[2] / "web"
PHONE, LAPTOP = {"width": 390, "height": 800}, {"width": 1440, "height": 800}
FIND_VIOLATIONS = """async contrast => {
    const options = {resultTypes: ["violations"], preload: false, rules: {"color-contrast": {enabled: contrast}}};
    const {violations} = await axe.run(document.querySelector("dialog[open]") ?? document, options);
    return violations
        .filter(({impact}) => impact === "serious" || impact === "critical")
        .map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 200)}`);
}"""
FIND_OVERFLOWS = """() => [...document.querySelectorAll("html, .scroller, .table, .top-bar, .page-head, dialog")]
    .filter(one => innerWidth < 640 || !one.matches(".table"))
    .filter(one => one.scrollWidth > one.clientWidth + 1)
    .map(one => `${one.className || one.tagName} scrolls sideways`)"""


@pytest.fixture
def addresses(server, shop, t, me):
    """One address for each route. A route with a new kind of parameter fails here until it has an example."""
    server.emit(event([shop("raw.orders"), dataset(f"kafka://{me}:9092", "in")], [t("b")], "FAIL", job=me))
    (incident,) = server.items("/incidents", asset=server.asset(t("b"))["id"])
    examples = {
        "asset": server.asset(shop("analytics.fct_orders"))["id"],
        "datastore": "shop",
        "incident": incident["id"],
        "job": server.get("/jobs", name="shop_daily")["items"][0]["id"],
        "run": incident["run"]["id"],
    }
    routes = re.findall(r'^  "(/[^"]*)":', (WEB / "src/shell/routes.tsx").read_text(), re.MULTILINE)
    assert len(routes) > 15
    return [re.sub(r":(\w+)", lambda name: examples[name[1]], route.removesuffix("/*")) for route in routes]


class Inspector:
    """Moves through the app without loading it again, and collects what is wrong with each view."""

    def __init__(self, app, contrast):
        self.page, self.contrast, self.problems = app.page, contrast, {}
        app.open("/tools")
        self.page.evaluate((WEB / "node_modules/axe-core/axe.min.js").read_text())

    def go(self, address):
        self.page.evaluate("address => history.pushState(null, '', address)", address)
        self.page.evaluate("new Promise(requestAnimationFrame)")
        self.inspect(address)

    def inspect(self, view):
        expect(self.page.locator("main > *").first).to_be_visible()
        expect(self.page.locator('.loading, [aria-busy="true"]')).to_have_count(0)
        errors = self.page.locator(".failure").all_text_contents()
        if found := errors + self.page.evaluate(FIND_OVERFLOWS) + self.page.evaluate(FIND_VIOLATIONS, self.contrast):
            self.problems[view] = found

    def inspect_dialogs(self, view, buttons):
        for button in buttons:
            button.click()
            expect(self.page.locator("dialog[open]")).to_be_visible()
            self.inspect(f"{view}: {self.page.locator('dialog h2').text_content()}")
            self.page.locator("dialog").get_by_role("button", name="Cancel").click()


@pytest.fixture
def screen(app):
    """`screen(size, theme)` changes the shared tab for one test."""
    before = app.page.viewport_size

    def change(size, theme):
        app.page.set_viewport_size(size)
        app.page.emulate_media(color_scheme=theme)

    yield change
    change(before, "light")


def test_every_route_is_accessible_and_fits_a_phone(app, addresses, screen):
    screen(PHONE, "light")
    inspector = Inspector(app, contrast=False)
    for address in addresses:
        inspector.go(address)
    assert not inspector.problems, pformat(inspector.problems, width=300)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("size", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_every_tab_and_dialog_is_accessible_in_both_themes(app, server, shop, addresses, screen, size, theme):
    screen(size, theme)
    inspector, seen, opened = Inspector(app, contrast=True), set(), set()
    asset = f"/assets/{server.asset(shop('analytics.fct_orders'))['id']}"
    connection = server.about(shop("analytics.fct_orders"), "graph")["connections"][0]["id"]
    addresses += [f"{asset}?field=amount_paid", f"{asset}/trace?field=amount_paid", f"{asset}?connection={connection}"]
    addresses += ["/search?q=orders", "/nowhere"]
    addresses += [f"/datastores/shop?asset={asset.rpartition('/')[2]}", "/manage/publications?publisher=dbt/shop"]
    for address in addresses:
        if address in seen:
            continue
        seen.add(address)
        inspector.go(address)
        if "?" not in address:
            addresses += app.page.locator(".tabs a").evaluate_all("tabs => tabs.map(tab => tab.getAttribute('href'))")
        buttons = app.page.locator('[aria-haspopup="dialog"]:not([inert] *):visible')
        # Each row of a list has the same dialogs, so one of each is enough.
        by_text = dict(zip(buttons.all_text_contents(), buttons.all(), strict=True))
        inspector.inspect_dialogs(address, by_text.values())
        opened.update((address, text) for text in by_text)
    app.search("Search", "orders").get_by_role("option").first.wait_for()
    inspector.inspect("search results")
    app.page.evaluate("localStorage.clear()")
    app.page.get_by_label("API key").wait_for()
    inspector.inspect("signing in")
    assert not inspector.problems, pformat(inspector.problems, width=300)
    assert len(seen) > 35 and len(opened) > 15


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("size", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_drawings_and_their_panels_are_accessible_and_have_room(app, server, shop, t, pg, screen, size, theme):
    screen(size, theme)
    server.emit(event([shop("raw.orders")], [t("b")]))
    asset, other = server.asset(shop("analytics.fct_orders"))["id"], quote(pg, safe="")
    inspector = Inspector(app, contrast=True)
    for address in (
        f"/assets/{asset}?field=amount_paid",
        f"/assets/{asset}?card={asset}&fields={asset}&impact=1&jobs=1",
        f"/assets/{asset}?compare=2020-01-01&list=differences",
        f"/datastores/shop?partner=downstream+namespace:{other}",
        f"/datastores/shop?flow=home+to+downstream+namespace:{other}",
        f"/datastores/shop/between/{other}?view.list=routes",
        f"/datastores/shop/lineage?view.list=group.{asset}",
    ):
        inspector.go(address)
        panel, canvas = app.panel.bounding_box(), app.canvas.bounding_box()
        assert min(panel["width"], canvas["width"]) > 380 and canvas["height"] > 180, address
    assert inspector.problems == {}


def test_search_and_the_menu_work_on_a_phone(app, screen):
    screen(PHONE, "light")
    app.open("/runs?as_of=2100-01-01")
    results = app.search("Search", "fct_orders")
    assert app.page.get_by_role("combobox", name="Search").bounding_box()["width"] > 100
    expect(results.get_by_role("option").first).to_be_in_viewport(ratio=1)
    app.page.keyboard.press("Escape")
    app.button("Menu").click()
    app.link("Datastores").click()
    expect(app.page.get_by_role("heading", level=1)).to_have_text("Datastores")
    expect(app.link("Coverage")).to_be_hidden()
