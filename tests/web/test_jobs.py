"""The pages of jobs and runs."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.events import day, event, facets, parent

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def nights(server, t, me):
    """Three nights of a DAG: `load` writes b and log, `report` reads b, and on the last night `load` fails early."""
    events = []

    def run(name, night, start, end, inputs=(), outputs=(), state="COMPLETE", **options):
        is_task = name != "dag"
        options |= {"job": f"{me}.{name}" if is_task else me, "run": f"{me}{name}{night}"}
        options["job_facets"] = {"jobType": {"jobType": "TASK" if is_task else "DAG"}}
        options["run_facets"] = parent(me, f"{me}dag{night}") if is_task else {}
        events.append(event(inputs, outputs, "START", eventTime=day(night, start), **options))
        events.append(event(inputs, outputs, state, eventTime=day(night, end), **options))

    def counted(dataset, rows):
        return dataset | {"outputFacets": facets(outputStatistics={"rowCount": rows})}

    outputs = [counted(t("b", ownership={"owners": [{"name": "team:b"}]}), 1200), counted(t("log"), 1)]
    for night, status in enumerate(("paid", MARKUP)):
        run("dag", night, 0, 10)
        sql = f"insert into d.s.b (id)\nselect id from d.s.a\nwhere status = '{status}'"
        run("load", night, 0, 2 + 2 * night, [t("a")], outputs, sql=sql)
        run("report", night, 5, 10, [t("b")], [t("c")])
    run("dag", 2, 0, 1, state="FAIL")
    run("load", 2, 0, 1, state="FAIL")
    server.write("POST", "/lineage/batch", events)
    return {run["run_id"].removeprefix(me): run for run in server.items("/runs", since=day(0)) if me in run["run_id"]}


def test_search_leads_to_a_job_with_its_chart_sql_and_graph_at_the_chosen_date(app, nights, me):
    app.open("/")
    app.search("Search everything", f"{me}.load").get_by_role("option", name=f"{me}.load").click()
    bars = app.section("Runs over time").locator("ol a")
    expect(bars).to_have_count(3)
    heights = [bar.bounding_box()["height"] for bar in bars.locator("span").all()]
    assert [height / heights[1] for height in heights] == pytest.approx([0.5, 1, 0.25], abs=0.01)
    bars.last.focus()
    app.page.keyboard.press("ArrowLeft")
    expect(bars.nth(1)).to_be_focused()
    expect(app.page.locator(".readout")).to_contain_text("took 4m 0s, 1,201 rows")
    expect(app.page.get_by_role("link", name="Failure rate")).to_contain_text("33%")
    app.link("Failed 1").click()
    expect(app.page.locator("tbody tr")).to_have_text([re.compile("Failed.*2026-03-03")])

    app.link("SQL").click()
    expect(app.page.locator("del")).to_have_text(["paid"])
    expect(app.page.locator("ins")).to_have_text([MARKUP])
    app.page.get_by_label("As of").fill("2026-03-01")
    expect(app.page.locator("main")).to_contain_text("It has no other version")

    app.link("Graph").click()
    app.expect_cards("load report")
    app.canvas.get_by_label(f"What links {me}.load to {me}.report").click()
    app.page.reload()
    expect(app.panel.locator(".asset-name")).to_have_text(["d.s.b"])
    app.page.keyboard.press("Escape")
    expect(app.panel).to_have_count(0)
    app.link(f"{me}.report").click()
    expect(bars).to_have_count(1)
    app.link(me).click()
    app.link("Tasks 2").click()
    expect(app.page.locator("tbody tr")).to_have_text([re.compile("load"), re.compile("report")])
    expect(app.page).to_have_url(re.compile(r"/tasks\?as_of=2026-03-01$"))


def test_a_dag_run_has_a_timeline_and_a_task_run_has_its_linked_runs(app, nights, me):
    app.page.set_viewport_size({"width": 390, "height": 800})
    try:
        app.open(f"/runs/{nights['dag1']['id']}")
        tracks = app.section("Runs within it").locator(".track")
        expect(tracks).to_have_count(2)
        track, bar = tracks.last.bounding_box(), tracks.last.locator("span").bounding_box()
        shares = [(bar["x"] - track["x"]) / track["width"], bar["width"] / track["width"]]
        assert shares == pytest.approx([0.5, 0.5], abs=0.01)
        assert app.page.locator(".scroller").evaluate("area => area.scrollWidth <= area.clientWidth")
    finally:
        app.page.set_viewport_size({"width": 1500, "height": 800})
    app.page.get_by_label("Filter by name").fill("report")
    expect(app.page).to_have_url(re.compile("q=report"))
    expect(tracks).to_have_count(1)
    tracks.click()
    upstream = app.section("Upstream runs")
    expect(upstream).to_contain_text(re.compile(f"{me}.load.*2026-03-02.*wrote.*d.s.b.*by time alone"))
    upstream.get_by_role("link", name="Complete").click()
    expect(app.page.locator(".facts").last).to_contain_text(re.compile("d.s.b1,200 rows"))
    expect(app.page.locator(".facts").last).to_contain_text(re.compile("d.s.log1 row"))
    expect(upstream).to_contain_text(re.compile("No known run had written.*d.s.a"))
    expect(app.section("Downstream runs").get_by_role("link", name="Complete")).to_have_text([re.compile("03-02")])


def test_a_table_shows_its_jobs_and_the_presumed_run_that_puts_it_at_risk(app, nights, t, me):
    app.open_asset(t("b"))
    app.button("Show jobs").click()
    for ends, job in ((("d.s.a", "d.s.b"), "load"), (("d.s.b", "d.s.c"), "report")):
        expect(app.edge(*ends).locator("..").locator(".job-pill")).to_have_text([f"{me}.{job}"])
    app.edge("d.s.b", "d.s.c").click()
    app.link(f"{me}.report", app.section("Evidence")).click()
    expect(app.page).to_have_url(re.compile(f"/jobs/{nights['report0']['job_id']}$"))
    app.page.go_back()
    app.link("Runs").click()
    rows = app.page.locator("tbody tr").filter(has_text=f"{me}.load")
    expect(rows.locator("td:last-child")).to_have_text(["–", "1,200", "1,200"])  # noqa: RUF001
    expect(rows.filter(has_text="presumed")).to_have_text([re.compile("Failed")])
    rows.get_by_role("link", name="Failed").click()
    risk = app.section("What this puts at risk")
    expect(app.section("Owners to tell")).to_contain_text("team:b")
    expect(risk.locator("table").first).to_contain_text(re.compile("d.s.b.*team:b"))
    expect(risk.locator("table").last.locator(".asset-name")).to_have_text(["d.s.c"])
