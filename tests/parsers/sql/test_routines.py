"""Calls of routines: against a real Postgres, across scripts, and where they could cost without limit."""

import asyncio
import random

import asyncpg
import pytest
from msgspec.structs import replace

from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.lexical import summarise
from headwater_parsers.sql.routines import invocations
from headwater_parsers.sql.routines.embedded_sql import find_embedded_sql
from headwater_parsers.sql.script import Defaults, Script, ScriptStep

# Each source column holds one bit, and values are only ever combined with OR. A value therefore shows its own sources.
BITS = {(f"s{n // 2}", "ab"[n % 2]): 1 << n for n in range(12)}
TARGETS = 8


def script_of(*texts, dialect="postgres", schema="public", **more):
    return Script(tuple(ScriptStep(sql, Defaults("d", schema)) for sql in texts), dialect, f"{dialect}://host", **more)


class RandomRoutines:
    """Writes routines of every form that call earlier ones, and statements that fill the tables t0, t1 and so on."""

    def __init__(self, seed):
        self.random, self.calls, self.definitions = random.Random(seed), [], []

    def source(self):
        return self.random.choice(list(BITS))

    def value(self, *names, depth=2):
        kind = self.random.choice(
            ["name", "name", "table", "or", "call", "call"] if depth else ["name"] * 3 + ["table"]
        )
        if kind == "or":
            return f"({self.value(*names, depth=depth - 1)} | {self.value(*names, depth=depth - 1)})"
        if kind == "call" and self.calls:
            return self.random.choice(self.calls).format(*(self.value(*names, depth=depth - 1) for _ in "xy"))
        return (
            self.random.choice(names) if kind != "table" and names else "(select {1} from {0})".format(*self.source())
        )

    def add_function(self, f):
        first, second, (table, column) = self.value("x", "y"), self.value("x", "y"), self.source()
        head, plpgsql = f"create function {f}(x int, y int", "language plpgsql as $$ declare v int; r record; begin"
        *definitions, call = self.random.choice(
            [
                (f"{head}) returns int language sql as $$ select {first} $$", f + "({}, {})"),
                (f"{head} default 0) returns int return {first}", f + "(y => {}, x => {})"),
                (f"create function {f}(int, int) returns int language sql as 'select $2'", f + "({}, {})"),
                (f"{head}) returns int {plpgsql} v := {first}; x := {second}; return v | x; end $$", f + "({}, {})"),
                (
                    f"{head}, out p int, out q int) {plpgsql} p := {first}; q := {second}; end $$",
                    f"({f}({{}}, {{}})).q",
                ),
                (
                    f"{head}) returns table (p int, q int) {plpgsql} return query select {first}, {second}; end $$",
                    f"(select e.p from {f}({{}}, {{}}) e)",
                ),
                (
                    f"{head}) returns setof int {plpgsql} for r in select * from {table} loop "
                    f"return next r.{column} | {first}; end loop; end $$",
                    f"(select e from {f}({{}}, {{}}) e)",
                ),
                (
                    f"{head}) returns int {plpgsql} execute 'select {column} | $2 from {table}' into v using x, y; "
                    "return v; end $$",
                    f + "({}, {})",
                ),
                (
                    f"create procedure {f}p(x int, inout y int) {plpgsql} y := {first}; end $$",
                    f"{head}) returns int {plpgsql} v := y; x := {second}; call {f}p(x, v); return v; end $$",
                    f + "({}, {})",
                ),
            ]
        )
        self.definitions += definitions
        self.calls.append(call)

    def fill(self, target):
        table, column = self.source()
        insert, plpgsql = f"insert into {target} (v)", "language plpgsql as $$ declare w int; begin"
        *definitions, statement = self.random.choice(
            [
                (f"{insert} select {self.value('o.a', 'o.b')} from {table} o",),
                (
                    f"create procedure to_{target}(x int, y int) {plpgsql} "
                    f"{insert} values ({self.value('x', 'y')}); end $$",
                    f"do $$ declare p int := {self.value()}; q int := {self.value()}; "
                    f"begin call to_{target}(p, 0); call to_{target}(q, q); end $$",
                ),
                (
                    f"create procedure to_{target}(name text) {plpgsql} "
                    f"execute format('{insert} select {column} from %I', name); end $$",
                    f"call to_{target}('{table}')",
                ),
                (
                    f"create function to_{target}() returns trigger {plpgsql} "
                    f"{insert} values ({self.value('new.a', 'old.b')}); return new; end $$",
                    f"create trigger on_{target} after update on {table} for each row execute function to_{target}()",
                    f"update {table} set a = a",
                ),
            ]
        )
        self.definitions += definitions
        return statement


async def sources_in_postgres(url, seeds):
    connection, found = await asyncpg.connect(url), {}
    for seed, texts in seeds.items():
        await connection.execute("begin")
        for table in sorted({table for table, _ in BITS}):
            await connection.execute(f"create table {table} as select {BITS[table, 'a']} a, {BITS[table, 'b']} b")
        await connection.execute(";".join([*(f"create table t{n} (v int)" for n in range(TARGETS)), *texts]))
        values = [await connection.fetchval(f"select bit_or(v) from t{n}") for n in range(TARGETS)]
        found[seed] = {(*source, f"t{n}") for n, v in enumerate(values) for source, bit in BITS.items() if v & bit}
        await connection.execute("rollback")
    await connection.close()
    return found


def field_sources(*analyses):
    return {
        (flow.upstream.name.rpartition(".")[2], pair.upstream, flow.downstream.name.rpartition(".")[2])
        for analysis in analyses
        for flow in analysis.flows
        for pair in flow.fields
        if pair.downstream
    }


@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 150), marks=pytest.mark.slow)], ids=["few", "many"])
def test_random_routines_give_the_sources_that_postgres_shows(new_database, monkeypatch, seeds):
    scripts = {}
    for seed in seeds:
        writer = RandomRoutines(seed)
        for number in range(6):
            writer.add_function(f"f{number}")
        statements = [writer.fill(f"t{n}") for n in range(TARGETS)]
        scripts[seed] = [*writer.definitions, *statements]
    for seed, expected in asyncio.run(sources_in_postgres(new_database(), scripts)).items():
        whole = analyse(script_of(";\n".join(scripts[seed])))
        assert (seed, field_sources(whole)) == (seed, expected)
        assert {gap.cause for gap in whole.gaps} <= {"unknown_schema"}
        apart = [analyse(script_of(sql, routines=whole.routines)) for sql in scripts[seed]]
        assert (seed, field_sources(*apart)) == (seed, expected)
        with monkeypatch.context() as patch:  # Every call then uses a general summary.
            patch.setattr(invocations, "_MAX_CALL_DEPTH", 0)
            assert (seed, field_sources(analyse(script_of(";\n".join(scripts[seed]))))) == (seed, expected)


def test_a_body_in_postgres_follows_its_callers_search_path_unless_it_sets_its_own():
    body = "returns int language sql {} as 'select x from a'"
    definitions = f"create function s.e() {body.format('')}; create function s.f() {body.format('set search_path = o')}"
    routines = analyse(script_of(definitions, schema="s")).routines
    analysis = analyse(script_of("insert into b (m, n) select s.e(), s.f()", schema="tenant", routines=routines))
    assert [flow.upstream.name for flow in analysis.flows] == ["d.o.a", "d.tenant.a"]


def test_a_package_that_is_defined_elsewhere_runs_its_initialisation():
    package = """create package body o.p as g number; function f(x number) return number is begin return x * g; end;
        begin select rate into g from rates; end;"""
    routines = analyse(script_of(package, dialect="oracle", schema="s")).routines
    caller = script_of("insert into b (v) select o.p.f(x) from a", dialect="oracle", schema="s", routines=routines)
    assert field_sources(analysis := analyse(caller)) == {("A", "X", "B"), ("RATES", "RATE", "B")}
    assert [flow.upstream.name for flow in analysis.flows] == ["D.O.RATES", "D.S.A"]
    assert routines[0].ref in analysis.asked_routines


def test_a_routine_of_a_package_goes_on_after_a_block_with_its_own_variables_in_a_branch():
    package = """create package body e as procedure h(i number) is begin
        if i > 0 then declare f number; begin select x into f from a; insert into w (m) values (f); end; end if;
        insert into t (m) select z from c; end; end;"""
    analysis = analyse(script_of(package, dialect="oracle"))
    assert (field_sources(analysis), analysis.gaps) == ({("A", "X", "W"), ("C", "Z", "T")}, ())


def test_a_call_that_is_rolled_back_has_no_lineage():
    routines = analyse(script_of("create procedure p() language sql as 'insert into b (x) select x from a'")).routines
    script = script_of("begin; call p(); rollback", routines=routines)
    assert analyse(script).flows == ()
    assert analyse(replace(script, steps=script_of("begin; call p(); commit").steps)).flows


def test_calls_that_fan_out_or_nest_deeply_are_followed():
    def chain(depth, calls):
        definitions = ["create function f0(x int) returns int return x"]
        for n in range(1, depth):
            definitions.append(f"create function f{n}(x int) returns int return " + "+".join([f"f{n - 1}(x)"] * calls))
        return analyse(script_of(*definitions, f"insert into b (v) select f{depth - 1}(x) from a"))

    assert (field_sources(shallow := chain(6, 4)), shallow.gaps) == ({("a", "x", "b")}, ())
    assert (field_sources(deep := chain(200, 1)), deep.gaps) == ({("a", "x", "b")}, ())


@pytest.mark.parametrize(
    ("dialect", "call"), [("postgres", "call load('{}', 1)"), ("tsql", "exec p @table = N'{}', @y = 1")]
)
def test_calls_share_a_fingerprint_unless_an_argument_may_be_a_name(dialect, call):
    def count(*arguments):
        return len({summarise(call.format(argument), dialect).fingerprint for argument in arguments})

    assert count("2026-01-01", "2026-01-02", "a@example.com", "two words") == 1
    assert count("orders", "s.refunds", "select 1", "select 2", "2026-01-01") == 5


@pytest.mark.parametrize(
    ("dialect", "call"), [("tsql", "EXEC login '{}'"), ("tsql", "exec s.p @user = N'{}'"), ("mysql", "call p(1, '{}')")]
)
def test_an_applications_calls_with_single_words_are_one_template(dialect, call):
    assert len({summarise(call.format(user), dialect).fingerprint for user in ("ann", "bob", "cy_2")}) == 1


def test_a_word_that_the_fingerprint_leaves_out_names_no_table():
    body = "begin execute 'insert into t (m) select x from ' || n; end"
    routines = analyse(script_of(f"create procedure p(n text) language plpgsql as $$ {body} $$")).routines
    lone, in_script = (analyse(script_of(sql, routines=routines)) for sql in ("call p('a')", "select 1; call p('a')"))
    assert (len(lone.flows), [gap.cause for gap in lone.gaps]) == (0, ["dynamic_sql"])
    assert (len(in_script.flows), in_script.gaps) == (1, ())


def test_functions_that_only_compute_do_not_multiply_the_work_at_each_level():
    bodies = ["x", *(" + ".join([f"f{level}(x)"] * 6) for level in range(9))]
    functions = [f"create function f{n}(x int) returns int return {body};" for n, body in enumerate(bodies)]
    analysis = analyse(script_of("".join(functions) + "insert into t (m) select f9(x) from a"))
    assert ([field.upstream for flow in analysis.flows for field in flow.fields], analysis.gaps) == (["x"], ())


@pytest.mark.parametrize(
    ("language", "code", "is_complete"),
    [
        ("JAVASCRIPT", "var c = {sqlText: 'delete from a'}; snowflake.createStatement(c).execute()", True),
        ("JAVASCRIPT", "var s = 'delete from b'; if (X) s = 'delete from a'; snowflake.execute({sqlText: s})", False),
        ("JAVASCRIPT", "snowflake.execute({sqlText: 'delete from a', binds: [r.getColumnValue(1)]})", False),
        ("JAVASCRIPT", "snowflake.execute({sqlText: 'delete from a'}); snowflake.execute({sqlText: X ? y : z})", False),
        ("PYTHON", "def f(session):\n  name = 'a'\n  session.sql(f'delete from {name}').collect()", True),
        ("PYTHON", "def f(session):\n  session.sql('delete from a').write.save_as_table('b')", False),
        ("PYTHON", "def f(session):\n  session.sql('delete from a', params=[1]).collect()", False),
    ],
)
def test_code_is_complete_only_if_it_moves_no_data_besides_its_literal_sql(language, code, is_complete):
    assert find_embedded_sql(code, language, {}) == (["delete from a"], is_complete)
