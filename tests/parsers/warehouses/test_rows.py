"""Each service's rows become statements, with a gap where the service holds something back."""

import json

from headwater_parsers.inputs import FieldPair, Statement
from headwater_parsers.warehouses import bigquery, databricks, pg_stat_statements, snowflake
from headwater_parsers.warehouses.reports import with_reports


def pairs(connections):
    return {(one.upstream.name, one.downstream.name): one.fields for one in connections}


def table(dataset, name):
    return {"project_id": "p", "dataset_id": dataset, "table_id": name}


def test_snowflake_text_that_is_cut_or_withheld_is_a_gap():
    assert snowflake.statement({"query_text": "i" * 100_000}).gap.cause == "truncated_sql"
    assert snowflake.statement({"query_text": "<redacted>"}).gap.cause == "redacted_sql"
    assert snowflake.statement({"query_text": "delete from a", "execution_status": "RUNNING"}) is None


def test_access_history_gives_columns_and_filtered_tables_but_no_functions():
    a, b, c = ({"objectDomain": "Table", "objectName": f"D.S.{name}"} for name in "ABC")
    sources = [a | {"columnName": "X"}, {"objectDomain": "FUNCTION", "objectName": "D.S.F"}]
    modified = [b | {"columns": [{"columnName": "Y", "directSources": sources}]}]
    row = {"query_id": "q", "objects_modified": json.dumps(modified), "direct_objects_accessed": [a, c]}
    found = pairs(snowflake.report(row, "snowflake://acme").connections)
    assert found == {("D.S.A", "D.S.B"): (FieldPair("X", "Y"),), ("D.S.C", "D.S.B"): ()}


def test_a_bigquery_select_writes_only_a_lasting_destination():
    job = {"job_id": "j", "parent_job_id": "s", "statement_type": "SELECT", "query": "select x from a"}
    found = bigquery.statement(job | {"destination_table": table("d", "b"), "referenced_tables": [table("e", "a")]})
    assert (found.destination, found.session, found.database, found.schema) == ("p.d.b", "s", "p", "e")
    assert bigquery.statement(job | {"destination_table": table("_1f", "anon")}).destination is None
    assert bigquery.statement(job | {"statement_type": "SCRIPT"}) is None
    assert bigquery.statement(job | {"error_result": '{"reason": "notFound"}'}).failed


def test_a_bigquery_load_is_a_gap_until_its_source_is_known():
    job = {"job_id": "j", "job_type": "LOAD", "destination_table": table("d", "b")}
    assert bigquery.statement(job).gap.asset.name == "p.d.b"
    assert pairs(bigquery.statement(job | {"source_uris": ["gs://lake/in/*.csv"]}).reported) == {("in", "p.d.b"): ()}


def test_databricks_lineage_gives_a_statement_its_defaults():
    row = {"statement_id": "1", "source_table_full_name": "main.raw.a", "target_table_full_name": "main.dw.b"}
    statement = databricks.statement({"statement_id": "1", "statement_text": "insert into b select * from raw.a"})
    joined = with_reports(statement, [databricks.report(row, "databricks://w")], "databricks")
    assert (joined.database, joined.schema) == ("main", "dw")
    assert databricks.report(row | {"direct_access": "false"}, "databricks://w") is None


def test_unordered_statements_replay_only_where_one_order_is_possible():
    make, read = "create temp table t as select x from a", "insert into b select x from t"
    found = [one for _, one in pg_stat_statements.replayable([*map(Statement, (read, "drop table t", make))])]
    assert [one.sql for one in found] == [make, read]
    assert found[0].session == found[1].session is not None
    rival = "create temp table t as select x from c"
    ((_, only),) = pg_stat_statements.replayable([*map(Statement, (read, rival, make))])
    assert only.gap.cause == "no_session"
