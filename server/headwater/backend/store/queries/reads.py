"""Queries that store, prune and purge the counts of plain reads. Those that add to them need the namespace's lock."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from headwater.backend.store.database import DbConnection
from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows, fetch_value


class ReadPatternRow(NamedTuple):
    """A row of `read_pattern`."""

    id: int
    sender: int
    api_key: int | None
    is_test: bool
    namespace: str
    datastore: str
    username: str | None
    database: str | None
    schema: str | None
    tables: bytes


class ReadReceiptRow(Struct, frozen=True, gc=False):
    """A row of `read_receipt`."""

    key: int
    pattern: int
    original: int
    day: date
    reads: int
    session: int | None
    time: datetime | None
    position: int | None


class ReadTableRow(NamedTuple):
    """A row of `read_table`."""

    pattern: int
    target: int
    all_columns: bool
    columns: Sequence[int]


class ReadTargetRow(NamedTuple):
    """A new row of `read_target`."""

    id: int
    rank: int
    namespace: str
    name: str | None
    hash: bytes | None
    last_part: str | None


async def add(
    db: DbConnection,
    *,
    patterns: Sequence[ReadPatternRow] = (),
    tables: Sequence[ReadTableRow] = (),
    receipts: Sequence[ReadReceiptRow] = (),
) -> None:
    """Add rows that are known to be new."""
    await db.copy("read_pattern", ReadPatternRow._fields, patterns)
    await db.copy("read_table", ReadTableRow._fields, tables)
    await db.copy("read_receipt", ReadReceiptRow.__struct_fields__, list(map(astuple, receipts)))


@fetch_rows
def get_receipts(*, keys: Keys[int]) -> str:
    """Fetch the key, the sender and the `original` of the receipts that have these keys."""
    return """
        SELECT key, (SELECT sender FROM read_pattern WHERE id = r.pattern), original
        FROM read_receipt r WHERE key = ANY ($keys::bigint[])
    """


@fetch_column
def existing_patterns(*, ids: Keys[int]) -> str:
    """Find which of these patterns are stored."""
    return """
        SELECT id FROM unnest($ids::bigint[]) given (id)
        WHERE EXISTS (SELECT FROM read_pattern WHERE id = given.id OFFSET 0)
    """


@fetch_rows
def get_patterns(*, ids: Keys[int]) -> str:
    """Fetch the columns of `ReadPatternRow`."""
    return "SELECT * FROM read_pattern WHERE id = ANY ($ids::bigint[])"


@fetch_column
def add_targets(*, targets: Rows[ReadTargetRow]) -> str:
    """Add the targets that are new, and return their ids."""
    return """
        INSERT INTO read_target (id, rank, namespace, name, hash, last_part)
        SELECT * FROM unnest(
            $targets.id::bigint[], $targets.rank::integer[], $targets.namespace::text[], $targets.name::text[],
            $targets.hash::bytea[], $targets.last_part::text[]
        )
        ON CONFLICT DO NOTHING RETURNING id
    """


@fetch_column
def target_ids(*, after: int | None, limit: int) -> str:
    """List the ids of the targets, for a rebuild."""
    return """
        SELECT id FROM read_target WHERE rank = 0 AND id >= coalesce($after::bigint, -9223372036854775807)
            AND id IS DISTINCT FROM $after
        ORDER BY id LIMIT $limit
    """


@fetch_rows
def names_of_targets(*, ids: Keys[int]) -> str:
    """List the namespace and name of each table that these targets may mean."""
    return "SELECT namespace, name FROM read_target WHERE id = ANY ($ids::bigint[]) AND name IS NOT NULL"


@fetch_rows
def add_to_totals(*, totals: Rows[tuple[int, date, int, int]]) -> str:
    """Add to totals, each given as a pattern, a day, an `original` and a number of reads, which may be negative.

    Returns the pattern and day of each total that is new. Postgres leaves `xmax` at 0 in a row that it has just added.
    """
    return """
        WITH added AS (
            INSERT INTO read_total AS t (pattern, day, original, reads)
            SELECT * FROM unnest($totals.0::bigint[], $totals.1::date[], $totals.2::bigint[], $totals.3::bigint[])
            ON CONFLICT (pattern, day, original) DO UPDATE SET reads = t.reads + excluded.reads
            RETURNING pattern, day, xmax = 0 AS is_new
        ) SELECT pattern, day FROM added WHERE is_new
    """


@execute
def delete_empty_totals(*, patterns: Keys[int]) -> str:
    """Delete the totals of these patterns that have lost all their reads."""
    return "DELETE FROM read_total WHERE pattern = ANY ($patterns::bigint[]) AND reads = 0"


@execute
def advance_targets(*, targets: Rows[tuple[int, date]]) -> str:
    """Move the `last_day` of these targets forward."""
    return """
        UPDATE read_target t SET last_day = given.day
        FROM unnest($targets.0::bigint[], $targets.1::date[]) given (id, day)
        WHERE t.id = given.id AND t.id = ANY ($targets.0) AND (t.last_day IS NULL OR t.last_day < given.day)
    """


@execute
def add_days(*, datastore: str, sender: int, days: Keys[date]) -> str:
    """Record that a datastore's history has reads on these days."""
    return "INSERT INTO read_day SELECT $datastore, unnest($days::date[]), $sender ON CONFLICT DO NOTHING"


@fetch_rows
def changes_of_state(*, sessions: Rows[tuple[int, datetime, datetime]], earlier: int) -> str:
    """List in order each session's changes of state between two times, after the last `earlier` ones before them.

    A session is given as in `read_receipt`. `ends_at` and `ends_position` are those of the end of its transaction.
    """
    return """
        SELECT given.session, s.time, s.position, s.sql, s.database, s.schema, ended.time AS ends_at,
            ended.position AS ends_position
        FROM unnest($sessions.0::bigint[], $sessions.1::timestamptz[], $sessions.2::timestamptz[])
            given (session, since, until),
            LATERAL (
                (
                    SELECT statement, time FROM session_ddl WHERE table_hash = given.session AND time < given.since
                    ORDER BY time DESC, position DESC LIMIT $earlier
                )
                UNION ALL SELECT statement, time FROM session_ddl
                WHERE table_hash = given.session AND time BETWEEN given.since AND given.until
            ) d,
            LATERAL (SELECT * FROM statement WHERE (key, time) = (d.statement, d.time) AND NOT failed OFFSET 0) s
        LEFT JOIN LATERAL (
            SELECT time, position FROM statement
            WHERE session = s.session AND transaction_role IN ('commit', 'rollback') AND time >= s.time
                AND (time, position) > (s.time, s.position)
            ORDER BY time, position LIMIT 1
        ) ended ON true
        ORDER BY s.time, s.position, s.key
    """


@fetch_rows
def later_receipts(*, sessions: Rows[tuple[int, datetime]]) -> str:
    """Fetch the columns of `ReadReceiptRow` for each session's reads from a time on."""
    return """
        SELECT r.* FROM unnest($sessions.0::bigint[], $sessions.1::timestamptz[]) given (session, since),
            LATERAL (SELECT * FROM read_receipt WHERE session = given.session AND time >= given.since OFFSET 0) r
    """


@execute
def move_receipts(*, moves: Rows[tuple[int, int, int]]) -> str:
    """Give receipts another pattern. Each is given as its key, its old pattern and its new one."""
    return """
        UPDATE read_receipt r SET pattern = given.new
        FROM unnest($moves.0::bigint[], $moves.1::bigint[], $moves.2::bigint[]) given (key, old, new)
        WHERE (r.key, r.pattern) = (given.key, given.old) AND r.key = ANY ($moves.0)
    """


_LAST_DAY = """(
    SELECT max((SELECT max(day) FROM read_total WHERE pattern = p.id AND reads > 0))
    FROM read_table r JOIN read_pattern p ON p.id = r.pattern WHERE r.target = t.id AND NOT p.is_test
)"""


@execute
def correct_targets(*, patterns: Keys[int]) -> str:
    """Work out again the `last_day` of the targets of patterns that have lost reads."""
    return f"""
        UPDATE read_target t SET last_day = {_LAST_DAY}
        WHERE id = ANY (ARRAY(SELECT target FROM read_table WHERE pattern = ANY ($patterns::bigint[])))
    """


@fetch_value
def prune_receipts(*, before: date, before_key: int, limit: int) -> str:
    """Delete some of the receipts from before a day, and return their number."""
    return """
        WITH gone AS (
            DELETE FROM read_receipt WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM read_receipt WHERE key < $before_key AND day < $before LIMIT $limit
            )) RETURNING 1
        ) SELECT count(*) FROM gone
    """


@fetch_column
def namespaces() -> str:
    """List the namespaces under which reads are stored."""
    return "SELECT DISTINCT namespace FROM read_target ORDER BY 1"


@execute
def prune_totals(*, before: date) -> str:
    """Delete the totals from before a day."""
    return "WITH days AS (DELETE FROM read_day WHERE day < $before) DELETE FROM read_total WHERE day < $before"


@execute
def delete_unused() -> str:
    """Delete the patterns and targets that no read has any more."""
    return """
        DELETE FROM read_pattern p WHERE NOT EXISTS (SELECT FROM read_total WHERE pattern = p.id);
        DELETE FROM read_table r WHERE NOT EXISTS (SELECT FROM read_pattern WHERE id = r.pattern);
        DELETE FROM read_target t WHERE NOT EXISTS (SELECT FROM read_table WHERE target = t.id);
    """


@fetch_rows
def list_senders() -> str:
    """List each sender of reads, with its namespace, datastore and key."""
    return "SELECT DISTINCT sender, namespace, datastore, api_key FROM read_pattern"


@fetch_value
def count_reads() -> str:
    """Count all reads."""
    return "SELECT coalesce(sum(reads), 0)::bigint FROM read_total WHERE original = 0"


@execute
def delete_senders(*, senders: Keys[int]) -> str:
    """Delete what these senders sent."""
    return """
        WITH gone AS (DELETE FROM read_pattern WHERE sender = ANY ($senders::bigint[]) RETURNING id),
            receipts AS (DELETE FROM read_receipt WHERE pattern IN (SELECT id FROM gone)),
            days AS (DELETE FROM read_day WHERE sender = ANY ($senders))
        DELETE FROM read_total WHERE pattern IN (SELECT id FROM gone)
    """


@execute
def count_copies(*, senders: Keys[int]) -> str:
    """Make one of the remaining copies of these senders' reads count in their place.

    A pruned day has no receipts to show which copies are of one read, so the sender with most of them is chosen.
    """
    return """
        WITH copy AS (
            SELECT r.key, r.pattern, r.day, r.reads,
                nullif(min(p.sender) OVER (PARTITION BY r.key), p.sender) AS original
            FROM read_receipt r JOIN read_pattern p ON p.id = r.pattern WHERE r.original = ANY ($senders::bigint[])
        ), receipts AS (
            UPDATE read_receipt r SET original = coalesce(c.original, 0) FROM copy c
            WHERE (r.key, r.pattern) = (c.key, c.pattern)
        ), old AS (
            DELETE FROM read_total t USING read_pattern p WHERE p.id = t.pattern AND t.original = ANY ($senders)
            RETURNING t.*, p.sender
        ), pruned AS (
            SELECT *, sum(reads) OVER (PARTITION BY day, original, sender) AS sent FROM old
            WHERE NOT EXISTS (SELECT FROM copy WHERE (pattern, day) = (old.pattern, old.day))
        )
        INSERT INTO read_total AS t (pattern, day, original, reads)
        SELECT pattern, day, coalesce(original, 0), sum(reads) FROM (
            SELECT pattern, day, original, reads FROM copy
            UNION ALL SELECT pattern, day,
                nullif(first_value(sender) OVER (PARTITION BY day, original ORDER BY sent DESC, sender), sender), reads
            FROM pruned
        ) moved GROUP BY 1, 2, 3
        ON CONFLICT (pattern, day, original) DO UPDATE SET reads = t.reads + excluded.reads
    """


@execute
def correct_all_targets() -> str:
    """Work out again the `last_day` of every target."""
    return f"UPDATE read_target t SET last_day = {_LAST_DAY}"
