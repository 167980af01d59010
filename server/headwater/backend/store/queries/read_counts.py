"""Queries that say who has read which assets. Where `ids` may be null, that stands for all assets."""

from collections.abc import Sequence
from datetime import date, datetime

from headwater.backend.store.named_query import Keys, Rows, fetch_column, fetch_rows

# Given a row `t` of `read_target`: no table that comes earlier in its search path exists.
_IS_MEANT = """(t.rank = 0 OR NOT EXISTS (
    SELECT FROM read_target earlier JOIN name its USING (hash) JOIN asset a ON a.id = its.asset
    WHERE earlier.id = t.id AND earlier.rank < t.rank AND a.live AND NOT a.missing OFFSET 0
))"""
_TABLES_READ = f"name n JOIN read_target t ON t.hash = n.hash AND {_IS_MEANT} JOIN read_table r ON r.target = t.id"


@fetch_rows
def coverage(*, datastores: Keys[str]) -> str:
    """For those of these datastores that have reads, return the first and last days with any, and how many have."""
    return """
        SELECT datastore, min(day), max(day), count(DISTINCT day) FROM read_day
        WHERE datastore = ANY ($datastores::text[]) GROUP BY 1
    """


@fetch_rows
def of_assets(*, assets: Keys[int], since: date | None, until: date | None) -> str:
    """Total the reads of these assets by user and by what they read of them. Each row has arrays of days and counts.

    `tables` is a JSON list, in which each item is an asset, and then `all_columns` and `columns` as in `read_table`.
    """
    return f"""
        SELECT username, tables, array_agg(day), array_agg(reads) FROM (
            SELECT p.username, touched.tables, total.day, sum(total.reads)::bigint AS reads FROM (
                SELECT r.pattern, json_agg(json_build_array(n.asset, r.all_columns, r.columns))::text AS tables
                FROM {_TABLES_READ} WHERE n.asset = ANY ($assets::bigint[]) GROUP BY 1
            ) touched JOIN read_pattern p ON p.id = touched.pattern JOIN read_total total USING (pattern)
            WHERE total.original = 0 AND total.reads > 0
                AND total.day BETWEEN coalesce($since::date, '-infinity') AND coalesce($until::date, 'infinity')
            GROUP BY 1, 2, 3
        ) daily GROUP BY 1, 2
    """


@fetch_rows
def readers(*, assets: Rows[tuple[int, str | None]], since: date, until: date) -> str:
    """Total by asset and user the reads that name these assets, most first. A null asset stands for all together.

    Each asset comes with null for any read, or with the hashes of the columns that count, as the text of an array.
    The condition with ANY keeps Postgres from reading all names when there are thousands of assets.
    """
    return f"""
        WITH given AS MATERIALIZED (
            SELECT asset, columns::integer[] FROM unnest($assets.0::bigint[], $assets.1::text[]) given (asset, columns)
        ), touched AS (
            SELECT DISTINCT given.asset, r.pattern
            FROM given, {_TABLES_READ}
            WHERE n.asset = given.asset AND n.asset = ANY ($assets.0) AND CASE
                WHEN given.columns IS NULL THEN true
                WHEN r.all_columns THEN NOT given.columns <@ r.columns
                ELSE given.columns && r.columns
            END
        ), pattern AS MATERIALIZED (
            SELECT p.id, p.username, sum(reads) AS reads, max(day) AS last_read
            FROM read_pattern p JOIN read_total total ON total.pattern = p.id
            WHERE p.id IN (SELECT pattern FROM touched) AND original = 0 AND reads > 0 AND day BETWEEN $since AND $until
            GROUP BY 1
        )
        SELECT asset, username, sum(reads)::bigint, max(last_read) FROM touched JOIN pattern ON id = pattern
        GROUP BY 1, 2
        UNION ALL SELECT NULL, username, sum(reads)::bigint, max(last_read) FROM pattern GROUP BY 2
        ORDER BY 3 DESC, 2
    """


@fetch_column
def read_assets(*, datastores: Rows[tuple[int, date]]) -> str:
    """Return one array of the assets that were read from a day on, which is given for each datastore.

    The subquery keeps Postgres from joining through the indexes on `hash`, which would read both tables at random.
    """
    return f"""
        SELECT ARRAY(
            SELECT n.asset FROM (
                SELECT hash, last_day FROM read_target t
                WHERE last_day >= (SELECT min(day) FROM unnest($datastores.1::date[]) day) AND {_IS_MEANT} OFFSET 0
            ) t JOIN (SELECT hash, asset, datastore FROM name OFFSET 0) n USING (hash)
            JOIN unnest($datastores.0::integer[], $datastores.1) given (datastore, since) USING (datastore)
            WHERE t.last_day >= given.since
        )
    """


@fetch_rows
def unplaced_names(*, since: date) -> str:
    """List the partial names that were read from a day on and mean no known table, and those with a wildcard."""
    return """
        SELECT namespace, last_part, max(last_day) FROM (
            SELECT min(t.namespace) AS namespace, t.last_part, max(t.last_day) AS last_day
            FROM read_target t LEFT JOIN name n USING (hash) LEFT JOIN asset a ON a.id = n.asset AND a.live
            WHERE t.last_part IS NOT NULL AND t.last_day >= $since GROUP BY t.id, t.last_part
            HAVING count(a.id) = 0 OR t.last_part LIKE '%*'
        ) unplaced GROUP BY 1, 2
    """


@fetch_rows
def last_reads(*, assets: Keys[int]) -> str:
    """Return the day on which each of these assets was last read, other than by a test."""
    return f"""
        SELECT n.asset, max(t.last_day) FROM name n JOIN read_target t USING (hash)
        WHERE n.asset = ANY ($assets::bigint[]) AND {_IS_MEANT} GROUP BY 1
    """


@fetch_rows
def assets_by_datastore(*, table_types: Sequence[str], ids: Sequence[int] | None) -> str:
    """Return arrays of the assets that exist, by datastore. A null datastore also has all that are not tables."""
    return """
        SELECT CASE WHEN type = ANY ($table_types::text[]) THEN datastore END, array_agg(id) FROM asset
        WHERE live AND NOT missing AND ($ids::bigint[] IS NULL OR id = ANY ($ids)) GROUP BY 1
    """


@fetch_column
def tables_ending_in(*, names: Rows[tuple[int, str]]) -> str:
    """Find assets by a datastore and the last part of their names, which is in lower case and may end in a `*`."""
    return """
        WITH given AS (SELECT * FROM unnest($names.0::integer[], $names.1::text[]) given (datastore, part)), named AS (
            SELECT id, datastore, lower(btrim(split_part(name, '.', -1), '"')) AS part FROM asset
            WHERE datastore IN (SELECT datastore FROM given) AND live
        )
        SELECT id FROM named WHERE (datastore, part) IN (SELECT datastore, split_part(part, '.', -1) FROM given)
        UNION ALL SELECT id FROM given JOIN named USING (datastore)
        WHERE given.part LIKE '%*' AND starts_with(named.part, rtrim(given.part, '*'))
    """


@fetch_rows
def contested_connections(*, ids: Sequence[int] | None) -> str:
    """List the connections into some assets that may be stale, because other work writes their table without them."""
    return """
        WITH written AS NOT MATERIALIZED (
            SELECT * FROM evidence WHERE $ids::bigint[] IS NULL OR downstream = ANY ($ids)
        ), several AS (
            SELECT downstream, count(DISTINCT template) AS writers FROM written
            WHERE downstream IN (SELECT downstream FROM written GROUP BY 1 HAVING min(template) < max(template))
            GROUP BY 1
        )
        SELECT upstream, downstream FROM written JOIN several USING (downstream)
        GROUP BY upstream, downstream, writers HAVING count(*) < writers
        UNION SELECT upstream, downstream FROM written WHERE superseded
    """


@fetch_rows
def dead_ends(*, ids: Sequence[int] | None) -> str:
    """List each template that reads one of some assets and feeds nothing in the graph from it, with that asset.

    Another template may give the connection, as a task's child run does. The read then counts through that.
    """
    return """
        SELECT c.template, n.asset FROM claim c JOIN name n ON n.id = c.name
        WHERE c.key = 'queried' AND ($ids::bigint[] IS NULL OR n.asset = ANY ($ids)) AND NOT EXISTS (
            SELECT FROM claim w JOIN name written ON written.id = w.name
            JOIN connection ON (upstream, downstream) = (n.asset, written.asset) AND live
            WHERE w.template = c.template AND w.key = 'written' OFFSET 0
        )
        UNION ALL
        SELECT template, upstream FROM evidence e
        WHERE NOT visible AND upstream <> downstream AND ($ids IS NULL OR upstream = ANY ($ids))
            AND NOT EXISTS (SELECT FROM connection WHERE (upstream, downstream) = (e.upstream, e.downstream) AND live)
    """


@fetch_column
def assets_hiding_inputs(*, harmless_causes: Sequence[str]) -> str:
    """List the assets that have an open gap with any other cause."""
    return """
        SELECT DISTINCT asset FROM gaps_at(NULL) WHERE asset IS NOT NULL AND cause <> ALL ($harmless_causes::text[])
    """


@fetch_rows
def last_runs(*, templates: Keys[int]) -> str:
    """Return the day on which each of these templates last ran. One that is declared counts as running today."""
    return """
        SELECT id, (CASE WHEN observed THEN last_seen ELSE now() END AT TIME ZONE 'UTC')::date FROM template
        WHERE id = ANY ($templates::bigint[]) AND live
    """


@fetch_column
def old_enough(*, assets: Rows[tuple[int, datetime]]) -> str:
    """Find which assets existed at a time, which is given for each.

    A table in its datastore's first whole inventory is taken to have existed, unless later SQL created it.
    """
    return """
        WITH first_inventory AS MATERIALIZED (
            SELECT p.datastore, coalesce(
                (SELECT min(time) FROM declaration WHERE publisher = p.key AND complete),
                (SELECT min(time) FROM declaration WHERE publisher = p.key)
            ) AS time
            FROM publisher p WHERE p.datastore IS NOT NULL AND p.part = 'columns'
        )
        SELECT given.asset FROM unnest($assets.0::bigint[], $assets.1::timestamptz[]) given (asset, time)
        WHERE (
            SELECT min(t.first_seen) < given.time OR (
                bool_or(c.key = 'listed' AND t.first_seen <= (
                    SELECT min(time) FROM first_inventory WHERE datastore = n.datastore
                ))
                AND NOT bool_or(t.observed AND c.key = 'fields:create')
            )
            FROM name n JOIN claim c ON c.name = n.id JOIN template t ON t.id = c.template WHERE n.asset = given.asset
        )
    """


@fetch_rows
def writers(*, assets: Rows[tuple[int, datetime]]) -> str:
    """List what has written each asset since a time, which is given for each, or is declared to build it."""
    return """
        SELECT given.asset, t.source, t.name, t.namespace, t.origin, s.username, max(t.last_seen) AS last_seen
        FROM unnest($assets.0::bigint[], $assets.1::timestamptz[]) given (asset, since)
        JOIN name n USING (asset) JOIN claim c ON c.name = n.id JOIN template t ON t.id = c.template
        LEFT JOIN LATERAL (
            SELECT username FROM last_occurrence(ARRAY[t.id], 'infinity') o
            JOIN statement ON statement.key = coalesce(o.exemplar, o.key) WHERE t.source = 'history' LIMIT 1
        ) s ON true
        WHERE c.key IN ('written', 'defined') AND t.live
            AND (t.source IN ('dbt', 'job') OR t.observed AND t.last_seen >= given.since)
        GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY last_seen DESC, 2, 3, 6
    """
