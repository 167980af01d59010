"""Routes that list the changes to an asset's columns and to their formulas."""

from headwater.backend.api.exports import exportable
from headwater.backend.api.routing import RequestContext, Routes
from headwater.backend.query.assets import resolve_asset_id
from headwater.backend.query.formula_history import FormulaHistoryQuery, formula_history
from headwater.backend.query.schema_changes import SchemaChangeQuery, list_schema_changes
from headwater.model.actors import READERS
from headwater.model.changes import FormulaHistory
from headwater.model.documents import Page
from headwater.model.schema_changes import SchemaChange

routes = Routes()


@exportable(routes, "/assets/{id}/schema-changes", "schema-changes")
async def get_schema_changes(context: RequestContext, id: str, query: SchemaChangeQuery) -> Page[SchemaChange]:
    """List the columns that were added to an asset, removed from it or retyped, newest first."""
    async with context.snapshot() as db:
        return await list_schema_changes(db, await resolve_asset_id(db, id), query)


@routes.add("GET", "/assets/{id}/formula-changes", READERS)
async def get_formula_changes(context: RequestContext, id: str, query: FormulaHistoryQuery) -> FormulaHistory:
    """List the changes to the formulas of an asset's fields, or of one field, newest first."""
    async with context.snapshot() as db:
        return await formula_history(db, await resolve_asset_id(db, id), query)
