"""The tasks that requests leave in `work_queue` for the writer. `derive/tasks.py` carries them out.

Queued tasks survive an upgrade, so their tags and the order of their fields are a stored format. Tags 7 and 10
were used by 0.1.0, and must not be used again.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import encode
from headwater_parsers.openlineage.event import EventHeader

# A long task handles this many rows and then queues its next step, so that new input does not wait for all of it.
STEP_SIZE = 2000
_LOAD_PAUSE_SECONDS = 1
_RESUMED_TEMPLATES = 500  # as many as one batch parses


class EventsArrived(Struct, array_like=True, tag=1):
    """Merge new events into their runs."""

    events: list[tuple[EventHeader, bytes]]  # each with its content's hash


class StatementsArrived(Struct, array_like=True, tag=2):
    """Group the statements of sessions that have new ones."""

    sessions: list[tuple[bytes, datetime]]  # each with the time of its earliest new statement


class DeclarationArrived(Struct, array_like=True, tag=3):
    """Apply a publisher's new declaration."""

    publisher: bytes
    time: datetime | None = None  # None means that all its declarations are applied again


class ResolveNames(Struct, array_like=True, tag=4):
    """Decide again which datastore and asset each name belongs to."""

    namespaces: tuple[str, ...] = ()  # empty means all
    after: int = 0  # the id of the last name that the previous step handled
    match_keys: tuple[bytes, ...] = ()  # if there are any, only the names that have them are resolved


class RefreshConnection(Struct, array_like=True, tag=5):
    """Show or hide the connection between two names, because an exclusion of it was added or removed."""

    upstream: int
    downstream: int


class Reparse(Struct, array_like=True, tag=6):
    """Parse every template of these source types again."""

    sources: tuple[str, ...]


class ReplaySessions(Struct, array_like=True, tag=8):
    """Group the stored statements of a datastore again."""

    datastore: str | None = None  # None means all
    after: bytes = b""  # the last session that the previous step handled


class RecountGaps(Struct, array_like=True, tag=9):
    """Count the gaps again, because an exclusion of one was added or removed."""


class Prune(Struct, array_like=True, tag=11):
    """Delete the repeats dated before a time. The stages run in the order listed."""

    before: datetime
    writes_before: datetime | None = None
    stage: Literal["exemplars", "runs", "declarations", "statements", "occurrences", "reads", "space"] = "exemplars"
    after: tuple[datetime, bytes | int] | None = None  # the last row that the previous step handled


RebuildStage = Literal[
    "mask_records",
    "mask_events",
    "mask_statements",
    "mask_uploads",
    "mask_declarations",
    "field_lists",
    "claims",
    "names",
    "read_targets",
    "events",
    "runs",
    "statements",
    "sessions",
    "occurrences",
    "declarations",
    "templates",
    "assets",
    "mask_contents",
    "totals",
]


class Rebuild(Struct, array_like=True, tag=12):
    """Queue the next step of a rebuild. The stages run in the order listed."""

    stage: RebuildStage = "mask_records"
    after: bytes | int | None = None  # the last key of the previous step
    last_template: int | None = None  # the stage begins once the templates up to this id are parsed


class Rederive(Struct, array_like=True, tag=13):
    """Derive some rows again, as one step of a rebuild."""

    stage: RebuildStage
    keys: list[bytes | int]


class ReadTargetsArrived(Struct, array_like=True, tag=20):
    """Find the assets of the names that plain reads have used for the first time."""

    targets: list[int]


class ResumeParsing(Struct, array_like=True, tag=21):
    """Parse the templates that waited for a large load of history to pause."""


Task = (
    EventsArrived
    | StatementsArrived
    | DeclarationArrived
    | ResolveNames
    | RefreshConnection
    | Reparse
    | ReplaySessions
    | RecountGaps
    | Prune
    | Rebuild
    | Rederive
    | ReadTargetsArrived
    | ResumeParsing
)
decode_task = msgspec.msgpack.Decoder(Task).decode


async def enqueue(db: DbConnection, task: Task, weight: int = 1) -> None:
    """Queue a task. Its `weight` is roughly how many events' worth of work it is."""
    is_backlog = isinstance(task, ReplaySessions | Rebuild | Rederive)
    await queries.work_queue.add(db, weight=weight, task=encode(task), is_backlog=is_backlog)


async def parse_after_load(db: DbConnection, templates: Collection[int]) -> None:
    """Queue templates for when a large load pauses, so that a changing constant does not cost a parse in each batch."""
    await queries.parse_queue.add_for_later(db, templates=templates)
    await queries.work_queue.replace_delayed(db, task=encode(ResumeParsing()), seconds=_LOAD_PAUSE_SECONDS)


async def resume_parsing(db: DbConnection) -> None:
    """Release one batch of those templates. If the load goes on after all, the rest wait for its next pause."""
    if await queries.parse_queue.resume(db, limit=_RESUMED_TEMPLATES) == _RESUMED_TEMPLATES:
        await enqueue(db, ResumeParsing())


async def start_rebuild(db: DbConnection) -> None:
    """Queue a rebuild. The caller holds the writer's lock."""
    await queries.rebuild.forget_earlier_results(db)
    await enqueue(db, Rebuild())
