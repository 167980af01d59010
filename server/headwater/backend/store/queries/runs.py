"""Queries on `run`."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows
from headwater.backend.store.queries.presumed_outputs import (
    presumed_templates,
    presumed_writers,
    usual_template,
    usual_templates_below,
)


class RunRow(Struct):
    """A row of `run`."""

    key: bytes
    job: bytes
    run_id: str
    state: str
    first_at: datetime
    last_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    parent: bytes | None
    rows: int | None
    error: str | None
    query_id: str | None
    sql_belongs_to_parent: bool
    has_outputs: bool
    aggregate: bytes
    staging: bytes | None  # the hashes one after the other, because `unnest` cannot take an array of arrays
    dbt_invocation: int | None
    sql_hash: int | None


class EndedWrite(NamedTuple):
    """A run that wrote an asset, as it was at a past time."""

    asset: int
    last_at: datetime
    key: bytes
    state: str


@fetch_rows
def get_aggregates(*, keys: Keys[bytes]) -> str:
    """Fetch what the writer needs to merge more events into these runs."""
    return """
        SELECT r.key, r.run_id, r.aggregate, j.namespace, j.name
        FROM run r JOIN job j ON j.key = r.job WHERE r.key = ANY ($keys::bytea[])
    """


@execute
def upsert(*, runs: Rows[RunRow]) -> str:
    """Insert or update runs."""
    return """
        INSERT INTO run (
            key, job, run_id, state, first_at, last_at, started_at, ended_at, parent, rows, error, query_id,
            sql_belongs_to_parent, has_outputs, aggregate, staging, dbt_invocation, sql_hash, sql_times
        )
        SELECT key, job, run_id, state, first_at, last_at, started_at, ended_at, parent, rows, error, query_id,
            sql_belongs_to_parent, has_outputs, aggregate, CASE WHEN staging IS NOT NULL THEN ARRAY(
                SELECT substring(staging FROM start FOR 16) FROM generate_series(1, length(staging), 16) start
            ) END, dbt_invocation, sql_hash,
            CASE WHEN sql_hash IS NOT NULL THEN ARRAY[coalesce(started_at, first_at), last_at] END
        FROM unnest(
            $runs.key::bytea[], $runs.job::bytea[], $runs.run_id::text[], $runs.state::text[],
            $runs.first_at::timestamptz[], $runs.last_at::timestamptz[], $runs.started_at::timestamptz[],
            $runs.ended_at::timestamptz[], $runs.parent::bytea[], $runs.rows::bigint[], $runs.error::text[],
            $runs.query_id::text[], $runs.sql_belongs_to_parent::boolean[], $runs.has_outputs::boolean[],
            $runs.aggregate::bytea[], $runs.staging::bytea[], $runs.dbt_invocation::bigint[], $runs.sql_hash::bigint[]
        ) given (
            key, job, run_id, state, first_at, last_at, started_at, ended_at, parent, rows, error, query_id,
            sql_belongs_to_parent, has_outputs, aggregate, staging, dbt_invocation, sql_hash
        )
        ON CONFLICT (key) DO UPDATE SET (
            job, state, first_at, last_at, started_at, ended_at, parent, rows, error, query_id,
            sql_belongs_to_parent, has_outputs, aggregate, staging, dbt_invocation, sql_hash, sql_times
        ) = (
            excluded.job, excluded.state, excluded.first_at, excluded.last_at, excluded.started_at, excluded.ended_at,
            excluded.parent, excluded.rows, excluded.error, excluded.query_id,
            excluded.sql_belongs_to_parent, excluded.has_outputs, excluded.aggregate, excluded.staging,
            excluded.dbt_invocation, excluded.sql_hash, excluded.sql_times
        )
    """


@fetch_rows
def sql_children(*, parents: Keys[bytes]) -> str:
    """List the child runs whose SQL belongs to these parents, in the order in which they started."""
    return """
        SELECT parent, sql_hash, aggregate FROM run
        WHERE parent = ANY ($parents::bytea[]) AND sql_hash IS NOT NULL ORDER BY sql_times, key
    """


@fetch_rows
def ends_of_statements(*, parents: Keys[bytes], may_stage: Sequence[bytes] = ()) -> str:
    """Do as `sql_children`, but list only the first and the last child that ran each statement.

    Each parent in `may_stage` that has a child which names staging gets a row with no aggregate. Asking that here
    spares the runs of Spark that use no staging a query of their own.
    """
    return """
        WITH RECURSIVE earliest AS (
            SELECT found.* FROM unnest($parents::bytea[]) given (key), LATERAL (
                SELECT parent, sql_hash, sql_times, key, aggregate FROM run
                WHERE parent = given.key AND sql_hash IS NOT NULL ORDER BY sql_hash, sql_times, key LIMIT 1
            ) found
            UNION ALL
            SELECT found.* FROM earliest e, LATERAL (
                SELECT parent, sql_hash, sql_times, key, aggregate FROM run
                WHERE parent = e.parent AND sql_hash > e.sql_hash ORDER BY sql_hash, sql_times, key LIMIT 1
            ) found
        )
        SELECT * FROM earliest
        UNION ALL
        SELECT latest.* FROM earliest e, LATERAL (
            SELECT parent, sql_hash, sql_times, key, aggregate FROM run
            WHERE parent = e.parent AND sql_hash = e.sql_hash ORDER BY sql_times DESC, key DESC LIMIT 1
        ) latest WHERE latest.key <> e.key
        UNION ALL
        SELECT p.key, NULL, NULL, NULL, NULL FROM unnest($may_stage::bytea[]) p (key)
        WHERE EXISTS (SELECT FROM run WHERE parent = p.key AND staging IS NOT NULL OFFSET 0)
        ORDER BY sql_times, key
    """


@fetch_rows
def writing_descendants(*, ancestors: Keys[bytes], max_depth: int) -> str:
    """List the descendants of these runs that report outputs."""
    return """
        WITH RECURSIVE family (ancestor, key, level, has_outputs, aggregate) AS (
            SELECT parent, key, 1, has_outputs, aggregate FROM run WHERE parent = ANY ($ancestors::bytea[])
            UNION ALL
            SELECT f.ancestor, r.key, f.level + 1, r.has_outputs, r.aggregate
            FROM family f JOIN run r ON r.parent = f.key WHERE f.level < $max_depth
        )
        SELECT ancestor, aggregate FROM family WHERE has_outputs AND key <> ancestor
    """


@fetch_rows
def get(*, keys: Keys[bytes]) -> str:
    """Fetch the runs that have begun, each with its job and the assets that it read and wrote.

    A run that failed with no output has the `usual_outputs` of its job.
    """
    return f"""
        SELECT r.key, r.run_id, j.namespace, j.name, r.state, r.started_at, r.ended_at, r.parent, r.rows, r.error,
            r.query_id, r.first_at, r.last_at, r.aggregate,
            coalesce(touched.inputs, '{{}}') AS inputs, coalesce(touched.outputs, '{{}}') AS outputs,
            CASE WHEN r.state IN ('FAIL', 'ABORT') AND touched.outputs IS NULL THEN ARRAY(
                SELECT DISTINCT n.asset FROM claim c JOIN name n ON n.id = c.name
                WHERE c.template = ANY ({presumed_templates("r.key", "r.job", "r.first_at")})
                    AND c.key = 'written' AND NOT n.excluded
                ORDER BY 1
            ) END AS usual_outputs
        FROM run r JOIN job j ON j.key = r.job, LATERAL (
            SELECT array_agg(DISTINCT n.asset) FILTER (WHERE c.key = 'read') AS inputs,
                array_agg(DISTINCT n.asset) FILTER (WHERE c.key = 'written') AS outputs
            FROM occurrence o JOIN claim c ON c.template = o.template JOIN name n ON n.id = c.name
            WHERE o.key = r.key AND NOT n.excluded
        ) touched
        WHERE r.key = ANY ($keys::bytea[]) AND ($as_of::timestamptz IS NULL OR r.first_at <= $as_of)
    """


@fetch_rows
def get_pruned(*, keys: Keys[bytes]) -> str:
    """Fetch what is left of pruned runs, under the same column names as `get`."""
    return """
        SELECT w.*, o.parent, NULL::text AS error, coalesce(o.first_at, w.started_at, w.last_at) AS first_at, ARRAY(
            SELECT DISTINCT n.asset FROM claim c JOIN name n ON n.id = c.name
            WHERE c.template = o.template AND c.key = 'read' AND NOT n.excluded ORDER BY 1
        ) AS inputs
        FROM (
            SELECT w.run AS key, w.run_id, w.job_namespace AS namespace, w.job_name AS name, w.state, w.started_at,
                w.ended_at, w.rows, w.report, array_agg(DISTINCT n.asset) AS outputs, max(w.last_at) AS last_at
            FROM pruned_write w JOIN name n ON n.id = w.name
            WHERE w.run = ANY ($keys::bytea[])
                AND ($as_of::timestamptz IS NULL OR least(w.started_at, w.ended_at, w.last_at) <= $as_of)
            GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
        ) w LEFT JOIN occurrence o ON o.key = w.key
    """


@fetch_rows
def list_writes(*, asset: int, before_time: datetime | None = None, before_key: bytes | None = None, limit: int) -> str:
    """List the time and key of each run that wrote an asset, newest first.

    Pruned runs are included. Runs with events after `as_of` are left out, here and in the other queries about writes.
    """
    return """
        SELECT DISTINCT w.last_at, w.key FROM name n, LATERAL (
            (
                SELECT o.last_at, o.key FROM claim c JOIN template t ON t.id = c.template, LATERAL (
                    SELECT last_at, key FROM occurrence
                    WHERE template = t.id
                        AND last_at <= least($before_time::timestamptz, $as_of::timestamptz, 'infinity')
                        AND ($before_time IS NULL OR (last_at, key) < ($before_time, $before_key::bytea))
                        AND EXISTS (SELECT FROM run WHERE key = occurrence.key)
                    ORDER BY last_at DESC, key DESC LIMIT $limit
                ) o
                WHERE c.name = n.id AND c.key = 'written' AND t.source IN ('openlineage', 'scan')
            )
            UNION ALL
            (
                SELECT last_at, run FROM pruned_write
                WHERE name = n.id AND ($before_time IS NULL OR (last_at, run) < ($before_time, $before_key))
                    AND ($as_of IS NULL OR last_at <= $as_of)
                ORDER BY last_at DESC, run DESC LIMIT $limit
            )
        ) w WHERE n.asset = $asset ORDER BY 1 DESC, 2 DESC LIMIT $limit
    """


@fetch_rows
def list_page(
    *,
    before_time: datetime | None = None,
    before_key: bytes | None = None,
    job_key: bytes | None = None,
    namespace: str | None = None,
    job_name: str | None = None,
    key_prefix: bytes | None = None,
    state: str | None = None,
    parent: bytes | None = None,
    asset: int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int,
) -> str:
    """List runs, newest first. `key_prefix` is the hash of a run id, with which a run's key begins.

    A run with events after `as_of` passes the filter on `state`, because only its events can tell what that was. An
    asset's runs include those that failed with no output while their job usually wrote it.
    """
    return rf"""
        SELECT r.key, r.first_at FROM run r
        WHERE ($before_time::timestamptz IS NULL OR (r.first_at, r.key) < ($before_time, $before_key::bytea))
            AND ($job_key::bytea IS NULL OR r.job = $job_key)
            AND ($namespace::text IS NULL AND $job_name::text IS NULL OR r.job IN (
                SELECT key FROM job
                WHERE ($namespace IS NULL OR namespace = $namespace) AND ($job_name IS NULL OR name = $job_name)
            ))
            AND ($key_prefix::bytea IS NULL OR r.key BETWEEN $key_prefix AND $key_prefix || '\xffffffffffffffff'::bytea)
            AND ($as_of::timestamptz IS NULL OR r.first_at <= $as_of)
            AND ($state::text IS NULL OR r.state = $state OR r.last_at > $as_of)
            AND ($parent::bytea IS NULL OR r.parent = $parent)
            AND r.first_at >= coalesce($since::timestamptz, '-infinity')
            AND r.first_at <= coalesce($until::timestamptz, 'infinity')
            AND ($asset::bigint IS NULL OR r.key = ANY (ARRAY(
                SELECT o.key FROM (
                    SELECT DISTINCT c.template FROM name n JOIN claim c ON c.name = n.id
                    WHERE n.asset = $asset AND c.key IN ('read', 'written')
                ) touching JOIN occurrence o USING (template)
                UNION ALL
                {presumed_writers("$asset")}
            )))
        ORDER BY r.first_at DESC, r.key DESC LIMIT $limit
    """


@fetch_rows
def last_writes(*, assets: Keys[int], only_completed: bool) -> str:
    """For each asset, find the time and key of the last run that wrote it."""
    return """
        SELECT DISTINCT ON (n.asset) n.asset, latest.last_at, latest.key FROM name n, LATERAL (
            (
                SELECT o.key, o.last_at FROM claim c JOIN template t ON t.id = c.template, LATERAL (
                    SELECT o.key, o.last_at FROM occurrence o JOIN run r ON r.key = o.key
                    WHERE o.template = t.id AND (o.completed OR NOT $only_completed)
                        AND ($as_of::timestamptz IS NULL OR o.last_at <= $as_of)
                    ORDER BY o.last_at DESC, o.key DESC LIMIT 1
                ) o
                WHERE c.name = n.id AND c.key = 'written' AND t.source IN ('openlineage', 'scan')
            )
            UNION ALL
            (
                SELECT run, last_at FROM pruned_write
                WHERE name = n.id AND (completed OR NOT $only_completed) AND ($as_of IS NULL OR last_at <= $as_of)
                ORDER BY last_at DESC, run DESC LIMIT 1
            )
        ) latest
        WHERE n.asset = ANY ($assets::bigint[]) ORDER BY n.asset, latest.last_at DESC, latest.key DESC
    """


@fetch_column
def latest_inputs(*, asset: int, limit: int) -> str:
    """List the `input_ref` of the last runs that read or wrote an asset, newest first."""
    return """
        SELECT o.input_ref FROM (
            SELECT DISTINCT t.id, t.last_seen
            FROM name n JOIN claim c ON c.name = n.id JOIN template t ON t.id = c.template
            WHERE n.asset = $asset AND c.key IN ('read', 'written') AND t.source IN ('openlineage', 'scan')
                AND t.first_seen <= coalesce($as_of::timestamptz, 'infinity')
            ORDER BY t.last_seen DESC, t.id LIMIT $limit
        ) t, LATERAL (
            SELECT * FROM occurrence WHERE template = t.id AND last_at <= coalesce($as_of, 'infinity')
            ORDER BY last_at DESC LIMIT $limit
        ) o
        WHERE o.input_ref <> '' ORDER BY o.last_at DESC, o.key LIMIT $limit
    """


@fetch_rows
def latest_events(*, runs: Keys[bytes], limit: int) -> str:
    """List the latest events that each of these runs had sent, oldest first."""
    return """
        SELECT given.run, e.content, e.envelope FROM unnest($runs::bytea[]) given (run), LATERAL (
            SELECT time, hash, content, envelope FROM event
            WHERE subject = given.run AND time <= coalesce($as_of::timestamptz, 'infinity')
            ORDER BY time + interval '0' DESC LIMIT $limit  -- the sum stops Postgres from scanning all events by time
        ) e ORDER BY e.time, e.hash
    """


@fetch_column
def query_ids(*, key: bytes) -> str:
    """List the warehouse query ids that a run and its children reported."""
    return """
        SELECT query_id FROM run
        WHERE (key = $key OR parent = $key) AND query_id IS NOT NULL
            AND ($as_of::timestamptz IS NULL OR first_at <= $as_of)
        LIMIT 1000
    """


@fetch_rows
def by_query_id(*, query_ids: Keys[str]) -> str:
    """Find the runs that reported these warehouse query ids."""
    return "SELECT query_id, key FROM run WHERE query_id = ANY ($query_ids::text[])"


@fetch_rows
def outputs(*, key: bytes) -> str:
    """List the assets that a run and its descendants wrote.

    A run that names no output is presumed to write what its job had last written.
    """
    return f"""
        WITH RECURSIVE begun AS NOT MATERIALIZED (
            SELECT key, job, parent, first_at,
                state = 'COMPLETE' AND ($as_of::timestamptz IS NULL OR ended_at <= $as_of) AS completed
            FROM run WHERE $as_of IS NULL OR first_at <= $as_of
        ), family (key, job, first_at, completed, level) AS (
            SELECT key, job, first_at, completed, 0 FROM begun WHERE key = $key
            UNION
            SELECT r.key, r.job, r.first_at, r.completed, f.level + 1 FROM family f JOIN begun r ON r.parent = f.key
            WHERE f.level < 3 AND (f.completed OR NOT r.completed)
        ), named AS (
            SELECT f.*, own.template FROM family f LEFT JOIN occurrence own ON own.key = f.key
                AND EXISTS (SELECT FROM claim WHERE template = own.template AND key = 'written')
        ), writing (template, presumed) AS MATERIALIZED (
            SELECT coalesce(f.template, {usual_template("f.job", "f.first_at")}), f.template IS NULL FROM named f
            UNION ALL
            SELECT usual.template, true
            FROM named f, LATERAL {usual_templates_below("f.key", "f.job", "f.first_at")} usual
            WHERE f.template IS NULL AND NOT f.completed
        )
        SELECT a.id AS asset, bool_and(w.presumed) AS presumed
        FROM writing w JOIN claim c ON c.template = w.template AND c.key = 'written' JOIN name n ON n.id = c.name
        JOIN asset a ON a.id = n.asset WHERE a.has_evidence GROUP BY 1 ORDER BY 1
    """


@fetch_rows
def recent_writes(*, assets: Keys[int], also: Sequence[EndedWrite] = (), runs_per_asset: int) -> str:
    """For each asset, give the times of its recent completed writes, the last such run, and any run that failed since.

    A run that fails early often names no dataset, so a failure of the job that last wrote the asset counts too.
    `also` holds the runs that had ended by `as_of` and sent more events afterwards.
    """
    return """
        SELECT given.asset, coalesce(own.times, '{}') AS times, own.completed, CASE
            WHEN later_run.state IN ('FAIL', 'ABORT') AND NOT later_run.has_outputs THEN later_run.key
            WHEN own.state IN ('FAIL', 'ABORT') THEN own.key
        END AS failed
        FROM unnest($assets::bigint[]) given (asset), LATERAL (
            SELECT array_agg(last_at) FILTER (WHERE state = 'COMPLETE') AS times, max(last_at) AS last_at,
                (array_agg(key ORDER BY last_at DESC, key DESC) FILTER (WHERE state = 'COMPLETE'))[1] AS completed,
                (array_agg(key ORDER BY last_at DESC, state DESC, key DESC))[1] AS key,
                (array_agg(job ORDER BY last_at DESC, state DESC, key DESC))[1] AS job,
                (array_agg(state ORDER BY last_at DESC, state DESC, key DESC))[1] AS state
            FROM (
                SELECT r.last_at, r.key, r.job, r.state
                FROM name n JOIN claim c ON c.name = n.id AND c.key = 'written', LATERAL (
                    SELECT key FROM occurrence
                    WHERE template = c.template AND last_at <= coalesce($as_of::timestamptz, 'infinity')
                    ORDER BY last_at DESC LIMIT $runs_per_asset
                ) o, LATERAL (SELECT * FROM run WHERE key = o.key OFFSET 0) r
                WHERE n.asset = given.asset AND r.state <> 'RUNNING'
                UNION
                SELECT w.* FROM name n, LATERAL (
                    SELECT last_at, run, NULL::bytea, state FROM pruned_write
                    WHERE name = n.id AND last_at <= coalesce($as_of, 'infinity') AND state <> 'RUNNING'
                    ORDER BY last_at DESC LIMIT $runs_per_asset
                ) w WHERE n.asset = given.asset
                UNION
                SELECT w.last_at, w.key, (SELECT job FROM run WHERE key = w.key), w.state
                FROM unnest(
                    $also.asset::bigint[], $also.last_at::timestamptz[], $also.key::bytea[], $also.state::text[]
                ) w (asset, last_at, key, state)
                WHERE w.asset = given.asset
                ORDER BY last_at DESC LIMIT $runs_per_asset
            ) latest
        ) own LEFT JOIN LATERAL (
            SELECT * FROM (
                SELECT key, state, has_outputs, last_at FROM run
                WHERE job = own.job AND ended_at <= coalesce($as_of, 'infinity')
                    AND first_at <= coalesce($as_of, 'infinity')
                ORDER BY first_at DESC, key DESC LIMIT 1
            ) newest WHERE last_at > own.last_at
        ) later_run ON true
        WHERE own.key IS NOT NULL
    """
