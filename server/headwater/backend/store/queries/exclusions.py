"""Queries on `exclusion`."""

from headwater.backend.store.named_query import Keys, execute, fetch_rows, fetch_value


@fetch_rows
def list_all() -> str:
    """List every exclusion, with the assets that an excluded connection's two names belong to today."""
    return """
        SELECT x.*, up.asset AS upstream_asset, down.asset AS downstream_asset
        FROM exclusion x LEFT JOIN name up ON up.id = x.upstream LEFT JOIN name down ON down.id = x.downstream
        ORDER BY x.id
    """


@fetch_rows
def list_folds() -> str:
    """List the kind, namespace and name of each exclusion that undoes a fold."""
    return "SELECT kind, namespace, name FROM exclusion WHERE kind IN ('fold', 'job_fold') ORDER BY id"


@fetch_rows
def connections_into(*, assets: Keys[int]) -> str:
    """List the connections into these assets that are excluded as a whole."""
    return "SELECT upstream, downstream FROM excluded_connection WHERE downstream = ANY ($assets::bigint[])"


@fetch_value
def add(
    *,
    kind: str,
    upstream: int | None,
    downstream: int | None,
    upstream_field: str | None,
    downstream_field: str | None,
    gap: bytes | None,
    namespace: str | None,
    name: str | None,
    reason: str,
    created_by: str,
) -> str:
    """Add an exclusion and return its id. `upstream` and `downstream` are ids of names."""
    return """
        INSERT INTO exclusion (
            kind, upstream, downstream, upstream_field, downstream_field, gap, namespace, name, reason, created_by
        )
        VALUES (
            $kind, $upstream, $downstream, $upstream_field, $downstream_field, $gap, $namespace, $name,
            $reason, $created_by
        )
        RETURNING id
    """


@execute
def delete(*, id: int) -> str:
    """Delete an exclusion."""
    return "DELETE FROM exclusion WHERE id = $id"


@fetch_rows
def gap_subjects(*, gap: bytes) -> str:
    """List the asset that a gap is about and the namespace of its job, even if it is excluded. Either may be null."""
    return """
        SELECT DISTINCT n.asset, t.namespace
        FROM gap g LEFT JOIN name n ON n.id = g.name LEFT JOIN template t ON t.id = g.template WHERE g.id = $gap
    """
