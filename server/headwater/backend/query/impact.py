"""Find everything downstream of an asset, of some of its fields, or of a run."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from itertools import chain, compress
from operator import or_
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import astuple

from headwater.backend.query.assets import assets_by_id, details_by_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.gaps import MAX_GAPS, gaps_hiding_readers, gaps_of_assets
from headwater.backend.query.incoming_evidence import Pair, incoming_evidence
from headwater.backend.query.lookup import field_not_found, is_known_field
from headwater.backend.query.runs import parse_run_id, run_not_found, runs_by_key
from headwater.backend.query.summaries import SummaryReader
from headwater.backend.query.value_view import ValueView
from headwater.backend.query.walk import (
    AssetLimit,
    GraphView,
    Walk,
    WalkRules,
    followed_field_names,
)
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.answers import AffectedAsset, Impact, ImpactHop, RunImpact
from headwater.model.documents import Asset, Connection
from headwater_parsers.inputs import Name
from headwater_parsers.member_paths import MemberPath, follow_path, member_name, member_within, without_indexes

DEFAULT_LIMIT = 10_000
_MAX_PATH_STEPS = 1_000_000  # in all paths together; along one long chain the total grows quadratically
_MAX_NEARBY_GAPS = 100


class ImpactRequest(Struct, frozen=True, forbid_unknown_fields=True):
    """The change whose impact is wanted."""

    fields: Annotated[tuple[Name, ...], Meta(max_length=2000)] = ()  # if empty, the whole asset changes
    as_of: datetime | None = None
    limit: AssetLimit = DEFAULT_LIMIT
    allow_unknown: bool = False  # report a field that the asset lacks in `unknown_fields`, instead of failing
    values: bool = False  # follow only copies and transformations, and so no filter, join, condition or count


@dataclass
class _ImpactWalks:
    """Two walks from the same start: `possible` crosses missing or inferred lineage, and `certain` does not."""

    possible: Walk
    certain: Walk


async def impact_of(db: DbConnection, starts: Sequence[int], question: ImpactRequest) -> Impact:
    """Return the assets that a change to `starts` affects, ordered by tier and then by distance."""
    fields = list({name.lower(): name for name in question.fields}.values())
    by_field, full_rules = bool(fields) or question.values, WalkRules(values=question.values)
    if question.values and not db.as_of:
        graph_view: GraphView = ValueView(db, await SummaryReader.open(db))
    else:
        graph_view = GraphView(db, EvidenceFilter(question.as_of), fields=by_field)
    full_walk = await Walk(graph_view, "downstream", starts, fields, full_rules).run(question.limit + len(starts))
    connections = await graph_view.describe(
        full_walk.followed_fields if by_field else await _perhaps_stale_or_inferred(db, full_walk.pairs)
    )

    # The stricter walks can differ from the full one only below a doubtful connection, so they lead nowhere else.
    is_uncertain = [one.inferred or (by_field and graph_view.is_uncertain(one)) for one in connections]
    is_stale = list(map(_has_stale_lineage, connections))
    doubtful = compress(connections, map(or_, is_uncertain, is_stale))
    in_doubt = _reachable({int(one.downstream) for one in doubtful}, full_walk.pairs)
    on_the_way = _reachable(in_doubt, ((down, up) for up, down in full_walk.pairs))

    async def walk_again(*, stale: bool, uncertain: bool) -> Walk:
        """A walk by table is told which pairs to avoid, so that it need not describe all the others."""
        barred = (one for one in connections if (one.stale and not stale) or (one.inferred and not uncertain))
        avoided = {(int(one.upstream), int(one.downstream)) for one in barred}

        async def keep(pairs: list[Pair]) -> list[Pair]:
            return [pair for pair in pairs if pair[1] in on_the_way and pair in full_walk.pairs and pair not in avoided]

        rules = WalkRules(stale, uncertain, values=question.values, keep=keep) if by_field else WalkRules(keep=keep)
        return await Walk(graph_view, "downstream", starts, fields, rules).run(len(full_walk.paths))

    may_be_uncertain, undoubted = any(is_uncertain), _ImpactWalks(full_walk, full_walk)
    without_stale = with_stale = _ImpactWalks(
        full_walk, await walk_again(stale=True, uncertain=False) if may_be_uncertain else full_walk
    )
    if any(is_stale):
        current_walk = await walk_again(stale=False, uncertain=True)
        without_stale = _ImpactWalks(
            current_walk, await walk_again(stale=False, uncertain=False) if may_be_uncertain else current_walk
        )

    assets = await assets_by_id(db, full_walk.paths)
    details = await details_by_id(db, full_walk.reached)
    schema_fields = {asset: [field.name for field in detail.fields] for asset, detail in details.items()}
    unknown: list[str] = []
    if fields:
        names, followed_names = schema_fields[starts[0]], followed_field_names([full_walk], starts[0])
        by_lower_name = {name.lower(): name for name in names}
        fields = [name if name in names else by_lower_name.get(name.lower(), name) for name in fields]
        unknown = [name for name in fields if not is_known_field(name, [*names, *followed_names])]
        if unknown and details[starts[0]].fields_complete and not question.allow_unknown:
            raise field_not_found(unknown[0], names)

    origins = {start: assets[start] for start in starts}
    items, path_steps = [], 0
    for asset in full_walk.paths:
        if asset in origins:
            continue
        is_current = asset not in in_doubt or asset in without_stale.possible.paths
        walks = undoubted if asset not in in_doubt else without_stale if is_current else with_stale
        stale = not is_current and not full_walk.truncated  # A truncated walk may have missed a current path.
        items.append(_describe_affected(assets[asset], walks, stale, starts[0], fields, schema_fields.get(asset, [])))
        if asset in details and not items[-1].all_fields:
            affected_fields = set(items[-1].fields)
            items[-1].expressions = {
                f.name: f.expression for f in details[asset].fields if f.expression and f.name in affected_fields
            }
        if (path_steps := path_steps + len(items[-1].path)) > _MAX_PATH_STEPS:
            break
    items.sort(
        key=lambda item: (item.asset.tier is None, item.asset.tier, item.distance, item.asset.name, item.asset.id)
    )
    affected_ids = {int(item.asset.id) for item in items}
    gaps = await gaps_of_assets(db, affected_ids, MAX_GAPS + 1)
    nearby = await gaps_hiding_readers(db, starts, [*affected_ids, *starts], _MAX_NEARBY_GAPS + 1)
    included_ids = affected_ids | origins.keys()
    return Impact(
        items=items,
        gaps=gaps[:MAX_GAPS],
        truncated=full_walk.truncated or len(included_ids) < len(full_walk.paths),
        origins=list(origins.values()),
        fields=fields,
        unknown_fields=unknown,
        hops=[
            ImpactHop(str(up), str(down), down in in_doubt and (up, down) not in without_stale.possible.pairs)
            for up, down in full_walk.pairs
            if up in included_ids and down in included_ids
        ],
        nearby_gaps=nearby[:_MAX_NEARBY_GAPS],
        gaps_truncated=len(gaps) > MAX_GAPS or len(nearby) > _MAX_NEARBY_GAPS,
        own_fields=_own_fields(without_stale.possible, starts[0]) if fields else [],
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


async def _perhaps_stale_or_inferred(db: DbConnection, pairs: Collection[Pair]) -> list[Pair]:
    """Most connections can be neither, whatever their dates, and a walk by table needs to know nothing else of them."""
    incoming = await incoming_evidence(db, (down for _, down in pairs), fields=False)
    stored = ((pair, incoming[pair[1]].by_upstream.get(pair[0])) for pair in pairs)
    return [pair for pair, one in stored if one and (one.may_be_stale or one.inferred is not False)]


def _reachable(starts: set[int], steps: Iterable[Pair]) -> set[int]:
    """Return these assets, and all to which the steps lead from them."""
    onward: dict[int, list[int]] = {}
    for near, far in steps if starts else ():
        onward.setdefault(near, []).append(far)
    found, frontier = set(starts), starts
    while frontier := {far for near in frontier for far in onward.get(near, ())} - found:
        found |= frontier
    return found


def _has_stale_lineage(connection: Connection) -> bool:
    fields = chain(connection.fields or (), connection.row_fields or ())
    return connection.stale or any(field.stale for field in fields)


def _own_fields(walk: Walk, start: int) -> list[str]:
    """Return the fields of the changed asset that are computed from its changed fields."""
    return list(dict.fromkeys(name for _, name in walk.followed_fields.get((start, start), ()) if name))


def _describe_affected(
    asset: Asset, walks: _ImpactWalks, stale: bool, start: int, changed_fields: list[str], schema_fields: list[str]
) -> AffectedAsset:
    asset_id = int(asset.id)
    certain = asset_id in walks.certain.paths
    walk = walks.certain if certain else walks.possible
    path, direct = walk.paths[asset_id], walks.possible.paths[asset_id].distance == 1
    if not walk.reached:  # The walk is by table.
        return AffectedAsset(
            asset, path.distance, list(map(str, path.path())), [], certain, stale, direct, [], [], True, False
        )
    reached, possible = walk.reached[asset_id], walks.possible.reached[asset_id]
    origin_bits = reduce(or_, possible.values())
    direct_paths: dict[str, list[tuple[str, MemberPath]]] = {}  # by column
    for (up, _), paths in walks.possible.followed_fields.get((start, asset_id), {}).items():
        direct_paths.setdefault(up.lower().partition(".")[0], []).extend((up, taken) for taken in paths)

    def is_used(name: str) -> bool:
        ways = direct_paths.get(name.lower().partition(".")[0], ())
        return any(follow_path(without_indexes(name), up, "", way, downstream=True) is not None for up, way in ways)

    schema_names = {name.lower() for name in schema_fields}
    # A field that is not in the schema has since been dropped, or is a member of a struct.
    unlisted = sorted(name for name in reached if name and name not in schema_names)
    fields = [name for name in schema_fields if None in reached or name.lower() in reached] + unlisted
    members = walk.members.get(asset_id, {})
    partly_affected = [] if None in reached else [name for name in fields if name.lower() not in members]
    return AffectedAsset(
        asset=asset,
        distance=path.distance,
        path=list(map(str, path.path())),
        fields=fields,
        certain=certain,
        stale=stale,
        direct=direct,
        uses=[name for name in changed_fields if direct_paths and is_used(name)],
        reached_by=[name for index, name in enumerate(changed_fields) if origin_bits >> index & 1],
        all_fields=None in reached,
        more_fields=None not in reached and possible.keys() != reached.keys(),
        members=sorted(
            member_name(name, rest)
            for name in partly_affected
            for member in members
            if member and (rest := member_within(member, name))
        ),
    )
