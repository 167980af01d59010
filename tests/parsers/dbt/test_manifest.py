"""Reading manifests, and what their publications say."""

import json

import pytest

from headwater_parsers.dbt.artifacts import BadArtifact
from headwater_parsers.dbt.catalog import read_catalog
from headwater_parsers.dbt.manifest import read_manifest
from headwater_parsers.dbt.publication import publication_of
from tests.support.dbt import catalog, exposure, macros, manifest, model, source

PG = "postgres://h:5432"
SMALL = source("a"), model("b", "select x from {a}")


def published(document, *catalogs):
    listings = [read_catalog(json.dumps(listing)) for listing in catalogs]
    return publication_of(read_manifest(json.dumps(document)), PG, listings)


def assets(document, *catalogs):
    return {asset.name: asset for asset in published(document, *catalogs).assets}


@pytest.mark.parametrize("version", [9, 10, 11, 12, 20])
def test_every_version_gives_the_same_publication(version):
    document = manifest(*SMALL, version=version, disabled=None, new_section={"x": 1})
    assert read_manifest(json.dumps(document)).project == "p"
    assert published(document) == published(manifest(*SMALL))
    assert [ref.name for ref in assets(document)["d.s.b"].inputs] == ["d.raw.a"]


def test_assets_come_after_all_that_they_depend_on():
    chain = [model(f"m{9999 - index}", f"select * from {{m{10_000 - index}}}") for index in range(3000)]
    names = list(assets(manifest(*chain, model("m10000"))))
    assert names == [f"d.s.m{number}" for number in range(10_000, 6999, -1)]


def test_a_table_without_a_relation_name_is_named_by_its_alias():
    assert list(assets(manifest(model("people", alias="people_v2", relation_name=None)))) == ["d.s.people_v2"]


def test_disabled_models_and_those_of_other_projects_are_not_declared():
    foreign = model("theirs", "", original_file_path="")
    by_name = assets(manifest(model("off", config={"enabled": False}), foreign, model("b", "select x from {theirs}")))
    assert list(by_name) == ["d.s.b"]
    assert [ref.name for ref in by_name["d.s.b"].inputs] == ["d.s.theirs"]


@pytest.mark.parametrize(
    ("value", "tier"), [(1, 1), ("2", 2), ("Tier 3", 3), ("tier_1", 1), ("gold", None), (0, None), ([1], None)]
)
def test_a_tier_is_read_only_if_it_is_a_clear_number(value, tier):
    assert assets(manifest(model("b", config={"meta": {"tier": value}})))["d.s.b"].tier == tier


def test_a_models_own_owner_outranks_its_groups():
    groups = {"group.p.crm": {"name": "crm", "owner": {"name": "CRM", "email": ["a@x.org", "b@x.org"]}}}
    nodes = model("a", group="crm"), model("b", group="crm", meta={"owner": "c@x.org"})
    by_name = assets(manifest(*nodes, exposure("e", "a", owner={"name": "Sales"}), groups=groups))
    assert [asset.owners for asset in by_name.values()] == [("a@x.org", "b@x.org"), ("Sales",), ("c@x.org",)]


def test_an_exposure_reads_a_metric_which_reads_its_semantic_model():
    document = manifest(model("a"), exposure("e"))
    document["exposures"]["exposure.p.e"]["depends_on"]["nodes"] = ["metric.p.m"]
    document["metrics"] = {"metric.p.m": {"name": "m", "depends_on": {"nodes": ["semantic_model.p.s"]}}}
    document["semantic_models"] = {"semantic_model.p.s": {"name": "s", "depends_on": {"nodes": ["model.p.a"]}}}
    by_name = assets(document)
    assert [ref.name for ref in by_name["e"].inputs] == ["metrics/m"]
    assert [by_name[name].readings[0].table for name in ("metrics/m", "semantic_models/s")] == [
        "semantic_models/s",
        "d.s.a",
    ]


def test_a_catalog_of_another_target_is_not_used():
    document = manifest(*SMALL)
    assert assets(document, catalog(document, b="x y"))["d.s.b"].fields_complete
    assert not assets(document, catalog(manifest(*SMALL, schema="dev"), b="x y"))["d.s.b"].fields


MOVING = [
    "analyze {{ this }}; INSERT INTO audit SELECT x\nFROM {{ this }}",
    "insert into audit values ((select count(*) from {{ this }}))",
    "create or replace table backup clone {{ this }}",
    "create table backup as {{ sql }}",
    "{% if target.name == 'prod' %}copy {{ this }} to 'out.csv'{% endif %}",
    "merge into {{ this }} using other on true when matched then delete",
    "update {{ this }} set x = o.x from other o",
    "call refresh_marts()",
    "alter table {{ this }} swap with live",
    "{{ archive(this) }}",
    "{{ tools.through_another(this) }}",
    "{{ a_macro_that_the_manifest_lacks() }}",
    "{{ var('statement') }}",
]
HARMLESS = [
    "grant select, insert, update on {{ this }} to bi; create index on {{ this }} (x)",
    "insert into audit values ('{{ this }}', now())",
    "delete from {{ this }} where x is null",
    "create table if not exists audit (x int)",
    "-- insert into audit select 1\nvacuum {{ this }}",
    "{{ grant(this) }}",
    "{{ log('done') }}",
]


@pytest.mark.parametrize("sql", MOVING + HARMLESS)
def test_only_a_hook_that_may_move_data_is_a_gap(sql):
    known = macros(
        p__archive="insert into archive select * from {{ x }}",
        p__grant="{% call statement() %}grant select on {{ x }} to bi{% endcall %}",
        tools__through_another="{{ adapter.dispatch('unload', 'tools')(x) }}",
        tools__postgres__unload="copy {{ x }} to stdout",
    )
    nodes = (model(name, config={"post-hook": [{"sql": sql}]}) for name in "ab")
    assert [gap.cause for gap in published(manifest(*nodes, macros=known)).gaps] == ["dynamic_sql"] * (sql in MOVING)


def test_a_macro_that_runs_a_write_is_a_gap_if_a_model_calls_it_or_the_project_defines_it():
    write = "{% do run_query('insert into a select * from b') %}"
    known = macros(
        p__backfill=write, tools__used=write, tools__unused=write, tools__reads="{{ run_query('select 1') }}"
    )
    code = "{% do tools.used() %}{{ tools.reads() }} select 1"
    gaps = published(manifest(model("b", code, compiled_code="select 1"), macros=known)).gaps
    assert sorted(gap.detail.split()[2] for gap in gaps) == ["p.backfill,", "tools.used,"]


@pytest.mark.parametrize(
    ("location", "names"),
    [
        ("'s3://lake/raw/a.parquet'", [("s3://lake", "raw/a.parquet")]),
        (
            "read_parquet(['s3://lake/a.parquet', 's3://lake/b.parquet'])",
            [("s3://lake", "a.parquet"), ("s3://lake", "b.parquet")],
        ),
        ("(select * from d.other.t)", [(PG, "d.other.t")]),
    ],
)
def test_an_external_source_is_the_files_that_it_reads(location, names):
    nodes = source("a", relation_name=location, meta={"owner": "ops"}), model("b", "select x from {a}")
    by_name = assets(manifest(*nodes, adapter="duckdb"))
    assert [(ref.namespace, ref.name) for ref in by_name["d.s.b"].inputs] == names
    assert [by_name[name].owners for _, name in names] == [("ops",)] * len(names)
    assert by_name["d.raw.a"].stands_for == by_name["d.s.b"].inputs


def test_an_external_source_that_names_no_file_is_a_gap():
    document = manifest(source("a", relation_name="fetch_sheet(42)"), adapter="duckdb")
    assert [(gap.cause, gap.asset.name) for gap in published(document).gaps] == [("unsupported_source", "d.raw.a")]


def test_the_section_that_lists_a_semantic_model_decides_its_type():
    document = manifest(model("a"), semantic_models={"s": {"name": "s", "depends_on": {"nodes": ["model.p.a"]}}})
    publication = publication_of(read_manifest(json.dumps(document)), "postgres://h:5432")
    assert ("semantic_models/s", "semantic_model") in {(asset.name, asset.type) for asset in publication.assets}


def test_metrics_follow_their_own_aggregations_and_filters_through_joins():
    def semantic_model(name, *entities, dimensions=()):
        keys = [{"name": key, "type": "foreign" if index else "primary"} for index, key in enumerate(entities)]
        return {"name": name, "entities": keys, "dimensions": dimensions, "depends_on": {"nodes": ["model.p.a"]}}

    document = manifest(model("a"))
    document["semantic_models"] = {
        "semantic_model.p.sales": semantic_model("sales", "sale", "shop"),
        "semantic_model.p.shops": semantic_model("shops", "shop", "town"),
        "semantic_model.p.towns": semantic_model(
            "towns", "town", dimensions=[{"name": "founded"}, {"name": "bad", "expr": "1 +"}]
        ),
    }
    parameters = {"expr": "price * quantity", "metric_aggregation_params": {"semantic_model": "sales", "agg": "sum"}}
    condition = "{{ TimeDimension('shop__town__founded__year') }} > 1900 and {{ Dimension('shop__typo') }}"
    document["metrics"] = {
        "metric.p.m": {"name": "m", "type_params": parameters, "filter": {"where_sql_template": condition}}
    }

    def pairs(name):
        readings = assets(document)[name].readings
        return {(r.table.rpartition("/")[2], f.upstream, f.downstream or f.subtype) for r in readings for f in r.fields}

    assert {("d.s.a", "price", "m"), ("d.s.a", "quantity", "m")} < pairs("semantic_models/sales")
    joins = {("sales", "shop"), ("shops", "shop"), ("shops", "town"), ("towns", "town")}
    assert pairs("metrics/m") == {
        ("sales", "m", "m"),
        ("towns", "founded", "FILTER"),
        *((*key, "JOIN") for key in joins),
    }
    gaps = {(gap.asset.name, gap.cause) for gap in published(document).gaps}
    assert gaps == {("metrics/m", "unresolved_name"), ("semantic_models/towns", "parse_failure")}


def with_node(**changes):
    document = manifest(*SMALL)
    document["nodes"]["model.p.b"] |= changes
    return json.dumps(document)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("[]", "not a JSON object"),
        (json.dumps(manifest(*SMALL))[:400], "cut short"),
        (json.dumps(manifest(*SMALL, version=8)), "v8, and the oldest that can be read is v9"),
        (json.dumps(catalog(manifest(*SMALL))), "which is no manifest"),
        (json.dumps(manifest(*SMALL) | {"nodes": None}), "it has no nodes"),
        (with_node(depends_on={"nodes": [1]}), 'nodes["model.p.b"].depends_on.nodes[0]: Expected `str`'),
        (with_node(relation_name=None, schema=None, database=None), 'nodes["model.p.b"] has neither'),
    ],
)
def test_a_bad_manifest_is_refused_with_the_location_of_the_error(text, message):
    with pytest.raises(BadArtifact) as refusal:
        read_manifest(text)
    assert message in str(refusal.value)
