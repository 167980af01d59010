"""Give an asset's fields the tags and descriptions that sources and people have given them."""

from collections.abc import Iterable, Iterator, Sequence

import orjson
from msgspec.structs import replace

from headwater.backend.compute.asset_claims import AssetClaims, ClaimAggregate, FieldLists
from headwater.backend.store.asset_details import FieldTag, decode_field_edit
from headwater.model.tags import tag_matches
from headwater_parsers.claims import Field
from headwater_parsers.member_paths import member_within, without_indexes
from headwater_parsers.names import normalise_field, replace_nul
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
        stated += _last_tags_of_dropped_columns(asset, fields, namespace, field_lists, is_missing)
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
        yield from _facet_fields(value, namespace)


def _last_tags_of_dropped_columns(
    asset: AssetClaims, fields: Sequence[Field], namespace: str, field_lists: FieldLists, is_missing: bool
) -> Iterator[Field]:
    """Yield each dropped column as each source last described it, because its copies still hold its values.

    Dropping the whole table retires its declarations too. It ends no facet, as each job's last one stays in force.
    """
    claims = [c for c in asset.claims if c.key == "field_tags" or (c.fields and not c.observed)]
    if not any(claim.key == "field_tags" or not claim.live for claim in claims):
        return
    whole_lists = {c.fields for c in asset.claims if c.fields and c.notes.complete and c.key != "fields:mention"}
    ever = {_column(field) for key in whole_lists for field in field_lists[key]}
    removed = ever - set(map(_column, fields))
    if not (removed or is_missing):
        return
    last_claims: dict[tuple[str, bytes | None, str], ClaimAggregate] = {}  # by source and column
    for claim in sorted(claims, key=lambda claim: (claim.last_seen, claim.identity), reverse=True):
        dropped = ever if is_missing and claim.fields else removed
        for field in field_lists[claim.fields] if claim.fields else _facet_fields(claim.value or "[]", namespace):
            if (column := _column(field)) in dropped:
                is_last = last_claims.setdefault((claim.source, claim.origin, column), claim) is claim
                if is_last and field.tags:
                    yield Field(field.name, tags=field.tags)


def _facet_fields(value: str, namespace: str) -> Iterable[Field]:
    return (Field(normalise_field(namespace, name), tags=(tag,)) for name, tag in orjson.loads(value))


def _column(field: Field) -> str:
    return field.name.lower().partition(".")[0]
