"""Load the claims about assets and compute the assets from them, as they are now or as they were at a past time."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import msgspec

from headwater.backend.cache import WeightedCache
from headwater.backend.compute.asset_claims import AssetClaims, AssetName, ClaimAggregate
from headwater.backend.compute.asset_state import compute_asset
from headwater.backend.compute.dropped_tags import load_withdrawn_tags
from headwater.backend.compute.routine_versions import load_routines
from headwater.backend.compute.schema_versions import load_schemas
from headwater.backend.compute.view_versions import AssetViews, load_views
from headwater.backend.cooperative import cooperative_iter
from headwater.backend.store import queries
from headwater.backend.store.asset_details import AssetDetail
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import decompress
from headwater.backend.store.queries.assets import AssetColumns
from headwater.model.datastores import Datastores
from headwater_parsers.claims import Field, Ref
from headwater_parsers.parse_context import TableFacts

FieldListCache = WeightedCache[bytes, tuple[Field, ...]]  # by hash, weighted by length
_decode_fields = msgspec.msgpack.Decoder(tuple[Field, ...]).decode


class ComputedAsset(NamedTuple):
    """Everything that follows from the claims about one asset."""

    columns: AssetColumns
    detail: AssetDetail
    facts: TableFacts
    name_ids: list[int]


async def compute_assets(
    db: DbConnection,
    ids: Iterable[int],
    datastores: Datastores,
    cache: FieldListCache | None = None,
    as_of: datetime | None = None,
) -> dict[int, ComputedAsset]:
    """Compute these assets, leaving out any that was merged into another. `datastores` must be those of `as_of` too."""
    assets = await _load_claims(db, ids := list(ids), as_of)
    while predecessors := {old for asset in assets.values() for old in _renamed_from(asset)} - assets.keys():
        assets |= await _load_claims(db, predecessors, as_of)
    hashes = {claim.fields for asset in assets.values() for claim in asset.claims if claim.fields}
    field_lists = await _load_field_lists(db, hashes, cache)
    schemas = await load_schemas(db, (assets[asset] for asset in ids), field_lists, as_of)
    await load_withdrawn_tags(db, (assets[asset] for asset in ids if assets[asset].names), schemas, field_lists)
    routines = await load_routines(db, (assets[asset] for asset in ids), as_of)
    views = await load_views(db, (assets[asset] for asset in ids), as_of)
    return {
        asset.id: ComputedAsset(
            *compute_asset(
                asset,
                _predecessors(asset, assets),
                schemas[asset.id],
                routines.get(asset.id),
                views.get(asset.id, AssetViews()),
                datastores,
                field_lists,
            ),
            name_ids=[name.id for name in asset.names],
        )
        async for asset in cooperative_iter(assets[asset_id] for asset_id in ids)
        if asset.names
    }


async def _load_claims(db: DbConnection, ids: Iterable[int], as_of: datetime | None) -> dict[int, AssetClaims]:
    assets = {asset: AssetClaims(asset, [], []) for asset in ids}
    for row in await queries.names.of_assets(db, assets=assets):
        name = AssetName(row["id"], Ref(row["namespace"], row["name"]), row["excluded"], row["linked"])
        assets[row["asset"]].names.append(name)
    for row in await queries.claims.about_assets(db, assets=assets, as_of=as_of):
        asset, name_id, key, value, fields, other_id, source, live, origin, seen, effective_at, *other, other_asset = (
            row
        )
        other_ref = Ref(*other) if other_id else None
        assets[asset].claims.append(
            ClaimAggregate(
                name_id, key, value, fields, other_ref, other_asset, source, live, origin, seen, effective_at
            )
        )
    return assets


def _renamed_from(asset: AssetClaims) -> list[int]:
    renames = sorted(asset.live_claims("renamed_from"), key=lambda claim: claim.other or Ref("", ""))
    return [claim.other_asset for claim in renames if claim.other_asset]


def _predecessors(asset: AssetClaims, assets: dict[int, AssetClaims]) -> list[AssetClaims]:
    """Return the assets that this one was renamed from, directly or through other renames, nearest first."""
    chain = [asset.id]
    for asset_id in chain:
        chain += [old for old in _renamed_from(assets[asset_id]) if old not in chain]
    return [assets[old] for old in chain[1:]]


async def _load_field_lists(
    db: DbConnection, hashes: set[bytes], cache: FieldListCache | None
) -> dict[bytes, tuple[Field, ...]]:
    field_lists = {} if cache is None else cache.get_many(hashes)
    for key, body in await queries.claims.get_field_lists(db, hashes=hashes - field_lists.keys()):
        field_lists[key] = _decode_fields(decompress(body))
        if cache is not None:
            cache.put(key, field_lists[key], 1 + len(field_lists[key]))
    return field_lists
