"""Count how many containers have lineage, and list the items behind each count."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from datetime import datetime
from functools import cache
from heapq import nlargest
from typing import Annotated, NamedTuple, get_args

from msgspec import Meta, Struct
from msgspec.structs import asdict

from headwater.backend.query.asset_sets import AssetGroups, far_ends
from headwater.backend.query.assets import assets_by_id, datastore_named, details_by_id
from headwater.backend.query.cache import cached, maintained
from headwater.backend.query.gaps import gaps_by_id
from headwater.backend.query.paging import Offset, decode_cursor, slice_page
from headwater.backend.query.past_assets import past_columns
from headwater.backend.query.ranking import rank_assets
from headwater.backend.query.whole_graph import WholeGraph, whole_graph
from headwater.backend.store import queries
from headwater.backend.store.asset_details import AssetDetail
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.registry import load_datastores
from headwater.model.answers import (
    LANDING_TAG,
    BlastRadius,
    Coverage,
    CoverageCounts,
    CoverageListName,
    Lookalike,
    TierName,
)
from headwater.model.datastores import GlobFilter, RegisteredDatastore
from headwater.model.documents import Asset, OpenGap, Page, Paging
from headwater.model.errors import NotFound
from headwater_parsers.names import split_name

# The columns that Fivetran, Airbyte, Stitch and Meltano, and dlt add to each table that they land.
_LOADER_FIELD_PREFIXES = ("_fivetran_", "_airbyte_", "_sdc_", "_dlt_")
_CONTAINER_BATCH_SIZE = 10_000


class CoverageQuery(Struct, frozen=True, kw_only=True):
    """Selects the containers that coverage is measured over."""

    datastore: str | None = None
    tier: TierName | None = None
    # Comma-separated patterns, added to each datastore's own.
    landing: Annotated[str, Meta(max_length=2000)] | None = None
    as_of: datetime | None = None


class ListQuery(CoverageQuery, frozen=True, kw_only=True):
    """A page of the items behind one coverage count."""

    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: str | None = None

    @property
    def paging(self) -> Paging:
        return Paging(limit=self.limit, cursor=self.cursor)


class GapListQuery(ListQuery, frozen=True, kw_only=True):
    """A page of the gaps that coverage counts."""

    cause: str | None = None


class _ContainerClass(NamedTuple):
    """A container's datastore and tier, and the coverage lists that it belongs to."""

    datastore: int
    tier: int | None
    lists: frozenset[CoverageListName]


async def coverage_of(db: DbConnection, query: CoverageQuery) -> Coverage:
    """Return the coverage counts in total, for each tier and for each datastore."""
    selected = await _selected_datastore(db, query)
    datastores = (
        [selected]
        if selected
        else sorted((await load_datastores(db)).by_id.values(), key=lambda datastore: datastore.name)
    )
    total, by_datastore = CoverageCounts(), {datastore.id: CoverageCounts() for datastore in datastores}
    by_tier: dict[str, CoverageCounts] = {}

    def counts_to_update(datastore_ids: Iterable[int | None], tiers: Iterable[int | None]) -> list[CoverageCounts]:
        per_datastore = [by_datastore[key] for key in set(datastore_ids) if key is not None and key in by_datastore]
        return [total, *per_datastore, *(by_tier.setdefault(_tier_name(tier), CoverageCounts()) for tier in set(tiers))]

    for (datastore_id, tier, lists), containers in await _containers(db, selected, query):
        for counts in counts_to_update([datastore_id], [tier]):
            for name in lists:
                setattr(counts, name, getattr(counts, name) + len(containers))
    external: dict[int, set[int]] = {}  # by the identity of the counts, since a reference may belong to several
    for datastore_id, tier, references in _external_references(await whole_graph(db), selected, query):
        for counts in counts_to_update([datastore_id], [tier]):
            external.setdefault(id(counts), set()).update(references)
            counts.external = len(external[id(counts)])
    gaps = await _gaps(db, selected, query)
    for row in gaps:
        for counts in counts_to_update([row["datastore"], row["reporter"]], [row["tier"]]):
            counts.gaps += 1
    for counts in (total, *by_datastore.values(), *by_tier.values()):
        derived = counts.containers - counts.landing
        counts.table_coverage = counts.with_lineage / counts.containers if counts.containers else None
        counts.field_coverage = counts.with_field_lineage / derived if derived else None
    return Coverage(
        **asdict(total),
        by_tier=dict(sorted(by_tier.items())),
        by_datastore={datastore.name: by_datastore[datastore.id] for datastore in datastores},
        gaps_by_cause=dict(Counter(row["cause"] for row in gaps).most_common()),
    )


async def list_containers(db: DbConnection, name: str, query: ListQuery) -> Page[Asset]:
    """Return one page of the containers in the coverage list called `name`, with the most important first."""
    if name not in get_args(CoverageListName):
        names = ", ".join((*get_args(CoverageListName), "external", "gaps", "lookalikes"))
        raise NotFound(f"coverage has no list {name[:100]!r}; its lists are {names}")
    by_tier: dict[int | None, list[int]] = {}
    for kind, containers in await _containers(db, await _selected_datastore(db, query), query):
        if name in kind.lists:
            by_tier.setdefault(kind.tier, []).extend(containers)
    downstreams, wanted = (await whole_graph(db)).downstreams, decode_cursor(query.cursor, Offset, 0) + query.limit + 1
    first: list[int] = []
    for tier in sorted(by_tier, key=lambda tier: (tier is None, tier)):
        first += nlargest(wanted - len(first), sorted(by_tier[tier]), lambda asset: len(downstreams.get(asset, ())))
    page, next_cursor = slice_page(first, query.paging)
    return Page(list((await assets_by_id(db, page)).values()), next_cursor)


async def list_external(db: DbConnection, query: ListQuery) -> Page[BlastRadius]:
    """Return one page of external references, those with the most downstream assets first."""
    found = _external_references(await whole_graph(db), await _selected_datastore(db, query), query)
    return await rank_assets(db, set[int]().union(*(references for *_, references in found)), query.paging)


async def list_counted_gaps(db: DbConnection, query: GapListQuery) -> Page[OpenGap]:
    """Return one page of the gaps behind the `gaps` count."""
    rows = await _gaps(db, await _selected_datastore(db, query), query)
    page, next_cursor = slice_page([row["id"] for row in rows if query.cause in (None, row["cause"])], query.paging)
    return Page(await gaps_by_id(db, page), next_cursor)


async def list_lookalikes(db: DbConnection, query: ListQuery) -> Page[Lookalike]:
    """Return one page of the pairs of namespaces that may be the same system."""
    selected = await _selected_datastore(db, query)
    pairs = [pair for pair in await lookalikes(db) if not selected or selected.name in pair.datastores]
    return Page(*slice_page(pairs, query.paging))


async def lookalikes(db: DbConnection) -> list[Lookalike]:
    """Return the pairs of namespaces that may be the same system, starting with those that share most names."""
    past = await past_columns(db)
    rows = await cached(db, "lookalikes", lambda: queries.coverage.lookalikes(db, past=past), len)
    return [Lookalike(*row) for row in rows]


def _tier_name(tier: int | None) -> str:
    return "none" if tier is None else str(tier)


def _tier_number(query: CoverageQuery) -> int | None:
    """Return the tier filter as the SQL queries take it, where 0 selects the assets that have no tier."""
    return None if query.tier is None else 0 if query.tier == "none" else int(query.tier)


async def _selected_datastore(db: DbConnection, query: CoverageQuery) -> RegisteredDatastore | None:
    return await datastore_named(db, query.datastore) if query.datastore else None


def _is_selected(datastore: int, tier: int | None, selected: RegisteredDatastore | None, query: CoverageQuery) -> bool:
    return (not selected or datastore == selected.id) and query.tier in (None, _tier_name(tier))


def _external_references(
    graph: WholeGraph, selected: RegisteredDatastore | None, query: CoverageQuery
) -> Iterator[tuple[int, int | None, set[int]]]:
    """Yield the datastore and tier of groups of containers, each with the external references connected to them."""
    external = graph.assets.where(lambda traits: traits.external)
    for outward, back in ((graph.upstreams, graph.downstreams), (graph.downstreams, graph.upstreams)):
        connected = set(far_ends(back, external))
        for traits, group in graph.assets.groups.items():
            is_counted = traits.is_container and _is_selected(int(traits.location), traits.tier, selected, query)
            if is_counted and (references := external.intersection(far_ends(outward, group & connected))):
                yield int(traits.location), traits.tier, references


async def _gaps(db: DbConnection, selected: RegisteredDatastore | None, query: CoverageQuery) -> list[Row]:
    return await queries.coverage.gaps(
        db, past=await past_columns(db), datastore=selected.id if selected else None, tier=_tier_number(query)
    )


async def _containers(
    db: DbConnection, selected: RegisteredDatastore | None, query: CoverageQuery
) -> list[tuple[_ContainerClass, Set[int]]]:
    """Classify the selected containers. Both the counts and the lists are built from this, so they cannot disagree."""
    requested_patterns = tuple(filter(None, map(str.strip, (query.landing or "").split(","))))
    patterns = {
        datastore.id: GlobFilter(datastore.landing + requested_patterns)
        for datastore in (await load_datastores(db)).by_id.values()
    }

    async def update(
        old: AssetGroups[_ContainerClass] | None, changed: Set[int] | None
    ) -> AssetGroups[_ContainerClass]:
        # A result for the past is not kept, so it need not have more than was asked for.
        containers = (await whole_graph(db)).assets.where(
            lambda t: t.is_container and (not db.as_of or _is_selected(int(t.location), t.tier, selected, query))
        )
        classified = await _classify_containers(db, patterns, containers if changed is None else containers & changed)
        return (old or AssetGroups()).replaced(changed or set(), classified.items())

    classes = await maintained(db, "coverage", update, variant=tuple(sorted(patterns.items())))
    # A gap can open or close without its asset changing, so gaps are applied to what is kept.
    with_gaps = set(await queries.gaps.all_assets_with_gaps(db))
    parts: list[tuple[_ContainerClass, Set[int]]] = []
    for kind, group in classes.groups.items():
        if _is_selected(kind.datastore, kind.tier, selected, query):
            lacking = group & with_gaps
            parts.append((kind, group - lacking if lacking else group))
            parts.append((kind._replace(lists=_lists_with_gap(kind.lists)), lacking))
    return [(kind, containers) for kind, containers in parts if containers]


async def _classify_containers(
    db: DbConnection, patterns: Mapping[int, GlobFilter], containers: Set[int]
) -> dict[_ContainerClass, list[int]]:
    classes: dict[_ContainerClass, list[int]] = {}
    ids = sorted(containers)
    for offset in range(0, len(ids), _CONTAINER_BATCH_SIZE):
        batch = ids[offset : offset + _CONTAINER_BATCH_SIZE]
        rows = await queries.coverage.container_facts(db, past=await past_columns(db, batch), ids=batch)
        roots = [row for row in rows if not row["fed"]]
        landing = {
            row["id"]
            for row in roots
            if row["in_dbt"] or _matches_landing_pattern(row["name"], patterns.get(row["datastore"]))
        }
        details = await details_by_id(db, (row["id"] for row in roots if row["id"] not in landing))
        landing.update(asset for asset, detail in details.items() if _has_landing_marker(detail))
        for asset, datastore, tier, _, _, *facts in rows:
            kind = _ContainerClass(datastore, tier, _list_names(asset in landing, *facts))
            classes.setdefault(kind, []).append(asset)
    return classes


@cache
def _lists_with_gap(lists: frozenset[CoverageListName]) -> frozenset[CoverageListName]:
    """Adjust the lists of a container that has a gap, since its field lineage is then incomplete."""
    lacking: set[CoverageListName] = set() if "landing" in lists else {"without_field_lineage"}
    return lists - {"with_field_lineage"} | lacking


def _matches_landing_pattern(name: str, patterns: GlobFilter | None) -> bool:
    """Match the schema and the table, each with or without its qualifiers.

    For `db.raw.orders` the candidates are `raw`, `db.raw`, `orders`, `raw.orders` and `db.raw.orders`.
    """
    if not (patterns and patterns.include):
        return False
    parts = split_name(name)
    ends = range(max(len(parts) - 1, 1), len(parts) + 1)
    return patterns.matches(*(".".join(parts[start:end]) for end in ends for start in range(end)))


def _has_landing_marker(detail: AssetDetail) -> bool:
    tagged = any(tag.lower() == LANDING_TAG for tag in detail.tags)
    return tagged or any(field.name.lower().startswith(_LOADER_FIELD_PREFIXES) for field in detail.fields)


@cache
def _list_names(
    landing: bool,
    has_upstream: bool,
    has_downstream: bool,
    has_field_lineage: bool,
    unowned: bool,
    written_in_history: bool,
    written_by_other_source: bool,
) -> frozenset[CoverageListName]:
    membership: dict[CoverageListName, bool] = {
        "containers": True,
        "with_lineage": has_upstream or has_downstream,
        "without_lineage": not (has_upstream or has_downstream),
        "with_field_lineage": has_field_lineage,
        "without_field_lineage": not (has_field_lineage or landing),
        "unowned": unowned,
        "history_only": written_in_history and not written_by_other_source,
        "landing": landing,
        "unmanaged": has_downstream and not (written_in_history or written_by_other_source or landing),
    }
    return frozenset(name for name, is_member in membership.items() if is_member)
