"""Store events by group commit: the requests that arrive while one transaction commits share the next."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from cachetools import LRUCache

from headwater.backend.ingest.scopes import outside_scope
from headwater.backend.ingest.validation import check_time, describe_pruned_time
from headwater.backend.store import queries
from headwater.backend.store.database import Database, DatabaseUnavailable
from headwater.backend.store.encoding import compress, digest, encode
from headwater.backend.store.partitions import add_months, months_of
from headwater.backend.store.queries.events import EventRow
from headwater.backend.store.row_keys import event_hash, run_key
from headwater.backend.store.tasks import EventsArrived
from headwater.model.actors import Actor
from headwater.model.errors import Invalid, Overloaded, RequestError
from headwater.model.settings import Limits
from headwater_parsers.openlineage.content_cleaner import ContentCleaner
from headwater_parsers.openlineage.event import EventHeader, split_event

log = logging.getLogger(__name__)

_MAX_WAITING_BYTES = 64 * 2**20
_MAX_GROUP_EVENTS = 2000
_CACHED_CONTENTS = 100_000
# A request fails after this long, plus a millisecond for each event. OpenLineage clients give up after five seconds.
_REQUEST_TIMEOUT_SECONDS = 2.5
_TIMEOUT_CHECK_SECONDS = 0.25
_QUERY_TIMEOUT_SECONDS = 60  # after this long without an answer, the connection is taken to be lost


@dataclass(slots=True)
class PreparedEvent:
    """An event that has been checked and is ready to store."""

    header: EventHeader
    hash: int
    content_hash: bytes  # always that of the cleaned content
    content: bytes
    # False if the hash came from the cache. `content` is then as it was sent, and is cleaned only if it must be stored.
    content_is_clean: bool
    envelope: bytes  # compressed
    api_key: int | None
    scoped_actor: Actor | None = None  # its sender, if that has a scope
    refusal: RequestError | None = None  # set while storing, as for an event that is older than the last prune


@dataclass(slots=True)
class _WaitingRequest:
    events: Sequence[PreparedEvent]
    committed: "asyncio.Future[None]"
    size_bytes: int
    seconds_left: float


class EventIntake:
    """Checks events and commits them in groups. `run` must be running for `store` to return."""

    def __init__(self, database: Database, limits: Limits, on_stored: Callable[[], None]) -> None:
        self._database, self._limits, self._on_stored = database, limits, on_stored
        self._queue: asyncio.Queue[_WaitingRequest] = asyncio.Queue()
        self._unanswered: list[_WaitingRequest] = []
        self._waiting_bytes = 0
        self._cleaner = ContentCleaner(limits.json_depth, limits.name_bytes)
        self._clean_hashes: LRUCache[bytes, bytes] = LRUCache(_CACHED_CONTENTS)  # by the hash of the content as sent
        # The epoch is a random id from the database. It changes after a prune, a purge, a restore or a restart of
        # Postgres, and this server must then forget which contents and partitions it believes are stored.
        self._epoch: UUID | None = None
        self._stored_contents: LRUCache[bytes, bool] = LRUCache(_CACHED_CONTENTS)
        self._partitioned_months: set[tuple[int, int]] = set()
        self._pruned_before: datetime | None = None

    def prepare(self, event: Any, api_key: int | None, now: datetime) -> PreparedEvent:
        """Check one event and make it ready to store. Raises `BadDocument` or `Invalid`."""
        limits = self._limits
        header, content, envelope = split_event(event, limits.json_depth, limits.name_bytes)
        check_time(header.time, "eventTime", limits, now)
        content_hash = cached_hash = self._clean_hashes.get(hash_as_sent := digest(content))
        if content_hash is None:
            content = self._cleaner.clean(content)
            self._clean_hashes[hash_as_sent] = content_hash = digest(content)
        key = event_hash(content_hash, envelope)
        return PreparedEvent(header, key, content_hash, content, cached_hash is None, compress(envelope), api_key)

    async def store(self, events: Sequence[PreparedEvent]) -> None:
        """Wait until each event is either committed or has its `refusal` set."""
        if self._waiting_bytes > _MAX_WAITING_BYTES:
            raise Overloaded("more events are waiting to be stored than the server holds in memory")
        size = sum(len(event.content) + len(event.envelope) for event in events)
        committed = asyncio.get_running_loop().create_future()
        request = _WaitingRequest(events, committed, size, _REQUEST_TIMEOUT_SECONDS + len(events) / 1000)
        self._unanswered.append(request)
        self._waiting_bytes += size
        self._queue.put_nowait(request)
        await committed

    async def run(self) -> None:
        """Commit groups until cancelled."""
        await asyncio.gather(self._commit_groups(), self._time_out_requests())

    async def _time_out_requests(self) -> None:
        """Fail the requests that have waited too long.

        Their events may still commit afterwards. That is safe, because an event that is sent again is stored only once.
        """
        while True:
            # Time is counted in checks and not read from the clock. Otherwise a pause of this process would fail
            # requests whose commit has already finished.
            await asyncio.sleep(_TIMEOUT_CHECK_SECONDS)
            self._unanswered = [request for request in self._unanswered if not request.committed.done()]
            for request in self._unanswered:
                request.seconds_left -= _TIMEOUT_CHECK_SECONDS
                if request.seconds_left < 0:
                    request.committed.set_exception(Overloaded("the database is not keeping up with events"))

    async def _commit_groups(self) -> None:
        group: list[_WaitingRequest] = []
        while True:
            just_answered, group = len(group), [await self._queue.get()]
            # Commit about half the active requests at a time. Clients send again after each response, so we parse one
            # half while Postgres commits the other.
            half, event_count = (just_answered + self._queue.qsize()) // 2 + 1, len(group[0].events)
            while event_count < _MAX_GROUP_EVENTS and len(group) < half and not self._queue.empty():
                group.append(self._queue.get_nowait())
                event_count += len(group[-1].events)
            self._answer([request for request in group if request.committed.done()], None)
            await self._commit([request for request in group if not request.committed.done()])

    async def _commit(self, group: list[_WaitingRequest]) -> None:
        if not group:
            return
        try:
            events = await self._refuse_reused_run_ids([event for request in group for event in request.events])
            while events:
                distinct, repeats = _split_repeats(events)
                await self._insert(distinct)
                self._refuse_pruned(events)  # a dropped copy of a refused event is refused too
                events = repeats
        except Exception as error:
            if isinstance(error, DatabaseUnavailable) or len(group) == 1:
                self._answer(group, error)
                return
            for request in group:  # retry them one by one, so that a bad request fails alone
                await self._commit([request])
        else:
            self._answer(group, None)
            self._on_stored()

    def _answer(self, group: list[_WaitingRequest], error: Exception | None) -> None:
        for request in group:
            self._waiting_bytes -= request.size_bytes
            request.events = ()
            if request.committed.done():  # it timed out, or its client hung up
                continue
            if error:
                request.committed.set_exception(error)
            else:
                request.committed.set_result(None)

    async def _refuse_reused_run_ids(self, events: list[PreparedEvent]) -> list[PreparedEvent]:
        """Refuse the events that start a run with the id of one outside their key's scope, and return the others."""
        scoped = [(e, e.scoped_actor, run_key(e.header.run)) for e in events if e.scoped_actor and e.header.run]
        if not scoped:
            return events
        namespaces: dict[bytes, list[str]] = {}
        async with self._database.connect() as db, asyncio.timeout(_QUERY_TIMEOUT_SECONDS):
            for key, namespace in await queries.events.users_of_run_ids(db, keys={key for *_, key in scoped}):
                namespaces.setdefault(key, []).append(namespace)
        for event, actor, key in scoped:
            for namespace in namespaces.get(key, ()):
                if actor.scope and not actor.scope.allows("namespaces", namespace):
                    subject = f"run.runId is already that of a run in the namespace {namespace[:300]!r}, which"
                    event.refusal = outside_scope(actor, "namespaces", subject)
        return [event for event in events if not event.refusal]

    async def _insert(self, events: list[PreparedEvent]) -> None:
        """Insert events. If the epoch has changed, nothing is inserted, so clear the caches and try again."""
        events.sort(key=lambda event: event.hash)
        while events := self._refuse_pruned(events):
            by_content = {event.content_hash: event for event in events}
            new_hashes = sorted(key for key in by_content if not self._stored_contents.get(key))
            months = months_of(event.header.time for event in events)
            async with self._database.connect() as db:
                await add_months(db, "event", months - self._partitioned_months)
                async with asyncio.timeout(_QUERY_TIMEOUT_SECONDS):
                    ((epoch, self._pruned_before),) = await queries.events.add_group(
                        db,
                        epoch=self._epoch,
                        content_hashes=new_hashes,
                        content_bodies=[compress(self._clean_content(by_content[key])) for key in new_hashes],
                        events=map(_event_row, events),
                        task=encode(EventsArrived([(event.header, event.content_hash) for event in events])),
                    )
            if epoch == self._epoch:
                self._partitioned_months |= months
                self._stored_contents.update(dict.fromkeys(new_hashes, True))
                return
            self._epoch = epoch
            self._stored_contents.clear()
            self._partitioned_months.clear()

    def _clean_content(self, event: PreparedEvent) -> bytes:
        return event.content if event.content_is_clean else self._cleaner.clean(event.content)

    def _refuse_pruned(self, events: list[PreparedEvent]) -> list[PreparedEvent]:
        """Set the `refusal` of events dated before the last prune, and return the others."""
        if not (pruned_before := self._pruned_before):
            return events
        for event in events:
            if event.header.time < pruned_before:
                event.refusal = Invalid(f"eventTime: {describe_pruned_time(event.header.time, pruned_before)}")
        return [event for event in events if not event.refusal]


def _split_repeats(events: list[PreparedEvent]) -> tuple[list[PreparedEvent], list[PreparedEvent]]:
    """Return the first copy of each event, and the other copies. One statement cannot write the same row twice."""
    first = {event.hash: event for event in reversed(events)}
    if len(first) == len(events):
        return events, []
    return list(first.values()), [event for event in events if event.api_key != first[event.hash].api_key]


def _event_row(event: PreparedEvent) -> EventRow:
    subject = run_key(event.header.run) if event.header.run else event.content_hash
    return EventRow(event.header.time, event.hash, event.api_key, subject, event.content_hash, event.envelope)
