"""Queries behind coverage. As a filter, tier 0 means assets with no tier."""

from collections.abc import Sequence

from headwater.backend.store.named_query import fetch_rows


@fetch_rows
def container_facts(*, past: str | None, ids: Sequence[int]) -> str:
    """Fetch the facts that decide which coverage lists each container is in.

    A definition counts as a writer, even if it reads no table.
    """
    return r"""
        WITH incoming AS (
            SELECT e.downstream AS id, bool_or(e.fields IS NOT NULL) AS by_field,
                bool_or(t.source = 'history') AS by_history, bool_or(t.source <> 'history') AS by_another
            FROM evidence e JOIN template t ON t.id = e.template
            WHERE e.downstream = ANY ($ids::bigint[]) AND e.upstream <> e.downstream AND e.visible
                AND CASE WHEN $as_of::timestamptz IS NULL THEN t.live ELSE is_live_at(t, $as_of) END
            GROUP BY 1
        ), claimed AS (
            -- A definition is a writer too, even one that reads no table.
            SELECT n.asset AS id, bool_or(c.key = 'hierarchy') AS in_dbt,
                bool_or(c.key <> 'hierarchy' AND t.source = 'history') AS by_history,
                bool_or(c.key <> 'hierarchy' AND t.source <> 'history') AS by_another
            FROM name n JOIN claim c ON c.name = n.id JOIN template t ON t.id = c.template
            WHERE n.asset = ANY ($ids) AND c.key IN ('written', 'defined', 'hierarchy')
                AND (c.key <> 'hierarchy' OR (t.source = 'dbt' AND c.value ~ '\["(source|seed)",'))
                AND CASE WHEN $as_of IS NULL THEN t.live ELSE is_live_at(t, $as_of) END
            GROUP BY 1
        )
        SELECT a.id, a.datastore, a.tier, a.name, claimed.in_dbt IS true AS in_dbt, i.id IS NOT NULL AS fed,
            a.downstream_count > 0 AS feeds, i.by_field IS true AS by_field, a.owners = '{}' AS unowned,
            (i.by_history OR claimed.by_history) IS true AS by_history,
            (i.by_another OR claimed.by_another) IS true AS by_another
        FROM assets_at($past) a LEFT JOIN incoming i USING (id) LEFT JOIN claimed USING (id) WHERE a.id = ANY ($ids)
    """


@fetch_rows
def gaps(*, past: str | None, datastore: int | None = None, tier: int | None = None) -> str:
    """List open gaps. A gap belongs to its asset's datastore, and also to the one whose SQL gave it (`reporter`)."""
    return """
        SELECT * FROM (
            SELECT DISTINCT ON (g.id) g.id, g.cause, a.tier, a.datastore, d.id AS reporter
            FROM gaps_at($as_of) g LEFT JOIN assets_at($past) a ON a.id = g.asset
            LEFT JOIN datastore d ON g.source IN ('history', 'view', 'computed') AND d.name = g.source_name
            WHERE ($datastore::integer IS NULL OR $datastore IN (a.datastore, d.id))
                AND ($tier::integer IS NULL OR coalesce(a.tier, 0) = $tier)
        ) counted ORDER BY tier, id
    """


@fetch_rows
def lookalikes(*, past: str | None) -> str:
    """Find pairs of namespaces that are probably one system.

    They are of one platform, at least one is unregistered, and half of the smaller one's names are also in the other. A
    name that over 20 namespaces hold is ignored, because a database for each tenant would look the same.
    """
    return """
        WITH named AS (
            SELECT namespace, split_part(namespace, ':', 1) AS scheme, lower(name) AS name, external, datastore,
                count(*) OVER (PARTITION BY namespace) AS size, count(*) OVER (PARTITION BY lower(name)) AS holders
            FROM assets_at($past)
            WHERE live AND (external OR datastore IS NOT NULL)
                AND EXISTS (SELECT FROM assets_at($past) WHERE live AND external)
        ), repeated AS (
            SELECT * FROM named WHERE holders BETWEEN 2 AND 20
        )
        SELECT ARRAY[one.namespace, two.namespace] AS namespaces,
            array_remove(array_agg(DISTINCT d.name), NULL) AS datastores,
            count(DISTINCT one.name) AS shared, (array_agg(DISTINCT one.name))[:3] AS examples
        FROM repeated one
        JOIN repeated two ON (two.scheme, two.name) = (one.scheme, one.name) AND one.namespace < two.namespace
        LEFT JOIN datastore d ON d.id = coalesce(one.datastore, two.datastore)
        WHERE one.external OR two.external
        GROUP BY one.namespace, two.namespace HAVING 2 * count(DISTINCT one.name) >= least(min(one.size), min(two.size))
        ORDER BY shared DESC, 1 LIMIT 10000
    """


@fetch_rows
def live_names() -> str:
    """List the names of the live containers and external references, by namespace and datastore."""
    return """
        SELECT namespace, datastore, array_agg(name) FROM asset
        WHERE live AND (external OR datastore IS NOT NULL) AND EXISTS (SELECT FROM asset WHERE live AND external)
        GROUP BY 1, 2
    """


@fetch_rows
def external_namesakes() -> str:
    """List each external reference with the connected assets whose names end in the same character.

    Comparing one character is enough to leave out most pairs, and works whatever separates the parts of a name.
    """
    return """
        SELECT x.namespace, x.name, a.namespace, a.name
        FROM (
            SELECT upstream, downstream FROM connection WHERE live
            UNION ALL
            SELECT downstream, upstream FROM connection WHERE live
        ) c (one, other)
        JOIN asset x ON x.id = c.one JOIN asset a ON a.id = c.other
        WHERE x.external AND lower(right(x.name, 1)) = lower(right(a.name, 1))
    """
