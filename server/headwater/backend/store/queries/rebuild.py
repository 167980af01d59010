"""Queries that start, advance and finish a rebuild.

A query that lists a stage's keys takes the last key of the previous step as `after`, which is None for the first step.
"""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import NamedTuple

from headwater.backend.store.cursors import fetch_in_chunks
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows, fetch_value
from headwater.backend.store.queries.declarations import DeclarationRow


@execute
def forget_earlier_results() -> str:
    """Delete the cached analyses and the failed work, because the rebuild does all of that work again."""
    return """
        DELETE FROM analysis;
        DELETE FROM failed_work;
    """


@execute
def discard_derived() -> str:
    """Delete everything that is derived. TRUNCATE is not used, because a read in progress must keep its snapshot."""
    return """
        DELETE FROM parse_queue;
        DELETE FROM retirement_queue;
        DELETE FROM summary_queue;
        DELETE FROM summary_watch;
        DELETE FROM connection_summary;
        DELETE FROM summary_revision;
        DELETE FROM field_tag;
        DELETE FROM connection;
        DELETE FROM asset_search;
        DELETE FROM asset_detail;
        DELETE FROM asset;
        DELETE FROM dependency;
        DELETE FROM gap;
        DELETE FROM evidence;
        DELETE FROM field_list;
        DELETE FROM claim;
        DELETE FROM validity_period;
        DELETE FROM occurrence WHERE input_ref <> '';
        UPDATE occurrence SET template = 0;
        DELETE FROM template;
        DELETE FROM run;
        DELETE FROM duplicate_run;
        DELETE FROM job;
        DELETE FROM job_link;
        DELETE FROM job_sql;
        DELETE FROM declaration WHERE publisher IN (SELECT key FROM publisher WHERE source = 'job');
        DELETE FROM publisher WHERE source = 'job';
        UPDATE publisher SET applied_until = NULL, complete_until = NULL, schemas_until = NULL;
        UPDATE name SET asset = NULL;
        UPDATE graph_stats SET runs = 0, assets = 0, connections = 0, gaps = 0, topology = DEFAULT, state = DEFAULT,
            revision = revision + 1, summary_state = DEFAULT;
        DELETE FROM revision;
    """


@execute
def mark_incomplete(*, reason: str) -> str:
    """Tell readers why the graph lacks some of the stored input, until a rebuild finishes."""
    return "UPDATE graph_stats SET incomplete = $reason"


@fetch_value
def is_incomplete() -> str:
    """Say whether the graph is being derived from nothing."""
    return "SELECT incomplete IS NOT NULL FROM graph_stats"


@fetch_value
def last_template() -> str:
    """Return the id of the newest template, or None."""
    return "SELECT max(id) FROM template"


@fetch_value
def is_parsing(*, last_template: int) -> str:
    """Say whether any template up to this id still waits to be parsed or retired."""
    return """
        SELECT EXISTS (SELECT FROM parse_queue WHERE template <= $last_template)
            OR EXISTS (SELECT FROM retirement_queue WHERE template <= $last_template)
    """


@fetch_value
def has_task(*, tag: int) -> str:
    """Say whether a task of one kind is queued. The tag is the second byte of its encoding."""
    return "SELECT EXISTS (SELECT FROM work_queue WHERE get_byte(task, 1) = $tag)"


@execute
def add_waiting(*, task: bytes) -> str:
    """Queue a rebuild's task again, to look at the queues a moment later."""
    return """
        INSERT INTO work_queue (weight, task, attempts, not_before, is_backlog)
        VALUES (1, $task, 1, now() + interval '0.1 seconds', true)
    """


@fetch_column
def field_list_hashes(*, after: bytes | None, limit: int) -> str:
    """List the hashes of the lists of fields."""
    return "SELECT hash FROM field_list WHERE hash > coalesce($after::bytea, '') ORDER BY hash LIMIT $limit"


@execute
def delete_field_lists(*, hashes: Keys[bytes]) -> str:
    """Delete lists of fields."""
    return "DELETE FROM field_list WHERE hash = ANY ($hashes::bytea[])"


@execute
def delete_unreadable_claims(*, templates: Keys[int]) -> str:
    """Delete these templates' claims about fields if the list is lost, or a declared one's validity periods are."""
    return """
        DELETE FROM claim c
        WHERE template = ANY ($templates::bigint[]) AND fields IS NOT NULL AND (
            NOT EXISTS (SELECT FROM field_list WHERE hash = c.fields)
            OR NOT (SELECT observed FROM template WHERE id = c.template)
                AND NOT EXISTS (SELECT FROM validity_period WHERE template = c.template)
        )
    """


@fetch_column
def name_ids(*, after: int | None, limit: int) -> str:
    """List the ids of names."""
    return "SELECT id FROM name WHERE id > coalesce($after::bigint, 0) ORDER BY id LIMIT $limit"


@fetch_rows
def get_names(*, ids: Keys[int]) -> str:
    """Fetch names, and say whether the rows of each one's asset exist."""
    return """
        SELECT n.*, EXISTS (SELECT FROM asset JOIN asset_detail USING (id) WHERE id = n.asset) AS has_asset
        FROM name n WHERE id = ANY ($ids::bigint[])
    """


@fetch_column
def event_subjects(*, after: bytes | None, limit: int) -> str:
    """List the subjects of the next `limit` events, and the keys of any runs among them that have no event."""
    return """
        SELECT DISTINCT key FROM (
            (SELECT subject AS key FROM event WHERE subject > coalesce($after::bytea, '') ORDER BY subject LIMIT $limit)
            UNION ALL (SELECT key FROM run WHERE key > coalesce($after, '') ORDER BY key LIMIT $limit)
            ORDER BY key LIMIT $limit
        ) chunk ORDER BY key
    """


def stream_events(db: DbConnection, *, subjects: Sequence[bytes], chunk_size: int) -> AsyncIterator[list[Row]]:
    """Yield all the events of these subjects in chunks, because one streaming run can have millions."""
    query = "SELECT content, envelope FROM event WHERE subject = ANY ($1::bytea[])"
    return fetch_in_chunks(db, query, subjects, size=chunk_size)


@fetch_column
def run_keys(*, after: bytes | None, limit: int) -> str:
    """List the keys of runs job by job, so that one step touches few templates."""
    return """
        SELECT key FROM run
        WHERE (job, first_at, key) > (
            coalesce((SELECT job FROM run WHERE key = $after::bytea), ''),
            coalesce((SELECT first_at FROM run WHERE key = $after), '-infinity'),
            coalesce($after, '')
        )
        ORDER BY job, first_at, key LIMIT $limit
    """


@fetch_column
def sessions(*, after: bytes | None, limit: int) -> str:
    """List the sessions of the next `limit` statements."""
    return """
        SELECT DISTINCT session FROM (
            SELECT session FROM statement WHERE session > coalesce($after::bytea, '') ORDER BY session LIMIT $limit
        ) chunk ORDER BY session
    """


@fetch_column
def occurrence_keys(*, after: bytes | None, limit: int) -> str:
    """List the keys of occurrences."""
    return "SELECT key FROM occurrence WHERE key > coalesce($after::bytea, '') ORDER BY key LIMIT $limit"


@fetch_column
def occurrences_without_input(*, keys: Keys[bytes]) -> str:
    """Find which of these occurrences were not pruned, and yet have no run, no child run with SQL and no statement."""
    return """
        SELECT key FROM occurrence o
        WHERE key = ANY ($keys::bytea[]) AND input_ref <> ''
            AND NOT EXISTS (SELECT FROM run WHERE key = o.key OFFSET 0)
            AND NOT EXISTS (SELECT FROM run WHERE parent = o.key AND sql_belongs_to_parent OFFSET 0)
            AND NOT EXISTS (SELECT FROM statement WHERE key = o.key OFFSET 0)
    """


@fetch_column
def publisher_keys(*, after: bytes | None, limit: int) -> str:
    """List the keys of publishers."""
    return "SELECT key FROM publisher WHERE key > coalesce($after::bytea, '') ORDER BY key LIMIT $limit"


@fetch_rows
def job_declarations(*, publishers: Keys[bytes]) -> str:
    """List those declarations of these publishers that are derived from job and dataset events."""
    return """
        SELECT d.publisher, d.time, d.complete, d.entries FROM publisher p JOIN declaration d ON d.publisher = p.key
        WHERE p.key = ANY ($publishers::bytea[]) AND p.source = 'job'
    """


@fetch_rows
def static_events_at(*, times: Keys[datetime]) -> str:
    """List the time and content of the job and dataset events that have these times."""
    return "SELECT DISTINCT time, content FROM event WHERE time = ANY ($times::timestamptz[]) AND subject = content"


@execute
def delete_declarations(*, declarations: Rows[DeclarationRow]) -> str:
    """Delete declarations, and the publishers that then have none."""
    return """
        WITH gone AS (
            DELETE FROM declaration d USING unnest(
                $declarations.publisher::bytea[], $declarations.time::timestamptz[],
                $declarations.complete::boolean[], $declarations.entries::bytea[]
            ) given (publisher, time, complete, entries)
            WHERE (d.publisher, d.time, d.complete, d.entries)
                = (given.publisher, given.time, given.complete, given.entries)
            RETURNING d.publisher
        )
        DELETE FROM publisher p USING (SELECT publisher, count(*) FROM gone GROUP BY publisher) lost
        WHERE p.key = lost.publisher AND lost.count = (SELECT count(*) FROM declaration WHERE publisher = p.key)
    """


@fetch_column
def template_ids(*, after: int | None, limit: int) -> str:
    """List the ids of templates, and any other ids that rows of other tables give as their template."""
    return """
        WITH page AS (SELECT id FROM template WHERE id > coalesce($after::bigint, 0) ORDER BY id LIMIT $limit),
        bounds AS (
            SELECT coalesce($after, 0) + 1 AS low, coalesce(max(id), 9223372036854775807) AS high FROM page
        )
        SELECT id FROM page
        UNION SELECT template FROM claim, bounds WHERE template BETWEEN low AND high
        UNION SELECT template FROM evidence, bounds WHERE template BETWEEN low AND high
        UNION SELECT template FROM gap, bounds WHERE template BETWEEN low AND high
        UNION SELECT template FROM dependency, bounds WHERE template BETWEEN low AND high
        UNION SELECT template FROM validity_period, bounds WHERE template BETWEEN low AND high
        ORDER BY 1
    """


@fetch_column
def templates_without_origin(*, ids: Keys[int]) -> str:
    """Find which of these ids have no template, or have a declared one whose publisher does not exist."""
    return """
        SELECT given.id FROM unnest($ids::bigint[]) given (id)
        WHERE NOT EXISTS (
            SELECT FROM template t
            WHERE t.id = given.id AND (t.observed OR EXISTS (SELECT FROM publisher WHERE key = t.origin)) OFFSET 0
        )
    """


@fetch_column
def observed_templates(*, ids: Keys[int]) -> str:
    """Find which of these templates come from runs or history."""
    return "SELECT id FROM template WHERE id = ANY ($ids::bigint[]) AND observed"


@execute
def forget_claims_digests(*, ids: Keys[int]) -> str:
    """Make the next parse of these templates replace their claims, even if it gives the same ones as before."""
    return """
        UPDATE template t SET claims_digest = '', failed = failed AND observed  -- no replay corrects a declared one
        WHERE id = ANY ($ids::bigint[]) AND (
            claims_digest IS NOT NULL OR NOT EXISTS (SELECT FROM parse_queue WHERE template = t.id OFFSET 0)
        )
    """


@execute
def queue_for_parsing(*, ids: Keys[int]) -> str:
    """Queue those of these templates that exist. They carry a time, so the templates of new input go first."""
    return """
        INSERT INTO parse_queue SELECT id, now() FROM template WHERE id = ANY ($ids::bigint[]) ON CONFLICT DO NOTHING
    """


@fetch_column
def asset_ids(*, after: int | None, limit: int) -> str:
    """List the ids that an asset can have, which are those of names, and any others that rows give as an asset."""
    return """
        WITH page AS (SELECT id FROM name WHERE id > coalesce($after::bigint, 0) ORDER BY id LIMIT $limit),
        bounds AS (
            SELECT coalesce($after, 0) + 1 AS low, coalesce(max(id), 9223372036854775807) AS high FROM page
        )
        SELECT id FROM page
        UNION SELECT id FROM asset, bounds WHERE id BETWEEN low AND high
        UNION SELECT id FROM asset_search, bounds WHERE id BETWEEN low AND high
        UNION SELECT upstream FROM connection, bounds WHERE upstream BETWEEN low AND high
        ORDER BY 1
    """


@execute
def forget_asset_digests(*, ids: Keys[int]) -> str:
    """Make the writer rewrite these assets when it next recomputes them, even if it finds no change."""
    return "UPDATE asset_detail SET digest = '' WHERE id = ANY ($ids::bigint[])"


@fetch_rows
def pairs_from(*, assets: Keys[int]) -> str:
    """List the pairs that start at these assets and have a connection or evidence."""
    return """
        SELECT upstream, downstream FROM connection WHERE upstream = ANY ($assets::bigint[])
        UNION SELECT upstream, downstream FROM evidence WHERE upstream = ANY ($assets)
    """


@fetch_column
def clear_feeds_tier_1() -> str:
    """Clear `feeds_tier_1` everywhere, and return the assets that had it."""
    return "UPDATE asset SET feeds_tier_1 = false WHERE feeds_tier_1 RETURNING id"


@fetch_column
def tier_1_assets() -> str:
    """List the assets of tier 1."""
    return "SELECT id FROM asset WHERE tier = 1"


@execute
def finish() -> str:
    """Delete the rows that nothing uses, count everything again, and make every server forget what it has cached."""
    return """
        DELETE FROM job j WHERE NOT EXISTS (SELECT FROM run WHERE job = j.key);
        DELETE FROM job_link WHERE NOT EXISTS (SELECT FROM run WHERE key = first_run);
        DELETE FROM job_sql WHERE NOT EXISTS (SELECT FROM run WHERE key = first_run);
        UPDATE job j SET last_at = runs.last_at
        FROM (SELECT job, max(last_at) AS last_at FROM run GROUP BY job) runs
        WHERE j.key = runs.job AND j.last_at <> runs.last_at;
        DELETE FROM pruned_declaration d WHERE NOT EXISTS (SELECT FROM publisher WHERE key = d.publisher);
        UPDATE graph_stats SET
            events = (SELECT count(*) FROM event) - (SELECT coalesce(sum(events), 0) FROM work_queue),
            runs = (SELECT count(*) FROM run),
            assets = (SELECT count(*) FROM asset WHERE live),
            connections = (SELECT count(*) FROM connection WHERE live),
            incomplete = NULL, topology = DEFAULT, state = DEFAULT, revision = revision + 1;
        DELETE FROM revision;
    """


class SummaryRow(NamedTuple):
    """The columns of `statement` that come from a summary of its text, with its primary key."""

    key: bytes
    time: datetime
    fingerprint: bytes
    writes: bool
    has_session_ddl: bool
    constants: int | None
    undated_constants: int | None
    dates: str


@fetch_rows
def get_summaries(*, keys: Keys[bytes]) -> str:
    """Fetch statements as a `SummaryRow` and what it comes from. Those before a prune are final, and are left out."""
    return """
        SELECT key, time, fingerprint, writes, has_session_ddl, constants, undated_constants, dates,
            namespace, session, position, sql, metadata,
            CASE WHEN has_session_ddl THEN ARRAY(SELECT table_hash FROM session_ddl WHERE statement = key) END AS tables
        FROM statement
        WHERE key = ANY ($keys::bytea[])
            AND (kept_whole OR time >= (SELECT coalesce(pruned_before, '-infinity') FROM installation))
    """


@execute
def set_summaries(*, statements: Rows[SummaryRow]) -> str:
    """Replace what statements' summaries gave."""
    return """
        UPDATE statement s SET (fingerprint, writes, has_session_ddl, constants, undated_constants, dates)
            = (n.fingerprint, n.writes, n.has_session_ddl, n.constants, n.undated_constants, n.dates)
        FROM unnest(
            $statements.key::bytea[], $statements.time::timestamptz[], $statements.fingerprint::bytea[],
            $statements.writes::boolean[], $statements.has_session_ddl::boolean[], $statements.constants::bigint[],
            $statements.undated_constants::bigint[], $statements.dates::text[]
        ) n (key, time, fingerprint, writes, has_session_ddl, constants, undated_constants, dates)
        WHERE (s.key, s.time) = (n.key, n.time)
    """
