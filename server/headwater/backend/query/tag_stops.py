"""Find the stops whose fields are no longer computed as they were when someone judged them safe."""

from collections.abc import Sequence
from datetime import UTC, datetime

from headwater.backend.query.formula_changes import formula_changes
from headwater.backend.store import queries
from headwater.backend.store.asset_details import decode_field_edit
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.field_tags import FieldTagRow
from headwater_parsers.member_paths import member_within, without_indexes


async def formula_change_times(db: DbConnection, stops: Sequence[FieldTagRow]) -> dict[FieldTagRow, datetime]:
    """Return when each stop's field last changed its formula, for those that did so after the stop was made."""
    if not stops:
        return {}
    made_at: dict[tuple[int, str, str], datetime] = {}
    for asset, value, time in await queries.field_tags.edit_times(db, assets={stop.asset for stop in stops}):
        if (edit := decode_field_edit(value)).stopped_tag:
            key = asset, without_indexes(edit.field).lower(), edit.stopped_tag.lower()
            made_at[key] = max(time, made_at.get(key, time))
    now = db.as_of or datetime.now(UTC)
    since = min(made_at.values(), default=now)
    rewritten = await queries.schema_changes.with_several_versions(db, assets={key[0] for key in made_at}, since=since)
    changes: dict[int, set[tuple[str, datetime]]] = {}
    for (_, asset), found in (await formula_changes(db, set(rewritten), since, now)).by_pair.items():
        changes.setdefault(asset, set()).update((change.field, change.time) for change in found)
    times = {}
    for stop in stops:
        made = made_at.get((stop.asset, stop.field.lower(), stop.tag.lower()), now)
        if later := [
            time
            for name, time in changes.get(stop.asset, ())
            if time > made and member_within(stop.field, name) is not None
        ]:
            times[stop] = max(later)
    return times
