"""Queries on `datastore`."""

from collections.abc import Sequence
from datetime import datetime

from headwater.backend.store.named_query import Keys, execute, fetch_column, fetch_row, fetch_rows


@execute
def lock_registrations() -> str:
    """Make other registrations wait for this transaction. Two at once could otherwise both find a scope free."""
    return "SELECT pg_advisory_xact_lock(hashtext('headwater'), 3)"


@fetch_rows
def list_all() -> str:
    """List every datastore, with the times of its newest complete inventory and of each schema's file of columns."""
    return """
        SELECT d.*,
            CASE WHEN $as_of::timestamptz < p.complete_until
                THEN (SELECT max(time) FROM declaration WHERE publisher = p.key AND complete AND time <= $as_of)
                ELSE p.complete_until
            END AS inventoried_at,
            CASE WHEN $as_of < p.applied_until AND p.schemas_until IS NOT NULL
                THEN (
                    SELECT jsonb_object_agg(listed, time ORDER BY time)
                    FROM declaration, jsonb_array_elements_text(schemas) listed
                    WHERE publisher = p.key AND time <= $as_of
                )
                ELSE p.schemas_until
            END AS schemas_inventoried_at
        FROM datastore d LEFT JOIN publisher p ON p.datastore = d.id AND p.part = 'columns'
        ORDER BY d.name
    """


@fetch_row
def get_and_lock(*, name: str) -> str:
    """Fetch a datastore, and stop it from being deleted until the transaction ends."""
    return "SELECT *, NULL::timestamptz AS inventoried_at FROM datastore WHERE name = $name FOR KEY SHARE"


@execute
def add(
    *,
    name: str,
    namespaces: Sequence[str],
    database: str | None,
    schema: str | None,
    path: str | None,
    kind: str,
    shards: Sequence[str],
    history: str,
    landing: Sequence[str],
    mappings: str,
) -> str:
    """Register a datastore. `history` and `mappings` are JSON."""
    return """
        INSERT INTO datastore (name, namespaces, database, schema, path, kind, shards, history, landing, mappings)
        VALUES ($name, $namespaces, $database, $schema, $path, $kind, $shards, $history, $landing, $mappings)
    """


@execute
def update(
    *,
    name: str,
    namespaces: Sequence[str],
    database: str | None,
    schema: str | None,
    path: str | None,
    kind: str,
    shards: Sequence[str],
    history: str,
    landing: Sequence[str],
    mappings: str,
) -> str:
    """Replace the registration of the datastore that has this name."""
    return """
        UPDATE datastore
        SET (namespaces, database, schema, path, kind, shards, history, landing, mappings)
            = ($namespaces, $database, $schema, $path, $kind, $shards, $history, $landing, $mappings)
        WHERE name = $name
    """


@fetch_column
def history_namespace(*, name: str, namespaces: Sequence[str]) -> str:
    """Find which of these namespaces holds the newest statement, or else the reads, of a datastore of this name."""
    return """
        (
            SELECT namespace FROM statement WHERE datastore = $name AND namespace = ANY ($namespaces::text[])
            ORDER BY time DESC LIMIT 1
        )
        UNION ALL SELECT namespace FROM read_pattern WHERE datastore = $name AND namespace = ANY ($namespaces) LIMIT 1
    """


@execute
def delete(*, id: int) -> str:
    """Delete a datastore's registration."""
    return "DELETE FROM datastore WHERE id = $id"


@execute
def request_sync(*, id: int) -> str:
    """Ask the agent to sync a datastore now."""
    return "UPDATE datastore SET sync_requested_at = now() WHERE id = $id"


@execute
def report_sync(*, id: int, report: str, started_at: datetime) -> str:
    """Store the agent's report as JSON, and clear any request for a sync that was made before this one started."""
    return """
        UPDATE datastore SET last_sync = $report,
            sync_requested_at = CASE WHEN sync_requested_at > $started_at THEN sync_requested_at END
        WHERE id = $id
    """


@fetch_rows
def count_containers(*, ids: Keys[int]) -> str:
    """Count the live containers of each datastore."""
    return """
        SELECT datastore, count(*) FROM asset WHERE live AND datastore = ANY ($ids::integer[]) GROUP BY 1
    """
