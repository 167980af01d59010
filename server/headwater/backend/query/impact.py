"""Find everything downstream of an asset, of some of its fields, or of a run."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache, partial, reduce
from itertools import compress, filterfalse
from operator import or_
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import astuple

from headwater.backend.query.assets import assets_by_id
from headwater.backend.query.field_names import FieldNames, field_names_by_id
from headwater.backend.query.gaps import MAX_GAPS, gaps_hiding_readers, gaps_of_assets
from headwater.backend.query.graph_view import FollowedField
from headwater.backend.query.impact_walks import ImpactWalks, WalksByCertainty, impact_walks
from headwater.backend.query.lookup import field_not_found, is_known_field
from headwater.backend.query.runs import parse_run_id, run_not_found, runs_by_key
from headwater.backend.query.walk import AssetLimit, Walk, followed_field_names
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.answers import AffectedAsset, Impact, ImpactHop, RunImpact
from headwater.model.documents import Asset
from headwater_parsers.inputs import Name
from headwater_parsers.member_paths import MemberPath, follow_path, member_name, member_within, without_indexes

DEFAULT_LIMIT = 10_000
_MAX_PATH_STEPS = 1_000_000  # in all paths together; along one long chain the total grows quadratically
_MAX_NEARBY_GAPS = 100
_NO_FIELDS = FieldNames()
_Reached = Mapping[FollowedField, int]  # as in `Walk.reached`


class ImpactRequest(Struct, frozen=True, forbid_unknown_fields=True):
    """The change whose impact is wanted."""

    fields: Annotated[tuple[Name, ...], Meta(max_length=2000)] = ()  # if empty, the whole asset changes
    as_of: datetime | None = None
    limit: AssetLimit = DEFAULT_LIMIT
    allow_unknown: bool = False  # report a field that the asset lacks in `unknown_fields`, instead of failing
    values: bool = False  # follow only copies and transformations, and so no filter, join, condition or count


async def impact_of(db: DbConnection, starts: Sequence[int], question: ImpactRequest) -> Impact:
    """Return the assets that a change to `starts` affects, ordered by tier and then by distance."""
    fields = list({name.lower(): name for name in question.fields}.values())
    walks = await impact_walks(db, starts, fields, values=question.values, limit=question.limit)
    full, current = walks.full, walks.without_stale.possible
    assets, schemas = await assets_by_id(db, full.paths), await field_names_by_id(db, full.reached)
    unknown: list[str] = []
    if fields:
        schema = schemas[starts[0]]
        by_lower_name = dict(zip(schema.folded, schema.names, strict=True))
        fields = [name if name in schema.names else by_lower_name.get(name.lower(), name) for name in fields]
        if unknown := [name for name in fields if not is_known_field(name, schema.names)]:
            followed_names = followed_field_names([full], starts[0])
            unknown = [name for name in unknown if not is_known_field(name, followed_names)]
        if unknown and schema.complete and not question.allow_unknown:
            raise field_not_found(unknown[0], list(schema.names))

    origins = {start: assets[start] for start in starts}
    items = _affected_assets(walks, starts, fields, assets, schemas)
    affected_ids = {int(item.asset.id) for item in items}
    gaps = await gaps_of_assets(db, affected_ids, MAX_GAPS + 1)
    nearby = await gaps_hiding_readers(db, starts, [*affected_ids, *starts], _MAX_NEARBY_GAPS + 1)
    included_ids = affected_ids | origins.keys()
    return Impact(
        items=items,
        gaps=gaps[:MAX_GAPS],
        truncated=full.truncated or len(included_ids) < len(full.paths),
        origins=list(origins.values()),
        fields=fields,
        unknown_fields=unknown,
        hops=[
            ImpactHop(assets[up].id, assets[down].id, down in walks.in_doubt and (up, down) not in current.pairs)
            for up, down in full.pairs
            if up in included_ids and down in included_ids
        ],
        nearby_gaps=nearby[:_MAX_NEARBY_GAPS],
        gaps_truncated=len(gaps) > MAX_GAPS or len(nearby) > _MAX_NEARBY_GAPS,
        own_fields=_own_fields(current, starts[0]) if fields else [],
    )


async def impact_of_run(db: DbConnection, run_id: str, as_of: datetime | None, limit: int) -> RunImpact:
    """Return the impact of a run's outputs.

    A run that fails early often names no dataset, so the usual outputs of its job are used instead.
    """
    key = parse_run_id(run_id)
    run = (await runs_by_key(db, [key])).get(key)
    if run is None:
        raise run_not_found(db, run_id)
    rows = await queries.runs.outputs(db, key=key)
    impact = await impact_of(db, [row["asset"] for row in rows], ImpactRequest(as_of=as_of, limit=limit))
    at_risk = [*impact.origins, *(item.asset for item in impact.items if not item.stale)]
    owners = list(dict.fromkeys(owner for asset in at_risk for owner in asset.owners))
    return RunImpact(*astuple(impact), run=run, presumed=any(row["presumed"] for row in rows), owners=owners)


def _own_fields(walk: Walk, start: int) -> list[str]:
    """Return the fields of the changed asset that are computed from its changed fields."""
    return list(dict.fromkeys(name for _, name in walk.followed_fields.get((start, start), ()) if name))


def _affected_assets(
    walks: ImpactWalks,
    starts: Sequence[int],
    changed_fields: list[str],
    assets: Mapping[int, Asset],
    schemas: Mapping[int, FieldNames],
) -> list[AffectedAsset]:
    """Describe each asset that the walks reached, in the order of the answer."""
    full, origins = walks.full, set(starts)
    undoubted, items, path_steps = WalksByCertainty(full, full), [], 0
    used_fields = cache(partial(_used_fields, changed_fields))  # Most of a hub's readers take a field in the same way.
    for asset_id in filterfalse(origins.__contains__, full.paths):
        own_walks, stale = undoubted, False
        if asset_id in walks.in_doubt:
            is_current = asset_id in walks.without_stale.possible.paths
            own_walks = walks.without_stale if is_current else walks.with_stale
            stale = not is_current and not full.truncated  # A truncated walk may have missed a current path.
        possible, certain = own_walks.possible, asset_id in own_walks.certain.paths
        walk = own_walks.certain if certain else possible
        path, direct = [assets[step].id for step in walk.paths[asset_id].path()], possible.paths[asset_id].distance == 1
        item = AffectedAsset(assets[asset_id], len(path) - 1, path, [], certain, stale, direct, [], [], True, False)
        if full.reached:
            _add_fields(item, walk.reached[asset_id], walk.members[asset_id], schemas.get(asset_id, _NO_FIELDS))
            reached = possible.reached[asset_id]
            item.more_fields = (
                not item.all_fields and walk is not possible and reached.keys() != walk.reached[asset_id].keys()
            )
            origin_bits = reduce(or_, reached.values())
            item.reached_by = [name for index, name in enumerate(changed_fields) if origin_bits >> index & 1]
            if followed := possible.followed_fields.get((starts[0], asset_id)):
                item.uses = [*used_fields(frozenset([(up, way) for (up, _), ways in followed.items() for way in ways]))]
        items.append(item)
        if (path_steps := path_steps + len(path)) > _MAX_PATH_STEPS:
            break
    items.sort(key=lambda one: (one.asset.tier is None, one.asset.tier, one.distance, one.asset.name, one.asset.id))
    return items


def _add_fields(item: AffectedAsset, reached: _Reached, members: _Reached, schema: FieldNames) -> None:
    """List an asset's affected fields, with their formulas, and the members of those that are affected in part."""
    item.all_fields = None in reached
    item.fields = list(
        schema.names if item.all_fields else compress(schema.names, map(reached.__contains__, schema.folded))
    )
    # A field that is not in the schema has since been dropped, or is a member of a struct.
    if unlisted := reached.keys() - schema.folded:
        item.fields += sorted(filter(None, unlisted))
    if item.all_fields:
        return
    if schema.expressions:
        item.expressions = {name: schema.expressions[name] for name in item.fields if name in schema.expressions}
    if members.keys() != reached.keys():
        item.members = sorted(
            member_name(name, rest)
            for name in item.fields
            if name.lower() not in members
            for member in members
            if member and (rest := member_within(member, name))
        )


def _used_fields(changed_fields: list[str], taken: Iterable[tuple[str, MemberPath]]) -> list[str]:
    """Return the changed fields that a reader names, given each field and path that leads straight into it."""
    by_column: dict[str, list[tuple[str, MemberPath]]] = {}
    for up, path in taken:
        by_column.setdefault(up.lower().partition(".")[0], []).append((up, path))
    return [
        name
        for name in changed_fields
        if any(
            follow_path(without_indexes(name), up, "", path, downstream=True) is not None
            for up, path in by_column.get(name.lower().partition(".")[0], ())
        )
    ]
