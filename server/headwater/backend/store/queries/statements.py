"""Queries on `statement` and `session_ddl`, which hold query history."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import astuple, replace

from headwater.backend.store.database import DbConnection
from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows


class StatementRow(Struct, frozen=True, gc=False):
    """The columns of `statement` that differ between the statements of one request."""

    key: bytes
    time: datetime
    position: int
    failed: bool
    writes: bool
    has_session_ddl: bool
    session: bytes
    fingerprint: bytes
    query_id: str | None
    database: str | None
    schema: str | None
    username: str | None
    dbt_node: str | None
    sql: bytes
    metadata: bytes | None
    constants: int | None
    undated_constants: int | None
    dates: str
    first_key: bytes | None
    time_stated: bool
    position_stated: bool
    transaction_role: str | None
    sets_autocommit: bool
    text_hash: int | None
    ran_by: str | None

    @property
    def has_session(self) -> bool:
        """Whether the statement came with a session."""
        return self.session != self.key

    @property
    def identity(self) -> bytes:
        """What the statement shares with a copy of it: a hash of its id or, if it has none, of its text."""
        return self.first_key or self.key

    def with_key(self, key: bytes, first_key: bytes | None) -> Self:
        """Return the statement under another key."""
        return replace(self, key=key, first_key=first_key, session=self.session if self.has_session else key)


class StatementPlace(NamedTuple):
    """Where a stored statement is in its session."""

    key: bytes
    identity: bytes  # as in `StatementRow`
    time: datetime
    position: int
    position_stated: bool
    writes: bool
    lacks_neighbours: bool  # release 0.1.0 stored it


class SessionDdlRow(NamedTuple):
    """A row of `session_ddl`."""

    table_hash: int
    time: datetime
    position: int
    statement: bytes


class StatementGroupRow(NamedTuple):
    """The derived columns of one statement, with its primary key."""

    key: bytes
    time: datetime
    group_key: bytes | None
    defaults: bytes | None
    undone: bool
    kept_sql: bytes | None


@execute
def lock_against_prune() -> str:
    """Stop a prune or purge from starting until the transaction ends."""
    return "LOCK TABLE ONLY statement IN ROW EXCLUSIVE MODE"


@execute
def lock_namespace(*, namespace: str) -> str:
    """Make other writers of this namespace's history wait. The lock is what keeps a statement's key unique."""
    return "SELECT pg_advisory_xact_lock(hashtext('headwater history'), hashtext($namespace))"


@fetch_rows
def get_as_sent(
    *, keys: Keys[bytes], api_key: int, since: datetime | None = None, until: datetime | None = None
) -> str:
    """Fetch the columns of `StatementRow` in its order, and then whether another key has a share in each.

    The later statements with the same id or text come too, unless they are dated outside the given period.
    """
    return """
        SELECT key, time, position, failed, writes, has_session_ddl, session, fingerprint, query_id, database, schema,
            username, dbt_node, sql, metadata, constants, undated_constants, dates, first_key, time_stated,
            position_stated, transaction_role, sets_autocommit, text_hash, ran_by,
            senders_of(api_key, senders) <> ARRAY[$api_key::integer] OR has_copies AS is_shared
        FROM statement
        WHERE key = ANY ($keys::bytea[] || ARRAY(
            SELECT key FROM statement WHERE first_key = ANY ($keys) AND (
                NOT time_stated
                OR time BETWEEN coalesce($since::timestamptz, '-infinity') AND coalesce($until::timestamptz, 'infinity')
            )
        ))
        ORDER BY time, position, key
    """


@fetch_rows
def get_places(*, periods: Rows[tuple[bytes, datetime, datetime]], api_key: int) -> str:
    """List in order the statements of each session between two times.

    A row has the period's number, a `StatementPlace`, and whether another key has a share in the statement.
    """
    return """
        SELECT given.number, s.key, coalesce(s.first_key, s.key), s.time, s.position, s.position_stated, s.writes,
            s.constants IS NULL, senders_of(s.api_key, s.senders) <> ARRAY[$api_key::integer] OR s.has_copies
        FROM unnest($periods.0::bytea[], $periods.1::timestamptz[], $periods.2::timestamptz[])
            WITH ORDINALITY given (session, since, until, number),
            LATERAL (
                SELECT * FROM statement WHERE session = given.session AND time BETWEEN given.since AND given.until
                OFFSET 0
            ) s
        ORDER BY s.time, s.position, s.key
    """


@fetch_column
def sessions_in_period(*, sessions: Keys[bytes], since: datetime, until: datetime) -> str:
    """Find which of these sessions have a statement between two times.

    Without the ORDER BY, Postgres would scan the table if it expected few, long sessions.
    """
    return """
        SELECT session FROM unnest($sessions::bytea[]) given (session), LATERAL (
            SELECT FROM statement WHERE session = given.session AND time BETWEEN $since AND $until ORDER BY time LIMIT 1
        ) found
    """


@fetch_column
def ordered_sessions(*, sessions: Keys[bytes]) -> str:
    """Find which of these sessions have DDL, a USE or transactions, so that the order of their statements matters."""
    return """
        SELECT session FROM unnest($sessions::bytea[]) given (session)
        WHERE EXISTS (SELECT FROM statement WHERE session = given.session AND has_session_ddl OFFSET 0)
            OR EXISTS (SELECT FROM statement WHERE session = given.session AND transaction_role IS NOT NULL OFFSET 0)
    """


@fetch_rows
def get(*, keys: Keys[bytes]) -> str:
    """Fetch whole statements by key."""
    return "SELECT * FROM statement WHERE key = ANY ($keys::bytea[])"


@execute
def update(*, statements: Rows[StatementRow]) -> str:
    """Overwrite statements that were sent again with more information."""
    return """
        UPDATE statement s SET (
            time, position, failed, writes, has_session_ddl, session, fingerprint, database, schema, username, dbt_node,
            sql, metadata, constants, undated_constants, dates, time_stated, position_stated, transaction_role,
            sets_autocommit, text_hash, ran_by
        ) = (
            n.time, n.position, n.failed, n.writes, n.has_session_ddl, n.session, n.fingerprint, n.database, n.schema,
            n.username, n.dbt_node, n.sql, n.metadata, n.constants, n.undated_constants, n.dates, n.time_stated,
            n.position_stated, n.transaction_role, n.sets_autocommit, n.text_hash, n.ran_by
        )
        FROM unnest(
            $statements.key::bytea[], $statements.time::timestamptz[], $statements.position::bigint[],
            $statements.failed::boolean[], $statements.writes::boolean[], $statements.has_session_ddl::boolean[],
            $statements.session::bytea[], $statements.fingerprint::bytea[], $statements.query_id::text[],
            $statements.database::text[], $statements.schema::text[], $statements.username::text[],
            $statements.dbt_node::text[], $statements.sql::bytea[], $statements.metadata::bytea[],
            $statements.constants::bigint[], $statements.undated_constants::bigint[], $statements.dates::text[],
            $statements.time_stated::boolean[], $statements.position_stated::boolean[],
            $statements.transaction_role::text[], $statements.sets_autocommit::boolean[],
            $statements.text_hash::bigint[], $statements.ran_by::text[]
        ) n (
            key, time, position, failed, writes, has_session_ddl, session, fingerprint, query_id, database, schema,
            username, dbt_node, sql, metadata, constants, undated_constants, dates, time_stated, position_stated,
            transaction_role, sets_autocommit, text_hash, ran_by
        )
        WHERE s.key = n.key AND s.key = ANY ($statements.key)
    """


@execute
def delete_session_ddl(*, keys: Keys[bytes]) -> str:
    """Delete what `add_session_ddl` recorded for these statements."""
    return "DELETE FROM session_ddl WHERE statement = ANY ($keys::bytea[])"


@execute
def add_session_ddl(*, entries: Rows[SessionDdlRow]) -> str:
    """Record which tables these statements created, renamed or dropped in their sessions."""
    return """
        INSERT INTO session_ddl
        SELECT * FROM unnest(
            $entries.table_hash::bigint[], $entries.time::timestamptz[], $entries.position::bigint[],
            $entries.statement::bytea[]
        )
        ON CONFLICT DO NOTHING
    """


@fetch_rows
def unsettled_transactions(*, sessions: Rows[tuple[bytes, datetime]]) -> str:
    """Find the sessions with a rollback or a failure after the last end of a transaction before a given time.

    `time`, `position` and `key` are those of that end, and are null if there is none.
    """
    return """
        SELECT given.session, ended.time, ended.position, ended.key, later.*,
            (SELECT min(time) FROM statement WHERE session = given.session) AS first_statement_at,
            (
                SELECT sql FROM statement
                WHERE session = given.session AND sets_autocommit AND NOT failed
                    AND (time, position, key) <= (ended.time, ended.position, ended.key)
                ORDER BY time DESC, position DESC, key DESC LIMIT 1
            ) AS autocommit_sql
        FROM unnest($sessions.0::bytea[], $sessions.1::timestamptz[]) given (session, since)
        LEFT JOIN LATERAL (
            SELECT time, position, key FROM statement
            WHERE session = given.session AND time < given.since AND transaction_role IN ('commit', 'rollback')
            ORDER BY time DESC, position DESC, key DESC LIMIT 1
        ) ended ON true
        CROSS JOIN LATERAL (
            SELECT min(namespace) AS namespace, array_agg(DISTINCT transaction_role) AS roles,
                min(time) FILTER (WHERE transaction_role <> 'failure') AS first_command_at
            FROM statement
            WHERE session = given.session AND transaction_role IS NOT NULL AND time >= coalesce(ended.time, '-infinity')
                AND (ended.key IS NULL OR (time, position, key) > (ended.time, ended.position, ended.key))
        ) later
        WHERE later.roles && ARRAY['rollback', 'undo', 'failure']
    """


@fetch_rows
def session_tails(*, sessions: Rows[tuple[bytes, datetime]], with_long_sql: bool = False) -> str:
    """Fetch each session's statements from a given time on. A long text is left out unless it may be needed.

    `is_whole` says that the session has no earlier statement. Otherwise, `has_ddl` says whether it has DDL or a USE.
    """
    return """
        SELECT s.key, s.session, s.time, s.position, s.failed, s.writes, s.has_session_ddl, s.fingerprint, s.namespace,
            s.datastore, s.database, s.schema, s.username, s.metadata, s.group_key, s.defaults, s.constants,
            s.undated_constants, s.dates, s.transaction_role, s.undone, s.kept_sql, s.kept_whole, t.is_whole, t.has_ddl,
            CASE WHEN $with_long_sql OR t.has_ddl OR s.has_session_ddl OR s.constants IS NULL
                OR octet_length(s.sql) <= 1000 THEN s.sql
            END AS sql
        FROM (
            SELECT *, NOT is_whole AND EXISTS (
                SELECT FROM statement WHERE session = given.session AND has_session_ddl OFFSET 0
            ) AS has_ddl
            FROM (
                SELECT *, NOT EXISTS (
                    SELECT FROM statement WHERE session = sent.session AND time < sent.since OFFSET 0
                ) AS is_whole
                FROM unnest($sessions.0::bytea[], $sessions.1::timestamptz[]) sent (session, since) OFFSET 0
            ) given OFFSET 0
        ) t JOIN statement s ON s.session = t.session AND s.time >= t.since
    """


@fetch_rows
def latest_session_ddl(*, tables: Rows[tuple[int, datetime]]) -> str:
    """For each table hash and time, find the last statement before then whose DDL on that table took effect.

    A text that was partly rolled back may have lost its DDL, so the search returns it and goes on.
    """
    return """
        WITH RECURSIVE found (table_hash, time, position, key, group_key, is_doubtful) AS (
            SELECT table_hash, before, -1::bigint, ''::bytea, NULL::bytea, true
            FROM unnest($tables.0::bigint[], $tables.1::timestamptz[]) given (table_hash, before)
            UNION ALL
            SELECT f.table_hash, earlier.* FROM found f, LATERAL (
                SELECT m.time, m.position, s.key, coalesce(s.group_key, s.key), s.kept_sql IS NOT NULL
                FROM session_ddl m JOIN statement s ON (s.key, s.time) = (m.statement, m.time)
                WHERE m.table_hash = f.table_hash AND (m.time, m.position, m.statement) < (f.time, f.position, f.key)
                    AND NOT s.failed AND NOT s.undone
                ORDER BY m.time DESC, m.position DESC, m.statement DESC LIMIT 1
            ) earlier WHERE f.is_doubtful
        )
        SELECT DISTINCT key, group_key FROM found WHERE group_key IS NOT NULL
    """


@fetch_column
def open_transaction_commands(*, sessions: Rows[tuple[bytes, datetime]]) -> str:
    """For each session and time, find the groups of the last end of a transaction before it, and of later commands."""
    return """
        SELECT coalesce(s.group_key, s.key)
        FROM unnest($sessions.0::bytea[], $sessions.1::timestamptz[]) given (session, before), LATERAL (
            SELECT key, group_key FROM statement
            WHERE session = given.session AND transaction_role IS NOT NULL AND time < given.before
                AND time >= coalesce((
                    SELECT max(time) FROM statement
                    WHERE session = given.session AND transaction_role IN ('commit', 'rollback') AND time < given.before
                ), '-infinity')
            OFFSET 0
        ) s
    """


@fetch_column
def latest_autocommit_changes(*, sessions: Keys[bytes], before: datetime) -> str:
    """For each session, find the group of the last statement before a time that turned autocommit on or off."""
    return """
        SELECT DISTINCT ON (session) coalesce(group_key, key) FROM statement
        WHERE session = ANY ($sessions::bytea[]) AND sets_autocommit AND NOT failed AND time < $before
        ORDER BY session, time DESC, position DESC, key DESC
    """


@fetch_rows
def get_groups(*, group_keys: Keys[bytes]) -> str:
    """Fetch all the statements of these groups."""
    return """
        SELECT key, session, time, position, failed, writes, fingerprint, namespace, datastore, database, schema,
            username, metadata, group_key, defaults, constants, undated_constants, dates, undone, kept_sql, sql
        FROM statement
        WHERE key = ANY ($group_keys::bytea[] || ARRAY(SELECT key FROM statement WHERE group_key = ANY ($group_keys)))
    """


@execute
def set_groups(*, statements: Rows[StatementGroupRow]) -> str:
    """Record each statement's group, the defaults that were in force for it, and what a rollback left of it."""
    return """
        UPDATE statement s
        SET group_key = given.group_key, defaults = given.defaults, undone = given.undone, kept_sql = given.kept_sql
        FROM unnest(
            $statements.key::bytea[], $statements.time::timestamptz[], $statements.group_key::bytea[],
            $statements.defaults::bytea[], $statements.undone::boolean[], $statements.kept_sql::bytea[]
        ) given (key, time, group_key, defaults, undone, kept_sql)
        WHERE (s.key, s.time) = (given.key, given.time)
    """


@fetch_column
def sessions_after(*, after: bytes, datastore: str | None = None, limit: int) -> str:
    """List the sessions of the next `limit` statements, in order of session key."""
    return """
        SELECT DISTINCT session FROM (
            SELECT session FROM statement
            WHERE session > $after AND ($datastore::text IS NULL OR datastore = $datastore)
            ORDER BY session LIMIT $limit
        ) chunk ORDER BY session
    """


@fetch_rows
def of_run(*, keys: Sequence[bytes], dbt_node: str | None, since: datetime, until: datetime) -> str:
    """Find a run's statements: by the keys of the query ids that it reported, or by its dbt node while it ran.

    Of the statements that share an id, the run's are those from while it ran, or else the nearest.
    """
    return """
        SELECT * FROM statement
        WHERE key = ANY (ARRAY(
            SELECT key FROM (
                SELECT key, rank() OVER (
                    PARTITION BY coalesce(first_key, key)
                    ORDER BY greatest($since::timestamptz - time, time - $until::timestamptz, interval '0')
                )
                FROM statement WHERE key = ANY ($keys::bytea[]) OR first_key = ANY ($keys)
            ) by_id WHERE rank = 1
        )) OR (
            hashtextextended(dbt_node, 0) = hashtextextended($dbt_node::text, 0) AND dbt_node = $dbt_node
                AND time BETWEEN $since AND $until
        )
        ORDER BY time, position LIMIT 1000
    """


@fetch_column
def datastores_of(*, keys: Sequence[bytes], sessions: Sequence[bytes], api_key: int) -> str:
    """List the datastores of these statements, and of those in these sessions that an API key has not sent."""
    return """
        SELECT datastore FROM statement WHERE key = ANY ($keys::bytea[])
        UNION SELECT datastore FROM statement
        WHERE session = ANY ($sessions::bytea[]) AND $api_key::integer <> ALL (senders_of(api_key, senders))
        ORDER BY 1
    """


async def add(
    db: DbConnection, *, statements: Sequence[StatementRow], namespace: str, datastore: str, api_key: int | None
) -> None:
    """Add statements that are known to be new."""
    columns = (*StatementRow.__struct_fields__, "namespace", "datastore", "api_key")
    source = namespace, datastore, api_key
    await db.copy("statement", columns, [astuple(row) + source for row in statements])
