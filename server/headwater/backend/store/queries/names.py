"""Queries on `name`, which holds every spelling of every dataset."""

from collections.abc import Sequence
from typing import NamedTuple

from headwater.backend.store.named_query import Keys, Rows, execute, fetch_column, fetch_rows, fetch_value


class NameRow(NamedTuple):
    """A new row of `name`."""

    hash: bytes
    namespace: str
    name: str
    match_key: bytes
    datastore: int | None


@fetch_rows
def by_hash(*, hashes: Keys[bytes]) -> str:
    """Fetch the ids and assets of the names that have these hashes."""
    return "SELECT id, hash, asset FROM name WHERE hash = ANY ($hashes::bytea[])"


@fetch_rows
def add(*, names: Rows[NameRow]) -> str:
    """Add names, and return the id and hash of each."""
    return """
        INSERT INTO name (hash, namespace, name, match_key, datastore)
        SELECT * FROM unnest(
            $names.hash::bytea[], $names.namespace::text[], $names.name::text[], $names.match_key::bytea[],
            $names.datastore::integer[]
        )
        RETURNING id, hash
    """


@fetch_rows
def get(*, id: int) -> str:
    """Fetch one name by its id."""
    return "SELECT namespace, name FROM name WHERE id = $id"


@fetch_rows
def list_page(*, after_id: int, namespaces: Sequence[str], limit: int) -> str:
    """List the names in these namespaces by id. An empty list of namespaces means all of them."""
    return """
        SELECT * FROM name WHERE id > $after_id AND ($namespaces::text[] = '{}' OR namespace = ANY ($namespaces))
        ORDER BY id LIMIT $limit
    """


@fetch_rows
def with_match_keys(*, match_keys: Keys[bytes]) -> str:
    """Fetch the names that have these match keys."""
    return "SELECT * FROM name WHERE match_key = ANY ($match_keys::bytea[])"


@fetch_value
def has_symlink(*, match_key: bytes) -> str:
    """Say whether a live symlink leads to or from a name that has this match key."""
    return """
        SELECT EXISTS (
            SELECT FROM name n JOIN claim c ON n.id IN (c.name, c.other) JOIN template t ON t.id = c.template
            WHERE n.match_key = $match_key AND c.key = 'same' AND t.live
        )
    """


@execute
def set_placements(*, names: Rows[tuple[int, bytes, int | None]]) -> str:
    """Update names, given as an id, a match key and a datastore."""
    return """
        UPDATE name n SET (match_key, datastore) = (given.match_key, given.datastore)
        FROM unnest($names.0::bigint[], $names.1::bytea[], $names.2::integer[]) given (id, match_key, datastore)
        WHERE n.id = given.id
    """


@fetch_rows
def related(*, ids: Keys[int]) -> str:
    """Fetch these names and all that share their match key or their asset, each with its live symlinks."""
    return """
        SELECT n.*,
            EXISTS (
                SELECT FROM claim c JOIN template t ON t.id = c.template
                WHERE c.name = n.id AND c.key = 'listed' AND t.live
            ) AS listed,
            ARRAY(
                SELECT c.other FROM claim c JOIN template t ON t.id = c.template
                WHERE c.name = n.id AND c.key = 'same' AND t.live
                UNION
                SELECT c.name FROM claim c JOIN template t ON t.id = c.template
                WHERE c.other = n.id AND c.key = 'same' AND t.live
            ) AS links,
            EXISTS (SELECT FROM gap WHERE name = n.id AND template IS NULL) AS has_gap
        FROM name n WHERE n.id = ANY (ARRAY(
            SELECT id FROM name
            WHERE match_key = ANY (ARRAY(SELECT match_key FROM name WHERE id = ANY ($ids::bigint[])))
            UNION
            SELECT id FROM name WHERE asset = ANY (ARRAY(SELECT asset FROM name WHERE id = ANY ($ids)))
        ))
    """


@fetch_column
def in_use(*, ids: Keys[int]) -> str:
    """Find which of these names a live claim is about."""
    return """
        SELECT id FROM unnest($ids::bigint[]) given (id)
        WHERE EXISTS (
            SELECT FROM claim c JOIN template t ON t.id = c.template
            WHERE c.name = given.id AND c.key NOT IN ('attempted', 'queried') AND t.live
        )
    """


@execute
def set_assets(*, names: Rows[tuple[int, int, bool]]) -> str:
    """Update names, given as an id, an asset and whether the name is excluded."""
    return """
        UPDATE name n SET (asset, excluded) = (given.asset, given.excluded)
        FROM unnest($names.0::bigint[], $names.1::bigint[], $names.2::boolean[]) given (id, asset, excluded)
        WHERE n.id = given.id
    """


@fetch_column
def assets_of(*, ids: Keys[int]) -> str:
    """List the assets that these names belong to."""
    return "SELECT DISTINCT asset FROM name WHERE id = ANY ($ids::bigint[]) AND asset IS NOT NULL"


@fetch_rows
def table_facts(*, ids: Keys[int]) -> str:
    """For each name, fetch the encoded `TableFacts` of its asset."""
    return "SELECT n.id, d.facts FROM name n JOIN asset_detail d ON d.id = n.asset WHERE n.id = ANY ($ids::bigint[])"


@fetch_rows
def of_assets(*, assets: Keys[int]) -> str:
    """List the names of these assets, and say whether a live symlink points at each."""
    return """
        SELECT n.id, n.asset, n.namespace, n.name, n.datastore, n.excluded,
            EXISTS (
                SELECT FROM claim c JOIN template t ON t.id = c.template
                WHERE c.other = n.id AND c.key = 'same' AND t.live
            ) AS linked
        FROM name n WHERE n.asset = ANY ($assets::bigint[])
    """
