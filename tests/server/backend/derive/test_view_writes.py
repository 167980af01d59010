"""A write to a view reaches the view's table, wherever the view is defined and whenever its definition arrives."""

import pytest

from tests.support.events import at
from tests.support.server import field_pairs

HERE = {"database": "d", "schema": "s"}
WRITE = "insert into v (total) select amount from a"
QUERY = "select net as total from b"


def edges(hw, dw):
    return {(up.removeprefix("d.s."), down.removeprefix("d.s.")) for up, down in hw.connections(dw)}


@pytest.mark.parametrize("source", ["history", "inventory"])
def test_a_write_moves_to_the_table_when_its_view_is_defined(hw, me, pg, source):
    dw = hw.register(me, pg)
    hw.history(dw, WRITE, time=at(5), **HERE)
    assert edges(hw, dw) == {("a", "v")}
    if source == "history":
        hw.history(dw, f"create view v as {QUERY}", time=at(1), **HERE)
    else:
        hw.inventory(dw, {"d.s.a": "amount", "d.s.b": "net", "d.s.v": "total"}, {"d.s.v": QUERY}, time=at(1))
    assert edges(hw, dw) == {("a", "b"), ("b", "v")}
    assert field_pairs(hw.connections(dw)["d.s.a", "d.s.b"]) == {("amount", "net")}


def test_a_write_that_a_rule_replaces_stays_on_its_view(hw, me, pg):
    dw = hw.register(me, pg)
    hw.history(dw, f"create view v as {QUERY}", time=at(1), **HERE)
    hw.history(dw, WRITE, time=at(5), **HERE)
    hw.settle()
    rule = "create rule r as on insert to v do instead insert into c (n) values (new.total)"
    hw.history(dw, rule, time=at(2), **HERE)
    assert edges(hw, dw) == {("a", "v"), ("b", "v"), ("v", "c")}


@pytest.mark.parametrize("order", [1, -1])
def test_each_write_goes_where_its_name_led_when_it_ran(hw, me, pg, order):
    dw = hw.register(me, pg)
    statements = [
        "insert into v (total) select amount from as_table",
        f"drop table v; create view v as {QUERY}",
        "insert into v (total) select amount from as_view",
        "create or replace view v as select gross as total from c",
        "insert into v (total) select amount from as_new_view",
        "drop view v; create table v (total int)",
        "insert into v (total) select amount from as_new_table",
    ]
    for minute, sql in list(enumerate(statements))[::order]:
        hw.history(dw, sql, time=at(minute), **HERE)
        hw.settle()
    written = {pair for pair in edges(hw, dw) if pair[0].startswith("as_")}
    assert written == {("as_table", "v"), ("as_view", "b"), ("as_new_view", "c"), ("as_new_table", "v")}


def test_a_repeat_moves_a_write_or_a_view_in_time(hw, me, pg):
    dw = hw.register(me, pg)
    hw.history(dw, WRITE, time=at(2), **HERE)
    hw.history(dw, f"create or replace view v as {QUERY}", time=at(3), **HERE)
    assert edges(hw, dw) == {("a", "v"), ("b", "v")}
    hw.history(dw, f"create or replace view v as {QUERY}", time=at(1), **HERE)
    assert edges(hw, dw) == {("a", "b"), ("b", "v")}
    hw.history(dw, "create or replace view v as select gross as total from c", time=at(4), **HERE)
    hw.settle()
    hw.history(dw, WRITE, time=at(5), **HERE)
    assert {down for up, down in edges(hw, dw) if up == "a"} == {"c"}


def test_a_name_is_a_table_until_an_inventory_shows_a_view(hw, me, pg):
    dw, tables = hw.register(me, pg), {"d.s.a": "amount", "d.s.b": "net", "d.s.v": "total"}
    hw.inventory(dw, tables, time=at(1))
    hw.history(dw, WRITE, time=at(8), **HERE)
    hw.inventory(dw, tables, {"d.s.v": QUERY}, time=at(9))
    assert edges(hw, dw) == {("a", "v"), ("b", "v")}
