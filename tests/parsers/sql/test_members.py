"""Paths into structs and JSON: labelled cases, and generated pipelines that DuckDB runs for the truth."""

import random

import duckdb
import pytest

from headwater_parsers.member_paths import follow_path, member_name, paths_or_whole
from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.standalone import ColumnRow, SqlQuestion, build_answer, build_script


def rows_of(sql: str, dialect: str) -> list[ColumnRow]:
    answer = build_answer(analyse(build_script(SqlQuestion(sql, dialect, "d", "s", {"e": ["id", "p", "q"]}))))
    assert answer.gaps == []
    return [*answer.columns, *answer.own_table_columns]


def paths_of(sql: str, dialect: str) -> set[str]:
    """Write each path as `p.a=x` if it copies the member, or as `p.a>x` if it computes from it."""
    return {
        f"{member_name(row.upstream_field, path.upstream)}{'=' if path.copied else '>'}"
        f"{member_name(row.downstream_field or 'rows', path.downstream)}".lower()
        for row in rows_of(sql if sql.startswith(("create", "update")) else f"create table r as {sql}", dialect)
        for path in paths_or_whole(row.paths, row.subtype)
    }


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("bigquery", "select p.a.b, e.p.c + 1 as c, q from e where p.k > 0", "p.a.b=b p.c>c q=q p.k>rows"),
        ("bigquery", "select struct(p.a as x, id + 1 as y, struct(q) as z) s from e", "p.a=s.x id>s.y q=s.z.q"),
        ("bigquery", "select i.sku from e, unnest(p.items) i", "p.items.sku=sku p.items.[]>rows"),
        ("bigquery", "select array(select as struct sku from unnest(p)) a from e", "p.sku=a.sku p.[]>rows"),
        ("bigquery", "select json_value(p, '$.a[0].b') x, json_value(q, '$..b') y from e", "p.a.b=x q>y"),
        ("bigquery", "select array_agg(e order by id limit 1)[offset(0)].p.a from e", "p.a=a id>a"),
        ("bigquery", "select a from (select p.* from e)", "p.a=a"),
        ("bigquery", "select if(id > 0, p, q).a from e", "id>a p.a=a q.a=a"),
        ("bigquery", "select cast(p as struct<x int64>) s from e", "p>s"),
        ("bigquery", "select struct(id as x) s from e union all select struct(q as y) from e", "id=s.x q>s"),
        (
            "bigquery",
            "create temp table t as select struct(id, q) s from e; create table r as select s.q.a from t",
            "q.a=a",
        ),
        ("bigquery", "update e set p.a = p.b where true", "p.b=p.a"),
        ("snowflake", "select p:a.b::int x, get(p, 'c')['d'] y, parse_json(q):z z from e", "p.a.b>x p.c.d=y q.z=z"),
        ("snowflake", "select object_construct('k', p:a, 'n', id) o from e", "p.a=o.k id=o.n"),
        (
            "snowflake",
            "select f.value:sku x from e, lateral flatten(input => p:items, mode => 'ARRAY') f",
            "p.items.sku=x p.items.[]>rows",
        ),
        ("snowflake", "select f.value:sku x from e, lateral flatten(input => p:items) f", "p.items>x p.items>rows"),
        (
            "snowflake",
            "select f.key, f.value:sku x from e, lateral flatten(p:by_id) f",
            "p.by_id>key p.by_id>x p.by_id>rows",
        ),
        ("snowflake", "select p:a[id]:b x from e", "p.a>x id>x"),
        ("postgres", "select p -> 'a' ->> 'b' x, p #>> '{c,0,d}' y, (q).m from e", "p.a.b=x p.c.d=y q.m=m"),
        ("postgres", "select jsonb_build_object('k', p::jsonb -> 'a') o from e", "p.a=o.k"),
        ("postgres", "select coalesce(p -> 'a', q -> 'b' -> 'c') x, md5(p -> id) y from e", "p.a=x q.b.c=x p>y id>y"),
        ("postgres", "select p -> 'by' ->> 'ann@example.com' x from e", "p.by>x"),
        ("postgres", "select i ->> 'sku' x from e, jsonb_array_elements(p) i", "p.sku=x p.[]>rows"),
        (
            "postgres",
            "with recursive t(n) as (select p from e union all select n -> 'child' from t) select n ->> 'x' x from t",
            "p>x",
        ),
        ("databricks", "select named_struct('k', p:a) s, from_json(q, 'b int').b from e", "p.a=s.k q.b=b"),
        ("databricks", "select i.sku from e lateral view explode(p) v as i", "p.sku=sku p.[]>rows"),
        ("databricks", "select v.x from e lateral view explode(p) m as k, v", "p>x p>rows"),
        (
            "hive",
            "create table r as select x from s.e lateral view json_tuple(p, 'a', 'b') j as x, y",
            "p.a=x p.[]>rows",
        ),
        ("tsql", "select j.x from e cross apply openjson(p, '$.a') with (x int '$.b') j", "p.a.b=x p.a.[]>rows"),
        ("mysql", "select p ->> '$.a' x, json_extract(q, '$.a', '$.b') y from e", "p.a=x q>y"),
    ],
)
def test_a_query_gives_the_members_that_it_reads_and_writes(dialect: str, sql: str, expected: str) -> None:
    assert paths_of(sql, dialect) == set(expected.split())


def test_a_member_that_only_tells_duplicates_apart_decides_the_rows() -> None:
    rows = rows_of("create table r as select a from (select distinct p.a, p.b from e)", "bigquery")
    assert {row.subtype for row in rows if row.downstream_field is None} == {"GROUP_BY"}


Shape = dict[str, "Shape"]  # the members of a struct; a number has none


def members_of(shape: Shape, prefix: str = "") -> dict[str, Shape]:
    direct = {prefix + name: inner for name, inner in shape.items()}
    return direct | {k: v for name, inner in direct.items() for k, v in members_of(inner, f"{name}.").items()}


def expression(rng: random.Random, shape: Shape, depth: int) -> tuple[str, Shape]:
    members, kind = members_of(shape), rng.random()
    if kind < 0.3 and depth:
        parts = {name: expression(rng, shape, depth - 1) for name in rng.sample("klm", 2)}
        return f"{{{', '.join(f'{name}: {sql}' for name, (sql, _) in parts.items())}}}", {
            n: p[1] for n, p in parts.items()
        }
    if kind < 0.45:
        return " + ".join(f"i.{n}" for n in rng.choices([n for n in members if not members[n]], k=2)), {}
    name = rng.choice(list(members))
    return rng.choice(["i.{}", "i.{}", "coalesce(i.{}, null)", "([i.{}])[1]"]).format(name), members[name]


@pytest.mark.parametrize("seed", range(25))
def test_a_member_leads_to_exactly_the_members_whose_values_it_changes(seed: int) -> None:
    rng, statements = random.Random(seed), []
    shape: Shape = {"p": {"a": {}, "b": {"c": {}, "d": {}}}, "q": {}}
    for step, kind in enumerate(["table", "temp table", "table"], 1):
        source = f"t{step - 1}"
        for _ in range(rng.randint(1, 2)):
            columns = {name: expression(rng, shape, 2) for name in "xyz"}
            source = f"(select {', '.join(f'{sql} as {name}' for name, (sql, _) in columns.items())} from {source} i)"
            shape = {name: inner for name, (_, inner) in columns.items()}
        statements.append(f"create {kind} t{step} as {source}")
    leaves = [name for name, inner in members_of(shape).items() if not inner]
    sources = ["p.a", "p.b.c", "p.b.d", "q"]
    with duckdb.connect(config={"threads": 1}) as db:  # Each row has a 1 in just one of the sources.
        db.execute(
            "create table t0 as select {a: (n = 0)::int, b: {c: (n = 1)::int, d: (n = 2)::int}} p,"
            " (n = 3)::int q from range(4) r(n)"
        )
        results = db.execute(";".join([*statements, f"select {', '.join(leaves)} from t3"])).fetchall()
    rows = rows_of(";".join(statements), "duckdb")
    for source, values in zip(sources, results, strict=True):
        reached = {source}
        for table in ("t1", "t3"):
            reached = {
                name
                for row in rows
                for path in paths_or_whole(row.paths, row.subtype)
                for near in reached
                if row.downstream.endswith(table) and row.downstream_field
                if (name := follow_path(near, row.upstream_field, row.downstream_field, path, downstream=True))
            }
        assert reached == {leaf for leaf, value in zip(leaves, values, strict=True) if value}, statements
