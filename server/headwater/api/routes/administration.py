"""Routes for keys, the audit trail and rebuilding."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from headwater.actors import ADMINS, READERS, Role
from headwater.api.routing import Call, Routes
from headwater.derive.writer import start_rebuild
from headwater.ingest import keys
from headwater.ingest.declarations import without_credentials
from headwater.ingest.purge import Erased, Purge, erase, sweep_contents
from headwater.ingest.retention import Retention, start_prune
from headwater.questions.documents import Page, Paging
from headwater.questions.paging import Bigint, Offset, cursor_at, cut, position
from headwater.store.audit import audit
from headwater.store.tasks import Prune, queue

routes = Routes()


class KeyRequest(Struct, frozen=True):
    name: Annotated[str, Meta(min_length=1, max_length=200)]
    role: Role


class Started(Struct):
    status: Literal["started"]


class AuditQuery(Paging, frozen=True, kw_only=True):
    since: datetime | None = None
    until: datetime | None = None
    actor: str | None = None


class AuditEntry(Struct):
    time: datetime
    actor: str  # the name of the key
    action: str
    subject: str
    detail: dict[str, Any]


@routes.add("GET", "/keys", ADMINS)
async def list_keys(call: Call, query: Paging) -> Page[keys.Key]:
    """List API keys, revoked ones too, oldest first."""
    start = position(query.cursor, Offset, 0)
    async with call.services.database.link() as link:
        found = await keys.list_keys(link)
    end = start + query.limit
    return Page(found[start:end], cursor_at(end) if len(found) > end else None)


@routes.add("POST", "/keys", ADMINS, 201)
async def create_key(call: Call, body: KeyRequest) -> keys.NewKey:
    """Make an API key, which is shown this once. From the first one on, every request needs a key."""
    async with call.services.database.transaction() as link:
        made = await keys.create_key(link, body.name, body.role, call.actor)
    call.services.keyring.forget()
    return made


@routes.add("DELETE", "/keys/{name:path}", ADMINS, 204)
async def revoke_key(call: Call, name: str) -> None:
    """Revoke an API key. Every server refuses it within a second."""
    async with call.services.database.transaction() as link:
        await keys.revoke_key(link, name, call.actor)
    call.services.keyring.forget()


@routes.add("GET", "/audit", READERS)
async def list_audit(call: Call, query: AuditQuery) -> Page[AuditEntry]:
    """What people and keys changed, with who and when, newest first."""
    start: int | None = position(query.cursor, Bigint, None)
    async with call.services.database.link() as link:
        rows = await link.rows("admin.audit", start, query.since, query.until, query.actor, query.limit + 1)
    rows, after = cut(rows, query.limit, lambda row: row["id"])
    entries = [
        AuditEntry(r["time"], r["actor"], r["action"], r["subject"], msgspec.json.decode(r["detail"])) for r in rows
    ]
    return Page(entries, after)


@routes.add("POST", "/purge", ADMINS)
async def purge(call: Call, body: Purge) -> Erased:
    """Erase stored input for good, and derive the graph again from what is left. `dry_run` only counts."""
    async with call.services.database.transaction(commit=not body.dry_run) as link:
        if not body.dry_run:
            await link.run("work.lock")
            await link.run("purge.lock")
        erased = await erase(link, body)
        if not body.dry_run:
            await link.run("purge.finish")
            await start_rebuild(link, sweep_names=True)
            if pruned_before := await link.value("installation.pruned_before"):
                await queue(link, Prune(pruned_before))  # one that was under way has lost its work
            await sweep_contents(link)
            await audit(link, call.actor, "purge", "input", {"of": without_credentials(body), "erased": erased})
    call.services.writer.wake()
    return erased


@routes.add("POST", "/prune", ADMINS, 202)
async def prune(call: Call, body: Retention) -> Retention:
    """Drop the repeats among older events and statements. The graph stays as it is. It is done when `pending` is 0."""
    async with call.services.database.transaction() as link:
        started = await start_prune(link, body, call.actor)
    call.services.writer.wake()
    return started


@routes.add("POST", "/rebuild", ADMINS, 202)
async def rebuild(call: Call) -> Started:
    """Derive the graph again from stored input, keeping ids and manual work. It is partial until `pending` is 0."""
    async with call.services.database.transaction() as link:
        await start_rebuild(link)
        await audit(link, call.actor, "rebuild", "graph")
    call.services.writer.wake()
    return Started("started")
