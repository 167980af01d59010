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
