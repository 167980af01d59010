"""A client's script gives the lineage of the SQL that the client would send."""

import pytest

from headwater_parsers.credentials import scrub_sql
from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.lexical import summarise
from headwater_parsers.sql.lexical.clients import sent_sql
from headwater_parsers.sql.standalone import SqlQuestion, build_answer, build_script

LOAD = "insert into t (m) select x from a"


def lineage(script: str, dialect: str) -> set[str]:
    answer = build_answer(analyse(build_script(SqlQuestion(script, dialect))))
    columns = {f"{c.upstream}.{c.upstream_field} > {c.downstream}.{c.downstream_field}" for c in answer.columns}
    tables = {f"{row.upstream} > {row.downstream}" for row in answer.tables}
    return {fact.lower() for fact in tables | columns} | {gap.cause for gap in answer.gaps}


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("postgres", "\\echo Don't wait\n\\set n 'a'\n\\set c x\ninsert into t (m) select :\"c\" from :n \\g"),
        ("postgres", f"\\set n b\n\\timing on \\\\ select 1 as n \\gset p_\n{LOAD} where :'n' = ':n';"),
        ("postgres", f"-- data\nCOPY u (k) FROM stdin;\nit's\t\\N\n\\.\n{LOAD};"),
        ("postgres", "\\if :{?n}\n\\else\n\\set n a\n\\endif\ninsert into t (m) select x from :n;"),
        ("postgres", f"select 'vacuum ' || 'u' \\gexec\n\\! date\n{LOAD};"),
        ("oracle", f"REM Don't\nSET PAGES 0 -\n LINES 80\nPROMPT it's\nHOST date\n{LOAD}\n/\nEXIT"),
        ("oracle", "DEFINE n = 'a'\nDEF one = t\nUPDATE u\nSET k = 1;\ninsert into &one. (m) select x from &&n;"),
        ("oracle", f"begin\nloop\nnull;\nexit;\nend loop;\nexecute immediate '{LOAD}';\nend;\n/\nSHOW ERRORS"),
        ("oracle", "SET DEFINE OFF\nEXEC dbms_output.put_line('a&b')\ninsert into t (m) select x\n/ 2 from a;"),
        ("tsql", ':on error exit\n:setvar N "a"\n!!dir\ninsert into t (m) select x + $(K) from [$(n)]\nGO'),
        (
            "snowflake",
            "!define n=a\n!print it's\nPUT file:///tmp/tmpk3j2x9ab/*.csv @s;\ninsert into t (m) select x from &{n};",
        ),
        ("teradata", f".LOGON h/u,it's\n.IF ERRORCODE <> 0 THEN .QUIT 8\n.IF ACTIVITYCOUNT = 0 THEN {LOAD};\n.QUIT"),
        ("hive", "set hivevar:n=a;\nset hive.x=it's;\ndfs -rm /d/*;\ninsert into t (m) select x + ${k} from ${n};"),
        ("mysql", f"DELIMITER $$\ncreate procedure p() begin select '$$'; {LOAD}; end$$\nDELIMITER ;\nsystem date"),
        ("mysql", f"select 2 */* c */ 3\\G\n/*!50001 {LOAD} */;"),
        ("duckdb", f".mode csv\n.print it's\n{LOAD};"),
    ],
)
def test_commands_terminators_and_variables_leave_the_lineage_of_the_sql(dialect, script):
    assert lineage(script, dialect) == {"a > t", "a.x > t.m"}
    assert sent_sql(script, dialect).count("\n") == script.count("\n")
    assert summarise(script, dialect).writes


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("postgres", "insert into t (m) select x from :schema.a"),
        ("postgres", "\\set n a\nselect 'b' as n \\gset\ninsert into t (m) select x from :n;"),
        ("postgres", "\\set n `date`\ninsert into t (m) select x from a_:n;"),
        ("postgres", "\\if :c\n\\set n a\n\\else\n\\set n b\n\\endif\ninsert into t (m) select x from :n;"),
        ("postgres", "copy t from :'path'"),
        ("postgres", "select 'insert into t select * from ' || k from u \\gexec"),
        ("oracle", "DEFINE n = a\nACCEPT n\ninsert into t (m) select x from &n;"),
        ("oracle", "insert into &1..t (m) select x from a;"),
        ("tsql", "select x into t from [$(Db)].dbo.a"),
        ("snowflake", "insert into t (m) select x from <% ctx.env.db %>.s.a"),
        ("teradata", "insert into $DB.t (m) select x from a"),
        ("hive", "insert into t (m) select x from a_${year}"),
        ("bigquery", "insert into t (m) select x from `${project}.s.a`"),
    ],
)
def test_a_variable_with_no_value_in_a_name_is_a_gap_and_no_table(dialect, script):
    assert lineage(script, dialect) == {"dynamic_sql"}


@pytest.mark.parametrize(
    ("dialect", "command"),
    [
        ("postgres", "\\i 'd/other.sql'"),
        ("oracle", "START d/other.sql hunter2"),
        ("tsql", ':r "d\\other.sql"'),
        ("snowflake", "!source d/other.sql"),
        ("teradata", ".IF ERRORCODE = 0 THEN .RUN FILE = d/other.sql"),
        ("hive", "source d/other.sql;"),
        ("mysql", "\\. d/other.sql"),
        ("duckdb", ".read d/other.sql"),
    ],
)
def test_a_command_that_runs_another_file_is_a_gap_that_names_only_the_file(dialect, command):
    answer = build_answer(analyse(build_script(SqlQuestion(f"{command}\n{LOAD};", dialect))))
    assert [gap.detail for gap in answer.gaps] == ["line 1: the SQL to run is in the file 'd/other.sql'"]
    assert len(answer.tables) == 1
    assert summarise(command, dialect).writes


def test_no_column_is_named_after_a_variable():
    assert lineage("create table t as select ${columns}, x_${n} as y from a", "hive") == {"a > t", "dynamic_sql"}


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("postgres", "\\copy t (m) from /d/f.csv with (format csv)"),
        ("teradata", ".IMPORT VARTEXT ',' FILE = /d/f.csv\nUSING (m VARCHAR(9))\nINSERT INTO t VALUES (:m);"),
        ("sqlite", ".import --csv /d/f.csv t"),
    ],
)
def test_a_file_that_the_client_loads_feeds_the_table(dialect, script):
    assert lineage(script, dialect) == {"/d/f.csv > t"}


@pytest.mark.parametrize(
    ("dialect", "template"),
    [("postgres", "\\set n 'a{}'\ninsert into t table :n"), ("mysql", "/*!50001 create view v as table a{} */")],
)
def test_what_a_client_fills_in_changes_the_fingerprint(dialect, template):
    assert summarise(template.format(1), dialect).fingerprint != summarise(template.format(2), dialect).fingerprint


def test_variables_that_double_on_every_line_stay_bounded():
    assert len(sent_sql("\\set a xx\n" + "\\set a :a:a\n" * 200 + "select :a", "postgres")) < 5 * 2**20


@pytest.mark.parametrize(
    ("dialect", "commands"),
    [
        ("oracle", "CONNECT app/hunter2@db\nDEFINE pw = hunter2\nDEFINE n = x"),
        ("oracle", "PROMPT Don't wait\nupdate u set email = 'hunter2@corp.com';\nREM it's done"),
        ("snowflake", "!print Don't wait\nupdate u set email = 'hunter2@corp.com';\n!define api_secret=hunter2"),
        ("teradata", ".LOGON host/app,hunter2;"),
        ("postgres", "\\set db_password 'hunter2'"),
        ("tsql", ':connect host -U app -P hunter2\n:setvar Password "hunter2"'),
    ],
)
def test_a_stored_script_has_no_secret_and_the_same_lineage(dialect, commands):
    stored = scrub_sql(script := f"{commands}\n{LOAD};", dialect)
    assert "hunter2" not in stored
    assert (scrub_sql(stored, dialect), lineage(stored, dialect)) == (stored, lineage(script, dialect))
