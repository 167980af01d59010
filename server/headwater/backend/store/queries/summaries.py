"""Queries on `connection_summary`, and on the queue and the watch list that keep it up to date."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_row, fetch_rows, fetch_value

# Past this weight the queue is a backlog, which `pending` does not wait for. A bulk load then ends no later.
MAX_PENDING_WEIGHT = 1000


class ConnectionSummary(NamedTuple):
    """A row of `connection_summary`."""

    upstream: int
    downstream: int
    stale: bool
    inferred: bool
    fields_known: bool
    reads: bool
    lacks_fields: bool
    value_flows: bytes
    sources: str
    fields: str


class WatchRow(NamedTuple):
    """A row of `summary_watch`."""

    asset: int
    job: bytes | None = None
    recheck_at: datetime | None = None


@execute
def enqueue(*, assets: Sequence[int], rewritten: Sequence[int], templates: Sequence[int]) -> str:
    """Record what a batch has changed."""
    return """
        INSERT INTO summary_queue (assets, rewritten, templates, weight)
        VALUES ($assets::bigint[], $rewritten::bigint[], $templates::bigint[], cardinality($assets || $templates))
    """


@fetch_value
def is_due() -> str:
    """Say whether any summary may be out of date."""
    return "SELECT EXISTS (SELECT FROM summary_queue) OR EXISTS (SELECT FROM summary_watch WHERE recheck_at <= now())"


@fetch_value
def count_pending() -> str:
    """Count the queue's rows, unless they are a backlog."""
    return f"SELECT CASE WHEN sum(weight) <= {MAX_PENDING_WEIGHT} THEN count(*) ELSE 0 END FROM summary_queue"


@fetch_value
def outdated_tables() -> str:
    """Return one array of the assets into which the connections may differ from their summaries."""
    return """
        WITH repeated AS MATERIALIZED (
            SELECT id, origin, constants_vary FROM template
            WHERE id = ANY (ARRAY(SELECT DISTINCT unnest(templates) FROM summary_queue))
        )
        SELECT ARRAY(
            SELECT unnest(assets) FROM summary_queue
            UNION SELECT downstream FROM connection
            WHERE upstream = ANY (ARRAY(SELECT DISTINCT unnest(rewritten) FROM summary_queue))
            UNION SELECT e.downstream FROM repeated t JOIN evidence e ON e.template = t.id
            WHERE t.constants_vary OR EXISTS (SELECT FROM summary_watch WHERE asset = e.downstream OFFSET 0)
            UNION SELECT n.asset FROM repeated t JOIN claim c ON c.template = t.id JOIN name n ON n.id = c.name
            WHERE c.key IN ('written', 'attempted', 'defined', 'built_version', 'promoted_version')
                AND EXISTS (SELECT FROM summary_watch WHERE asset = n.asset OFFSET 0)
            UNION SELECT asset FROM summary_watch WHERE job = ANY (ARRAY(SELECT DISTINCT origin FROM repeated))
            UNION SELECT asset FROM summary_watch WHERE recheck_at <= now()
            ORDER BY 1
        )
    """


@fetch_value
def take_step() -> str:
    """Delete the oldest step and return its assets, or None if there is no step."""
    return "DELETE FROM summary_queue WHERE id = (SELECT min(id) FROM summary_queue WHERE is_step) RETURNING assets"


@execute
def replace_queue_with_steps(*, assets: Sequence[int], step_size: int, step_weight: int) -> str:
    """Empty the queue, and queue these assets in steps that are as old as its oldest row."""
    return """
        WITH taken AS (DELETE FROM summary_queue RETURNING queued_at)
        INSERT INTO summary_queue (queued_at, weight, is_step, assets)
        SELECT (SELECT coalesce(min(queued_at), now()) FROM taken), $step_weight::integer, true, array_agg(id)
        FROM unnest($assets::bigint[]) WITH ORDINALITY given (id, place) GROUP BY (place - 1) / $step_size::integer
    """


@execute
def replace(*, tables: Sequence[int], summaries: Sequence[ConnectionSummary]) -> str:
    """Make these the only summaries of connections into these tables. Rows that are unchanged are not written.

    Any change is recorded in `summary_revision`, which keeps the last 1,000.
    """
    return """
        WITH given AS (
            SELECT * FROM unnest(
                $summaries.upstream::bigint[], $summaries.downstream::bigint[], $summaries.stale::boolean[],
                $summaries.inferred::boolean[], $summaries.fields_known::boolean[], $summaries.reads::boolean[],
                $summaries.lacks_fields::boolean[], $summaries.value_flows::bytea[], $summaries.sources::text[],
                $summaries.fields::text[]
            )
        ), deleted AS (
            DELETE FROM connection_summary WHERE downstream = ANY ($tables::bigint[])
                AND (upstream, downstream) NOT IN (SELECT * FROM unnest($summaries.upstream, $summaries.downstream))
            RETURNING upstream, downstream
        ), written AS (
            INSERT INTO connection_summary AS s SELECT * FROM given
            ON CONFLICT (downstream, upstream) DO UPDATE
            SET (stale, inferred, fields_known, reads, lacks_fields, value_flows, sources, fields) = (
                excluded.stale, excluded.inferred, excluded.fields_known, excluded.reads, excluded.lacks_fields,
                excluded.value_flows, excluded.sources, excluded.fields
            ) WHERE s IS DISTINCT FROM excluded
            RETURNING upstream, downstream
        ), recorded AS (
            INSERT INTO summary_revision (previous_state, upstreams, downstreams)
            SELECT (SELECT summary_state FROM graph_stats), array_agg(DISTINCT upstream), array_agg(DISTINCT downstream)
            FROM (SELECT * FROM deleted UNION ALL SELECT * FROM written) changed HAVING count(*) > 0
            RETURNING number
        ), old AS (DELETE FROM summary_revision WHERE number <= (SELECT number - 1000 FROM recorded))
        UPDATE graph_stats SET summary_state = DEFAULT WHERE EXISTS (SELECT FROM recorded)
    """


@execute
def replace_watches(*, tables: Sequence[int], watches: Sequence[WatchRow]) -> str:
    """Replace what is watched for these tables. With a job its parents are watched too, since they end its cycles."""
    return """
        WITH deleted AS (DELETE FROM summary_watch WHERE asset = ANY ($tables::bigint[])), given AS (
            SELECT * FROM unnest($watches.asset::bigint[], $watches.job::bytea[], $watches.recheck_at::timestamptz[])
                given (asset, job, recheck_at)
        )
        INSERT INTO summary_watch SELECT * FROM given
        UNION SELECT asset, l.other, NULL FROM given JOIN job_link l ON l.job = given.job AND l.kind = 'parent'
    """


@fetch_row
def version() -> str:
    """Return values that stay the same for as long as the graph, its gaps and its summaries do."""
    return "SELECT state, summary_state, gaps FROM graph_stats"


@fetch_rows
def changes_since(*, state: UUID | None, readers: Sequence[int]) -> str:
    """Return one row with the summaries' state, and both ends of those that changed since an earlier state.

    The summaries into `readers` count as changed. `known` says whether the recorded changes lead from that state.
    """
    return """
        WITH later AS (
            SELECT * FROM summary_revision
            WHERE number >= (SELECT min(number) FROM summary_revision WHERE previous_state = $state)
        )
        SELECT summary_state, summary_state = $state OR EXISTS (SELECT FROM later) AS known,
            ARRAY(
                SELECT unnest(upstreams) FROM later
                UNION SELECT upstream FROM connection_summary WHERE downstream = ANY ($readers::bigint[])
            ),
            ARRAY(SELECT unnest(downstreams) FROM later UNION SELECT unnest($readers))
        FROM graph_stats
    """


@fetch_rows
def carrying(*, columns: Rows[tuple[int, bytes]], with_gaps: Sequence[int], within: Sequence[int] | None) -> str:
    """List the connections that may pass on the values of these columns, each given by its asset and lower-case name.

    The name is only sought in the encoded flows, so the caller must still check each flow. The connections that may
    pass on fields which they do not list are included, as `uncertain`.
    """
    return """
        WITH wanted AS MATERIALIZED (
            SELECT asset, array_agg(name) AS names
            FROM unnest($columns.0::bigint[], $columns.1::bytea[]) c (asset, name) GROUP BY 1
        ), outgoing AS (
            SELECT names, s.* FROM wanted, LATERAL (
                SELECT upstream, downstream, stale, inferred, reads, lacks_fields, value_flows FROM connection_summary
                WHERE upstream = wanted.asset OFFSET 0
            ) s WHERE $within::bigint[] IS NULL
            UNION ALL
            SELECT names, upstream, downstream, stale, inferred, reads, lacks_fields, value_flows
            FROM (SELECT * FROM connection_summary WHERE downstream = ANY ($within) OFFSET 0) s
            JOIN wanted ON asset = upstream
        )
        SELECT * FROM (
            SELECT upstream, downstream,
                CASE WHEN CASE cardinality(names)
                    WHEN 1 THEN position(names[1] IN value_flows) > 0
                    ELSE EXISTS (SELECT FROM unnest(names) name WHERE position(name IN value_flows) > 0)
                END THEN value_flows END AS flows, stale, inferred,
                upstream <> downstream AND reads
                    AND (lacks_fields OR downstream = ANY ($with_gaps::bigint[])) AS uncertain
            FROM outgoing OFFSET 0
        ) found WHERE flows IS NOT NULL OR uncertain
    """


@fetch_rows
def passing_any_value(*, assets: Keys[int], with_gaps: Sequence[int], stale: bool, within: Sequence[int] | None) -> str:
    """List the connections out of these assets that pass on some field's values, or may do so."""
    return """
        SELECT upstream, downstream FROM connection_summary
        WHERE upstream = ANY ($assets::bigint[]) AND upstream <> downstream AND reads AND ($stale OR NOT stale)
            AND (lacks_fields OR downstream = ANY ($with_gaps::bigint[]) OR value_flows <> '')
            AND ($within::bigint[] IS NULL OR downstream = ANY ($within))
    """


@fetch_value
def all_assets_hiding_fields() -> str:
    """Return one array of the assets that have an open gap which may hide lineage."""
    return """
        SELECT ARRAY(SELECT DISTINCT asset FROM gaps_at($as_of) WHERE asset IS NOT NULL AND cause <> 'missing_field')
    """
