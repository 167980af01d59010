"""A session's defaults and variables mean the same in a script as in query history."""

import pytest

from headwater_parsers.platforms import platform_of_dialect
from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.dialects import DIALECTS
from headwater_parsers.sql.lexical import group_statements, summarise
from headwater_parsers.sql.lexical.states import SessionFollower, SessionState, find_variable_uses, script_step
from headwater_parsers.sql.lexical.transactions import find_undone_steps, is_wholly_undone
from headwater_parsers.sql.script import Analysis, Defaults, Script, ScriptStep
from tests.support import session_scripts


def facts(*analyses: Analysis) -> set[str]:
    """Names that differ only in case are one asset in the graph."""
    flows = [flow for analysis in analyses for flow in analysis.flows]
    found = (
        *((flow.upstream.name, flow.downstream.name) for flow in flows),
        *((flow.upstream.name, f.upstream, flow.downstream.name, f.downstream) for flow in flows for f in flow.fields),
        *((gap.cause, gap.ref and gap.ref.name) for analysis in analyses for gap in analysis.gaps),
    )
    return {str(fact).lower() for fact in found}


def whole(texts: list[str], dialect: str) -> Analysis:
    step = ScriptStep(";\n".join(texts), Defaults("d", "s"))
    return analyse(Script((step,), dialect, platform_of_dialect(dialect).scheme))


def through_history(texts: list[str], dialect: str) -> list[Analysis]:
    summaries = [summarise(sql, dialect) for sql in texts]
    undone_steps = find_undone_steps([summary.steps for summary in summaries], dialect, autocommit=True)
    follower, reported, steps, linked = SessionFollower(dialect), SessionState("d", "s"), [], []
    for index, (sql, summary) in enumerate(zip(texts, summaries, strict=True)):
        state, undone = follower.state_for(reported), is_wholly_undone(summary.steps, undone_steps.get(index, ()))
        follower.advance(sql, summary, state, reported, undone=undone)
        if not undone:
            steps.append(script_step(sql, dialect, state))
            linked.append(find_variable_uses(sql, dialect, state).link(summary))
    namespace = platform_of_dialect(dialect).scheme
    return [
        analyse(Script(tuple(steps[index] for index in group), dialect, namespace, defaults_are_in_force=True))
        for group in group_statements(linked)
    ]


@pytest.mark.parametrize("dialect", session_scripts.DIALECTS)
def test_a_script_gives_the_same_lineage_whole_as_statement_by_statement(dialect):
    for seed in range(12):
        texts = session_scripts.session_script(dialect, seed)
        assert facts(*through_history(texts, dialect)) == facts(whole(texts, dialect)), "\n".join(texts)


@pytest.mark.parametrize(
    ("dialect", "settings", "table"),
    [
        ("snowflake", 'use database dw; use schema "raw"; use warehouse w', "DW.raw.A"),
        ("snowflake", "use dw", "DW.PUBLIC.A"),
        ("snowflake", "set schema = 'x'", "D.S.A"),
        ("snowflake", "create or replace transient schema e.x", "E.X.A"),
        ("snowflake", "set v = 'e.x'; use schema identifier($v)", "E.X.A"),
        ("snowflake", "use schema identifier($unset)", None),
        ("databricks", "use catalog Main; use database Sales", "main.sales.a"),
        ("postgres", 'set session search_path to "$user", "X", public', "d.X.a"),
        ("postgres", "select set_config('search_path', 'X, public', false)", "d.x.a"),
        ("postgres", "select set_config('search_path', $1, false)", None),
        ("postgres", "begin; set local search_path = x", "d.x.a"),
        ("postgres", "set search_path = y; begin; set local search_path = x; commit", "d.y.a"),
        ("postgres", "set schema 'x'; discard all", "d.s.a"),
        ("postgres", "create temp table a as table c; discard temp", "d.s.a"),
        ("bigquery", "set @@dataset_id = 'p.Sales'", "p.Sales.a"),
        ("duckdb", "use x", "d.x.a"),
        ("duckdb", "attach 'f.db' as x; use x", "x.main.a"),
        ("duckdb", "set search_path = 'e.x,main'", "e.x.a"),
        ("oracle", "alter session set current_schema = x", "D.X.A"),
        ("teradata", "database x", "x.a"),
        ("exasol", "open schema x", "X.A"),
        ("tsql", "use e; exec('use f')", "e.dbo.a"),
        ("hive", "use ${unset}", None),
    ],
)
def test_a_setting_completes_later_names_or_leaves_a_gap(dialect, settings, table):
    texts = [*settings.split("; "), "insert into p.q.t (id) select id from a"]
    for analyses in [whole(texts, dialect)], through_history(texts, dialect):
        assert [flow.upstream.name for one in analyses for flow in one.flows] == ([table] if table else [])
        assert [gap.cause for one in analyses for gap in one.gaps] == ([] if table else ["unresolved_name"])


def test_a_variable_of_a_block_is_not_one_of_the_session():
    texts = ["begin declare v int64; set v = (select max(z) from c); end", "insert into t (id) select v from a"]
    assert facts(*through_history(texts, "bigquery")) == facts(whole(texts[1:], "bigquery"))


def test_a_function_that_is_called_for_its_effect_is_analysed_in_history():
    texts = ["select etl.load(1)", "select pg_catalog.version()", "select etl.rate(x) from a"]
    assert [gap.cause for one in through_history(texts, "postgres") for gap in one.gaps] == ["unknown_routine"]


def test_a_variable_with_a_plain_value_neither_links_statements_nor_is_a_column():
    texts = ["declare cutoff int64 default 5", "insert into t (id) select id - cutoff from a"]
    _, load = through_history(texts, "bigquery")
    assert [field.upstream for flow in load.flows for field in flow.fields] == ["id"]


@pytest.mark.parametrize(
    ("dialects", "table"),
    [
        ("athena databricks dune materialize postgres presto redshift risingwave trino", "d.s.orders"),
        ("hive spark spark2", "s.orders"),
        ("oracle snowflake", "D.S.ORDERS"),
        ("exasol", "S.ORDERS"),
        ("bigquery dremio drill duckdb fabric tsql", "d.s.Orders"),
        ("clickhouse doris druid mysql singlestore sqlite starrocks teradata", "s.Orders"),
    ],
)
def test_each_dialect_completes_and_spells_a_name_in_its_own_way(dialects, table):
    for dialect in dialects.split():
        assert [flow.upstream.name for flow in whole(["create view v as select 1 from Orders"], dialect).flows] == [
            table
        ]


def test_every_dialect_belongs_to_a_platform():
    assert [dialect for dialect in DIALECTS if not platform_of_dialect(dialect).scheme] == []
