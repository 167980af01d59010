"""Queries on `statement_copy`, which holds each key's own copy of the statements that several keys sent."""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import astuple

from headwater.backend.store.cursors import fetch_in_chunks
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.named_query import Keys, Rows, execute, fetch_rows
from headwater.backend.store.queries.statements import StatementRow

_COLUMNS = ", ".join(StatementRow.__struct_fields__)


class CopyOrigin(NamedTuple):
    """The columns of `statement_copy` that come before those of `StatementRow`."""

    api_key: int
    statement: bytes
    namespace: str
    datastore: str


@fetch_rows
def get_as_sent(
    *, keys: Keys[bytes], api_key: int, since: datetime | None = None, until: datetime | None = None
) -> str:
    """Do for one key's copies what `statements.get_as_sent` does."""
    return f"""
        SELECT {_COLUMNS}, false AS is_shared FROM statement_copy
        WHERE api_key = $api_key AND (key = ANY ($keys::bytea[]) OR first_key = ANY ($keys) AND (
            NOT time_stated
            OR time BETWEEN coalesce($since::timestamptz, '-infinity') AND coalesce($until::timestamptz, 'infinity')
        ))
        ORDER BY time, position, key
    """


@fetch_rows
def get_places(*, periods: Rows[tuple[bytes, datetime, datetime]], api_key: int) -> str:
    """Do for one key's copies what `statements.get_places` does."""
    return """
        SELECT given.number, s.key, coalesce(s.first_key, s.key), s.time, s.position, s.position_stated, s.writes,
            s.constants IS NULL, false AS is_shared
        FROM unnest($periods.0::bytea[], $periods.1::timestamptz[], $periods.2::timestamptz[])
            WITH ORDINALITY given (session, since, until, number),
            LATERAL (
                SELECT * FROM statement_copy
                WHERE session = given.session AND time BETWEEN given.since AND given.until AND api_key = $api_key
                OFFSET 0
            ) s
        ORDER BY s.time, s.position, s.key
    """


@execute
def set_aside(*, keys: Keys[bytes], pruned_before: datetime | None) -> str:
    """Copy these statements as they are for the keys that sent them, unless they have copies or are pruned."""
    return f"""
        WITH marked AS (
            UPDATE statement SET has_copies = true
            WHERE key = ANY ($keys::bytea[]) AND NOT has_copies
                AND time >= coalesce($pruned_before::timestamptz, '-infinity')
            RETURNING *
        )
        INSERT INTO statement_copy (api_key, statement, namespace, datastore, {_COLUMNS})
        SELECT unnest(senders_of(api_key, senders)), key, namespace, datastore, {_COLUMNS} FROM marked
        ON CONFLICT DO NOTHING
    """


@execute
def add_sender(*, keys: Keys[bytes], api_key: int) -> str:
    """Record that a key has a copy of each of these statements."""
    return """
        UPDATE statement SET has_copies = true, senders = nullif(
            ARRAY(SELECT DISTINCT unnest(senders_of(api_key, senders) || $api_key::integer) ORDER BY 1), ARRAY[$api_key]
        )
        WHERE key = ANY ($keys::bytea[]) AND NOT (has_copies AND $api_key = ANY (senders_of(api_key, senders)))
    """


@fetch_rows
def delete(*, keys: Keys[bytes], api_key: int) -> str:
    """Delete a key's copies, and return the key and the `CopyOrigin` of each."""
    return """
        DELETE FROM statement_copy WHERE key = ANY ($keys::bytea[]) AND api_key = $api_key
        RETURNING key, api_key, statement, namespace, datastore
    """


async def add(db: DbConnection, *, copies: Sequence[tuple[CopyOrigin, StatementRow]]) -> None:
    """Add copies that are known to be new."""
    columns = (*CopyOrigin._fields, *StatementRow.__struct_fields__)
    await db.copy("statement_copy", columns, [(*origin, *astuple(row)) for origin, row in copies])


async def take_all(db: DbConnection, *, namespace: str, chunk_size: int) -> AsyncIterator[list[Row]]:
    """Delete a namespace's copies, and yield them key by key in the order in which they ran.

    A row has `api_key`, `datastore` and then the columns of `StatementRow`.
    """
    query = f"""
        SELECT api_key, datastore, {_COLUMNS} FROM statement_copy WHERE namespace = $1
        ORDER BY api_key, session, time, position, key
    """
    is_deleted = False
    async for rows in fetch_in_chunks(db, query, namespace, size=chunk_size):
        if not is_deleted:
            await db.raw.execute("DELETE FROM statement_copy WHERE namespace = $1", namespace)
            is_deleted = True
        yield rows
