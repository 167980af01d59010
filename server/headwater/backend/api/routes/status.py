"""The routes that report the server's status, and whether its data has changed."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from headwater import __version__
from headwater.backend.api.completeness import incomplete_reason
from headwater.backend.api.routing import RequestContext, Routes
from headwater.backend.query.paging import slice_page
from headwater.backend.query.pending_work import PendingWork, pending_work
from headwater.backend.store import queries
from headwater.backend.store.status import Counts, read_status, wait_for_stored_input
from headwater.model.actors import ANY_ROLE, READERS, Role
from headwater.model.documents import Page, Paging

routes = Routes()


class StatusQuery(Struct, frozen=True):
    wait: Annotated[float, Meta(ge=0, le=120)] | None = None  # in seconds


class Status(Struct):
    version: str
    pending: int
    counts: Counts
    role: Role  # the role of the caller's API key
    pruned_before: datetime | None  # events and statements dated before this time are refused
    failed_work: int  # how many pieces of work have been set aside; `pending` does not count them
    incomplete: str | None  # why the graph is incomplete, or null if it is whole
    up_to_date: bool  # none of the input that was stored before this request is still pending


@routes.add("GET", "/status", ANY_ROLE)
async def get_status(context: RequestContext, query: StatusQuery) -> Status:
    """Get the server's counts and the amount of pending work.

    When `pending` and `failed_work` are 0, every read reflects every accepted write. A busy server may always have
    pending work, so `wait` holds the answer for up to that many seconds, until the input stored so far is applied.
    """
    database = context.services.database
    has_caught_up = query.wait is not None and await wait_for_stored_input(database, query.wait)
    async with database.connect() as db:
        status = await read_status(db)
        pending = status.pending or await queries.summaries.count_pending(db)
    incomplete_reason.set(status.incomplete)
    return Status(
        version=__version__,
        pending=pending,
        counts=status.counts,
        role=context.actor.role,
        pruned_before=status.pruned_before,
        failed_work=status.failed_work,
        incomplete=status.incomplete,
        up_to_date=has_caught_up or not status.pending,
    )


@routes.add("GET", "/pending-work", READERS)
async def list_pending_work(context: RequestContext, query: Paging) -> Page[PendingWork]:
    """List the kinds of work that make up `pending` in the status, with the amount of each."""
    async with context.services.database.connect() as db:
        return Page(*slice_page(await pending_work(db), query))


class Revision(Struct):
    graph: str  # changes with assets, connections, gaps and people's edits, but not when a run only repeats
    data: str  # changes whenever anything is stored, and may also change when nothing was


@routes.add("GET", "/revision", ANY_ROLE)
async def get_revision(context: RequestContext) -> Revision:
    """Get two opaque texts that change when the server's data does. Poll this to learn when to read again."""
    async with context.services.database.connect() as db:
        ((graph, data),) = await queries.graph_stats.change_tokens(db)
    return Revision(graph, data)
