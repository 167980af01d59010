"""A connection stays in the graph, and is marked stale, once its table is redefined without it."""

import pytest

from tests.support.events import at, day, derived, event, job_event, parent, task


def stale(hw, me, **query):
    return {up[-1] for (up, _), connection in hw.connections(me, **query).items() if connection["stale"]}


def test_only_a_completed_run_of_the_same_job_from_other_inputs_makes_stale(hw, t, me):
    hw.emit(event([t("a")], [t("b")], job=me), event([t("a")], [t("c")], job=me, minute=1))
    hw.emit(
        event([t("x")], [t("b")], minute=2),
        event([t("y")], [t("b")], "FAIL", job=me, minute=3),
        event([], [t("b")], job=me, minute=4),
    )
    assert stale(hw, me) == set()
    hw.emit(event([t("z")], [t("b")], job=me, minute=5))
    assert stale(hw, me) == {"a", "y"}
    hw.emit(event([t("a")], [t("b")], job=me, minute=6))
    assert stale(hw, me) == {"y", "z"}


def test_a_field_goes_stale_by_itself(hw, t, me):
    hw.emit(event([t("a")], [derived(t("b"), id=[(t("a"), "id")], total=[(t("a"), "gross")])], job=me))
    hw.emit(event([t("a")], [t("b")], job=me, minute=1))
    assert not any(field["stale"] for field in hw.connections(me)["d.s.a", "d.s.b"]["fields"])
    hw.emit(event([t("a")], [derived(t("b"), id=[(t("a"), "id")], total=[(t("a"), "net")])], job=me, minute=2))
    connection = hw.connections(me)["d.s.a", "d.s.b"]
    assert {f["upstream"]: f["stale"] for f in connection["fields"]} == {"id": False, "gross": True, "net": False}
    assert connection["stale"] is False


def test_replacing_a_table_makes_stale_unless_a_gap_may_hide_the_source(hw, t, me, pg):
    hw.register(me, pg)
    hw.emit(event([t("e")], [t("b")]), event([t("s")], [t("b")], job_facets={"jobType": {"jobType": "SCAN"}}))
    hw.write("POST", "/connections", {"upstream": t("m"), "downstream": t("b")})
    hw.history(me, "insert into d.s.b (id) select id from d.s.h", time=at(1))
    hw.history(me, "create table d.s.b as select id from d.s.a join (((", time=at(2))
    assert stale(hw, me) == set()
    hw.history(me, "create table d.s.b as select id from d.s.a", time=at(3))
    assert stale(hw, me) == {"e", "h"}


def test_a_changed_definition_makes_stale_and_a_repeated_one_does_not(hw, t, me, pg):
    def define(source, minute, **more):
        body = {"assets": [t("b") | {"definition": f"select id from d.s.{source}", **more}], "time": at(minute)}
        hw.write("PUT", f"/publications/dbt/{me}", body)

    hw.register(me, pg)
    hw.history(me, "create view d.s.b as select id from d.s.o", time=at(0))
    hw.emit(event([t("x")], [t("b")], minute=1))
    define("a", 2)
    define("a", 3, description="only the words changed")
    assert stale(hw, me) == {"o"}
    define("c", 4)
    hw.emit(event([t("y")], [t("b")], minute=5))
    define("c", 6)
    assert stale(hw, me) == {"o", "x"}


def test_an_input_that_has_come_back_is_stale_only_after_a_clearly_longer_absence(hw, t, me):
    def run(days):
        hw.emit(*(event([t("x" if n in (0, 7) else "a")], [t("b")], job=me, eventTime=day(n)) for n in days))
        return stale(hw, me)

    assert run(range(2)) == {"x"}
    assert run(range(2, 18)) == set()
    assert run([18]) == {"x"}
    assert (stale(hw, me, as_of=day(3)), stale(hw, me, as_of=day(12))) == ({"x"}, set())


def test_a_cycle_under_a_parent_proves_nothing_until_it_is_over(hw, t, me):
    def load(source, night, minute):
        cycle = parent(f"{me}.dag", f"night{night}")
        hw.emit(event([t(source)], [t("b")], job=me, run_facets=cycle, eventTime=day(night, minute)))

    load("a", 0, 1)
    load("x", 0, 2)
    assert stale(hw, me) == set()
    load("a", 1, 1)
    assert (stale(hw, me, as_of=day(1, 5)), stale(hw, me, as_of=day(1, 60))) == (set(), {"x"})
    hw.emit(event([], [], "START", job=f"{me}.dag", run="night1", eventTime=day(1)))
    assert stale(hw, me) == set()
    load("a", 2, 1)
    assert stale(hw, me, as_of=day(2, 2)) == {"x"}


def test_a_truncate_outdates_a_load_only_after_a_whole_cycle_without_it(hw, me, pg):
    def night(number, *sources):
        for minute, sql in enumerate(
            ["truncate d.s.b", *(f"insert into d.s.b (id) select id from d.s.{s}" for s in sources)]
        ):
            hw.history(me, sql, time=day(number, minute))
        return stale(hw, me)

    hw.register(me, pg)
    assert [night(0, "a", "x"), night(1), night(2, "a", "x"), night(3, "a")] == [set()] * 4
    assert [night(4, "a"), night(5, "a", "x"), night(6, "a"), night(7, "a")] == [{"x"}, set(), set(), set()]


@pytest.mark.parametrize(
    "attempt",
    [
        [{"sql": "insert into b (id) select id from x", "failed": True}],
        [{"sql": "insert into b (id) select id from mistyped", "failed": True}],
        ["begin", "insert into b (id) select id from x", "rollback"],
    ],
)
def test_a_cycle_in_which_a_load_failed_or_was_undone_proves_nothing(hw, me, pg, attempt):
    def night(number, *more):
        statements = ["set search_path = s", "truncate b", "insert into b (id) select id from a", *more]
        for minute, statement in enumerate(statements):
            hw.history(me, statement, time=day(number, minute), session=str(number), database="d")
        return stale(hw, me)

    hw.register(me, pg)
    night(0, "insert into b (id) select id from x")
    assert [night(1, *attempt), night(2, *attempt), night(3), night(4)] == [set(), set(), set(), {"x"}]
    assert {asset["name"] for asset in hw.items("/assets", datastore=me)} == {"d.s.a", "d.s.b", "d.s.x"}


def test_a_failed_load_needs_no_id_or_session_to_spoil_its_cycle(hw, me, pg):
    hw.register(me, pg)
    for number in range(3):
        hw.history(me, "truncate d.s.b", time=day(number))
        hw.history(me, "insert into d.s.b (id) select id from d.s.a", time=day(number, 1))
        hw.history(me, "insert into d.s.b (id) select id from d.s.x", time=day(number, 2), failed=number > 0)
    assert stale(hw, me) == set()


def test_a_jobs_static_event_neither_removes_nor_refreshes_what_its_runs_showed(hw, t, me):
    hw.emit(event([t("a")], [t("b")], job=me), event([t("x")], [t("b")], job=me, minute=1))
    hw.settle()
    hw.emit(job_event([t("x")], [t("b")], job=me, minute=2))
    assert (len(hw.connections(me)), stale(hw, me)) == (2, {"a"})


def test_a_step_within_a_table_goes_stale_when_its_job_computes_the_field_otherwise(hw, t, me):
    for n, column in enumerate(("net", "tax")):
        hw.emit(task(f"update d.s.b set gross = {column} * 2", [t("b")], t("b"), me, day(n)))
    (connection,) = hw.about(t("b"), "trace", field="gross")["connections"]
    assert {field["upstream"]: field["stale"] for field in connection["fields"]} == {"net": True, "tax": False}


def test_among_many_inputs_used_once_a_weekly_one_stays_until_it_is_overdue(hw, t, me):
    def nights(numbers):
        inputs = ([t(f"batch_{n}"), *([t("weekly")] if n % 7 == 0 and n < 50 else [])] for n in numbers)
        return [event(read, [t("b")], job=me, eventTime=day(n)) for n, read in zip(numbers, inputs, strict=True)]

    def current(**query):
        return {up for (up, _), connection in hw.connections(me, **query).items() if not connection["stale"]}

    hw.write("POST", "/lineage/batch", nights(range(56)))
    assert current() == {"d.s.batch_55", "d.s.weekly"}
    hw.write("POST", "/lineage/batch", nights(range(56, 80)))
    assert current() == {"d.s.batch_79"}
    assert current(as_of=day(33, 1)) == {"d.s.batch_33", "d.s.weekly"}
