"""A statement that moves data gives connections or a gap, however it is damaged, and keeps the tables that it shows.

What a damaged statement still seems to write comes from `bench/sql_scan.py`, which shares no code with the analyser.
"""

import random
import re

import pytest

from bench.sql_corpus import lost_writes
from bench.sql_scan import is_other_language
from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.script import Analysis
from headwater_parsers.sql.standalone import SqlQuestion, build_script

# Every table whose name starts with `src` feeds every one whose name starts with `dst`. `¶` marks an expression.
STATEMENTS = (
    ("postgres", "insert into dst (m) select ¶ a.x from src1 a, src2 b join src3 c on ¶ b.k = c.k where ¶ a.k = b.k"),
    ("postgres", "with c as (select ¶ x from src1), d (y) as (select x from c) insert into dst (m) select ¶ y from d"),
    ("postgres", "update dst t set m = ¶ a.x from src1 a, src2 b where ¶ t.k = a.k and a.k = extract(year from b.k)"),
    ("postgres", "delete from dst t using src1 a, src2 b where ¶ t.k = a.k and a.k is distinct from b.k"),
    ("postgres", "select ¶ a.x into dst from (src1 a left join src2 b using (k)) where ¶ a.k in (select k from src3)"),
    ("postgres", "create materialized view dst as select ¶ x from src1 union all select ¶ y from src2 order by x, x"),
    ("snowflake", "merge into dst t using src1 s on ¶ t.k = s.k when matched then update set m = ¶ s.x, n = s.y"),
    ("snowflake", "insert all into dst1 (m) values (x) into dst2 (m) values (y) select ¶ x, y from src1"),
    ("snowflake", "create or replace table dst as select ¶ f.value from src1 a, lateral flatten(a.j) f, src2 b"),
    ("snowflake", "create dynamic table dst (m int) refresh using (insert into self select ¶ x from src1 where ¶ k)"),
    ("bigquery", "merge s.dst t using (select ¶ k, x from `d.s.src1`) s on t.k = s.k when matched then delete"),
    (
        "bigquery",
        "create table s.dst as select ¶ i.x from s.src1 a, a.items i, unnest(a.more) m join s.src2 b on ¶ true",
    ),
    (
        "databricks",
        "create streaming table dst as select ¶ a.x from stream(live.src1) a join live.src2 b on ¶ a.k = b.k",
    ),
    ("databricks", "apply changes into live.dst from stream src1 keys (k, l) apply as delete when ¶ x sequence by n"),
    ("databricks", "create flow f as insert into dst by name select ¶ x from src1 lateral view explode(j) v as e, f"),
    ("hive", "from src1 insert overwrite table dst1 (m) select ¶ x insert into table dst2 (m) select ¶ y, z"),
    ("tsql", "update t set m = ¶ a.x from dbo.dst t join [dbo].[src1] a with (nolock) on ¶ t.k = a.k"),
    ("mysql", "replace into dst (m) select ¶ a.x from src1 a, `src2` b where ¶ a.k = b.k"),
    ("flink", "insert into dst (m) select ¶ x from table(tumble(table src1, descriptor(ts), interval '1' hour))"),
)
JUNK = (
    "(",
    ")",
    ",",
    ".",
    "'",
    "?",
    "=",
    "select",
    "from",
    "as",
    "into",
    "table",
    "with",
    "commit",
    "drop",
    "xyz",
    "1",
)


def analysis_of(sql: str, dialect: str) -> Analysis:
    return analyse(build_script(SqlQuestion(sql, dialect, None if dialect in ("hive", "mysql") else "d", "s")))


def damaged(sql: str, rng: random.Random) -> str:
    tokens = re.findall(r"\s*(?:\w+|\S)", sql)
    for _ in range(rng.randint(1, 2)):
        index, other = rng.randrange(len(tokens)), rng.choice(tokens)
        token = tokens[index]
        changes = ([], [token, f" {token}"], [f" {rng.choice(JUNK)} ", token], [f" {other} "], [token[:-1] + "q"])
        tokens[index : index + 1] = rng.choice(changes)
    return "".join(tokens)


@pytest.mark.parametrize(
    "seeds", [range(40), pytest.param(range(40, 1000), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_a_damaged_write_gives_connections_or_a_gap(seeds: range) -> None:
    silent = []
    for seed in seeds:
        rng = random.Random(seed)
        for dialect, statement in STATEMENTS:
            sql = damaged(statement.replace("¶ ", ""), rng) + ";"
            analysis = analysis_of(sql, dialect)
            if not analysis.flows and list(lost_writes(sql, analysis)):
                silent.append((dialect, sql))
    assert silent == []


@pytest.mark.parametrize(("dialect", "statement"), STATEMENTS)
def test_after_a_parse_failure_the_tables_that_can_be_seen_are_connected(dialect: str, statement: str) -> None:
    expected = {(up, down) for up in re.findall(r"src\d", statement) for down in re.findall(r"dst\d?", statement)}
    for mark in re.finditer("¶", statement):
        for junk in ("= = ", "x y z w ", ") ", "( ", "when "):
            sql = (statement[: mark.start()] + junk + statement[mark.end() :]).replace("¶", "") + ";"
            analysis = analysis_of(sql, dialect)
            found = {
                (
                    f.upstream.name.lower().removeprefix("d.").removeprefix("s.").removeprefix("dbo."),
                    f.downstream.name.lower().rpartition(".")[2],
                )
                for f in analysis.flows
                if f.upstream != f.downstream
            }
            assert found == expected, sql
            assert {"parse_failure", "truncated_sql"} & {gap.cause for gap in analysis.gaps}, sql


@pytest.mark.parametrize(
    ("text", "dialect", "is_other"),
    [
        ("package com.acme.jobs\nimport java.util", "hive", True),
        ("-- notes\nRun these on Monday: select 1", "hive", True),
        ("create temporary view v as select 1", "teradata", True),
        ("create temporary view v as select 1", "spark", False),
        ("/* header */ package body loads is end;", "oracle", False),
        ("insert into t selct broken (", "hive", False),
        (".LOGON host/etl\nSEL 1;", "teradata", False),
    ],
)
def test_the_benchmark_leaves_out_other_languages_but_not_broken_sql(text: str, dialect: str, is_other: bool) -> None:
    assert is_other_language(text, dialect) == is_other
