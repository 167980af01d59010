"""The API's basic response documents: assets, runs, connections and gaps. Their field names are JSON keys."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType

from headwater_parsers.claims import FieldFlowKind, Ref
from headwater_parsers.inputs import RanBy
from headwater_parsers.member_paths import MemberPath

T = TypeVar("T")
SourceType = Literal["openlineage", "scan", "history", "view", "computed", "dbt", "catalog", "bi", "job", "manual"]
RunState = Literal["RUNNING", "COMPLETE", "FAIL", "ABORT"]


class Paging(Struct, frozen=True, kw_only=True):
    """The query parameters that select one page of a list."""

    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: str | None = None  # the `next` of the previous page


class Page(Struct, Generic[T]):
    """One page of a list."""

    items: list[T]
    next: str | None = None  # the cursor of the next page; null on the last page


class Asset(Struct):
    """A table, file, topic, dashboard or other node of the lineage graph."""

    id: str
    namespace: str
    name: str
    type: str
    datastore: str | None  # the name of the datastore that contains it
    external: bool  # it is an external reference, which no registered datastore contains
    missing: bool  # it was dropped, or its datastore's inventory does not list it
    tier: int | None  # its importance, where 1 is the highest
    owners: list[str]
    anomalies: int  # how many of its quality checks are failing
    upstream_count: int  # how many connections lead into it
    downstream_count: int  # how many connections lead out of it
    feeds_tier_1: bool  # a tier 1 asset is downstream of it


class JobName(Struct):
    """The id and the name of an OpenLineage job."""

    id: str  # It follows from the namespace and the name, so it never changes.
    namespace: str
    name: str


class Run(Struct):
    """One run of an OpenLineage job."""

    id: str  # Headwater's id for the run
    run_id: str  # the id that the producer gave the run
    job: Ref
    state: RunState
    started_at: datetime | None
    ended_at: datetime | None
    parent: str | None  # the `id` of the parent run
    inputs: list[str]  # asset ids
    outputs: list[str]  # asset ids
    rows: int | None  # how many rows it wrote to all its outputs, if reported
    error: str | None  # A long one has its middle cut out.
    job_id: str
    duration_seconds: float | None  # null unless both its start and its end were reported
    output_rows: dict[str, int]  # how many rows it wrote to each output, by asset id, as far as reported
    presumed: bool  # it failed before naming any output, and its job usually writes `presumed_outputs`
    presumed_outputs: list[str]  # asset ids
    error_cause: str | None = None  # the line of `error` that says why, such as the last of a Python traceback


class Check(Struct, frozen=True):
    """The latest result of one data quality check."""

    name: str
    field: str | None  # null for a check on the whole asset
    passed: bool


class Quality(Struct):
    """A summary of the latest data quality checks on an asset or a field."""

    score: float  # the share of the checks that pass, from 0 to 1
    checks: list[Check]
    anomalies: list[Check]  # the checks that fail


class AssetField(Struct):
    """A column or other field of an asset."""

    name: str
    type: str | None
    description: str | None
    quality: Quality | None
    expression: str | None = None  # the formula of a BI measure or calculation
    tags: list[str] = []  # its own, without those that it inherits
    added_tags: list[str] = []  # those that people gave it
    stopped_tags: dict[str, str] = {}  # the tags that people have stopped here, each with the reason


class AssetInFull(Asset):
    """An asset with its fields, metadata and data quality."""

    fields: list[AssetField]
    fields_complete: bool  # `fields` is the full schema, rather than only the fields seen so far
    aliases: list[Ref]  # its other names
    examples: list[Ref]  # a few of the dated folders and files that it stands for
    tags: list[str]
    description: str | None
    domain: str | None
    url: str | None
    last_run: Run | None  # the last run that wrote it
    quality: Quality | None


class Source(Struct, frozen=True, order=True, gc=False):
    """The job, datastore, publisher or person that evidence came from."""

    type: SourceType
    name: str


class FieldConnection(Struct, gc=False, omit_defaults=True):
    """Lineage from a field of a connection's upstream asset to a field of its downstream asset."""

    upstream: str
    downstream: str | None  # null if the upstream field affects the whole table, as a filter does
    kind: FieldFlowKind
    subtype: str | None  # OpenLineage's transformation subtype, such as AGGREGATION or JOIN
    expression: str | None  # the current formula; null for a plain copy, or if later work has replaced the formula
    stale: bool  # later work has proved that this field connection is out of use
    sources: list[Source]  # those whose evidence has this field connection
    # The members of structs or JSON values that it connects. It is left out if it connects the whole fields.
    paths: tuple[MemberPath, ...] = ()
    counted: bool = False  # its producer says that it only counts the upstream field; left out if false


class Connection(Struct, frozen=True, gc=False):
    """A flow of data from one asset to another, merged from all the evidence for it."""

    id: str  # the two asset ids, joined by a hyphen
    upstream: str  # an asset id
    downstream: str  # an asset id
    sources: list[Source]
    first_seen: datetime
    last_seen: datetime
    confirmed: bool  # false if all its evidence is from batch runs that have not completed
    inferred: bool  # all its evidence only pairs each of several inputs with each of several outputs
    stale: bool  # later work has proved that it is out of use
    fields: list[FieldConnection] | UnsetType = UNSET  # this and the next two are present only if fields were requested
    # The fields that are computed from the upstream asset's rows, as by COUNT(*). Their `upstream` is "*".
    row_fields: list[FieldConnection] | UnsetType = UNSET
    # The field lineage is known, so a field that is not listed does not flow here. A manual field does not make it so.
    fields_known: bool | UnsetType = UNSET
    jobs: list[JobName] | UnsetType = UNSET  # the jobs that move the data; present only if jobs were requested


class Graph(Struct):
    """A set of assets and the connections between them."""

    assets: list[Asset]
    connections: list[Connection]
    truncated: bool = False  # a limit was reached, so there is more than is listed


class GraphPage(Graph):
    """One page of connections, with the assets at their ends."""

    next: str | None = None  # the cursor of the next page; null on the last page


class OpenGap(Struct):
    """A place where lineage is known to be missing, and what to do about it."""

    id: str
    cause: str  # a fixed code for the kind of gap
    asset: str | None  # the id of the asset whose lineage is incomplete, if known
    detail: str
    remedy: str
    source: Source | None  # the source whose input had the gap
    job: Ref | None
    last_seen: datetime | None
    asset_name: str | None = None


class StoredStatement(Struct):
    """A SQL statement from a datastore's query history."""

    id: str | None  # the warehouse's query id
    datastore: str
    time: datetime
    user: str | None
    sql: str
    failed: bool
    ran_by: list[RanBy] = []  # the job, notebook, task or dashboard that ran it
