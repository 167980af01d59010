"""Fuzz targets for SQL: scripts, query history, masking and migrations."""

import re
from pathlib import Path

from msgspec.structs import replace

from headwater_parsers.changes.binder import ScriptBinder
from headwater_parsers.changes.breakage import breakages
from headwater_parsers.changes.column_types import parse_type
from headwater_parsers.changes.comparison import compare
from headwater_parsers.changes.effects import propagate_changes
from headwater_parsers.changes.migration_files import read_changesets
from headwater_parsers.changes.named_objects import object_changes
from headwater_parsers.changes.revision import Revision
from headwater_parsers.changes.table_states import ColumnState, TableState
from headwater_parsers.changes.views import view_definition
from headwater_parsers.claims import Ref
from headwater_parsers.counting import only_counts
from headwater_parsers.credentials import scrub_sql
from headwater_parsers.member_paths import follow_path, member_name
from headwater_parsers.names import fold_ref
from headwater_parsers.platforms import platform_of, platform_of_dialect
from headwater_parsers.reads import shape_of_read
from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.lexical import group_statements, summarise
from headwater_parsers.sql.lexical.clients import sent_sql
from headwater_parsers.sql.lexical.literals import find_plain_literals
from headwater_parsers.sql.lexical.states import SessionState, state_after
from headwater_parsers.sql.lexical.summaries import summarise_tokens
from headwater_parsers.sql.lexical.summary_cache import constants_of
from headwater_parsers.sql.lexical.tokens import tokenise
from headwater_parsers.sql.lexical.transactions import find_undone_steps, without_steps
from headwater_parsers.sql.masking import mask_message, mask_values
from headwater_parsers.sql.script import Defaults, KnownTable, Script, ScriptStep
from headwater_parsers.warehouses.bigquery_scripts import variable_statements
from headwater_parsers.warehouses.bind_values import with_bound_names
from tests.fuzz.registry import target, text
from tests.support import ordinary_forms, session_scripts

CASES = sorted((Path(__file__).parents[1] / "parsers" / "sql" / "cases").glob("*.sql"))
DIALECTS = [file.stem for file in CASES]
COLUMNS = {"a": "id x y", "b": "id p q", "c": "k z", "t": "id m n", "w": "m n", "j": "id doc arr"}
LOAD = "insert into t (m) select x from a"


def seed(dialect, sql):
    """Return the SQL after a byte that chooses its dialect."""
    return chr(DIALECTS.index(dialect)) + sql


def dialect_and_sql(data):
    return DIALECTS[sum(data[:1]) % len(DIALECTS)], text(data[1:])


def labelled_scripts(pattern=""):
    """Return a seed for each labelled case that has a match for the pattern."""
    cases = (
        (file.stem, case.partition("\n")[2].partition("\n-->")[0])
        for file in CASES
        for case in file.read_text().split("-- # ")[1:]
    )
    return [seed(dialect, sql) for dialect, sql in cases if re.search(pattern, sql, re.IGNORECASE)]


def script_of(dialect, *texts, **more):
    """Return a script in which the tables of the labelled cases are known."""
    platform = platform_of_dialect(dialect)
    namespace, prefix = f"{platform.scheme}://h", "d.s." if platform.depth == 3 else "s."
    tables = tuple(KnownTable(Ref(namespace, prefix + name), tuple(names.split())) for name, names in COLUMNS.items())
    return Script(
        tuple(ScriptStep(sql, Defaults("d", "s")) for sql in texts), dialect, namespace, tables=tables, **more
    )


def analysis_of(script):
    """Analyse a script. The analyser turns its own exceptions into a gap, which is a failure here."""
    analysis = analyse(script)
    assert not any("could not be analysed" in gap.detail for gap in analysis.gaps)
    return analysis


def assert_summarised_as_afresh(sql, dialect):
    summary, tokens = summarise(sql, dialect), tokenise(sent_sql(sql, dialect), dialect)
    assert replace(summary, is_script=False) == summarise_tokens(tokens, find_plain_literals(tokens))
    return summary


@target(labelled_scripts)
def scripts(data):
    """A statement that is skipped as a plain read has no lineage, and a cached summary equals a fresh one."""
    dialect, sql = dialect_and_sql(data)
    script = script_of(dialect, sql)
    analysis = analysis_of(script if len(data) % 2 else replace(script, tables=()))
    summary = assert_summarised_as_afresh(sql, dialect)
    assert not (summary.inert and analysis.flows)
    group_statements([summary, summary])
    state_after(sql, dialect, SessionState("d", "s"))


@target(
    lambda: [
        seed(
            "postgres",
            f'\\set n a\n\\if :{{?n}}\n\\i f.sql\n\\else\nselect 1 as k \\gset\n\\endif\n{LOAD} join :"n" \\g',
        ),
        seed("postgres", f"COPY c (k) FROM stdin;\n1\t\\N\n\\.\n\\copy t from 'f.csv'\nselect '{LOAD}' \\gexec"),
        seed(
            "oracle",
            "DEFINE n = 'a'\nREM it's\nSET PAGES 0 -\n LINES 9\n@f 1\nbegin delete &n..b; end;\n/\nEXEC p(&&n)",
        ),
        seed("tsql", ':setvar N "a"\n:r f.sql\n!!dir\nselect x into r from [$(N)]\nGO 2\n'),
        seed(
            "snowflake",
            "!define n=a\n!source f\nPUT file:///d/*.csv @s;\ncreate table r as select * from &{n}, <% m %>;",
        ),
        seed("teradata", f".LOGON h/u,p\n.IF ERRORCODE <> 0 THEN .GOTO e\nINS t SEL * FROM $DB.a;\n.LABEL e\n{LOAD};"),
        seed(
            "hive",
            "set hivevar:n=a;\n!ls\ndfs -rm /d/*;\ninsert into w select transform(x) using 'f' from ${n};",
        ),
        seed("mysql", f"DELIMITER $$\ncreate procedure p() begin {LOAD}; end$$\nDELIMITER ;\n/*!50001 call p() */\\G"),
        seed("duckdb", f".mode csv\n.read f.sql\n{LOAD};"),
        *labelled_scripts("notebook source"),
    ]
)
def client_scripts(data):
    """Every line keeps its number in the SQL that a client would send."""
    dialect, sql = dialect_and_sql(data)
    assert sent_sql(sql, dialect).count("\n") == sql.count("\n")
    scrub_sql(sql, dialect)
    scripts(data)


@target(lambda: labelled_scripts(r"create[\w ]* (procedure|proc|function|package|trigger|macro)\b"))
def routines(data):
    """The routines that a script defines can be called from another script."""
    dialect, sql = dialect_and_sql(data)
    defined = analysis_of(script_of(dialect, sql))
    names = [routine.ref.name.removesuffix("()") for routine in defined.routines]
    calls = [
        call.format(name)
        for name in names[:3]
        for call in ("call {}()", "insert into w (m) select {}(x) from a", "insert into w select * from {}(1, 2)")
    ]
    last = sql.rstrip("; \n").rpartition(";")[2]
    analysis_of(script_of(dialect, *calls, last, routines=defined.routines, triggered=defined.triggered))


@target(lambda: labelled_scripts(r"\b(live|streaming|flow|apply changes|auto cdc|statement set)\b|'connector'"))
def pipelines(data):
    """Databricks pipelines and Flink jobs are scripts too, but are rare among the seeds of that target."""
    scripts(data)


@target(
    lambda: [
        *labelled_scripts(r"\b(doc|arr|struct)\b"),
        seed(
            "bigquery",
            "create table r as select struct(doc.a as x, array(select as struct k from unnest(arr)) y) s from j",
        ),
        seed("snowflake", "create table r as select object_construct('k', doc:a[0].b, 'n', get(arr, 'c')) o from j"),
        seed(
            "databricks",
            "create table r as select named_struct('k', get_json_object(doc, '$.a[0].b'), 'l', arr.c) s from j",
        ),
        seed("postgres", "update j set doc = jsonb_set(doc, '{a,b}', jsonb_build_object('k', arr #> '{c,0}' -> 'd'))"),
    ]
)
def struct_paths(data):
    """A path leads from the member that it reads to some member, and back."""
    for flow in analysis_of(script_of(*dialect_and_sql(data))).flows:
        for pair, path in [(each, path) for each in flow.fields for path in each.paths]:
            read, field = member_name(pair.upstream, path.upstream), pair.downstream or "rows"
            assert (written := follow_path(read, pair.upstream, field, path, downstream=True)) is not None
            assert follow_path(written, field, pair.upstream, path, downstream=False) is not None


@target(
    lambda: [
        *(
            seed(dialect, ";".join(session_scripts.session_script(dialect, 1)))
            for dialect in session_scripts.DIALECTS
            if dialect in DIALECTS
        ),
        *labelled_scripts(r"\b(rollback|temp|temporary)\b"),
    ]
)
def sessions(data):
    """Following the state and the transactions of a session's statements raises no exception."""
    dialect, sql = dialect_and_sql(data)
    state, texts = SessionState("d", "s"), sql.split(";")
    for statement in texts:
        state = state_after(statement, dialect, state)
    summaries = [summarise(statement, dialect) for statement in texts]
    group_statements(summaries)
    undone = find_undone_steps([summary.steps for summary in summaries], dialect, autocommit=True)
    for index, steps in undone.items():
        without_steps(texts[index], dialect, steps)
    analysis_of(script_of(dialect, *texts, steps_are_consecutive=True))


@target(labelled_scripts)
def history(data):
    """What is remembered of a statement's layout gives the right summary of a repeat that has other digits."""
    dialect, sql = dialect_and_sql(data)
    for repeat in (sql, sql, sql.translate(str.maketrans("0123", "1707")), re.sub(r"\d", "1", sql)):
        constants_of(repeat, dialect, assert_summarised_as_afresh(repeat, dialect))
    variable_statements(sql)
    with_bound_names(sql, {"1": {"type": "TEXT", "value": "d.s.t"}})


def labelled_queries():
    return [
        script[0] + re.search(r"(?is)\b(select|with)\b[^;]*", script)[0] for script in labelled_scripts(r"\bselect\b")
    ]


@target(labelled_queries)
def plain_reads(data):
    """Reads that share a fingerprint read the same tables and columns."""
    dialect, sql = dialect_and_sql(data)
    namespace = f"{platform_of_dialect(dialect).scheme}://h"
    summary = summarise(sql, platform_of(namespace).dialect)
    afresh = shape_of_read(sql, data, namespace)
    assert not summary.inert or shape_of_read(sql, summary.fingerprint, namespace) == afresh


@target(
    lambda: [
        *labelled_scripts("'"),
        *(seed("postgres", form.replace("§", "hunter2").replace("¤", "Pat")) for form in ordinary_forms.STATEMENTS),
    ]
)
def masking(data):
    """Masking SQL twice changes nothing more, and masking it as a message raises no exception."""
    dialect, sql = dialect_and_sql(data)
    assert mask_values(masked := mask_values(sql, dialect), dialect) == masked
    scrub_sql(sql, dialect)
    mask_message(sql)


@target(
    lambda: [
        "ROUND(n * r) /* n = COUNT(DISTINCT u.email); r = 0.5 */; CAST(COUNTIF(email LIKE '%)') AS DECIMAL(9, 2))",
        "DISTINCTCOUNT('Our users'[email]) + COUNTD([email]) OVER (PARTITION BY \"amount\")",
    ]
)
def formulas(data):
    """Telling whether a formula only counts a field raises no exception."""
    only_counts(text(data), "email", {"amount", "email"})


@target(
    lambda: [
        "--liquibase formatted sql\n--changeset ann:1 splitStatements:false\nalter table ${s}.t drop c;\n--rollback x",
        "BEGIN;\n-- Running upgrade a1 -> b2\nALTER TABLE t ALTER c TYPE numeric(10, 2);\nCOMMIT;",
        "-- +goose Up\nalter table t rename c to d;\n-- +goose Down\nalter table t rename d to c;",
        "array<struct<a decimal(10, 2), b timestamp(3) with time zone>>",
    ]
)
def migrations(data):
    """Splitting a migration into changesets, and reading a column's type, raise no exception."""
    for name in "V1__a.sql", "a.sql":
        read_changesets(name, text(data), "postgres", {"s": "sales"})
    for dialect in "postgres", "bigquery":
        parse_type(text(data), dialect)


def production(ref):
    key = fold_ref(ref)
    if names := COLUMNS.get(key.name.rpartition(".")[2]):
        columns = tuple(ColumnState(name, parse_type("int", None)) for name in names.split())
        return TableState(key, columns, True, "present")
    return TableState(key)


@target(
    lambda: [
        *labelled_scripts(),
        seed(
            "postgres", "alter table a drop constraint k, add primary key (id), alter x type text; drop type e cascade"
        ),
        seed("postgres", "create unique index i on a (x); alter index i rename to k; alter sequence q rename to r"),
        seed("mysql", "alter table a change x z int not null first, modify y varchar(3) after id, drop primary key"),
        seed("tsql", "exec sp_rename 's.a.x', 'z', 'COLUMN'; alter table a alter column y decimal(4, 1) not null"),
    ]
)
def checked_scripts(data):
    """A script can be checked both as a migration and as a reader, and it does not break if nothing changes."""
    dialect, sql = dialect_and_sql(data)
    object_changes([sql], dialect)
    binder = ScriptBinder(script_of(dialect, sql), skips_undone=True)
    before = binder.bind(production)
    assert breakages(before, binder.bind(production)) == []
    migration = ScriptBinder(script_of(dialect, "alter table a drop column x; alter table b add z int"))
    altered = before.altered | migration.bind(production).altered
    breakages(before, binder.bind(lambda ref: altered.get(fold_ref(ref)) or production(ref)))


@target(labelled_queries)
def checked_views(data):
    """Comparing two definitions of a view raises no exception."""
    dialect, sql = dialect_and_sql(data)
    script = script_of(dialect)
    ref = Ref(script.namespace, script.tables[0].ref.name + "_view")
    base, head = (
        Revision({fold_ref(ref): view_definition(ref, query, dialect)}, dialect)
        for query in (sql, re.sub(r"\bx\b", "y", sql))
    )
    propagate_changes(compare(base, head, lambda table: tuple(c.name for c in production(table).columns) or None))
