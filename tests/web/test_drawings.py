"""What an asset's drawing claims, keeps in its address, and does when the data changes."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.events import checked, dataset, day, derived, event, schema


def place(locator):
    box = locator.bounding_box()
    return round(box["x"]), round(box["y"]), round(box["width"])


def test_a_copied_link_shows_the_same_cards_fields_and_selection_and_links_keep_the_date(app, server, t):
    a, b, c = t("a"), t("b"), t("c")
    server.emit(event([a], [derived(b, x=[(a, "x")])]), event([b], [derived(c, x=[(b, "x")], y=[(b, "y")])]))
    app.open_asset(c, "?as_of=2026-03-15")
    app.button("Fields of d.s.c").click()
    app.button("x", app.card("d.s.c")).click()
    for name in ("Impact", "Trace"):
        expect(app.link(name, app.panel)).to_have_attribute("href", re.compile("as_of=2026-03-15"))
    app.button("d.s.a").click()  # Only the field's path drew this card.
    app.page.goto(app.page.url)
    app.expect_cards("a b c")
    app.expect_cards("a", among=".chosen")
    expect(app.card("d.s.c").locator(".field-row")).to_have_text(["x", "y"])
    app.link("Open its page", app.panel).click()
    expect(app.page.get_by_label("As of", exact=True)).to_have_value("2026-03-15")
    app.page.go_back()
    app.expect_cards("a", among=".chosen")


def test_a_fields_path_shows_manual_steps_and_tells_similar_names_and_both_directions_apart(app, server, pg):
    raw, landing, hub, out = (dataset(pg, f"d.{name}") for name in ("raw.orders", "landing.orders", "s.hub", "s.out"))
    server.emit(
        event([raw], [derived(hub, id=[(raw, "id")])]),
        event([hub], [derived(out, id=[(hub, "id")])]),
        event([out], [derived(raw, echo=[(out, "id")])]),  # The tables form a cycle, but the fields do not.
    )
    manual = {"upstream": landing, "downstream": hub, "fields": [{"upstream": "id", "downstream": "id"}]}
    server.write("POST", "/connections", manual)
    app.open_asset(hub, "?field=id")
    app.expect_cards("raw.orders landing.orders hub out")
    expect(app.edge("d.landing.orders", "d.s.hub")).to_have_text("manual")
    expect(app.edge("d.landing.orders", "d.s.hub")).to_be_visible()
    inputs = app.section("Where it comes from").get_by_role("button", name="orders")
    expect(inputs).to_have_count(2)
    assert sorted(inputs.all_inner_texts()) == ["landing.orders.id", "raw.orders.id"]
    expect(app.section("Where it goes").locator(".steps strong")).to_have_text([".id", ".echo"])


@pytest.mark.slow
def test_a_long_path_is_fitted_and_cards_out_of_view_are_counted(app, server, t):
    tables = [t(f"t{number}") for number in range(8)]
    server.emit(*(event([up], [derived(down, x=[(up, "x")])]) for up, down in pairwise(tables)))
    app.open_asset(tables[-1], "?field=x")
    expect(app.cards).to_have_count(8)
    for card in app.cards.all():
        expect(card).to_be_in_viewport(ratio=0.99)
    for _ in range(4):
        app.button("Zoom in").click()
    app.page.get_by_role("button", name="cards out of view").click()
    expect(app.card("d.s.t0")).to_be_in_viewport(ratio=0.99)
    expect(app.page.get_by_role("button", name="out of view")).to_have_count(0)


@pytest.mark.slow
def test_a_trace_lists_a_cycle_in_its_place(app, t, connect):
    connect("src>x x>y y>x y>m m>rep")
    app.open_asset(t("rep"), "/trace")
    names = app.page.locator(".steps > li > .row:first-child .asset-name strong")
    expect(names).to_have_text(["rep", "m", "y", "x", "src"])


def test_new_lineage_appears_without_moving_the_selected_card(app, server, t, connect):
    connect("a>b b>c")
    server.emit(event([checked(t("c"), unique__id=False)], []))
    app.open_asset(t("b"))
    app.card("d.s.c").get_by_role("button", name="1 anomaly").click()
    expect(app.panel).to_contain_text("unique on id")
    app.button("Zoom out").click()
    before = place(app.card("d.s.c"))
    connect("p>b q>b r>b b>s b>u")
    app.expect_cards("a b c p q r s u")
    assert place(app.card("d.s.c")) == before
    app.expect_cards("c", among=".chosen")


def test_the_search_finds_a_field_that_no_connection_names(app, server, t):
    server.emit(event([t("a") | {"facets": dataset("", "", schema=schema("lone_id", "lone"))["facets"]}], [t("b")]))
    app.open_asset(t("b"))
    expect(app.search("Find a table or field", "a.lone").get_by_role("option")).to_have_count(2)
    app.page.keyboard.press("Enter")
    expect(app.card("d.s.a").get_by_role("button", pressed=True)).to_have_text("lone")


@pytest.fixture
def rewritten(server, me, pg):
    """On 6 March, b gets another formula, and reads `fresh` in place of `old`. `far` has always fed `fresh`."""
    server.register(me, pg, database="d")
    for number, sql in (
        (0, "create table fresh as select y from far"),
        (0, "create table b as select a.net * 1.19 as gross, old.x as gone from a, old"),
        (5, "create or replace table b as select a.net * 1.21 as gross, fresh.y as come from a, fresh"),
    ):
        server.history(me, sql, database="d", schema="s", time=day(number))


def test_two_dates_are_compared_by_words_and_the_panel_shows_a_formulas_difference(app, t, rewritten):
    app.open_asset(t("b"))
    app.page.get_by_label("Compare with").fill("2026-03-02")
    app.button("Show 1 more upstream of d.s.fresh").click()
    app.page.reload()
    for upstream, words in {
        "a": "~ changed history",
        "fresh": "+ added history",
        "old": "\N{MINUS SIGN} removed history stale",
    }.items():
        expect(app.edge(f"d.s.{upstream}", "d.s.b")).to_have_text(words)
    expect(app.edge("d.s.far", "d.s.fresh")).to_have_text("history")  # It was there, though nothing led from it to b.
    for field, change in {"gross": "changed", "come": "added", "gone": "removed"}.items():
        expect(app.card("d.s.b").get_by_role("button", name=f"{change} {field}")).to_be_visible()
    expect(app.page.get_by_label("Marks of the comparison")).to_have_text(re.compile("added.*removed.*changed"))
    app.button("3 connections and 1 asset differ").click()
    app.button("a → b", app.panel).click()
    differences = app.section("From 2026-03-02 to now")
    expect(differences.locator("del")).to_contain_text("19")
    expect(differences.locator("ins")).to_contain_text("21")
    app.card("d.s.b").get_by_role("button", name="gone").click()
    expect(app.section("Where it comes from")).to_contain_text("old.x")
    app.page.keyboard.press("Escape")
    app.card("d.s.b").get_by_role("button", name="gross").click()
    expect(app.section("History of its formula").locator("ins")).to_contain_text("21")
    app.button("Stop comparing").click()
    expect(app.canvas.locator(".added, .removed, .changed")).to_have_count(0)


@pytest.mark.slow
def test_a_picture_has_the_date_the_notes_and_the_marks_that_the_screen_has(app, t, rewritten):
    app.open_asset(t("b"), "?as_of=2026-03-20&compare=2026-03-02")
    app.expect_cards("a b old fresh")
    # The picture is drawn from an SVG image, whose text can be read where that of a PNG cannot.
    app.page.evaluate(
        """() => {
            const draw = OffscreenCanvasRenderingContext2D.prototype.drawImage;
            OffscreenCanvasRenderingContext2D.prototype.drawImage = function (image, ...rest) {
                const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (c) => c.charCodeAt(0));
                window.pictured = new TextDecoder().decode(bytes).split("</style>")[1].replace(/<[^>]*>/g, "");
                draw.call(this, image, ...rest);
            };
        }"""
    )
    app.download("Export as a picture")
    text = app.page.evaluate("window.pictured")
    for part in (
        "Lineage of d.s.b as of 2026-03-20",
        "From 2026-03-02 to 2026-03-20",
        "\N{MINUS SIGN} removed history",
        "gross",
    ):
        assert part in text
