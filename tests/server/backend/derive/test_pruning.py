"""Pruning deletes old repeats without changing the graph, its evidence or the result of a rebuild."""

import json
import os
from datetime import UTC, datetime, timedelta

import asyncpg
import pytest

from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from tests.support.events import at, event, job_event, parent
from tests.support.scenarios import Scenario, assert_same, picture
from tests.support.server import Server, field_pairs

DEFAULT_SCHEMA = {"database": "d", "schema": "s"}


def day(number, second=0):
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(number, second)).isoformat().replace("+00:00", "Z")


def evidence(server):
    keys = ("source", "first_seen", "last_seen", "count", "confirmed", "stale", "sql", "statements", "fields")
    return sorted(
        json.dumps([pair, [item[key] for key in keys]])
        for pair, connection in server.connections().items()
        for item in server.get(f"/connections/{connection['id']}")["evidence"]
    )


def preserved_state(server, me):
    """Return a snapshot of what pruning must preserve, which is everything except the list of runs."""
    return {part: items for part, items in picture(server, me).items() if part != "runs"} | {"e": evidence(server)}


def add_repeats(scenario, days):
    """Add earlier copies of each run and session to the scenario. Each copied run has the copy of its parent."""
    events, statements = json.dumps(scenario.events), json.dumps(scenario.statements)
    for days_back in days:
        earlier = f"2026-02-{20 - days_back:02}T"
        scenario.events += json.loads(
            events.replace("2026-03-01T", earlier).replace('"runId": "', f'"runId": "{days_back}/')
        )
        for row in json.loads(statements.replace("2026-03-01T", earlier)):
            pooled = row.get("session", 0) % 2 == 0
            scenario.statements.append(
                row
                | {"id": f"{days_back}/{row['id']}"}
                | ({} if pooled else {"session": f"{days_back}/{row['session']}"})
            )


SEEDS = range(int(os.environ.get("PRUNING_FROM", "0")), int(os.environ.get("PRUNING_TO", "2")))


@pytest.mark.parametrize("seed", [SEEDS[0], *(pytest.param(seed, marks=pytest.mark.slow) for seed in SEEDS[1:])])
@pytest.mark.slow
def test_any_input_gives_the_same_graph_after_each_prune_and_after_a_rebuild(fresh, seed):
    scenario = Scenario(seed, "pruned")
    add_repeats(scenario, range(1, 5))
    scenario.deliver(fresh, None)
    expected, before = preserved_state(fresh, scenario.me), fresh.get("/status")["counts"]
    for cutoff in ("2026-02-18T10:20:00Z", at(20)):
        fresh.write("POST", "/prune", {"before": cutoff})
        assert_same(expected, preserved_state(fresh, scenario.me))
    counts = fresh.get("/status")["counts"]
    assert len(fresh.items("/events", limit=1000)) == counts["events"] < 0.7 * before["events"]
    assert len(fresh.items("/runs", limit=1000)) == counts["runs"] < before["runs"]
    fresh.write("POST", "/rebuild")
    assert_same(expected, preserved_state(fresh, scenario.me))
    assert fresh.get("/status")["counts"] == counts


@pytest.fixture(scope="module")
def pruned(new_database):
    """A server with 100 days of input, pruned before day 90.

    Each day has a run of a daily job, an event of one streaming run, a job event, and two statements of one pooled
    session.
    """
    t = lambda name: {"namespace": "postgres://h", "name": f"d.s.{name}"}  # noqa: E731
    with Server(database_url=new_database()) as server:
        server.register("dw", "postgres://h")
        events, statements = [], [{"sql": "set search_path = gold", "time": day(0), "id": "use"}]
        for n in range(100):
            written = t("b") | {"outputFacets": {"outputStatistics": {"rowCount": n}}}
            sql = f"insert into s.b (id) select id from s.a where id > {n}"
            events += [
                event(
                    [t("a")],
                    [written],
                    job="daily",
                    run=str(n),
                    sql=sql,
                    run_facets=parent("dag", str(n)),
                    eventTime=day(n),
                ),
                event([t("x")], [t("y")], "RUNNING", job="stream", run="1", eventTime=day(n)),
                job_event([t("p")], [t("q" if n < 50 else "r")], job="declared", eventTime=day(n)),
            ]
            texts = f"create temp table t{n} as select id from m", f"insert into n (id) select id from t{n}"
            statements += [
                {"sql": sql, "time": day(n, position + 1), "id": f"{n}.{position}"}
                for position, sql in enumerate(texts)
            ]
        server.write("POST", "/lineage/batch", events)
        server.history("dw", *statements, session=1, **DEFAULT_SCHEMA)
        server.expected, server.t = evidence(server), t
        result = server.cli("prune", "--before", day(90), "--json")
        assert json.loads(result.stdout)["pruned_before"] == day(90), result.stderr
        yield server


async def test_pruning_keeps_one_example_of_each_repeat_and_the_total_count(pruned):
    assert evidence(pruned) == pruned.expected and sum(", 100, " in item for item in pruned.expected) == 2
    assert [run["run_id"] for run in pruned.items("/runs", job="daily")] == [*map(str, range(99, 89, -1)), "0"]
    old = [(e["event"]["job"]["name"], e["time"]) for e in pruned.items("/events") if e["time"] < day(90)]
    assert sorted(old) == [("daily", day(0)), *(("declared", day(n)) for n in (0, 49, 50)), ("stream", day(0))]
    connection = await asyncpg.connect(pruned.database_url)
    assert await connection.fetchval("SELECT count(*) FROM statement") == 1 + 2 + 20
    assert await connection.fetchval("SELECT count(*) FROM content WHERE last_sent_at IS NOT NULL") == 11 + 1 + 2
    assert await connection.fetchval("SELECT pg_relation_size('event_2026_02')") == 8192  # The rest fits in one page.
    await connection.close()


def test_each_write_is_still_on_record_for_an_audit(pruned):
    writes = pruned.items(f"/assets/{pruned.asset(pruned.t('b'))['id']}/writes", limit=30)
    assert [(run["run_id"], run["rows"], run["state"], run["ended_at"]) for run in writes] == [
        (str(n), n, "COMPLETE", day(n)) for n in reversed(range(100))
    ]
    assert pruned.get(f"/runs/{writes[50]['id']}")["pruned"] is True
    assert '"run_id": "42"' in json.dumps(pruned.about(pruned.t("b"), "trace", as_of=day(42, 60))["runs"])


def test_input_from_before_the_cutoff_is_refused_with_the_reason(pruned, tmp_path):
    late = event([pruned.t("a")], [pruned.t("late")], eventTime=day(89))
    status, problem = pruned.send("POST", "/lineage", late)
    assert status == 422 and "pruned" in problem["detail"]
    response = pruned.write("POST", "/lineage/batch", [pruned.items("/events")[0]["event"], late])
    assert [(item["index"], "pruned" in item["reason"]) for item in response["failed_events"]] == [(1, True)]
    row = {"sql": "insert into late select 1", "time": day(89)}
    status, problem = pruned.send("POST", "/datastores/dw/history", {"statements": [row]})
    assert status == 422 and "statements[0].time" in problem["detail"] and "pruned" in problem["detail"]
    (file := tmp_path / "history.csv").write_text("query_text,start_time\n" + f"{row['sql']},{day(89)}\n" * 300)
    result = pruned.cli("load", file, "--datastore", "dw")
    assert "line 2" in result.stdout + result.stderr and "pruned" in result.stdout + result.stderr
    assert pruned.find(pruned.t("late")) == []


def test_a_continuing_session_keeps_its_search_path_and_old_writes_can_be_pruned(pruned):
    pruned.history(
        "dw", {"sql": "insert into later (id) select id from m", "time": day(101)}, session=1, **DEFAULT_SCHEMA
    )
    pruned.write("POST", "/rebuild")
    pruned.write("POST", "/prune", {"before": day(95), "writes_before": day(80)})
    assert field_pairs(pruned.connections()["d.gold.m", "d.gold.later"]) == {("id", "id")}
    assert set(pruned.expected) < set(evidence(pruned))
    assert len(pruned.items(f"/assets/{pruned.asset(pruned.t('b'))['id']}/writes")) == 20 + 1
    for body in ({"before": "2999-01-01T00:00:00Z"}, {"before": day(1), "writes_before": day(2)}):
        assert pruned.send("POST", "/prune", body)[0] == 422


def rate_on(n):
    """Return the rate of day `n`. It is raised for a week, and later for one day, and each time rolled back."""
    return "0.21" if 10 <= n < 17 or n == 23 else "0.19"


OCCURRENCES = """
    SELECT t.hash, o.key, o.first_at, o.last_at, o.completed, o.constants, o.undated_constants, o.parent
    FROM occurrence o JOIN template t ON t.id = o.template ORDER BY o.key
"""


async def fetch(server, query):
    server.settle()
    connection = await asyncpg.connect(server.database_url)
    rows = await connection.fetch(query)
    await connection.close()
    return list(map(tuple, rows))


def kept_days(server, job):
    return sorted(int(run["run_id"]) for run in server.items("/runs", job=job, limit=1000))


def nightly(t, job, n, formula, source="a", state="COMPLETE"):
    sql = f"insert into s.{job} (tax) select {formula} from s.{source}"
    return event([t(source)], [t(job)], state, job=job, run=str(n), sql=sql, eventTime=day(n))


def answers_by_day(server, days):
    return {n: server.connections(as_of=day(n, 60)) for n in days}


async def test_a_prune_keeps_when_each_version_held_through_a_rebuild_and_a_purge(fresh, t, pg):
    events = [nightly(t, "rate", n, f"x * {rate_on(n)}") for n in range(30)]
    events += [nightly(t, "flaky", n, "x * 2", state="FAIL" if n % 4 == 1 else "COMPLETE") for n in range(30)]
    events += [nightly(t, "weekly", n, "x * 2", source="a" if n % 7 else "sunday") for n in range(30)]
    events += [job_event([t("p")], [t("q" if n < 20 else "r")], job="declared", eventTime=day(n)) for n in range(30)]
    fresh.write("POST", "/lineage/batch", events)
    fresh.register("dw", pg)
    statements = [{"sql": f"insert into h (tax) select x * {rate_on(n)} from a", "time": day(n)} for n in range(30)]
    fresh.history("dw", *statements, **DEFAULT_SCHEMA)
    days = range(0, 30, 2)
    expected, rows = answers_by_day(fresh, days), await fetch(fresh, OCCURRENCES)

    fresh.write("POST", "/prune", {"before": day(20)})
    fresh.write("POST", "/prune", {"before": day(40)})
    assert kept_days(fresh, "rate") == [0, 9, 10, 16, 17, 22, 23, 24, 29]
    assert await fetch(fresh, "SELECT count(*) FROM statement") == [(9,)]
    unlike_exemplar = """
        SELECT o.key FROM occurrence o LEFT JOIN occurrence e ON e.key = o.exemplar AND e.input_ref <> ''
        WHERE o.input_ref = '' AND (o.template, o.constants) IS DISTINCT FROM (e.template, e.constants)
    """
    for path, body in (("/prune", {"before": day(41)}), ("/rebuild", None), ("/purge", {"job": "unknown"})):
        fresh.write("POST", path, body)
        assert await fetch(fresh, OCCURRENCES) == rows, path
        assert await fetch(fresh, unlike_exemplar) == []
        assert answers_by_day(fresh, days) == expected, path

    today = evidence(fresh)
    fresh.write("POST", "/prune", {"before": day(42), "writes_before": day(42)})
    left = dict(await fetch(fresh, "SELECT name, sum(count) FROM template WHERE observed GROUP BY name"))
    assert (left["rate"], left["dw"], left["weekly"]) == (9, 9, 5 + 2 * 4 + 1)
    assert evidence(fresh) == today
    assert await fetch(fresh, "SELECT FROM analysis") == []
    fresh.write("POST", "/purge", {"job": "flaky"})
    assert await fetch(fresh, "SELECT FROM occurrence WHERE template = 0") == []


@pytest.mark.slow
async def test_constants_that_change_with_each_run_keep_a_bounded_amount_of_input(fresh, t):
    events = [nightly(t, "batch", n, f"x + {5 if 10 <= n < 20 else 1000 + n}") for n in range(130)]
    events += [nightly(t, "dated", n, f"x - date '{day(10 if 10 <= n < 20 else n)[:10]}'") for n in range(30)]
    fresh.write("POST", "/lineage/batch", events)
    fresh.write("POST", "/prune", {"before": day(200)})
    assert kept_days(fresh, "batch") == [0, 10, 19, *range(30, 130)]
    assert kept_days(fresh, "dated") == [0, 9, 10, 19, 20, 29]


@pytest.mark.slow
async def test_new_input_that_reuses_the_key_of_an_old_run_leaves_the_pruned_runs_as_they_were(fresh, t):
    fresh.write("POST", "/lineage/batch", [nightly(t, "j", n, "x * 2") for n in range(10)])
    fresh.write("POST", "/prune", {"before": day(20)})
    fresh.settle()
    fresh.emit(nightly(t, "j", 5, "x * 2") | {"eventTime": day(30)})
    fresh.emit(nightly(t, "j", 0, "x * 2", state="FAIL") | {"eventTime": day(31)})
    for _ in range(2):
        assert await fetch(fresh, "SELECT failed, count FROM template ORDER BY 1") == [(False, 10), (True, 1)]
        fresh.write("POST", "/rebuild")


@pytest.mark.slow
async def test_the_repeats_that_the_first_release_counted_stay_with_the_successful_runs(fresh, t):
    fresh.emit(*(nightly(t, "j", n, "x * 2", state="COMPLETE" if n else "FAIL") for n in (0, 50)))
    fresh.settle()
    connection = await asyncpg.connect(fresh.database_url)
    await connection.execute(  # 0.1.0 kept failed runs in the same template as the others
        """
        UPDATE occurrence SET template = (SELECT id FROM template WHERE NOT failed);
        INSERT INTO pruned_count SELECT first_occurrence, 49 FROM template WHERE failed;
        UPDATE installation SET pruned_before = now();
        """
    )
    await connection.close()
    fresh.write("POST", "/rebuild")
    assert await fetch(fresh, "SELECT failed, repeats FROM template JOIN pruned_count USING (first_occurrence)") == [
        (False, 49)
    ]


@pytest.mark.slow
def test_the_retention_setting_prunes_automatically(fresh, t):
    now = datetime.now(UTC)
    fresh.emit(
        *(event([t("a")], [t("b")], job="j", eventTime=(now - timedelta(n)).isoformat()) for n in (1, 20, 30, 40))
    )
    assert fresh.get("/status")["pruned_before"] is None
    fresh.stop()
    fresh.flags += ["--retention-days", "10"]
    fresh.start()
    while not fresh.get("/status")["pruned_before"]:
        pass
    assert fresh.get("/status")["counts"]["runs"] == 2


@pytest.mark.slow
def test_an_excluded_jobs_writes_are_kept_as_long_as_any_others(fresh, t):
    def writes_after(**cutoffs):
        exclusion = fresh.write("POST", "/exclusions", {"reason": "noise", "jobs": job})
        fresh.settle()
        fresh.write("POST", "/prune", cutoffs)
        fresh.settle()
        fresh.write("DELETE", f"/exclusions/{exclusion['id']}")
        return [run["run_id"] for run in fresh.items(f"/assets/{fresh.asset(t('b'))['id']}/writes")]

    fresh.emit(*(events := [event([t("a")], [t("b")], job="j", run=str(n), eventTime=day(n)) for n in range(6)]))
    job = {key: events[0]["job"][key] for key in ("namespace", "name")}
    assert writes_after(before=day(10)) == list("543210")
    assert writes_after(before=day(11), writes_before=day(3)) == list("5430")


@pytest.mark.slow
async def test_a_prune_waits_only_for_unparsed_input_from_before_its_cutoff(fresh, t):
    fresh.emit(event([t("a")], [t("b")], eventTime=day(5)))
    fresh.settle()
    connection = await asyncpg.connect(fresh.database_url)
    await connection.execute("BEGIN; INSERT INTO parse_queue (template) SELECT id FROM template")
    assert [
        await queries.prune.must_wait(DbConnection(connection), before=datetime.fromisoformat(day(n))) for n in (4, 6)
    ] == [
        False,
        True,
    ]
    await connection.close()
