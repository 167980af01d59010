"""Which child runs share a session, and what a rollback in a run's SQL leaves of the run."""

import random
from collections import defaultdict

import pytest

from tests.support.events import at, event, parent
from tests.support.server import drawn

TEMP_TABLE = ["create temp table d.s.w as select id from d.s.a", "insert into d.s.b (id) select id from d.s.w"]
USE = ["use schema d.other", "insert into d.s.b (id) select id from a"]


def typed(job_type):
    return {"jobType": {"processingType": "BATCH", "integration": "AIRFLOW", "jobType": job_type}} if job_type else {}


def children(me, statements, child_type):
    def child(number, sql):
        query = {"externalQuery": {"externalQueryId": f"{me}{number}", "source": f"snowflake://{me}"}}
        facets = {"job_facets": typed(child_type), "run_facets": parent(me, "1") | query}
        return event([], [], job=f"{me}.{number}", minute=number, sql=sql, **facets)

    return [child(number, sql) for number, sql in enumerate(statements)]


def emit_family(hw, me, statements, parent_type, child_type):
    hw.emit(*children(me, statements, child_type))
    hw.emit(event([], [], job=me, run="1", minute=9, job_facets=typed(parent_type)))


@pytest.mark.parametrize(
    ("parent_type", "child_type", "is_shared"),
    [
        ("TASK", "QUERY", True),
        (None, "QUERY", True),
        ("MODEL", "SQL", True),
        ("TASK", None, True),
        ("DAG", "TASK", False),
        ("DAG", "QUERY", False),
        (None, "TASK", False),
        (None, None, False),
    ],
)
@pytest.mark.parametrize(
    ("statements", "shared", "separate"), [(TEMP_TABLE, {"d.s.a"}, {"d.s.w"}), (USE, {"d.other.a"}, set())]
)
def test_only_the_statements_of_one_task_share_a_session(
    hw, me, parent_type, child_type, is_shared, statements, shared, separate
):
    emit_family(hw, me, statements, parent_type, child_type)
    assert {upstream for upstream, _ in hw.connections(me)} == (shared if is_shared else separate)


def test_one_query_of_a_task_can_roll_back_another(hw, me):
    inserts = [f"insert into d.s.b (id) select id from d.s.{source}" for source in "xa"]
    emit_family(hw, me, ["begin", inserts[0], "rollback", inserts[1]], "TASK", "QUERY")
    assert set(hw.connections(me)) == {("d.s.a", "d.s.b")}


def test_the_datasets_that_a_run_lists_do_not_bring_back_what_its_sql_rolled_back(hw, t, me):
    sql = """begin; insert into d.s.b (id) select id from d.s.x; drop table d.s.a; rollback;
        insert into d.s.c (id) select id from d.s.a join d.s.b using (id)"""
    hw.emit(event([t("a"), t("b"), t("x")], [t("b"), t("c")], job=me, sql=sql))
    assert set(drawn(hw, me)) == {("d.s.a", "d.s.c"), ("d.s.b", "d.s.c")}
    assert not hw.asset(t("a"))["missing"]


PLAIN = [
    "insert into d.s.b (id) select id from d.s.x where id > {number}",
    "insert into d.s.b (id) select id * 2 from y",
    "insert into d.s.b (id) select id * 3 from y",
    "insert overwrite into d.s.b (id) select id from d.s.z",
    "insert into d.s.w (id) select id from d.s.x",
    "insert into d.s.w (id) select id from d.s.z",
    "insert into d.s.c (id) select id from d.s.w",
    "truncate table d.s.w",
]
CHANGES = ["use schema d.one", "use schema d.two", "create or replace temp table d.s.w (id int)", "begin", "rollback"]


def test_repeated_queries_give_the_lineage_of_the_same_script(hw, me):
    rng = random.Random(5)
    scripts = [[CHANGES[2], *(PLAIN[n] for n in (4, 6, 7, 5, 6))], [CHANGES[0], PLAIN[1], CHANGES[1], PLAIN[1]]]
    for _ in range(14):
        scripts.append(rng.choices(rng.sample(PLAIN, 4), k=12))
        for change in rng.sample(CHANGES, rng.randrange(3)):
            scripts[-1].insert(rng.choice([0, 0, 6, 99]), change)
    events = []
    for case, script in enumerate(scripts):
        statements = [sql.format(number=number) for number, sql in enumerate(script)]
        for name, queries in ((f"{me}-{case}-whole", [";".join(statements)]), (f"{me}-{case}-apart", statements)):
            events += children(name, queries, "QUERY")
    rng.shuffle(events)
    for start in range(0, len(events), 100):
        hw.write("POST", "/lineage/batch", events[start : start + 100])
    lineage = defaultdict(set)
    for page in hw.pages("/connections", fields="true", limit=1000):
        assets = {asset["id"]: asset for asset in page["assets"]}
        for c in page["connections"]:
            upstream, downstream = assets[c["upstream"]], assets[c["downstream"]]
            formulas = frozenset(field["expression"] for field in c["fields"])
            lineage[downstream["namespace"]].add((upstream["name"], downstream["name"], c["stale"], formulas))
    for case, script in enumerate(scripts):
        assert lineage[f"snowflake://{me}-{case}-apart"] == lineage[f"snowflake://{me}-{case}-whole"], script
    assert {c[0].lower() for c in lineage[f"snowflake://{me}-0-apart"]} == {"d.s.x", "d.s.z"}


def test_a_statement_stays_when_only_its_last_repeat_fails(hw, me):
    events = children(me, [PLAIN[0].format(number=number) for number in range(4)], "QUERY")
    hw.emit(*events)
    hw.emit(events[-1] | {"eventType": "FAIL", "eventTime": at(30)})
    assert set(hw.connections(me)) == {("d.s.x", "d.s.b")}
