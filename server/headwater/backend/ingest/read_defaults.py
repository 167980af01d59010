"""Find the defaults that were in force for a plain read, from the stored statements of its session, such as USE."""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple, Self

from msgspec.structs import replace

from headwater.backend.cooperative import cooperative_iter
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import decompress
from headwater.model.datastores import RegisteredDatastore
from headwater_parsers.inputs import Statement
from headwater_parsers.platforms import platform_of
from headwater_parsers.sql.lexical.states import SessionState, state_after
from headwater_parsers.sql.script import Defaults

_Place = tuple[datetime, int]  # a time and a position
_MAX_EARLIER_CHANGES = 100  # a pooled session can have very many, and the latest decide


class _StateChange(NamedTuple):
    place: _Place
    reported: tuple[str | None, str | None]  # the database and schema that history gave for the statement
    state: SessionState
    transaction_end: _Place | None


def reported_defaults(statement: Statement, datastore: RegisteredDatastore) -> tuple[str | None, str | None]:
    """Return the database and schema in which a statement's partial names are resolved."""
    if statement.own_defaults:
        return statement.database or None, statement.schema or None
    in_own_database = not statement.database or statement.database.lower() == (datastore.database or "").lower()
    return statement.database or datastore.database, statement.schema or (datastore.schema if in_own_database else None)


class SessionDefaults:
    """The changes of state of some sessions, each session given as in `read_receipt`."""

    def __init__(self, changes: dict[int, list[_StateChange]]) -> None:
        self._changes, self.have_changes = changes, bool(changes)

    @classmethod
    async def load(cls, db: DbConnection, namespace: str, reads: Iterable[tuple[int, datetime]]) -> Self:
        """Load what is needed for these reads, each given as its session and its time."""
        times: dict[int, list[datetime]] = {}
        for session, time in reads:
            times.setdefault(session, []).append(time)
        periods = ((session, min(own), max(own)) for session, own in times.items())
        dialect, changes = platform_of(namespace).dialect, dict[int, list[_StateChange]]()
        states: dict[tuple[bytes, SessionState], SessionState] = {}  # most sessions run the same few texts
        rows = await queries.reads.changes_of_state(db, sessions=periods, earlier=_MAX_EARLIER_CHANGES)
        async for session, time, position, sql, database, schema, ends_at, ends_position in cooperative_iter(rows):
            earlier = changes.setdefault(session, [])
            before = _state_at(earlier, (time, position), database, schema) or SessionState(database, schema)
            if (sql, before) not in states:
                states[sql, before] = state_after(decompress(sql).decode(), dialect, before)
            end = ends_at and (ends_at, ends_position)
            earlier.append(_StateChange((time, position), (database, schema), states[sql, before], end))
        return cls(changes)

    def at(self, session: int, place: _Place, database: str | None, schema: str | None) -> Defaults | None:
        """Return the defaults of a read, or None if they are the database and schema that history gave for it."""
        state = _state_at(self._changes.get(session, []), place, database, schema)
        return state.defaults if state and state.defaults != Defaults(database, schema) else None


def _state_at(changes: list[_StateChange], place: _Place, *reported: str | None) -> SessionState | None:
    """If history reports other defaults than for the last change, the warehouse tracks them, and its report wins."""
    index = bisect_right(changes, place, key=attrgetter("place"))
    if not index or (change := changes[index - 1]).reported != reported:
        return None
    has_ended = change.state.local_search_path and change.transaction_end and change.transaction_end < place
    return replace(change.state, local_search_path=()) if has_ended else change.state
