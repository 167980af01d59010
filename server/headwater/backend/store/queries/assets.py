"""Queries on `asset` and `asset_detail`."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows, fetch_value


class AssetColumns(Struct, frozen=True):
    """The columns of `asset` that are computed from its claims."""

    datastore: int | None
    anomalies: int
    tier: int | None
    has_evidence: bool
    live: bool
    external: bool
    missing: bool
    date_sensitive: bool
    namespace: str
    name: str
    type: str
    owners: str  # a JSON array


class AssetRow(NamedTuple):
    """A row of `asset`."""

    id: int
    columns: AssetColumns


class AssetDetailRow(NamedTuple):
    """A row of `asset_detail`."""

    id: int
    digest: bytes
    facts: bytes
    detail: bytes


@fetch_rows
def get(*, ids: Keys[int]) -> str:
    """Fetch assets, with the columns of the `Asset` document in its order."""
    return """
        SELECT a.id, a.namespace, a.name, a.type, d.name AS datastore, a.external, a.missing, a.tier, a.owners,
            a.anomalies, a.upstream_count, a.downstream_count, a.feeds_tier_1
        FROM asset a LEFT JOIN datastore d ON d.id = a.datastore WHERE a.id = ANY ($ids::bigint[])
    """


@fetch_rows
def get_details(*, ids: Keys[int]) -> str:
    """Fetch the encoded details of assets."""
    return "SELECT id, detail FROM asset_detail WHERE id = ANY ($ids::bigint[])"


@fetch_value
def resolve_id(*, id: int) -> str:
    """Find the asset that an id means today. After a merge, the asset may have a different id."""
    return "SELECT a.id FROM name n JOIN asset a ON a.id = n.asset WHERE n.id = $id AND a.has_evidence"


@fetch_rows
def resolve_ids(*, ids: Keys[int]) -> str:
    """Pair each id with the asset that it means today, in the order given."""
    return """
        SELECT given.id, a.id FROM unnest($ids::bigint[]) WITH ORDINALITY given (id, place)
        JOIN name n ON n.id = given.id JOIN asset a ON a.id = n.asset WHERE a.has_evidence ORDER BY given.place
    """


@fetch_rows
def resolve_name(*, hash: bytes, match_key: bytes, name: str) -> str:
    """Find the assets that a name may mean, and say which match its exact spelling.

    There are several only when an inventory lists names that differ in nothing but case.
    """
    return """
        SELECT a.id, a.live, n.hash = $hash OR n.name = $name AS exact
        FROM name n JOIN asset a ON a.id = n.asset WHERE (n.hash = $hash OR n.match_key = $match_key) AND a.has_evidence
    """


@fetch_rows
def with_names(*, hashes: Keys[bytes]) -> str:
    """Pair each of these exact names with its asset."""
    return "SELECT hash, asset FROM name WHERE hash = ANY ($hashes::bytea[]) AND asset IS NOT NULL"


@fetch_rows
def get_existence(*, ids: Keys[int]) -> str:
    """Fetch whether each asset has evidence, and whether it is live."""
    return "SELECT id, has_evidence, live FROM asset WHERE id = ANY ($ids::bigint[])"


@fetch_column
def with_anomalies(*, ids: Keys[int]) -> str:
    """Find which of these assets have a failing check."""
    return "SELECT id FROM asset WHERE id = ANY ($ids::bigint[]) AND anomalies > 0"


@fetch_column
def most_connected(*, limit: int) -> str:
    """List the assets that have most connections."""
    return """
        SELECT id FROM asset WHERE upstream_count + downstream_count > 0
        ORDER BY upstream_count + downstream_count DESC, id LIMIT $limit
    """


@fetch_column
def with_renamed_successors(*, ids: Keys[int]) -> str:
    """List these assets and all that they were renamed to, directly or through other renames."""
    return """
        WITH RECURSIVE line (asset) AS (
            SELECT unnest($ids::bigint[])
            UNION
            SELECT new.asset FROM line JOIN name old ON old.asset = line.asset
            JOIN claim c ON c.other = old.id AND c.key = 'renamed_from' JOIN name new ON new.id = c.name
        )
        SELECT asset FROM line WHERE asset IS NOT NULL
    """


@fetch_column
def date_sensitive(*, templates: Keys[int]) -> str:
    """List the assets that can change when these templates' dates move."""
    return """
        SELECT DISTINCT a.id FROM claim c JOIN name n ON n.id = c.name JOIN asset a ON a.id = n.asset
        WHERE EXISTS (SELECT FROM asset WHERE date_sensitive)
            AND c.template = ANY ($templates::bigint[]) AND a.date_sensitive
    """


@fetch_column
def affected_by_inventory(*, datastore: int, is_first_inventory: bool) -> str:
    """List the assets that can change when a datastore gets a newer complete inventory.

    The first inventory affects all its assets. A later one affects only those that depend on dates.
    """
    return "SELECT id FROM asset WHERE datastore = $datastore AND (date_sensitive OR $is_first_inventory)"


@fetch_rows
def get_stored_state(*, ids: Keys[int]) -> str:
    """Fetch what the writer compares to tell whether a recomputed asset has changed."""
    return """
        SELECT a.id, a.live, a.tier, d.digest, d.facts FROM asset a JOIN asset_detail d USING (id)
        WHERE a.id = ANY ($ids::bigint[])
    """


@execute
def upsert(*, assets: Rows[AssetRow]) -> str:
    """Insert or update assets. Their connection counts and `feeds_tier_1` are left alone."""
    return """
        INSERT INTO asset (
            id, datastore, anomalies, tier, has_evidence, live, external, missing, date_sensitive,
            namespace, name, type, owners
        )
        SELECT id, datastore, anomalies, tier, has_evidence, live, external, missing, date_sensitive,
            namespace, name, type, ARRAY(SELECT json_array_elements_text(owners::json))
        FROM unnest(
            $assets.id::bigint[], $assets.columns.datastore::integer[], $assets.columns.anomalies::integer[],
            $assets.columns.tier::smallint[], $assets.columns.has_evidence::boolean[], $assets.columns.live::boolean[],
            $assets.columns.external::boolean[], $assets.columns.missing::boolean[],
            $assets.columns.date_sensitive::boolean[], $assets.columns.namespace::text[], $assets.columns.name::text[],
            $assets.columns.type::text[], $assets.columns.owners::text[]
        ) given (
            id, datastore, anomalies, tier, has_evidence, live, external, missing, date_sensitive,
            namespace, name, type, owners
        )
        ON CONFLICT (id) DO UPDATE SET (
            datastore, anomalies, tier, has_evidence, live, external, missing, date_sensitive,
            namespace, name, type, owners
        ) = (
            excluded.datastore, excluded.anomalies, excluded.tier, excluded.has_evidence, excluded.live,
            excluded.external, excluded.missing, excluded.date_sensitive,
            excluded.namespace, excluded.name, excluded.type, excluded.owners
        )
    """


@execute
def upsert_details(*, details: Rows[AssetDetailRow]) -> str:
    """Insert or update the details of assets."""
    return """
        INSERT INTO asset_detail
        SELECT * FROM unnest(
            $details.id::bigint[], $details.digest::bytea[], $details.facts::bytea[], $details.detail::bytea[]
        )
        ON CONFLICT (id) DO UPDATE SET (digest, facts, detail) = (excluded.digest, excluded.facts, excluded.detail)
    """


@execute
def delete(*, ids: Keys[int]) -> str:
    """Delete assets, with their details and search text."""
    return """
        WITH details AS (DELETE FROM asset_detail WHERE id = ANY ($ids::bigint[])),
            words AS (DELETE FROM asset_search WHERE id = ANY ($ids))
        DELETE FROM asset WHERE id = ANY ($ids)
    """


@execute
def recount_connections(*, ids: Keys[int]) -> str:
    """Update how many live connections each asset has in each direction."""
    return """
        UPDATE asset a SET
            upstream_count = (SELECT count(*) FROM connection WHERE downstream = a.id AND live),
            downstream_count = (SELECT count(*) FROM connection WHERE upstream = a.id AND live)
        WHERE id = ANY ($ids::bigint[])
    """


@fetch_column
def clear_feeds_tier_1(*, ids: Sequence[int], upstream_of: Sequence[int]) -> str:
    """Clear `feeds_tier_1` on `ids`, on the direct upstreams of `upstream_of`, and on everything upstream of those.

    Returns the assets that had the flag.
    """
    return """
        WITH RECURSIVE affected (id) AS (
            SELECT id FROM asset
            WHERE id = ANY ($ids::bigint[] || ARRAY(
                SELECT upstream FROM connection WHERE downstream = ANY ($upstream_of::bigint[]) AND live
            )) AND feeds_tier_1
            UNION
            SELECT c.upstream FROM affected, LATERAL (
                SELECT upstream FROM connection WHERE downstream = affected.id AND live OFFSET 0
            ) c WHERE (SELECT feeds_tier_1 FROM asset WHERE id = c.upstream)
        )
        UPDATE asset SET feeds_tier_1 = false WHERE id = ANY (ARRAY(SELECT id FROM affected)) RETURNING id
    """


@fetch_column
def set_feeds_tier_1(*, cleared: Sequence[int], upstream_of: Sequence[int]) -> str:
    """Set `feeds_tier_1` on everything upstream of some starting assets, and return the assets that gained it.

    The starting assets are those that are of tier 1 or feed it, among `upstream_of` and the direct downstreams of
    `cleared`.
    """
    return """
        WITH RECURSIVE reached (id, feeds) AS (
            SELECT id, false FROM asset
            WHERE id = ANY ($upstream_of::bigint[] || ARRAY(
                SELECT downstream FROM connection WHERE upstream = ANY ($cleared::bigint[]) AND live
            )) AND (tier = 1 OR feeds_tier_1)
            UNION
            SELECT c.upstream, true FROM reached, LATERAL (
                SELECT upstream FROM connection WHERE downstream = reached.id AND live OFFSET 0
            ) c WHERE NOT (SELECT feeds_tier_1 FROM asset WHERE id = c.upstream)
        )
        UPDATE asset SET feeds_tier_1 = true WHERE id = ANY (ARRAY(SELECT id FROM reached WHERE feeds)) RETURNING id
    """


@fetch_column
def without_facts(*, names: Keys[int]) -> str:
    """Find the assets of these names whose facts an upgrade has emptied."""
    return """
        SELECT DISTINCT d.id FROM name n JOIN asset_detail d ON d.id = n.asset
        WHERE n.id = ANY ($names::bigint[]) AND d.facts = ''
    """
