"""The fuzz targets. Each has seed inputs for one parser, and asserts what must be true for any input."""

import gzip
import json
from contextlib import suppress
from pathlib import Path

import orjson
from msgspec.structs import replace

from headwater.backend.compute.normalisation import normalise_claims
from headwater.local.demo import SHOP_FOLDER
from headwater_parsers.bi.addresses import address_from_url
from headwater_parsers.changes.column_types import parse_type
from headwater_parsers.changes.migration_files import read_changesets
from headwater_parsers.claims import Ref
from headwater_parsers.credentials import may_hold_credentials, scrub_json, scrub_sql
from headwater_parsers.dbt.artifacts import BadArtifact
from headwater_parsers.dbt.catalog import read_catalog
from headwater_parsers.dbt.manifest import read_manifest
from headwater_parsers.dbt.publication import publication_of
from headwater_parsers.dbt.results import read_run_results
from headwater_parsers.file import File, FileError
from headwater_parsers.files.kinds import recognise
from headwater_parsers.files.records import LoadContext
from headwater_parsers.folding import Folding
from headwater_parsers.json_documents import BadDocument, decode
from headwater_parsers.names import join_name, normalise, split_name
from headwater_parsers.openlineage.content_cleaner import ContentCleaner
from headwater_parsers.openlineage.content_summary import ContentSummariser
from headwater_parsers.openlineage.event import decode_event, join_event, read_stored_header, split_event
from headwater_parsers.openlineage.merged_content import merge_contents
from headwater_parsers.openlineage.run import read_run
from headwater_parsers.openlineage.static import declarations_in, read_static
from headwater_parsers.parse_context import MissingContext, ParseContext, TableFacts
from headwater_parsers.powerbi.connection_strings import parse_connection_string
from headwater_parsers.powerbi.dataflows import entity_address
from headwater_parsers.powerbi.dax.analyser import ModelSymbols, analyse_formula
from headwater_parsers.powerbi.m.evaluation import MEvaluator
from headwater_parsers.sql.analyser import analyse
from headwater_parsers.sql.lexical import group_statements, summarise
from headwater_parsers.sql.lexical.clients import sent_sql
from headwater_parsers.sql.lexical.literals import find_plain_literals
from headwater_parsers.sql.lexical.reads import find_reads
from headwater_parsers.sql.lexical.states import SessionState, state_after
from headwater_parsers.sql.lexical.summaries import summarise_tokens
from headwater_parsers.sql.lexical.summary_cache import constants_of
from headwater_parsers.sql.lexical.tokens import tokenise
from headwater_parsers.sql.masking import mask_message, mask_values
from headwater_parsers.sql.script import Defaults, Script, ScriptStep
from headwater_parsers.sqlmesh.table_names import model_of
from headwater_parsers.staging.names import number_staging, staging_of
from headwater_parsers.warehouses.bigquery_scripts import variable_statements
from headwater_parsers.warehouses.bind_values import with_bound_names
from headwater_parsers.warehouses.catalog import CatalogFilter
from tests.support import dbt
from tests.support.scenarios import Scenario

CASES = sorted((Path(__file__).parents[1] / "parsers" / "sql" / "cases").glob("*.sql"))
TARGETS = {}


def target(seeds):
    """Register a fuzz target. `seeds` is a function that returns its seed inputs."""

    def register(check):
        TARGETS[check.__name__] = (
            check,
            lambda: [seed if isinstance(seed, bytes) else seed.encode() for seed in seeds()],
        )
        return check

    return register


def text(data):
    return data.decode(errors="replace")


def parse_without_schemas(parser):
    """Call `parser` until it has all the context that it asks for, treating every table's columns as unknown."""
    tables, analyses = {}, {}
    while True:
        try:
            return parser(ParseContext(tables, analyses, 0))
        except MissingContext as missing:
            tables |= {ref: TableFacts(hash(ref)) for ref in missing.refs}
            analyses |= {key: analyse(script) for key, script in missing.scripts.items()}


@target(lambda: [json.dumps(event) for event in Scenario(0, "h").events[::3] + Scenario(1, "h").events[-8:]])
def events(data):
    """An accepted event can be reassembled from its stored parts, and parsing it raises no exception."""
    try:
        header, content, envelope = split_event(decode_event(data), 200, 16_384)
        content = ContentCleaner(200, 16_384).clean(content)
    except BadDocument:
        return
    assert read_stored_header(content, envelope).time == header.time
    assert join_event(content, envelope) == decode(data) or may_hold_credentials(orjson.dumps(decode(data)))
    if header.run:
        ContentSummariser(Folding()).summarise(content)
        normalise_claims(
            parse_without_schemas(
                lambda context: read_run(merge_contents([orjson.loads(content)]), context, header.run.job)
            )
        )
    else:
        for declaration in declarations_in(content):
            normalise_claims(
                parse_without_schemas(
                    lambda context, declaration=declaration: read_static(orjson.loads(declaration.content), context)
                )
            )


@target(
    lambda: [
        'postgresql://u:p@Host/db\n"S".t',
        "jdbc:sqlserver://h;database=d\n[d].[s].t",
        "s3a://b/\n/p//day=1/part-0",
        "bigquery\n`p.d.t$2026`",
        "snowflake://a.eu-west-1.privatelink.snowflakecomputing.com:443\nd.s.t",
        "kafka://b:1,a:2\nt",
        "file:/data/warehouse\ndb.t",
    ]
)
def names(data):
    """Normalising a name twice changes nothing more, and neither does joining and splitting its parts."""
    namespace, _, name = text(data).partition("\n")
    assert normalise(normalised := normalise(Ref(namespace, name))) == normalised
    assert split_name(join_name(parts := split_name(name))) == parts


@target(
    lambda: [
        "s3://b\nevents/2026/01/25/run_id=8f14e45f-ceea-467f-a0e6-1f6b1f0a9c11/part-0.parquet",
        "abfss://c@a.dfs.core.windows.net\n/t/_temporary/0/task_20260125_0001",
        "postgres://h:5432\nd.sqlmesh__s.s__orders__1234567890__dev",
        "postgres://h:5432\nd.s.orders__dbt_tmp",
        "bigquery\np.d.events_20260125",
    ]
)
def changing_names(data):
    """Folding a name, and finding its staging or its SQLMesh model, raise no exception."""
    namespace, _, name = text(data).partition("\n")
    ref, folding = normalise(Ref(namespace, name)), Folding()
    folding.dataset(ref)
    folding.job(Ref("spark", name), [ref])
    staging_of(ref)
    model_of(ref)
    number_staging(text(data))


def labelled_scripts():
    """Return the SQL of each labelled case, after a byte that chooses its dialect."""
    return [
        chr(number) + case.partition("\n")[2].partition("\n-->")[0]
        for number, file in enumerate(CASES)
        for case in file.read_text().split("-- # ")[1:]
    ]


def dialect_and_sql(data):
    return CASES[sum(data[:1]) % len(CASES)].stem, text(data[1:])


@target(labelled_scripts)
def scripts(data):
    """A statement that is skipped as a plain read has no lineage, and a cached summary equals a fresh one."""
    dialect, sql = dialect_and_sql(data)
    analysis = analyse(Script((ScriptStep(sql, Defaults("d", "s")),), dialect, "x://h"))
    assert not any("could not be analysed" in gap.detail for gap in analysis.gaps)
    summary, tokens = summarise(sql, dialect), tokenise(sent_sql(sql, dialect), dialect)
    assert replace(summary, is_script=False) == summarise_tokens(tokens, find_plain_literals(tokens))
    assert not (summary.inert and analysis.flows)
    group_statements([summary, summary])
    state_after(sql, dialect, SessionState("d", "s"))


@target(labelled_scripts)
def history(data):
    """The readers of query history that use no parser raise no exception."""
    dialect, sql = dialect_and_sql(data)
    find_reads(tokenise(sql, dialect))
    constants_of(sql, dialect, summarise(sql, dialect))
    variable_statements(sql)
    with_bound_names(sql, {"1": {"type": "TEXT", "value": "d.s.t"}})


@target(labelled_scripts)
def masking(data):
    """Masking SQL twice changes nothing more, and masking it as a message raises no exception."""
    dialect, sql = dialect_and_sql(data)
    assert mask_values(masked := mask_values(sql, dialect), dialect) == masked
    mask_message(sql)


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


def dbt_documents():
    model = dbt.model("b", "select x from {a}", config={"post-hook": [{"sql": "delete from {{ this }}"}]})
    manifest = dbt.manifest(dbt.source("a"), model, dbt.exposure("e", "b"), dbt.data_test("unique", "b", "x"))
    return map(json.dumps, (manifest, dbt.catalog(manifest, b="x"), dbt.run_results("p", 1, unique_b_x="fail")))


@target(dbt_documents)
def dbt_artifacts(data):
    """An artifact is either read or refused with a BadArtifact."""
    with suppress(BadArtifact):
        publication_of(read_manifest(data), "postgres://h:5432")
    for read in read_catalog, read_run_results:
        with suppress(BadArtifact):
            read(data)


@target(
    lambda: [
        "https://app.powerbi.com/groups/me/reports/8f14e45f-ceea-467f-a0e6-1f6b1f0a9c11/ReportSection?x=1",
        "https://tableau.example.com/#/site/s/views/Sales/Overview?:iid=1",
        'Driver={PostgreSQL Unicode};Server=h;Port=5432;Database="a""b";DSN=\'x\'',
    ]
)
def addresses(data):
    """Reading a dashboard's URL or a connection string raises no exception."""
    address_from_url(text(data))
    parse_connection_string(text(data))


@target(
    lambda: [
        "copy into t from 's3://b' credentials = (aws_key_id = 'A' aws_secret_key = 'B')",
        "create user u with password 'p'",
        "select dblink('postgres://u:p@h/d?password=q')",
    ]
)
def credentials(data):
    """Scrubbing raises no exception, and never changes a name that has no URL in it."""
    name = text(data).replace(":", "")
    value = {"name": name, "facets": {"custom": {"query": text(data), text(data[:12]): text(data[12:])}}}
    assert scrub_json(value)["name"] == name
    scrub_sql(text(data))


@target(
    lambda: [
        'let S = Sql.Database("h", "d"){[Schema="s",Item="t"]}[Data], R = Table.RenameColumns(S, {{"a", "b"}}) in R',
        'Table.AddColumn(A, "c", each if [a] > 1 then try [#"b c"] otherwise null else 0, type text)',
        'Table.ExpandTableColumn(Table.NestedJoin(A, {"k"}, A, {"k"}, "n", JoinKind.Inner), "n", {"x"}, {"y"})',
        'Table.Group(Table.Combine({A, A}), {"k"}, {{"s", each List.Sum([v])}}) meta [x = (a) => a{0}?]',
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


@target(
    lambda: [
        *(path.read_bytes()[:1200] for path in SHOP_FOLDER.glob("*.csv")),
        gzip.decompress((SHOP_FOLDER / "postgresql.csv.gz").read_bytes())[:2000],
        *(path.read_bytes() for path in (SHOP_FOLDER.parent / "bi").rglob("*.t[wm]*")),
        "QUERY_ID;QUERY_TEXT;EXECUTION_STATUS;START_TIME\nq;insert into b select 1;SUCCESS;25/01/2026 4:00 PM\n",
        '[{"query_id": "q", "objects_modified": [{"objectName": "D.S.B", "columns": [{"columnName": "A"}]}]}]',
        '{"job_id": "j", "job_type": "LOAD", "destination_table": {"project_id": "p", "dataset_id": "d"}}',
        "upstream,downstream,upstream_field,downstream_field\nshop.s.a,shop.s.b,x,y\n".encode("utf-16"),
    ]
)
def files(data):
    """A file is either read or refused with a FileError."""
    with suppress(FileError):
        list(recognise(File.from_bytes("export", data)).read(LoadContext(CatalogFilter("postgres://db:5432", "shop"))))
