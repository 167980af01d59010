"""Queries on `field_tag`, and on people's edits of fields."""

from collections.abc import Sequence
from typing import NamedTuple

from headwater.backend.store.asset_details import AssetDetail
from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows
from headwater.backend.store.queries.assets import AssetColumns
from headwater.model.tags import tag_key
from headwater_parsers.names import replace_nul


class FieldTagRow(NamedTuple):
    """A row of `field_tag`."""

    asset: int
    field: str
    key: str
    tag: str
    stop_reason: str | None
    stopped_by: str | None


def field_tag_rows(asset: int, columns: AssetColumns, detail: AssetDetail) -> list[FieldTagRow]:
    """Return an asset's rows of `field_tag`."""
    return [
        FieldTagRow(asset, replace_nul(one.field), tag_key(one.tag), one.tag, one.stop_reason, one.stopped_by)
        for one in (detail.field_tags if columns.live else ())
    ]


@execute
def delete(*, assets: Keys[int]) -> str:
    """Delete the rows of these assets."""
    return "DELETE FROM field_tag WHERE asset = ANY ($assets::bigint[])"


@execute
def add(*, tags: Rows[FieldTagRow]) -> str:
    """Add rows."""
    return """
        INSERT INTO field_tag SELECT * FROM unnest(
            $tags.asset::bigint[], $tags.field::text[], $tags.key::text[], $tags.tag::text[], $tags.stop_reason::text[],
            $tags.stopped_by::text[]
        )
    """


@fetch_rows
def find(*, key: str | None, assets: Sequence[int] | None) -> str:
    """List the rows that have a key, and that belong to some assets."""
    return """
        SELECT * FROM field_tag
        WHERE ($key::text IS NULL OR hashtextextended(key, 0) = hashtextextended($key, 0) AND key = $key)
            AND ($assets::bigint[] IS NULL OR asset = ANY ($assets))
    """


@fetch_rows
def count_by_tag() -> str:
    """List each tag, with how many fields and assets were given it. Spellings that differ by case are one tag."""
    return """
        SELECT min(tag COLLATE "C"), count(*), count(DISTINCT asset) FROM field_tag WHERE stop_reason IS NULL
        GROUP BY lower(tag) ORDER BY lower(tag) COLLATE "C"
    """


@fetch_column
def assets_with_lost_fields(*, ids: Keys[int]) -> str:
    """Find which of these assets have ever lost a field."""
    return "SELECT id FROM asset_detail WHERE lost_fields AND id = ANY ($ids::bigint[])"


@fetch_rows
def manual_edits(*, asset: int) -> str:
    """List the edits of an asset's fields that are in force, each with its publisher's key and name."""
    return """
        SELECT DISTINCT t.origin, t.name, c.value
        FROM name n JOIN claim c ON c.name = n.id JOIN template t ON t.id = c.template
        WHERE n.asset = $asset AND c.key = 'field_edit' AND t.live
    """


@fetch_rows
def edit_times(*, assets: Keys[int]) -> str:
    """List the edits of these assets' fields that are in force, each with its asset and its time."""
    return """
        SELECT n.asset, c.value, t.first_seen
        FROM name n, LATERAL (SELECT * FROM claim WHERE name = n.id AND key = 'field_edit' OFFSET 0) c
        JOIN template t ON t.id = c.template
        WHERE n.asset = ANY ($assets::bigint[]) AND is_live_at(t, $as_of::timestamptz)
    """
