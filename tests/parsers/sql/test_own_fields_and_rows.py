"""Fields that are computed from their own table, and values that are made from a table's rows."""

import pytest

from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.standalone import SqlAnswer, SqlQuestion, build_answer, build_script

TABLES = {"a": ["id", "x", "y"], "b": ["id", "p", "q"], "t": ["id", "m", "n", "flag"]}


def answer_to(sql: str, dialect: str = "postgres") -> SqlAnswer:
    answer = build_answer(analyse(build_script(SqlQuestion(sql, dialect, "d", "s", TABLES))))
    assert not answer.gaps
    assert all(row.upstream != row.downstream for row in (*answer.tables, *answer.columns))
    assert all(row.upstream_field != "*" for row in answer.columns)
    return answer


@pytest.mark.parametrize(
    ("sql", "pairs"),
    [
        ("update t set m = n * 2", "n>m"),
        ("update t set m = m + 1", ""),
        ("update t set m = n, n = m", "n>m m>n"),
        ("update t set m = 0 where flag", "flag~m"),
        ("update t set m = a.x * t.n from a where a.id = t.id", "n>m id~m"),
        ("update t set m = (select sum(o.n) from t o)", "n>m"),
        ("merge into t using a on t.id = a.id when matched then update set m = t.n + a.x", "n>m id~m"),
        ("insert into t (id, m) select id, n from t", "n>m"),
        ("insert into t (id, m) select id, x from a on conflict (id) do update set n = t.m", "m>n"),
        ("create temp table e as select n from t; insert into t (m) select n from e", "n>m"),
        ("create table e as select id, n as m from t; drop table t; alter table e rename to t", "n>m"),
        ("create temp table e as select distinct * from t; truncate t; insert into t select * from e", ""),
        ("delete from t where flag", ""),
        ("create table r (n int generated always as identity, m int generated always as (n * 2) stored)", "n>m"),
        ("alter table t add k int generated always as (m + n) stored", "m>k n>k"),
        ("alter table t alter column m type bigint using n::bigint", "n>m"),
        ("alter table t alter m set data type text using m::text", ""),
    ],
)
def test_a_field_depends_on_the_fields_of_its_own_table_that_compute_or_choose_it(sql: str, pairs: str) -> None:
    assert {
        f"{row.upstream_field}{'>' if row.kind == 'direct' else '~'}{row.downstream_field}"
        for row in answer_to(sql).own_table_columns
    } == set(pairs.split())


def test_other_dialects_spell_generated_columns_and_row_numbers_in_their_own_way() -> None:
    [computed] = answer_to("create table r (n int, m as cast(n as real) * 2 persisted)", "tsql").own_table_columns
    assert (computed.upstream_field, computed.downstream_field) == ("n", "m")
    [numbered] = answer_to("create table r as select rownum n from a", "oracle").row_columns
    assert numbered.downstream_field == "N"


def test_the_join_of_an_updated_cte_chooses_the_rows() -> None:
    sql = "with e as (select t.m, a.x from t join a on a.id = t.id) update e set m = x"
    [chosen] = answer_to(sql, "tsql").own_table_columns
    assert (chosen.upstream_field, chosen.downstream_field, chosen.kind) == ("id", "m", "indirect")


def test_a_merge_that_compares_every_field_does_not_pair_each_with_each() -> None:
    names = [f"c{number}" for number in range(200)]
    differs = " or ".join(f"w.{name} <> v.{name}" for name in names)
    sets = ", ".join(f"{name} = v.{name}" for name in names)
    answer = answer_to(f"merge into w using v on w.id = v.id when matched and ({differs}) then update set {sets}")
    assert {row.upstream_field for row in answer.own_table_columns} == {"id"}


@pytest.mark.parametrize(
    ("query", "tables"),
    [
        ("select count(*) n from a", "a"),
        ("select count(1) + 1 n from a group by x", "a"),
        ("select sum(1) n from a", "a"),
        ("select count(x) n from a", ""),
        ("select sum(x) / count(*) n from a", "a"),
        ("select count(*) filter (where x > 0) n from a", "a"),
        ("select count(*) over (partition by x) n from a", "a"),
        ("select row_number() over () n from a", "a"),
        ("select rank() over () n from a", "a"),
        ("select rank() over (order by x) n from a", ""),
        ("select count(*) n from a join b using (id)", "a b"),
        ("select count(*) n from (select x from a union all select p from b) u", "a b"),
        ("select count(*) n from (select x from a where id in (select id from b)) e", "a"),
        ("select count(*) n from (select (select max(p) from b) from a) e", "a"),
        ("select sum(one) n from (select 1 as one from a) e", "a"),
        ("with e as (select x, count(*) k from a group by x) select max(k) n from e", "a"),
        ("select (select count(*) from b where b.id = a.id) n from a", "b"),
        ("select exists (select 1 from b where b.id = a.id) n from a", "b"),
        ("select case when not exists (select 1 from b) then 1 end n from a", "b"),
        ("select x n from a where exists (select 1 from b) group by x having count(*) > 1", ""),
        ("select 1 n from a", ""),
    ],
)
@pytest.mark.parametrize("script", ["create table r as {}", "create temp table k as {}; create table r as table k"])
def test_a_value_that_uses_no_field_comes_from_the_rows_of_its_tables(script: str, query: str, tables: str) -> None:
    answer = answer_to(script.format(query))
    assert {(row.upstream, row.downstream_field) for row in answer.row_columns} == {
        (f"d.s.{table}", "n") for table in tables.split()
    }
    assert all(row.expression for row in answer.row_columns)


@pytest.mark.parametrize("count", ["count(*)", "sum(one)"])
def test_a_count_of_a_temp_table_comes_from_the_rows_that_filled_it_and_not_from_its_filters(count: str) -> None:
    answer = answer_to(
        f"""create temp table e as select id, 1 as one from a where y > 0 and id in (select id from b);
        delete from e using t where t.id = e.id;
        create table r as select {count} n from e"""
    )
    assert [(row.upstream, row.subtype) for row in answer.row_columns] == [("d.s.a", "AGGREGATION")]
    assert [row for row in answer.columns if row.downstream_field] == []
