"""Incidents and schema changes in the web app."""

import pytest
from playwright.sync_api import expect

from tests.support.events import at, event, schema


@pytest.mark.slow
def test_an_incident_leads_to_its_tier_1_assets_and_to_the_change_behind_it(app, server, t, me):
    error = {"errorMessage": {"message": "<img src=x onerror=alert(1)>", "programmingLanguage": "sql"}}
    server.emit(
        event([], [t("a", schema=schema("id", "note"))]),
        event([], [t("a", schema=schema("id"))], minute=1),
        event([t("a")], [t("b")], "FAIL", job=me, minute=2, run_facets=error),
        event([t("b")], [t("c")]),
    )
    server.write("PATCH", f"/assets/{server.asset(t('c'))['id']}", {"tier": 1, "owners": ["finance"]})
    (incident,) = server.items("/incidents", asset=server.asset(t("b"))["id"])
    main = app.page.locator("main")
    app.open_asset(t("b"), "/timeline")
    expect(main).to_contain_text(f"The last run of {me} failed: <img src=x onerror=alert(1)>.")
    app.link(f"Incident {incident['id']}").click()
    expect(app.section("Tier 1 assets at risk")).to_contain_text("finance")
    app.open("/incidents?state=closed&reason=failed")
    expect(app.page.get_by_label("State")).to_have_value("closed")
    expect(main).not_to_contain_text("Loading")
    expect(app.link(f"Incident {incident['id']}")).to_have_count(0)
    app.open_asset(t("b"), f"/root-cause?as_of={at(3)}")
    expect(app.section("Changes in the last week, nearest first")).to_contain_text("noteremoved")
    app.open_asset(t("a"), "/timeline?show=schema")
    expect(app.page.get_by_role("list", name="Timeline")).to_contain_text("removednote")
