"""Find the recent changes to the schemas and formulas of some assets, which are candidates for a root cause."""

from collections.abc import Sequence
from datetime import UTC, datetime

from headwater.backend.query.formula_changes import formula_changes
from headwater.backend.query.schema_changes import schema_changes
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.changes import FormulaChange
from headwater.model.schema_changes import SchemaChange

_MAX_COMPARED_ASSETS = 100  # comparing an asset's formulas may need a parse of each version
FieldEdit = SchemaChange | FormulaChange


async def recent_changes(
    db: DbConnection, assets: Sequence[int], since: datetime
) -> tuple[dict[int, list[FieldEdit]], bool]:
    """Return the changes of each asset that has any, and whether some were left out. Give the nearest assets first."""
    changes = {asset: list[FieldEdit](found) for asset, found in (await schema_changes(db, assets, since)).items()}
    rewritten = set(await queries.schema_changes.with_several_versions(db, assets=assets, since=since))
    compared = [asset for asset in assets if asset in rewritten][:_MAX_COMPARED_ASSETS]
    formulas = await formula_changes(db, set(compared), since, db.as_of or datetime.now(UTC))
    for asset, found in formulas.by_asset().items():
        changes.setdefault(asset, []).extend(found)
    is_truncated = len(compared) < len(rewritten) or bool(formulas.truncated_assets)
    return {asset: found for asset, found in changes.items() if found}, is_truncated
