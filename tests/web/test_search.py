"""The search box finds anything from the keyboard."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.events import day, event


def test_enter_opens_the_best_result_of_any_kind_at_once_and_frees_the_keyboard(app):
    app.open("/roles")
    expect(app.page.get_by_role("heading", level=1)).to_have_text("Roles")
    for text, address in {
        "shop_daily": r"/jobs/\w+$",
        "fct_ordres.amount_paid": r"/assets/\d+\?field=amount_paid$",
        "shop": r"/datastores/shop$",
    }.items():
        app.page.keyboard.press("/")
        app.page.keyboard.type(text)
        app.page.keyboard.press("Enter")
        expect(app.page).to_have_url(re.compile(address))
    options = app.search("Search everything", "custmers").get_by_role("option")
    expect(app.page.get_by_role("listbox")).to_contain_text("These match customers")
    expect(options.first).to_contain_text(".customers")


def test_an_address_that_leads_nowhere_offers_the_search(app):
    app.open("/assets/999999")
    expect(app.page.get_by_role("alert")).to_have_text("Not found: no asset has the id '999999'Search by name")
    app.link("Search by name").click()
    app.page.get_by_label("Name to find").fill("amount")
    expect(app.page.locator("tbody .asset-name").first).to_have_text(re.compile(r"\.amount$"))
    app.open("/datastores/100%")
    expect(app.page.get_by_role("alert")).to_contain_text("no datastore is named '100%'")


@pytest.mark.slow
def test_search_keeps_the_date_and_finds_an_assets_tag(app, server, t, me):
    server.emit(event([], [t(f"{me}_old")], eventTime=day(0)), event([], [t(f"{me}_new")], eventTime=day(2)))
    server.write("PATCH", f"/assets/{server.asset(t(f'{me}_new'))['id']}", {"tags": [f"team={me[::-1]}"]})
    app.open(f"/assets?q={me}&as_of=2026-03-02")
    expect(app.page.locator("tbody .asset-name")).to_have_text([f"d.s.{me}_old"])
    results = app.search("Search everything", me)
    expect(results.get_by_role("option")).to_contain_text([f"{me}_old"])
    expect(results).to_contain_text("As of 2026-03-02")
    expect(results).not_to_contain_text(f"{me}_new")
    app.search("Search everything", me[::-1]).get_by_role("option", name="team=").click()
    expect(app.section("Assets").locator(".asset-name")).to_have_text([f"d.s.{me}_new"])
