"""Every count opens its list, an export holds what is shown, and no page leaves its reader without a next step."""

import csv
import re
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.events import event, parent


def test_impact_counts_filter_the_table_and_the_export_holds_its_rows(app, server, t, connect):
    connect("a>b b>c_x a>d_x c_x>e")
    server.write("PATCH", f"/assets/{server.asset(t('e'))['id']}", {"owners": ["Team_X"], "tier": 1})
    app.open_asset(t("a"), "/impact")

    def expect_rows(*names):
        expect(app.page.locator("tbody .asset-name")).to_have_text([f"d.s.{name}" for name in names])
        rows = list(csv.DictReader(app.download("CSV").decode("utf-8-sig").splitlines()))
        assert [row["asset"] for row in rows] == [f"d.s.{name}" for name in names]
        return rows

    app.page.get_by_label("Filter by name or owner").fill("_x")
    assert expect_rows("e", "d_x", "c_x")[0]["path"] == "d.s.a > d.s.b > d.s.c_x > d.s.e"
    app.link("Read it directly 2").click()
    expect_rows("b", "d_x")
    app.link("Of tier 1 1").click()
    expect_rows("e")
    app.page.go_back()
    expect(app.page.locator("tbody tr")).to_have_count(2)


def test_every_coverage_count_opens_a_list_of_that_length_and_a_gap_shows_its_sql(app, server, me, pg):
    server.register(me, pg)
    server.inventory(me, {"d.s.a": "x", "d.s.b": "x", "d.s.c": "x", "d.s.alone": "x"}, {"d.s.b": "select x from d.s.a"})
    server.history(me, "insert into d.s.c select * from d.s.unknown")
    app.open(f"/coverage?datastore={me}")
    lists = app.section("Behind the counts")
    expect(lists.locator("pre")).to_have_text("insert into d.s.c select * from d.s.unknown")
    expect(app.link(f"the query history of {me}")).to_be_visible()
    for label, rows in {"Table coverage": 4, "Field coverage": 1, "Unowned": 5}.items():
        app.page.locator("a.stat", has_text=label).click()
        expect(lists.locator("tbody tr")).to_have_count(rows)
    for tab in lists.get_by_role("navigation").get_by_role("link").all()[1:]:
        tab.click()
        expect(tab).to_have_attribute("aria-current", "page")
        expect(lists.locator("tbody tr")).to_have_count(int(tab.locator(".badge").inner_text()))


@pytest.mark.slow
def test_an_empty_server_offers_a_sample_and_shows_runs_that_have_no_datasets(fresh, visit):
    app = visit(fresh)
    app.open("/")
    app.button("Send a sample event").click()
    app.link("Connections 1").click()
    expect(app.page.locator("tbody .asset-name")).to_have_text(["shop.orders", "shop.revenue"])
    fresh.write("POST", "/purge", {"namespace": "sample"})
    fresh.emit(event([], [], job="bare"))
    app.open("/")
    expect(app.section("Latest runs")).to_contain_text("bare")
    expect(app.link("Assets 0")).to_be_visible()


def test_an_event_with_an_old_time_is_listed_first_on_arrival(app, server, me):
    server.emit(event([], [], job=me, eventTime="2021-01-01T00:00:00Z"))
    app.open("/events")
    first = app.section("Stored").get_by_role("listitem").first
    expect(first).to_contain_text(me)
    app.page.get_by_label("Order").select_option("time")
    expect(first).not_to_contain_text(me)


@pytest.mark.slow
def test_a_viewer_is_told_who_can_edit_and_what_each_role_may_do(visit, server, shop):
    app = visit(server, "viewer")
    app.open_asset(shop("raw.orders"), "/details")
    app.page.get_by_role("link", name="A manager can edit").click()
    expect(app.page.get_by_role("columnheader", name="viewer (you)")).to_be_visible()
    expect(app.page.get_by_role("row", name="Set tiers")).to_have_accessible_name(re.compile("No No Yes Yes$"))


@pytest.mark.slow
def test_links_keep_the_date_and_pages_answer_for_it(app, server, t, me):
    failure = {"errorMessage": {"message": "Traceback\n" + '  File "x.py"\n' * 400 + "KeyError: 'id'"}}
    server.emit(event([t("a")], [t("b")], job=me), event([], [], "FAIL", job=me, minute=5, run_facets=failure))
    server.write("PATCH", f"/assets/{server.asset(t('b'))['id']}", {"owners": ["ops"]})
    app.open_asset(t("a"), "/impact?as_of=2026-03-01")
    app.page.locator("tbody .asset-name").click()
    app.link("Root cause").click()
    expect(app.section("This asset")).to_contain_text("failed: KeyError: 'id'.")
    expect(app.page.locator(".page-head")).not_to_contain_text("owned by")
    assert app.link(me).get_attribute("href").endswith("?as_of=2026-03-01")
    app.section("This asset").locator('a[href*="/runs/"]').click()
    expect(app.page.locator(".note.bad")).to_have_text("KeyError: 'id'")
    expect(app.page.locator("details", has_text="The whole error")).to_contain_text("Traceback")
    app.page.go_back()
    app.button("Remove the filter As of 2026-03-01").click()
    expect(app.page.locator(".page-head")).to_contain_text("owned by ops")


@pytest.mark.slow
def test_a_run_with_no_start_shows_its_end_and_names_a_parent_that_sent_nothing(app, server, me):
    server.emit(event([], [], job=f"{me}.task", minute=7, run_facets=parent(me, str(uuid.uuid4()))))
    app.open(f"/runs/{server.items('/runs', job=f'{me}.task')[0]['id']}")
    expect(app.page.locator(".facts").first).to_contain_text("StartedNot reportedEnded2026-03-01 10:07:00 UTC")
    expect(app.link(me)).to_be_visible()
    app.link("All runs under it").click()
    expect(app.page.locator("tbody tr")).to_contain_text([f"{me}.task"])


@pytest.mark.slow
def test_back_finds_a_list_with_its_filter_and_where_it_was_scrolled_to(app, server, t, me):
    server.emit(event([], [t(f"{me}_{number:02}") for number in range(60)]))
    app.open(f"/assets?q={me}")
    last = app.page.locator("tbody .asset-name").nth(59)
    last.click()
    expect(app.link("Lineage")).to_be_visible()
    app.page.go_back()
    expect(last).to_be_in_viewport()
    expect(app.page.get_by_label("Filter by name or field")).to_have_value(me)


@pytest.mark.slow
def test_a_long_path_opens_and_an_excluded_gap_still_shows_its_sql(app, server, t, me, pg, connect):
    connect("a>b b>c c>d d>e e>f")
    app.open_asset(t("a"), "/impact?q=s.f")
    app.button("2 others").click()
    expect(app.page.locator(".through")).to_have_text("b → c → d → e")
    server.register(me, pg)
    server.history(me, sql := f"insert into d.s.g select * from d.s.{me}")
    server.write("POST", "/exclusions", {"gap": server.gaps(t("g"))[0]["id"], "reason": me})
    app.open("/exclusions")
    row = app.page.locator("tr").filter(has=app.page.get_by_role("cell", name=me, exact=True))
    row.get_by_text("Its SQL").click()
    expect(row.locator("pre")).to_have_text(sql)
