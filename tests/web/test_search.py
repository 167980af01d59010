"""The search box finds anything from the keyboard."""

import re

from playwright.sync_api import expect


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
