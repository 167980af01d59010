"""Give an asset's fields the tags and descriptions that sources and people have given them."""

from collections.abc import Iterator

from msgspec.structs import replace

from headwater.backend.compute.asset_claims import AssetClaims, FieldLists
from headwater.backend.compute.dropped_tags import facet_fields, tags_of_dropped_columns
from headwater.backend.store.asset_details import FieldTag, decode_field_edit
from headwater.model.tags import tag_matches
from headwater_parsers.claims import Field
from headwater_parsers.member_paths import member_within, without_indexes
from headwater_parsers.names import replace_nul
from headwater_parsers.platforms import Platform


def tagged_fields(
    asset: AssetClaims,
    fields: tuple[Field, ...],
    namespace: str,
    platform: Platform,
    field_lists: FieldLists,
    *,
    is_complete: bool,
    is_missing: bool,
) -> tuple[tuple[Field, ...], tuple[FieldTag, ...]]:
    """Return the fields with their tags and descriptions, and every tag and stop, including those of unlisted members.

    Tags add up, so that no source or person can hide another's by accident. Only a stop removes one.
    """
    stated = list(_stated_fields(asset, namespace, field_lists))
    if is_complete or is_missing:
        stated += tags_of_dropped_columns(asset, fields, namespace, field_lists, is_missing)
    edits = sorted(asset.live_claims("field_edit"), key=lambda claim: (claim.last_seen, claim.identity))
    if not (stated or edits or any(field.tags for field in fields)):
        return fields, ()
    exact = {field.name for field in fields}
    by_fold = {platform.fold_field(field.name): field.name for field in reversed(fields)}

    def spell(name: str) -> str:
        if name in exact:
            return name
        name = without_indexes(name)
        column, dot, member = name.partition(".")
        column = by_fold.get(platform.fold_field(column)) or platform.in_display_case(column)
        return by_fold.get(platform.fold_field(name)) or column + dot + member

    descriptions = {field.name: field.description for field in fields if field.description}
    tags: dict[tuple[str, str], FieldTag] = {}
    stops: dict[tuple[str, str], FieldTag] = {}
    for field in stated:
        name = spell(field.name)
        if field.description:
            descriptions.setdefault(name, field.description)
        for tag in map(replace_nul, field.tags):
            tags.setdefault((name, tag.lower()), FieldTag(name, tag))
    for edit in (decode_field_edit(claim.value or "") for claim in edits):
        name = spell(edit.field)
        if edit.description is not None:
            descriptions[name] = edit.description
        tags |= {(name, tag.lower()): FieldTag(name, tag, added=True) for tag in edit.tags}
        if edit.stopped_tag:
            stops[name, edit.stopped_tag.lower()] = FieldTag(name, edit.stopped_tag, True, edit.reason, edit.stopped_by)

    shown: dict[str, tuple[str, ...]] = {}
    for one in tags.values():
        if not any(
            member_within(one.field, s.field) is not None and tag_matches(s.tag, one.tag) for s in stops.values()
        ):
            shown[one.field] = (*shown.get(one.field, ()), one.tag)
    fields = tuple(replace(f, tags=shown.get(f.name, ()), description=descriptions.get(f.name)) for f in fields)
    return fields, (*tags.values(), *stops.values())


def _stated_fields(asset: AssetClaims, namespace: str, field_lists: FieldLists) -> Iterator[Field]:
    """Yield the fields that current declarations describe, and those that each job's latest tags facet names."""
    lists = {(c.key != "fields:inventory", c.fields) for c in asset.claims if c.fields and c.live and not c.observed}
    for _, key in sorted(lists):
        yield from (field for field in field_lists[key] if field.tags or field.description)
    facets = sorted(asset.live_claims("field_tags"), key=lambda claim: (claim.last_seen, claim.identity))
    for value in sorted({claim.origin: claim.value or "[]" for claim in facets}.values()):
        yield from facet_fields(value, namespace)
