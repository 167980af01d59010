"""List the changes to the formulas of one asset, over all of its past."""

from datetime import UTC, datetime

from headwater.backend.query.formula_changes import formula_changes
from headwater.backend.query.paging import slice_page
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.changes import FormulaHistory
from headwater.model.documents import Paging

_BEGINNING = datetime(1900, 1, 1, tzinfo=UTC)


class FormulaHistoryQuery(Paging, frozen=True, kw_only=True):
    """A page of the changes up to now or to a past time, for every field or for one."""

    field: str | None = None
    as_of: datetime | None = None


async def formula_history(db: DbConnection, asset: int, query: FormulaHistoryQuery) -> FormulaHistory:
    """Return one page of an asset's changes, newest first."""
    # Most tables have only ever been written in one way, and their runs need not be read.
    rewritten = await queries.schema_changes.with_several_versions(db, assets=[asset], since=_BEGINNING)
    found = await formula_changes(db, set(rewritten), _BEGINNING, db.as_of or datetime.now(UTC))
    changes = found.by_asset().get(asset, [])
    if query.field is not None:
        # A dot leads to a member of a struct or JSON, which is computed by its column's formula.
        wanted = f"{query.field.lower()}."
        changes = [change for change in changes if wanted.startswith(f"{change.field.lower()}.")]
    changes.sort(key=lambda change: change.time, reverse=True)
    return FormulaHistory(*slice_page(changes, query), truncated=bool(found.truncated_assets))
