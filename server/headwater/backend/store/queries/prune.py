"""Queries that delete old repeats. `before` is always the time before which input is pruned."""

from collections.abc import Sequence
from datetime import datetime

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows, fetch_value


@execute
def lock_input() -> str:
    """Wait for input that is being stored, so that nothing older than the cut-off can commit after it is set."""
    return "LOCK TABLE content, ONLY event, ONLY statement IN SHARE ROW EXCLUSIVE MODE"


@fetch_value
def is_due(*, before: datetime) -> str:
    """Say whether this cut-off is later than the current one."""
    return "SELECT coalesce(pruned_before, '-infinity') < $before FROM installation"


@execute
def set_cutoff(*, before: datetime) -> str:
    """Move the cut-off forward, and start a new epoch so that every server learns of it."""
    return """
        UPDATE installation SET pruned_before = greatest(pruned_before, $before), pruned_at = clock_timestamp(),
            epoch = gen_random_uuid()
    """


@fetch_value
def must_wait(*, before: datetime) -> str:
    """Say whether old input is still waiting to be merged or parsed. Until it is, repeats cannot be recognised.

    Templates of new input are ignored.
    """
    return """
        SELECT EXISTS (SELECT FROM work_queue WHERE is_backlog)
            OR EXISTS (
                SELECT FROM parse_queue u JOIN template t ON t.id = u.template
                WHERE t.first_seen < $before
            )
            OR EXISTS (SELECT FROM retirement_queue r JOIN template t ON t.id = r.template WHERE t.first_seen < $before)
    """


@fetch_rows
def old_runs(
    *, before: datetime, after_time: datetime | None = None, after_key: bytes | None = None, limit: int
) -> str:
    """List the runs that began before the cut-off, oldest first. One with failed work keeps its events for a retry."""
    return """
        SELECT key, first_at, aggregate FROM run
        WHERE first_at < $before
            AND (first_at, key) > (coalesce($after_time::timestamptz, '-infinity'), coalesce($after_key::bytea, ''))
            AND NOT EXISTS (SELECT FROM failed_work WHERE subject = run.key)
        ORDER BY first_at, key LIMIT $limit
    """


@fetch_rows
def parent_links(*, keys: Keys[bytes]) -> str:
    """List the pairs of a child and its parent, around these runs, that must be kept or deleted together.

    That is the case when the child's SQL belongs to its parent, or when the child may explain an ancestor's outputs.
    """
    return """
        SELECT r.key, r.parent
        FROM (
            SELECT * FROM run WHERE key = ANY ($keys::bytea[])
            UNION ALL SELECT * FROM run WHERE parent = ANY ($keys)
        ) r
        LEFT JOIN run parent ON parent.key = r.parent LEFT JOIN run grand ON grand.key = parent.parent
        LEFT JOIN run great ON great.key = grand.parent
        WHERE r.parent IS NOT NULL
            AND (r.sql_belongs_to_parent OR parent.has_outputs OR grand.has_outputs OR great.has_outputs)
    """


@fetch_rows
def staging_links(*, keys: Keys[bytes]) -> str:
    """List more pairs that must be kept or deleted together, so that staging is paired in the same way afterwards.

    A run is linked to the hash of each piece of staging that it names, and to its parent if any sibling names staging.
    The keys may be those of runs or such hashes.
    """
    return """
        WITH given AS (SELECT * FROM run WHERE key = ANY ($keys::bytea[])), stagers AS (
            SELECT key FROM (SELECT parent FROM given UNION SELECT unnest($keys)) p (key)
            WHERE EXISTS (SELECT FROM run WHERE parent = p.key AND staging IS NOT NULL)
        )
        SELECT key, unnest(staging) FROM given
        UNION SELECT key, unnest(staging) FROM run WHERE staging && $keys
        UNION SELECT key, parent FROM run WHERE parent = ANY (ARRAY(SELECT key FROM stagers)) AND has_outputs
    """


@fetch_column
def still_running(*, keys: Keys[bytes], active_since: datetime) -> str:
    """Find which of these runs have not ended and have sent an event since a given time."""
    return "SELECT key FROM run WHERE key = ANY ($keys::bytea[]) AND state = 'RUNNING' AND last_at >= $active_since"


@fetch_rows
def jobs_of_runs(*, keys: Keys[bytes], active_since: datetime | None = None) -> str:
    """Fetch the job of each of these runs that has sent an event since a given time."""
    return """
        SELECT r.key, j.namespace, j.name FROM run r JOIN job j ON j.key = r.job
        WHERE r.key = ANY ($keys::bytea[]) AND r.last_at >= coalesce($active_since::timestamptz, '-infinity')
    """


@fetch_rows
def writing_runs(*, keys: Keys[bytes]) -> str:
    """Fetch those of these runs that name outputs, and say whether their count of rows is spread over several."""
    return """
        SELECT key, aggregate, rows IS NOT NULL AND 1 < (
            SELECT count(*) FROM occurrence o JOIN claim c ON c.template = o.template
            WHERE o.key = run.key AND c.key = 'written'
        ) AS has_several_counts
        FROM run WHERE key = ANY ($keys::bytea[]) AND has_outputs
    """


@execute
def record_writes(*, runs: Rows[tuple[bytes, bytes | None]]) -> str:
    """Copy what runs wrote into `pruned_write`, before they are deleted. Each comes with its encoded report, if any."""
    return """
        INSERT INTO pruned_write
        SELECT DISTINCT c.name, r.last_at, r.started_at, r.ended_at, r.rows,
            nullif(o.senders[1], 0), o.completed, r.key, r.run_id, r.state, j.namespace, j.name,
            CASE WHEN cardinality(o.senders) > 1 THEN o.senders END, given.report
        FROM unnest($runs.0::bytea[], $runs.1::bytea[]) given (key, report) JOIN run r ON r.key = given.key
        JOIN job j ON j.key = r.job JOIN occurrence o ON o.key = r.key
        JOIN claim c ON c.template = o.template AND c.key = 'written'
        ON CONFLICT DO NOTHING
    """


@fetch_rows
def delete_runs(*, keys: Keys[bytes]) -> str:
    """Delete runs, and return one row for each."""
    return "DELETE FROM run WHERE key = ANY ($keys::bytea[]) RETURNING 1"


@fetch_value
def delete_events(
    *, runs: Sequence[bytes], before: datetime, kept_runs: Sequence[bytes], kept_times: Sequence[datetime]
) -> str:
    """Delete these runs' old events and return their number. `kept_runs` and `kept_times` say which to keep.

    If different keys sent a kept run, each also keeps its first and last event with each content, for after a purge.
    """
    return """
        WITH ends AS (
            SELECT subject, ARRAY[min(time), max(time)] AS times,
                min(senders_of(api_key, senders)) OVER run <> max(senders_of(api_key, senders)) OVER run AS is_mixed
            FROM event WHERE subject = ANY ($kept_runs::bytea[]) GROUP BY subject, senders_of(api_key, senders), content
            WINDOW run AS (PARTITION BY subject)
        ), gone AS (
            DELETE FROM event WHERE subject = ANY ($runs::bytea[]) AND time < $before AND (subject, time) NOT IN (
                SELECT * FROM unnest($kept_runs::bytea[], $kept_times::timestamptz[])
                UNION ALL SELECT subject, unnest(times) FROM ends WHERE is_mixed
            )
            RETURNING 1
        ) SELECT count(*) FROM gone
    """


@fetch_rows
def old_static_events(
    *, before: datetime, after_time: datetime | None = None, after_hash: int | None = None, limit: int
) -> str:
    """List the job and dataset events before the cut-off, oldest first."""
    return """
        SELECT time, hash, content FROM event
        WHERE time < $before AND subject = content
            AND (time, hash) > (coalesce($after_time::timestamptz, '-infinity'), coalesce($after_hash::bigint, 0))
        ORDER BY time, hash LIMIT $limit
    """


@fetch_rows
def repeated_declarations(*, declarations: Rows[tuple[bytes, datetime]]) -> str:
    """Find the pairs of a publisher and a time whose declaration equals both the one before and the one after.

    The times of those two come with each pair.
    """
    return """
        SELECT given.*, around.*
        FROM unnest($declarations.0::bytea[], $declarations.1::timestamptz[]) given (publisher, time), LATERAL (
            SELECT (SELECT max(time) FROM declaration WHERE publisher = given.publisher AND time < given.time),
                (SELECT min(time) FROM declaration WHERE publisher = given.publisher AND time > given.time)
            OFFSET 0
        ) around (earlier, later)
        WHERE 1 = (
            SELECT count(DISTINCT (complete, entries)) FROM declaration d
            WHERE d.publisher = given.publisher AND d.time BETWEEN earlier AND later
        )
    """


@fetch_rows
def static_event_senders(*, times: Keys[datetime]) -> str:
    """List the time, the content and each sender of the job and dataset events that have these times."""
    return """
        SELECT DISTINCT time, content, unnest(senders_of(api_key, senders)) FROM event
        WHERE time = ANY ($times::timestamptz[]) AND subject = content
    """


@execute
def delete_declarations(*, declarations: Rows[tuple[bytes, datetime, int]]) -> str:
    """Delete declarations, given as a publisher, a time and each key that sent it, and keep only those three."""
    return """
        WITH given AS (
            SELECT publisher, time, array_agg(sender ORDER BY sender) AS senders
            FROM unnest($declarations.0::bytea[], $declarations.1::timestamptz[], $declarations.2::integer[])
                sent (publisher, time, sender)
            GROUP BY publisher, time
        ), gone AS (
            DELETE FROM declaration d USING given
            WHERE (d.publisher, d.time) = (given.publisher, given.time) RETURNING given.*
        )
        INSERT INTO pruned_declaration SELECT * FROM gone ON CONFLICT DO NOTHING
    """


@execute
def delete_declaration_times(*, before: datetime | None) -> str:
    """Forget the times of pruned declarations before a time. With None, all are kept."""
    return "DELETE FROM pruned_declaration WHERE time < $before"


@fetch_rows
def delete_events_at(*, events: Rows[tuple[datetime, int]]) -> str:
    """Delete events, given as pairs of a time and a hash, and return one row for each."""
    return """
        DELETE FROM event e USING unnest($events.0::timestamptz[], $events.1::bigint[]) given (time, hash)
        WHERE (e.time, e.hash) = (given.time, given.hash) RETURNING 1
    """


@execute
def mark_kept_whole(*, before: datetime) -> str:
    """Mark the old statements whose outcome depends on several keys, because a purge of one would need them all.

    Those are a statement whose copies disagree, and all of a session that is not the same for every key and in which
    order matters. The day after the cut-off is looked at too, since a rollback undoes earlier statements.
    """
    return """
        WITH disputed AS MATERIALIZED (
            SELECT statement AS key FROM statement_copy WHERE time < $before::timestamptz + interval '1 day'
            GROUP BY statement
            HAVING count(DISTINCT (failed, fingerprint, constants, metadata, database, schema, session = key)) > 1
        ), mixed AS MATERIALIZED (
            SELECT session FROM statement s LEFT JOIN disputed ON disputed.key = s.key
            WHERE time < $before + interval '1 day' AND EXISTS (SELECT FROM api_key) GROUP BY session
            HAVING bool_or(has_session_ddl OR transaction_role IS NOT NULL) AND (
                min(senders_of(api_key, senders)) <> max(senders_of(api_key, senders)) OR count(disputed.key) > 0
            )
        ), changed AS MATERIALIZED (
            SELECT key, time FROM statement LEFT JOIN disputed USING (key) LEFT JOIN mixed USING (session)
            WHERE time < $before AND kept_whole <> (disputed.key IS NOT NULL OR mixed.session IS NOT NULL)
        )
        UPDATE statement s SET kept_whole = NOT kept_whole FROM changed
        WHERE (s.key, s.time) = (changed.key, changed.time)
    """


@execute
def delete_agreeing_copies(*, before: datetime) -> str:
    """Delete the copies of the old statements that are not kept whole. Each statement still lists its senders."""
    return """
        WITH agreed AS (
            UPDATE statement SET has_copies = false
            WHERE time < $before AND has_copies AND NOT kept_whole AND EXISTS (SELECT FROM statement_copy) RETURNING key
        )
        DELETE FROM statement_copy WHERE statement IN (SELECT key FROM agreed)
    """


@fetch_rows
def old_groups(*, before: datetime, after_key: bytes, limit: int) -> str:
    """List the first statement of each old group. A statement that stands alone counts as a group.

    `session_continues` and `group_continues` say whether its session and its group have statements after the cut-off.
    A session with failed work is left out, because a retry needs its statements.
    """
    return """
        SELECT s.key, s.session, later.found AS session_continues,
            later.found AND EXISTS (SELECT FROM statement WHERE group_key = s.key AND time >= $before)
                AS group_continues
        FROM (
            SELECT key, session FROM statement
            WHERE time < $before AND key > $after_key AND key = coalesce(group_key, key) AND NOT kept_whole
                AND NOT EXISTS (SELECT FROM failed_work WHERE subject = session)
            ORDER BY key LIMIT $limit
        ) s, LATERAL (
            SELECT EXISTS (SELECT FROM statement WHERE session = s.session AND time >= $before) AS found OFFSET 0
        ) later
        ORDER BY s.key
    """


@execute
def delete_groups(*, group_keys: Keys[bytes], before: datetime) -> str:
    """Delete the old statements of these groups."""
    return """
        WITH gone AS (
            DELETE FROM statement
            WHERE (key = ANY ($group_keys::bytea[]) OR group_key = ANY ($group_keys)) AND time < $before
            RETURNING key, has_session_ddl
        )
        DELETE FROM session_ddl WHERE statement = ANY (ARRAY(SELECT key FROM gone WHERE has_session_ddl))
    """


@execute
def detach_groups(*, group_keys: Keys[bytes], before: datetime) -> str:
    """Give each of these kept groups a session of its own.

    The statements between them are deleted, so a rebuild would otherwise join groups that were separate.
    """
    return """
        WITH moved AS (
            UPDATE statement SET session = coalesce(group_key, key)
            WHERE (key = ANY ($group_keys::bytea[]) OR group_key = ANY ($group_keys)) AND time < $before
                AND session <> coalesce(group_key, key) RETURNING key
        )
        DELETE FROM session_ddl WHERE statement = ANY (ARRAY(SELECT key FROM moved))
    """


@execute
def delete_write_records(*, before: datetime | None) -> str:
    """Delete the records of pruned writes before a time. With None, all are kept."""
    return "DELETE FROM pruned_write WHERE last_at < $before"


@execute
def delete_unused_contents() -> str:
    """Delete the event contents that no event uses.

    The prune started a new epoch, so every server has since sent again each content that it uses. Those are kept.
    """
    return """
        DELETE FROM content c
        WHERE last_sent_at < (SELECT pruned_at FROM installation)
            AND NOT EXISTS (SELECT FROM event WHERE content = c.hash)
    """


@fetch_value
def compact_month(*, before: datetime) -> str:
    """Rewrite one month that lies before the cut-off, to free its space. Returns whether there was one."""
    return "SELECT compact_month($before)"
