"""Routes for manual edits, by which people add the lineage and properties that no system reports.

Each edit is stored as a declaration, and is applied to the graph by the same code as any other declaration.
"""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from headwater.backend.api.connection_ends import ConnectionEnd, find_unknown_field, ref_of_asset_id, resolve_end
from headwater.backend.api.dataset_scopes import check_asset, check_dataset
from headwater.backend.api.field_edits import FieldPatches, Labels, field_edits
from headwater.backend.api.routing import RequestContext, Routes
from headwater.backend.ingest.declarations import EntriesByPublisher, supersede
from headwater.backend.ingest.validation import check_field_pairs
from headwater.backend.query.assets import asset_in_full, assets_named, resolve_asset_id
from headwater.backend.query.connections import (
    connection_not_found,
    connections_by_pair,
    resolve_connection_id,
)
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.incoming_evidence import connection_id
from headwater.backend.store import contents, queries
from headwater.backend.store.audit import audit
from headwater.backend.store.contents import decode_entry
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import digest_of
from headwater.backend.store.input_refs import EntryInput, decode_input_ref
from headwater.backend.store.migrate import lock_graph
from headwater.backend.store.queries.declarations import Publisher
from headwater.model.actors import EDITORS, Actor
from headwater.model.documents import AssetInFull, Connection
from headwater.model.errors import Conflict, Invalid, Overloaded
from headwater_parsers.credentials import scrub_json, without_credentials
from headwater_parsers.entries import ConnectionEntry, Entry, PropertyEntry
from headwater_parsers.inputs import FieldPair, Name, StatedConnection, Tier
from headwater_parsers.names import normalise

routes = Routes()
_RECENT_INPUT_SECONDS, _RECENT_INPUT_TASKS = 2, 20


class ManualConnection(Struct, frozen=True):
    upstream: ConnectionEnd
    downstream: ConnectionEnd
    fields: tuple[FieldPair, ...] = ()
    note: Annotated[str, Meta(max_length=10_000)] | None = None


class ManualSelector(Struct, frozen=True, forbid_unknown_fields=True):
    """Selects manual evidence. A misspelt or blank parameter is refused, or it would select every field."""

    upstream_field: Name | None = None
    downstream_field: str | None = None
    created_by: Name | None = None  # whose evidence to retire, if it is not the caller's own


class AssetChange(Struct, frozen=True, forbid_unknown_fields=True):
    """The properties to set. Null removes the manual value, so that the value from other sources shows again."""

    tier: Tier | UnsetType | None = UNSET
    owners: Labels | UnsetType | None = UNSET
    tags: Labels | UnsetType | None = UNSET
    domain: Annotated[str, Meta(max_length=500)] | UnsetType | None = UNSET
    fields: FieldPatches | UnsetType = UNSET  # by the name of a field, or of a member such as `payload.email`


@routes.add("POST", "/connections", EDITORS, 201, checks_scope=True)
async def add_connection(context: RequestContext, body: ManualConnection) -> Connection:
    """Add manual evidence for a connection and for any of its fields. Either end may be an external reference."""
    check_field_pairs(body.fields, "the connection", context.services.limits)
    if body.fields:
        await _wait_for_recent_input(context)
    async with _edit_transaction(context) as db:
        sides = (body.upstream, "upstream"), (body.downstream, "downstream")
        ends = [normalise(await resolve_end(db, end, location, context.services.limits)) for end, location in sides]
        # The fields are checked first, because an asset may list any field that a connection names.
        await lock_graph(db)
        await check_dataset(db, context.actor, ends[1])
        known_ends = [next(iter(await assets_named(db, end)), None) for end in ends]
        if error := await find_unknown_field(db, known_ends, body.fields):
            raise error
        entry = ConnectionEntry(StatedConnection(ends[0], ends[1], body.fields), body.note)
        # The key is a hash of the person and the edit, so loading a file of edits twice adds no duplicate evidence.
        publisher = Publisher(digest_of("connection", context.actor.name, entry), "manual", context.actor.name)
        await _apply_edits(context, db, {publisher: [without_credentials(entry)]})
        assets_by_end = [await assets_named(db, end) for end in ends]
        if not all(assets_by_end):
            raise Conflict("an exclusion matches one of the two ends", api_advice="GET /api/v1/exclusions lists them")
        pair = assets_by_end[0][0], assets_by_end[1][0]
        if pair[0] == pair[1] and not any(
            f.downstream and f.downstream.lower() != f.upstream.lower() for f in body.fields
        ):
            raise Invalid(
                "upstream and downstream are one asset, so `fields` must connect one of its fields to another",
                message="both ends are one asset, so the connection must lead from one of its fields to another",
            )
        connection = (await connections_by_pair(db, [pair], EvidenceFilter(), fields=True)).get(pair)
        if connection is None:
            raise Conflict("this connection is excluded", api_advice="undo that with DELETE /api/v1/exclusions/ID")
        await audit(db, context.actor, "connection.add", connection.id, without_credentials(entry))
        return connection


@routes.add("DELETE", "/connections/{id}", EDITORS, 204, checks_scope=True)
async def delete_connection(context: RequestContext, id: str, query: ManualSelector) -> None:
    """Retire one person's manual evidence of a connection or of one field connection. All other evidence stays."""
    async with _edit_transaction(context) as db:
        await _lock_applied_edits(db)
        pair = await resolve_connection_id(db, id)
        await check_asset(db, context.actor, pair[1])
        remainders: dict[Publisher, list[Entry]] = {}
        for publisher_key, person, input_ref in await queries.connections.manual_evidence(
            db, upstream=pair[0], downstream=pair[1]
        ):
            entry = await _fetch_connection_entry(db, input_ref)
            if (remainder := _without_selected(entry, query)) != [entry]:
                remainders[Publisher(publisher_key, "manual", person)] = remainder
        subject = "this field connection" if _selects_field(query) else "this connection"
        if not remainders:
            connection = (await connections_by_pair(db, [pair], EvidenceFilter(), fields=False)).get(pair)
            if connection is None:
                raise connection_not_found(id)
            sources = ", ".join(f"{source.type} {source.name!r}" for source in connection.sources[:10])
            raise Conflict(f"{subject} has no manual evidence; its sources are {sources}. If it is wrong, exclude it")
        author = _choose_author({publisher.name for publisher in remainders}, query, context.actor, subject)
        changes = {publisher: entries for publisher, entries in remainders.items() if publisher.name == author}
        upstream, downstream = [await ref_of_asset_id(db, str(end)) for end in pair]
        await _apply_edits(context, db, changes)
        detail = {"upstream": upstream, "downstream": downstream, **msgspec.to_builtins(query), "created_by": author}
        await audit(db, context.actor, "connection.delete", connection_id(pair), detail)


@routes.add("PATCH", "/assets/{id}", EDITORS, checks_scope=True)
async def change_asset(context: RequestContext, id: str, body: AssetChange) -> AssetInFull:
    """Set an asset's tier, owners, tags or domain. A value that a person sets overrides what a source declares.

    `fields` gives fields tags and descriptions, and stops tags at them. A field keeps the tags that its sources give.
    """
    values = msgspec.to_builtins(body)
    if fields := values.pop("fields", {}):
        await _wait_for_recent_input(context)
    async with _edit_transaction(context) as db:
        await _lock_applied_edits(db)
        asset = await resolve_asset_id(db, id)
        ref = await ref_of_asset_id(db, id)
        await check_dataset(db, context.actor, ref)
        earlier_edits = await queries.claims.manual_properties(db, asset=asset, keys=list(values))
        changes: dict[Publisher, Sequence[Entry]] = {
            Publisher(publisher_key, "manual", person): [] for publisher_key, person in earlier_edits
        }
        for key, value in values.items():
            if value is not None:
                changes[Publisher(uuid.uuid4().bytes, "manual", context.actor.name)] = [PropertyEntry(ref, key, value)]
        changes |= await field_edits(db, asset, ref, body.fields or {}, context.actor.name)
        await _apply_edits(context, db, changes)
        if fields:
            values |= scrub_json({"field_changes": [{"field": name, **change} for name, change in fields.items()]})
        await audit(db, context.actor, "asset.change", str(asset), {"asset": ref, **values})
        return await asset_in_full(db, asset)


@asynccontextmanager
async def _edit_transaction(context: RequestContext) -> AsyncIterator[DbConnection]:
    """Hand out a transaction. Once it has committed, the writer brings the SQL views up to date."""
    async with context.services.database.transaction() as db:
        yield db
    context.services.writer.wake()


async def _wait_for_recent_input(context: RequestContext) -> None:
    """Let the writer apply what was sent just before, such as the schema that an edit's fields are checked against.

    An edit does not wait behind a long queue, so it is then checked against the schemas that are in the graph.
    """
    deadline, newest = time.monotonic() + _RECENT_INPUT_SECONDS, None
    while time.monotonic() < deadline:
        async with context.services.database.connect() as db:
            newest = await queries.work_queue.newest_of_few(db, up_to=newest, limit=_RECENT_INPUT_TASKS)
        if newest is None:
            return
        await asyncio.sleep(0.02)


async def _lock_applied_edits(db: DbConnection) -> None:
    """Lock the graph in order to read earlier edits from it. Raise `Overloaded` if a rebuild has yet to apply them."""
    await lock_graph(db)
    if await queries.parse_queue.has_pending_edits(db):
        raise Overloaded("a rebuild has not yet come to people's edits")


async def _apply_edits(context: RequestContext, db: DbConnection, entries: EntriesByPublisher) -> None:
    """Store the edits and apply them to the graph in this transaction, so that the response can show the result."""
    await lock_graph(db)
    tasks = await supersede(db, entries, context.actor.key)
    await context.services.writer.apply_now(db, tasks, [publisher.key for publisher in entries])


async def _fetch_connection_entry(db: DbConnection, encoded_ref: bytes) -> ConnectionEntry:
    input_ref = decode_input_ref(encoded_ref)
    assert isinstance(input_ref, EntryInput)
    entry = decode_entry((await contents.fetch(db, [input_ref.entry]))[input_ref.entry])
    assert isinstance(entry, ConnectionEntry)
    return entry


def _selects_field(selector: ManualSelector) -> bool:
    return selector.upstream_field is not None or selector.downstream_field is not None


def _without_selected(entry: ConnectionEntry, selector: ManualSelector) -> list[Entry]:
    """Return what is left of an edit. One that only added fields goes with its last field."""
    if not _selects_field(selector):
        return []
    selected = (selector.upstream_field or "").lower(), (selector.downstream_field or "").lower()
    fields = entry.connection.fields
    kept = tuple(field for field in fields if (field.upstream.lower(), (field.downstream or "").lower()) != selected)
    return [replace(entry, connection=replace(entry.connection, fields=kept))] if kept or not fields else []


def _choose_author(authors: set[str], selector: ManualSelector, actor: Actor, subject: str) -> str:
    """Decide whose evidence to retire. It is the caller's own unless they name someone else."""
    author = selector.created_by or actor.name
    if author in authors:
        return author
    if selector.created_by is None and actor.role == "admin" and len(authors) == 1:
        return min(authors)
    raise Conflict(
        f"{subject} was added by {', '.join(map(repr, sorted(authors)[:10]))}, not by {author[:200]!r}",
        api_advice="to delete another person's evidence, name them with created_by",
    )
