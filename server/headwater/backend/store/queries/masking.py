"""Queries that mask what an earlier release stored, and that erase the unmasked copies from Postgres's files.

A query that lists keys takes the last key of the previous step as `after`, which is None for the first step.
"""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import NamedTuple

from headwater.backend.store.cursors import fetch_in_chunks
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows, fetch_value


class MaskedEventRow(NamedTuple):
    """A stored event's primary key, and its columns once it is masked."""

    time: datetime
    old_hash: int
    hash: int
    subject: bytes
    content: bytes
    envelope: bytes


class MaskedStatementRow(NamedTuple):
    """A stored statement's primary key, and its columns once it is masked."""

    key: bytes
    time: datetime
    fingerprint: bytes
    sql: bytes
    kept_sql: bytes | None
    metadata: bytes | None
    text_hash: int | None
    ran_by: str | None


@fetch_value
def is_due() -> str:
    """Say whether the database may still hold something that this release would have masked."""
    return "SELECT masking_due FROM installation"


@fetch_value
def has_failed_task(*, tag: int) -> str:
    """Say whether a task of one kind was set aside. The tag is the second byte of its encoding."""
    return "SELECT EXISTS (SELECT FROM failed_work WHERE get_byte(task, 1) = $tag)"


@execute
def finish() -> str:
    """Delete the derived rows that only unmasked input gave, and record that nothing unmasked is left."""
    return """
        DELETE FROM analysis;
        DELETE FROM field_list f WHERE NOT EXISTS (SELECT FROM claim WHERE fields = f.hash);
        DELETE FROM connection_summary;
        DELETE FROM summary_revision;
        UPDATE graph_stats SET summary_state = DEFAULT;
        INSERT INTO summary_queue (weight, assets) SELECT count(*), array_agg(id) FROM asset HAVING count(*) > 0;
        UPDATE installation SET masking_due = false, epoch = DEFAULT;
    """


@fetch_column
def record_ids(*, after: int | None, limit: int) -> str:
    """List the ids that an audit entry, a refusal or a datastore has."""
    return """
        SELECT id FROM (
            (SELECT id FROM audit WHERE id > coalesce($after::bigint, 0) ORDER BY id LIMIT $limit)
            UNION SELECT id FROM refusal UNION SELECT id FROM datastore
        ) ids WHERE id > coalesce($after, 0) ORDER BY id LIMIT $limit
    """


@fetch_rows
def lock_records(*, ids: Keys[int]) -> str:
    """Fetch as JSON the audit entries' details, refusals' reasons and sync reports with these ids, and lock them."""
    return """
        WITH audits AS (SELECT id, detail FROM audit WHERE id = ANY ($ids::bigint[]) FOR UPDATE),
        refusals AS (SELECT id, reason FROM refusal WHERE id = ANY ($ids) FOR UPDATE),
        syncs AS (SELECT id, last_sync FROM datastore WHERE id = ANY ($ids) AND last_sync IS NOT NULL FOR UPDATE)
        SELECT 'audit', id, detail FROM audits
        UNION ALL SELECT 'refusal', id, json_build_object('error', reason)::text FROM refusals
        UNION ALL SELECT 'sync', id, last_sync::text FROM syncs
    """


@execute
def replace_records(*, records: Rows[tuple[str, int, str]]) -> str:
    """Store records that are given as `lock_records` returns them."""
    return """
        WITH given AS (
            SELECT * FROM unnest($records.0::text[], $records.1::bigint[], $records.2::text[]) given (kind, id, body)
        ),
        audits AS (UPDATE audit a SET detail = body FROM given g WHERE (g.kind, g.id) = ('audit', a.id)),
        refusals AS (
            UPDATE refusal r SET reason = body::json ->> 'error' FROM given g WHERE (g.kind, g.id) = ('refusal', r.id)
        )
        UPDATE datastore d SET last_sync = body::jsonb FROM given g WHERE (g.kind, g.id) = ('sync', d.id)
    """


def stream_events(db: DbConnection, *, subjects: Sequence[bytes], chunk_size: int) -> AsyncIterator[list[Row]]:
    """Yield all the events of these subjects in chunks, because one streaming run can have millions."""
    query = "SELECT time, hash, subject, content, envelope FROM event WHERE subject = ANY ($1::bytea[])"
    return fetch_in_chunks(db, query, subjects, size=chunk_size)


@execute
def replace_events(*, events: Rows[MaskedEventRow]) -> str:
    """Replace events with their masked forms. Events that become the same are stored once, with all their senders."""
    return """
        WITH given AS (
            SELECT * FROM unnest(
                $events.time::timestamptz[], $events.old_hash::bigint[], $events.hash::bigint[],
                $events.subject::bytea[], $events.content::bytea[], $events.envelope::bytea[]
            ) given (time, old_hash, hash, subject, content, envelope)
        ),
        sent AS (
            UPDATE content SET last_sent_at = now() WHERE hash IN (SELECT content FROM given) AND last_sent_at IS NULL
        ),
        gone AS (
            DELETE FROM event e USING given g WHERE (e.time, e.hash) = (g.time, g.old_hash)
            RETURNING g.*, e.api_key, senders_of(e.api_key, e.senders) AS senders, e.arrived_at
        ),
        merged AS (
            SELECT time, hash, min(api_key) AS api_key, subject, content, envelope, min(arrived_at) AS arrived_at,
                array_agg(DISTINCT sender ORDER BY sender) AS senders
            FROM gone, unnest(senders) sender GROUP BY time, hash, subject, content, envelope
        )
        INSERT INTO event AS stored (time, hash, api_key, subject, content, envelope, arrived_at, senders)
        SELECT time, hash, api_key, subject, content, envelope, arrived_at,
            CASE WHEN cardinality(senders) > 1 THEN senders END
        FROM merged
        ON CONFLICT (time, hash) DO UPDATE SET senders = ARRAY(
            SELECT DISTINCT unnest(
                senders_of(stored.api_key, stored.senders) || senders_of(excluded.api_key, excluded.senders)
            ) ORDER BY 1
        ) WHERE NOT senders_of(excluded.api_key, excluded.senders) <@ senders_of(stored.api_key, stored.senders)
    """


@fetch_column
def statement_keys(*, after: bytes | None, limit: int) -> str:
    """List the keys of statements."""
    return "SELECT key FROM statement WHERE key > coalesce($after::bytea, '') ORDER BY key LIMIT $limit"


@fetch_column
def namespaces_of(*, keys: Keys[bytes]) -> str:
    """List in order the namespaces of these statements."""
    return "SELECT DISTINCT namespace FROM statement WHERE key = ANY ($keys::bytea[]) ORDER BY 1"


@fetch_rows
def get_statements(*, keys: Keys[bytes]) -> str:
    """Fetch the texts of statements."""
    return """
        SELECT key, time, sql, kept_sql, metadata, ran_by, namespace FROM statement WHERE key = ANY ($keys::bytea[])
    """


@fetch_rows
def get_statement_copies(*, keys: Keys[bytes]) -> str:
    """Fetch the texts of each key's own copies of these statements."""
    return """
        SELECT key, time, sql, NULL::bytea AS kept_sql, metadata, ran_by, namespace, api_key
        FROM statement_copy WHERE statement = ANY ($keys::bytea[])
    """


@execute
def replace_statements(*, statements: Rows[MaskedStatementRow]) -> str:
    """Replace the texts of statements."""
    return """
        UPDATE statement s
        SET fingerprint = g.fingerprint, sql = g.sql, kept_sql = g.kept_sql, metadata = g.metadata,
            text_hash = coalesce(s.text_hash, g.text_hash), ran_by = g.ran_by
        FROM unnest(
            $statements.key::bytea[], $statements.time::timestamptz[], $statements.fingerprint::bytea[],
            $statements.sql::bytea[], $statements.kept_sql::bytea[], $statements.metadata::bytea[],
            $statements.text_hash::bigint[], $statements.ran_by::text[]
        ) g (key, time, fingerprint, sql, kept_sql, metadata, text_hash, ran_by)
        WHERE (s.key, s.time) = (g.key, g.time)
    """


@execute
def replace_statement_copies(*, api_key: int, copies: Rows[MaskedStatementRow]) -> str:
    """Replace the texts of one key's copies of statements."""
    return """
        UPDATE statement_copy c
        SET fingerprint = g.fingerprint, sql = g.sql, metadata = g.metadata,
            text_hash = coalesce(c.text_hash, g.text_hash), ran_by = g.ran_by
        FROM unnest(
            $copies.key::bytea[], $copies.fingerprint::bytea[], $copies.sql::bytea[], $copies.metadata::bytea[],
            $copies.text_hash::bigint[], $copies.ran_by::text[]
        ) g (key, fingerprint, sql, metadata, text_hash, ran_by)
        WHERE (c.key, c.api_key) = (g.key, $api_key)
    """


@fetch_column
def unfinished_uploads(*, after: bytes | None, limit: int) -> str:
    """List the uploads that still wait for a part."""
    return """
        SELECT DISTINCT upload FROM upload_part WHERE upload > coalesce($after::bytea, '') AND body IS NOT NULL
        ORDER BY upload LIMIT $limit
    """


@fetch_column
def lock_upload_parts(*, uploads: Keys[bytes]) -> str:
    """Fetch and lock the bodies of these uploads' parts."""
    return "SELECT body FROM upload_part WHERE upload = ANY ($uploads::bytea[]) AND body IS NOT NULL FOR UPDATE"


@execute
def replace_upload_part(*, old_body: bytes, new_body: bytes) -> str:
    """Replace what a part of an unfinished upload declares."""
    return "UPDATE upload_part SET body = $new_body WHERE body = $old_body"


@fetch_column
def entry_lists_of(*, publishers: Keys[bytes]) -> str:
    """List the hashes of these publishers' lists of entries, except those that are derived from events."""
    return """
        SELECT DISTINCT entries FROM declaration d JOIN publisher p ON p.key = d.publisher
        WHERE p.key = ANY ($publishers::bytea[]) AND p.source <> 'job'
    """


@fetch_column
def content_hashes(*, after: bytes | None, limit: int) -> str:
    """List the hashes of contents."""
    return "SELECT hash FROM content WHERE hash > coalesce($after::bytea, '') ORDER BY hash LIMIT $limit"


@execute
def replace_contents(*, contents: Rows[tuple[bytes, bytes]]) -> str:
    """Replace bodies, given as pairs of a hash and a compressed body."""
    return """
        UPDATE content c SET body = given.body
        FROM unnest($contents.0::bytea[], $contents.1::bytea[]) given (hash, body) WHERE c.hash = given.hash
    """


@fetch_value
def new_transaction_id() -> str:
    """Return an id that is later than that of every transaction so far."""
    return "SELECT pg_current_xact_id()::text"


@fetch_value
def has_older_snapshot(*, transaction_id: str) -> str:
    """Say whether a transaction, or a replica, may still need rows that were deleted before this transaction."""
    return """
        SELECT pg_snapshot_xmin(pg_current_snapshot()) <= $transaction_id::text::xid8 OR EXISTS (
            SELECT FROM (
                SELECT backend_xmin FROM pg_stat_activity
                WHERE coalesce(datname = current_database(), true) AND pid <> pg_backend_pid()
                    AND backend_type IS DISTINCT FROM 'autovacuum worker'
                UNION ALL SELECT xmin FROM pg_replication_slots
            ) held WHERE age(backend_xmin) >= age(xid($transaction_id::text::xid8))
        )
    """


@execute
def renew_statistics() -> str:
    """Replace the sample values that the planner keeps.

    ANALYZE leaves the samples of a table that has become empty. Setting a column's type discards them.
    """
    return """
        ALTER TABLE work_queue ALTER task TYPE bytea, ALTER task SET STORAGE EXTERNAL;
        ALTER TABLE failed_work ALTER description TYPE text, ALTER reason TYPE text, ALTER task TYPE bytea;
        ALTER TABLE analysis ALTER body TYPE bytea;
        ALTER TABLE gap ALTER detail TYPE text;
        ANALYZE;
    """


@fetch_rows
def vacuum_statements(*, tables: Sequence[str]) -> str:
    """For each of these tables or its partitions, and for the planner's samples, return a statement that rewrites it.

    The second column says whether this user may run it. Postgres would only warn, and skip the table.
    """
    return """
        SELECT format('VACUUM FULL %s', c.oid::regclass),
            pg_has_role(c.relowner, 'USAGE') OR pg_has_role(d.datdba, 'USAGE')
        FROM pg_class c JOIN pg_class root ON root.oid = coalesce(pg_partition_root(c.oid), c.oid), pg_database d
        WHERE c.relkind = 'r' AND d.datname = current_database() AND (
            c.oid = 'pg_statistic'::regclass
            OR root.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
                AND root.relname = ANY ($tables::name[])
        )
        ORDER BY c.oid DESC
    """


@execute
def start_new_wal_file() -> str:
    """Fill the rest of the current file of the write-ahead log with zeros. This needs a superuser."""
    return "SELECT pg_logical_emit_message(false, 'headwater', ''), pg_switch_wal()"


@fetch_value
def count_wal_files() -> str:
    """Count the files of the write-ahead log, including those that wait to be used again."""
    return "SELECT count(*) FROM pg_ls_waldir()"


@execute
def checkpoint() -> str:
    """Make the earlier files of the write-ahead log free to be used again."""
    return "CHECKPOINT"
