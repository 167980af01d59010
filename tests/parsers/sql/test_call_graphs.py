"""Routines that call each other in cycles, deeply or very often. The oracle is reachability in the graph of calls."""

import random

import pytest

from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.routines.bodies import BodyReplay
from headwater_parsers.sql.script import Defaults, Script, ScriptStep

PARAMETERS = "xyz"
# For each dialect: a procedure, a call, a parameter, and a statement that calls with values from the table `a`.
PROCEDURES = {
    "postgres": (
        "create procedure {}(x int, y int, z int) language plpgsql as $$ begin {} end $$",
        "call {}({});",
        "{}",
        "do $$ declare x int; y int; z int; begin select a.x, a.y, a.z into x, y, z from a; {} end $$",
    ),
    "mysql": (
        "create procedure {}(x int, y int, z int) begin {} end",
        "call {}({});",
        "{}",
        "select a.x, a.y, a.z into @x, @y, @z from a; {}",
    ),
    "tsql": (
        "create procedure {} @x int, @y int, @z int as begin {} end",
        "exec {} {};",
        "@{}",
        "declare @x int, @y int, @z int; select @x = a.x, @y = a.y, @z = a.z from a; {}",
    ),
}


def called(dialect, definitions, sql):
    """Analyse SQL with routines that were defined elsewhere, so that only its calls give lineage."""

    def script(text, **more):
        return Script((ScriptStep(text, Defaults("d", "s")),), dialect, f"{dialect}://host", **more)

    routines = tuple(routine for definition in definitions for routine in analyse(script(definition)).routines)
    assert len(routines) == len(definitions)
    return analyse(script(sql, routines=routines))


def pairs(analysis):
    return {
        f"{flow.upstream.name.rpartition('.')[2]}.{pair.upstream}>{flow.downstream.name.rpartition('.')[2]}".lower()
        for flow in analysis.flows
        for pair in flow.fields
        if pair.downstream
    }


def reachable(starts, successors):
    found = list(starts)
    for node in found:
        found += [other for other in successors(node) if other not in found]
    return set(found)


def random_calls(seed, size):
    """For each routine, its callees and what it passes to their parameters. None is a constant."""
    rng = random.Random(seed)
    return rng, [
        [(rng.randrange(size), rng.choices([*PARAMETERS, None], k=3)) for _ in range(rng.randint(1, 3))]
        for _ in range(size)
    ]


def parameters_reached(calls, start):
    return reachable(
        [start],
        lambda node: {
            (callee, parameter)
            for callee, passed in calls[node[0]]
            for parameter, argument in zip(PARAMETERS, passed, strict=True)
            if argument == node[1]
        },
    )


def routines_reached(calls, start):
    return reachable([start], lambda number: {callee for callee, _ in calls[number]})


SEEDS = [range(2), pytest.param(range(2, 24), marks=pytest.mark.slow)]


@pytest.mark.parametrize("seeds", SEEDS, ids=["few", "many"])
@pytest.mark.parametrize("dialect", PROCEDURES)
def test_procedures_in_a_random_graph_write_what_can_reach_them(dialect, seeds):
    procedure, call, parameter, caller = PROCEDURES[dialect]
    for seed in seeds:
        rng, calls = random_calls(seed, 4 + 7 * (seed % 4))
        written = [rng.choice(PARAMETERS) for _ in calls]
        definitions = [
            procedure.format(
                f"p{n}",
                f"insert into t{n} (v) select c + {parameter.format(written[n])} from s{n}; "
                + " ".join(
                    call.format(f"p{callee}", ", ".join(parameter.format(one) if one else "0" for one in passed))
                    for callee, passed in calls[n]
                ),
            )
            for n in range(len(calls))
        ]
        arguments = "x, y, z" if dialect == "postgres" else "@x, @y, @z"
        analysis = called(dialect, definitions, caller.format(call.format("p0", arguments)))
        expected = {f"s{n}.c>t{n}" for n in routines_reached(calls, 0)} | {
            f"a.{name}>t{n}"
            for name in PARAMETERS
            for n, at in parameters_reached(calls, (0, name))
            if at == written[n]
        }
        assert (seed, pairs(analysis), analysis.gaps) == (seed, expected, ())


@pytest.mark.parametrize("seeds", SEEDS, ids=["few", "many"])
def test_functions_in_a_random_graph_return_what_can_reach_them_and_keep_their_callers_apart(seeds):
    for seed in seeds:
        rng, calls = random_calls(seed, 4 + 7 * (seed % 4))
        returned = [rng.choice([*PARAMETERS, "0", "0", "0"]) for _ in calls]
        definitions = [
            f"create function f{n}(x int, y int, z int) returns int return {returned[n]} + (select max(c) from s{n}) + "
            + " + ".join(f"f{callee}({', '.join(one or '0' for one in passed)})" for callee, passed in calls[n])
            for n in range(len(calls))
        ]
        sql = ";".join(f"insert into t{n} (v) select f{n}(x, y, z) from a{n}" for n in range(4))
        expected = {f"s{other}.c>t{n}" for n in range(4) for other in routines_reached(calls, n)} | {
            f"a{n}.{name}>t{n}"
            for n in range(4)
            for name in PARAMETERS
            if any(at == returned[other] for other, at in parameters_reached(calls, (n, name)))
        }
        analysis = called("postgres", definitions, sql)
        assert (seed, pairs(analysis), analysis.gaps) == (seed, expected, ())


@pytest.mark.parametrize("is_cycle", [False, True])
def test_a_long_chain_with_many_paths_replays_each_body_only_a_few_times(monkeypatch, is_cycle):
    size, replays, run = 60, [], BodyReplay.run
    bodies = [f"call p{n + 1}(x, z, y); call p{n + 1}(x, y, z); call p{n + 1}(x, 0, 0);" for n in range(size - 1)]
    bodies.append("insert into t (v) values (y);" + "call p0(x, y, z);" * is_cycle)
    procedure, _, _, caller = PROCEDURES["mysql"]
    monkeypatch.setattr(BodyReplay, "run", lambda *arguments: replays.append(1) or run(*arguments))
    definitions = [procedure.format(f"p{n}", body) for n, body in enumerate(bodies)]
    analysis = called("mysql", definitions, caller.format("call p0(@x, @y, @z)"))
    assert (pairs(analysis), analysis.gaps) == ({"a.y>t", "a.z>t"}, ())
    assert len(replays) < 8 * size


def test_a_temp_table_that_a_very_deep_call_leaves_is_not_taken_for_a_permanent_one():
    bodies = [f"call p{n + 1}(); insert into t (v) select v from e;" for n in range(20)]
    bodies.append("create temporary table e as select x as v from a;")
    analysis = called(
        "mysql", [f"create procedure p{n}() begin {body} end" for n, body in enumerate(bodies)], "call p0()"
    )
    assert (pairs(analysis), [ref.name for ref in analysis.read], analysis.gaps) == ({"a.x>t"}, ["s.a"], ())


def plpgsql(head, body):
    return f"create procedure {head} language plpgsql as $$ begin {body} end $$"


RECURSIVE_CASES = {
    "a name that is passed on stays known": (
        "postgres",
        [plpgsql("p(n text, i int)", "execute 'insert into t (v) select c from ' || n; call p(n, i - 1);")],
        "select 1;" + "".join(f"call p('s{n}', 3);" for n in range(6)),
        {f"s{n}.c>t" for n in range(6)},
        set(),
    ),
    "a name that is read from a table is a gap": (
        "postgres",
        [plpgsql("p(n text)", "execute 'insert into t (v) select c from ' || n; call p((select m from names));")],
        "select 1; call p('a')",
        {"a.c>t"},
        {"dynamic_sql"},
    ),
    "an OUT parameter": (
        "mysql",
        [
            "create procedure p(x int, y int, z int, w int, out o int) begin "
            "if rand() > 0 then set o = x; else call p(y, z, 0, w, o); end if; end"
        ],
        "select x, y, z, w into @x, @y, @z, @w from a; call p(@x, @y, @z, @w, @o); insert into t (v) values (@o)",
        {"a.x>t", "a.y>t", "a.z>t"},
        set(),
    ),
    "the caller's temp tables, which each level moves on by one": (
        "postgres",
        [
            plpgsql(
                "p()",
                " ".join(f"insert into e{n + 1} select v from e{n};" for n in (3, 2, 1, 0)) + " call p();",
            )
        ],
        "".join(f"create temp table e{n} (v int);" for n in range(5))
        + "insert into e0 select x from a; call p(); insert into t (v) select v from e4;"
        "truncate e0, e1, e2, e3, e4; insert into e1 select x from b; call p(); insert into u (v) select v from e4",
        {"a.x>t", "b.x>u"},
        set(),
    ),
    "a temp table that is left for the caller": (
        "mysql",
        [
            "create procedure p(x int, y int) begin drop temporary table if exists e; "
            "create temporary table e as select x as v; if rand() > 0 then call p(y, 0); end if; end"
        ],
        "select x, y into @x, @y from a; call p(@x, @y); insert into t (v) select v from e; drop temporary table e;"
        "select x into @x from b; call p(0, @x); insert into u (v) select v from e",
        {"a.x>t", "a.y>t", "b.x>u"},
        set(),
    ),
    "the caller's scratch tables": (
        "postgres",
        [
            plpgsql(
                "p(x int, y int)",
                " ".join(f"insert into e{n + 1} select v from e{n};" for n in (2, 1, 0))
                + " insert into e0 values (x); call p(y, 0);",
            )
        ],
        "".join(f"create table e{n} (v int);" for n in range(4))
        + "do $$ declare x int; y int; begin select a.x, a.y into x, y from a; call p(x, y); end $$;"
        "insert into t (v) select v from e3; drop table e0, e1, e2, e3",
        {"a.x>t", "a.y>t"},
        set(),
    ),
    "a scratch table that a recursive routine shares with its callee is a gap": (
        "mysql",
        [
            "create procedure p() begin create table e (v int); call q(); insert into t (v) select v from e; "
            "drop table e; if rand() > 0 then call p(); end if; end",
            "create procedure q() begin insert into e (v) select x from a; end",
        ],
        "call p()",
        {"a.x>t"},
        {"unsupported_sql"},
    ),
    "a table that is passed": (
        "tsql",
        [
            "create procedure p @r list readonly as begin insert into t (v) select k from @r; "
            "declare @n table (k int, l int, m int); insert into @n select l, m, 0 from @r; exec p @n; end"
        ],
        "declare @q table (k int, l int, m int); insert into @q select x, y, z from a; exec p @q",
        {"a.x>t", "a.y>t", "a.z>t"},
        set(),
    ),
    "a table function": (
        "postgres",
        [
            "create function f(x int, y int, z int) returns table (k int, l int) language sql as "
            "'select x, c from s union all select k, l from f(y, z, 0)'"
        ],
        "insert into t (v) select k from a, f(a.x, a.y, a.z); insert into u (v) select l from a, f(a.x, a.y, a.z)",
        {"a.x>t", "a.y>t", "a.z>t", "s.c>u"},
        set(),
    ),
    "the variables of a package": (
        "oracle",
        [
            "create package body k as g number; h number; i number; "
            "procedure p(x number) is begin insert into t (v) values (i); i := h; h := g; g := x; p(0); end; end;"
        ],
        "declare y number; begin select x into y from a; k.p(y); end;",
        {"a.x>t"},
        set(),
    ),
}


@pytest.mark.parametrize("case", RECURSIVE_CASES)
def test_recursion_is_followed_to_its_end(case):
    dialect, definitions, sql, expected, causes = RECURSIVE_CASES[case]
    analysis = called(dialect, definitions, sql)
    assert (pairs(analysis), {gap.cause for gap in analysis.gaps}) == (expected, causes)
