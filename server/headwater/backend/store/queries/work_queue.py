"""Queries on `work_queue`, which holds the tasks that requests leave for the writer."""

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_rows, fetch_value

# A rebuild's stages must run in order, so it waits while one of its steps is being retried. A task's second byte is its
# tag, and 13 is that of `Rederive`.
_IS_NOT_HELD_BACK = """(
    NOT is_backlog OR retry_batch IS NOT NULL OR NOT EXISTS (
        SELECT FROM work_queue WHERE retry_batch IS NOT NULL AND get_byte(substring(task FROM 2 FOR 1), 0) = 13
    )
)"""


@execute
def add(*, weight: int, task: bytes, is_backlog: bool) -> str:
    """Queue one encoded task."""
    return "INSERT INTO work_queue (weight, task, is_backlog) VALUES ($weight, $task, $is_backlog)"


@execute
def add_delayed(*, task: bytes) -> str:
    """Queue a task that is due in half a second."""
    return """
        INSERT INTO work_queue (weight, task, attempts, not_before) VALUES (1, $task, 1, now() + interval '0.5 seconds')
    """


@execute
def replace_delayed(*, task: bytes, seconds: float) -> str:
    """Queue a task that is due after a delay, in place of any equal one that is waiting.

    On a busy machine the delay is longer: twice as long as the transaction has taken so far, up to ten times `seconds`.
    """
    return """
        WITH old AS (DELETE FROM work_queue WHERE attempts > 0 AND retry_batch IS NULL AND task = $task)
        INSERT INTO work_queue (weight, task, attempts, not_before)
        SELECT 1, $task, 1, clock_timestamp() + least(greatest(delay, 2 * (clock_timestamp() - now())), 10 * delay)
        FROM make_interval(secs => $seconds) delay
    """


@fetch_value
def seconds_until_due() -> str:
    """Return the seconds until a task or a template is due, or None if both queues are empty."""
    return f"""
        SELECT greatest(0, extract(epoch FROM greatest(min(not_before), now()) - now()))::float8 FROM (
            (SELECT not_before FROM work_queue WHERE not_before <= now() AND {_IS_NOT_HELD_BACK} LIMIT 1)
            UNION ALL (SELECT min(not_before) FROM parse_queue)
            UNION ALL (SELECT now() FROM retirement_queue WHERE NOT EXISTS (SELECT FROM parse_queue) LIMIT 1)
            UNION ALL (SELECT min(not_before) FROM work_queue WHERE attempts > 0 AND {_IS_NOT_HELD_BACK})
        ) queued HAVING min(not_before) IS NOT NULL
    """


@fetch_rows
def count_by_kind() -> str:
    """List the weight of the tasks that have each tag, and then the lengths of the queues of templates."""
    return """
        SELECT get_byte(substring(task FROM 2 FOR 1), 0)::text, sum(weight) FROM work_queue GROUP BY 1
        UNION ALL SELECT 'parse', count(*) FROM parse_queue
        UNION ALL SELECT 'retire', count(*) FROM retirement_queue
    """


@fetch_rows
def take(*, max_weight: int) -> str:
    """Delete and return the oldest due tasks that are in no retry batch, until their weights reach `max_weight`.

    The writer deletes tasks and does not remember the highest id that it has seen, because ids commit out of order.
    """
    return f"""
        DELETE FROM work_queue WHERE id = ANY (ARRAY(
            SELECT id FROM (
                SELECT id, sum(weight) OVER (ORDER BY id) - weight AS before FROM (
                    SELECT id, weight FROM work_queue
                    WHERE not_before <= now() AND retry_batch IS NULL AND {_IS_NOT_HELD_BACK}
                    ORDER BY id LIMIT $max_weight
                ) due
            ) weighed WHERE before < $max_weight
        )) RETURNING id, weight, events, 0 AS attempts, task
    """


@fetch_value
def next_retry_batch() -> str:
    """Return the number of the oldest retry batch that is due, or None."""
    return """
        SELECT least(
            (SELECT min(retry_batch) FROM work_queue WHERE retry_batch IS NOT NULL AND not_before <= now()),
            (SELECT min(retry_batch) FROM parse_queue WHERE retry_batch IS NOT NULL AND not_before <= now())
        )
    """


@fetch_rows
def take_retry_tasks(*, retry_batch: int) -> str:
    """Delete and return the tasks of a retry batch."""
    return "DELETE FROM work_queue WHERE retry_batch = $retry_batch RETURNING id, weight, events, attempts, task"


@execute
def add_retry_batch(*, tasks: Rows[tuple[int, bytes]], attempts: int = 0, delay_seconds: float = 0) -> str:
    """Queue pairs of a weight and an encoded task as one new retry batch."""
    return """
        INSERT INTO work_queue (weight, task, is_backlog, retry_batch, attempts, not_before)
        SELECT weight, task, true, (SELECT nextval('retry_batch_number')), $attempts,
            clock_timestamp() + $delay_seconds::float8 * interval '1 second'
        FROM unnest($tasks.0::integer[], $tasks.1::bytea[]) given (weight, task)
    """


@fetch_value
def newest_of_few(*, up_to: int | None, limit: int) -> str:
    """Return the highest id of the new tasks up to an id, or None if there are none or at least `limit`."""
    return """
        SELECT max(id) FROM (
            SELECT id FROM work_queue WHERE NOT is_backlog AND id <= coalesce($up_to::bigint, id) LIMIT $limit
        ) queued HAVING count(*) < $limit
    """


@execute
def make_retry_batch(*, templates: Keys[int], attempts: int = 0, delay_seconds: float = 0) -> str:
    """Make one new retry batch of those of these templates that are in `parse_queue`."""
    return """
        UPDATE parse_queue SET retry_batch = (SELECT nextval('retry_batch_number')), attempts = $attempts,
            not_before = clock_timestamp() + $delay_seconds::float8 * interval '1 second'
        WHERE template = ANY ($templates::bigint[])
    """


@fetch_value
def attempts_of(*, template: int) -> str:
    """Return how often a queued template has failed by itself."""
    return "SELECT coalesce(max(attempts), 0) FROM parse_queue WHERE template = $template"


@execute
def time_out_locks_first() -> str:
    """Make a wait for a lock fail before `statement_timeout` does, for the rest of the transaction.

    Otherwise a table that someone has locked would look like a query that is too slow.
    """
    return """
        SELECT set_config('lock_timeout', ceil(extract(epoch FROM timeout) * 1000 / 2)::bigint::text, true)
        FROM CAST(current_setting('statement_timeout') AS interval) timeout WHERE timeout > '0'
    """


@execute
def lock_writer() -> str:
    """Wait until no other writer, on any server, is in a transaction."""
    return "SELECT pg_advisory_xact_lock(hashtext('headwater'), 2)"


@execute
def prefer_index_plans() -> str:
    """Make Postgres use indexes for the rest of the transaction.

    Every query of a batch finds rows by key, but the statistics of a young database would lead to scans.
    """
    return """
        SELECT set_config('enable_seqscan', 'off', true), set_config('enable_hashjoin', 'off', true),
            set_config('enable_mergejoin', 'off', true)
    """


@execute
def allow_all_plans() -> str:
    """Undo `prefer_index_plans`, for a query that reads a whole table."""
    return """
        SELECT set_config('enable_seqscan', 'on', true), set_config('enable_hashjoin', 'on', true),
            set_config('enable_mergejoin', 'on', true)
    """
