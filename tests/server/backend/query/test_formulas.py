"""A field's formula is that of each writer's latest successful run, at the present and at any past time."""

import pytest

from tests.support.events import day, parent, task


def tax(t, job, formula, number, state="COMPLETE", *, source="a", minute=0, **more):
    sql = f"insert into d.s.b (tax) select {formula} from d.s.{source}"
    return task(sql, [t(source)], t("b"), job, day(number, minute), state, **more)


def formulas(hw, me, **query):
    """Return each current formula of b.tax, with the names of its sources."""
    return {
        field["expression"]: [source["name"] for source in field["sources"]]
        for connection in hw.connections(me, **query).values()
        for field in connection["fields"]
        if field["downstream"] == "tax" and field["expression"]
    }


def changes(hw, me, since):
    items = [item for item in hw.items("/changes", since=since) if me in item["downstream"]["namespace"]]
    found = {(f["time"][:10], f["field"], f["before"], f["after"]) for item in items for f in item["formulas"]}
    return sorted(found)


@pytest.mark.parametrize("arrival", [slice(None), slice(None, None, -1)])
def test_each_day_has_its_own_constant_through_a_deploy_a_failure_and_a_rollback(hw, t, me, arrival):
    nights = [("0.19", "COMPLETE"), ("0.21", "COMPLETE"), ("0.5", "FAIL"), ("0.21", "COMPLETE"), ("0.19", "COMPLETE")]
    for event in [tax(t, me, f"amount * {rate}", n, state) for n, (rate, state) in enumerate(nights)][arrival]:
        hw.emit(event)
        hw.settle()
    by_day = [list(formulas(hw, me, as_of=day(n, 60))) for n in range(5)]
    assert by_day == [[f"amount * {rate}"] for rate in ("0.19", "0.21", "0.21", "0.21", "0.19")]
    assert formulas(hw, me) == {"amount * 0.19": [me]}
    assert changes(hw, me, day(0, 60)) == [
        (day(1)[:10], "tax", "amount * 0.19", "amount * 0.21"),
        (day(4)[:10], "tax", "amount * 0.21", "amount * 0.19"),
    ]

    def history(**query):
        items = hw.items(f"/assets/{hw.asset(t('b'))['id']}/formula-changes", limit=1, **query)
        return [(item["time"], item["after"], item["job"]["name"]) for item in items]

    assert history() == history(field="TAX") == [(day(4), "amount * 0.19", me), (day(1), "amount * 0.21", me)]
    assert (history(as_of=day(3)), history(field="ta")) == (history()[1:], [])


def test_evidence_shows_the_sql_runs_and_count_of_its_time(hw, t, me):
    hw.emit(*(tax(t, me, f"amount * {n // 3 + 2}", n) for n in range(9)))
    (connection,) = hw.connections(me).values()
    (then,) = hw.get(f"/connections/{connection['id']}", as_of=day(4, 60))["evidence"]
    assert (then["count"], then["last_seen"], then["runs"][0]["ended_at"]) == (5, day(4), day(4))
    assert "amount * 3" in then["sql"]
    (now,) = hw.get(f"/connections/{connection['id']}")["evidence"]
    assert (now["count"], "amount * 4" in now["sql"]) == (9, True)


def test_a_date_that_moves_with_each_run_is_no_change_but_one_that_had_stayed_is(hw, t, me):
    dates = [day(n)[:10] for n in range(3)] + ["2027-01-01"] * 4 + ["2028-01-01"]
    hw.emit(*(tax(t, me, f"due - date '{date}'", n) for n, date in enumerate(dates)))
    assert [(time, "2027" in before, "2028" in after) for time, _, before, after in changes(hw, me, day(0, 1))] == [
        (day(7)[:10], True, True)
    ]
    assert day(1)[:10] in next(iter(formulas(hw, me, as_of=day(1, 60))))


@pytest.mark.parametrize("other_deploy", [pytest.param(None, marks=pytest.mark.slow), 7])
@pytest.mark.slow
def test_a_fixed_date_beside_a_nightly_one_has_versions_even_after_a_prune(fresh, t, me, other_deploy):
    cutoffs = ["2020-01-01"] * 8 + ["2021-01-01"] + ["2020-01-01"] * 6
    for n, cutoff in enumerate(cutoffs):
        fee = "-fee" if other_deploy and n >= other_deploy else "fee"
        select = f"due - date '{cutoff}', due - date '{day(n)[:10]}', {fee}"
        fresh.emit(task(f"insert into d.s.b (tax, age, fee) select {select} from d.s.a", [t("a")], t("b"), me, day(n)))

    def answers():
        listed = [(time, field) for time, field, *_ in changes(fresh, me, day(0, 1)) if field != "fee"]
        return listed, [next(iter(formulas(fresh, me, as_of=day(n, 60))))[12:22] for n in range(len(cutoffs))]

    assert answers() == ([(day(8)[:10], "tax")], cutoffs)
    fresh.write("POST", "/prune", {"before": day(14), "writes_before": day(14)})
    assert len(fresh.items("/runs")) < 10
    assert answers() == ([(day(8)[:10], "tax")], cutoffs)


def test_two_jobs_each_keep_their_formula_until_the_table_is_replaced(hw, t, me):
    hw.emit(tax(t, "north", "amount * 2", 0), tax(t, "south", "amount * 3", 1), tax(t, "west", "A.AMOUNT*3", 1))
    assert sorted(formulas(hw, me).values()) == [["north"], ["south", "west"]]
    hw.emit(task("create table d.s.b as select amount * 4 as tax from d.s.a", [t("a")], t("b"), me, day(2)))
    assert list(formulas(hw, me)) == ["amount * 4"]


def test_a_field_lists_only_the_sources_that_gave_it(hw, t, me):
    hw.emit(tax(t, "taxes", "amount * 2", 0))
    hw.emit(task("insert into d.s.b (id) select id from d.s.a", [t("a")], t("b"), "ids", day(1)))
    (connection,) = hw.connections(me).values()
    assert {f["downstream"]: [s["name"] for s in f["sources"]] for f in connection["fields"]} == {
        "id": ["ids"],
        "tax": ["taxes"],
    }


def test_runs_under_one_parent_do_not_replace_each_others_formulas(hw, t, me):
    for night, rate in enumerate((2, 2, 5)):
        cycle = parent(f"{me}.dag", f"night{night}")
        hw.emit(tax(t, me, f"amount * {rate}", night, run_facets=cycle))
        hw.emit(tax(t, me, "net * 3", night, source="x", minute=1, run_facets=cycle))
    assert set(formulas(hw, me)) == {"amount * 5", "net * 3"}
    assert changes(hw, me, day(0, 60)) == [(day(2)[:10], "tax", "amount * 2", "amount * 5")]


def test_history_and_views_have_versions_too(hw, me, pg):
    hw.register(me, pg)
    for n, formula in enumerate(("amount * 2", "amount * 3", "net + 1")):
        hw.history(me, f"insert into d.s.b (tax) select {formula} from d.s.a", time=day(n))
        hw.inventory(me, {"d.s.v": "due"}, {"d.s.v": f"select {formula} as due from d.s.a"}, time=day(n))
    assert list(formulas(hw, me)) == ["net + 1"]
    assert list(formulas(hw, me, as_of=day(0, 60))) == ["amount * 2"]
    assert [change[1:] for change in changes(hw, me, day(0, 60))] == [
        (name, *texts) for texts in (("amount * 2", "amount * 3"), ("amount * 3", "net + 1")) for name in ("due", "tax")
    ]


def test_a_failed_run_defines_no_formula_field_or_drop(hw, t, me):
    hw.emit(task("create table d.s.b as select amount * 2 as tax from d.s.a", [t("a")], t("b"), me, day(0)))
    bad = "drop table d.s.a; create table d.s.b as select rate * 3 as levy from d.s.x"
    hw.emit(task(bad, [t("x")], t("b"), me, day(1), "FAIL"))
    connections = hw.connections(me)
    assert {up: (c["confirmed"], c["stale"]) for (up, _), c in connections.items()} == {
        "d.s.a": (True, False),
        "d.s.x": (False, False),
    }
    assert [f["expression"] for f in connections["d.s.x", "d.s.b"]["fields"]] == [None]
    assert [f["name"] for f in hw.asset(t("b"))["fields"]] == ["tax"]
    assert not hw.asset(t("a"))["missing"]


def test_one_statement_with_two_rates_under_one_parent_has_both(hw, t, me):
    for night, rates in enumerate([(2, 3), (2, 3), (2, 4)]):
        cycle = parent(f"{me}.dag", f"night{night}")
        hw.emit(*(tax(t, me, f"amount * {rate}", night, minute=rate, run_facets=cycle) for rate in rates))
    connection = hw.connections(me)["d.s.a", "d.s.b"]
    assert sorted(field["expression"] for field in connection["fields"]) == ["amount * 2", "amount * 4"]
    assert changes(hw, me, day(0, 60)) == [(day(2)[:10], "tax", "amount * 3", "amount * 4")]


def test_a_formula_ends_when_its_job_moves_to_a_table_that_it_has_read_before(hw, t, me):
    for number, source in enumerate("axxxaxa"):
        under = {"run_facets": parent("dag", f"{me} {number}")}
        hw.emit(tax(t, me, f"{source}1 * 2", number, source=source, **under))
        other = f"insert into d.s.b (fee) select fee * {number} from d.s.a"
        hw.emit(task(other, [t("a")], t("b"), f"{me} fees", day(number), **under))
    assert not any(connection["stale"] for connection in hw.connections(me).values())
    assert [list(formulas(hw, me, as_of=day(number, 60))) for number in (5, 6)] == [["x1 * 2"], ["a1 * 2"]]


def test_a_cycle_with_a_failed_run_changes_nothing(hw, t, me):
    for night, second in enumerate([("x", "COMPLETE"), ("typo", "FAIL"), ("x", "COMPLETE")]):
        cycle = parent(f"{me}.dag", f"night{night}")
        hw.emit(tax(t, me, "amount * 2", night, run_facets=cycle))
        hw.emit(tax(t, me, "net * 3", night, second[1], source=second[0], minute=1, run_facets=cycle))
        assert set(formulas(hw, me)) == {"amount * 2", "net * 3"}
        assert not hw.connections(me)["d.s.x", "d.s.b"]["stale"]
    assert changes(hw, me, day(0, 60)) == []


def test_a_load_in_history_that_drops_a_join_replaces_its_formula(hw, me, pg):
    hw.register(me, pg)
    for n, rest in enumerate(["a.net * r.rate from d.s.a join d.s.r on a.id = r.id", "a.net * 2 from d.s.a"]):
        hw.history(me, f"insert into d.s.b (tax) select {rest}", time=day(n))
    assert list(formulas(hw, me)) == ["a.net * 2"]
    assert changes(hw, me, day(0, 60)) == [(day(1)[:10], "tax", "a.net * r.rate", "a.net * 2")]


def test_a_source_is_not_listed_for_a_formula_that_it_never_had(hw, t, me):
    hw.emit(tax(t, "first", "fee - tip", 0), tax(t, "second", "fee + tip", 1), tax(t, "first", "tip * 2", 2))
    assert formulas(hw, me) == {"fee + tip": ["second"], "tip * 2": ["first"]}


def test_a_formula_ends_when_its_load_writes_a_literal_instead(hw, me, pg):
    hw.register(me, pg)
    for n, value in enumerate(["amount * 2", "0"]):
        hw.history(me, f"insert into d.s.b (id, tax) select id, {value} from d.s.a", time=day(n))
    assert (list(formulas(hw, me, as_of=day(0, 1))), formulas(hw, me)) == (["amount * 2"], {})


def test_a_views_changed_constant_ends_the_formula_of_the_statement_that_created_it(hw, me, pg):
    hw.register(me, pg)
    hw.history(me, "create view d.s.b as select net * 2 as tax from d.s.a", time=day(0))
    for n, rate in ((1, 2), (2, 3)):
        hw.inventory(me, {"d.s.b": "tax"}, {"d.s.b": f"select net * {rate} as tax from d.s.a"}, time=day(n))
    assert list(formulas(hw, me)) == ["net * 3"]


def test_one_load_among_many_replaces_only_its_own_formula(hw, me, pg):
    loads = [f"insert into d.s.b (tax) select x{n} * 2 from d.s.a{n}" for n in range(50)]
    loads.insert(25, "insert into d.s.b (tax) select a0.x0 * r.rate from d.s.a0 join d.s.r on true")
    hw.history(hw.register(me, pg), *({"sql": sql, "time": day(0, n)} for n, sql in enumerate(loads)))
    assert set(formulas(hw, me)) == {"a0.x0 * r.rate", *(f"x{n} * 2" for n in range(1, 50))}
