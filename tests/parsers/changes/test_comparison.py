"""Comparing a production manifest with one that CI compiled into its own schema."""

import json

import pytest
from msgspec.structs import replace

from headwater_parsers.changes.comparison import compare
from headwater_parsers.changes.dbt import dbt_revisions
from headwater_parsers.changes.effects import propagate_changes
from headwater_parsers.dbt.adapters import platform_of_adapter
from headwater_parsers.dbt.manifest import read_manifest
from headwater_parsers.dbt.publication import publication_of
from tests.support.dbt import exposure, manifest, model, source

BASE_NODES = source("raw"), model("a", "select id, x, y from {raw}"), model("b", "select id, z from {raw}")


def compare_projects(before, after, adapter="postgres", **options):
    def assets(nodes, **more):
        read = read_manifest(json.dumps(manifest(*nodes, adapter=adapter, **more)))
        return publication_of(read, f"{adapter}://h").assets

    base, head = assets(before), assets(after, schema="ci_17", minute=1)
    return compare(*dbt_revisions(base, head, platform_of_adapter(adapter).dialect, **options))


def short_name(ref):
    return ref.name.removeprefix("d.s.")


def changes(comparison):
    """Summarise each table's change in words: -removed, old>new, ~changed, rows, dropped and moved."""
    summaries = {}
    for change in comparison.changes.values():
        words = [f"-{name}" for name in change.removed] + [f"{old}>{new}" for old, new in change.renamed.items()]
        words += [f"~{name}" for name in change.changed] + ["rows"] * change.rows + ["dropped"] * change.dropped
        summaries[short_name(change.table)] = " ".join(words + ["moved"] * bool(change.moved_to))
    return summaries


def effects(comparison):
    return {short_name(key): (hit.effect, hit.reason) for key, hit in propagate_changes(comparison)[0].items()}


# ruff: noqa: E501
# fmt: off
EDITS = [
    # Edits that make no difference to a reader.
    ("select id, x from {a} where y > 1", "-- why\nSELECT\n  ID, /* key */ X\nFROM {a}\nWHERE (y > 1)", ""),
    ("select id, x from {a}", "select x, id, y from {a}", ""),
    ("select t.x + 1 as n from {a} t", "with c as (select * from {a}), e as (select x + 1 n from c) select * from e", ""),
    ("select x, count(*) n from {a} group by 1", "select x, count(*) as n from {a} group by x", ""),
    ("select x from {a} a join {b} b on a.id = b.id", "select p.x from {a} p inner join {b} q on p.id = q.id", ""),
    ("select id from {a} where x > 1 and y > 1", "select id from {a} where y > 1 and x > 1", ""),
    ("select x::int as n from {a}", "select cast(x as int) as n from {a}", ""),
    ("select * from {raw}", "select *, 1 as one from {raw}", ""),
    # Edits that change columns.
    ("select id, x from {a}", "select id from {a}", "-x"),
    ("select * from {a}", "select id, y from {a}", "-x"),
    ("select id, x from {a}", "select id, x as w from {a}", "x>w"),
    ("select id, sum(x) s from {a} group by id order by s", "select id, sum(x) t from {a} group by id order by t", "s>t"),
    ("with c as (select x * 2 n from {a}) select n from c", "with c as (select x * 2 k from {a}) select k from c", "n>k"),
    ("select id, x from {a}", "select id, y as w from {a}", "-x"),
    ("select id, x * 2 as n from {a}", "select id, x * 3 as n from {a}", "~n"),
    ("select id, 'open' as n from {a}", "select id, 'Open' as n from {a}", "~n"),
    ("select x as p, y as q from {a}", "select y as p, x as q from {a}", "~p ~q"),
    ("select x::int as n from {a}", "select x::text as n from {a}", "~n"),
    ("select x * 2 + 1 as n from {a}", "select x * (2 + 1) as n from {a}", "~n"),
    ("select rank() over (order by x) n from {a}", "select rank() over (order by x desc) n from {a}", "~n"),
    ("select (select max(z) from {b}) n, id from {a}", "select (select min(z) from {b}) n, id from {a}", "~n"),
    ("select p.x from {a} p join {a} q on p.id = q.y", "select q.x from {a} p join {a} q on p.id = q.y", "~x"),
    ("select x from {a} union all select z from {b}", "select x from {a} union all select id from {b}", "~x"),
    # Edits that change rows.
    ("select id from {a} where x > 1", "select id from {a} where x > 2", "rows"),
    ("select id from {a}", "select distinct id from {a}", "rows"),
    ("select id from {a}", "select id from {a} limit 5", "rows"),
    ("select x from {a} join {b} using (id)", "select x from {a} left join {b} using (id)", "rows"),
    ("select x from {a} union all select z from {b}", "select x from {a} union select z from {b}", "rows"),
    ("select count(*) n from {a}", "select count(*) n from {b}", "rows"),
    ("select id from {a}", "select id, unnest(x) as one from {a}", "rows"),
    ("select n from generate_series(1, 5) g (n)", "select n from generate_series(1, 6) g (n)", "~n rows"),
    ("select id from {a} where x in (select z from {b})", "select id from {a} where x in (select id from {b})", "rows"),
]
OTHER_DIALECTS = [
    ("snowflake", "select * from {raw}", "select * exclude (x) from {raw}", "-x"),
    ("snowflake", "select * from {a}", "select * rename (x as w) from {a}", "x>w"),
    ("snowflake", "select * from {raw}", "select * replace (x + 1 as x) from {raw}", "~x"),
    ("snowflake", "select x:Key as n from {a}", "select x:key as n from {a}", "~n"),
    ("snowflake", "select f.value v from {a}, lateral flatten(x) f", "select f.value v from {a}, lateral flatten(y) f", "~v rows"),
    ("snowflake", "select x, sum(y) n from {a} group by all", "select x as w, sum(y) n from {a} group by all", "x>w"),
    ("duckdb", "select id from {a} qualify rank() over (order by x) = 1", "select id from {a} qualify rank() over (order by y) = 1", "rows"),
]
# fmt: on


@pytest.mark.parametrize(("adapter", "before", "after", "expected"), [("postgres", *e) for e in EDITS] + OTHER_DIALECTS)
def test_an_edit_is_classified_correctly(adapter, before, after, expected):
    comparison = compare_projects([*BASE_NODES, model("m", before)], [*BASE_NODES, model("m", after)], adapter)
    assert (changes(comparison), comparison.unchecked) == ({"m": expected} if expected else {}, [])


@pytest.mark.parametrize(
    ("reader", "breaks"),
    [
        ("select x from {a}", True),
        ("select id from {a} where x > 0", True),
        ("select z from {a} join {b} on x = z", True),
        ("with c as (select * from {a}) select c.x as n from c", True),
        ("with unused as (select id, x from {a}) select id from unused", True),
        ("select z from {b} where exists (select 1 from {a} where x = z)", True),
        ("select z from ({b} b join {a} a on a.x = b.z)", True),
        ("select x from d.s.a", True),
        ("select id, y from {a}", False),
        ("select * from {a}", False),
        ("select r.x from {raw} r join {a} a on a.id = r.id", False),
        ("select y as x from {a} order by x", False),
    ],
)
def test_only_a_reader_that_names_a_lost_column_breaks(reader, breaks):
    others = BASE_NODES[0], BASE_NODES[2], model("r", reader)
    comparison = compare_projects([BASE_NODES[1], *others], [model("a", "select id, y from {raw}"), *others])
    assert effects(comparison) == ({"r": ("breaks", "names")} if breaks else {})


def chain(column, followed_to):
    return [
        source("raw"),
        model("a", f"select id, amount as {column} from {{raw}}"),
        model("hidden", "select * from {a}", "ephemeral"),
        model("b", "select * from {hidden}"),
        model("c", f"select id, sum({followed_to}) as revenue from {{b}} group by id having sum({followed_to}) > 0"),
        model("e", "select id from {b}"),
    ]


def test_a_rename_passes_through_stars_and_breaks_nothing_once_readers_are_updated():
    broken = compare_projects(chain("total", "total"), chain("gross", "total"))
    assert changes(broken) == {"a": "total>gross", "b": "total>gross"}
    assert effects(broken) == {"c": ("breaks", "names")}
    assert effects(compare_projects(chain("total", "total"), chain("gross", "gross"))) == {}


def test_a_changed_value_affects_only_the_columns_derived_from_it():
    def project(factor):
        readers = model("uses", "select n + 1 as k from {m}"), model("other", "select id from {m}")
        return [*BASE_NODES, model("m", f"select id, x * {factor} as n from {{a}}"), *readers, exposure("e", "uses")]

    actual = effects(compare_projects(project(2), project(3)))
    assert actual == {"m": ("changes", "edited"), "uses": ("changes", "fed"), "e": ("changes", "fed")}


def test_readers_whose_fields_are_unknown_may_break():
    readers = exposure("e", "a"), model("py", "def model(dbt, s): return '{a}'", language="python")
    comparison = compare_projects(
        [*BASE_NODES, *readers], [BASE_NODES[0], model("a", "select id from {raw}"), BASE_NODES[2], *readers]
    )
    assert effects(comparison) == {"e": ("may_break", "opaque"), "py": ("may_break", "opaque")}


def test_a_dropped_model_breaks_readers_that_name_its_table_literally():
    reader = model("r", "select id from d.s.b")
    comparison = compare_projects([*BASE_NODES, reader], [*BASE_NODES[:2], reader])
    assert (changes(comparison), effects(comparison)) == ({"b": "dropped"}, {"r": ("breaks", "names")})


def test_a_model_under_a_new_name_is_followed_by_its_refs():
    def project(name, **more):
        return [*BASE_NODES, model(name, "select id from {a}", **more), model("r", f"select id from {{{name}}}")]

    for after in (project("renamed"), project("m", alias="other", config={"alias": "other"})):
        comparison = compare_projects(project("m"), after)
        assert (changes(comparison), effects(comparison)) == ({"m": "moved"}, {})
    assert changes(compare_projects(project("m"), project("renamed", alias="m", config={"alias": "m"}))) == {}
    assert changes(compare_projects(project("m"), project("m", alias="pr17__m"))) == {}


def test_a_source_that_points_elsewhere_changes_its_readers():
    def project(**more):
        return [source("raw", unrendered_schema="{{ env_var('RAW') }}", **more), BASE_NODES[1]]

    assert changes(compare_projects(project(), project(schema="raw_sample"))) == {}
    assert "rows" in changes(compare_projects(project(), project(identifier="other")))["a"]


def incremental(schema, *, built, days=3):
    branch = f"where x > (select max(x) - {days} from THIS)"
    written = model("m", materialized="incremental", needs=["a"])
    template = "select id, x from {{ ref('a') }}\n{% if is_incremental() %}\nBRANCH\n{% else %}where x > 0{% endif %}"
    template = template.replace("BRANCH", branch.replace("THIS", "{{ this }}"))
    taken = branch.replace("THIS", f'"d"."{schema}"."m"') if built else "where x > 0"
    compiled = f'select id, x from "d"."{schema}"."a"\n\n{taken}\n'
    return [*BASE_NODES, written | {"raw_code": template, "compiled_code": compiled}]


def test_the_incremental_branch_that_ci_does_not_take_is_no_change_unless_it_is_edited():
    production = incremental("s", built=True)
    assert changes(compare_projects(production, incremental("ci_17", built=False))) == {}
    assert changes(compare_projects(production, incremental("ci_17", built=False, days=7))) == {"m": "rows"}


def test_a_column_that_only_the_incremental_branch_names_breaks_though_ci_never_compiles_it():
    template = (
        "select id from {{ ref('a') }} {% if is_incremental() %} where y > (select max(x) from {{ this }}) {% endif %}"
    )

    def project(schema, columns):
        reader = model("m", template, "incremental", needs=["a"], compiled_code=f"select id from d.{schema}.a")
        return [BASE_NODES[0], model("a", f"select {columns} from {{raw}}"), reader]

    assert effects(compare_projects(project("s", "id, x, y"), project("ci_17", "id, x"))) == {"m": ("breaks", "names")}
    assert effects(compare_projects(project("s", "id, x, y"), project("ci_17", "id, y"))) == {}


def test_the_time_and_id_of_a_run_are_no_change():
    def project(minute):
        return [model("m", f"select '2026-03-01 10:0{minute}:07.25+00:00' as at, 'run-{minute}' as run")]

    assert changes(compare_projects(project(0), project(1))) == {}


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (model("m", "select x from {a}"), model("m", "select x from {a}", compiled_code=None), "no compiled SQL"),
        (model("m", "select x from {a}", compiled_code=None), model("m", "select x from {a}"), "the base has no"),
        (model("m", "select x from {a}"), model("m", "select x frm {a} (("), "its SQL cannot be read"),
        (model("m", "select * from {raw}"), model("m", "select id from {raw}"), "a `*` over unknown columns"),
        (model("m", "select y as x from {raw}"), model("m", "select * from {raw}"), "whether x is among"),
        (*(model("m", f"def model(d, s): return {n}", language="python") for n in (1, 2)), "a Python model"),
        (*(model("m", "", "seed", "seed", checksum={"checksum": n}) for n in "12"), "a seed that changed"),
    ],
)
def test_a_model_that_cannot_be_compared_is_reported_with_the_reason(before, after, reason):
    (unchecked,) = compare_projects([*BASE_NODES, before], [*BASE_NODES, after]).unchecked
    assert unchecked.subject == "d.s.m"
    assert reason in unchecked.reason


def test_an_uncompiled_model_with_an_unchanged_file_is_trusted_only_on_request():
    before = [*BASE_NODES, model("r", "select x from {a}")]
    after = [BASE_NODES[0], model("a", "select id from {raw}"), BASE_NODES[2], before[3] | {"compiled_code": None}]
    trusting = compare_projects(before, after, trust_unmodified=True)
    assert (trusting.unchecked, effects(trusting)) == ([], {"r": ("breaks", "names")})
    after[3] |= {"raw_code": "select id from {a}"}
    assert [unchecked.subject for unchecked in compare_projects(before, after, trust_unmodified=True).unchecked] == [
        "d.s.r"
    ]


def test_a_long_chain_needs_no_recursion():
    def project(column):
        steps = [model(f"m{step + 1}", f"select * from {{m{step}}}") for step in range(300)]
        return [model("m0", "select 1 as id, 2 as x"), *steps, model("end", f"select {column} from {{m300}}")]

    assert changes(compare_projects(project("id, x"), project("id"))) == {"end": "-x"}


@pytest.mark.parametrize(
    ("upstream", "code", "in_ci", "expected"),
    [
        ("id, x", "", "select * from {}", {}),
        ("id, x + 1 as x", "", "select null as id, null as x from {}", {"a": "~x"}),
        ("id", "", "select id from {}", {"a": "-x", "m": "-x"}),
        # Without the project's variables, the SQL itself has to show that none has changed.
        ("id, x", "{{ var('v') }}", "select null as id, null as x from {}", {}),
        ("id, x", "{{ var('v') }}", "select cast(null as numeric(28, 6))\n as id, x from {}", {}),
        ("id, x", "{{ var('v') }}", "select null as id, null as x from {} where id > 2", None),
        ("id, x", "{{ var('v') }}", "select id, nope as x from {}", None),
        ("id, x", "{{ var('v') }}", "select * /* No columns were returned. */ from {}", None),
        ("id, x", "{{ var('v') }}", "select 1 as nothing", None),
        ("id, x", "{{ var('v') }}", "select id from {}", {"m": "-x"}),
    ],
)
def test_a_macro_that_inspects_an_empty_schema_is_no_change(upstream, code, in_ci, expected):
    def nodes(columns, sql):
        reader = model(
            "m", "{% set _ = adapter.get_columns_in_relation(ref('a')) %}" + code, compiled_code=sql, needs=["a"]
        )
        return source("raw"), model("a", f"select {columns} from {{raw}}"), reader

    comparison = compare_projects(nodes("id, x", "select id, x from d.s.a"), nodes(upstream, in_ci.format("d.ci_17.a")))
    assert (changes(comparison), len(comparison.unchecked)) == (expected or {}, expected is None)


def test_a_model_that_only_waits_for_another_is_not_affected_by_it():
    def nodes(condition):
        return (
            source("raw"),
            model("a", f"select id from {{raw}} {condition}"),
            model("b", "-- depends_on: {a}\nselect 1 as x"),
        )

    assert effects(compare_projects(nodes(""), nodes("where id > 0"))) == {"a": ("changes", "edited")}


def test_a_node_that_moves_to_a_place_of_two_parts_is_reported():
    (base,) = publication_of(read_manifest(json.dumps(manifest(model("a")))), "postgres://h").assets
    head = replace(base, name="d.other.b", build=replace(base.build, place=("other", "b")))
    (change,) = compare(*dbt_revisions([base], [head], "postgres")).changes.values()
    assert change.moved_to == "other.b"
