"""Decide which fields an asset has: the list that users see, and the lists against which SQL is parsed."""

from collections.abc import Iterable

import orjson
from msgspec.structs import replace

from headwater.backend.compute.asset_claims import AssetClaims, ClaimAggregate, FieldLists, column_names
from headwater.backend.compute.schema_versions import AssetSchemas
from headwater_parsers.claims import Field
from headwater_parsers.parse_context import TableFacts
from headwater_parsers.platforms import Platform
from headwater_parsers.routine_history import RoutineHistory
from headwater_parsers.view_history import ViewChange


def displayed_fields(
    asset: AssetClaims, schemas: AssetSchemas, platform: Platform, field_lists: FieldLists
) -> tuple[tuple[Field, ...], bool]:
    """Return the fields to show, and whether the list is complete.

    The list is the newest version of the schema. Schema facets fill in types and descriptions. If the list is not
    complete, the fields of partial lists are added too, and then those that only connections name.
    """
    current, fold = schemas.current, platform.fold_field
    complete = bool(current and current.notes.complete)
    fields = list(field_lists[current.fields]) if current and current.fields else []
    facets = asset.live_claims("fields:schema")
    newest_facet = max((c for c in facets if c.notes.complete), key=lambda c: (c.last_seen, c.identity), default=None)
    extra = [*(field_lists[newest_facet.fields] if complete and newest_facet and newest_facet.fields else ())]
    extra += _union((claim for claim in facets if not claim.notes.complete), platform, field_lists)
    if not complete:
        extra += _union(asset.live_claims("fields:mention"), platform, field_lists)
    by_name = {fold(field.name): index for index, field in enumerate(fields)}
    for field in extra:
        if (index := by_name.get(fold(field.name))) is not None:
            fields[index] = _fill_in(fields[index], field)
        elif not complete or (field.nested and fold(field.name.partition(".")[0]) in by_name):
            by_name[fold(field.name)] = len(fields)
            fields.append(field)
    if current and current.notes.via and schemas.depends_on_dates:  # ALTER TABLE passes on columns without their types
        for claim in sorted(asset.claims, key=lambda claim: (claim.last_seen, claim.identity), reverse=True):
            for field in field_lists[claim.fields] if claim.fields else ():
                if (index := by_name.get(fold(field.name))) is not None:
                    fields[index] = _fill_in(fields[index], field)
    if current and current.key == "fields:inventory":  # an inventory's spelling is exact
        return tuple(fields), True
    return tuple(replace(field, name=platform.in_display_case(field.name)) for field in fields), complete


def table_facts(
    asset: AssetClaims,
    schemas: AssetSchemas,
    routine: RoutineHistory | None,
    views: tuple[ViewChange, ...],
    platform: Platform,
    field_lists: FieldLists,
    *,
    has_inventory: bool,
) -> TableFacts:
    """Return what parsers may ask about an asset."""
    partial = [claim for claim in asset.live_claims("fields:schema") if not claim.notes.complete]
    is_complete = bool(schemas.versions) and all(version.complete for version in schemas.versions)
    stands_for = asset.live_claims("stands_for")
    promoted = _model_versions(asset, "promoted_version")
    return TableFacts(
        asset=asset.id,
        versions=schemas.versions,
        partial_names=() if is_complete else column_names(_union(partial, platform, field_lists)),
        covered=has_inventory,
        listed=any(claim.key == "listed" for claim in asset.claims),
        stands_for=tuple(sorted({claim.other for claim in stands_for if claim.other})) if stands_for else None,
        routine=routine,
        promoted_versions=promoted,
        previewed_versions=() if promoted else _model_versions(asset, "previewed_version"),
        views=views,
    )


def _model_versions(asset: AssetClaims, key: str) -> tuple[str, ...]:
    """Retired claims count too, because an inventory that has been replaced still shows what a view once was."""
    return tuple(sorted({orjson.loads(claim.value) for claim in asset.claims if claim.key == key and claim.value}))


def _union(claims: Iterable[ClaimAggregate], platform: Platform, field_lists: FieldLists) -> tuple[Field, ...]:
    """Combine partial lists of fields. The longest list sets the order, so that the order depends on no date."""
    fields: dict[str, Field] = {}
    for key in sorted({c.fields for c in claims if c.fields}, key=lambda key: (-len(field_lists[key]), key)):
        for field in field_lists[key]:
            name = platform.fold_field(field.name)
            fields[name] = _fill_in(fields[name], field) if name in fields else field
    return tuple(fields.values())


def _fill_in(field: Field, other: Field) -> Field:
    return replace(field, type=field.type or other.type, description=field.description or other.description)
