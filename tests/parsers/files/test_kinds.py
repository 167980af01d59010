"""A file's kind is recognised from its content, and it reads the same however it was saved."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pytest

from headwater_parsers.file import File, FileError
from headwater_parsers.files.kinds import recognise
from headwater_parsers.files.records import BadRow, LoadContext
from headwater_parsers.inputs import Statement
from headwater_parsers.warehouses.catalog import CatalogFilter, containers

HEADER = ["QUERY_ID", "QUERY_TEXT", "EXECUTION_STATUS", "START_TIME"]
ROWS = [["q1", 'insert into b\nselect "É", 1; -- a|b', "SUCCESS", "2026-01-25 16:00:00 +0100"], ["q2", "x", "FAIL", ""]]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def read(content, name="export", **options):
    file = File.from_bytes(name, content.encode() if isinstance(content, str) else content)
    lines = recognise(file).read(LoadContext(CatalogFilter("postgres://db:5432", "shop"), **options))
    return [(line, record) for line, record in lines if record]


PLAIN = as_csv([HEADER, *ROWS])
SAVED = {
    "plain": PLAIN,
    **{f"separator {mark!r}": as_csv([HEADER, *ROWS], delimiter=mark) for mark in ";\t|"},
    **{encoding: PLAIN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
    "gzip": gzip.compress(PLAIN.encode()),
    "title": as_csv(
        [["Query"], [], ["Query Id", " query text", "executionStatus", "Start Time"], ROWS[0], [], ROWS[1]]
    ),
    "backslashes": as_csv([HEADER, *ROWS], doublequote=False, escapechar="\\"),
    "array": json.dumps(OBJECTS, indent=2),
    "wrapped": json.dumps({"rows": OBJECTS}),
    "lines": "\n\n".join(map(json.dumps, OBJECTS)),
}


@pytest.mark.parametrize("how", SAVED)
def test_history_reads_the_same_however_it_was_saved(how):
    first = Statement(ROWS[0][1], "q1", datetime(2026, 1, 25, 15, tzinfo=UTC))
    assert [record for _, record in read(SAVED[how])] == [first, Statement("x", "q2", failed=True)]


def test_megabytes_of_sql_are_one_value():
    sql = "insert into b values " + "(1),\n" * 400_000 + "(2)"
    for content in (as_csv([["id", "sql"], [1, sql]]), json.dumps([{"id": 1, "sql": sql}])):
        assert [record.sql for _, record in read(content)] == [sql]


def test_a_bad_row_is_reported_with_its_line_and_the_rest_is_read():
    rows = [["q3", "y", "SUCCESS", "01/02/2026"], ["q4"], ["1.2E+15", "y", "SUCCESS", ""]]
    content = as_csv([HEADER, ROWS[0], *rows, ROWS[1]])
    assert [line for line, record in read(content) if isinstance(record, BadRow)] == [4, 5, 6]
    assert [line for line, record in read(content, day_first=True) if isinstance(record, Statement)] == [2, 4, 7]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("a,b\n1,2\n", "query_text"),
        ("", "empty"),
        ('// exported\n{\n"workspaces": []\n}', "must not start with a comment"),
        (b"PK\x03\x04...", "save the sheet as CSV"),
        (gzip.compress(PLAIN.encode())[:-9], "cut short"),
        ('[{"sql": "a"},\n{"sql": ', "JSON is broken"),
        ("select * from {{ ref('a') }}", "template"),
    ],
)
def test_an_unusable_file_says_why(content, reason):
    with pytest.raises(FileError, match=reason):
        read(content)


def test_csvlog_marks_the_statement_that_its_error_names():
    def record(session, line, severity, message, query="", database="shop"):
        start = ["2026-01-25 16:00:00.1 UTC", "u", database, 1, "", f"6b2e25cc.{session}", line, "", "", "", 0]
        return [*start, severity, "0", message, "", "", "", "", "", query, "", "", "psql"]

    log = [
        record("a", 1, "LOG", "statement: delete from a"),
        record("b", 1, "LOG", "execute <unnamed>: delete from b"),
        record("a", 2, "ERROR", "denied", "delete from a"),
        record("b", 2, "ERROR", "denied", "select 1 / 0"),
        record("c", 1, "LOG", "duration: 1.5 ms  statement: delete from c"),
        record("d", 1, "LOG", "statement: delete from d", database="other"),
    ]
    statements = sorted((line, statement.sql, statement.id, statement.failed) for line, statement in read(as_csv(log)))
    assert statements == [
        (1, "delete from a", "6b2e25cc.a:1", True),
        (2, "delete from b", "6b2e25cc.b:1", False),
        (4, "select 1 / 0", "6b2e25cc.b:2", True),
        (5, "delete from c", "6b2e25cc.c:1", False),
    ]


def test_columns_are_ordered_and_system_schemas_are_left_out():
    content = "table_schema,table_name,column_name,ordinal_position\ns,t,b,10\npg_catalog,x,y,1\ns,t,null,9\n"
    (table,) = containers(record for _, record in read(content))
    assert (table.name, [field.name for field in table.fields]) == ("shop.s.t", ["null", "b"])


def test_a_hidden_definition_is_a_gap_on_its_view():
    (_, view), (_, gap) = read("table_schema,table_name,view_definition\ns,v,\n")
    assert (view.definition, gap.cause, gap.asset.name) == (None, "hidden_definition", "shop.s.v")


def test_a_procedure_body_is_wrapped_in_a_create():
    ((_, routine),) = read("routine_schema,routine_name,routine_definition\ns,p,create table t (x int)\n")
    assert routine.definition.startswith('CREATE PROCEDURE "s"."p"()')
