"""Read back stored OpenLineage events, and the latest refusals."""

from datetime import datetime
from operator import itemgetter
from typing import Any, Literal

from msgspec import Struct

from headwater.backend.query.paging import Bigint, Moment, decode_cursor, split_page
from headwater.backend.query.runs import parse_run_id
from headwater.backend.query.visible_facets import visible_event
from headwater.backend.store import contents, queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.encoding import decompress
from headwater.model.actors import ADMINS, Role
from headwater.model.documents import Paging
from headwater_parsers.openlineage.event import join_event

_MAX_PAGE_BYTES = 32 * 2**20  # a page ends early once its events exceed this


class EventQuery(Paging, frozen=True, kw_only=True):
    """A page of events, optionally those of one run."""

    run: str | None = None
    order: Literal["time", "arrival"] = "time"  # by the events' own times, or by when the server got them


class StoredEvent(Struct):
    """An OpenLineage event that the server accepted."""

    time: datetime
    run: str | None  # Headwater's id for the run; null for a job event or dataset event
    key: str | None  # the name of the API key that sent it
    event: dict[str, Any]
    arrived_at: datetime | None  # null if an earlier release stored it


class Refusal(Struct):
    """An event that the server refused, and why."""

    time: datetime
    reason: str
    job: str | None
    key: str | None  # the name of the API key that sent it
    count: int  # requests that are refused for their key or its role are listed once, with the time of the latest


class EventPage(Struct):
    """One page of events, newest first."""

    items: list[StoredEvent]
    next: str | None
    refusals: list[Refusal]  # on the first page only


async def list_events(db: DbConnection, query: EventQuery, role: Role) -> EventPage:
    """Return one page of events, each joined from its content and its envelope. Only an admin sees all of each."""
    rows = await _read_page(db, query)
    bodies: dict[bytes, bytes] = {}
    items: list[StoredEvent] = []
    page_bytes = 0
    for index, row in enumerate(rows[: query.limit]):
        if row["content"] not in bodies:
            bodies |= await contents.fetch(db, {later["content"] for later in rows[index : index + 20]} - bodies.keys())
        content, envelope = bodies[row["content"]], decompress(row["envelope"])
        run = row["subject"].hex() if row["subject"] != row["content"] else None
        event = join_event(content, envelope)
        items.append(
            StoredEvent(
                row["time"], run, row["key"], event if role in ADMINS else visible_event(event), row["arrived_at"]
            )
        )
        if (page_bytes := page_bytes + len(content) + len(envelope)) > _MAX_PAGE_BYTES:
            break
    _, next_cursor = split_page(rows, len(items) or 1, itemgetter("arrived_at", "time", "hash"))
    refusals = [] if query.cursor or query.run else await queries.refusals.list_latest(db, limit=query.limit)
    return EventPage(items, next_cursor, [Refusal(*row) for row in refusals])


async def _read_page(db: DbConnection, query: EventQuery) -> list[Row]:
    """Return one row more than the page holds. In order of arrival, the events whose arrival is unknown come last."""
    start: tuple[datetime | None, datetime | None, int | None]
    start = decode_cursor(query.cursor, tuple[Moment | None, Moment, Bigint], (None, None, None))
    arrival, time, hash_ = start
    run_key, by_arrival = parse_run_id(query.run) if query.run else None, query.order == "arrival"
    rows: list[Row] = []
    if by_arrival and (arrival or not query.cursor):
        rows = await queries.events.list_arrivals(
            db, before_arrival=arrival, before_time=time, before_hash=hash_, run_key=run_key, limit=query.limit + 1
        )
        time = hash_ = None
    if (room := query.limit + 1 - len(rows)) > 0:
        rows += await queries.events.list_page(
            db, before_time=time, before_hash=hash_, run_key=run_key, without_arrival=by_arrival, limit=room
        )
    return rows
