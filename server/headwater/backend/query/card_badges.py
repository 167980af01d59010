"""Read the badges that the web UI shows on an asset's card: its gaps, last run and number of fields."""

import re
from datetime import datetime

from msgspec import UNSET, Struct

from headwater.backend.query.assets import details_by_id, existing_assets
from headwater.backend.query.runs import last_writes
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.answers import Badges
from headwater.model.documents import Page
from headwater.model.errors import Invalid

_MAX_ASSETS = 1000


class BadgeQuery(Struct, frozen=True):
    """The assets whose badges are wanted."""

    assets: str  # asset ids, separated by commas
    field_names: bool = False  # whether to name the fields as well as count them
    as_of: datetime | None = None


async def resolve_asset_ids(db: DbConnection, text: str) -> dict[int, int]:
    """Map each id in a comma-separated list to its asset's current id, and leave out unknown ids. Raises `Invalid`."""
    ids = text.split(",")
    if len(ids) > _MAX_ASSETS or not all(re.fullmatch("[0-9]{1,18}", one) for one in ids):
        raise Invalid(f"assets: give up to {_MAX_ASSETS:,} ids of assets, with commas between them")
    return {row[0]: row[1] for row in await queries.assets.resolve_ids(db, ids=map(int, ids))}


async def badges_of(db: DbConnection, query: BadgeQuery) -> Page[Badges]:
    """Return badges under the requested ids, even if an asset has since been merged. Unknown ids are left out."""
    current_ids = await resolve_asset_ids(db, query.assets)
    if db.as_of:
        existing = await existing_assets(db, set(current_ids.values()))
        current_ids = {requested_id: asset for requested_id, asset in current_ids.items() if asset in existing}
    gap_counts = {row[0]: row[1] for row in await queries.gaps.count_by_asset(db, assets=current_ids.values())}
    runs = await last_writes(db, current_ids.values(), completed=False)
    details = await details_by_id(db, current_ids.values())
    badges = []
    for requested_id, asset in current_ids.items():
        fields = details[asset].fields if asset in details else ()
        names = [field.name for field in fields] if query.field_names else UNSET
        badges.append(Badges(str(requested_id), gap_counts.get(asset, 0), runs.get(asset), len(fields), names))
    return Page(badges)
