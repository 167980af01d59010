"""Fuzz targets for the files that `headwater load` reads, from their bytes to the claims that the server makes of them.

An input may hold several files, each after a line such as `==> manifest.json`. They are loaded together.
"""

import gzip
import json
import re
from contextlib import suppress
from functools import partial

from headwater.backend.ingest.declarations import publication_entries
from headwater.local.demo import SHOP_FOLDER
from headwater.model.errors import Invalid
from headwater.model.settings import Limits
from headwater_parsers.changes.comparison import compare
from headwater_parsers.changes.dbt import dbt_revisions
from headwater_parsers.changes.effects import propagate_changes
from headwater_parsers.claims import Ref
from headwater_parsers.dbt.artifacts import BadArtifact
from headwater_parsers.dbt.manifest import read_manifest
from headwater_parsers.dbt.namespaces import find_namespace
from headwater_parsers.dbt.partial_manifests import with_earlier_knowledge
from headwater_parsers.dbt.profiles import DbtProfile
from headwater_parsers.dbt.publication import publication_of
from headwater_parsers.entries import read_entry
from headwater_parsers.file import File, FileError
from headwater_parsers.files.kinds import recognise
from headwater_parsers.files.records import BadRow, EventRecord, LoadContext, PublicationRecord
from headwater_parsers.powerbi.dataflows import entity_address
from headwater_parsers.powerbi.dax.analyser import ModelSymbols, analyse_formula
from headwater_parsers.powerbi.m.evaluation import MEvaluator
from headwater_parsers.warehouses.catalog import CatalogFilter
from tests.fuzz.event_targets import events
from tests.fuzz.registry import parse_without_schemas, target, text
from tests.support import bi, dbt
from tests.support.events import at
from tests.support.scenarios import Scenario

NAMESPACE = "postgres://db:5432"
BI_FOLDER = SHOP_FOLDER.parent / "bi"


def joined(files):
    return b"".join(b"\n==> %s\n%s" % (name.encode(), bi.as_bytes(content)) for name, content in files.items())


def files_in(data):
    """Return the files of an input. Those whose names have a folder are in one zip file, as a project's are."""
    first, *rest = re.split(rb"\n==> ([\w./]+)\n", data)
    contents = dict(zip(map(text, rest[::2]), rest[1::2], strict=True)) or {"export": first}
    members = {name: contents.pop(name) for name in list(contents) if "/" in name}
    contents |= {"project.zip": bi.zipped(members)} if members else {}
    return [File.from_bytes(name, content) for name, content in contents.items()]


def records_of(data):
    """Yield each record that the files load, with the name of its file's kind."""
    recognised, companions = [], {}
    for file in files_in(data):
        with suppress(FileError):
            recognised.append(recognise(file))
            companions.setdefault(recognised[-1].kind.name, []).append(file)
    context = LoadContext(CatalogFilter(NAMESPACE, "shop"), companions=companions, workspace="W")
    for file in recognised:
        with suppress(FileError):
            for _, record in file.read(context):
                if record is not None and not isinstance(record, BadRow):
                    yield file.kind.name, record


def load(data):
    """Each file is read or refused with a FileError. The server then refuses or parses what it is sent."""
    for _, record in records_of(data):
        if isinstance(record, EventRecord):
            events(record.body)
        elif isinstance(record, PublicationRecord):
            with suppress(Invalid):
                (entries,) = publication_entries(record.type, record.name, record.publication, Limits()).values()
                for entry in entries:
                    parse_without_schemas(partial(read_entry, entry))


@target(
    lambda: [
        *(path.read_bytes()[:1200] for path in sorted(SHOP_FOLDER.glob("*.csv"))),
        gzip.decompress((SHOP_FOLDER / "postgresql.csv.gz").read_bytes())[:2000],
        "QUERY_ID;QUERY_TEXT;EXECUTION_STATUS;START_TIME\nq;insert into b select 1;SUCCESS;25/01/2026 4:00 PM\n",
        '[{"query_id": "q", "objects_modified": [{"objectDomain": "Table", "objectName": "SHOP.S.B", "columns": '
        '[{"columnName": "A", "directSources": '
        '[{"objectDomain": "Table", "objectName": "SHOP.S.A", "columnName": "X"}]}]}]}]',
        '{"job_id": "j", "job_type": "LOAD", "creation_time": "1769000000", '
        '"destination_table": {"project_id": "p", "dataset_id": "d", "table_id": "t"}}',
        "statement_id|statement_text|execution_status|start_time\n"
        "s|insert into b select * from a|FINISHED|2026-01-25 04:00\n",
        "source_table_full_name,target_table_full_name,source_column_name,target_column_name,statement_id,event_time\n"
        "shop.s.a,shop.s.b,x,y,s,2026-01-25T04:00:00Z\n",
        "queryid,calls,datname,query\n1,2,shop,insert into b select $1 from a\n",
        "id\ttime\tsession\tsql\n1\tJan 25, 2026 04:00 CET\t7\tinsert into b select * from a\n(1 row)\n",
        "routine_catalog,routine_schema,routine_name,argument_signature,routine_definition\n"
        "shop,s,f,(x int),select x\n",
        "name,database_name,schema_name,schedule,definition\nnightly,shop,s,5 MINUTE,insert into b select * from a\n",
        "upstream,downstream,upstream_field,downstream_field\nshop.s.a,shop.s.b,x,y\n".encode("utf-16"),
        gzip.compress("create view v as select é from a;".encode("cp1252"), mtime=0),
        json.dumps(Scenario(0, "h").events[:2]),
    ]
)
def files(data):
    """Query history, inventories, connections, events and SQL, in each format and encoding."""
    load(data)


def dbt_manifest():
    config = {"post-hook": [{"sql": "{{ archive(this) }}"}], "meta": {"tier": 1}}
    incremental = {
        "raw_code": "select x from {{ ref('b') }} {% if is_incremental() %} where x > {{ var('v') }} {% endif %}"
    }
    manifest = dbt.manifest(
        dbt.source("a", meta={"external_location": "read_csv('s3://b/{name}.csv')"}),
        dbt.model("b", "select x, k from {a}", config=config, columns={"x": {"name": "x", "tags": ["pii"]}}),
        dbt.model("c", "select x from {b}", "incremental"),
        dbt.exposure("e", "b"),
        dbt.data_test("unique", "b", "x"),
        macros=dbt.macros(p__archive="insert into old select * from {{ x }}"),
    )
    manifest["nodes"]["model.p.c"] |= incremental
    condition = {"where_filters": [{"where_sql_template": "{{ Dimension('k__day') }} > 1"}]}
    model = {
        "name": "s",
        "entities": [{"name": "k", "type": "primary"}],
        "dimensions": [{"name": "day", "expr": "date(x)"}],
        "measures": [{"name": "total", "agg": "sum", "expr": "x * 2"}],
        "depends_on": {"nodes": ["model.p.b"]},
    }
    metric = {"name": "m", "type_params": {"measure": {"name": "total"}}, "filter": condition}
    query = {"name": "q", "query_params": {"metrics": ["m"], "group_by": ["Dimension('k__day')"], "where": condition}}
    return manifest | {
        "semantic_models": {"semantic_model.p.s": model},
        "metrics": {"metric.p.m": metric | {"depends_on": {"nodes": ["semantic_model.p.s"]}}},
        "saved_queries": {"saved_query.p.q": query | {"depends_on": {"nodes": ["metric.p.m"]}}},
    }


def dbt_folders():
    manifest, results = dbt_manifest(), dbt.run_results("p", 1, unique_b_x="fail")
    timing = [{"name": "execute", "started_at": at(0), "completed_at": at(1)}]
    results["results"] += [
        {"unique_id": "model.p.b", "status": "success", "timing": timing, "adapter_response": {"rows_affected": 3}}
    ]
    stale = {"unique_id": next(iter(manifest["sources"])), "status": "warn", "max_loaded_at": at(0)}
    stale["criteria"] = {"warn_after": {"count": 1, "period": "day"}}
    companions = {
        "catalog.json": dbt.catalog(manifest, b="x"),
        "run_results.json": results | {"args": {"which": "build"}},
        "sources.json": {"metadata": dbt.metadata("sources", 3), "results": [stale]},
    }
    return [joined({"manifest.json": manifest, name: content}) for name, content in companions.items()]


@target(dbt_folders)
def dbt_artifacts(data):
    """A manifest, with its catalog, its run results or its sources' freshness."""
    load(data)


@target(lambda: [json.dumps(dbt_manifest())])
def dbt_changes(data):
    """A manifest that can be read can also complete an earlier one, and be checked against it."""
    with suppress(BadArtifact):
        head, base = (
            publication_of(read_manifest(each), NAMESPACE).assets for each in (data, json.dumps(dbt_manifest()))
        )
        for asset, earlier in zip(head, base, strict=False):
            with_earlier_knowledge(asset, earlier)
        propagate_changes(compare(*dbt_revisions(base, head, "postgres", knows_macros=True)))


@target(
    lambda: [
        "postgres\nhost: {{ env_var('HOST', 'h') }}\nport: {{ env_var(\"PORT\", 5433) | as_number }}\ndbname: d",
        "duckdb\npath: md:d?token=t",
        "databricks\nhost: https://u:p@w.example.com",
        "fabric\nserver: h\nport: 1",
    ]
)
def dbt_profiles(data):
    """A profile gives a namespace, or is refused with a BadArtifact. The first line is its adapter."""
    adapter, *lines = text(data).split("\n")
    output = {"type": adapter} | dict(line.partition(": ")[::2] for line in lines)
    profile = DbtProfile("profiles.yml", "dev", {"dev": output}, {"HOST": "db"})
    with suppress(BadArtifact):
        manifest = read_manifest(json.dumps(dbt.manifest(dbt.model("a"), adapter=adapter)))
        find_namespace(manifest, dict, lambda: profile, None)


def power_bi_files():
    orders = bi.table("Orders", bi.navigation("t"), {"x": None, "y": "[x] * 2"}, Total="SUM(Orders[y])")
    lake = bi.table("Lake", {"type": "entity", "entityName": "t", "schemaName": "dbo", "expressionSource": "Sql"}, "x")
    model = bi.bim(orders, lake, expressions=[{"name": "Sql", "expression": 'Sql.Database("h", "d")'}])
    entity = 'PowerBI.Dataflows(null){[workspaceId="w"]}[Data]{[dataflowId="f"]}[Data]{[entity="Clean"]}[Data]'
    workspace = {
        "id": "w",
        "name": "W",
        "datasets": [{"id": "d", "name": "M", "tables": [bi.scanned(orders), bi.scanned(bi.table("T", entity, "x"))]}],
        "dataflows": [{"objectId": "f", "name": "Flow"}],
        "reports": [{"id": "r", "name": "R", "datasetId": "d"}],
        "dashboards": [{"id": "b", "displayName": "Board", "tiles": [{"reportId": "r"}, {"datasetId": "d"}]}],
    }
    dataflow = bi.dataflow("Flow", Clean=(f'Table.RenameColumns({bi.navigation("t")}, {{"y", "x"}})', "x"))
    demo = {
        str(path.relative_to(BI_FOLDER)): path.read_bytes()
        for path in sorted(BI_FOLDER.glob("*/**/*.*"))
        if path.is_file()
    }
    return [
        json.dumps(model),
        joined({"scan.json": {"workspaces": [workspace]}, "model.json": dataflow}),
        joined(bi.project(model, bi.shown("Orders", "x"), bi.shown("Orders", "Total", "Measure"))),
        joined(demo),
        *(content for name, content in demo.items() if name.endswith("Orders.tmdl")),
    ]


@target(power_bi_files)
def power_bi(data):
    """Models, scan results, dataflows and projects."""
    load(data)


def tableau_files():
    relations = bi.relation("t") + bi.relation("q", "select z from s.u where k = <[Parameters].[P]>")
    formulas = {"Net": "IF [x] > 0 THEN {FIXED [z] : SUM([x])} END // it's", "Twice": "[Calculation_1] * 2"}
    sources = [
        bi.datasource(relations, "t.x q.z", formulas, connection)
        for connection in (
            "class='postgres' server='db' dbname='d'",
            "class='athena' server='athena.eu-west-1.amazonaws.com'",
            "class='presto' server='h' port='8080' dbname='hive'",
        )
    ]
    return [(BI_FOLDER / "Products.twb").read_bytes(), bi.workbook(sources[0], "x", "Calculation_2"), *sources]


@target(tableau_files)
def tableau(data):
    """Workbooks and data sources."""
    load(data)


@target(
    lambda: [
        'let S = Sql.Database("h", "d"){[Schema="s",Item="t"]}[Data], R = Table.RenameColumns(S, {{"a", "b"}}) in R',
        'Table.AddColumn(A, "c", each if [a] > 1 then try [#"b c"] otherwise null else 0, type text)',
        'Table.ExpandTableColumn(Table.NestedJoin(A, {"k"}, A, {"k"}, "n", JoinKind.Inner), "n", {"x"}, {"y"})',
        'Table.Group(Table.Combine({A, A}), {"k"}, {{"s", each List.Sum([v])}}) meta [x = (a) => a{0}?]',
        'Lakehouse.Contents([]){[workspaceId="w"]}[Data]{[lakehouseId="l"]}[Data]{[Id="t", ItemKind="Table"]}[Data]',
        'Oracle.Database("(DESCRIPTION=(ADDRESS=(HOST=h)(PORT=1))(CONNECT_DATA=(SERVICE_NAME=s)))"){[Schema="S"]}[Data]',
        'Databricks.Query("h", "/sql/1", [Catalog="c", Database="d"])("select a from t")',
        'Odbc.Query("Driver={PostgreSQL Unicode};Server=h;Port=5432;Database=d", "select a from s.t")',
        'Value.NativeQuery(Snowflake.Databases("a", "w"){[Name="D"]}[Data], "select 1#(lf)" & Text.From(1))',
    ]
)
def m(data):
    """Evaluating a Power Query M expression raises no exception."""
    MEvaluator({"A": 'PostgreSQL.Database("h", "d"){[Schema="s",Item="a"]}[Data]'}, entity_address).table(text(data))


@target(
    lambda: [
        "CALCULATE([Total], ALL(Sales), Sales[Key] IN {1, 2})",
        "VAR t = ADDCOLUMNS(SUMMARIZE('Sales', Sales[Key]), \"x\", [Total]) RETURN SUMX(t, [x]) // c",
        'SWITCH(TRUE(), [Qty] > 1 && NOT ISBLANK(RELATED(Sales[Key])), "a""b", -1.5e3)',
    ]
)
def dax(data):
    """Analysing a DAX formula raises no exception."""
    symbols = ModelSymbols(Ref("powerbi", "m"))
    symbols.add("Sales", ["Qty", "Key"], ["Total"])
    analyse_formula(text(data), symbols, "It", "Sales", has_row_context=len(data) % 2 == 0)
