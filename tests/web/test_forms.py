"""Forms trim their input, submit once, and put a plain message beside the field at fault."""

import pytest
from playwright.sync_api import expect

from tests.support.events import dataset, event, schema


def test_a_blank_reason_is_refused_at_its_field_and_a_double_click_submits_once(app, server, me, pg):
    server.register(me, pg)
    server.history(me, "insert into d.s.c select * from d.s.unknown")
    app.open(f"/coverage?datastore={me}")
    app.button("Exclude").first.click()
    reason = app.dialog.get_by_label("Reason")
    reason.fill("   ")
    app.button("Exclude", app.dialog).click()
    expect(reason).to_have_accessible_description("This cannot be empty.")
    expect(reason).to_be_focused()
    reason.fill(f" {me} ")
    app.button("Exclude", app.dialog).evaluate("button => { button.click(); button.click(); }")
    expect(app.dialog).to_have_count(0)
    assert [one["reason"] for one in server.items("/exclusions") if me in one["reason"]] == [me]


@pytest.mark.slow
def test_a_name_is_trimmed_and_the_servers_refusal_stands_at_its_field(app, server, t, me, pg):
    server.register(me, pg)
    server.inventory(me, {"d.s.b": "id"})
    server.write("POST", "/connections", {"upstream": dataset(f"sftp://{me}", "drop.csv"), "downstream": t("b")})
    app.open_asset(t("b"))
    app.button("Add upstream").click()
    app.button("Name a dataset that Headwater has not seen").click()
    typed = {"Namespace": f" sftp://{me}", "Name": "drop.csv ", "Field of b": "idd", "Field of the upstream asset": "x"}
    for label, text in typed.items():
        app.dialog.get_by_label(label, exact=True).fill(text)
    app.button("Add connection").click()
    own_field = app.dialog.get_by_label("Field of b")
    expect(own_field).to_have_accessible_description(
        "the asset has no field 'idd'; the nearest are id; its fields are id"
    )
    own_field.fill("id")
    app.button("Add connection").click()
    expect(app.dialog).to_have_count(0)
    assert [one["name"] for one in server.items("/assets", namespace=f"sftp://{me}")] == ["drop.csv"]


@pytest.mark.slow
def test_an_emptied_box_removes_what_a_source_declared_until_it_is_restored(app, server, t):
    server.emit(event([], [t("b", ownership={"owners": [{"name": "ops"}]}, schema=schema("id"))]))
    app.open_asset(t("b"), "/details")
    owners = []
    for change in (lambda: app.dialog.get_by_label("Owners").clear(), app.dialog.get_by_label("Go back to").check):
        app.button("Edit tier and owners").click()
        change()
        app.button("Save").click()
        expect(app.dialog).to_have_count(0)
        owners.append(server.asset(t("b"))["owners"])
    assert owners == [[], ["ops"]]
