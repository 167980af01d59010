"""Queries behind a datastore's map, its groups, and the paths between two datastores.

A place is a datastore, or the assets of one namespace that are in no datastore.
"""

from headwater.backend.store.named_query import Keys, fetch_column, fetch_rows, fetch_value


@fetch_rows
def places(*, past: str | None, assets: Keys[int]) -> str:
    """Fetch where each asset is. A datastore that was just deleted is left out, although its assets still name it."""
    return """
        SELECT id, CASE WHEN datastore = ANY (ARRAY(SELECT id FROM datastore)) THEN datastore END,
            namespace, anomalies, external
        FROM assets_at($past) WHERE id = ANY ($assets::bigint[])
    """


@fetch_rows
def crossings(*, past: str | None, datastore: int | None, namespace: str | None, outgoing: bool, limit: int) -> str:
    """Return one row with the upstream and downstream ends of the connections that leave or enter a place."""
    return """
        SELECT coalesce(array_agg(upstream), '{}'), coalesce(array_agg(downstream), '{}') FROM (
            SELECT c.* FROM connections_at($as_of) c
            JOIN assets_at($past) near ON near.id = CASE WHEN $outgoing THEN c.upstream ELSE c.downstream END
            JOIN assets_at($past) far ON far.id = CASE WHEN $outgoing THEN c.downstream ELSE c.upstream END
            WHERE (
                near.datastore = $datastore::integer OR (near.datastore IS NULL AND near.namespace = $namespace::text)
            ) AND (far.datastore = $datastore OR (far.datastore IS NULL AND far.namespace = $namespace)) IS NOT true
            ORDER BY 1, 2 LIMIT $limit
        ) crossing
    """


@fetch_value
def has_incoming(*, past: str | None, datastore: int | None, namespace: str | None) -> str:
    """Say whether any connection enters a place from another."""
    return """
        SELECT EXISTS (
            SELECT FROM assets_at($past) near JOIN connections_at($as_of) c ON c.downstream = near.id
            JOIN assets_at($past) far ON far.id = c.upstream
            WHERE (
                near.datastore = $datastore::integer OR (near.datastore IS NULL AND near.namespace = $namespace::text)
            ) AND (far.datastore = $datastore OR (far.datastore IS NULL AND far.namespace = $namespace)) IS NOT true
        )
    """


@fetch_rows
def count_unregistered_assets(*, past: str | None, namespaces: Keys[str]) -> str:
    """Count the live assets of each namespace that are in no datastore."""
    return """
        SELECT namespace, count(*) FROM assets_at($past)
        WHERE live AND datastore IS NULL AND namespace = ANY ($namespaces::text[]) GROUP BY 1
    """


@fetch_rows
def datastore_counts(*, past: str | None, datastore: int) -> str:
    """Count a datastore's containers, those of them that have lineage, and their failing checks."""
    return """
        SELECT count(*) FILTER (WHERE live OR linked), count(*) FILTER (WHERE linked),
            coalesce(sum(anomalies) FILTER (WHERE live), 0)
        FROM (
            SELECT live, anomalies, upstream_count + downstream_count > 0 AS linked
            FROM assets_at($past) WHERE datastore = $datastore
        ) own
    """


@fetch_value
def containers(*, past: str | None, datastore: int) -> str:
    """Return one array of a datastore's containers, with the most connected first."""
    return """
        SELECT ARRAY(
            SELECT id FROM assets_at($past) WHERE datastore = $datastore AND live
            ORDER BY upstream_count + downstream_count DESC, id
        )
    """


@fetch_column
def with_anomalies(*, past: str | None, datastore: int) -> str:
    """List a datastore's containers that have failing checks."""
    return "SELECT id FROM assets_at($past) WHERE datastore = $datastore AND live AND anomalies > 0 ORDER BY id"
