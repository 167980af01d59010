"""Queries on `parse_queue`, which holds the templates that need parsing, and on the cache of SQL analyses."""

from collections.abc import Sequence

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_rows, fetch_value


@execute
def add(*, templates: Keys[int]) -> str:
    """Queue templates ahead of those that carry a time."""
    return "INSERT INTO parse_queue (template) SELECT unnest($templates::bigint[]) ON CONFLICT DO NOTHING"


@execute
def add_unhurried(*, templates: Keys[int]) -> str:
    """Queue templates with the current time, so that a busy writer can leave them for a while. See `take`."""
    return "INSERT INTO parse_queue SELECT unnest($templates::bigint[]), now() ON CONFLICT DO NOTHING"


@execute
def add_for_later(*, templates: Keys[int]) -> str:
    """Queue templates to be parsed in ten minutes, or earlier if `resume` is called."""
    return """
        INSERT INTO parse_queue SELECT unnest($templates::bigint[]), now() + interval '10 minutes'
        ON CONFLICT DO NOTHING
    """


@fetch_value
def resume(*, limit: int) -> str:
    """Make some of the templates from `add_for_later` due, and return their number."""
    return """
        WITH resumed AS (
            UPDATE parse_queue SET not_before = '-infinity' WHERE template = ANY (ARRAY(
                SELECT template FROM parse_queue WHERE not_before > now() AND retry_batch IS NULL LIMIT $limit
            )) RETURNING 1
        ) SELECT count(*) FROM resumed
    """


@execute
def add_by_source(*, sources: Sequence[str]) -> str:
    """Queue every template of these source types. They carry a time, so new templates go first."""
    return """
        INSERT INTO parse_queue SELECT id, now() FROM template WHERE source = ANY ($sources::text[])
        ON CONFLICT DO NOTHING
    """


@execute
def add_dependents(*, names: Keys[int]) -> str:
    """Queue the templates whose parsing looked up any of these names."""
    return """
        INSERT INTO parse_queue (template) SELECT DISTINCT template FROM dependency WHERE name = ANY ($names::bigint[])
        ON CONFLICT DO NOTHING
    """


@fetch_rows
def take(*, limit: int, min_age_seconds: float = 0, retry_batch: int | None = None) -> str:
    """Delete and return the next templates to parse. One with a time must have been due for `min_age_seconds`.

    A template that only waits to be deleted is not returned, because its input may have changed or gone.
    """
    return """
        WITH taken AS (
            DELETE FROM parse_queue WHERE template = ANY (ARRAY(
                SELECT template FROM parse_queue
                WHERE not_before <= now() - $min_age_seconds::float8 * interval '1 second'
                    AND (retry_batch = $retry_batch::bigint OR retry_batch IS NULL AND $retry_batch IS NULL)
                ORDER BY not_before, template LIMIT $limit
            )) RETURNING template
        )
        SELECT t.* FROM taken JOIN template t ON t.id = taken.template
        WHERE NOT EXISTS (SELECT FROM retirement_queue WHERE template = t.id AND retired_at IS NULL) ORDER BY t.id
    """


@execute
def postpone(*, templates: Keys[int], seconds: float) -> str:
    """Queue templates to be parsed after a delay."""
    return """
        INSERT INTO parse_queue
        SELECT unnest($templates::bigint[]), clock_timestamp() + $seconds::float8 * interval '1 second'
        ON CONFLICT (template) DO UPDATE SET not_before = excluded.not_before
    """


@fetch_value
def has_pending_edits() -> str:
    """Say whether any manual edit is stored but not yet in the graph."""
    return """
        SELECT EXISTS (SELECT FROM publisher WHERE source = 'manual' AND applied_until IS NULL)
            OR EXISTS (
                SELECT FROM parse_queue u JOIN template t ON t.id = u.template
                WHERE t.source = 'manual' AND t.claims_digest IS NULL
            )
    """


@fetch_rows
def get_analyses(*, keys: Keys[bytes]) -> str:
    """Fetch cached analyses."""
    return "SELECT key, body FROM analysis WHERE key = ANY ($keys::bytea[])"


@execute
def add_analyses(*, analyses: Rows[tuple[bytes, bytes]]) -> str:
    """Cache pairs of a key and a compressed analysis."""
    return """
        INSERT INTO analysis SELECT * FROM unnest($analyses.0::bytea[], $analyses.1::bytea[]) ON CONFLICT DO NOTHING
    """


@execute
def clear_analyses() -> str:
    """Empty the cache of analyses."""
    return "DELETE FROM analysis"


@fetch_rows
def take_of_publishers(*, publishers: Keys[bytes]) -> str:
    """Delete and return the queued templates of these publishers, whether they are due or not."""
    return """
        WITH taken AS (
            DELETE FROM parse_queue
            WHERE template = ANY (ARRAY(SELECT id FROM template WHERE origin = ANY ($publishers::bytea[])))
            RETURNING template
        )
        SELECT t.* FROM taken JOIN template t ON t.id = taken.template ORDER BY t.id
    """
