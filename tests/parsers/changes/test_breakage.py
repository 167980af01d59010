"""Which SQL a migration breaks, for the forms and dialects that the trials on Postgres do not generate."""

import pytest

from headwater_parsers.changes.binder import ScriptBinder
from headwater_parsers.changes.breakage import breakages
from headwater_parsers.changes.column_types import parse_type
from headwater_parsers.changes.table_states import ColumnState, TableState
from headwater_parsers.names import fold_ref
from headwater_parsers.platforms import platform_of_dialect
from headwater_parsers.sql.script import Defaults, Script, ScriptStep

TABLES = {"t": "id a b", "u": "id a b", "w": "id c"}
DROP, ADD = "alter table t drop column a", "alter table t add column z int"
TO_UUID = "alter table {} alter id type uuid using null;"
LOOP = "do $$ declare r record; begin for r in select * from t loop delete from w where c = r.{}; end loop; end $$"


def production(ref):
    key = fold_ref(ref)
    if names := TABLES.get(key.name.rpartition(".")[2]):
        return TableState(
            key, tuple(ColumnState(name, parse_type("int", None)) for name in names.split()), True, "present"
        )
    return TableState(key)


# fmt: off
CASES = [
    ("postgres", "copy t from '/x.csv' csv", ADD, "position"),
    ("postgres", "copy t from '/x.csv' csv", "alter table t rename a to z", None),
    ("postgres", "copy t (id, a) from stdin", DROP, "names"),
    ("postgres", "copy t (id, b) from '/x.csv'", DROP, None),
    ("postgres", "copy t (id, a) to '/x.csv'", DROP, "names"),
    ("postgres", "insert into t values (1, 2, 3)", DROP, "position"),
    ("postgres", "insert into t values (1, 2, 3)", ADD, None),
    ("postgres", "insert into t (id) values (1) on conflict (a) do nothing", DROP, "names"),
    ("postgres", "insert into u table t", DROP, "position"),
    ("postgres", "insert into u select * from t", f"{DROP}; alter table u drop a", None),
    ("postgres", "insert into u select * from t", "alter table t drop b, add z int", "position"),
    ("postgres", "update w set (id, c) = (select * from t limit 1)", ADD, "position"),
    ("postgres", "create table if not exists t (id int, a int); insert into t (a) select c from w", DROP, "names"),
    ("postgres", "create table x (like t); insert into x select * from t", ADD, None),
    ("postgres", "delete from w where exists (select * from t where t.id = w.id)", DROP, None),
    ("postgres", "delete from u where id in (select a from t)", DROP, "invalid"),  # `a` becomes that of `u`
    ("postgres", "insert into w select id, b from t", "alter table t rename a to x; alter table t rename b to a; alter table t rename x to b", "position"),  # noqa: E501
    ("postgres", LOOP.format("a"), DROP, "invalid"),
    ("postgres", LOOP.format("b"), DROP, None),
    ("postgres", "delete from w using t where w.id = t.id", TO_UUID.format("t"), "type"),
    ("postgres", "delete from w using t where w.id = t.id", TO_UUID.format("t") + TO_UUID.format("w"), None),
    ("postgres", "update t set a = b", "alter table t alter a type smallint", "type"),
    ("postgres", "update w set c = t.a % 2 from t", "alter table t alter a type bigint", None),
    ("snowflake", "create table x as select * exclude (a) from t", DROP, "names"),
    ("snowflake", "create table x as select b + 1 as k, k * 2 as j, dateadd(day, 1, b) as e from t", DROP, None),
    ("snowflake", "insert into w select id, a from t", "alter table t swap with w", "names"),
    ("snowflake", "copy into t from @files match_by_column_name = case_insensitive", ADD, None),
    ("snowflake", "insert into t select * from u", ADD, "position"),
    ("duckdb", "create table x as select * from t union all by name select * from u", ADD, None),
    ("mysql", "insert into u select * from t", "alter table t modify b bigint first", "position"),
    ("mysql", "insert into u select * from t", "alter table t change a z int", None),
    ("tsql", "insert into u select * from t", "alter table t alter column a nvarchar(20)", "type"),
    ("bigquery", "create table s.x as select t.a.member from s.t t", "alter table s.t drop column a", "names"),
]
# fmt: on


@pytest.mark.parametrize(("dialect", "sql", "migration", "reason"), CASES)
def test_a_migration_breaks_only_the_sql_that_would_fail_or_go_wrong(dialect, sql, migration, reason):
    def binder(text):
        namespace = f"{platform_of_dialect(dialect).scheme}://host"
        return ScriptBinder(Script((ScriptStep(text, Defaults("d", "s")),), dialect, namespace))

    applied, reader = binder(migration).bind(production), binder(sql)
    before = reader.bind(production)
    assert (before.misfits, before.unreadable, applied.misfits, applied.unreadable) == ([], [], [], [])
    after = reader.bind(lambda ref: applied.altered.get(fold_ref(ref)) or production(ref))
    assert next((breakage.reason for breakage in breakages(before, after)), None) == reason


@pytest.mark.parametrize("text", ['array<struct<"decimal(10" 2), b ""()  time zone>>', "int; int"])
def test_a_malformed_type_is_a_family_of_its_own(text):
    assert parse_type(text, "postgres").family == text
