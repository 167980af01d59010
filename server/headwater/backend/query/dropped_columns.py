"""Find the tagged columns that their tables no longer have, and the columns that may be their new names."""

from collections.abc import Collection

from headwater.backend.query.assets import details_by_id
from headwater.backend.query.lookup import is_known_field
from headwater.backend.query.schema_changes import schema_changes
from headwater.backend.query.tag_walk import TagPath
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection


async def dropped_columns(db: DbConnection, paths: Collection[TagPath]) -> dict[TagPath, list[str]]:
    """Return each path that ends in a dropped column, with the table's columns that appeared as that one went.

    A schema cannot tell a rename from a drop and an addition, so any of those may hold the column's values.
    """
    shrunk = await queries.field_tags.assets_with_lost_fields(db, ids={path.asset for path in paths})
    details = await details_by_id(db, shrunk)
    columns = {asset: [f.name for f in detail.fields] for asset, detail in details.items() if detail.fields_complete}
    dropped = [path for path in paths if path.asset in columns and not is_known_field(path.name, columns[path.asset])]
    changes = await schema_changes(db, {path.asset for path in dropped}, None) if dropped else {}

    def successors(path: TagPath) -> list[str]:
        names, oldest_first = {path.name.lower().partition(".")[0]}, changes.get(path.asset, [])[::-1]
        for removal in oldest_first:
            if removal.change == "removed" and removal.field.lower() in names:
                names.update(c.field.lower() for c in oldest_first if c.change == "added" and c.time == removal.time)
        return [name for name in columns[path.asset] if name.lower() in names]

    return {path: successors(path) for path in dropped}
