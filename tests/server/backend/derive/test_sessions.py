"""Lineage from query history, including sessions, schemas that arrive late, and a datastore's history rules."""

import asyncio
import random
from itertools import permutations

import asyncpg
import pytest

from tests.support.events import at, dataset, event, schema
from tests.support.server import drawn, field_pairs, sources
from tests.support.session_scripts import session_script

AB, XY = ("d.s.a", "d.s.b"), ("d.s.x", "d.s.y")
DEFAULT_SCHEMA = {"database": "d", "schema": "s"}


@pytest.fixture
def dw(hw, me, pg):
    """The name of a datastore that is registered for this test."""
    return hw.register(me, pg)


def evidence(hw, me, pair=AB):
    return hw.get(f"/connections/{hw.connections(me)[pair]['id']}")["evidence"]


def test_a_rebuild_corrects_what_the_first_release_recorded_about_statements(hw, me):
    async def store_as_first_release():
        connection = await asyncpg.connect(hw.database_url)
        await connection.execute(
            """
            WITH old AS (
                UPDATE statement SET fingerprint = 'same', has_session_ddl = false, defaults = NULL, constants = NULL
                WHERE datastore = $1 RETURNING key
            )
            DELETE FROM session_ddl WHERE statement IN (SELECT key FROM old)
            """,
            me,
        )
        await connection.close()

    hw.register(me, f"snowflake://{me}")
    settings = "set v = 'x'", "use schema identifier($v)"
    hw.history(me, *settings, "create table b as select id from a", session=1, time=at(1), **DEFAULT_SCHEMA)
    hw.history(me, *(f"create view y{n} as select id from x" for n in (1, 2)), time=at(1), **DEFAULT_SCHEMA)
    hw.settle()
    asyncio.run(store_as_first_release())
    hw.write("POST", "/rebuild")
    hw.settle()
    hw.history(me, "create table c as select id from a", session=1, time=at(2), **DEFAULT_SCHEMA)
    assert set(hw.connections(me)) == {("d.x.a", "d.x.b"), ("d.x.a", "d.x.c"), ("d.s.x", "d.s.y1"), ("d.s.x", "d.s.y2")}


def test_history_counts_once_however_its_datastores_namespaces_are_ordered(hw, dw, pg):
    statement, other = {"sql": "insert into b (id) select id from a", "time": at(1)}, f"postgres://other-{dw}:5432"
    assert hw.history(dw, statement, **DEFAULT_SCHEMA)["stored"] == 1
    first, second = hw.write("PATCH", f"/datastores/{dw}", {"namespaces": [other, pg]})["namespaces"]
    assert (second, hw.history(dw, statement, **DEFAULT_SCHEMA)["stored"]) == (other, 0)
    hw.write("DELETE", f"/datastores/{dw}")
    hw.register(dw, other, first)
    assert hw.history(dw, statement, **DEFAULT_SCHEMA)["stored"] == 0
    assert [item["count"] for item in evidence(hw, dw)] == [1]


def test_reads_are_not_stored_and_nothing_counts_twice(hw, dw):
    statements = ["select * from a", "begin", {"sql": "insert into x select 1", "failed": True, "time": at(0)}]
    statements += [{"sql": f"insert into b (id) select id from a where n = {n}", "time": at(n)} for n in range(3)]
    assert hw.history(dw, *statements, **DEFAULT_SCHEMA) == {"received": 6, "stored": 4, "skipped": [], "reads": 1}
    assert hw.history(dw, *statements, **DEFAULT_SCHEMA)["stored"] == 0
    (item,) = evidence(hw, dw)
    assert (item["count"], item["statements"][0]["sql"], set(hw.connections(dw))) == (3, statements[3]["sql"], {AB})


def test_a_failure_that_is_logged_later_removes_the_statements_lineage(hw, dw):
    hw.history(dw, "insert into b (id) select id from a", id=7, **DEFAULT_SCHEMA)
    assert AB in hw.connections(dw)
    hw.history(dw, "insert into b (id) select id from a", id="7", failed=True, **DEFAULT_SCHEMA)
    assert hw.connections(dw) == {}


@pytest.mark.parametrize("order", list(permutations(range(4)))[::3])
@pytest.mark.slow
def test_a_table_swapped_into_place_gives_one_connection_in_any_order_of_arrival(hw, dw, t, order):
    steps = [
        "create table b_new as select id from a",
        "alter table b rename to b_old",
        "alter table b_new rename to b",
        "drop table b_old",
    ]
    for index in order:
        hw.history(dw, steps[index], session=1, time=at(index), **DEFAULT_SCHEMA)
        hw.settle()
    assert drawn(hw, dw) == {AB: {("id", "id")}}
    assert [(a["name"], a["missing"]) for a in sorted(hw.items("/assets", datastore=dw), key=lambda a: a["name"])] == [
        ("d.s.a", False),
        ("d.s.b", False),
    ]


def test_temp_tables_are_local_to_a_session_and_their_names_do_not_split_evidence(hw, dw):
    for session, (source, target) in enumerate(["ab", "xy", "ab"]):
        name = "scratch" if session < 2 else "scratch_2"
        steps = (
            f"create temp table {name} as select id as k from {source}",
            f"insert into {target} (id) select k from {name}",
        )
        hw.history(dw, *steps, session=session, time=at(0), **DEFAULT_SCHEMA)
    assert drawn(hw, dw) == {AB: {("id", "id")}, XY: {("id", "id")}}
    assert [(item["count"], len(item["statements"])) for item in evidence(hw, dw)] == [(2, 2)]


def test_a_long_statement_is_grouped_with_the_temp_table_that_it_reads(hw, dw):
    noise = " ".join(random.Random(1).choices("ghijklmnopqrstuvwxyz", k=5000))  # so that it is long even compressed
    steps = "create temp table t as select id from a", f"insert into b (id) select id from t /* {noise} */"
    hw.history(dw, *steps, session=1, time=at(0), **DEFAULT_SCHEMA)
    assert drawn(hw, dw) == {AB: {("id", "id")}}


def test_a_search_path_holds_for_the_rest_of_its_session_even_when_it_arrives_late(hw, dw):
    hw.inventory(dw, {"d.two.a": "id", "d.one.b": "id"}, complete=False)
    hw.history(dw, "insert into b (id) select id from a", session=1, time=at(5), database="d")
    assert set(hw.connections(dw)) == {("d.public.a", "d.public.b")}
    hw.history(dw, "set search_path = one, two", session=1, time=at(1), database="d")
    hw.history(dw, "create table y as select id from a", session=1, time=at(6), database="d")
    assert set(hw.connections(dw)) == {("d.two.a", "d.one.b"), ("d.two.a", "d.one.y")}


@pytest.mark.parametrize("platform", ["postgres", "snowflake", "databricks", "mysql"])
@pytest.mark.slow
def test_a_session_that_arrives_in_pieces_gives_the_lineage_of_its_whole_script(hw, me, platform):
    whole, pieces = (hw.register(f"{me}-{name}", f"{platform}://{me}-{name}") for name in ("whole", "pieces"))
    rng, requests = random.Random(platform), [[] for _ in range(6)]
    for seed in range(4):
        texts = session_script(platform, seed)
        hw.history(whole, ";\n".join(texts), **DEFAULT_SCHEMA)
        for index, sql in enumerate(texts):
            # Most statements arrive in order, and a few arrive last.
            number = 5 if rng.random() < 0.1 else index * 6 // len(texts)
            requests[number].append({"sql": sql, "session": seed + 1, "time": at(index)})
    for statements in requests:
        hw.history(pieces, *statements, **DEFAULT_SCHEMA)
        hw.settle()
    expected = {pair: field_pairs(connection) for pair, connection in hw.connections(whole).items()}
    assert {pair: field_pairs(connection) for pair, connection in hw.connections(pieces).items()} == expected
    assert len(expected) > 10


def test_a_pooled_connections_long_session_is_analysed_in_small_groups(hw, dw):
    cycle = ["create temp table w as select id from a", "insert into b (id) select id from w", "drop table w"]
    for part in range(2):
        hw.history(
            dw,
            *({"sql": sql, "id": f"{part}:{n}"} for n, sql in enumerate(cycle * 400)),
            session=1,
            time=at(part),
            **DEFAULT_SCHEMA,
        )
    assert ([item["count"] for item in evidence(hw, dw)], hw.items("/gaps", datastore=dw)) == ([800], [])


def test_too_many_statements_that_share_a_temp_table_are_a_gap(hw, dw):
    reads = (f"insert into b (c{n % 2}) select id from w where id = {n}" for n in range(1001))
    hw.history(dw, "create temp table w as select id from a", *reads, session=1, **DEFAULT_SCHEMA)
    assert drawn(hw, dw) == {AB: {("id", "c0"), ("id", "c1")}}
    assert [gap["cause"] for gap in hw.items("/gaps", datastore=dw)] == ["session_too_long"]


def test_a_procedures_body_counts_once_it_is_defined(hw, dw):
    def body(source, target):
        insert = f"insert into {target} (id) select id from {source}"
        return f"create procedure p() language plpgsql as $$ begin {insert}; end $$"

    hw.history(dw, body("a", "b"), **DEFAULT_SCHEMA)
    hw.write(
        "PUT",
        f"/datastores/{dw}/inventory",
        {"containers": [], "routines": [{"name": "d.s.p", "definition": body("x", "y")}]},
    )
    assert {pair: sources(connection) for pair, connection in hw.connections(dw).items()} == {
        AB: {"history"},
        XY: {"view"},
    }


def test_a_tables_fields_are_the_complete_list_seen_nearest_to_the_sql(hw, dw, t):
    def copied():
        return {up for up, _ in field_pairs(hw.connections(dw)[AB])}

    hw.history(dw, "create table b as select * from a", time=at(10), **DEFAULT_SCHEMA)
    assert (copied(), [gap["cause"] for gap in hw.gaps(t("b"))]) == (set(), ["unknown_schema"])
    hw.emit(event([t("a", schema=schema("facet"))], []))
    assert (copied(), hw.gaps(t("b"))) == ({"facet"}, [])
    hw.history(
        dw,
        {"sql": "create table a (older int)", "time": at(1)},
        {"sql": "create table a (newer int)", "time": at(2)},
        **DEFAULT_SCHEMA,
    )
    assert copied() == {"newer"}
    hw.history(dw, "create table a (older int)", time=at(3), **DEFAULT_SCHEMA)
    assert copied() == {"older"}
    hw.write("PUT", f"/publications/dbt/{dw}", {"assets": [t("a") | {"fields": [{"name": "catalog"}]}], "time": at(4)})
    assert copied() == {"catalog"}
    for minute, field, expected in ((5, "before", "before"), (30, "later", "before"), (12, "after", "after")):
        hw.inventory(dw, {"d.s.a": field}, time=at(minute))
        assert copied() == {expected}
    hw.history(dw, "create table b as select * from a", time=at(25), **DEFAULT_SCHEMA)
    assert copied() == {"later"}


def test_stars_resolve_along_a_chain_but_not_around_a_cycle(hw, dw, t):
    hw.history(
        dw,
        "create table c as select * from b",
        "create table b as select * from a",
        "create table a (id int)",
        time=at(0),
        **DEFAULT_SCHEMA,
    )
    assert drawn(hw, dw) == {AB: {("id", "id")}, ("d.s.b", "d.s.c"): {("id", "id")}}
    hw.history(dw, "create table a as select *, 1 as more from c", time=at(1), **DEFAULT_SCHEMA)
    assert [[gap["cause"] for gap in hw.gaps(t(name))] for name in "abc"] == [
        ["unknown_schema"],
        [],
        ["unknown_schema"],
    ]
    hw.history(dw, "create table b as select * from a", time=at(2), **DEFAULT_SCHEMA)
    assert [gap["cause"] for gap in hw.gaps(t("b"))] == ["unknown_schema"]


def test_a_view_is_read_in_its_own_schema_under_its_own_name_and_fields(hw, dw):
    tables = {"d.s.a": "id added", "d.public.x": "id", "d.s.b": "id", "d.s.y": "key", "d.s.renamed": "id"}
    views = {
        "d.s.b": "select * from a",
        "d.s.y": "select id from x",
        "d.s.renamed": "create view before as select id from a",
    }
    hw.inventory(dw, tables, views)
    assert drawn(hw, dw) == {
        AB: {("id", "id")},
        ("d.public.x", "d.s.y"): {("id", "key")},
        ("d.s.a", "d.s.renamed"): {("id", "id")},
    }
    assert [item["sql"] for item in evidence(hw, dw)] == ["select * from a"]


def test_lineage_reported_by_the_warehouse_counts_only_where_the_analyser_has_a_gap(hw, dw, t):
    def record(source, target):
        return [
            {"upstream": t(source), "downstream": t(target), "fields": [{"upstream": "seen", "downstream": "seen"}]}
        ]

    hw.history(
        dw,
        {"sql": "", "id": "1", "reported": record("other", "b")},
        {"sql": "create table y as select * from x", "id": "2"},
        **DEFAULT_SCHEMA,
    )
    assert ("d.s.other", "d.s.b") in hw.connections(dw)
    hw.history(
        dw,
        {"sql": "insert into b (id) select id from a", "id": "1"},
        {"sql": "", "id": "2", "reported": record("x", "y")},
        **DEFAULT_SCHEMA,
    )
    assert drawn(hw, dw) == {AB: {("id", "id")}, XY: {("seen", "seen")}}


def test_a_select_job_feeds_its_destination(hw, me):
    hw.register(me, "bigquery", database=me)
    hw.history(me, "select id from s.a", destination=f"{me}.s.b")
    (connection,) = hw.about(dataset("bigquery", f"{me}.s.b"), "graph", fields="true")["connections"]
    assert field_pairs(connection) == {("id", "id")}


def test_rules_choose_which_history_counts_and_can_be_changed(hw, dw):
    def rules(**history):
        hw.write("PATCH", f"/datastores/{dw}", {"history": history})
        return {down for _, down in hw.connections(dw)}

    for user, target in (("etl", "s.b"), ("Analyst", "s.mine"), ("etl", "sandbox.b"), ("etl", "s.b_backup")):
        hw.history(dw, f"insert into {target} (id) select id from a", user=user, **DEFAULT_SCHEMA)
    excluding = {
        "users": {"exclude": ["analyst*"]},
        "schemas": {"include": ["d.s"]},
        "tables": {"exclude": ["*_BACKUP"]},
    }
    assert rules(**excluding) == {"d.s.b"}
    assert len(rules()) == 4


def test_audited_history_adds_no_connections_and_lists_those_that_no_other_source_reports(hw, t, me, pg):
    hw.register(me, pg, history={"audit": True})
    hw.history(
        me, "insert into b select * from a", "insert into y (id) select id from x", user="cron", **DEFAULT_SCHEMA
    )
    hw.emit(event([t("a")], [t("b")]))
    assert {pair: sources(connection) for pair, connection in hw.connections(me).items()} == {AB: {"openlineage"}}
    (unreported,) = hw.items(f"/datastores/{me}/unreported")
    assert (unreported["upstream"], unreported["downstream"], unreported["statement"]["user"]) == (
        t("x"),
        t("y"),
        "cron",
    )
    assert (hw.items("/gaps", datastore=me), hw.find(t("y"))) == ([], [])


def test_a_statement_is_shown_with_the_run_that_also_reported_it(hw, dw, t, pg):
    comment = '/* {"app": "dbt", "node_id": "model.' + dw + '.y"} */ insert into y (id) select id from x'
    hw.history(
        dw,
        {"sql": "insert into b (id) select id from a", "id": f"q-{dw}"},
        *({"sql": comment, "time": at(m)} for m in (1, 50)),
        **DEFAULT_SCHEMA,
    )
    hw.emit(
        event(
            [], [t("b")], job=f"{dw}-task", run_facets={"externalQuery": {"externalQueryId": f"q-{dw}", "source": pg}}
        )
    )
    node = {"dbt_node": {"unique_id": f"model.{dw}.y"}}
    hw.emit(
        *(
            event([], [t("y")], state, job=f"{dw}-model", run="1", minute=m, job_facets=node)
            for state, m in (("START", 0), ("COMPLETE", 2))
        )
    )
    task, model = (hw.get(f"/runs/{hw.items('/runs', job=f'{dw}-{kind}')[0]['id']}") for kind in ("task", "model"))
    assert ([s["id"] for s in task["statements"]], [s["time"] for s in model["statements"]]) == ([f"q-{dw}"], [at(1)])
    assert [run["id"] for run in evidence(hw, dw)[0]["runs"]] == [task["id"]]


def test_credentials_in_sql_are_not_stored(hw, me):
    hw.register(me, f"snowflake://{me}")
    hw.history(
        me, f"copy into d.s.b from 's3://{me}/in' credentials = (aws_key_id = 'AKIA1' aws_secret_key = 'hunter2')"
    )
    sql = evidence(hw, me, (f"s3://{me}/in", "d.s.b"))[0]["statements"][0]["sql"]
    assert "copy into" in sql and "hunter2" not in sql


def test_a_bad_statement_fails_the_whole_request_and_the_error_gives_its_index(hw, dw):
    good = {"sql": "insert into d.s.b (id) select id from d.s.a"}
    for bad in (
        {"sql": 3},
        {"sql": "drop table a", "time": "2999-01-01T00:00:00Z"},
        {"sql": "drop table a", "time": "noon"},
    ):
        status, problem = hw.send("POST", f"/datastores/{dw}/history", {"statements": [good, bad]})
        assert status == 422 and "statements[1]." in problem["detail"]
    assert hw.connections(dw) == {}
    assert hw.send("POST", "/datastores/nowhere/history", {"statements": [good]})[0] == 404


@pytest.mark.parametrize("order", [1, -1])
def test_a_statements_whole_text_closes_the_gap_of_its_redacted_one(hw, dw, me, order):
    withheld = {"sql": "<redacted>", "gap": {"cause": "redacted_sql", "detail": "withheld"}}
    for row in [withheld, {"sql": "insert into b (id) select id from a"}][::order]:
        hw.history(dw, row, id="1", **DEFAULT_SCHEMA)
        hw.settle()
    assert set(hw.connections(me)) == {("d.s.a", "d.s.b")}
    assert hw.items("/gaps", datastore=dw) == []


def test_redacted_and_truncated_statements_each_give_one_gap(hw, dw, t):
    gap_text = {"detail": "it says so", "remedy": "ask it"}
    redacted = {"sql": "<redacted>", "gap": gap_text | {"cause": "redacted_sql"}}
    truncated = {"sql": "insert into b (id) select 'cu", "gap": gap_text | {"cause": "truncated_sql"}}
    hw.history(dw, redacted, truncated, **DEFAULT_SCHEMA)
    gaps = sorted((gap["cause"], gap["remedy"], gap["asset"]) for gap in hw.items("/gaps", datastore=dw))
    assert gaps == [("redacted_sql", "ask it", None), ("truncated_sql", "ask it", hw.asset(t("b"))["id"])]


@pytest.mark.parametrize("source", ["history", "inventory"])
def test_a_call_is_a_gap_until_its_procedure_is_defined(hw, dw, source):
    body = "create procedure s.p(n int) language sql as 'insert into s.b (id) select id from s.a'"
    hw.history(dw, "call p(1)", "call p(2)", **DEFAULT_SCHEMA)
    (gap,) = hw.items("/gaps", datastore=dw)
    assert gap["cause"] == "unknown_routine" and "d.s.p" in gap["detail"]
    if source == "history":
        hw.history(dw, body, **DEFAULT_SCHEMA)
    else:
        hw.inventory(dw, {}, routines=[{"name": "d.s.p", "definition": body}])
    assert hw.items("/gaps", datastore=dw) == []
    assert {asset["name"] for asset in hw.items("/assets", datastore=dw)} == set(AB)
