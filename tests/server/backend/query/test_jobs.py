"""A job's page and its graph."""

import json

import pytest

from tests.support.events import day, event, job_event, parent


@pytest.fixture
def run(hw, t, me):
    """A function that sends one run of the job `name`, at a minute of a day. Its tables are given as words."""

    def send(name, reads="", writes="", *, on=0, minute=0, under=None, kind=None, state="COMPLETE", **options):
        options["run_facets"] = options.get("run_facets", {}) | (
            parent(f"{me}.{under}", f"{under}-{on}") if under else {}
        )
        options["job_facets"] = options.get("job_facets", {}) | ({"jobType": {"jobType": kind}} if kind else {})
        sides = [list(map(t, side.split())) for side in (reads, writes)]
        options |= {"job": f"{me}.{name}", "run": f"{name}-{on}"}
        hw.emit(event(*sides, "START", eventTime=day(on, minute), **options))
        hw.emit(event(*sides, state, eventTime=day(on, minute + 2), **options))

    return send


@pytest.fixture
def job(hw, me):
    """A function that returns the page of the job `name`."""

    def get(name, **query):
        page = hw.get("/jobs", q=f"{me}.{name}")
        (found,) = (job for job in page["items"] + page["declared"] if job["name"] == f"{me}.{name}")
        return hw.get(f"/jobs/{found['id']}", **query)

    return get


@pytest.fixture
def graph(hw, job, me):
    """A function that returns a job's graph as "upstream>downstream" texts, each with the tables that link them."""

    def get(name, **query):
        answer = hw.get(f"/jobs/{job(name)['id']}/graph", **query)
        names = {
            one["id"]: one["name"].removeprefix(f"{me}.").removeprefix("d.s.")
            for one in answer["jobs"] + answer["assets"]
        }
        return {
            f"{names[one['upstream']]}>{names[one['downstream']]}": " ".join(
                [names[asset] for asset in one["assets"]] + ["declared"] * one["declared"]
            )
            for one in answer["dependencies"]
        }

    return get


def short(items):
    return [item.get("asset", item)["name"].rpartition(".")[2] + "?" * item.get("stale", False) for item in items]


def test_the_page_has_the_hierarchy_the_datasets_and_the_record_of_runs(run, job):
    facets = {
        "documentation": {"description": "Loads b."},
        "ownership": {"owners": [{"name": "team:etl"}]},
        "sourceCodeLocation": {"type": "git", "url": "https://git.example/etl/load.py", "branch": "main"},
    }
    for night in range(4):
        run("dag", on=night, kind="DAG")
        run("load", "a", "b", on=night, under="dag", kind="TASK", job_facets=facets)
    run("load", on=4, under="dag", state="FAIL")
    page = job("load")
    assert (page["type"], page["description"], page["owners"]) == ("TASK", "Loads b.", ["team:etl"])
    assert page["source_location"]["url"] == "https://git.example/etl/load.py"
    assert page["parent"]["id"] == job("dag")["id"] and short(job("dag")["children"]) == ["load"]
    assert [one["run_id"] for one in page["runs"]] == [f"load-{night}" for night in (4, 3, 2, 1, 0)]
    assert (page["failure_rate"], page["median_duration_seconds"]) == (0.2, 120)
    assert {one["job_id"] for one in page["runs"]} == {page["id"]}
    for one in (page, job("dag")):
        assert (short(one["inputs"]), short(one["outputs"])) == (["a"], ["b"])
    assert (len(job("load", as_of=day(1, 30))["runs"]), job("load", as_of=day(1, 30))["failure_rate"]) == (2, 0)


def test_a_version_of_the_sql_begins_with_any_change_but_a_date_or_a_watermark(run, job):
    def sql(status, night):
        return f"insert into s.b select * from s.a where status = '{status}' and id > {night} -- 2026-03-0{night + 1}"

    statuses = ["paid", "paid", "sent", "sent", "paid", "oops"]
    for night in (3, 5, 1, 0, 4, 2):
        run("load", "a", "b", on=night, sql=sql(statuses[night], night), state="FAIL" if night == 5 else "COMPLETE")
    page = job("load")
    assert page["sql"] == sql("paid", 4)
    assert [(one["sql"], one["since"], one["failed"]) for one in page["sql_versions"]] == [
        (sql(statuses[night], night), day(night), night == 5) for night in (5, 2, 0)
    ]
    assert [one["current"] for one in page["sql_versions"]] == [False, False, True]
    earlier = job("load", as_of=day(3, 30))
    assert (earlier["sql"], len(earlier["sql_versions"])) == (sql("sent", 3), 2)


def test_neighbours_are_at_the_level_of_the_job_and_are_found_through_views(hw, run, graph, pg, me):
    hw.register(me, pg)
    views = {"d.s.v": "select id from d.s.b", "d.s.w": "select id from d.s.v"}
    hw.inventory(me, dict.fromkeys(("d.s.a", "d.s.b", "d.s.c", "d.s.e", "d.s.v", "d.s.w"), "id"), views, time=day(-1))
    for dag in ("first", "second"):
        run(dag, kind="DAG")
    run("load", "a", "b", under="first", kind="TASK")
    run("spark", under="second", kind="TASK")
    run("insert", "w", "c", under="spark", kind="SQL_JOB")
    run("export", "c", "e", under="second", kind="TASK")
    assert graph("second") == graph("first") == {"first>second": "b v w"}
    assert graph("spark") == {"load>spark": "b v w", "spark>export": "c"}
    assert graph("insert") == {"load>insert": "b v w", "insert>export": "c"}
    assert graph("load", direction="downstream") == {"load>spark": "b v w"}
    assert graph("export", direction="upstream", depth=9) == graph("spark")
    assert graph("load", direction="upstream") == graph("load", as_of=day(-1)) == {}


def test_two_dags_that_run_one_dbt_project_each_get_only_their_own_models(hw, run, graph, t, me):
    for dag, model, reads, writes in (
        ("hourly", "orders", "raw", "orders"),
        ("nightly", "revenue", "orders", "revenue"),
    ):
        run(dag, kind="DAG")
        hw.emit(
            event(
                [],
                [],
                job=f"{me}.dbt",
                run=f"dbt-{dag}",
                eventTime=day(0),
                run_facets=parent(f"{me}.{dag}", f"{dag}-0"),
            )
        )
        hw.emit(
            event(
                [t(reads)],
                [t(writes)],
                job=f"{me}.{model}",
                eventTime=day(0),
                run_facets=parent(f"{me}.dbt", f"dbt-{dag}"),
            )
        )
    run("load", "", "raw")
    assert graph("nightly") == {"hourly>nightly": "orders"}
    assert graph("load") == {"load>hourly": "raw"}


def test_a_dependency_ends_when_the_job_stops_reading_or_another_has_long_taken_over_the_writing(run, graph, job):
    for night in range(3):
        run("old", "", "a", on=night)
        run("report", "a b" if night < 2 else "a", "c", on=night, minute=10)
        run("other", "", "b", on=night)
    run("new", "", "a", on=10)
    assert graph("report") == {"old>report": "a", "new>report": "a"}
    assert set(graph("report", as_of=day(1, 30))) == {"old>report", "other>report"}
    run("new", "", "a", on=20)
    assert graph("report") == {"new>report": "a"}
    assert (short(job("report")["inputs"]), short(job("old")["outputs"])) == (["a", "b?"], ["a?"])


def test_a_declared_dependency_and_a_triggered_dag_need_no_dataset(hw, run, graph, me):
    def waits_for(name):
        return {"job": {"namespace": "etl", "name": f"{me}.{name}"}, "run": {"runId": f"{name}-0"}}

    run("first", kind="DAG")
    run("task", under="first", kind="TASK")
    run(
        "second",
        kind="DAG",
        minute=5,
        run_facets={"jobDependencies": {"upstream": [waits_for("task"), waits_for("silent"), 7]}},
    )
    run("third", kind="DAG", minute=5, under="task")
    assert graph("second") == {"first>second": "declared", "silent>second": "declared"}
    assert graph("first") == {"first>second": "declared", "first>third": "declared"}
    first, second = (
        hw.get("/runs", run_id=f"{name}-0", job=f"{me}.{name}")["items"][0]["id"] for name in ("task", "second")
    )
    for start, direction, other in ((second, "upstream", first), (first, "downstream", second)):
        (item,) = hw.get(f"/runs/{start}/{direction}")["items"]
        assert (item["run"]["id"], item["links"][0]["basis"]) == (other, "declared")


def test_a_job_that_is_only_declared_has_a_page_and_a_graph(hw, run, graph, job, t, me):
    hw.emit(job_event([t("a")], [t("b")], job=f"{me}.planned", job_facets={"documentation": {"description": "Soon."}}))
    run("report", "b", "c")
    assert (job("planned")["description"], job("planned")["last_run"]) == ("Soon.", None)
    assert graph("report") == {"planned>report": "b"}
    assert hw.send("GET", f"/jobs/{'0' * 32}")[0] == hw.send("GET", "/jobs/nonsense/graph")[0] == 404


def test_impact_trace_and_graph_name_the_jobs_on_each_step(hw, run, job, t):
    run("load", "a", "b")
    named = [{key: job("load")[key] for key in ("id", "namespace", "name")}]
    assert hw.about(t("a"), "impact", jobs="true")["hops"][0]["jobs"] == named
    for route in ("trace", "graph"):
        assert hw.about(t("b"), route, jobs="true")["connections"][0]["jobs"] == named
        assert "jobs" not in hw.about(t("b"), route)["connections"][0]


def test_the_commands(hw, run, me):
    run("load", "a", "b", sql="insert into s.b (id) select id from s.a")
    run("report", "b", "c", minute=10)
    hw.settle()
    assert "insert into s.b" in hw.cli("jobs", f"{me}.load").stdout
    (run_,) = json.loads(hw.cli("runs", f"{me}.report", "--since", day(0), "--json").stdout)["items"]
    assert "d.s.b, by time alone" in hw.cli("runs", "--upstream", run_["id"]).stdout


@pytest.mark.slow
def test_the_other_forms_of_the_commands(hw, run, me, t):
    run("load", "a", f"b{me}")
    run("report", f"b{me}", "c", minute=10)
    hw.settle()
    assert f"through d.s.b{me}" in hw.cli("jobs", f"{me}.report", "--upstream").stdout
    assert f"{me}.report" in hw.cli("jobs", "--search", f"REPORT {me}").stdout
    assert "several jobs match" in hw.cli("jobs", me).stderr
    assert f"by {me}.report" in hw.cli("impact", f"b{me}", "--jobs").stdout
    assert f"by {me}.load" in hw.cli("trace", f"b{me}", "--jobs").stdout


def test_a_search_gives_the_whole_name_first_and_finds_a_parent_that_sent_no_event(hw, run, job, me):
    names = [f"{me}.load", f"etl.{me}.load", f"{me}.load_more", f"{me}.loader"]
    for night, name in enumerate(names):
        hw.emit(event([], [], job=name, eventTime=day(night)))
    assert [one["name"] for one in hw.items("/jobs", q=f"{me}.LOAD", limit=1)] == [names[n] for n in (0, 1, 3, 2)]
    assert [one["name"] for one in hw.items("/jobs", name=names[0])] == names[:1]
    run("silent.task", under="silent")
    assert short(job("silent")["children"]) == ["task"]
    assert hw.get("/jobs", name=f"{me}.silent", as_of=day(-1))["declared"] == []
    named = {key: job("silent")[key] for key in ("id", "namespace", "name")}
    task = f"/runs/{job('silent.task')['last_run']['id']}"
    assert hw.get(task)["parent_run"] == {"run_id": "silent-0", "job": named, "reported": False}
    run("silent")
    assert hw.get(task)["parent_run"] == {"run_id": "silent-0", "job": named, "reported": True}


def test_a_task_that_fails_before_starting_its_engine_is_presumed_to_write_what_the_engine_wrote(hw, run, job, t):
    for night, table in enumerate("bc"):
        run("dag", on=night, kind="DAG")
        run("task", on=night, under="dag", kind="TASK")
        run("app", on=night, under="task")
        run("insert", "a", table, on=night, under="app")
    run("dag", on=2, kind="DAG", state="FAIL")
    run("task", on=2, under="dag", kind="TASK", state="FAIL")
    old, new = (hw.asset(t(table))["id"] for table in "bc")
    assert [(one["run_id"], one["presumed_outputs"]) for one in hw.items("/runs", asset=new)] == [
        ("task-2", [new]),
        ("insert-1", []),
    ]
    assert [one["run_id"] for one in hw.items("/runs", asset=old)] == ["insert-0"]
    for name in ("task", "dag"):
        impact = hw.get(f"/runs/{job(name)['last_run']['id']}/impact")
        assert ([asset["id"] for asset in impact["origins"]], impact["presumed"]) == ([new], True)


def test_each_instance_of_a_mapped_task_has_the_readers_of_the_last_but_a_rerun_has_its_own(hw, run, t, me):
    options = {"job": f"{me}.load", "job_facets": {"jobType": {"jobType": "TASK"}}, "run_facets": parent(me, "dag")}
    periods = {f"map{n}": (n, n + 2) for n in range(9)} | {"rerun": (30, 31)}
    for name, minutes in periods.items():
        states = zip(("START", "COMPLETE"), minutes, strict=True)
        hw.emit(*(event([], [t("a")], state, run=name, eventTime=day(0, at), **options) for state, at in states))
    run("early", "a", "b", minute=20)
    run("late", "a", "c", minute=40)
    ids = {one["run_id"]: one["id"] for one in hw.items("/runs", job=f"{me}.load")}
    for name, reader, related in (("map0", "early-0", ["map8"]), ("map8", "early-0", []), ("rerun", "late-0", [])):
        answer = hw.get(f"/runs/{ids[name]}/downstream")
        assert [item["run"]["run_id"] for item in answer["items"]] == [reader]
        assert [one["run_id"] for one in answer["related_runs"]] == related


def test_a_job_whose_statements_are_child_runs_has_them_as_its_sql(run, job):
    def statements(night, rate):
        scratch = f"s.b__dbt_tmp08164262773{night}"
        return f"create table {scratch} as select a * {rate} as b from s.a", f"alter table {scratch} rename to b"

    for night, rate in ((2, 3), (0, 2), (1, 2), (3, 3)):
        run("model", "a", "b", on=night, kind="MODEL")
        for number, sql in enumerate(statements(night, rate)):
            run(f"model.sql.{number}", on=night, minute=number, under="model", kind="SQL", sql=sql)
    page = job("model")
    assert page["sql"] == "\n;\n".join(statements(3, 3))
    assert [(one["sql"], one["since"], one["current"]) for one in page["sql_versions"]] == [
        ("\n;\n".join(statements(2, 3)), day(2), True),
        ("\n;\n".join(statements(0, 2)), day(0), False),
    ]
    assert job("model", as_of=day(1, 30))["sql"] == "\n;\n".join(statements(1, 2))


def test_a_streaming_run_is_upstream_of_the_runs_that_began_while_it_wrote(hw, run, job, t, me):
    options = {"job": f"{me}.stream", "run": "stream", "job_facets": {"jobType": {"processingType": "STREAMING"}}}
    run("before", "b", "c")
    for state, minute in (("START", 10), ("RUNNING", 30)):
        hw.emit(event([t("a")], [t("b")], state, eventTime=day(0, minute), **options))
    run("during", "b", "e", minute=20)
    run("after", "b", "f", minute=40)
    for query, readers in (({}, ["during-0", "after-0"]), ({"as_of": day(0, 25)}, ["during-0"])):
        answer = hw.get(f"/runs/{job('stream')['last_run']['id']}/downstream", **query)
        assert [item["run"]["run_id"] for item in answer["items"]] == readers
    assert hw.get(f"/runs/{job('before')['last_run']['id']}/upstream")["items"] == []


def test_a_dependency_ends_when_its_last_connection_is_excluded(hw, t, run, job, graph):
    def exclude(up, down):
        connection = f"{hw.asset(t(up))['id']}-{hw.asset(t(down))['id']}"
        return hw.write("POST", "/exclusions", {"connection": connection, "reason": "It is wrong"})

    run("first", writes="a")
    run("other", writes="x")
    run("second", "a x", "b c", minute=10)
    both = {"first>second": "a", "other>second": "x"}
    exclude("a", "b")
    assert graph("second") == both
    last = exclude("a", "c")
    assert graph("second") == graph("second", as_of=day(1)) == {"other>second": "x"}
    assert (graph("first"), short(job("second")["inputs"])) == ({}, ["x"])
    exclude("x", "b")
    assert graph("second") == {"other>second": "x"}
    exclude("x", "c")
    assert graph("second") == {}
    hw.write("DELETE", f"/exclusions/{last['id']}")
    assert graph("first") == {"first>second": "a"}
