"""Fuzz targets for events, and for the names and texts in them."""

import gzip
import json
from functools import partial

import orjson

from headwater.local.demo import SHOP_FOLDER
from headwater_parsers.bi.addresses import address_from_url
from headwater_parsers.claims import Ref
from headwater_parsers.credentials import may_hold_credentials, scrub_json, scrub_sql
from headwater_parsers.folding import Folding
from headwater_parsers.json_documents import BadDocument, decode
from headwater_parsers.names import join_name, normalise, split_name
from headwater_parsers.openlineage.content_cleaner import ContentCleaner
from headwater_parsers.openlineage.content_summary import ContentSummariser
from headwater_parsers.openlineage.event import decode_event, join_event, read_stored_header, split_event
from headwater_parsers.openlineage.merged_content import merge_contents
from headwater_parsers.openlineage.run import read_run
from headwater_parsers.openlineage.static import declarations_in, read_static
from headwater_parsers.powerbi.connection_strings import parse_connection_string
from headwater_parsers.sql.masking import mask_message
from headwater_parsers.sqlmesh.table_names import model_of
from headwater_parsers.staging.names import number_staging, staging_of
from tests.fuzz.registry import parse_without_schemas, target, text
from tests.support import ordinary_forms
from tests.support.scenarios import Scenario


def sample_events():
    """Return simulated events, and a few that real Airflow and dbt sent."""
    recorded = [gzip.decompress(path.read_bytes()).splitlines() for path in sorted(SHOP_FOLDER.glob("*.jsonl.gz"))]
    real = [json.loads(line) for lines in recorded for line in lines[::9]]
    return map(json.dumps, [*Scenario(0, "h").events[::3], *Scenario(1, "h").events[-8:], *real])


@target(sample_events)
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
        parse_without_schemas(
            lambda context: read_run(merge_contents([orjson.loads(content)]), context, header.run.job)
        )
    else:
        for declaration in declarations_in(content):
            parse_without_schemas(partial(read_static, orjson.loads(declaration.content)))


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


@target(lambda: [form.replace("§", "hunter2").replace("¤", "Pat") for form in ordinary_forms.ERRORS])
def errors(data):
    """Masking an error message raises no exception."""
    scrub_json({"run": {"facets": {"errorMessage": {"message": text(data)}}}})
    mask_message(text(data))
