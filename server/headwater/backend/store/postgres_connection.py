"""Connect to Postgres, directly or through a pooler such as PgBouncer, and report every query to the watchdog.

A pooler may run each transaction in another session of Postgres. Nothing is therefore kept in a pooled session: no
statement is prepared under a name, and each transaction sets the settings anew. A direct connection keeps both.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

import asyncpg

from headwater.backend.store.watchdog import REQUEST, Patience, Wait, Watchdog

T = TypeVar("T")
if TYPE_CHECKING:
    _Connection = asyncpg.Connection[asyncpg.Record]
else:
    _Connection = asyncpg.Connection

_CONNECT_SECONDS = 10
# A generic plan would be wrong for most queries: the best plan depends on which filters are given, and on the size of
# tables that grow fast while they are new.
_PLANNING = {"jit": "off", "plan_cache_mode": "force_custom_plan"}
# Without keepalives, a server whose machine has vanished would hold the writer's lock for hours. Through a pooler they
# would only reach the pooler, so a time limit takes their place.
_DIRECT = _PLANNING | {"tcp_keepalives_idle": "30", "tcp_keepalives_interval": "10", "tcp_user_timeout": "60000"}
_POOLED = _PLANNING | {"idle_in_transaction_session_timeout": "10min"}
_SET_FOR_SESSION = "SELECT " + ", ".join(f"set_config('{name}', '{value}', false)" for name, value in _DIRECT.items())
_SET_FOR_TRANSACTION = "".join(f"SET LOCAL {name} = '{value}';" for name, value in _POOLED.items())


class PostgresConnection(_Connection):
    """An asyncpg connection that works through a pooler, and whose queries end if Postgres hangs."""

    name: str
    is_pooled: bool
    watchdog: Watchdog
    usual_patience: Patience
    abandoned_because: str | None = None
    _patience = REQUEST
    _deadline: asyncio.Timeout | None = None

    def lend(self, deadline: asyncio.Timeout) -> "PostgresConnection":
        """Start a new use of the connection, and return it. If it is abandoned, `deadline` expires at once."""
        self._patience, self._deadline = self.usual_patience, deadline
        return self

    def be_patient(self, patience: Patience) -> None:
        """Wait at least this long for Postgres, until the connection returns to its pool."""
        self._patience = max(self._patience, patience)

    async def execute(self, query: str, *args: Any, **options: Any) -> str:
        if self.is_pooled and query.startswith("BEGIN"):
            query = f"{query.rstrip(';')}; {_SET_FOR_TRANSACTION}"
        return await self._run(super().execute, query, *args, needs_settings=bool(args), **options)

    async def fetch(self, query: str, *args: Any, **options: Any) -> Any:
        return await self._run(super().fetch, query, *args, needs_settings=True, **options)

    async def copy_records_to_table(self, table_name: str, **options: Any) -> str:
        return await self._run(super().copy_records_to_table, table_name, needs_settings=True, **options)

    async def copy_to_table(self, table_name: str, **options: Any) -> str:
        return await self._run(super().copy_to_table, table_name, is_stream=True, **options)

    async def copy_from_query(self, query: str, *args: Any, **options: Any) -> str:
        return await self._run(super().copy_from_query, query, *args, is_stream=True, **options)

    async def _run(
        self,
        method: Callable[..., Awaitable[T]],
        *args: Any,
        needs_settings: bool = False,
        is_stream: bool = False,
        **options: Any,
    ) -> T:
        if needs_settings and self.is_pooled and not self.is_closed() and not self.is_in_transaction():
            async with self.transaction():
                return await self._run(method, *args, **options)
        now = self.watchdog.now
        self.watchdog.waits.add(wait := Wait(self.name, self._patience, self._abandon, is_stream, now, now))
        try:
            return await method(*args, **options)
        except asyncio.CancelledError:
            self._patience = REQUEST  # Only the rollback is left, and it must not hold up a shutdown.
            raise
        finally:
            self.watchdog.waits.discard(wait)

    def _abandon(self, reason: str) -> None:
        self.abandoned_because = reason
        self.terminate()
        # Closing the connection does not wake a task that waits for the cancellation of an earlier query.
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)


class Connector:
    """Opens the connections of one pool, and finds out for each whether it goes through a pooler."""

    def __init__(self, url: str, patience: Patience) -> None:
        self._url, self._patience = url, patience
        self._expects_pooler = False
        self.watchdog = Watchdog(
            lambda: asyncpg.connect(url, statement_cache_size=0, server_settings=_startup("probe"))
        )

    async def connect(self, *_: Any, **__: Any) -> PostgresConnection:
        """Open a connection. The arguments that asyncpg's pool passes are not needed."""
        async with asyncio.timeout(_CONNECT_SECONDS):
            # asyncpg must be told beforehand whether to prepare statements, so a wrong guess costs a second connection.
            while True:
                expected_pooler = self._expects_pooler
                connection = await self._open(statement_cache_size=0 if expected_pooler else 500)
                self._expects_pooler = connection.is_pooled
                if expected_pooler or not connection.is_pooled:
                    return connection
                connection.terminate()

    async def _open(self, statement_cache_size: int) -> PostgresConnection:
        startup = _startup(secrets.token_hex(6))
        connection = await asyncpg.connect(
            self._url,
            connection_class=PostgresConnection,
            statement_cache_size=statement_cache_size,
            server_settings=startup,
        )
        try:
            # A pooler makes up the process id that it announces, since it has no one process to name.
            query = f"{_SET_FOR_SESSION} WHERE pg_backend_pid() = {connection.get_server_pid()}"
            connection.is_pooled = await asyncpg.Connection.execute(connection, query) == "SELECT 0"
        except BaseException:
            connection.terminate()
            raise
        connection.name, connection.watchdog = startup["application_name"], self.watchdog
        connection.usual_patience = self._patience
        return connection


def _startup(label: str) -> dict[str, str]:
    """Return the settings to send when connecting. PgBouncer refuses most, but carries these to each session."""
    return {"application_name": f"headwater {label}", "timezone": "UTC"}
