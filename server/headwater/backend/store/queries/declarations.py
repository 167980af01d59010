"""Queries on `publisher`, `declaration` and `upload_part`."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows


class Publisher(Struct, frozen=True, array_like=True):
    """Whatever declares entries. The parts of an upload store it as MessagePack, so its fields keep their order."""

    key: bytes
    source: str
    name: str
    datastore: int | None = None
    part: str | None = None


class DeclarationRow(NamedTuple):
    """A new row of `declaration`."""

    publisher: bytes
    time: datetime
    complete: bool
    entries: bytes
    file: str | None = None
    schemas: str | None = None  # a JSON array


class AppliedRow(NamedTuple):
    """The derived columns of one publisher."""

    key: bytes
    applied_until: datetime | None
    complete_until: datetime | None
    schemas_until: str | None  # a JSON object


@execute
def add_publishers(*, publishers: Rows[Publisher]) -> str:
    """Add the publishers that are not stored yet."""
    return """
        INSERT INTO publisher (key, source, name, datastore, part)
        SELECT * FROM unnest(
            $publishers.key::bytea[], $publishers.source::text[], $publishers.name::text[],
            $publishers.datastore::integer[], $publishers.part::text[]
        )
        ON CONFLICT DO NOTHING
    """


@fetch_rows
def add(*, declarations: Rows[DeclarationRow], api_key: int | None) -> str:
    """Add declarations, and return the publisher and time of those that were new."""
    return """
        INSERT INTO declaration (publisher, time, complete, entries, file, schemas, api_key)
        SELECT *, coalesce($api_key::integer, 0)
        FROM unnest(
            $declarations.publisher::bytea[], $declarations.time::timestamptz[], $declarations.complete::boolean[],
            $declarations.entries::bytea[], $declarations.file::text[], $declarations.schemas::jsonb[]
        )
        ON CONFLICT DO NOTHING RETURNING publisher, time
    """


@fetch_rows
def get_publishers(*, keys: Keys[bytes]) -> str:
    """Fetch publishers, each with the time of its newest declaration."""
    return """
        SELECT p.*, (SELECT max(time) FROM declaration WHERE publisher = p.key) AS declared_at
        FROM publisher p WHERE key = ANY ($keys::bytea[])
    """


@fetch_column
def publishers_of_datastore(*, datastore: int) -> str:
    """List the keys of a datastore's publishers."""
    return "SELECT key FROM publisher WHERE datastore = $datastore"


@fetch_rows
def list_computed(*, datastore: int) -> str:
    """List the templates of a datastore's computed containers."""
    return """
        SELECT t.input_ref FROM publisher p JOIN template t ON t.origin = p.key
        WHERE p.datastore = $datastore AND p.source = 'computed' AND t.live
            AND NOT EXISTS (SELECT FROM retirement_queue WHERE template = t.id)
    """


@fetch_rows
def list_after(*, publishers: Rows[tuple[bytes, datetime | None]]) -> str:
    """List each publisher's declarations after a given time, oldest first.

    At equal times a complete declaration comes first, so that it does not retire what a partial one adds. One that
    several keys sent is listed once.
    """
    return """
        SELECT DISTINCT d.publisher, d.time, d.complete, d.entries, d.file, d.schemas
        FROM unnest($publishers.0::bytea[], $publishers.1::timestamptz[]) given (publisher, after)
        JOIN declaration d ON d.publisher = given.publisher AND d.time > coalesce(given.after, '-infinity')
        ORDER BY d.time, d.complete DESC, d.entries, d.file, d.schemas
    """


@fetch_rows
def list_at(*, publisher: bytes, times: Keys[datetime]) -> str:
    """List a publisher's declarations of these times, in the order in which they are applied."""
    return """
        SELECT time, entries, file FROM declaration WHERE publisher = $publisher AND time = ANY ($times::timestamptz[])
        ORDER BY time, complete DESC, entries, file
    """


@fetch_rows
def newest_of_name(*, source: str, name: str) -> str:
    """List the publishers of one name, each with its newest complete declaration, or else its newest."""
    return """
        SELECT p.key, p.applied_until, d.entries FROM publisher p, LATERAL (
            SELECT entries FROM declaration WHERE publisher = p.key
            ORDER BY complete DESC, time DESC, entries DESC LIMIT 1
        ) d WHERE p.source = $source AND p.name = $name ORDER BY p.key
    """


@fetch_rows
def list_publishers(*, sources: Sequence[str], prefix: str, no_entries: bytes, after: bytes, limit: int) -> str:
    """List publishers with the times of their newest declarations, apart from those that have retired everything."""
    return """
        SELECT p.key, p.source, p.name, newest.time,
               (SELECT max(time) FROM declaration WHERE publisher = p.key AND complete)
        FROM publisher p, LATERAL (
            SELECT time, complete, entries FROM declaration WHERE publisher = p.key
            ORDER BY time DESC, complete, entries DESC LIMIT 1
        ) newest
        WHERE p.source = ANY($sources::text[]) AND starts_with(p.name, $prefix) AND p.key > $after
            AND NOT (newest.complete AND newest.entries = $no_entries)
        ORDER BY p.key LIMIT $limit
    """


@execute
def set_applied(*, publishers: Rows[AppliedRow]) -> str:
    """Record how far each publisher's declarations have been applied."""
    return """
        UPDATE publisher p SET (applied_until, complete_until, schemas_until)
            = (given.applied_until, given.complete_until, given.schemas_until)
        FROM unnest(
            $publishers.key::bytea[], $publishers.applied_until::timestamptz[],
            $publishers.complete_until::timestamptz[], $publishers.schemas_until::jsonb[]
        ) given (key, applied_until, complete_until, schemas_until)
        WHERE p.key = given.key
    """


@execute
def lock(*, lock_id: int) -> str:
    """Make other parts of the same upload, or other manifests of the same project, wait for this transaction."""
    return "SELECT pg_advisory_xact_lock($lock_id::bigint)"


@execute
def delete_old_parts() -> str:
    """Delete the parts that arrived over a day ago."""
    return """
        DELETE FROM upload_part WHERE (upload, api_key, number) IN (
            SELECT upload, api_key, number FROM upload_part WHERE received_at < now() - interval '1 day'
            FOR UPDATE SKIP LOCKED
        )
    """


@execute
def adopt_parts(*, upload: bytes, api_key: int) -> str:
    """Give a key the parts of an upload whose sender was not recorded."""
    return "UPDATE upload_part SET api_key = $api_key WHERE upload = $upload AND api_key = -1"


@fetch_rows
def finished_parts(*, upload: bytes, api_key: int) -> str:
    """List the number and digest of each part of an upload that has already taken effect."""
    return "SELECT number, digest FROM upload_part WHERE upload = $upload AND api_key = $api_key AND body IS NULL"


@execute
def add_part(*, upload: bytes, api_key: int, number: int, total: int, digest: bytes, body: bytes) -> str:
    """Store one part of an upload, replacing an earlier copy from the same key."""
    return """
        INSERT INTO upload_part (upload, api_key, number, total, digest, body)
        VALUES ($upload, $api_key, $number, $total, $digest, $body)
        ON CONFLICT (upload, api_key, number) DO UPDATE
        SET total = excluded.total, digest = excluded.digest, body = excluded.body
    """


@fetch_rows
def count_parts(*, upload: bytes, api_key: int) -> str:
    """Count the parts that have arrived, and give the lowest and highest total that they state."""
    return """
        SELECT count(*) AS arrived, min(total) AS least, max(total) AS most FROM upload_part
        WHERE upload = $upload AND api_key = $api_key
    """


@fetch_column
def take_parts(*, upload: bytes, api_key: int) -> str:
    """Return the bodies of an upload's parts in order, and mark the upload as finished."""
    return """
        WITH taken AS (UPDATE upload_part SET body = NULL WHERE upload = $upload AND api_key = $api_key)
        SELECT body FROM upload_part WHERE upload = $upload AND api_key = $api_key ORDER BY number
    """
