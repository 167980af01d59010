"""Queries on `gap`, through the function `gaps_at`. A gap is open if it was open at the connection's time."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows, fetch_value


class GapRow(NamedTuple):
    """A row of `gap`."""

    template: int | None
    name: int | None
    id: bytes
    cause: str
    detail: str
    remedy: str
    since: datetime | None = None
    until: datetime | None = None


@execute
def add(*, gaps: Rows[GapRow]) -> str:
    """Add gaps."""
    return """
        INSERT INTO gap (template, name, id, cause, detail, remedy, since, until)
        SELECT * FROM unnest(
            $gaps.template::bigint[], $gaps.name::bigint[], $gaps.id::bytea[], $gaps.cause::text[],
            $gaps.detail::text[], $gaps.remedy::text[], $gaps.since::timestamptz[], $gaps.until::timestamptz[]
        )
    """


@execute
def delete_name_gaps(*, names: Keys[int]) -> str:
    """Delete the gaps that grouping these names into assets gave."""
    return "DELETE FROM gap WHERE name = ANY ($names::bigint[]) AND template IS NULL"


@fetch_column
def assets_with_missing_fields(*, written_by: Keys[int]) -> str:
    """List the assets that these templates write, and that have a `missing_field` gap, whether it is open or not."""
    return """
        SELECT DISTINCT n.asset FROM gap g JOIN name n ON n.id = g.name
        WHERE g.cause = 'missing_field' AND EXISTS (
            SELECT FROM name spelling JOIN claim c ON c.name = spelling.id
            WHERE spelling.asset = n.asset AND c.key IN ('written', 'attempted', 'defined')
                AND c.template = ANY ($written_by::bigint[]) OFFSET 0
        )
    """


@fetch_rows
def get(*, ids: Keys[bytes]) -> str:
    """Fetch open gaps by id."""
    return """
        SELECT DISTINCT ON (g.id) g.id, g.cause, g.detail, g.remedy, CASE WHEN a.has_evidence THEN a.id END AS asset,
            g.source, g.source_namespace, g.source_name, g.last_seen, a.name AS asset_name
        FROM gaps_at($as_of) g LEFT JOIN asset a ON a.id = g.asset WHERE g.id = ANY ($ids::bytea[])
        ORDER BY g.id, g.last_seen DESC
    """


@fetch_value
def detail(*, id: bytes) -> str:
    """Return the detail of a gap, whether it is open or not, or None."""
    return "SELECT detail FROM gap WHERE id = $id LIMIT 1"


@fetch_rows
def list_page(
    *,
    after_id: bytes,
    id: bytes | None = None,
    assets: Sequence[int] | None = None,
    datastore: int | None = None,
    datastore_name: str | None = None,
    cause: str | None = None,
    limit: int | None = None,
) -> str:
    """List open gaps by id. A datastore's gaps are those of its assets, its statements and its definitions."""
    return """
        SELECT DISTINCT ON (g.id) g.id, g.cause, g.detail, g.remedy, CASE WHEN a.has_evidence THEN a.id END AS asset,
            g.source, g.source_namespace, g.source_name, g.last_seen, a.name AS asset_name
        FROM gaps_at($as_of) g LEFT JOIN asset a ON a.id = g.asset
        WHERE g.id > $after_id AND ($id::bytea IS NULL OR g.id = $id)
            AND ($assets::bigint[] IS NULL OR g.asset = ANY ($assets))
            AND (
                $datastore::integer IS NULL OR a.datastore = $datastore
                OR (g.source IN ('history', 'view', 'computed') AND g.source_name = $datastore_name)
            )
            AND ($cause::text IS NULL OR g.cause = $cause)
        ORDER BY g.id, g.last_seen DESC LIMIT $limit
    """


@fetch_column
def assets_with_gaps(*, assets: Keys[int]) -> str:
    """Find which of these assets have an open gap that may hide lineage. A `missing_field` gap hides none."""
    return """
        SELECT DISTINCT asset FROM gaps_at($as_of) WHERE asset = ANY ($assets::bigint[]) AND cause <> 'missing_field'
    """


@fetch_value
def all_assets_with_gaps() -> str:
    """Return one array of all assets that have an open gap."""
    return "SELECT ARRAY(SELECT DISTINCT asset FROM gaps_at($as_of) WHERE asset IS NOT NULL)"


@fetch_rows
def count_by_asset(*, assets: Keys[int]) -> str:
    """Count the open gaps of each asset."""
    return "SELECT asset, count(DISTINCT id) FROM gaps_at($as_of) WHERE asset = ANY ($assets::bigint[]) GROUP BY 1"


@fetch_column
def hiding_readers(
    *, assets: Keys[int], except_on_assets: Sequence[int], except_causes: Sequence[str], limit: int
) -> str:
    """List the gaps that may hide a whole connection out of these assets.

    Gaps in the assets' own namespaces, and in their datastores' statements and definitions, come first. Gaps of BI
    objects and jobs follow, because those could read from anywhere.
    """
    return """
        WITH home AS (
            SELECT DISTINCT a.namespace, d.name FROM asset a LEFT JOIN datastore d ON d.id = a.datastore
            WHERE a.id = ANY ($assets::bigint[])
        )
        SELECT g.id FROM gaps_at($as_of) g LEFT JOIN asset a ON a.id = g.asset, home
        WHERE g.cause <> ALL ($except_causes::text[])
            AND (g.asset IS NULL OR g.asset NOT IN (SELECT unnest($except_on_assets::bigint[])))
            AND CASE
                WHEN g.asset IS NOT NULL THEN a.namespace = home.namespace OR (a.datastore IS NULL AND NOT a.external)
                WHEN g.source IN ('history', 'view', 'computed') THEN g.source_name = home.name
                ELSE true
            END
        GROUP BY 1
        ORDER BY bool_or(a.namespace = home.namespace OR g.source_name = home.name) IS NOT true, 1 LIMIT $limit
    """
