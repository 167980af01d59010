"""Usage and unused tables in the web app."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.events import dataset, event


def test_reads_show_on_an_asset_and_in_its_impact_and_an_unread_table_is_listed(app, server, t, me, pg):
    user, now = "<b>ana</b>", datetime.now(UTC)
    first, last = ((now - timedelta(days=days)).isoformat() for days in (100, 1))
    server.register(me, pg)
    server.inventory(me, {"d.s.a": "id net", "d.s.idle": "id"}, time=first)
    server.history(me, *({"sql": "select net from d.s.a", "time": time} for time in (first, last)), user=user)
    app.open_asset(t("a"), "/usage")
    expect(app.section("By user")).to_contain_text(f"{user}2")
    expect(app.section("By field")).to_contain_text("No query read id.")
    app.page.get_by_label("Period").select_option("30")
    expect(app.section("By user")).to_contain_text(f"{user}1")
    app.open_asset(t("a"), "/impact")
    expect(app.page.locator("main")).to_contain_text(f"{user}1")
    app.open(f"/unused?datastore={me}")
    expect(app.page.locator("tbody").first.locator("tr")).to_contain_text(["d.s.idle"])
    expect(app.section("How far reads are known")).to_contain_text(first[:10])


@pytest.mark.slow
def test_the_counts_that_qualify_unused_tables_open_their_lists(app, server, t, me, pg):
    first, last = ((datetime.now(UTC) - timedelta(days=days)).isoformat() for days in (100, 1))
    server.register(me, pg)
    server.inventory(me, {"d.s.a": "id", "d.s.idle": "id", "d.s.exported": "id"}, time=first)
    server.history(me, *({"sql": "select id from d.s.a", "time": time} for time in (first, last)))
    server.history(me, "insert into d.s.a select id from ((", time=last)
    server.emit(event([t("exported")], [dataset(f"s3://{me}", "out")], eventTime=last))
    app.open(f"/unused?datastore={me}")
    names = app.page.locator("tbody .asset-name")
    expect(names).to_have_text(["d.s.idle"])
    app.link("1 table").click()
    expect(names).to_have_text(["d.s.exported"])
    assert "d.s.exported" in app.download("CSV").decode()
    app.link("Back to the unused tables").click()
    gaps = app.page.locator(".note", has_text="Gaps in").get_by_role("link")
    total = int(gaps.inner_text().split()[0])
    gaps.click()
    expect(app.page.locator("tbody tr", has_text=me)).to_contain_text(["d.s.a"])
    expect(names).to_have_count(total)
