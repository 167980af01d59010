"""Queries that read the graph into memory. Each reads some assets or, if given null, all of them."""

from collections.abc import Sequence

from headwater.backend.store.named_query import fetch_rows, fetch_value


@fetch_value
def datastore_ids() -> str:
    """Return one array of the datastores' ids, in order."""
    return "SELECT ARRAY(SELECT id FROM datastore ORDER BY id)"


@fetch_rows
def assets_by_traits(*, past: str | None, ids: Sequence[int] | None, datastores: Sequence[int]) -> str:
    """Return an array of assets for each combination of a datastore or else a namespace, and the other `AssetTraits`.

    Assets still name a datastore that was just deleted, so only those in `datastores` count.
    """
    return """
        SELECT array_agg(id), CASE WHEN is_placed THEN datastore END, CASE WHEN NOT is_placed THEN namespace END,
            live, external, tier, owners = '{}', anomalies
        FROM (SELECT *, (datastore = ANY ($datastores::integer[])) IS true AS is_placed FROM assets_at($past)) a
        WHERE $ids::bigint[] IS NULL OR id = ANY ($ids) GROUP BY 2, 3, 4, 5, 6, 7, 8
    """


@fetch_rows
def upstreams(*, ids: Sequence[int] | None) -> str:
    """List each asset that has connections into it, with an array of the assets at their other ends."""
    return """
        SELECT downstream, array_agg(upstream) FROM connections_at($as_of)
        WHERE $ids::bigint[] IS NULL OR downstream = ANY ($ids) GROUP BY 1
    """
