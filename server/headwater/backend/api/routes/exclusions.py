"""Routes that add, list and undo exclusions. An exclusion tells Headwater to derive the graph without something."""

import difflib
import re
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from headwater.backend.api.connection_ends import find_unknown_field
from headwater.backend.api.dataset_scopes import check_asset, check_dataset, check_dataset_pattern
from headwater.backend.api.routing import RequestContext, Routes
from headwater.backend.ingest.aliases import refuse_if_joined_by_person
from headwater.backend.ingest.scopes import outside_scope
from headwater.backend.ingest.validation import check_ref
from headwater.backend.query.connections import (
    connection_not_found,
    connections_by_pair,
    resolve_connection_id,
)
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.gaps import gap_by_id
from headwater.backend.query.paging import decode_cursor, split_page
from headwater.backend.store import queries, tasks
from headwater.backend.store.audit import audit
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_exclusions
from headwater.model.actors import EDITORS, READERS, Actor
from headwater.model.documents import Connection, Page, Paging
from headwater.model.errors import Invalid, NotFound
from headwater.model.exclusions import StoredExclusion
from headwater_parsers.claims import Ref
from headwater_parsers.credentials import without_credentials
from headwater_parsers.inputs import FieldPair

routes = Routes()
_KINDS = ("connection", "gap", "alias", "datasets", "jobs", "fold", "job_fold")


class NewExclusion(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """An exclusion to add: a reason, and exactly one of `connection`, `gap` and the keys that take a name."""

    reason: Annotated[str, Meta(min_length=1, max_length=10_000)]
    connection: str | None = None
    upstream_field: str | None = None
    downstream_field: str | None = None
    gap: str | None = None
    alias: Ref | None = None
    datasets: Ref | None = None  # glob patterns
    jobs: Ref | None = None
    fold: Ref | None = None  # glob patterns of paths that are not to be folded
    job_fold: Ref | None = None


class Exclusion(NewExclusion, frozen=True, kw_only=True):
    """An exclusion that is in force."""

    id: str
    created_by: str
    created_at: datetime


@routes.add("GET", "/exclusions", READERS)
async def list_exclusions(context: RequestContext, query: Paging) -> Page[Exclusion]:
    """List the exclusions in force, oldest first."""
    after_id = decode_cursor(query.cursor, int, 0)
    async with context.services.database.connect() as db:
        remaining = [exclusion for exclusion in (await load_exclusions(db)).all if exclusion.id > after_id]
    exclusions, next_cursor = split_page(remaining, query.limit, lambda exclusion: exclusion.id)
    return Page(list(map(_to_document, exclusions)), next_cursor)


@routes.add("POST", "/exclusions", EDITORS, 201, checks_scope=True)
async def add_exclusion(context: RequestContext, body: NewExclusion) -> Exclusion:
    """Exclude a connection, field connection, gap or alias, or the datasets, jobs or folds that match a pattern."""
    body = without_credentials(body)
    if not body.reason.strip():
        raise Invalid("reason: say why this is excluded", field="reason")
    kinds = [kind for kind in _KINDS if getattr(body, kind) is not None]
    if len(kinds) != 1:
        raise Invalid(f"give exactly one of {', '.join(_KINDS)}; this has {' and '.join(kinds) or 'none'}")
    if (body.upstream_field or body.downstream_field) and not (body.connection and body.upstream_field):
        raise Invalid("a field connection takes connection and upstream_field, and downstream_field if it has one")
    if ref := body.alias or body.datasets or body.jobs or body.fold or body.job_fold:
        check_ref(ref, kinds[0], context.services.limits)
    async with context.services.database.snapshot() as db:
        ends = await _find_connection_ends(db, body) if body.connection is not None else (None, None)
        gap = await _find_gap_key(db, body.gap) if body.gap is not None else None
    async with context.services.database.transaction() as db:
        new_id = await queries.exclusions.add(
            db,
            kind=kinds[0],
            upstream=ends[0],
            downstream=ends[1],
            upstream_field=body.upstream_field,
            downstream_field=body.downstream_field,
            gap=gap,
            namespace=ref.namespace if ref else None,
            name=ref.name if ref else None,
            reason=body.reason.strip(),
            created_by=context.actor.name,
        )
        exclusion = await _find_exclusion(db, str(new_id))
        await _check_scope(db, context.actor, exclusion)
        if body.alias:
            await refuse_if_joined_by_person(db, body.alias)
        await _enqueue_update(db, exclusion)
        await audit(db, context.actor, "exclusion.add", str(new_id), body)
    context.services.writer.wake()
    return _to_document(exclusion)


@routes.add("DELETE", "/exclusions/{id}", EDITORS, 204, checks_scope=True)
async def undo_exclusion(context: RequestContext, id: str) -> None:
    """Undo an exclusion. The excluded items return to the graph, because their evidence was never deleted."""
    async with context.services.database.transaction() as db:
        exclusion = await _find_exclusion(db, id)
        await _check_scope(db, context.actor, exclusion)
        await queries.exclusions.delete(db, id=exclusion.id)
        await _enqueue_update(db, exclusion)
        await audit(db, context.actor, "exclusion.undo", id, _to_document(exclusion))
    context.services.writer.wake()


async def _check_scope(db: DbConnection, actor: Actor, exclusion: StoredExclusion) -> None:
    """Raise `Forbidden` unless all that an exclusion hides is within the actor's scope."""
    if not actor.scope:
        return
    ref = Ref(exclusion.namespace or "", exclusion.name or "")
    if exclusion.downstream:
        await check_asset(db, actor, exclusion.downstream)
    elif exclusion.gap:
        subjects = await queries.exclusions.gap_subjects(db, gap=exclusion.gap)
        for asset, namespace in [tuple(row) for row in subjects] or [(None, None)]:
            if asset:
                await check_asset(db, actor, asset)
            elif not (namespace and actor.scope.allows("namespaces", namespace)):
                raise outside_scope(actor, "namespaces", "the gap is about no asset, and its source")
    elif exclusion.kind == "alias":
        await check_dataset(db, actor, ref)
    elif exclusion.kind in ("datasets", "fold"):
        await check_dataset_pattern(db, actor, ref)
    elif not actor.scope.allows_pattern("namespaces", ref.namespace):
        raise outside_scope(actor, "namespaces", f"the namespace {ref.namespace[:300]!r}")


async def _find_connection_ends(db: DbConnection, body: NewExclusion) -> tuple[int, int]:
    """Check that the connection, and the field connection if given, exists. Return the ids of its two ends.

    The ids are those in the request, not those of the assets that they resolve to today. Each id belongs to a name, and
    the exclusion must follow that name through merges and splits.
    """
    connection_id = body.connection or ""
    pair = await resolve_connection_id(db, connection_id)
    connection = (await connections_by_pair(db, [pair], EvidenceFilter(), fields=True)).get(pair)
    if connection is None:
        raise connection_not_found(connection_id)
    field_pair = (body.upstream_field or "").lower(), (body.downstream_field or "").lower()
    if body.upstream_field and field_pair not in {
        (field.upstream.lower(), (field.downstream or "").lower())
        for field in (*(connection.fields or ()), *(connection.row_fields or ()))
    }:
        # The schemas are consulted only now, because a source may report a field that its table does not have.
        unknown = await find_unknown_field(db, pair, [FieldPair(body.upstream_field, body.downstream_field)])
        raise NotFound(str(unknown) if unknown else _describe_nearest(body, connection))
    upstream, downstream = connection_id.split("-")
    return int(upstream), int(downstream)


def _describe_nearest(body: NewExclusion, connection: Connection) -> str:
    """Say that the connection lacks the requested field connection, and suggest those that it has."""

    def describe(upstream: str | None, downstream: str | None) -> str:
        return f"{upstream} to {downstream or 'the whole table'}"[:400]

    wanted = describe(body.upstream_field, body.downstream_field)
    known = {describe(field.upstream, field.downstream) for field in connection.fields or ()}
    nearest = ", ".join(difflib.get_close_matches(wanted, known, cutoff=0))
    advice = f"the nearest are {nearest}" if nearest else "it has no field connections"
    return f"the connection has no field connection from {wanted}; {advice}"


async def _find_gap_key(db: DbConnection, gap_id: str) -> bytes:
    if re.fullmatch("[0-9a-f]{32}", gap_id) and await gap_by_id(db, bytes.fromhex(gap_id)):
        return bytes.fromhex(gap_id)
    raise NotFound(f"no gap has the id {gap_id[:100]!r}")


async def _find_exclusion(db: DbConnection, exclusion_id: str) -> StoredExclusion:
    for exclusion in (await load_exclusions(db)).all:
        if str(exclusion.id) == exclusion_id:
            return exclusion
    raise NotFound(f"no exclusion has the id {exclusion_id[:100]!r}")


async def _enqueue_update(db: DbConnection, exclusion: StoredExclusion) -> None:
    """Queue the task that updates the graph after an exclusion is added or undone."""
    if exclusion.upstream and exclusion.downstream:
        await tasks.enqueue(db, tasks.RefreshConnection(exclusion.upstream, exclusion.downstream))
    elif exclusion.kind == "jobs":
        await tasks.enqueue(db, tasks.Reparse(("openlineage", "scan", "job")))
    elif exclusion.kind in ("fold", "job_fold"):  # a run's names are folded before its template is chosen
        await tasks.enqueue(db, tasks.Rebuild())
    else:
        await tasks.enqueue(db, tasks.RecountGaps() if exclusion.kind == "gap" else tasks.ResolveNames())


def _to_document(exclusion: StoredExclusion) -> Exclusion:
    ref = Ref(exclusion.namespace or "", exclusion.name or "")
    return Exclusion(
        id=str(exclusion.id),
        reason=exclusion.reason,
        created_by=exclusion.created_by,
        created_at=exclusion.created_at,
        connection=f"{exclusion.upstream}-{exclusion.downstream}" if exclusion.kind == "connection" else None,
        upstream_field=exclusion.upstream_field,
        downstream_field=exclusion.downstream_field,
        gap=exclusion.gap.hex() if exclusion.gap else None,
        alias=ref if exclusion.kind == "alias" else None,
        datasets=ref if exclusion.kind == "datasets" else None,
        jobs=ref if exclusion.kind == "jobs" else None,
        fold=ref if exclusion.kind == "fold" else None,
        job_fold=ref if exclusion.kind == "job_fold" else None,
    )
