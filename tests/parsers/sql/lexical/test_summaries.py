"""Fingerprints ignore only what cannot affect lineage, and summaries never miss a write."""

import random
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from headwater_parsers.sql.lexical import dbt_node, group_fingerprint, summarise
from headwater_parsers.sql.lexical.clients import sent_sql
from headwater_parsers.sql.lexical.literals import find_plain_literals
from headwater_parsers.sql.lexical.summaries import summarise_tokens
from headwater_parsers.sql.lexical.tokens import tokenise


def fingerprint(sql, dialect):
    return summarise(sql, dialect).fingerprint


@pytest.mark.parametrize(
    ("dialect", "template", "first", "second"),
    [
        ("postgres", "{} insert into b select x from a", "/* a /* b */ */", "-- c\n"),
        ("postgres", "insert into b select x from a where d > {}", "'it''s'", "-4.5"),
        ("postgres", "delete from b where x in ({})", "1", "'a', 'b', null"),
        ("postgres", "insert into b values {}", "(1, 'a')", "(2, null), (3, 'c')"),
        ("postgres", "create temp table {0} as select x from a; insert into b select {0}.x from {0}", "t1", "t2"),
        ("snowflake", "insert into b select x from a order by 1 limit {}", "5", "6"),
        ("bigquery", "insert `p.d.b` select {} from `p.d.a`", '"a"', r"'''b'c'''"),
        ("tsql", "select x into {0} from a insert into b select x from {0}", "#t1", "#t2"),
        ("tsql", "exec dbo.p {0}, @b = {0}", "1", "N'2026-01-01'"),
        ("postgres", "call p({})", "1", "'2026-01-01'"),
    ],
)
def test_harmless_differences_keep_the_fingerprint(dialect, template, first, second):
    assert fingerprint(template.format(first), dialect) == fingerprint(template.format(second), dialect)


@pytest.mark.parametrize(
    ("dialect", "template"),
    [
        ("snowflake", "insert into b select * from identifier('a{}')"),
        ("snowflake", "insert into b select ${} from @s"),
        ("snowflake", "copy into b from @s/{}/"),
        ("snowflake", "copy into 's3://b/{}' from (select x from a where y = 1)"),
        ("snowflake", "create table b as select * from a pivot(sum(x) for y in ('{}'))"),
        ("snowflake", "execute immediate 'insert into b{} select 1'"),
        ("snowflake", "set t = 'a{}'"),
        ("postgres", "insert into b select x, y from a group by 3, {}"),
        ("postgres", 'insert into b select "x{}" from a'),
        ("postgres", "do $$ begin insert into b{} select 1; end $$"),
        ("postgres", "select set_config('search_path', 's{}', false)"),
        ("postgres", "create temp table t{0} as select * from t{0}; insert into b select * from t{0}"),
        ("postgres", "create temp table t{} as select 1; insert into b select * from s.t1"),
        ("redshift", "unload ('select x from a{}') to 's3://b'"),
        ("mysql", "create table b as select x 'y{}' from a"),
        ("tsql", "exec sp_rename 'a', 'b{}'"),
        ("tsql", "exec sys.[sp_executesql] N'insert b{} select 1'"),
        ("tsql", "exec p 1 bulk insert b from 'f{}'"),
        ("duckdb", "create table b as select * from a, read_csv('{}.csv')"),
        ("bigquery", "insert d.b select x from my-project-{}.d.a"),
    ],
)
def test_a_literal_that_can_affect_lineage_changes_the_fingerprint(dialect, template):
    assert fingerprint(template.format(1), dialect) != fingerprint(template.format(2), dialect)


@pytest.mark.parametrize(
    ("effect", "texts"),
    [
        ("inert", ["select 'into' from a for update", "grant insert on a to b"]),
        ("inert", ["with c as (select 1) select * from c", "set statement_timeout = 0", "explain delete from a"]),
        ("sets_context", ["use x", "set search_path = a", "select set_config('search_path', 'a', false)"]),
        ("writes", ["select 1 into b", "with d as (delete from a returning *) select * from d", "<redacted>"]),
        ("writes", ["with c as (select 1)", "select 'cut", "begin; drop table a", "explain analyze delete from a"]),
    ],
)
def test_each_text_has_exactly_one_effect(effect, texts):
    for sql in texts:
        summary = summarise(sql, "postgres")
        assert [name for name in ("inert", "writes", "sets_context") if getattr(summary, name)] == [effect], sql


@pytest.mark.parametrize(
    ("dialect", "sql", "writes"),
    [
        ("postgres", "call p(1)", True),
        ("tsql", "exec dbo.p 1", True),
        ("tsql", "exec sp_reset_connection", False),
        ("tsql", "exec sp_updatestats exec p", True),
        ("tsql", "exec sys.[sp_executesql] @sql", True),
        ("snowflake", "call p(1)", False),
    ],
)
def test_a_call_counts_as_a_write_unless_it_is_built_in_or_history_includes_its_statements(dialect, sql, writes):
    assert summarise(sql, dialect).writes is writes


def test_tables_are_mentioned_and_columns_are_not():
    sql = 'create table s.Z as select extract(day from d), e from s."A" x, (b join c using (id)), (select f from g) y'
    assert (summarise(sql, "postgres").ddl_tables, summarise(sql, "postgres").mentions) == (
        {"z"},
        {"z", "a", "b", "c", "g"},
    )


def test_a_group_fingerprint_ignores_only_temp_table_names():
    def group(name, kind="temp"):
        texts = f'create {kind} table "{name}" as select x from a', f'insert into b select x from "{name}"'
        return group_fingerprint([summarise(sql, "postgres") for sql in texts])

    assert group("b__dbt_tmp01") == group("b__dbt_tmp02")
    assert group("one", "") != group("two", "")


def test_dbts_comment_is_read_at_either_end_and_nowhere_else():
    comment = '/* {"app": "dbt", "node_id": "model.shop.a", "invocation_id": "i1"} */'
    assert dbt_node(f"{comment} select 1") == dbt_node(f"select 1\n{comment};") == ("model.shop.a", "i1")
    assert dbt_node("""select '{"node_id": "x"}'""") == (None, None)


@pytest.mark.parametrize("unit", ["/* ", "(", "from top (1) ", "$a$ ", "a.", "values ("])
def test_deeply_repeated_text_is_still_summarised(unit):
    assert summarise("drop table a; " + unit * 3000, "postgres").ddl_tables == {"a"}


@pytest.mark.parametrize("file", sorted(Path(__file__).parents[1].glob("cases/*.sql")), ids=lambda file: file.stem)
@pytest.mark.slow
def test_a_summary_adapted_from_the_cache_equals_one_built_from_scratch(file):
    rng = random.Random(file.stem)
    for case in file.read_text().split("-- # ")[1:]:
        sql = case.partition("\n")[2].partition("\n-->")[0]
        names = sorted(summarise(sql, file.stem).mentions) + rng.sample(re.findall(r"\w+", sql), 1)
        words = re.compile(rf"(?i)(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
        for attempt in range(6):
            suffixes = {name.lower(): rng.choice(["_1", "_2", "_3a", "_3A"]) for name in names}
            mismatch_from = rng.randrange(len(sql)) if attempt > 3 else len(sql)
            text = words.sub(
                lambda m, e=suffixes, mismatch_from=mismatch_from: (
                    m[0] + (e[m[0].lower()] if m.start() < mismatch_from else "_9")
                ),
                sql,
            )
            tokens = tokenise(sent_sql(text, file.stem), file.stem)
            summary = replace(summarise(text, file.stem), is_script=False)
            assert summary == summarise_tokens(tokens, find_plain_literals(tokens)), text
