import re

import pytest
from playwright.sync_api import expect

from tests.support.events import dataset, derived, event, schema
from tests.support.server import field_pairs, sources

EDITS = re.compile("Add (up|down)stream|Exclude|Delete|Edit|Register|Sync now|Undo")


def test_a_manager_adds_and_deletes_connections_of_tables_and_fields(visit, server, t, me):
    server.emit(event([t("a")], [t("b", schema=schema("total"))]), event([t(f"{me}_other")], []))
    app = visit(server, "manager")
    app.open_asset(t("b"))
    app.button("Add upstream").click()
    app.search("Find the upstream asset", f"{me}_other").get_by_role("option").click()
    app.page.get_by_label("Note").fill("Copied by hand")
    app.button("Add connection").click()
    expect(app.edge(f"d.s.{me}_other", "d.s.b")).to_have_text("manual")
    expect(app.section("Evidence")).to_contain_text(re.compile("Added by the-manager.*Copied by hand"))
    app.button("Delete manual connection").click()
    app.button("Delete", app.dialog).click()
    app.expect_cards("a b")

    app.button("Fields of d.s.b").click()
    app.button("total").click()
    app.button("Add downstream", app.panel).click()
    app.button("Name a dataset that Headwater has not seen").click()
    for label, text in {"Namespace": f"s3://{me}", "Name": "out.csv", "Field of the downstream asset": "sum"}.items():
        app.dialog.get_by_label(label, exact=True).fill(text)
    app.button("Add connection").click()
    expect(app.card("out.csv")).to_contain_text("sum")
    (made,) = server.connections(f"s3://{me}").values()
    assert (sources(made), field_pairs(made)) == ({"manual"}, {("total", "sum")})
    app.button("Delete total → sum").click()
    app.button("Delete", app.dialog).click()
    expect(app.section("Field connections")).to_have_count(0)
    expect(app.card("out.csv")).to_have_count(0)


@pytest.mark.slow
def test_a_mistyped_field_is_refused_and_a_delete_takes_one_persons_evidence(visit, server, t, me):
    server.emit(event([t(f"{me}_a", schema=schema("amount"))], []), event([], [t("b", schema=schema("total"))]))
    server.write("POST", "/connections", {"upstream": t(f"{me}_a"), "downstream": t("b")})
    app = visit(server, "manager")
    app.open_asset(t("b"))
    app.button("Add upstream").click()
    app.search("Find the upstream asset", f"{me}_a").get_by_role("option").click()
    app.dialog.get_by_label("Field of b", exact=True).fill("total")
    app.dialog.get_by_label("Field of the upstream asset").fill("amuont")
    app.button("Add connection").click()
    expect(app.dialog).to_contain_text("the nearest are amount")
    app.dialog.get_by_label("Field of the upstream asset").fill("amount")
    app.button("Add connection").click()
    expect(app.section("Evidence")).to_contain_text("Added by the-manager")
    app.button("Delete manual connection").click()
    app.dialog.get_by_label("Added by").select_option("the-manager")
    app.button("Delete", app.dialog).click()
    expect(app.dialog).to_have_count(0)
    (left,) = server.connections(me).values()
    assert (sources(left), field_pairs(left)) == ({"manual"}, set())


@pytest.mark.slow
def test_a_wrong_connection_is_excluded_with_a_reason_and_can_come_back(visit, server, t, me, pg):
    server.emit(event([t("a")], [derived(t("b"), x=[(t("a"), "x")], y=[(t("a"), "y")])]))
    app = visit(server, "manager")
    app.open_asset(t("b"))
    app.edge("d.s.a", "d.s.b").click()
    for button in ("Exclude y → y", "Exclude as wrong"):
        app.button(button).click()
        app.page.get_by_label("Reason").fill(f"{me} {button}")
        app.button("Exclude", app.dialog).click()
        expect(app.button(button)).to_have_count(0)
    app.expect_cards("b")
    app.link("Exclusions").click()
    row = app.page.get_by_role("row").filter(has_text=f"{me} Exclude as wrong")
    app.button("Undo", row).click()
    expect(row).to_have_count(0)
    assert field_pairs(server.connections(pg)["d.s.a", "d.s.b"]) == {("x", "x")}


def test_tier_and_owners_are_edited_and_a_refused_edit_says_why(app, server, t, connect):
    connect("a>b")
    app.open_asset(t("b"), "/details")
    app.button("Edit tier and owners").click()
    app.dialog.get_by_label("Tier").fill("2")
    app.dialog.get_by_label("Owners").fill("x" * 501)
    app.button("Save").click()
    expect(app.dialog.get_by_role("alert")).to_have_text("this can have at most 500 characters")
    app.dialog.get_by_label("Owners").fill("ops@example.com, bi@example.com")
    app.button("Save").click()
    expect(app.page.locator(".page-head")).to_contain_text("Tier 2")
    assert sorted(server.asset(t("b"))["owners"]) == ["bi@example.com", "ops@example.com"]


@pytest.mark.slow
def test_an_admin_registers_a_datastore_in_one_step_from_a_dashed_card(app, server, t, me):
    server.emit(event([dataset(f"s3://{me}", "feed.csv")], [t("b")]))
    app.open_asset(t("b"))
    app.button("feed.csv").click()
    app.button("Register datastore", app.panel).click()
    app.button("Register").click()
    expect(app.card("feed.csv")).to_have_css("outline-style", "solid")
    app.link("Datastores").click()
    row = app.page.get_by_role("row", name=me)
    expect(row).to_contain_text("Never synced")
    app.button("Sync now", row).click()
    expect(row).to_contain_text("Waiting for its agent")


def test_a_viewer_signs_in_with_a_key_and_sees_no_way_to_edit(visit, server, t, me, pg):
    server.write("POST", "/connections", {"upstream": t("a"), "downstream": t("b")})
    key = server.write("POST", "/keys", {"name": me, "role": "viewer"})["key"]
    app = visit(server)
    app.open_asset(t("b"))
    for given, refusal in (("wrong", "unknown or revoked"), (server.keys["producer"], "role producer"), (key, None)):
        app.page.get_by_label("API key").fill(given)
        app.button("Sign in").click()
        if refusal:
            expect(app.page.get_by_role("alert")).to_contain_text(refusal)
    views = [
        (app.button("d.s.a"), app.panel.get_by_text("Namespace")),
        (app.edge("d.s.a", "d.s.b"), app.section("Evidence")),
        (app.link("Details"), app.section("About")),
        (app.link("Datastores"), app.link("shop")),
    ]
    for opener, shown in views:
        opener.click()
        expect(shown).to_be_visible()
        expect(app.page.get_by_role("button", name=EDITS)).to_have_count(0)
    server.write("DELETE", f"/keys/{me}")
    expect(app.page.get_by_role("alert")).to_contain_text("revoked")
    expect(app.page.get_by_label("API key")).to_be_visible()


def test_signing_out_forgets_the_key(app):
    app.open("/coverage")
    app.button("Sign out").click()
    expect(app.page.get_by_label("API key")).to_be_visible()
    assert app.page.evaluate("localStorage.length + sessionStorage.length") == 0
