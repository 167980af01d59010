"""Queries on `incident_queue`, `write_deadline` and `problem`, and on the history from which problems are found."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows, fetch_value


class ProblemColumns(Struct, kw_only=True):
    """The columns of `problem` that follow from the history of its asset."""

    asset: int
    reason: str
    subject: str = ""
    key: bytes
    opened_at: datetime
    seen_at: datetime
    closed_at: datetime | None = None
    written_at: datetime | None = None
    usual: float | None = None
    source: int | None = None
    job: bytes | None = None
    run: bytes | None = None


class ProblemRow(NamedTuple):
    """A row of `problem`. A new one has no id yet."""

    id: int | None
    columns: ProblemColumns


_COLUMNS = ", ".join(ProblemColumns.__struct_fields__)

# The last occurrences of the template `t`. One that says something is wrong also gives its first occurrence after each
# of its job's other templates last ran, so that a streak which is longer than the window keeps its true beginning.
_OCCURRENCES = """
    (SELECT * FROM occurrence WHERE template = t.id ORDER BY last_at DESC, key DESC LIMIT $window)
    UNION ALL
    SELECT earliest.* FROM (
        (
            SELECT coalesce(effective_at, last_seen) FROM claimed
            WHERE (asset, origin) = (t.asset, t.origin) AND id <> t.id ORDER BY 1 DESC LIMIT 5
        )
        UNION ALL SELECT '-infinity'
    ) rival (last_ran), LATERAL (
        SELECT * FROM occurrence WHERE template = t.id AND last_at > last_ran ORDER BY last_at, key LIMIT 1
    ) earliest
    WHERE t.is_bad AND t.count > $window
"""


@execute
def enqueue(*, templates: Sequence[int], assets: Sequence[int], rewired: Sequence[int], gaps: bool) -> str:
    """Record what a batch changed. With `gaps`, every asset that reads a missing field is included."""
    return """
        INSERT INTO incident_queue (templates, assets, rewired) VALUES ($templates, $assets::bigint[] || ARRAY(
            SELECT DISTINCT n.asset FROM gap g JOIN name n ON n.id = g.name
            WHERE $gaps AND g.cause = 'missing_field' AND n.asset IS NOT NULL
        ), $rewired)
    """


@fetch_value
def backlog(*, limit: int) -> str:
    """Count the ids that wait for a review, and the deadlines that have passed. Counting may stop at `limit`."""
    return """
        SELECT (
            SELECT coalesce(sum(1 + cardinality(templates) + cardinality(assets) + cardinality(rewired)), 0)
            FROM (SELECT * FROM incident_queue LIMIT $limit) queued
        ) + (SELECT count(*) FROM (SELECT FROM write_deadline WHERE due_at < now() LIMIT $limit) overdue)
    """


@fetch_value
def last_queued() -> str:
    """Return the id of the newest row in the queue, or None if it is empty."""
    return "SELECT max(id) FROM incident_queue"


@execute
def lock() -> str:
    """Wait until no other review, purge or report of notifications is in a transaction."""
    return "SELECT pg_advisory_xact_lock(hashtext('headwater'), 5)"


@fetch_value
def try_lock() -> str:
    """Take the same lock if it is free, and say whether it was."""
    return "SELECT pg_try_advisory_xact_lock(hashtext('headwater'), 5)"


@fetch_rows
def take_queue() -> str:
    """Empty the queue. Return one row with the time, the templates, the assets to review and the rewired assets."""
    return """
        WITH taken AS (DELETE FROM incident_queue RETURNING *)
        SELECT now(), ARRAY(SELECT DISTINCT unnest(templates) FROM taken),
            ARRAY(SELECT unnest(assets) FROM taken UNION SELECT asset FROM write_deadline WHERE due_at < now()),
            ARRAY(SELECT DISTINCT unnest(rewired) FROM taken)
    """


@fetch_column
def assets_of_templates(*, templates: Keys[int]) -> str:
    """List the assets whose problems can change when these templates run.

    A run that names no output stands for the others of its job, so a job with such a failure gives all its outputs.
    """
    return """
        WITH job AS (
            SELECT DISTINCT origin FROM template
            WHERE id = ANY ($templates::bigint[]) AND source IN ('openlineage', 'scan')
        ), related AS (
            SELECT unnest($templates) AS id
            UNION
            SELECT sibling.id FROM job, LATERAL (SELECT id FROM template WHERE origin = job.origin OFFSET 0) sibling
            WHERE EXISTS (
                SELECT FROM template t WHERE origin = job.origin AND failed
                    AND NOT EXISTS (SELECT FROM claim WHERE template = t.id AND key = 'written') OFFSET 0
            )
        )
        SELECT n.asset FROM related, LATERAL (
            SELECT name FROM claim WHERE template = related.id AND key IN ('written', 'checks', 'dropped') OFFSET 0
        ) c JOIN name n ON n.id = c.name WHERE n.asset IS NOT NULL
        UNION
        SELECT p.asset FROM job JOIN problem p ON p.job = job.origin AND p.reason = 'failed'
    """


@fetch_column
def follow_merges(*, assets: Keys[int]) -> str:
    """Move the problems of assets that were merged into others, and return those others."""
    return """
        UPDATE problem p SET asset = n.asset FROM name n
        WHERE p.asset = ANY ($assets::bigint[]) AND n.id = p.asset AND n.asset <> p.asset RETURNING p.asset
    """


@fetch_rows
def asset_states(*, assets: Keys[int]) -> str:
    """For each of these assets that exists, say whether it is missing, and if so when it was last dropped.

    An inventory that no longer lists a table dates its drop, unless a statement has done so since it was last listed.
    """
    return """
        SELECT a.id, a.missing, CASE WHEN a.missing THEN (
            SELECT CASE WHEN dropped_at >= listed_at THEN dropped_at ELSE coalesce(unlisted_at, dropped_at) END FROM (
                SELECT max(t.effective_at) FILTER (WHERE c.key = 'dropped') AS dropped_at,
                    max(v.last_listed_at) AS listed_at, max(v.valid_until) AS unlisted_at
                FROM name n JOIN claim c ON c.name = n.id JOIN template t ON t.id = c.template
                LEFT JOIN validity_period v ON v.template = t.id AND c.key = 'listed'
                WHERE n.asset = a.id AND c.key IN ('dropped', 'listed')
            ) times
        ) END AS dropped_at
        FROM asset a WHERE a.id = ANY ($assets::bigint[]) AND a.has_evidence
    """


@fetch_rows
def writes(*, assets: Keys[int], window: int) -> str:
    """List the last runs that wrote these assets and have ended, with the columns of `Write` after the asset.

    A streaming run that has not failed counts from its start. Pruned runs are included.
    """
    return f"""
        WITH claimed AS MATERIALIZED (
            SELECT *, min(first_seen) OVER (PARTITION BY asset, origin) AS job_since FROM (
                SELECT DISTINCT n.asset, t.id, t.origin, t.failed AS is_bad, t.streaming, t.count, t.first_seen,
                    t.last_seen, t.effective_at
                FROM name n, LATERAL (SELECT template FROM claim WHERE name = n.id AND key = 'written' OFFSET 0) c,
                    LATERAL (SELECT * FROM template WHERE id = c.template OFFSET 0) t
                WHERE n.asset = ANY ($assets::bigint[]) AND t.source IN ('openlineage', 'scan')
            ) found
        )
        SELECT t.asset, CASE WHEN t.streaming AND NOT outcome.failed THEN o.first_at ELSE o.last_at END,
            outcome.failed, o.key, t.origin, o.parent, t.job_since, t.streaming
        FROM claimed t, LATERAL ({_OCCURRENCES}) o, LATERAL (
            SELECT t.is_bad OR t.streaming AND coalesce(
                (SELECT state IN ('FAIL', 'ABORT') FROM run WHERE key = o.key),
                (SELECT state IN ('FAIL', 'ABORT') FROM pruned_write WHERE run = o.key LIMIT 1), false
            ) AS failed OFFSET 0
        ) outcome
        WHERE o.completed OR t.is_bad
    """


@fetch_rows
def failures_without_outputs(*, jobs: Keys[bytes], window: int) -> str:
    """List the last failed runs of these jobs that named no output, each with when its job next completed a run."""
    return """
        SELECT t.origin, o.last_at, o.key, (SELECT last_at FROM next_occurrence(good.templates, o.last_at))
        FROM template t, LATERAL (
            SELECT array_agg(id) AS templates, max(effective_at) AS last_completed_at FROM template
            WHERE origin = t.origin AND observed AND effective_at IS NOT NULL
        ) good, LATERAL (
            (SELECT key, last_at FROM occurrence WHERE template = t.id ORDER BY last_at DESC, key DESC LIMIT $window)
            UNION
            (
                SELECT key, last_at FROM occurrence
                WHERE template = t.id AND last_at >= coalesce(good.last_completed_at, '-infinity')
                ORDER BY last_at, key LIMIT 1
            )
        ) o
        WHERE t.origin = ANY ($jobs::bytea[]) AND t.failed AND t.claims_digest IS NOT NULL
            AND NOT EXISTS (SELECT FROM claim WHERE template = t.id AND key = 'written' OFFSET 0)
    """


@fetch_rows
def check_reports(*, assets: Keys[int], window: int) -> str:
    """List the last reports of checks on these assets, with the columns of `CheckReport` after the asset.

    An asset that never had a failing check is left out. A declared report that was retired is followed by an empty one.
    """
    return f"""
        WITH claimed AS MATERIALIZED (
            SELECT *, bool_or(is_bad) OVER (PARTITION BY asset) AS has_failed FROM (
                SELECT n.asset, t.id, t.origin, c.value, c.value LIKE '%false]%' AS is_bad, t.count, t.last_seen,
                    t.effective_at
                FROM name n, LATERAL (SELECT * FROM claim WHERE name = n.id AND key = 'checks' OFFSET 0) c,
                    LATERAL (SELECT * FROM template WHERE id = c.template OFFSET 0) t
                WHERE n.asset = ANY ($assets::bigint[])
            ) found
        )
        SELECT t.asset, o.last_at, t.origin, o.key, o.parent, t.value
        FROM claimed t, LATERAL ({_OCCURRENCES}) o WHERE t.has_failed
        UNION ALL
        SELECT t.asset, report.time, t.origin, NULL, NULL, report.value
        FROM claimed t JOIN validity_period v ON v.template = t.id, LATERAL (
            VALUES (v.valid_from, t.value), (v.last_listed_at, t.value), (v.valid_until, '[]')
        ) report (time, value)
        WHERE t.has_failed AND report.time IS NOT NULL
    """


@fetch_rows
def missing_field_reads(*, assets: Keys[int]) -> str:
    """List the periods in which the SQL of these assets read a removed column, as in `MissingFieldRead`.

    They are those in which `gaps_at` gives a `missing_field` gap.
    """
    return """
        SELECT n.asset, greatest(g.since, used.since), least(g.until, used.until), g.detail, g.since, (
            SELECT min(up.asset) FROM evidence e JOIN name up ON up.id = e.upstream_name
            WHERE e.template = t.id AND strpos(g.detail, ', which ' || up.name || ' no longer has') > 0
        )
        FROM name n, LATERAL (SELECT * FROM gap WHERE name = n.id AND cause = 'missing_field' OFFSET 0) g
        JOIN template t ON t.id = g.template, LATERAL (
            SELECT valid_from, valid_until FROM validity_period WHERE template = t.id
            UNION ALL
            SELECT t.first_seen, CASE WHEN is_out_of_use(t, n.asset, NULL) THEN (
                SELECT coalesce(least(
                    (SELECT last_at FROM next_occurrence(others, t.last_seen)),
                    (
                        SELECT min(valid_from) FROM validity_period
                        WHERE template = ANY (others) AND valid_from > t.last_seen
                    )
                ), t.last_seen)
                FROM (SELECT ARRAY(SELECT template FROM evidence WHERE downstream = n.asset) AS others) writers
            ) END
            WHERE t.observed
        ) used (since, until)
        WHERE n.asset = ANY ($assets::bigint[]) AND g.id <> ALL (ARRAY(SELECT gap FROM exclusion WHERE kind = 'gap'))
    """


@execute
def set_deadlines(*, deadlines: Rows[tuple[int, datetime | None]]) -> str:
    """Set when each asset will be late, or delete its deadline if that is None."""
    return """
        WITH given AS (SELECT * FROM unnest($deadlines.0::bigint[], $deadlines.1::timestamptz[]) given (asset, due_at)),
            gone AS (DELETE FROM write_deadline WHERE asset = ANY (ARRAY(SELECT asset FROM given WHERE due_at IS NULL)))
        INSERT INTO write_deadline SELECT * FROM given WHERE due_at IS NOT NULL
        ON CONFLICT (asset) DO UPDATE SET due_at = excluded.due_at WHERE write_deadline.due_at <> excluded.due_at
    """


@fetch_rows
def of_assets(*, assets: Keys[int]) -> str:
    """Fetch the problems of assets, each with its asset's name."""
    return f"""
        SELECT id, incident, (SELECT namespace || ' ' || name FROM asset WHERE id = p.asset) AS asset_name, {_COLUMNS}
        FROM problem p WHERE asset = ANY ($assets::bigint[])
    """


@fetch_column
def save(*, problems: Rows[ProblemRow]) -> str:
    """Add or overwrite problems, and return their ids."""
    return f"""
        INSERT INTO problem (id, {_COLUMNS}) OVERRIDING SYSTEM VALUE
        SELECT coalesce(id, nextval(pg_get_serial_sequence('problem', 'id'))), {_COLUMNS} FROM unnest(
            $problems.id::bigint[], $problems.columns.asset::bigint[], $problems.columns.reason::text[],
            $problems.columns.subject::text[], $problems.columns.key::bytea[],
            $problems.columns.opened_at::timestamptz[], $problems.columns.seen_at::timestamptz[],
            $problems.columns.closed_at::timestamptz[], $problems.columns.written_at::timestamptz[],
            $problems.columns.usual::float8[], $problems.columns.source::bigint[], $problems.columns.job::bytea[],
            $problems.columns.run::bytea[]
        ) given (id, {_COLUMNS})
        ON CONFLICT (id) DO UPDATE SET ({_COLUMNS}) = (excluded.{_COLUMNS.replace(", ", ", excluded.")}) RETURNING id
    """


@execute
def delete(*, ids: Keys[int]) -> str:
    """Delete problems."""
    return "DELETE FROM problem WHERE id = ANY ($ids::bigint[])"


@fetch_column
def late_below(*, assets: Keys[int], open_after: datetime, max_hops: int) -> str:
    """List the lateness, at these assets or downstream of them, that lasted beyond a time."""
    return """
        WITH RECURSIVE below (asset, hops) AS (
            SELECT unnest($assets::bigint[]), 0 WHERE EXISTS (
                SELECT FROM problem WHERE reason = 'late' AND (closed_at IS NULL OR closed_at > $open_after)
            )
            UNION
            SELECT c.downstream, hops + 1
            FROM below, LATERAL (SELECT downstream FROM connection WHERE upstream = below.asset AND live OFFSET 0) c
            WHERE hops < $max_hops
        )
        SELECT id FROM problem
        WHERE asset = ANY (ARRAY(SELECT DISTINCT asset FROM below)) AND reason = 'late'
            AND (closed_at IS NULL OR closed_at > $open_after)
    """


@fetch_rows
def with_companions(*, ids: Sequence[int], incidents: Sequence[int]) -> str:
    """Fetch these problems, all that share an incident with one, and all those of `incidents`."""
    return f"""
        SELECT id, incident, (SELECT namespace || ' ' || name FROM asset WHERE id = p.asset) AS asset_name, {_COLUMNS}
        FROM problem p WHERE id = ANY ($ids::bigint[] || ARRAY(
            SELECT id FROM problem WHERE incident = ANY (
                $incidents::bigint[] || ARRAY(SELECT DISTINCT incident FROM problem WHERE id = ANY ($ids))
            )
        ))
    """


@fetch_rows
def upstream_connections(*, assets: Keys[int]) -> str:
    """List the live connections that lead to these assets, at any depth."""
    return """
        WITH RECURSIVE above (asset) AS (
            SELECT unnest($assets::bigint[])
            UNION
            SELECT c.upstream
            FROM above, LATERAL (SELECT upstream FROM connection WHERE downstream = above.asset AND live OFFSET 0) c
        )
        SELECT c.* FROM above, LATERAL (
            SELECT upstream, downstream FROM connection WHERE downstream = above.asset AND live OFFSET 0
        ) c
    """


@execute
def assign(*, problems: Rows[tuple[int, int]]) -> str:
    """Put problems into incidents, given as pairs of their ids."""
    return """
        UPDATE problem p SET incident = given.incident
        FROM unnest($problems.0::bigint[], $problems.1::bigint[]) given (id, incident) WHERE p.id = given.id
    """


@execute
def forget_subjects() -> str:
    """Erase the only text that problems hold, and have them all reviewed. Their incidents keep their ids."""
    return """
        UPDATE problem SET subject = '';
        INSERT INTO incident_queue (templates, assets, rewired)
        SELECT '{}', array_agg(DISTINCT asset), '{}' FROM problem HAVING count(*) > 0;
    """
