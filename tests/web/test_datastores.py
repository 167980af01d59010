import re

import pytest
from playwright.sync_api import expect

from tests.support.events import checked, dataset, derived, event, schema


@pytest.fixture
def ref(me):
    """`ref("gold.a")` is the table `a` in this test's `gold` datastore."""
    return lambda name, **facets: dataset(f"postgres://{me}-{name.split('.')[0]}:5432", f"d.{name}", **facets)


@pytest.fixture
def stores(server, me):
    return lambda names: [server.register(f"{me}-{name}", f"postgres://{me}-{name}:5432") for name in names.split()]


@pytest.mark.slow
def test_the_map_follows_chains_highlights_routes_and_pages_through_many_partners(
    app, server, me, ref, stores, connect
):
    raw, staging, core, gold = stores("raw staging core gold")
    connect("raw.a>staging.a staging.a>core.a staging.b>core.a staging.c>staging.b core.a>gold.a gold.a>gold.b", ref)
    server.emit(
        *(event([ref("core.a")], [dataset(f"s3://{me}-{number}", "out.csv")]) for number in range(7)),
        event([dataset(f"s3://{me}-in", "in.csv")], [ref("raw.a")]),
        event([checked(ref(name), fresh=False) for name in ("staging.a", "core.a", "gold.b")], []),
    )
    app.open(f"/datastores/{core}")
    feeder, consumer = app.card(f"{staging}, upstream"), app.card(f"{gold}, downstream")
    expect(feeder).to_contain_text("2 of 3 tables send data directly")
    expect(consumer).to_contain_text("1 of 2 tables get data directly")
    assert feeder.bounding_box()["x"] < app.card(core).bounding_box()["x"] < consumer.bounding_box()["x"]
    expect(feeder.get_by_label("1 anomaly")).to_be_visible()
    expect(consumer.get_by_label("No anomalies")).to_be_visible()
    expect(app.canvas.locator(".edge-label.red")).to_have_text("2")
    app.button("+ 2 more").click()
    expect(app.card(f"s3://{me}-6, downstream")).to_have_css("outline-style", "dashed")
    app.button(f"Show 1 more upstream of {staging}").click()
    expect(app.card(f"{raw}, upstream")).to_contain_text(f"1 of 1 table via {staging}")
    app.button(f"Show all upstream of {raw}").click()
    expect(app.card(f"s3://{me}-in, upstream")).to_contain_text(f"1 of 1 file via {staging}, {raw}")
    app.button(raw).click()
    app.expect_cards(f"s3://{me}-in {raw} {staging} {core}", among=".highlighted")
    app.page.keyboard.press("Escape")
    app.link(f"Go to {staging}").click()
    expect(app.card(staging)).to_contain_text("This datastore")


def test_a_map_lights_only_real_routes_and_its_counts_open_their_lists(app, server, me, ref, stores, connect):
    a, b, c, q = stores("a b c q")
    connect("a.t>b.one a.t>c.t c.t>b.two b.two>q.t", ref)
    server.emit(event([checked(ref(name), fresh=False) for name in ("b.two", "q.t")], []))
    app.open(f"/datastores/{a}")
    app.search("Find a system, table or field", q).get_by_role("option").click()  # Its card is folded away.
    expect(app.card(f"{q}, downstream")).to_contain_text(f"via {c}, {b}")
    lit = app.canvas.locator(".edge-label.highlighted")
    expect(lit).to_have_count(3)
    expect(app.button(f"1 connection from {a} to {b}")).to_have_class(re.compile("dim"))

    app.page.reload()
    expect(lit).to_have_count(3)
    app.page.keyboard.press("Escape")
    app.button(f"Show 1 more downstream of {b}").click()
    app.card(f"{b}, downstream").get_by_role("button", name="1 anomaly").click()
    app.expect_cards(b, among=".chosen")
    expect(app.section("Anomalies").get_by_role("listitem")).to_have_text(["d.b.twofresh"])
    app.canvas.get_by_role("button", name=f"from {b} to {q}, with anomalies").press("Enter")
    app.button("two → t", app.section("1 connection")).click()
    expect(app.section("Evidence")).to_be_visible()


@pytest.mark.slow
def test_esc_and_back_lead_from_a_datastores_views_to_the_map_as_it_was_left(app, ref, stores, connect):
    a, b, c = stores("a b c")
    connect("a.one>b.two b.two>c.three", ref)
    app.open(f"/datastores/{a}?as_of=2026-03-15")
    app.button(f"Show 1 more downstream of {b}").click()
    app.expect_cards(f"{a} {b} {c}")
    unfolded = app.page.url
    for opener in (app.link("All lineage"), app.card(f"{c}, downstream").get_by_role("link", name="via")):
        for leave in (app.page.go_back, lambda: app.page.keyboard.press("Escape")):
            opener.click()
            app.button("Fields of d.a.one").or_(app.card("d.a.one").locator(".card-linked")).click()
            app.page.reload()
            expect(app.card("d.a.one")).to_contain_text("No fields are known")
            expect(app.page.get_by_label("As of", exact=True)).to_have_value("2026-03-15")
            leave()
            app.expect_cards(f"{a} {b} {c}")
            assert app.page.url == unfolded


def test_a_namespaces_footer_opens_its_own_trails_and_follows_its_registration(app, server, me, ref, stores, connect):
    a, b, c, namesake = stores("a b c files")
    connect("a.t>b.left a.t>c.right a.t>files.decoy", ref)
    server.emit(*(event([ref(name)], [dataset(namesake, "drop")]) for name in ("b.left", "c.right")))
    app.open(f"/datastores/{a}")
    app.button(f"Show 1 more downstream of {b}").click()
    app.canvas.get_by_role("link", name="via").click()
    app.expect_cards("t left right drop")
    trails = app.page.get_by_label("The flow of data")
    expect(trails).to_have_text([a + b + namesake, a + c + namesake])
    app.button("drop").click()
    app.button("Register datastore", app.panel).click()
    app.dialog.get_by_label("Name", exact=True).fill(f"{me}-lake")
    app.button("Register", app.dialog).click()
    expect(trails).to_have_text([f"{a}{b}{me}-lake", f"{a}{c}{me}-lake"])
    app.expect_cards("drop", among=".chosen")


def test_a_footer_opens_the_lineage_between_two_datastores(app, server, me, ref, stores):
    raw, staging, core = stores("raw staging core")
    source, middle = ref("raw.a", schema=schema("id", "unused", "total")), ref("staging.b")
    server.emit(
        event([source], [derived(middle, id=[(source, "id")], total=[(source, "total")], lost=[(source, "unused")])]),
        event([middle], [derived(ref("core.c"), id=[(middle, "id")], total=[(middle, "total")])]),
        event([ref("core.c")], [ref("core.beyond")]),
    )
    app.open(f"/datastores/{core}")
    app.button(f"Show all upstream of {staging}").click()
    app.card(f"{raw}, upstream").get_by_role("link", name="via").click()
    app.expect_cards("a b c")
    expect(app.page.get_by_label("The flow of data").get_by_role("listitem")).to_have_text([raw, staging, core])
    expect(app.canvas.locator(".chevrons")).to_have_count(0)
    app.button(f"2 of 3 fields linked to {core}", app.card("d.raw.a")).click()
    expect(app.card("d.raw.a").locator(".card-rows > *")).to_have_text(["id", "total", "Not linked", "unused"])
    expect(app.search("Find a table or field", "beyond")).to_have_text("Nothing matches.")
    app.edge("d.raw.a", "d.staging.b").click()
    expect(app.section("Evidence")).to_be_visible()
    expect(app.page.get_by_role("button", name="Exclude")).to_have_count(0)
    for _ in ("the panel", "the view"):
        app.page.keyboard.press("Escape")
    expect(app.card(f"{raw}, upstream")).to_be_visible()


@pytest.mark.slow
def test_all_lineage_loads_in_pages_of_groups_and_search_loads_the_rest(app, ref, stores, connect):
    (core,) = stores("core")
    connect(" ".join(f"core.hub>core.r{number:03}" for number in range(128)) + " out.x>core.hub core.y>core.z", ref)
    app.open(f"/datastores/{core}")
    app.link("131 of 131 tables have lineage").click()
    heads = app.canvas.locator(".group-head")
    expect(heads).to_have_text([f"120 of 130 assets129 in {core}Show more", f"2 assets2 in {core}"])
    before, other = (app.card(name).bounding_box()["x"] for name in ("d.core.hub", "d.core.y"))
    box = heads.first.locator(".lucide").bounding_box()
    app.page.mouse.move(box["x"], box["y"] + 5)
    app.page.mouse.down()
    app.page.mouse.move(box["x"] + 100, box["y"] + 5, steps=4)
    app.page.mouse.up()
    assert app.card("d.core.hub").bounding_box()["x"] > before + 50
    assert app.card("d.core.y").bounding_box()["x"] == other
    expect(app.page).to_have_url(re.compile("view.moved="))

    drawn = set(app.canvas.locator(".card-name strong").all_text_contents())
    absent = min({f"r{number:03}" for number in range(128)} - drawn)
    app.page.get_by_role("combobox", name="Find a table").click()
    expect(app.page.get_by_label("Most links").get_by_role("option").first).to_contain_text("d.core.hub")
    expect(app.search("Find a table", "hub").get_by_label("On screen")).to_contain_text("d.core.hub")
    app.search("Find a table", absent).get_by_label("More in this datastore").get_by_role("option").click()
    expect(app.card(f"d.core.{absent}")).to_be_in_viewport()
    expect(heads).to_have_count(2)
    app.button("Show more").press("Enter")
    expect(app.cards).to_have_count(132)
    app.page.reload()
    expect(app.cards).to_have_count(132)
    app.button(f"129 in {core}").press("Enter")
    expect(app.panel.get_by_role("heading")).to_have_text(f"129 assets in {core}")


@pytest.mark.slow
def test_back_and_esc_return_to_the_view_as_it_was_left_or_reload_it(app, me, ref, stores, connect):
    (core,) = stores("core")
    connect("core.a>core.b core.b>core.c", ref)
    app.open(f"/datastores/{core}/lineage")
    app.button("Fields of d.core.a").click()
    app.button("Zoom out").click()
    view = app.canvas.locator(".react-flow__viewport")
    left = view.get_attribute("style")
    opener = app.button("Open the lineage of d.core.c")
    for leave in (app.page.go_back, lambda: app.page.keyboard.press("Escape"), app.page.get_by_text("Back to").click):
        opener.click()
        app.button("Show 1 more upstream of d.core.b").click()
        leave()
        expect(app.page).to_have_url(re.compile(r"/lineage\?view.fields=\d+$"))
        expect(view).to_have_attribute("style", left)
        expect(app.button("Fields of d.core.a")).to_have_attribute("aria-expanded", "true")
        expect(opener).to_be_focused()
    opener.click()
    app.edge("d.core.b", "d.core.c").click()
    app.button("Exclude as wrong").click()
    app.page.keyboard.press("Escape")  # closes only the dialog
    app.button("Exclude as wrong").click()
    app.page.get_by_label("Reason").fill(me)
    app.button("Exclude", app.dialog).click()
    app.expect_cards("c")
    app.page.keyboard.press("Escape")
    app.expect_cards("a b")
