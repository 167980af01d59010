"""Incidents open and close by the data, have one cause each, and keep their ids."""

import random
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from headwater.cli.main import main
from tests.support.answers import short
from tests.support.catalog import execute
from tests.support.events import checked, dataset, day, event, parent


def run(inputs, outputs, state, job, number, minute=0, **more):
    return event(inputs, outputs, state, job=job, eventTime=day(number, minute), **more)


def send(hw, *events):
    hw.write("POST", "/lineage/batch", list(events))


def incidents(hw, me, **query):
    """Return the incidents of one test, oldest first."""
    return [item for item in hw.items("/incidents", **query)[::-1] if me in item["asset"]["namespace"]]


def spans(hw, me, **query):
    return [(i["reason"], short(i["asset"]), i["opened_at"], i["closed_at"]) for i in incidents(hw, me, **query)]


def test_a_streak_of_failures_is_one_incident_that_keeps_its_id_when_earlier_runs_arrive(hw, t, me):
    def load(state, number):
        error = {"errorMessage": {"message": "disk full\nTraceback", "programmingLanguage": "python"}}
        return run([t("a")], [t("b"), t("c")], state, me, number, run_facets=error if state == "FAIL" else None)

    send(hw, load("FAIL", 3), run([t("b")], [t("d")], "COMPLETE", f"{me}-d", 0))
    hw.write("PATCH", f"/assets/{hw.asset(t('d'))['id']}", {"tier": 1, "owners": ["finance"]})
    hw.write("PATCH", f"/assets/{hw.asset(t('a'))['id']}", {"tier": 1, "owners": ["upstream"]})
    (first,) = incidents(hw, me, state="open")
    assert first["detail"] == f"The last run of {me} failed: disk full. It also writes 1 other asset."
    assert (list(map(short, first["tier_1"])), first["owners"]) == (["d"], ["finance"])
    send(hw, load("FAIL", 2), load("ABORT", 4), load("COMPLETE", 1), load("START", 5))
    (same,) = incidents(hw, me, asset=hw.asset(t("c"))["id"])
    assert (same["id"], same["state"], same["opened_at"]) == (first["id"], "open", day(2))
    assert incidents(hw, me, asset=hw.asset(t("a"))["id"]) == incidents(hw, me, reason="late") == []
    send(hw, load("COMPLETE", 6), load("FAIL", 7))
    assert spans(hw, me) == [("failed", "b", day(2), day(6)), ("failed", "b", day(7), None)]
    assert [item["id"] for item in incidents(hw, me, state="closed")] == [first["id"]]
    assert (
        f"#{first['id']}  d.s.b failed  closed"
        in CliRunner().invoke(main, ["incidents", "--state", "all", "--url", hw.url]).output
    )


def test_a_failure_without_datasets_counts_and_another_jobs_success_does_not_end_it(hw, t, me):
    send(hw, run([], [t("b")], "COMPLETE", f"{me}-other", 0), run([], [t("b")], "COMPLETE", me, 1))
    send(hw, run([], [], "FAIL", me, 2), run([], [t("b")], "COMPLETE", f"{me}-other", 3))
    assert spans(hw, me, reason="failed") == [("failed", "b", day(2), None)]
    send(hw, run([], [t("b")], "COMPLETE", f"{me}-renamed", 4))
    assert spans(hw, me, reason="failed") == [("failed", "b", day(2), day(4))]


def test_a_task_and_the_engine_that_it_started_report_one_failure(hw, t, me):
    task = str(uuid.uuid4())
    send(hw, run([], [t("b")], "FAIL", me, 1, 5, run=task))
    (first,) = incidents(hw, me)
    send(hw, run([], [t("b")], "FAIL", f"{me}-spark", 1, run_facets=parent(me, task)))
    assert [(i["id"], i["run"]["job"]["name"]) for i in incidents(hw, me)] == [(first["id"], f"{me}-spark")]


def test_a_streak_longer_than_the_window_keeps_its_beginning(hw, t, me):
    send(hw, run([], [t("b")], "FAIL", me, 0), run([], [t("b")], "COMPLETE", me, 1))
    send(hw, *(run([], [t("b")], "FAIL", me, 2, minute) for minute in range(140)))
    assert spans(hw, me) == [("failed", "b", day(0), day(1)), ("failed", "b", day(2), None)]


def test_twenty_late_tables_under_a_failed_job_are_one_incident_until_they_are_written(hw, t, me):
    now = datetime.now(UTC)

    def hourly(name, upstream, hours_ago, state="COMPLETE"):
        time = (now - timedelta(hours=hours_ago)).isoformat()
        return event([t(upstream)], [t(name)], state, job=f"{me}-{name}", eventTime=time)

    readers = {f"r{n}": "view" if n < 5 else f"r{n - 5}" for n in range(20)}
    send(hw, *(hourly(name, upstream, age) for name, upstream in readers.items() for age in range(6, 10)))
    before = incidents(hw, me)
    assert [(item["reason"], item["problem_count"]) for item in before] == [("late", 4)] * 5
    send(hw, hourly("view", "b", 50), *(hourly("b", "a", age) for age in range(6, 10)), hourly("b", "a", 1, "FAIL"))
    (one,) = incidents(hw, me)
    assert (one["reason"], short(one["asset"]), one["problem_count"]) == ("failed", "b", 22)
    assert {hw.get(f"/incidents/{item['id']}")["id"] for item in before} == {one["id"]}
    assert one["id"] in [item["id"] for item in before]
    send(hw, hourly("b", "a", 0.2))
    (waiting,) = incidents(hw, me, state="open")
    assert waiting["detail"].endswith("That was put right, but it has left 20 assets late.")
    send(hw, *(hourly(name, upstream, 0.1) for name, upstream in readers.items()))
    assert [(item["id"], item["state"]) for item in incidents(hw, me)] == [(one["id"], "closed")]


def test_the_tables_of_a_dag_that_did_not_run_are_one_incident_and_so_is_a_cycle(hw, t, me):
    for number in range(4):
        dag = parent(me, str(uuid.uuid4()))
        send(hw, *(run([], [t(name)], "COMPLETE", me + name, number, run_facets=dag) for name in "abc"))
        send(hw, *(run([t(up)], [t(down)], "COMPLETE", me + down, number, 9) for up, down in ("xy", "yx")))
    assert [(item["reason"], item["problem_count"]) for item in incidents(hw, me)] == [("late", 3), ("late", 2)]


def test_a_job_that_was_given_up_long_ago_does_not_hide_new_lateness(hw, t, me):
    send(hw, run([], [t("a")], "FAIL", me, 0), *(run([t("a")], [t("b")], "COMPLETE", f"{me}b", n) for n in range(5, 9)))
    assert spans(hw, me) == [("failed", "a", day(0), None), ("late", "b", day(9, 360), None)]


async def test_a_table_becomes_late_by_the_clock_alone_and_a_late_event_withdraws_that(hw, t, me):
    now = datetime.now(UTC)

    def write(days_ago):
        return event([], [t("b")], job=me, eventTime=(now - timedelta(days=days_ago)).isoformat())

    send(hw, *map(write, (5, 4, 3, 2)))
    (late,) = incidents(hw, me)
    send(hw, write(1))
    assert incidents(hw, me) == [] and hw.send("GET", f"/incidents/{late['id']}")[0] == 404
    # This stands for a day in which nothing arrives: it moves the stored times back, and queues no work.
    asset = hw.asset(t("b"))["id"]
    await execute(
        hw.database_url,
        f"""
        UPDATE write_deadline SET due_at = due_at - interval '1 day' WHERE asset = {asset};
        UPDATE occurrence SET last_at = last_at - interval '1 day'
        WHERE template IN (SELECT id FROM template WHERE name = '{me}')
        """,
    )
    assert [(item["reason"], item["state"]) for item in incidents(hw, me)] == [("late", "open")]


def test_checks_that_fail_together_are_one_incident_until_each_passes_or_is_dropped(hw, t, me):
    def scan(number, **results):
        return run([checked(t("a"), **results)], [], "COMPLETE", me, number)

    send(hw, scan(0, unique__id=True), scan(1, unique__id=False, fresh=False), scan(2, unique__id=True, fresh=False))
    (one,) = incidents(hw, me, state="open")
    assert (one["reason"], one["detail"]) == ("anomaly", "Failing checks: fresh, unique on id.")
    send(hw, scan(3, unique__id=True), scan(4, unique__id=False))
    assert spans(hw, me) == [("anomaly", "a", day(1), day(3)), ("anomaly", "a", day(4), None)]


@pytest.mark.parametrize(
    "remedy", ["rewrite", *(pytest.param(r, marks=pytest.mark.slow) for r in ("restore", "exclude"))]
)
def test_a_removed_column_is_one_incident_while_any_sql_reads_it(hw, t, me, pg, remedy):
    def load(column, number):
        statements = (f"insert into {name} select id, {column} from a" for name in "bc")
        hw.history(me, *statements, time=day(number), database="d", schema="s")

    def inventory(columns, number):
        hw.inventory(me, {"d.s.a": columns, "d.s.b": "id note", "d.s.c": "id note"}, time=day(number))

    hw.register(me, pg)
    inventory("id note memo unread", 0)
    load("note", 1)
    inventory("id memo", 2)
    (one,) = incidents(hw, me, asset=hw.asset(t("a"))["id"])
    assert one["detail"] == "The column note was removed while the SQL of 2 assets still read it."
    assert spans(hw, me, asset=hw.asset(t("c"))["id"]) == [("missing_field", "a", day(2), None)]
    if remedy == "exclude":
        for gap in (*hw.gaps(t("b")), *hw.gaps(t("c"))):
            hw.write("POST", "/exclusions", {"gap": gap["id"], "reason": "known"})
    else:
        inventory("id note memo", 3) if remedy == "restore" else load("memo", 3)
    assert spans(hw, me) == ([] if remedy == "exclude" else [("missing_field", "a", day(2), day(3))])


def test_dropping_a_late_table_closes_its_incident(hw, t, me):
    send(hw, *(run([], [t("b")], "COMPLETE", me, number) for number in range(4)))
    send(hw, run([], [t("b", lifecycleStateChange={"lifecycleStateChange": "DROP"})], "COMPLETE", f"{me}-drop", 9))
    assert spans(hw, me) == [("late", "b", day(4, 360), day(9))]


def test_a_table_that_leaves_the_inventory_closes_its_incidents_until_a_job_fails_to_create_it(hw, t, me, pg):
    hw.register(me, pg)
    hw.inventory(me, {"d.s.a": "id", "d.s.b": "id", "d.s.kept": "id"}, time=day(0))
    send(hw, run([], [t("a")], "FAIL", f"{me}-a", 1), *(run([], [t("b")], "COMPLETE", me, n) for n in range(4)))
    hw.inventory(me, {"d.s.kept": "id"}, time=day(9))
    assert spans(hw, me) == [("failed", "a", day(1), day(9)), ("late", "b", day(4, 360), day(9))]
    send(hw, run([], [t("a")], "FAIL", f"{me}-a", 10))
    hw.inventory(me, {"d.s.kept": "id"}, time=day(11))
    assert spans(hw, me, state="open") == [("failed", "a", day(1), None)]


def test_an_incident_follows_its_asset_into_a_merge(hw, t, me):
    send(hw, run([], [t("old")], "COMPLETE", f"{me}-old", 0))
    hw.settle()
    send(hw, run([checked(t("new"), unique=False)], [], "COMPLETE", me, 1))
    (before,) = incidents(hw, me)
    hw.write("POST", "/aliases", {"name": t("new"), "same_as": t("old"), "reason": "renamed"})
    assert [(item["id"], short(item["asset"])) for item in incidents(hw, me)] == [(before["id"], "old")]


async def test_an_assets_incidents_are_current_even_while_a_large_change_waits(hw, t, me):
    send(hw, run([], [t("b")], "FAIL", me, 0))
    asset = hw.asset(t("b"))["id"]
    backlog = "SELECT -1, '{}', array_agg(-n), '{}' FROM generate_series(1, 6000) n"
    await execute(hw.database_url, f"INSERT INTO incident_queue OVERRIDING SYSTEM VALUE {backlog}")
    try:
        assert spans(hw, me, asset=asset) == [("failed", "b", day(0), None)]
    finally:
        await execute(hw.database_url, "DELETE FROM incident_queue WHERE id = -1")


@pytest.mark.slow
def test_the_writers_process_works_through_a_large_change(hw, t, me):
    send(hw, run([], [t(f"t{n}") for n in range(600)], "FAIL", me, 0))
    assert [item["problem_count"] for item in incidents(hw, me)] == [600]


def nights(seed):
    """Simulate tables that are built each night unless an upstream was not. Yield (table, upstreams, state, time)."""
    rng = random.Random(seed)
    upstreams = {n: rng.sample(range(n), min(n, rng.randint(0, 2))) for n in range(7)}
    broken_until = dict.fromkeys(upstreams, 0)
    for night in range(22):
        built = set()
        for table in (table for table in upstreams if built.issuperset(upstreams[table])):
            if night > 4 and rng.random() < 0.07:
                broken_until[table] = night + rng.randint(1, 4)
            if night >= broken_until[table]:
                built.add(table)
            if table in built or table % 3:  # the other jobs stop without a word
                yield table, upstreams[table], "COMPLETE" if table in built else "FAIL", day(night, 7 * table)


def picture(hw, me):
    return sorted(
        (
            *(item["opened_at"], item["reason"], short(item["asset"]), item["closed_at"] or ""),
            [(short(p["asset"]), p["reason"], p["opened_at"], p["closed_at"]) for p in item["problems"]],
        )
        for item in (hw.get(f"/incidents/{listed['id']}") for listed in incidents(hw, me))
    )


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_any_order_of_arrival_gives_the_incidents_that_the_runs_show(hw, me, seed):
    runs, pictures = list(nights(seed)), []
    for copy in (f"{me}a", f"{me}b"):
        table = lambda n, copy=copy: dataset(f"postgres://{copy}:5432", f"d.s.t{n}")  # noqa: E731
        events = [event(list(map(table, ups)), [table(n)], s, job=f"{copy}{n}", eventTime=at) for n, ups, s, at in runs]
        size = len(events)
        if pictures:
            events, size = random.Random(seed).sample(events * 2, 2 * len(events)), 30
        for start in range(0, len(events), size):
            send(hw, *events[start : start + size])
            hw.get("/incidents", limit=1)
        pictures.append(picture(hw, copy))
    assert pictures[0] == pictures[1]

    expected, failing_since = set(), {}
    for number, _, state, time in runs:
        if state == "FAIL":
            failing_since.setdefault(number, time)
        elif number in failing_since:
            expected.add((f"t{number}", "failed", failing_since.pop(number), time))
    expected |= {(f"t{number}", "failed", time, None) for number, time in failing_since.items()}
    problems = [problem for *_, listed in pictures[0] for problem in listed]
    assert {problem for problem in problems if problem[1] == "failed"} == expected
    assert sum(reason == "failed" for _, reason, *_ in pictures[0]) == len(expected)
    assert len(problems) > len(pictures[0])


def test_incidents_keep_their_ids_through_a_rebuild_a_prune_and_a_purge(fresh, t, me):
    events = [
        event([t(f"t{up}") for up in ups], [t(f"t{n}")], state, job=f"j{n}", eventTime=time)
        for n, ups, state, time in nights(0)
    ]
    send(fresh, *events, run([checked(t("t0"), fresh=False)], [], "COMPLETE", "scan", 3))
    before = picture(fresh, me), [item["id"] for item in incidents(fresh, me)]
    send(fresh, run([checked(dataset("s3://erased", "x"), private_check=False)], [], "COMPLETE", "erased", 3))
    assert len(incidents(fresh, "erased")) == 1
    for path, body in (("/rebuild", None), ("/prune", {"before": day(15)}), ("/purge", {"namespace": "s3://erased"})):
        fresh.write("POST", path, body)
        assert (picture(fresh, me), [item["id"] for item in incidents(fresh, me)]) == before, path
    assert incidents(fresh, "erased") == []
