"""Routes that read the server's status, and its runs, jobs and events."""

from datetime import datetime

from msgspec import Struct

from headwater import __version__
from headwater.actors import EVERYONE, READERS, Role
from headwater.api.routing import Call, Routes
from headwater.questions import events, runs
from headwater.questions.assets import asset_id
from headwater.questions.documents import Page, Paging, Run

routes = Routes()


class Counts(Struct):
    events: int
    runs: int
    assets: int
    connections: int
    gaps: int


class Status(Struct):
    version: str
    pending: int
    counts: Counts
    role: Role  # the caller's
    pruned_before: datetime | None  # earlier events and statements are refused


@routes.add("GET", "/status", EVERYONE)
async def get_status(call: Call) -> Status:
    """Counts, and the work that is pending. At 0, every read reflects every accepted write."""
    async with call.services.database.link() as link:
        ((*counts, pending),) = await link.rows("installation.status")
        pruned_before = await link.value("installation.pruned_before")
    return Status(__version__, pending, Counts(*counts), call.actor.role, pruned_before)


@routes.add("GET", "/runs", READERS)
async def list_runs(call: Call, query: runs.RunQuery) -> Page[Run]:
    """List runs, newest first."""
    async with call.services.database.snapshot() as link:
        return await runs.list_runs(link, query, await asset_id(link, query.asset) if query.asset else None)


@routes.add("GET", "/assets/{id}/writes", READERS)
async def list_writes(call: Call, id: str, query: Paging) -> Page[Run]:
    """List the runs that wrote an asset, newest first, those that were pruned included."""
    async with call.services.database.snapshot() as link:
        return await runs.list_writes(link, await asset_id(link, id), query)


@routes.add("GET", "/runs/{id}", READERS)
async def get_run(call: Call, id: str) -> runs.RunInFull:
    """One run, with its SQL and the statements of query history that it also reported."""
    async with call.services.database.snapshot() as link:
        return await runs.run_in_full(link, id)


@routes.add("GET", "/jobs", READERS)
async def list_jobs(call: Call, query: runs.JobQuery) -> Page[runs.Job]:
    """List the jobs that have run, the most recently heard from first."""
    async with call.services.database.snapshot() as link:
        return await runs.list_jobs(link, query)


@routes.add("GET", "/events", READERS)
async def list_events(call: Call, query: events.EventQuery) -> events.EventPage:
    """List stored events, newest first and less credentials, with the latest refusals and their reasons."""
    async with call.services.database.snapshot() as link:
        return await events.list_events(link, query)
