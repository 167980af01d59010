"""Pages follow the server's changes, and move nothing that someone is reading or typing."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.support.events import dataset, event


def next_poll(app):
    with app.page.expect_response("**/revision"):
        pass


def test_a_list_updates_its_rows_in_place_and_new_rows_wait(app, server, me):
    run = str(uuid.uuid4())
    server.emit(event([], [], "START", job=f"{me}.first", run=run))
    app.open(f"/jobs?q={me}")
    rows = app.page.locator("tbody tr")
    expect(rows.get_by_role("img")).to_have_accessible_name("Running")
    place = rows.bounding_box()["y"]
    app.page.get_by_label("Filter by name").focus()
    later = [event([], [], "FAIL", job=f"{me}.first", run=run, minute=1), event([], [], job=f"{me}.second", minute=2)]
    server.write("POST", "/lineage/batch", later)
    expect(app.button("Show 1 new")).to_be_visible()
    expect(rows.get_by_role("img")).to_have_accessible_name("Failed")
    assert rows.bounding_box()["y"] == place
    expect(app.page.get_by_label("Filter by name")).to_be_focused()
    app.button("Show 1 new").click()
    expect(rows).to_contain_text([f"{me}.second", f"{me}.first"])


@pytest.mark.slow
def test_a_download_shows_the_rows_that_were_waiting(app, server, me, t, connect):
    connect("a>first")
    app.open_asset(t("a"), "/impact")
    expect(app.page.locator("tbody tr")).to_have_count(1)
    connect("a>second")
    expect(app.button("Show 1 new")).to_be_visible()
    assert b"second" in app.download("CSV")
    expect(app.page.locator("tbody tr")).to_contain_text(["first", "second"])


@pytest.mark.slow
def test_a_run_page_and_coverage_follow_the_server(app, server, me, pg):
    run = str(uuid.uuid4())
    server.emit(event([], [], "START", job=me, run=run))
    app.open(f"/runs/{server.items('/runs', job=me)[0]['id']}")
    expect(app.page.locator("main .heading").first).to_contain_text("Running")
    server.emit(event([], [], job=me, run=run, minute=1))
    expect(app.page.locator("main .heading").first).to_contain_text("Complete")
    server.register(me, pg)
    app.open(f"/coverage?datastore={me}")
    expect(app.link("All 0")).to_be_visible()
    server.inventory(me, {"d.s.a": "x", "d.s.b": "x"})
    expect(app.link("All 2")).to_be_visible()


@pytest.mark.slow
def test_a_form_keeps_what_was_typed_and_saves_only_that(app, server, t, connect):
    connect("a>b")
    app.open_asset(t("b"), "/details")
    app.button("Edit tier and owners").click()
    app.dialog.get_by_label("Domain").fill("sal")
    server.write("PATCH", f"/assets/{server.asset(t('b'))['id']}", {"owners": ["ops"]})
    expect(app.page.locator(".page-head")).to_contain_text("owned by ops")
    app.page.keyboard.type("es")
    app.button("Save").click()
    expect(app.section("About")).to_contain_text("sales")
    assert server.asset(t("b"))["owners"] == ["ops"]


@pytest.mark.slow
def test_the_sign_in_form_outlasts_the_polls(visit, server):
    app = visit(server)
    app.open("/")
    app.page.get_by_label("API key").fill("hw_half")
    app.page.get_by_label("Stay signed in").uncheck()
    for _ in range(2):
        next_poll(app)
    expect(app.page.get_by_label("API key")).to_have_value("hw_half")
    expect(app.page.get_by_label("Stay signed in")).not_to_be_checked()


@pytest.mark.slow
def test_a_page_stays_while_the_server_is_away_and_catches_up_after(app, server, me):
    app.open(f"/jobs?q={me}")
    expect(app.page.locator("main")).to_contain_text("No job matches")
    app.page.route("**/api/**", lambda route: route.abort())
    expect(app.page.get_by_text("Not up to date")).to_be_visible()
    server.emit(event([], [], job=me))
    app.page.unroute("**/api/**")
    expect(app.link(me)).to_be_visible()
    expect(app.page.get_by_text("Not up to date")).to_have_count(0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("view", "new", "rows"), [("impact", "b>a_new", "tbody tr"), ("trace", "a_new>b", "ol.steps > li")]
)
def test_a_report_keeps_its_rows_and_totals_until_the_reader_asks(app, t, connect, view, new, rows):
    connect("a>b b>c c>d")
    app.open_asset(t("b"), f"/{view}")
    expect(app.page.locator(rows)).to_have_count(2)
    before = app.page.locator(rows).last.bounding_box()
    connect(new)
    expect(app.button("Show 1 new")).to_be_visible()
    assert app.page.locator(rows).last.bounding_box() == before
    app.button("Show 1 new").click()
    expect(app.page.locator(rows)).to_have_count(3)


@pytest.mark.slow
def test_a_new_refusal_waits_above_the_events(app, server, me):
    app.open("/events")
    expect(app.section("Stored")).to_be_visible()
    expect(app.page.locator(".loading")).to_have_count(0)
    place = app.section("Stored").bounding_box()["y"]
    assert server.send("POST", "/lineage", event([], [], job=me, eventTime="yesterday"))[0] >= 400
    expect(app.button("Show 1 new")).to_be_visible()
    assert app.section("Stored").bounding_box()["y"] == place
    app.button("Show 1 new").click()
    expect(app.section("Refused")).to_contain_text(me)


@pytest.mark.slow
def test_a_page_whose_subject_is_removed_no_longer_offers_to_edit_it(app, server, me, pg):
    server.register(me, pg)
    app.open(f"/datastores/{me}/details")
    expect(app.button(f"Edit {me}")).to_be_visible()
    server.write("DELETE", f"/datastores/{me}")
    expect(app.page.locator("main")).to_have_text(f"Not found: no datastore is named '{me}'Search by name")


@pytest.mark.slow
def test_the_lineage_with_a_datastore_that_is_removed_is_no_longer_drawn(app, server, t, me, pg):
    server.register(me, pg)
    server.register(f"{me}_lake", f"s3://{me}")
    server.emit(event([t("a")], [dataset(f"s3://{me}", "out")]))
    app.open(f"/datastores/{me}/between/{me}_lake")
    expect(app.cards).to_have_count(2)
    server.write("DELETE", f"/datastores/{me}_lake")
    expect(app.page.get_by_role("alert")).to_contain_text("Not found")
    expect(app.page.locator("article")).to_have_count(0)
