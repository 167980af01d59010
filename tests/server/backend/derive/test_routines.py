"""Callers follow a routine wherever it is defined, whenever it arrives, and as it was when they ran."""

from itertools import permutations

import pytest

from tests.support.events import at, event
from tests.support.server import field_pairs

HERE = {"database": "d", "schema": "s"}
CALLER = "insert into b (usd) select amount * s.fx() from a"


@pytest.fixture
def dw(hw, me, pg):
    """The name of a datastore that is registered for this test."""
    return hw.register(me, pg)


def fx(table):
    return f"create or replace function s.fx() returns numeric language sql as 'select rate from {table}'"


def upstreams(hw, dw, table="d.s.b", **query):
    return {up.removeprefix("d.s.") for up, down in hw.connections(dw, **query) if down == table}


def causes(hw, dw):
    return [gap["cause"] for gap in hw.items("/gaps", datastore=dw)]


@pytest.mark.parametrize("source", ["history", "inventory", "run"])
def test_a_function_is_a_gap_until_it_is_defined(hw, dw, pg, source):
    hw.history(dw, CALLER, time=at(5), **HERE)
    assert (upstreams(hw, dw), causes(hw, dw)) == ({"a"}, ["unknown_routine"])
    if source == "history":
        hw.history(dw, fx("rates"), time=at(1), **HERE)
    elif source == "inventory":
        hw.inventory(dw, {}, routines=[{"name": "d.s.fx", "definition": fx("rates")}])
    else:
        sql = fx("d.s.rates").replace("s.fx", "d.s.fx") + "; create table d.s.x (id int)"
        hw.emit(event([], [{"namespace": pg, "name": "d.s.x"}], job=dw, sql=sql))
    assert (upstreams(hw, dw), causes(hw, dw)) == ({"a", "rates"}, [])
    assert field_pairs(hw.connections(dw)["d.s.rates", "d.s.b"]) == {("rate", "usd")}


@pytest.mark.parametrize("order", list(permutations(range(3)))[::2])
def test_a_statement_uses_the_definition_of_its_time_and_a_view_the_newest(hw, dw, order):
    statements = [(fx("old"),), (CALLER, "create view v as select s.fx() rate"), (fx("new"),)]
    for index in order:
        hw.history(dw, *statements[index], time=at(index + 1), **HERE)
        hw.settle()
    assert (upstreams(hw, dw), upstreams(hw, dw, "d.s.v")) == ({"a", "old"}, {"new"})
    hw.history(dw, CALLER, time=at(4), **HERE)
    assert upstreams(hw, dw) == {"a", "new"}
    hw.history(dw, fx("old"), time=at(5), **HERE)
    assert (upstreams(hw, dw), upstreams(hw, dw, "d.s.v")) == ({"a", "new"}, {"old"})


def test_a_listed_view_follows_its_function_from_one_inventory_to_the_next(hw, dw):
    def list_view(*definitions, time):
        routines = [{"name": "d.s.fx", "definition": sql} for sql in definitions]
        hw.inventory(dw, {"d.s.v": "rate"}, {"d.s.v": "select s.fx() rate"}, routines=routines, time=time)
        return upstreams(hw, dw, "d.s.v"), causes(hw, dw)

    assert list_view(fx("old"), time=at(1)) == ({"old"}, [])
    assert list_view(fx("new"), time=at(3)) == ({"new"}, [])
    assert list_view(time=at(5)) == (set(), ["unknown_routine"])


def test_a_trigger_and_its_function_arrive_apart(hw, dw):
    function = """create function log() returns trigger language plpgsql as $$
        begin insert into b (id) values (new.id); return new; end $$"""
    hw.history(dw, function, time=at(1), **HERE)
    assert causes(hw, dw) == ["unsupported_sql"]
    hw.history(dw, "create trigger t after insert on a for each row execute function log()", time=at(2), **HERE)
    assert (field_pairs(hw.connections(dw)["d.s.a", "d.s.b"]), causes(hw, dw)) == ({("id", "id")}, [])


def test_each_call_names_its_own_tables(hw, dw):
    procedure = """create procedure load(source text) language plpgsql as $$
        begin execute 'insert into b (id) select id from ' || source; end $$"""
    hw.history(dw, "call load('x')", "call load('y')", time=at(2), **HERE)
    hw.history(dw, procedure, time=at(1), **HERE)
    assert upstreams(hw, dw) == {"x", "y"}


def test_a_long_chain_of_calls_is_followed_to_its_end_and_read_again_when_that_changes(hw, dw):
    def define(number, result, minute):
        sql = f"create or replace function step_{number}() returns int return {result}"
        hw.history(dw, sql, time=at(minute), **HERE)

    for number in range(7):
        define(number, f"step_{number + 1}()", 1)
    define(7, "(select n from first)", 1)
    hw.history(dw, "insert into b (n) select step_0()", time=at(5), **HERE)
    assert (upstreams(hw, dw), causes(hw, dw)) == ({"first"}, [])
    define(7, "(select n from second)", 2)
    assert upstreams(hw, dw) == {"second"}
