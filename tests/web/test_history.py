"""An asset's timeline, a field's history of formulas, and a trace on paper and in a file."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.events import dataset, day, event, schema, task


def load(t, job, rate, number, state="COMPLETE"):
    sql = f"insert into d.s.b (tax) select amount * {rate} from d.s.a"
    return task(sql, [t("a")], t("b"), job, day(number), state)


def test_a_timeline_has_runs_formulas_schemas_and_incidents_in_order(app, server, t, me, pg):
    server.register(me, pg)
    server.emit(*(load(t, me, 0.19, number) for number in range(3)), load(t, me, 0.21, 3), load(t, me, 0.21, 5, "FAIL"))
    server.inventory(me, {"d.s.b": "tax"}, time=day(0), complete=False)
    server.inventory(me, {"d.s.b": "tax note"}, time=day(4), complete=False)
    app.open_asset(t("b"), "/timeline")
    entries = app.page.get_by_role("list", name="Timeline").locator("> li")
    earlier = [f"new formulataxby {me}", "4 runs completed"]
    expect(entries).to_contain_text([f"Failed{me}", re.compile(r"Incident \d+opened"), "addednote", *earlier])
    expect(app.page.locator("main del, main ins")).to_have_text(["0.19", "0.21"])
    app.page.get_by_label("As of").fill(day(3)[:10])
    expect(entries).to_have_count(2)
    app.page.get_by_label("Show", exact=True).select_option("Schema changes")
    expect(app.page.locator("main")).to_contain_text("No schema changes are known")
    app.open_asset(t("b"), "/trace?field=tax")
    expect(app.section("History of its formula")).to_contain_text(f"{day(3)[:10]}")
    expect(app.link(me, app.section("History of its formula"))).to_be_visible()


@pytest.mark.slow
def test_a_timeline_says_where_its_loaded_runs_end(app, server, t, me):
    runs = [event([], [t("b", schema=schema("id", "x" if n else "y"))], job=me, minute=n) for n in range(130)]
    server.write("POST", "/lineage/batch", runs)
    app.open_asset(t("b"), "/timeline")
    entries = app.page.get_by_role("list", name="Timeline").locator("> li").filter(has_not_text="Incident")
    expect(entries).to_contain_text(["100 runs completed", "Show earlier runs", "addedx"])
    app.button("Show earlier runs").click()
    expect(entries).to_contain_text(["128 runs completed", "addedx", "2 runs completed"])
    entries.last.get_by_text("2 runs completed").click()
    expect(entries.last.locator("tbody tr")).to_have_count(2)


@pytest.mark.slow
def test_a_long_trace_prints_whole(app, server, t):
    tables = [t(f"step{number}") for number in range(120)]
    server.write("POST", "/lineage/batch", [event([up], [down]) for up, down in pairwise(tables)])
    app.open_asset(tables[-1], "/trace")
    expect(app.page.locator(".steps > li")).to_have_count(100)
    printed = app.page.pdf()
    # A PDF's text is compressed, but the targets of its links are not.
    linked = set(re.findall(rb"/assets/(\d+)\)", printed))
    assert linked == {item["id"].encode() for item in server.about(tables[-1], "trace")["assets"]}
    assert len(re.findall(rb"/Type /Page\b", printed)) > 3


@pytest.mark.slow
def test_the_auditors_file_has_the_date_and_the_field_on_screen(app, server, t, me):
    server.emit(load(t, me, 0.19, 0), load(t, me, 0.21, 2))
    app.open_asset(t("b"), f"/trace?field=tax&as_of={day(1)[:10]}")
    page = app.download("File for an auditor").decode()
    assert "amount * 0.19" in page and "amount * 0.21" not in page and day(1)[:10] in page


def test_names_that_look_alike_show_their_datastores_and_platforms(app, server, me):
    sources = [dataset(f"{scheme}://{me}:1", "d.s.same") for scheme in ("postgres", "mssql")]
    target = dataset(f"kafka://{me}:1", "out")
    server.emit(event(sources, [target]))
    app.open_asset(target, "/trace")
    names = app.page.locator(".steps > li > .row:first-child .asset-name")
    for namespace, logo in (
        (sources[0]["namespace"], '[title="PostgreSQL"] svg'),
        (sources[1]["namespace"], ".lucide"),
    ):
        expect(names.filter(has_text=f"d.s.same ({namespace})").locator(logo)).to_be_visible()
    expect(names.first).to_have_text("out")
    server.register(me, sources[0]["namespace"])
    app.open_asset(sources[0], "/relationships")
    expect(app.section("Where it is stored").get_by_title("PostgreSQL")).to_have_count(2)
    found = app.search("Search everything", me).get_by_role("option").filter(has_text="datastore")
    expect(found.get_by_title("PostgreSQL")).to_be_visible()
