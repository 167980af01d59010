"""How assets and the connections into them differ between two times."""

import pytest

from tests.support.events import day, event


@pytest.fixture
def differences(hw, ref):
    def read(names, since, until=None):
        ids = {hw.asset(ref(name))["id"]: name for name in names.split()}
        period = {"since": since} | ({"until": until} if until else {})
        items = hw.get("/differences", assets=",".join(ids), **period)["items"]
        for item in items:
            item["connections"] = {ids[one.pop("id").partition("-")[0]]: one for one in item["connections"]}
        return {ids[item["asset"]]: item for item in items}

    return read


def test_connections_fields_and_formulas_are_compared_at_the_two_times(sql, differences):
    sql("create table b as select a.id, a.net * 1.19 as gross, old.x as gone from a, old", time=day(0))
    sql("create table c as select id from b", time=day(0, 1))
    sql("create or replace table b as select a.id, a.net * 1.21 as gross, fresh.y as come from a, fresh", time=day(5))
    found = differences("a b c old fresh", day(1))
    assert {name: item["change"] for name, item in found.items() if name != "old"} == {"b": "changed", "fresh": "added"}
    fields = {field["name"]: field for field in found["b"]["fields"]}
    assert {name: f["change"] for name, f in fields.items()} == {"gross": "changed", "come": "added", "gone": "removed"}
    assert [fields["gross"][key] for key in ("formulas_before", "formulas_after")] == [
        ["a.net * 1.19"],
        ["a.net * 1.21"],
    ]
    connections = found["b"]["connections"]
    assert {name: one["change"] for name, one in connections.items()} == {
        "a": "changed",
        "old": "removed",
        "fresh": "added",
    }
    assert connections["a"]["fields_changed"] == [{"upstream": "net", "downstream": "gross"}]
    assert connections["old"]["fields_removed"] == [{"upstream": "x", "downstream": "gone"}]
    assert differences("a b c old fresh", day(1), day(4)) == differences("a b c old fresh", day(6)) == {}


def test_a_date_that_moves_with_each_run_is_no_difference(hw, ref, differences):
    for number in range(4):
        query = f"insert into d.s.b (age) select date '2026-03-0{number + 1}' - born from d.s.a"
        hw.emit(event([ref("a")], [ref("b")], job=ref("b")["namespace"], sql=query, eventTime=day(number)))
    assert differences("a b", day(0, 5)) == {}
    assert differences("a b", day(-1))["b"]["connections"]["a"]["fields_added"] == [
        {"upstream": "born", "downstream": "age"}
    ]


def test_the_times_must_be_in_order(hw):
    assert hw.send("GET", f"/differences?assets=1&since={day(2)}&until={day(1)}")[0] == 422
