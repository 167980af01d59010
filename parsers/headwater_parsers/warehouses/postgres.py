"""Records of Postgres's csvlog and jsonlog as statements. pg_stat_statements is read by `pg_stat_statements`."""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, tzinfo
from typing import Generic, TypeVar

from msgspec.structs import replace
from xxhash import xxh32_hexdigest

from headwater_parsers.inputs import Statement
from headwater_parsers.warehouses.rows import Row, RowError, integer, moment, text

# The first columns of csvlog, which has no header. Later versions only add to the end.
CSVLOG_COLUMNS = (
    *("log_time", "user_name", "database_name", "process_id", "connection_from", "session_id", "session_line_num"),
    *("command_tag", "session_start_time", "virtual_transaction_id", "transaction_id", "error_severity"),
    *("sql_state_code", "message", "detail", "hint", "internal_query", "internal_query_pos", "context", "query"),
    *("query_pos", "location"),
)

# `execute fetch from` only continues a statement that was logged already.
_LOGGED = re.compile(r"(duration: [\d.]+ ms +)?(?:statement|execute (?!fetch from )[^\n]{0,200}?):\s")
_FAILURES = ("ERROR", "FATAL", "PANIC")
_HELD_SESSIONS = 20_000
_HELD_CHARACTERS = 32 << 20
_UNSETTLED = 500

Place = TypeVar("Place")


class Log(Generic[Place]):
    """Holds each session's latest statement until the next record shows whether it failed.

    Each statement comes back with the place, such as a line number, that its record was given with. A log
    that is read in pieces gives each `Log` what was `unsettled` in the one before.
    """

    def __init__(
        self, database: str | None = None, zone: tzinfo = UTC, unsettled: Iterable[tuple[str, str]] = ()
    ) -> None:
        self._zone, self._earlier = zone, dict(unsettled)
        self._database = database.lower() if database else None
        self._held: OrderedDict[str, tuple[Place, Statement]] = OrderedDict()
        self._characters = 0

    def read(self, row: Row, place: Place) -> list[tuple[Place, Statement]]:
        """The statements whose outcome this record settles."""
        database = text(row, "database_name", "dbname")
        if not database or (self._database and database.lower() != self._database):
            return []
        session, message = text(row, "session_id"), text(row, "message") or ""
        if not session:
            raise RowError("session_id is empty")
        if (text(row, "error_severity") or "").upper() in _FAILURES:
            # The statement that failed is not the one held if the log's settings left it out.
            sql = text(row, "query", "statement") or ""
            if session in self._held and self._held[session][1].sql == sql:
                held_place, held = self._release(session)
                return [(held_place, replace(held, failed=True))]
            earlier_line, _, digest = self._earlier.pop(session, "").partition(" ")
            if digest == _digest(sql):
                time = moment(row, "log_time", "timestamp", zone=self._zone)
                return [
                    (place, Statement(sql, f"{session}:{earlier_line}", time, database, None, session, failed=True))
                ]
            return []
        if not (logged := _LOGGED.match(message)) and not message.startswith("disconnection:"):
            return []
        self._earlier.pop(session, None)
        if not logged:
            return [self._release(session)] if session in self._held else []
        line = integer(row, "session_line_num", "line_num")
        statement = Statement(
            message[logged.end() :].strip(),
            id=None if line is None else f"{session}:{line}",
            time=moment(row, "log_time", "timestamp", zone=self._zone),
            database=database,
            session=session,
            user=text(row, "user_name", "user"),
            position=line,
        )
        settled = [self._release(session)] if session in self._held else []
        if logged[1]:  # a duration is logged only after success
            return [*settled, (place, statement)]
        self._held[session] = place, statement
        self._characters += len(statement.sql)
        while len(self._held) > _HELD_SESSIONS or (self._characters > _HELD_CHARACTERS and len(self._held) > 1):
            settled.append(self._release(next(iter(self._held))))
        return settled

    def unsettled(self, matters: Callable[[Statement], bool]) -> list[tuple[str, str]]:
        """A few bytes for each of the latest statements that may yet fail, by which its error will be known."""
        held = {
            session: f"{one.position} {_digest(one.sql)}"
            for session, (_, one) in self._held.items()
            if one.id and matters(one)
        }
        return [*self._earlier.items(), *held.items()][-_UNSETTLED:]

    def finish(self) -> Iterator[tuple[Place, Statement]]:
        """The statements still held, none of which is known to have failed."""
        while self._held:
            yield self._release(next(iter(self._held)))

    def _release(self, session: str) -> tuple[Place, Statement]:
        held = self._held.pop(session)
        self._characters -= len(held[1].sql)
        return held


def _digest(sql: str) -> str:
    return xxh32_hexdigest(sql.encode(errors="replace"))
