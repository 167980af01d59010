"""What lies downstream of an asset, a field or a run."""

import random
from itertools import product

from tests.support.answers import by_name, shorts
from tests.support.events import at, day, derived, event, schema


def reached(answer):
    return {name: (item["fields"], item["certain"]) for name, item in by_name(answer).items()}


def test_items_come_by_tier_then_distance_with_shortest_paths_and_survive_cycles(hw, t, connect, mark):
    connect("a>b b>c c>d d>a a>c d>e x>b")
    mark("e", tier=1, owners=["finance"])
    mark("d", tier=3)
    items = by_name(hw.about(t("a"), "impact"))
    assert [(name, item["distance"]) for name, item in items.items()] == [("e", 3), ("d", 2), ("b", 1), ("c", 1)]
    assert items["e"]["path"] == [hw.asset(t(name))["id"] for name in "acde"]
    assert items["e"]["asset"]["owners"] == ["finance"]
    assert all(item["certain"] and not item["stale"] for item in items.values())


def test_a_field_reaches_what_is_computed_from_it_and_all_of_what_it_filters(hw, t, sql):
    sql(
        "create table uses as select amount * 2 as twice, id from a",
        "create table ignores as select id from uses",
        "create table decides as select case when amount > 0 then 1 end as sign, id from a",
        "create table filters as select id, day from a where amount > 0",
        "create table after_filter as select day from filters",
        "create table dedupes as select distinct amount, id from a",
        "create table after_dedupe as select id from dedupes",
    )
    answer = hw.about(t("a"), "impact", field="AMOUNT")
    assert reached(answer) == {
        "uses": (["twice"], True),
        "decides": (["sign"], True),
        "filters": (["id", "day"], True),
        "after_filter": (["day"], True),
        "dedupes": (["amount"], True),
    }
    assert {name for name, item in by_name(answer).items() if item["all_fields"]} == {"filters", "after_filter"}


def test_a_field_that_comes_round_a_cycle_under_another_name_is_followed_again(hw, t):
    hw.emit(
        event([t("a")], [derived(t("b"), p=[(t("a"), "x")])]),
        event([t("b")], [derived(t("a"), y=[(t("b"), "p")])]),
        event([t("a")], [derived(t("c"), q=[(t("a"), "y")], r=[(t("a"), "z")])]),
    )
    assert reached(hw.about(t("a"), "impact", field="x")) == {"b": (["p"], True), "c": (["q"], True)}


def test_a_struct_and_its_members_reach_each_other(hw, t):
    fields = {"whole": "address", "member": "address.city", "sibling": "address.zip", "alike": "address_2"}
    hw.emit(*(event([t("a")], [derived(t(name), f=[(t("a"), field)])]) for name, field in fields.items()))
    assert set(by_name(hw.about(t("a"), "impact", field="address"))) == {"whole", "member", "sibling"}
    assert set(by_name(hw.about(t("a"), "impact", field="address.city"))) == {"whole", "member"}


def test_missing_lineage_makes_the_rest_uncertain_unless_another_path_is_certain(hw, t, sql, connect):
    sql(
        "create table past as select other from opaque",
        "create table both_ways as select a.x, opaque.other from a, opaque",
        "create table starred as select a.id, u.* from a, unknown u",
    )
    connect("a>opaque")
    answer = hw.about(t("a"), "impact", field="x")
    items = by_name(answer)
    certain = {name: item["certain"] for name, item in items.items()}
    assert certain == {"opaque": False, "past": False, "starred": False, "both_ways": True}
    assert (items["both_ways"]["fields"], items["both_ways"]["more_fields"]) == (["x"], True)
    assert [(gap["cause"], gap["asset_name"]) for gap in answer["gaps"]] == [("unknown_schema", "d.s.starred")]


def test_an_inferred_connection_is_uncertain(hw, t):
    hw.emit(event([t("a"), t("b")], [t("c"), t("d")]), event([t("a")], [t("d")]))
    assert {name: item["certain"] for name, item in by_name(hw.about(t("a"), "impact")).items()} == {
        "c": False,
        "d": True,
    }


def test_unreadable_sql_nearby_is_reported_as_what_may_hide_a_reader(hw, t, me, sql):
    sql("create table b as select x from a", "do $$ begin execute format('insert into %I select x from a', c); end $$")
    nearby = hw.about(t("a"), "impact")["nearby_gaps"]
    assert [gap["source"] for gap in nearby if gap["source"]["type"] == "history"] == [{"type": "history", "name": me}]


def test_only_what_has_no_current_path_is_stale(hw, t, sql):
    sql("create table b as select x from a", "create table c as select x from a", time=at(0))
    sql("create table d as select x from b", "create table e as select x from a", time=at(1))
    sql("create or replace table b as select x from z", "create or replace table c as select x from e", time=at(2))
    for query in ({}, {"field": "x"}):
        items = by_name(hw.about(t("a"), "impact", **query))
        assert {name for name, item in items.items() if item["stale"]} == {"b", "d"}
        assert items["c"]["path"] == [hw.asset(t(name))["id"] for name in "aec"]


def test_a_past_time_has_only_the_connections_of_then(hw, t, connect):
    connect("a>b")
    connect("b>c", minute=10)
    assert list(by_name(hw.about(t("a"), "impact", as_of=at(5)))) == ["b"]
    assert list(by_name(hw.about(t("a"), "impact"))) == ["b", "c"]


def test_a_truncated_answer_keeps_the_nearest_and_says_so(hw, t, connect):
    connect("a>b a>c c>d d>a")
    truncated, whole = hw.about(t("a"), "impact", limit=2), hw.about(t("a"), "impact", limit=3)
    assert (list(by_name(truncated)), truncated["truncated"]) == (["b", "c"], True)
    assert (list(by_name(whole)), whole["truncated"]) == (["b", "c", "d"], False)


def test_several_fields_are_told_apart_and_a_mistyped_field_is_reported(hw, t, me, sql):
    hw.inventory(me, {"d.s.a": "amount day id"})
    sql("create table b as select amount, day from a", "create table c as select day from b")
    path = f"/assets/{hw.asset(t('a'))['id']}/impact"
    items = by_name(hw.write("POST", path, {"fields": ["amount", "DAY", "id"]}))
    assert [(item["direct"], item["uses"], item["reached_by"]) for item in items.values()] == [
        (True, ["amount", "day"], ["amount", "day"]),
        (False, [], ["day"]),
    ]
    status, problem = hw.send("GET", f"{path}?field=amuont")
    assert status == 404 and "the nearest are amount" in problem["detail"]
    assert hw.write("POST", path, {"fields": ["new"], "allow_unknown": True})["unknown_fields"] == ["new"]


def test_a_field_of_an_asset_with_an_incomplete_schema_is_unknown_but_no_error(hw, t):
    hw.emit(event([t("a", schema=schema())], [derived(t("b"), y=[(t("a"), "x")])]))
    assert hw.about(t("a"), "impact", field="x")["unknown_fields"] == []
    assert hw.about(t("a"), "impact", field="other")["unknown_fields"] == ["other"]


def test_a_failed_run_puts_at_risk_what_its_job_usually_writes(hw, t, me, connect):
    connect("b>c c>d")
    hw.emit(event([t("a")], [t("b")], job=me), event([], [], "FAIL", job=me, minute=5))
    failed, completed = (hw.get(f"/runs/{run['id']}/impact") for run in hw.items("/runs", job=me))
    assert (failed["run"]["state"], failed["presumed"], completed["presumed"]) == ("FAIL", True, False)
    for answer in (failed, completed):
        assert (shorts(answer["origins"]), list(by_name(answer))) == (["b"], ["c", "d"])


def test_a_run_that_writes_nothing_has_no_impact(hw, t, me):
    hw.emit(event([t("a")], [], "FAIL", job=me))
    answer = hw.get(f"/runs/{hw.items('/runs', job=me)[0]['id']}/impact")
    assert (answer["origins"], answer["items"]) == ([], [])


def test_the_values_of_today_reach_what_the_evidence_of_today_gives(hw, t, me):
    """An answer for a given time summarises each connection anew, and one for the present uses stored summaries."""
    rng, events = random.Random(3), []
    for number in range(30):
        source, target = rng.sample("abcdefg", 2)
        lineage = {field: [(t(source), rng.choice("xyz"))] for field in rng.sample("xyz", 2)}
        output = derived(t(target), **lineage) if number % 10 else t(target)
        events.append(event([t(source)], [output], job=f"{me}{target}{number % 2}", minute=number))
    hw.write("POST", "/lineage/batch", events)
    kinds = set()
    for table, field in product("abcdefg", ({}, {"field": "x"}, {"field": "y"})):
        now, then = (hw.about(t(table), "impact", values="true", **field, **at) for at in ({}, {"as_of": day(9)}))
        assert (now["items"], now["hops"]) == (then["items"], then["hops"])
        kinds |= {(item["certain"], item["stale"]) for item in now["items"]}
    assert len(kinds) == 4
