"""The response documents for impact, traces, root causes, coverage and maps. Their field names are JSON keys."""

from datetime import date, datetime
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from headwater.model.documents import Asset, Graph, JobName, OpenGap, Run, Source
from headwater.model.reads import Reader
from headwater.model.schema_changes import UpstreamChange
from headwater_parsers.claims import FieldFlowKind
from headwater_parsers.inputs import RanBy

ROW_SUBTYPES = frozenset({"JOIN", "FILTER", "GROUP_BY", "SORT"})  # those of a field that chooses rows, not values


class LookupResult(Struct):
    """The asset, and possibly the field, that a short name resolves to."""

    asset: Asset
    field: str | None


class AssetMatch(Asset):
    """An asset in a list or a search result."""

    matching_fields: list[str] | UnsetType = UNSET  # after a search, the fields whose names contain a search word
    corrected: str | UnsetType = UNSET  # what found it, if the search had a typo


class Badges(Struct):
    """The extra facts that the web UI shows on an asset's card."""

    asset: str  # the id that was requested
    gaps: int  # how many gaps it has
    last_run: Run | None
    fields: int  # how many fields it is known to have
    field_names: list[str] | UnsetType = UNSET  # present only if they were requested


class ImpactHop(Struct):
    """A connection that an impact analysis followed, given by the ids of its assets."""

    upstream: str
    downstream: str
    stale: bool
    jobs: list[JobName] | UnsetType = UNSET  # as in `Connection`


class AffectedAsset(Struct):
    """An asset downstream of a change."""

    asset: Asset
    distance: int  # the number of connections in `path`
    path: list[str]  # asset ids, from the changed asset to this one
    fields: list[str]  # its own fields that are affected
    certain: bool  # false if every path crosses missing or inferred lineage
    stale: bool  # true only if every path is stale; otherwise stale paths are ignored
    direct: bool  # it reads the changed asset itself
    uses: list[str]  # the changed fields that it names, so it breaks if they are removed
    reached_by: list[str]  # the changed fields that lead to it
    all_fields: bool  # the whole asset is affected, so `fields` lists every known field
    more_fields: bool  # missing lineage means that more than `fields` may be affected
    expressions: dict[str, str] = {}  # the formulas of the BI measures and calculations that are affected by name
    members: list[str] = []  # for each of `fields` that is affected only in part, those members, as `field.member`
    reads: int = 0  # the plain reads of what is affected since `Impact.readers_since`
    readers: list[Reader] = []  # the ten users with most of those reads


class ImpactTotals(Struct):
    """What an impact holds before any filter is applied."""

    assets: int
    tier_1: int
    direct: int
    owners: list[str]


class Impact(Struct):
    """Everything downstream of a change to some assets or fields."""

    items: list[AffectedAsset]
    gaps: list[OpenGap]  # the gaps of the affected assets
    truncated: bool  # a limit was reached, so there is more than is listed
    origins: list[Asset]  # the changed assets
    fields: list[str]  # the changed fields
    unknown_fields: list[str]  # requested fields that the asset is not known to have
    hops: list[ImpactHop]
    nearby_gaps: list[OpenGap]  # gaps elsewhere in the datastore, which may hide further readers
    gaps_truncated: bool
    own_fields: list[str] = []  # the fields of the changed asset itself that are computed from the changed fields
    incomplete: str | None = None  # why the graph is incomplete, so that more may be affected; null if it is whole
    readers: list[Reader] = []  # who has queried the changed or affected assets and fields, most reads first
    readers_since: date | None = None
    filtered_out: list[Asset] = []  # the assets that a filter left out, but that are on the path of an item
    totals: ImpactTotals | None = None  # given by the routes that take a filter


class RunImpact(Impact, kw_only=True):
    """Everything downstream of a run's outputs."""

    run: Run
    presumed: bool  # the run named no outputs, so those of its job's earlier runs were used
    owners: list[str]  # those of its outputs, which are the `origins`, and of everything downstream that is not stale


class TraceEvidence(Struct):
    """One piece of evidence for a connection of a trace."""

    connection: str  # the connection's id
    source: Source
    first_seen: datetime
    last_seen: datetime
    count: int  # how many times it was seen
    stale: bool
    sql: str | None
    user: str | None  # who ran the statement
    note: str | None  # the note on a manual connection
    ran_by: list[RanBy] = []  # the jobs, notebooks or dashboards that ran the statement lately


class Trace(Graph, kw_only=True):
    """Everything upstream of an asset or a field, with the runs and evidence behind it."""

    asset: str  # the id of the traced asset
    field: str | None
    field_known: bool  # false if the asset is not known to have `field`
    as_of: datetime | None
    gaps: list[OpenGap]
    gaps_truncated: bool
    runs: list[Run]
    written_by: dict[str, str]  # maps an asset's id to the id, in `runs`, of the last completed run that wrote it
    evidence: list[TraceEvidence]  # empty unless requested
    evidence_truncated: bool
    incomplete: str | None = None  # why the graph is incomplete, so that the trace may be too; null if it is whole


class AssetFieldRef(Struct, frozen=True):
    """A field, identified by its asset's id and its name."""

    asset: str
    field: str | None  # null for the table as a whole


class LineageStep(Struct, frozen=True):
    """A field connection or, if neither end has a field, a connection that lacks field lineage."""

    upstream: AssetFieldRef
    downstream: AssetFieldRef
    kind: FieldFlowKind | None  # as in `FieldConnection`, as are the remaining keys
    subtype: str | None
    expression: str | None
    stale: bool


class ComparisonSide(Struct):
    """One side of a comparison. It lists only the steps, filters and roots that the other side does not have."""

    figure: AssetFieldRef  # the field being compared
    steps: list[LineageStep]
    filters: list[LineageStep]  # the fields that filter, join, group or sort its rows
    roots: list[AssetFieldRef]  # the upstream fields that are not derived from any other


class Divergence(Struct):
    """A field that both figures derive from, and the different steps that each takes from it."""

    at: AssetFieldRef
    left: list[LineageStep]
    right: list[LineageStep]


class Comparison(Struct):
    """The differences between the upstream lineage of two figures."""

    left: ComparisonSide
    right: ComparisonSide
    partings: list[Divergence]  # nearest to the figures first
    shared: list[LineageStep]  # the steps that both sides have
    assets: list[Asset]  # the assets that the steps refer to
    gaps: list[OpenGap]
    truncated: bool  # a limit was reached, so there is more than is listed


Reason = Literal["failed", "anomaly", "late"]


class RootCause(Struct):
    """An upstream asset whose last run failed, that has an anomaly, or that is late."""

    asset: Asset
    distance: int  # the number of connections in `path`
    reason: Reason  # the most serious of `reasons`
    run: Run | None  # the run that failed, or else the last that completed
    reasons: list[Reason]
    detail: str  # the problems, described in sentences
    path: list[str]  # asset ids, from this asset to the one that was asked about
    stale: bool  # every path from it is stale


class RootCauses(Struct):
    """One page of the problems upstream of an asset, nearest first."""

    items: list[RootCause]
    next: str | None
    own: RootCause | None  # the problems of the asset itself, if any
    asset: str  # the id of the asset that was asked about
    assets: list[Asset]  # the assets that the paths refer to
    truncated: bool  # the walk stopped early, so there may be more causes
    changes: list[UpstreamChange] = []  # of schemas and formulas, here and upstream, nearest first; on the first page
    changes_truncated: bool = False  # there are more changes than are listed


class BlastRadius(Struct):
    """An asset's blast radius."""

    asset: Asset
    downstream: int  # how many assets are downstream, at any depth
    tier_1: int  # how many of those are in tier 1


class Relative(Struct):
    """A parent or child of an asset, such as its schema, its workspace or one of its fields."""

    type: str
    name: str
    tree: Literal["domain", "storage", "publisher"]  # which of the asset's hierarchies it belongs to
    asset: Asset | None = None  # set if this level is itself an asset


class Relationships(Struct):
    """An asset's place in the structure of its platform."""

    asset: Asset
    parents: list[Relative]  # each hierarchy in turn, from its top level down
    children: list[Relative]
    truncated: bool  # a limit was reached, so there is more than is listed


CoverageListName = Literal[
    "containers",
    "with_lineage",
    "without_lineage",
    "with_field_lineage",
    "without_field_lineage",
    "unowned",
    "history_only",
    "landing",
    "unmanaged",
]
TierName = Literal["1", "2", "3", "4", "5", "6", "7", "8", "9", "none"]
LANDING_TAG = "landing"  # marks a container as one in which data lands, so that it needs no writer


class CoverageCounts(Struct):
    """How many containers of a datastore, a tier or the whole graph have lineage."""

    containers: int = 0
    with_lineage: int = 0  # containers with a connection in either direction
    without_lineage: int = 0
    with_field_lineage: int = 0  # containers with incoming field lineage and no gap
    without_field_lineage: int = 0  # the other containers, apart from landing tables
    unowned: int = 0
    history_only: int = 0  # containers whose writers are known only from query history
    landing: int = 0  # containers in which a loader lands data
    unmanaged: int = 0  # containers that feed others, have no known writer and are not landing tables
    external: int = 0  # external references
    gaps: int = 0
    table_coverage: float | None = None  # the share of containers with lineage; null if there are none
    field_coverage: float | None = None  # the share with field lineage, among those that are not `landing`


class Coverage(CoverageCounts, kw_only=True):
    """The total coverage counts, and the same counts for each tier and datastore."""

    by_tier: dict[str, CoverageCounts]  # under "1" to "9", and "none"
    by_datastore: dict[str, CoverageCounts]
    gaps_by_cause: dict[str, int]


class Lookalike(Struct):
    """Two namespaces that contain the same names, and so may be one system."""

    namespaces: list[str]
    datastores: list[str]  # the datastores that either namespace belongs to
    shared: int  # how many names are in both
    examples: list[str]  # some of those names


class MapCard(Struct):
    """A partner on a datastore's map: another datastore, or an unregistered namespace."""

    id: str  # the id by which `flows` refer to it
    datastore: str | None  # null for an unregistered namespace
    namespace: str
    linked: int  # how many of its containers the paths from the map's datastore arrive at, on either side
    linked_on_side: int  # how many of those are on this card's side
    total: int  # how many containers it has
    via: list[str]  # every partner on a path between it and the map's datastore, nearest first
    anomalies: int  # how many checks are failing on its containers at the ends of the map's flows
    red: bool  # one of its connections has anomalies at both ends
    capped: bool  # always false, because counting has no limit
    distance: int  # 1 for a direct partner
    external: bool  # some of the linked assets are external references
    holds: Literal["tables", "files", "topics", "assets"]  # what to call its containers


class MapFlow(Struct):
    """The connections from one card to another, on one side of the map."""

    side: Literal["upstream", "downstream"]
    upstream: str  # the `id` of a card or of the map's datastore, as is `downstream`
    downstream: str
    connections: int  # how many connections there are
    red: bool  # one of them has anomalies at both ends


class DatastoreMap(Struct):
    """A datastore and one page of the partners upstream and downstream of it."""

    id: str  # the id by which `flows` refer to this datastore
    datastore: str
    linked: int  # how many of its containers have lineage
    total: int  # how many containers it has
    anomalies: int  # how many checks are failing on them
    holds: Literal["tables", "files", "topics", "assets"]  # what to call its containers
    upstream: list[MapCard]
    downstream: list[MapCard]
    upstream_count: int  # how many upstream cards there are on all pages
    downstream_count: int  # how many downstream cards there are on all pages
    flows: list[MapFlow]
    next: str | None


class Group(Struct):
    """A connected component of a datastore's lineage.

    To see more of a truncated group, request it again with `asset` set to `anchor` and a larger `assets_per_group`.
    """

    size: int  # how many assets it has, including any that `graph` leaves out
    own: int  # how many of those are the datastore's containers
    graph: Graph
    anchor: str  # the id of the asset from which `graph` extends outwards
    id: str  # stays the same whichever asset is the anchor


class Groups(Struct):
    """One page of a datastore's groups, largest first."""

    items: list[Group]
    next: str | None
    total: int  # how many groups there are on all pages
    truncated: bool  # always false, because the sizes have no limit
