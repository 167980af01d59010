"""Queries on `incident`."""

from collections.abc import Sequence
from datetime import datetime

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_rows, fetch_value


def assets_below(incident: str, condition: str = "true") -> str:
    """Return a query for an incident's assets and those downstream, which walks only as far as its rows are read."""
    return f"""
        WITH RECURSIVE below (id) AS (
            SELECT asset FROM problem WHERE incident = {incident}
            UNION
            SELECT c.downstream
            FROM below, LATERAL (SELECT downstream FROM connection WHERE upstream = below.id AND live OFFSET 0) c
            WHERE {condition}
        )
        SELECT id FROM below
    """


@fetch_rows
def by_id_or_key(*, ids: Sequence[int], keys: Sequence[bytes]) -> str:
    """Fetch the incidents that have one of these ids or keys, oldest first."""
    return """
        SELECT id, key, lead, withdrawn_at FROM incident
        WHERE id = ANY ($ids::bigint[]) OR key = ANY ($keys::bytea[]) ORDER BY id
    """


@fetch_rows
def add(*, keys: Keys[bytes]) -> str:
    """Add incidents, and return the key and id of each. `summarise` fills them in."""
    return "INSERT INTO incident (key) SELECT unnest($keys::bytea[]) RETURNING key, id"


@execute
def set_keys(*, incidents: Rows[tuple[int, bytes | None]]) -> str:
    """Give incidents other keys, or none."""
    return """
        UPDATE incident i SET key = given.key
        FROM unnest($incidents.0::bigint[], $incidents.1::bytea[]) given (id, key) WHERE i.id = given.id
    """


@execute
def withdraw(*, incidents: Rows[tuple[int, int | None]]) -> str:
    """Withdraw incidents that have no problem left, each given with the incident that took them over, if any."""
    return """
        UPDATE incident i SET withdrawn_at = now(), merged_into = given.heir, closed_at = coalesce(closed_at, now()),
            key = CASE WHEN given.heir IS NULL THEN key END
        FROM unnest($incidents.0::bigint[], $incidents.1::bigint[]) given (id, heir) WHERE i.id = given.id
    """


@execute
def summarise(*, ids: Keys[int]) -> str:
    """Bring incidents in line with their problems, and note when they were seen to open or close.

    One that now begins later was not open before. While old runs load, a table seems late again after each of them.
    """
    return """
        UPDATE incident i SET (lead, asset, reason, problems, opened_at, seen_at, closed_at, withdrawn_at) = (
                lead.id, lead.asset, lead.reason, total.problems, total.opened_at, total.seen_at, total.closed_at, NULL
            ),
            noticed_open_at = CASE
                WHEN total.closed_at IS NULL AND (
                    i.closed_at IS NOT NULL OR i.noticed_open_at IS NULL OR total.opened_at > i.opened_at
                ) THEN now()
                ELSE i.noticed_open_at
            END,
            noticed_closed_at = CASE WHEN total.closed_at IS NOT NULL THEN coalesce(i.noticed_closed_at, now()) END
        FROM incident old, LATERAL (
            SELECT count(*) AS problems, min(opened_at) AS opened_at, max(seen_at) AS seen_at,
                CASE WHEN count(closed_at) = count(*) THEN max(closed_at) END AS closed_at
            FROM problem WHERE incident = old.id
        ) total, LATERAL (
            SELECT p.id, coalesce((SELECT asset FROM name WHERE id = p.source), p.asset) AS asset, p.reason
            FROM problem p WHERE p.incident = old.id
            ORDER BY p.key <> old.key, p.opened_at, (SELECT (namespace, name) FROM asset WHERE id = p.asset), p.subject
            LIMIT 1
        ) lead
        WHERE old.id = ANY ($ids::bigint[]) AND i.id = old.id
    """


@execute
def delete_withdrawn() -> str:
    """Delete the incidents that were withdrawn over 30 days ago, with what was said about them."""
    return """
        WITH gone AS (DELETE FROM incident WHERE withdrawn_at < now() - interval '30 days' RETURNING id)
        DELETE FROM notification WHERE incident = ANY (ARRAY(SELECT id FROM gone))
    """


@fetch_value
def resolve_id(*, id: int) -> str:
    """Find the incident that an id means today, which differs after a merge."""
    return """
        WITH RECURSIVE line AS (
            SELECT id, merged_into, withdrawn_at FROM incident WHERE id = $id
            UNION
            SELECT i.id, i.merged_into, i.withdrawn_at FROM line JOIN incident i ON i.id = line.merged_into
        )
        SELECT id FROM line WHERE withdrawn_at IS NULL
    """


@fetch_rows
def list_page(
    *,
    before_time: datetime | None,
    before_id: int | None,
    asset: int | None,
    is_open: bool | None,
    reason: str | None,
    limit: int,
) -> str:
    """List incidents, newest first. Each branch has its own index, whatever plan Postgres keeps for the query."""
    page = """
        withdrawn_at IS NULL AND ($reason::text IS NULL OR reason = $reason)
        AND ($is_open::boolean IS NULL OR (closed_at IS NULL) = $is_open)
        AND (opened_at, id) < (coalesce($before_time::timestamptz, 'infinity'), coalesce($before_id::bigint, 0))
        ORDER BY opened_at DESC, id DESC LIMIT $limit
    """
    return f"""
        (SELECT id, opened_at FROM incident WHERE $asset::bigint IS NULL AND $is_open AND closed_at IS NULL AND {page})
        UNION ALL
        (SELECT id, opened_at FROM incident WHERE $asset IS NULL AND $is_open IS NOT true AND {page})
        UNION ALL
        (
            SELECT id, opened_at FROM (
                SELECT * FROM incident WHERE id = ANY (ARRAY(
                    SELECT incident FROM problem WHERE asset = $asset UNION SELECT id FROM incident WHERE asset = $asset
                )) OFFSET 0
            ) its WHERE {page}
        )
    """


@fetch_rows
def get(*, ids: Keys[int]) -> str:
    """Fetch the incidents that are not withdrawn, each with how many of its assets there are of each kind."""
    return """
        SELECT i.*, counted.* FROM incident i, LATERAL (
            SELECT count(DISTINCT asset) FILTER (WHERE key = i.key) AS own_assets,
                count(*) FILTER (WHERE key = i.key AND closed_at IS NULL) AS own_open,
                count(DISTINCT asset) FILTER (WHERE key <> i.key) AS late_assets,
                count(DISTINCT asset) FILTER (WHERE key <> i.key AND closed_at IS NULL) AS still_late,
                array_agg(DISTINCT subject) FILTER (WHERE subject <> '') AS subjects
            FROM problem WHERE incident = i.id
        ) counted
        WHERE i.id = ANY ($ids::bigint[]) AND i.withdrawn_at IS NULL
    """


@fetch_rows
def first_problems(*, ids: Keys[int], limit: int) -> str:
    """Fetch the lead and the oldest problems of each of these incidents."""
    return """
        SELECT p.* FROM incident i, LATERAL (
            SELECT * FROM problem WHERE id = i.lead
            UNION
            (SELECT * FROM problem WHERE incident = i.id ORDER BY opened_at, id LIMIT $limit)
        ) p WHERE i.id = ANY ($ids::bigint[])
    """


@fetch_rows
def reach(*, ids: Keys[int], max_assets: int) -> str:
    """For each incident, give the owners and the tier 1 assets at or below its problems, and whether there is more.

    If the walk is cut short, a second one looks for tier 1, and takes only the connections that lead there.
    """
    leads_to_tier_1 = """
        (SELECT feeds_tier_1 FROM asset WHERE id = below.id)
        AND (SELECT tier = 1 OR feeds_tier_1 FROM asset WHERE id = c.downstream)
    """
    return f"""
        SELECT i.id, cardinality(walk.assets) > $max_assets::integer AS truncated, found.owners, CASE
            WHEN cardinality(walk.assets) > $max_assets THEN ARRAY(
                SELECT id FROM asset
                WHERE id = ANY (ARRAY({assets_below("i.id", leads_to_tier_1)} LIMIT $max_assets)) AND tier = 1
            ) END || found.tier_1 AS tier_1
        FROM unnest($ids::bigint[]) i (id),
            LATERAL (SELECT ARRAY({assets_below("i.id")} LIMIT $max_assets::integer + 1) AS assets OFFSET 0) walk,
            LATERAL (
                SELECT array_agg(DISTINCT owner) FILTER (WHERE owner IS NOT NULL) AS owners,
                    array_agg(DISTINCT a.id) FILTER (WHERE a.tier = 1) AS tier_1
                FROM asset a LEFT JOIN unnest(a.owners) owner ON true
                WHERE a.id = ANY (walk.assets) AND (a.tier = 1 OR a.owners <> '{{}}')
            ) found
    """
