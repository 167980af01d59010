"""Managing datastores, names, keys, publications and stored input in the web app."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from headwater.backend.api.routes import ENDPOINTS
from tests.support.events import at, dataset, event

# Producers and the agent call these, or they store nothing.
NOT_FOR_PEOPLE = {
    ("POST", "/lineage"),
    ("POST", "/lineage/batch"),
    ("POST", "/refusals"),
    ("POST", "/datastores/{name}/history"),
    ("PUT", "/datastores/{name}/inventory"),
    ("PUT", "/datastores/{name}/sync"),
    ("POST", "/notifications/{rule}"),
    ("PUT", "/notifications/{rule}"),
    ("POST", "/sql/analyze"),
    ("POST", "/assets/{id}/impact"),
}


def test_the_app_calls_every_route_by_which_a_person_manages_something():
    source = "".join(file.read_text() for file in (Path(__file__).parents[2] / "web/src").rglob("*.ts*"))
    called = {(method.upper(), path) for method, path in re.findall(r'write\(\s*"(\w+)",\s*"([^"]+)"', source)}
    writing = {(one.method, one.path.replace(":path", "")) for one in ENDPOINTS if one.method != "GET"}
    assert writing - NOT_FOR_PEOPLE - called == set()


def submit(app, opener, action, values=None, says=None):
    """Open a dialog, fill in the boxes that have these labels, and send it."""
    app.button(opener).click()
    for label, value in (values or {}).items():
        app.dialog.get_by_label(label, exact=True).fill(value)
    if says:
        expect(app.dialog).to_contain_text(says)
    app.button(action, app.dialog).click()
    expect(app.dialog).to_have_count(0)


def test_a_datastore_is_registered_from_a_table_and_then_edited_and_removed(app, server, me):
    namespace, brokers = f"mysql://{me}:3306", f"kafka://{me}1:9092,{me}2:9092"
    server.emit(event([dataset(namespace, "crm.people")], [dataset(namespace, "hr.staff")]))
    app.open_asset(dataset(namespace, "crm.people"), "/details")
    app.button("Register datastore").click()
    expect(app.dialog.get_by_label("Database")).to_have_value("crm")
    app.dialog.get_by_label("Name", exact=True).fill("  ")
    app.button("Register", app.dialog).click()
    expect(app.dialog.get_by_label("Name", exact=True)).to_have_accessible_description("This cannot be empty.")
    app.dialog.get_by_label("Name", exact=True).fill(me)
    app.button("Register", app.dialog).click()
    app.link(me).first.click()
    assert server.asset(dataset(namespace, "hr.staff"))["external"]

    server.write("PUT", f"/datastores/{me}/sync", {"started_at": at(0), "ended_at": at(1), "errors": ["no grant"]})
    app.open(f"/datastores/{me}/details")
    expect(app.section("Last sync")).to_contain_text(re.compile("Failed.*no grant"))
    expect(app.page.locator("main")).not_to_contain_text("Synced")
    submit(app, f"Edit {me}", "Save", {"Namespaces": f"{namespace}, {brokers}", "Database": ""})
    changed = server.get(f"/datastores/{me}")
    assert (changed["namespaces"], changed["database"]) == ([namespace, brokers], None)
    submit(app, f"Remove the datastore {me}", "Remove", says="It has 2 containers")
    expect(app.page.get_by_role("heading", level=1)).to_have_text("Datastores")
    assert server.send("GET", f"/datastores/{me}")[0] == 404


@pytest.mark.slow
def test_history_rules_and_computed_containers_are_managed_on_a_datastores_page(app, server, t, me, pg):
    server.register(me, pg, database="d")
    server.history(me, "insert into d.s.b select x from d.s.a", user="etl")
    app.open(f"/datastores/{me}/details")
    app.button("Edit rules").click()
    app.dialog.get_by_label("Users to exclude").fill("ann\n bob_* ")
    app.dialog.get_by_label("Audit only").check()
    app.button("Save", app.dialog).click()
    expect(app.section("Query history")).to_contain_text("All, except ann, bob_*")
    expect(app.section("Writes that no pipeline reported")).to_contain_text("d.s.a → d.s.b")
    submit(app, "Add computed container", "Save", {"Full name": "d.s.c", "Query": "select x from d.s.a"})
    submit(app, "Edit d.s.c", "Save", {"Query": "select y from d.s.z"})
    expect(app.section("Computed containers").locator("pre")).to_have_text("select y from d.s.z")
    assert set(server.connections(me)) == {("d.s.z", "d.s.c")}
    submit(app, "Retire d.s.c", "Retire")
    expect(app.section("Computed containers")).to_contain_text("It has none")


@pytest.mark.slow
def test_each_kind_of_suggestion_can_be_accepted_and_undone(fresh, visit, t, pg):
    fresh.register("dw", pg)
    keys = [dataset("tool", f"s/{name}") for name in "ab"]
    others = [
        dataset("other", "c"),
        dataset("s3://lake", "x"),
        *(dataset("postgres://pool", f"d.s.{n}") for n in "abc"),
    ]
    fresh.emit(event([*map(t, "abc"), *keys, *others], []))
    app = visit(fresh)
    app.open("/manage")
    submit(app, "Add postgres://pool:5432 to dw", "Add")
    submit(app, "Add this mapping", "Add")
    submit(app, "Add this alias", "Add")
    submit(app, "Register lake", "Register")
    expect(app.section("Suggestions")).to_contain_text("nothing to suggest")
    assert [fresh.asset(ref)["name"] for ref in (keys[0], others[0])] == ["d.s.a", "d.s.c"]
    submit(app, "Remove the alias c", "Remove", says="two assets again")
    submit(
        app,
        "Edit the mapping of {schema}/{table}",
        "Save",
        {"The tool's names": "s/{table}", "The datastore's names": "d.s.{table}"},
    )
    submit(app, "Remove the mapping of s/{table}", "Remove")
    assert fresh.asset(keys[0])["external"] and fresh.asset(others[0])["external"]
    app.link("Exclusions").click()
    submit(app, "Exclude by name", "Exclude", {"Namespace": "tool", "Name": "s/*", "Reason": "old"})
    assert fresh.find(keys[0]) == []


def test_a_key_is_shown_once_keeps_its_scope_and_leaves_a_trail(app, server, me):
    app.open("/manage/keys")
    app.button("Create key").click()
    app.dialog.get_by_label("Name", exact=True).fill(me)
    app.dialog.get_by_label("Role").select_option("producer")
    app.dialog.get_by_label("Limit what it may write to").check()
    app.dialog.get_by_label("Namespaces").fill(f"{me}-*")
    app.button("Create", app.dialog).click()
    secret = app.section("The new key").locator("pre").text_content()
    bearer = {"Authorization": f"Bearer {secret}"}
    assert server.send("POST", "/lineage", event([], [], job=me), bearer)[0] == 403
    app.button("I have copied it").click()
    expect(app.page.get_by_role("row", name=me)).to_contain_text(f"{me}-*")
    expect(app.page.locator("body")).not_to_contain_text(secret)
    submit(app, f"Revoke the key {me}", "Revoke")
    assert server.send("GET", "/status", None, bearer)[0] == 401
    app.link("Audit trail").click()
    expect(app.page.locator("tr", has_text=me)).to_contain_text(["the-adminRevoked a key", "the-adminCreated a key"])


@pytest.mark.slow
def test_the_first_key_does_not_lock_its_maker_out(fresh, visit):
    app = visit(fresh)
    app.open("/manage/keys")
    submit(app, "Create key", "Create", {"Name": "root"}, says="needs no key so far")
    fresh.key = app.section("The new key").locator("pre").text_content()
    expect(app.page.get_by_role("row", name="root")).to_contain_text("admin")
    assert fresh.get("/status")["role"] == "admin"
    app.page.evaluate("sessionStorage.clear()")


@pytest.mark.slow
def test_a_viewer_is_told_who_can_manage_each_thing(visit, server):
    app = visit(server, "viewer")
    for page in ("/manage", "/manage/keys", "/manage/retention", "/manage/publications", "/datastores/shop/details"):
        app.open(page)
        expect(app.page.locator("main")).to_contain_text("An admin can")
        expect(app.page.locator('[aria-haspopup="dialog"], .failure')).to_have_count(0)


@pytest.mark.slow
def test_input_is_retired_erased_pruned_and_rebuilt_only_after_a_question(fresh, visit, t):
    publication = {"assets": [t("p")], "connections": [{"upstream": t("p"), "downstream": t("q")}]}
    fresh.write("PUT", "/publications/catalog/acme/prod", publication)
    fresh.emit(event([t("a")], [t("b")], job="wrong"), event([t("c")], [t("d")], job="right"))
    app = visit(fresh)
    app.open("/manage/publications")
    app.link("acme/prod").click()
    expect(app.page.locator("tbody .asset-name")).to_have_text(["d.s.p"])
    app.page.go_back()
    submit(app, "Retire catalog/acme/prod", "Retire")
    expect(app.page.locator("main")).to_contain_text("Nothing is published")

    app.link("Retention").click()
    app.button("Erase input").click()
    app.dialog.get_by_label("What to erase").select_option("job")
    app.dialog.get_by_label("Job", exact=True).fill("wrong")
    app.button("Count it").click()
    expect(app.dialog).to_contain_text("This erases 1 event.")
    app.dialog.get_by_label("Type the name again").fill("right")
    app.button("Erase", app.dialog).click()
    expect(app.dialog).to_contain_text("This is not the same name.")
    assert len(fresh.connections()) == 2
    app.dialog.get_by_label("Type the name again").fill("wrong")
    app.button("Erase", app.dialog).click()
    expect(app.section("Erase")).to_contain_text("Erased 1 event.")
    submit(app, "Prune old repeats", "Prune", {"Cut-off": "2026-01-01"}, says="cannot be undone")
    expect(app.section("How long input is kept")).to_contain_text("2026-01-01 00:00:00 UTC")
    submit(app, "Rebuild the graph", "Rebuild")
    assert set(fresh.connections()) == {("d.s.c", "d.s.d")}
    assert [entry["action"] for entry in fresh.items("/audit")] == ["rebuild", "prune", "purge"]
