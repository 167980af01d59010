"""Turn one entry of a declaration into claims.

A declaration is an inventory, a publication, a person's edit, or a job or dataset event. It is stored as a list of
entries, each of which describes one container, definition, asset, connection, gap or property.
"""

import re
from collections.abc import Iterator
from typing import Any

import orjson
from msgspec import Struct
from msgspec.structs import replace

from headwater_parsers.bi.addresses import address_from_url
from headwater_parsers.bi.bi_inputs import claims_of_bi_inputs
from headwater_parsers.claims import Claim, Field, Fields, Flow, Gap, Property, PropertyKey, Ref, Same, definition_claim
from headwater_parsers.credentials import scrub_sql, without_credentials
from headwater_parsers.dbt.model_claims import claims_outside_sql
from headwater_parsers.inputs import PublishedAsset, StatedConnection, StatedGap
from headwater_parsers.lineage import (
    defaults_of_table,
    fill_gaps,
    is_within_table,
    may_hide_tables,
    routine_claims,
    stated_flow,
    stated_gap,
    view_claim,
    view_write_claims,
)
from headwater_parsers.names import fold_ref, normalise
from headwater_parsers.openlineage.event import scrub_content
from headwater_parsers.openlineage.static import read_static
from headwater_parsers.parse_context import ParseContext
from headwater_parsers.platforms import UNKNOWN_PLATFORM, platform_of, platform_of_dialect
from headwater_parsers.sql.lexical import constants_of, summarise
from headwater_parsers.sql.script import Script, ScriptStep

_STAR = re.compile(r"(?:select|[,.])\s*\*", re.IGNORECASE)  # SQL that has one needs the columns of its inputs
_CONTAINER_PROPERTIES: tuple[PropertyKey, ...] = ("type", "description", "owners", "tags")


class _BaseEntry(Struct, frozen=True, tag_field="entry", omit_defaults=True):
    """Entries are stored by their hash. Defaults are omitted, so that adding a field changes no existing hash."""


class ColumnsEntry(_BaseEntry, frozen=True, tag="columns"):
    """A container that an inventory lists, with its fields."""

    ref: Ref
    type: str | None
    fields: tuple[Field, ...]
    location: Ref | None = None
    description: str | None = None
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()


class DefinitionEntry(_BaseEntry, frozen=True, tag="definition"):
    """The SQL of a view that an inventory lists, or of a computed container."""

    ref: Ref
    type: str | None
    sql: str
    computed: bool = False


class RoutineEntry(_BaseEntry, frozen=True, tag="routine"):
    """The CREATE statement of a procedure, function, package, trigger, task or pipe."""

    ref: Ref
    sql: str


class AssetEntry(_BaseEntry, frozen=True, tag="asset"):
    """An asset of a publication."""

    asset: PublishedAsset


class ConnectionEntry(_BaseEntry, frozen=True, tag="connection"):
    """A connection that a publication states or a person added."""

    connection: StatedConnection
    note: str | None = None


class GapEntry(_BaseEntry, frozen=True, tag="gap"):
    """A gap that an inventory or a publication states."""

    gap: StatedGap


class PropertyEntry(_BaseEntry, frozen=True, tag="property"):
    """One property of an asset, such as its tier or owners."""

    ref: Ref
    key: PropertyKey
    value: Any


class EventEntry(_BaseEntry, frozen=True, tag="event"):
    """A job event, or one facet of a dataset event."""

    content: bytes


Entry = (
    ColumnsEntry | DefinitionEntry | RoutineEntry | AssetEntry | ConnectionEntry | GapEntry | PropertyEntry | EventEntry
)


def scrub_entry(entry: Entry) -> Entry:
    """Return a stored entry as it would be stored if it arrived today."""
    match entry:
        case DefinitionEntry() | RoutineEntry():
            return replace(entry, sql=scrub_sql(entry.sql, platform_of(entry.ref.namespace).dialect))
        case EventEntry(content):
            return EventEntry(scrub_content(content))
        case PropertyEntry():
            return entry
        case _:
            return without_credentials(entry)


def read_entry(entry: Entry, context: ParseContext) -> list[Claim]:
    """Return the claims that an entry makes. Raises `MissingContext` if `context` lacks something that is needed."""
    context.is_declaration = True
    match entry:
        case ColumnsEntry(ref, _, fields, location):
            listed: list[Claim] = [Property(ref, "listed")]
            listed += [Property(ref, key, value) for key in _CONTAINER_PROPERTIES if (value := getattr(entry, key))]
            listed += [Same(ref, location, is_location=True)] if location else []
            return [*listed, Fields(ref, fields, "inventory")] if fields else listed
        case DefinitionEntry(ref, _, sql, computed=True):
            return [Property(ref, "listed"), Property(ref, "type", "computed"), *_computed_claims(ref, sql, context)]
        case DefinitionEntry(ref, kind, sql):
            claims = [Property(ref, "listed"), Property(ref, "type", kind or "view")]
            return [*claims, *_definition_claims(ref, _definition_script(ref, sql, None), (), context, listed=True)]
        case RoutineEntry(ref, sql):
            analysis = context.analyse(_definition_script(ref, sql, None))
            # A routine that only reads a table gives no lineage. The lookup lists it among the table's usages.
            context.facts_about((*analysis.read, *analysis.written))
            return [*analysis.flows, *analysis.gaps, *routine_claims(analysis), *view_write_claims(analysis)]
        case AssetEntry(asset):
            return list(_published_asset_claims(asset, context))
        case ConnectionEntry(connection):
            return [stated_flow(connection)]
        case GapEntry(gap):
            return [stated_gap(gap)]
        case PropertyEntry(ref, key, value):
            return [Property(ref, key, value)]
        case EventEntry(content):
            return read_static(orjson.loads(content), context)
    raise TypeError(f"{type(entry).__name__} is no entry")


def _definition_script(ref: Ref, sql: str, dialect: str | None) -> Script:
    platform, defaults = platform_of(ref.namespace), defaults_of_table(ref)
    if platform.scheme in ("postgres", "redshift") and defaults.schema not in (None, "public"):
        # Postgres prints a definition without the schema names that were on the reading session's search_path.
        defaults = replace(defaults, search_path=(str(defaults.schema), "public"))
    return Script((ScriptStep(sql, defaults),), platform_of_dialect(dialect).dialect or platform.dialect, ref.namespace)


def _computed_claims(ref: Ref, sql: str, context: ParseContext) -> Iterator[Claim]:
    """Unlike a view, a computed container may read other systems. They are identified by their database names."""
    script = replace(_definition_script(ref, sql, None), target=ref)
    candidates_by_table = {table: context.in_other_systems(normalise(table)) for table in context.analyse(script).read}
    for table, candidates in candidates_by_table.items():
        if len(candidates) > 1:
            detail = f"{table.name} may be in {' or '.join(other.namespace for other in candidates)}."
            yield Gap("ambiguous_table", detail, "Add the connection from the right one by hand.", ref)
    datasets = tuple((candidates[0],) for candidates in candidates_by_table.values() if len(candidates) == 1)
    yield from _definition_claims(ref, replace(script, datasets=datasets), (), context, listed=False)


def _definition_claims(
    ref: Ref, script: Script, inputs: tuple[Ref, ...], context: ParseContext, *, listed: bool
) -> Iterator[Claim]:
    """Analyse the SQL that defines `ref`.

    Whatever the SQL writes is taken to be `ref`, because the text of a renamed view keeps its old name.
    """
    script = replace(script, target=ref, is_stored_definition=listed)
    expected = inputs if _STAR.search(script.steps[0].sql) else ()
    analysis = context.analyse(script, expected)
    selected_names = [field.name.lower() for fields in analysis.created for field in fields.fields]
    inventory_fields = context.inventoried_fields(context.facts_about([ref])[ref]) if listed else ()
    inventory_names = {name.lower() for name in inventory_fields}
    if len(inventory_fields) == len(selected_names) and inventory_names != set(selected_names):
        analysis = context.analyse(replace(script, target_fields=inventory_fields))
    flows = [
        replace(flow, upstream=ref if is_within_table(flow) else flow.upstream, downstream=ref)
        for flow in analysis.flows
    ]
    # The view's `*` was expanded before its source table gained more columns.
    if inventory_names and inventory_names < set(selected_names):
        flows = [
            replace(
                flow,
                fields=tuple(f for f in flow.fields if not f.downstream or f.downstream.lower() in inventory_names),
            )
            for flow in flows
        ]
    gaps = [replace(gap, ref=ref) for gap in analysis.gaps]
    if not (analysis.written or analysis.created or flows or gaps):
        gaps = [Gap("unsupported_sql", "The definition is neither a SELECT nor a CREATE.", "Send its whole text.", ref)]
    yield from flows
    yield from gaps
    yield from (replace(fields, ref=ref) for fields in analysis.created[:1])
    yield from (view_claim(replace(view, ref=ref)) for view in analysis.views[:1])
    if may_hide_tables(gaps):
        yield from fill_gaps(flows, (Flow(upstream, ref) for upstream in inputs), tables=True)
    else:
        summary = summarise(sql := script.steps[0].sql, script.dialect)
        version = f"{summary.fingerprint.hex()} {constants_of(sql, script.dialect, summary).undated}"
        yield definition_claim(ref, "table", fields=not gaps, definition=version)


def _published_asset_claims(asset: PublishedAsset, context: ParseContext) -> Iterator[Claim]:
    ref = Ref(asset.namespace, asset.name)
    if asset.stands_for is not None:
        yield Property(ref, "stands_for")
        yield from (
            Property(ref, "stands_for", other=other) for other in asset.stands_for if fold_ref(other) != fold_ref(ref)
        )
        return
    yield Property(ref, "declared")
    keys: tuple[PropertyKey, ...] = ("type", "description", "owners", "tags", "tier", "domain", "url", "hierarchy")
    yield from (Property(ref, key, value) for key in keys if (value := getattr(asset, key)))
    if asset.fields:
        yield Fields(ref, asset.fields, "catalog" if asset.fields_complete else "schema", asset.fields_complete)
    address = address_from_url(asset.url) if asset.url and platform_of(asset.namespace) is UNKNOWN_PLATFORM else None
    yield from (Same(ref, other) for other in (address, *asset.aliases) if other)
    if asset.built_on:
        yield Property(ref, "built_on", other=asset.built_on)
    yield from claims_of_bi_inputs(ref, asset.readings, context)
    if asset.definition:
        script = _definition_script(ref, asset.definition, asset.dialect)
        claims = list(_definition_claims(ref, script, asset.inputs, context, listed=False))
    else:
        claims = [Flow(upstream, ref) for upstream in asset.inputs]
    yield from claims
    if asset.build:
        yield from claims_outside_sql(asset, asset.build, claims)
