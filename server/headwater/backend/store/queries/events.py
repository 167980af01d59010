"""Queries on `event`."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple
from uuid import UUID

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_rows


class EventRow(NamedTuple):
    """A new row of `event`."""

    time: datetime
    hash: int
    api_key: int | None
    subject: bytes
    content: bytes
    envelope: bytes


@fetch_rows
def add_group(
    *,
    epoch: UUID | None,
    content_hashes: Sequence[bytes],
    content_bodies: Sequence[bytes],
    events: Rows[EventRow],
    task: bytes,
) -> str:
    """Store a group of events, their new contents and the writer's task in one round trip.

    The server remembers which contents are stored and how far input is pruned, and `epoch` says when it learnt that. If
    the epoch has changed, nothing is written, and the server must forget what it knew and try again. A restore or a
    failover can lose stored rows, so a re-created table or a restarted Postgres also counts as a new epoch.

    The events must be distinct. One that another key has already sent only gains a sender.

    Returns one row, with the current epoch and `pruned_before`.
    """
    return """
        WITH now AS (
            SELECT e.epoch, pruned_before, e.epoch IS NOT DISTINCT FROM $epoch::uuid AS same
            FROM installation i,
                LATERAL (SELECT md5(concat(i.epoch, i.tableoid, pg_postmaster_start_time()))::uuid) e (epoch)
        ),
        contents AS (
            INSERT INTO content SELECT hash, body, now()
            FROM unnest($content_hashes::bytea[], $content_bodies::bytea[]) c (hash, body), now WHERE same
            ON CONFLICT (hash) DO UPDATE SET last_sent_at = excluded.last_sent_at
        ),
        events AS (
            INSERT INTO event AS stored (time, hash, api_key, subject, content, envelope)
            SELECT e.* FROM unnest(
                $events.time::timestamptz[], $events.hash::bigint[], $events.api_key::integer[],
                $events.subject::bytea[], $events.content::bytea[], $events.envelope::bytea[]
            ) e, now
            WHERE same
            ON CONFLICT (time, hash) DO UPDATE SET senders = ARRAY(
                SELECT unnest(senders_of(stored.api_key, stored.senders) || coalesce(excluded.api_key, 0)) ORDER BY 1
            ) WHERE coalesce(excluded.api_key, 0) <> ALL (senders_of(stored.api_key, stored.senders))
            RETURNING senders IS NULL AS is_new
        ),
        queued AS (
            INSERT INTO work_queue (weight, events, task)
            SELECT count(*), count(*), $task FROM events WHERE is_new HAVING count(*) > 0
        )
        SELECT epoch, pruned_before FROM now
    """


@fetch_rows
def users_of_run_ids(*, keys: Keys[bytes]) -> str:
    """For each of these runs that does not exist yet, list the namespaces of the jobs that have used its run id."""
    return r"""
        SELECT given.key, (SELECT namespace FROM job WHERE key = other.job)
        FROM unnest($keys::bytea[]) given (key), LATERAL (
            SELECT key, job FROM run
            WHERE key BETWEEN substring(given.key FOR 12) AND substring(given.key FOR 12) || '\xffffffffffffffff'::bytea
            OFFSET 0
        ) other
        WHERE other.key <> given.key AND NOT EXISTS (SELECT FROM run WHERE key = given.key OFFSET 0)
    """


@execute
def add_month(*, table: str, first_day: date) -> str:
    """Create a month's partition of `event` or `statement`, unless it exists."""
    return "SELECT add_month($table, $first_day)"


_LISTED = """
    SELECT e.arrived_at, e.time, e.hash, e.subject, e.content, e.envelope, k.name AS key
    FROM event e LEFT JOIN api_key k ON k.id = e.api_key
    WHERE ($run_key::bytea IS NULL OR e.subject = $run_key)
"""


@fetch_rows
def list_page(
    *,
    before_time: datetime | None = None,
    before_hash: int | None = None,
    run_key: bytes | None = None,
    without_arrival: bool = False,
    limit: int,
) -> str:
    """List events by their own times, newest first, each with the name of the API key that sent it."""
    return f"""
        {_LISTED} AND (NOT $without_arrival OR e.arrived_at IS NULL)
            AND ($before_time::timestamptz IS NULL OR (e.time, e.hash) < ($before_time, $before_hash::bigint))
        ORDER BY e.time DESC, e.hash DESC LIMIT $limit
    """


@fetch_rows
def list_arrivals(
    *,
    before_arrival: datetime | None,
    before_time: datetime | None,
    before_hash: int | None,
    run_key: bytes | None,
    limit: int,
) -> str:
    """List the events whose time of arrival is known, latest first."""
    return f"""
        {_LISTED} AND e.arrived_at IS NOT NULL AND (
            $before_arrival::timestamptz IS NULL OR e.arrived_at <= $before_arrival
                AND (e.arrived_at, e.time, e.hash) < ($before_arrival, $before_time::timestamptz, $before_hash::bigint)
        )
        ORDER BY e.arrived_at DESC, e.time DESC, e.hash DESC LIMIT $limit
    """
