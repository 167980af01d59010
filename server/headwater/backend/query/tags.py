"""List tags, and the fields that have or inherit them."""

from collections.abc import Collection, Set
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

from headwater.backend.query.assets import assets_by_id, resolve_asset_id
from headwater.backend.query.cache import cached, check_graph_size
from headwater.backend.query.dropped_columns import dropped_columns
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.paging import slice_page
from headwater.backend.query.past_assets import past_assets
from headwater.backend.query.summaries import SummaryReader
from headwater.backend.query.tag_stops import formula_change_times
from headwater.backend.query.tag_walk import TagKey, TagPath, TagWalk
from headwater.backend.query.walk import Walk
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.field_tags import FieldTagRow, field_tag_rows
from headwater.model.answers import AssetFieldRef
from headwater.model.documents import Page, Paging
from headwater.model.errors import Invalid
from headwater.model.tags import PossibleHolder, StoppedTag, TagCount, TaggedField, TaggedFields, tag_key, tag_matches
from headwater_parsers.inputs import Name

_MAX_PATH_STEPS = 100
_MAX_STOPS = 1000


class FieldQuery(Paging, frozen=True, kw_only=True):
    """The filters of the list of tagged fields. At least one of `tag` and `asset` is needed."""

    tag: Name | None = None  # `pii` also matches `PII` and `pii=email`
    asset: Name | None = None  # the id of the only asset whose fields are wanted
    stale: bool = False  # also follow stale connections, through which older rows may have come
    as_of: datetime | None = None


@dataclass(slots=True)
class _Reach:
    """Where tags go. Each field has a path for each of its tags, and is shown with the first."""

    fields: list[TagPath]  # the first path of each field, in the order of the answer
    other_tags: dict[TagPath, list[str]]  # for the fields that have several
    stale: set[TagPath]  # those that only stale connections give
    possible: list[list[TagPath]]  # for each asset
    stops: list[FieldTagRow]
    truncated: bool


async def list_tags(db: DbConnection, paging: Paging) -> Page[TagCount]:
    """Return one page of the tags that fields were given, in alphabetical order."""

    async def count() -> list[TagCount]:
        return [TagCount(*row) for row in await queries.field_tags.count_by_tag(db)]

    return Page(*slice_page(await cached(db, "tags", count, len), paging))


async def list_tagged_fields(db: DbConnection, query: FieldQuery) -> TaggedFields:
    """Return one page of the fields that have or inherit a tag."""
    tag = query.tag and query.tag.strip()
    if not (tag or query.asset):
        raise Invalid("give a tag, an asset's id, or both", api_advice="GET /api/v1/tags lists the tags")
    asset = await resolve_asset_id(db, query.asset) if query.asset else None
    reach = await _cached_reach(db, tag, asset, query.stale)
    fields, next_cursor = slice_page(reach.fields, query)
    possible, stops = ([], []) if query.cursor else (reach.possible, reach.stops[:_MAX_STOPS])
    paths = {path: _steps(path) for path in (*fields, *(first for first, *_ in possible))}
    on_paths = dict.fromkeys(int(step.asset) for steps in paths.values() for step in steps)
    assets = await assets_by_id(db, [*on_paths, *(stop.asset for stop in stops)])
    changed_at = await formula_change_times(db, stops)
    return TaggedFields(
        items=[
            TaggedField(assets[p.asset], p.name, tags, p.distance > 0, p.distance, paths[p], p in reach.stale)
            for p in fields
            for tags in [[p.tag, *reach.other_tags.get(p, ())]]
        ],
        next=next_cursor,
        total=len(reach.fields),
        possible=[PossibleHolder(assets[one[0].asset], sorted(p.tag for p in one), paths[one[0]]) for one in possible],
        stops=[
            StoppedTag(assets[s.asset], s.field, s.tag, s.stop_reason or "", s.stopped_by or "", changed_at.get(s))
            for s in stops
        ],
        assets=[assets[asset] for asset in on_paths],
        truncated=reach.truncated or len(reach.stops) > _MAX_STOPS,
    )


async def _cached_reach(db: DbConnection, tag: str | None, asset: int | None, stale: bool) -> _Reach:
    within = None
    if asset is None:
        await check_graph_size(db)
    else:
        within = set((await Walk(GraphView(db, EvidenceFilter(db.as_of)), "upstream", [asset]).run()).paths)
    reader = await SummaryReader.open(db, within)

    async def compute() -> _Reach:
        return await _reach(db, reader, await _tag_rows(db, tag, within), asset, stale)

    if asset is not None or (version := await reader.version()) is None:
        return await compute()
    return await cached(db, ("tagged fields", version, tag, stale), compute, lambda reach: len(reach.fields))


async def _tag_rows(db: DbConnection, tag: str | None, within: Set[int] | None) -> list[FieldTagRow]:
    """Return the fields that were given the tag, and every stop that may apply to it."""
    assets = None if within is None else list(within)
    rows = list(map(FieldTagRow._make, await queries.field_tags.find(db, key=tag and tag_key(tag), assets=assets)))
    if past := past_assets(db):
        recomputed = await past.recomputed(await queries.past.all_changed(db) if within is None else within)
        rows = [row for row in rows if row.asset not in recomputed]
        rows += (row for id_, then in recomputed.items() for row in field_tag_rows(id_, then.columns, then.detail))
    return [row for row in rows if not tag or row.stop_reason is not None or tag_matches(tag, row.tag)]


async def _reach(
    db: DbConnection, reader: SummaryReader, rows: list[FieldTagRow], asset: int | None, stale: bool
) -> _Reach:
    current = walk = TagWalk(reader, rows, stale=False)
    await current.follow_values()
    if stale:
        await (walk := TagWalk(reader, rows, stale=True)).follow_values()

    # A field's path is a current one if it has any.
    only_stale = {key: path for key, path in walk.fields.items() if key not in current.fields} if stale else {}
    paths = current.fields | only_stale if only_stale else current.fields
    # A dropped column holds nothing, though the copies that were made of it still do.
    dropped = await dropped_columns(db, paths.values())
    await walk.follow_missing_lineage(path for path, new in dropped.items() if not walk.is_accounted_for(path, new))
    first_paths: dict[tuple[int, str], TagPath] = {}
    other_tags: dict[TagPath, list[str]] = {}
    for key, path in paths.items():
        if path in dropped or (asset is not None and path.asset != asset):
            continue
        if "." in key[1] and _is_within_tagged_struct(path, paths if key in only_stale else current.fields):
            continue
        if (first := first_paths.setdefault(key[:2], path)) is not path:
            other_tags.setdefault(first, []).append(path.tag)
    fields, stale_paths = (
        sorted(first_paths.values(), key=attrgetter("distance", "asset", "name")),
        {*only_stale.values()},
    )
    fields.sort(key=stale_paths.__contains__)
    possible = [list(by_tag.values()) for holder, by_tag in walk.possible.items() if asset in (None, holder)]
    stops = [stop for stop in walk.stopped if asset in (None, stop.asset)]
    return _Reach(fields, other_tags, stale_paths, possible, stops, walk.truncated)


def _is_within_tagged_struct(path: TagPath, tagged: Collection[TagKey]) -> bool:
    """A member that inherits a tag adds nothing to the list if the whole of its struct has that tag."""
    asset, name, tag = path.key
    while path.previous and (name := name.rpartition(".")[0]):
        if (asset, name, tag) in tagged:
            return True
    return False


def _steps(path: TagPath) -> list[AssetFieldRef]:
    steps: list[AssetFieldRef] = []
    step: TagPath | None = path
    while step:
        if len(steps) < _MAX_PATH_STEPS - 1 or not step.previous:
            steps.append(AssetFieldRef(str(step.asset), step.name or None))
        step = step.previous
    return steps[::-1]
