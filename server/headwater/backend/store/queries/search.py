"""Queries that find assets by words, by part of a name or by a tag."""

from collections.abc import Sequence
from typing import NamedTuple

from headwater.backend.store.asset_details import AssetDetail
from headwater.backend.store.named_query import Rows, execute, fetch_column, fetch_rows, fetch_value
from headwater.backend.store.queries.assets import AssetColumns
from headwater_parsers.names import replace_nul


class SearchTextRow(NamedTuple):
    """A row of `asset_search`."""

    id: int
    names: str
    fields: str
    tags: str


def search_text(asset_id: int, columns: AssetColumns, detail: AssetDetail) -> SearchTextRow:
    """Return the text by which search finds an asset."""
    if not columns.live:
        return SearchTextRow(asset_id, "", "", "")
    names = "\n".join([columns.name, *(alias.name for alias in detail.aliases)])
    fields = "\n".join(field.name for field in detail.fields)
    tags = "\n".join(tag.replace("\n", " ") for tag in detail.tags)
    return SearchTextRow(asset_id, replace_nul(names.lower()), replace_nul(fields.lower()), replace_nul(tags))


@execute
def upsert(*, texts: Rows[SearchTextRow]) -> str:
    """Store the text by which search finds each asset."""
    return """
        INSERT INTO asset_search AS w
        SELECT * FROM unnest($texts.id::bigint[], $texts.names::text[], $texts.fields::text[], $texts.tags::text[])
        ON CONFLICT (id) DO UPDATE SET (names, fields, tags) = (excluded.names, excluded.fields, excluded.tags)
        WHERE (w.names, w.fields, w.tags) <> (excluded.names, excluded.fields, excluded.tags)
    """


def _name_ends_with(parts: str) -> str:
    return f"right('.' || lower(a.name), length({parts}) + 1) IN ('.' || {parts}, '/' || {parts})"


def _has_field(name: str) -> str:
    return rf"strpos(E'\n' || fields || E'\n', E'\n' || {name} || E'\n') > 0"


class AssetFilter(NamedTuple):
    """What a listed asset must match. None matches all."""

    ids: Sequence[int] | None
    namespaces: Sequence[str] | None
    datastore: int | None
    external: bool | None
    tier: int | None
    owner: str | None
    missing: bool | None
    feeds_tier_1: bool | None


_PASSES_FILTER = """a.live
    AND ($only.ids::bigint[] IS NULL OR a.id = ANY ($only.ids))
    AND ($only.namespaces::text[] IS NULL OR a.namespace = ANY ($only.namespaces))
    AND ($only.datastore::integer IS NULL OR a.datastore = $only.datastore)
    AND ($only.external::boolean IS NULL OR a.external = $only.external)
    AND ($only.tier::integer IS NULL OR a.tier = $only.tier)
    AND ($only.owner::text IS NULL OR $only.owner = ANY (a.owners))
    AND ($only.missing::boolean IS NULL OR a.missing = $only.missing)
    AND ($only.feeds_tier_1::boolean IS NULL OR a.feeds_tier_1 = $only.feeds_tier_1)"""


@fetch_column
def list_assets(
    *,
    past: str | None,
    after_id: int,
    only: AssetFilter,
    by_connections: bool,
    offset: int,
    limit: int,
) -> str:
    """List the ids of live assets that match the filters."""
    return f"""
        SELECT a.id FROM assets_at($past) a WHERE a.id > $after_id AND {_PASSES_FILTER}
        ORDER BY CASE WHEN $by_connections THEN a.upstream_count + a.downstream_count END DESC, a.id
        OFFSET $offset LIMIT $limit
    """


@fetch_column
def search_assets(
    *,
    past: str | None,
    only: AssetFilter,
    text: str,
    pieces: Sequence[str],
    words: Sequence[str],
    dotted_words: Sequence[str],
    tables: Sequence[str],
    fields: Sequence[str],
    in_fields: bool,
    by_connections: bool,
    offset: int,
    limit: int,
) -> str:
    """List the ids of live assets that match the filters and a search, in the order of `Fit`.

    `text` is in lower case. `pieces` and `words` are LIKE patterns, and the index is searched for the first two pieces.
    `dotted_words` are regular expressions for the names, a tab and the fields. `tables` and `fields` are the ways to
    read the text as a table and its field.
    """
    return rf"""
        SELECT a.id FROM search_text_at($past) w JOIN assets_at($past) a USING (id)
        WHERE {_PASSES_FILTER}
            AND (names LIKE ($pieces::text[])[1] OR $in_fields AND fields LIKE $pieces[1])
            AND (cardinality($pieces) = 1 OR names LIKE $pieces[2] OR $in_fields AND fields LIKE $pieces[2])
            AND CASE
                WHEN $words::text[] = $pieces AND cardinality($pieces) <= 2 THEN true
                WHEN $in_fields THEN names || E'\n' || fields LIKE ALL ($pieces)
                    AND (names || E'\n' || fields LIKE ALL ($words) OR cardinality($dotted_words::text[]) > 0
                        AND names || E'\t' || fields ~ ALL ($dotted_words))
                ELSE names LIKE ALL ($words)
            END
        ORDER BY
            CASE WHEN $by_connections THEN a.upstream_count + a.downstream_count END DESC,
            CASE
                WHEN names LIKE ALL ($words) AND {_name_ends_with("$text::text")} THEN 0
                WHEN $in_fields AND ({_has_field("$text")} OR cardinality($tables::text[]) > 0 AND EXISTS (
                    SELECT FROM unnest($tables, $fields::text[]) split (owner, field)
                    WHERE {_name_ends_with("split.owner")} AND {_has_field("split.field")}
                )) THEN 1
                WHEN NOT names LIKE ALL ($words) THEN 4
                WHEN strpos('/' || lower(a.name), '/' || $text) + strpos(lower(a.name), '.' || $text) > 0 THEN 2
                ELSE 3
            END,
            a.upstream_count + a.downstream_count DESC, a.id
        OFFSET $offset LIMIT $limit
    """


@fetch_column
def tag_names() -> str:
    """List the tags that assets and fields have now. Spellings that differ by case are one tag."""
    return r"""
        SELECT min(tag COLLATE "C") FROM (
            SELECT string_to_table(tags, E'\n') AS tag FROM asset_search WHERE tags <> ''
            UNION SELECT tag FROM field_tag WHERE stop_reason IS NULL
        ) given GROUP BY lower(tag) ORDER BY lower(tag) COLLATE "C"
    """


@fetch_column
def assets_tagged(*, past: str | None, tag: str) -> str:
    """List the assets that have a tag, by the rule of `tag_matches`."""
    return r"""
        SELECT DISTINCT id FROM search_text_at($past), string_to_table(lower(tags), E'\n') given
        WHERE tags <> '' AND lower($tag::text) IN (given, split_part(given, '=', 1))
    """


@fetch_value
def has_text(*, like_pattern: str, in_jobs: bool) -> str:
    """Say whether the name of any live asset or field matches, or with `in_jobs` that of any job."""
    return """
        SELECT EXISTS (SELECT FROM asset_search WHERE names LIKE $like_pattern OR fields LIKE $like_pattern)
            OR $in_jobs AND EXISTS (SELECT FROM job WHERE lower(name) LIKE $like_pattern)
    """


@fetch_column
def words_like(*, like_patterns: Sequence[str], regex: str, in_jobs: bool, limit: int) -> str:
    """List what the group of a regular expression matches, in some of the names and fields that match a pattern.

    Adding '' keeps the regular expression away from the trigram index, for which it has too many branches.
    """
    return """
        SELECT substring(text FROM $regex::text) FROM (
            (SELECT names AS text FROM asset_search
            WHERE names LIKE ANY ($like_patterns::text[]) AND names || '' ~ $regex LIMIT $limit)
            UNION ALL
            (SELECT fields FROM asset_search
            WHERE fields LIKE ANY ($like_patterns) AND fields || '' ~ $regex LIMIT $limit)
            UNION ALL
            (SELECT lower(name) FROM job
            WHERE $in_jobs AND lower(name) LIKE ANY ($like_patterns) AND lower(name) || '' ~ $regex LIMIT $limit)
        ) found
    """


@fetch_rows
def by_name_suffix(
    *,
    past: str | None,
    suffix: str,
    like_pattern: str,
    namespace: str | None = None,
    datastore: int | None = None,
    limit: int,
) -> str:
    """Find the assets with a name that is `suffix` or whose last parts are.

    A lower `fit` is a better match: a whole name beats a suffix, and an existing table beats a missing one. A metric
    or a semantic model of dbt comes last, because it often has the name of its table.
    """
    return """
        SELECT a.id, min(CASE WHEN lower(n.name) = lower($suffix) THEN 0 ELSE 2 END) + a.missing::integer
            + 2 * (a.namespace LIKE 'dbt://%' AND strpos(a.name, '/') > 0 AND lower(a.name) <> lower($suffix))::integer
            AS fit
        FROM search_text_at($past) w JOIN assets_at($past) a USING (id), LATERAL (
            SELECT namespace, name FROM name WHERE asset = a.id
            UNION ALL
            SELECT a.namespace, a.name  -- which no input may have used, if a mapping or an alias gave it
        ) n
        WHERE w.names LIKE $like_pattern AND a.live
            AND ($namespace::text IS NULL OR $namespace IN (a.namespace, n.namespace))
            AND ($datastore::integer IS NULL OR a.datastore = $datastore)
            AND right('.' || lower(n.name), length($suffix) + 1) IN ('.' || lower($suffix), '/' || lower($suffix))
        GROUP BY a.id, a.namespace, a.name, a.missing ORDER BY fit, a.name, a.id LIMIT $limit
    """


@fetch_column
def similar_names(*, past: str | None, bigrams: Sequence[str], datastore: int | None = None, limit: int) -> str:
    """List the asset names that contain the most of these pairs of letters."""
    return """
        SELECT name FROM (
            SELECT name, lower(name) AS folded FROM assets_at($past)
            WHERE live AND ($datastore::integer IS NULL OR datastore = $datastore)
        ) a
        ORDER BY (SELECT count(*) FROM unnest($bigrams::text[]) pair WHERE strpos(folded, pair) > 0) DESC,
            length(name), name
        LIMIT $limit
    """
