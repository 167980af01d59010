"""Queries on `claim`, `field_list` and `dependency`, which hold what parsing a template gave."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from headwater.backend.store.database import DbConnection
from headwater.backend.store.named_query import Keys, Rows, execute, fetch_rows


class ClaimRow(NamedTuple):
    """A row of `claim`."""

    template: int
    name: int
    key: str
    other: int | None = None
    value: str | None = None
    fields: bytes | None = None


@fetch_rows
def delete(*, templates: Keys[int]) -> str:
    """Delete these templates' claims, evidence and gaps.

    Returns a `flow` row with the two assets of each piece of evidence, and one `gap` row if there was any gap.
    """
    return """
        WITH claims AS (DELETE FROM claim WHERE template = ANY ($templates::bigint[])),
            flows AS (DELETE FROM evidence WHERE template = ANY ($templates) RETURNING upstream, downstream),
            gaps AS (DELETE FROM gap WHERE template = ANY ($templates) RETURNING 1)
        SELECT 'flow' AS kind, upstream AS one, downstream AS other FROM flows UNION SELECT 'gap', NULL, NULL FROM gaps
    """


@fetch_rows
def affected_names(*, templates: Keys[int]) -> str:
    """List what adding or removing these templates' claims would affect.

    A `claim` row holds the names in a claim. A `redundant` row holds only an asset, and stands for a claim that cannot
    change that asset, because another template makes the same claim and the asset does not depend on dates. A repeated
    run's START event only duplicates existing claims, so no asset is recomputed for it.
    """
    return """
        SELECT DISTINCT CASE WHEN redundant THEN 'redundant' ELSE 'claim' END AS kind,
            CASE WHEN redundant THEN asset ELSE name END AS one, other
        FROM (
            SELECT c.name, c.other, n.asset,
                t.observed AND c.key NOT IN ('checks', 'field_tags') AND c.other IS NULL
                AND a.date_sensitive IS false AND (
                    c.key IN ('attempted', 'queried', 'defined', 'constant_fields') OR EXISTS (
                        SELECT FROM claim twin
                        WHERE (twin.name, twin.key, coalesce(twin.fields, '')) = (c.name, c.key, coalesce(c.fields, ''))
                            AND twin.other IS NULL AND twin.value IS NOT DISTINCT FROM c.value
                            AND twin.template <> ALL ($templates)
                            AND (SELECT source FROM template WHERE id = twin.template) = t.source OFFSET 0
                    )
                ) AS redundant
            FROM claim c JOIN template t ON t.id = c.template JOIN name n ON n.id = c.name
            LEFT JOIN asset a ON a.id = n.asset
            WHERE c.template = ANY ($templates::bigint[]) OFFSET 0
        ) classified
    """


@fetch_rows
def everything_claimed(*, templates: Keys[int]) -> str:
    """List what these templates claim: `claim` rows of names, `flow` rows of assets, and a `gap` row for any gap."""
    return """
        SELECT 'claim' AS kind, name AS one, other FROM claim WHERE template = ANY ($templates::bigint[])
        UNION SELECT 'flow', upstream, downstream FROM evidence WHERE template = ANY ($templates)
        UNION SELECT 'gap', NULL, NULL FROM gap WHERE template = ANY ($templates)
    """


@execute
def add_field_lists(*, field_lists: Rows[tuple[bytes, bytes]]) -> str:
    """Store pairs of a hash and a compressed list of fields."""
    return """
        INSERT INTO field_list SELECT * FROM unnest($field_lists.0::bytea[], $field_lists.1::bytea[])
        ON CONFLICT DO NOTHING
    """


@fetch_rows
def get_field_lists(*, hashes: Keys[bytes]) -> str:
    """Fetch compressed lists of fields by hash."""
    return "SELECT hash, body FROM field_list WHERE hash = ANY ($hashes::bytea[])"


@execute
def delete_dependencies(*, templates: Keys[int]) -> str:
    """Forget which names parsing these templates looked up."""
    return "DELETE FROM dependency WHERE template = ANY ($templates::bigint[])"


@fetch_rows
def about_assets(*, assets: Keys[int], as_of: datetime | None = None) -> str:
    """List the distinct claims about these assets, each with the latest dates of the templates that make it.

    Thousands of templates may make the same claim about a hub, so duplicates are merged here. The plan must start from
    the names: starting from a few large templates would scan all their claims for each name.
    """
    return """
        SELECT claimed.*, o.namespace AS other_namespace, o.name AS other_name, o.asset AS other_asset FROM (
            SELECT n.asset, c.name, c.key, c.value, c.fields, c.other, p.source, p.live,
                CASE WHEN c.key IN ('checks', 'field_tags') THEN p.origin END AS origin,
                max(p.last_seen) AS seen,
                max(CASE WHEN p.observed THEN p.effective_at ELSE p.last_seen END) AS effective_at
            FROM name n,
                LATERAL (
                    SELECT * FROM claim
                    WHERE name = n.id AND key NOT IN ('attempted', 'queried', 'defined', 'constant_fields', 'same')
                    OFFSET 0
                ) c,
                LATERAL (
                    SELECT t.source, t.origin, t.observed, state.live, state.effective_at,
                        -- A run that was under way at `as_of` had not yet reported the results of its checks.
                        CASE WHEN c.key = 'checks' AND t.observed AND $as_of < t.last_seen
                            THEN (SELECT max(last_at) FROM occurrence WHERE template = t.id AND last_at <= $as_of)
                            ELSE state.last_seen
                        END AS last_seen
                    FROM template t, template_at(t, $as_of) state WHERE t.id = c.template OFFSET 0
                ) p
            WHERE n.asset = ANY ($assets::bigint[]) AND p.last_seen IS NOT NULL
            GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
        ) claimed LEFT JOIN name o ON o.id = claimed.other
    """


@fetch_rows
def definitions(*, assets: Keys[int]) -> str:
    """List the claims that a template gave an asset its whole lineage, or built or promoted a version of it."""
    return """
        SELECT n.asset, c.template, c.key, c.value
        FROM name n, LATERAL (
            SELECT * FROM claim WHERE name = n.id AND key IN ('defined', 'built_version', 'promoted_version') OFFSET 0
        ) c
        WHERE n.asset = ANY ($assets::bigint[])
    """


@fetch_rows
def constant_fields(*, assets: Keys[int]) -> str:
    """List the claims that a template writes some fields of these assets from no source field."""
    return """
        SELECT n.asset, c.template, c.value
        FROM name n, LATERAL (SELECT * FROM claim WHERE name = n.id AND key = 'constant_fields' OFFSET 0) c
        WHERE n.asset = ANY ($assets::bigint[])
    """


@fetch_rows
def manual_properties(*, asset: int, keys: Sequence[str]) -> str:
    """Find the manual edits that currently set any of these properties on an asset."""
    return """
        SELECT DISTINCT t.origin, t.name FROM name n JOIN claim c ON c.name = n.id JOIN template t ON t.id = c.template
        WHERE n.asset = $asset AND c.key = ANY ($keys::text[]) AND t.source = 'manual' AND t.live
    """


async def add(db: DbConnection, *, claims: Collection[ClaimRow]) -> None:
    """Add claims."""
    await db.copy("claim", ClaimRow._fields, list(claims))


async def add_dependencies(db: DbConnection, *, dependencies: Iterable[tuple[int, int]]) -> None:
    """Record pairs of a template and a name that parsing it looked up."""
    await db.copy("dependency", ("template", "name"), list(dependencies))
