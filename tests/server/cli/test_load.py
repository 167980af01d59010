"""`headwater load` and `headwater datastore` against a real server."""

import csv
import json

import pytest
from click.testing import CliRunner

from headwater.cli.main import main
from headwater.client import Client


@pytest.fixture
def run(hw):
    return lambda *arguments, **options: CliRunner().invoke(main, [*map(str, arguments), "--url", hw.url], **options)


@pytest.fixture
def load(run, me, pg):
    assert run("datastore", "add", me, "--namespace", pg, "--database", "d").exit_code == 0
    return lambda *arguments, **options: run("load", "--datastore", me, *arguments, **options)


@pytest.fixture
def connections(hw, me):
    """A function that returns the datastore's connections, each with its field pairs."""

    def read():
        with Client(hw.url) as client:
            graph = client.get("/connections", datastore=me, fields=True)
        names = {asset["id"]: asset["name"] for asset in graph["assets"]}
        return {
            (names[connection["upstream"]], names[connection["downstream"]]): {
                (f["upstream"], f["downstream"]) for f in connection["fields"]
            }
            for connection in graph["connections"]
        }

    return read


@pytest.fixture
def table(tmp_path):
    def write(name, *rows):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
        return tmp_path / name

    return write


def test_columns_views_and_a_folder_of_sql_make_one_graph(load, connections, table, tmp_path):
    header = "table_schema", "table_name", "column_name"
    columns_a, columns_b = table("1.csv", header, ("s", "a", "x")), table("2.csv", header, ("s", "b", "y"))
    views = table("v.csv", ("schemaname", "viewname", "definition"), ("s", "v", "select * from s.b"))
    (tmp_path / "sql").mkdir()
    (tmp_path / "sql/b.sql").write_text("create temp table t as select * from s.a; insert into s.b select * from t")
    result = load(tmp_path / "sql", columns_a, columns_b, views)
    assert result.exit_code == 0, result.output
    assert connections() == {("d.s.a", "d.s.b"): {("x", "y")}, ("d.s.b", "d.s.v"): {("y", "y")}}


def test_bad_rows_and_files_are_reported_and_the_rest_loads(load, connections, table):
    sql = "create table s.{} as select x from s.a"
    rows = (sql.format("b"), "2026-01-25"), (sql.format("c"), "soon"), (sql.format("e"), "2999-01-01")
    result = load(table("h.csv", ("sql", "time"), *rows), table("other.csv", ("a", "b")), "absent.csv")
    assert result.exit_code == 1
    for message in ("h.csv line 3: time", "h.csv line 4: ", "other.csv: it is of no known kind", "absent.csv: "):
        assert message in result.stderr
    assert set(connections()) == {("d.s.a", "d.s.b")}


def test_loading_again_stores_nothing_twice(load, table):
    history = table("h.csv", ("id", "sql"), (1, "delete from s.a"), (2, "select 1"))
    assert [json.loads(load(history, "--json").stdout)["files"][0]["stored"] for _ in range(2)] == [1, 0]


def test_reported_lineage_fills_in_for_withheld_and_absent_statements(load, connections, table):
    history = table("h.csv", ("statement_id", "statement_text"), ("1", "<REDACTED>"))
    header = "statement_id", "source_table_full_name", "target_table_full_name"
    result = load(history, table("l.csv", header, ("1", "d.s.a", "d.s.b"), ("", "d.s.b", "d.s.c")))
    assert result.exit_code == 0, result.output
    assert set(connections()) == {("d.s.a", "d.s.b"), ("d.s.b", "d.s.c")}


def test_connections_are_grouped_by_pair_and_refused_by_line(load, connections, table):
    header = "Upstream", "Downstream", "Upstream field", "Downstream field"
    result = load(table("c.csv", header, ("s.a", "s.b", "x", "y"), ("s.a", "s.a", "", ""), ("s.a", "s.b", "z", "y")))
    assert "c.csv line 3: " in result.stderr
    assert connections() == {("d.s.a", "d.s.b"): {("x", "y"), ("z", "y")}}


def test_events_come_from_standard_input_and_fail_alone(load, connections, t, me):
    event = {"eventType": "COMPLETE", "eventTime": "2026-01-25T10:00:00Z", "run": {"runId": me}}
    event |= {"job": {"namespace": "etl", "name": me}, "inputs": [t("a")], "outputs": [t("b")]}
    result = load("-", input=f"{json.dumps(event)}\n\n{json.dumps(event | {'job': 3})}\n")
    assert "- line 3: " in result.stderr
    assert set(connections()) == {("d.s.a", "d.s.b")}


def test_a_removed_datastore_is_a_one_line_error(run, load, table, me):
    assert me in run("datastore", "list").stdout
    assert run("datastore", "remove", me).exit_code == 0
    result = load(table("h.csv", ("sql",), ("select 1",)))
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert me in result.stderr


def test_a_row_with_an_unknown_field_is_refused_alone_and_a_row_without_fields_outlasts_the_others(
    hw, me, load, connections, table
):
    columns = table("t.csv", ("table_schema", "table_name", "column_name"), ("s", "a", "amount"), ("s", "b", "total"))
    header = "upstream", "downstream", "upstream_field", "downstream_field"
    rows = ("s.a", "s.b", "amuont", "total"), ("s.a", "s.b", "amount", "total"), ("s.a", "s.b", "", "")
    result = load(table("c.csv", header, *rows), columns)
    assert "c.csv line 2: " in result.stderr and "the nearest are amount" in result.stderr
    assert connections() == {("d.s.a", "d.s.b"): {("amount", "total")}}
    (connection,) = hw.connections(me).values()
    hw.write("DELETE", f"/connections/{connection['id']}?upstream_field=amount&downstream_field=total")
    assert connections() == {("d.s.a", "d.s.b"): set()}


def test_a_failed_bigquery_script_undoes_its_open_transaction_even_within_one_second(run, connections, table, me):
    assert run("datastore", "add", me, "--namespace", "bigquery", "--database", me).exit_code == 0
    second = "2026-03-01 10:00:00 UTC"

    def script(name, *steps):
        yield me, name, "", "SCRIPT", "declare n int64; call dw.load()", second, second, '{"reason": "invalidQuery"}'
        for number, step in enumerate(steps):
            sql = f"insert {step} (x) select x from raw.a" if "." in step else f"{step} TRANSACTION"
            yield (
                me,
                f"{name}_{number}",
                name,
                "INSERT" if "." in step else f"{step}_TRANSACTION",
                sql,
                second,
                second,
                "",
            )

    header = "project_id job_id parent_job_id statement_type query start_time end_time error_result"
    rows = *script("a", "BEGIN", "dw.committed", "COMMIT"), *script("b", "BEGIN", "dw.undone")
    result = run("load", "--datastore", me, table("jobs.csv", header.split(), *rows))
    assert result.exit_code == 0, result.output
    assert connections() == {(f"{me}.raw.a", f"{me}.dw.committed"): {("x", "x")}}
