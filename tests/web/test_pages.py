import re

import pytest
from playwright.sync_api import expect

from tests.support.events import dataset, derived, event

MARKUP = "<img src=x onerror=alert(1)>&amp;100%"


@pytest.mark.slow
def test_an_empty_open_server_explains_how_to_send_lineage(fresh, visit, t):
    app = visit(fresh)
    app.open("/")
    expect(app.page.locator("pre").first).to_contain_text(f'"url":"{fresh.url}"')
    for page, text in {"Datastores": "No datastore is registered", "Coverage": "no containers"}.items():
        app.link(page).click()
        expect(app.page.locator("main")).to_contain_text(text)
    app.link("Headwater").click()
    fresh.emit(event([t("a")], [t("b")]))
    expect(app.section("Most links")).to_contain_text("d.s.a")


def test_search_finds_assets_and_fields_from_the_keyboard(app):
    app.open("/")
    expect(app.section("Most links")).to_be_visible()
    app.page.keyboard.press("/")
    app.page.keyboard.type("fct_orders amount_paid")
    expect(app.page.get_by_role("option").first).to_contain_text("shop.analytics.fct_orders.amount_paid")
    app.page.keyboard.press("Enter")
    expect(app.section("Where it comes from")).to_be_visible()
    app.search("Search everything", "order").get_by_role("option", name="See all results").click()
    expect(app.page.locator("tbody tr").first).to_contain_text("order")


def test_coverage_charts_each_datastore_and_lists_what_is_behind_its_counts(app, server, me, pg):
    server.register(me, pg)
    server.inventory(me, {"d.s.a": "x", "d.s.b": "x", "d.s.c": "x", "d.s.alone": "x"}, {"d.s.b": "select x from d.s.a"})
    server.history(me, "insert into d.s.c select * from d.s.unknown")
    app.open("/coverage")
    bar = app.section("By datastore").get_by_role("listitem").filter(has_text=me)
    expect(bar).to_contain_text("80% of 5")
    expect(bar.get_by_role("img")).to_have_accessible_name("Field lineage: 1, Table lineage only: 3, No lineage: 1")
    app.link(me, bar).click()
    lists = app.section("Behind the counts")
    expect(lists.get_by_role("listitem")).to_have_text([re.compile("unknown schema.*d.s.c.*To close it")])
    app.link("Unowned 5").click()
    expect(lists.locator("tbody tr")).to_have_count(5)
    app.link("No lineage 1").click()
    expect(lists.locator("tbody .asset-name")).to_have_text(["d.s.alone"])


def test_events_show_what_arrived_and_why_something_was_refused(app, server, t, me):
    assert server.send("POST", "/lineage", event([], [], job=f"{me}-bad", eventTime="soon"))[0] == 422
    server.emit(event([t("a")], [t("b")], job=me, eventTime=server.get("/datastores/shop")["created_at"]))
    app.open("/events")
    expect(app.section("Refused").get_by_role("row", name=me)).to_contain_text("eventTime")
    app.section("Stored").get_by_text(me).click()
    expect(app.page.locator("pre")).to_contain_text('"name": "d.s.b"')
    app.link("Jobs").click()
    app.page.get_by_label("Filter by name").fill(me)
    app.link(me).click()
    expect(app.page.get_by_role("heading", level=1)).to_have_text(me)


def test_a_name_with_markup_stays_text_under_a_strict_policy(app, server, me):
    namespace, store = f"kafka://{me}:9092", f"{me} {MARKUP}?#"
    server.register(store, namespace)
    source = dataset(namespace, MARKUP)
    server.emit(event([source], [derived(dataset(namespace, "b"), **{MARKUP: [(source, MARKUP)]})], job=MARKUP))
    app.open("/datastores")
    app.link(store).click()
    app.link("2 of 2 topics have lineage").click()
    app.button(f"Fields of {MARKUP}").click()
    app.card(MARKUP).locator(".field-row").click()
    expect(app.panel.get_by_role("heading").first).to_have_text(f"{MARKUP}.{MARKUP}")
    assert app.download("Export as a picture").startswith(b"\x89PNG")
    app.link("Impact").click()
    expect(app.page.get_by_role("row").last).to_contain_text(MARKUP)
    expect(app.page).to_have_title(f"{MARKUP} · Headwater")
    expect(app.page.locator("main img")).to_have_count(0)
    policy = app.page.reload().headers["content-security-policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy


def test_a_failed_request_shows_its_reason_and_a_retry(app, t, connect):
    connect("a>b")
    busy = {"status": 503, "json": {"detail": "the database is unavailable"}}
    app.page.route("**/status", lambda route: route.abort())
    app.page.route("**/graph?*", lambda route: route.fulfill(**busy))
    app.open_asset(t("b"))
    for pattern, reason in {"**/status": "did not answer", "**/graph?*": "the database is unavailable"}.items():
        expect(app.page.get_by_role("alert")).to_contain_text(reason)
        app.page.unroute(pattern)
        app.button("Retry").click()
    app.expect_cards("a b")
    app.open("/assets/0")
    expect(app.page.get_by_role("alert")).to_contain_text("no asset has the id")


@pytest.mark.slow
def test_a_table_with_3000_readers_is_drawn_in_parts_up_to_500_cards_at_once(app, server, t):
    server.emit(event([t("hub")], [t(f"r{number}") for number in range(3000)]))
    app.open_asset(t("hub"))
    expect(app.cards).to_have_count(31)
    expect(app.canvas).to_contain_text("Showing 30 of 3,000 directly downstream")
    app.page.get_by_label("Show 2,970 more downstream of d.s.hub").click()
    expect(app.cards).to_have_count(61)
    app.page.get_by_label("Show all downstream of d.s.hub").click()
    expect(app.canvas).to_contain_text("Showing 500 of 3,000")
    assert app.cards.count() < 50  # only the visible cards are rendered
    app.button("d.s.hub").click()
    expect(app.panel).to_contain_text("3,000 downstream")
    app.page.locator(".tabs").get_by_text("Impact").click()
    expect(app.page.locator("tbody tr")).to_have_count(100)
    app.page.get_by_label("Filter by name or owner").fill("r2999")
    expect(app.page.locator("tbody .asset-name")).to_have_text(["d.s.r2999"])
