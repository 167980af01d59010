"""Find the tags that a dropped column still passes on, because its copies still hold its values.

It keeps what each source last said of it, unless the source had taken that back while the column was known to exist.
A source that stops naming a column as the column goes has taken nothing back.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import inf

import orjson

from headwater.backend.compute.asset_claims import AssetClaims, ClaimAggregate, FieldLists
from headwater.backend.compute.schema_versions import AssetSchemas
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.sightings import SightingSearch
from headwater_parsers.claims import Field
from headwater_parsers.names import normalise_field
from headwater_parsers.schema_history import INSTANT, SchemaVersion


async def load_withdrawn_tags(
    db: DbConnection, assets: Iterable[AssetClaims], schemas: Mapping[int, AssetSchemas], field_lists: FieldLists
) -> None:
    """Fill in each asset's `withdrawn_tags`."""
    doubtful: list[tuple[AssetClaims, ClaimAggregate, str, float]] = []
    for asset in filter(_may_have_ended_tags, assets):
        namespace, table_until = min(name.ref for name in asset.names).namespace, _table_known_until(asset)
        if len(versions := schemas[asset.id].versions) < 2 and table_until == inf:
            continue
        for claim, column in {(claim, _column(f.name)) for claim, f in _last_tagged(asset, namespace, field_lists)}:
            until = min(table_until, _column_known_until(versions, column, claim.last_seen.timestamp()))
            if claim.last_seen.timestamp() < until < inf:
                doubtful.append((asset, claim, column, until))
    searches = [
        SightingSearch(number, c.name, c.key, c.fields, c.value, c.observed, c.last_seen.timestamp(), until)
        for number, (_, c, _, until) in enumerate(doubtful)
    ]
    origins = [claim.origin for _, claim, _, _ in doubtful]
    for number in await queries.sightings.ended(db, searches=searches, origins=origins):
        asset, claim, column, _ = doubtful[number]
        asset.withdrawn_tags.add((claim, column))


def tags_of_dropped_columns(
    asset: AssetClaims, fields: Sequence[Field], namespace: str, field_lists: FieldLists, is_missing: bool
) -> Iterator[Field]:
    """Yield each dropped column with the tags that it keeps. `fields` are those that the asset has now.

    Dropping the whole table retires its declarations too. It ends no facet, as each job's last one stays in force.
    """
    if not _may_have_ended_tags(asset):
        return
    whole_lists = {c.fields for c in asset.claims if c.fields and c.notes.complete and c.key != "fields:mention"}
    ever = {_column(field.name) for key in whole_lists for field in field_lists[key]}
    removed = ever - {_column(field.name) for field in fields}
    for claim, field in _last_tagged(asset, namespace, field_lists) if removed or is_missing else ():
        column, dropped = _column(field.name), ever if is_missing and claim.fields else removed
        if column in dropped and (claim, column) not in asset.withdrawn_tags:
            yield Field(field.name, tags=field.tags)


def facet_fields(value: str, namespace: str) -> Iterable[Field]:
    """Decode the value of a `field_tags` claim, into a field for each tag."""
    return (Field(normalise_field(namespace, name), tags=(tag,)) for name, tag in orjson.loads(value))


def _may_have_ended_tags(asset: AssetClaims) -> bool:
    return any(c.key == "field_tags" or (not c.live and c.fields and not c.observed) for c in asset.claims)


def _last_tagged(asset: AssetClaims, namespace: str, field_lists: FieldLists) -> Iterator[tuple[ClaimAggregate, Field]]:
    """Yield the tagged fields in each source's last claim about each column."""
    claims = [c for c in asset.claims if c.key == "field_tags" or (c.fields and not c.observed)]
    last_claims: dict[tuple[str, bytes | None, str], ClaimAggregate] = {}  # by source and column
    for claim in sorted(claims, key=lambda claim: (claim.last_seen, claim.identity), reverse=True):
        for field in field_lists[claim.fields] if claim.fields else facet_fields(claim.value or "[]", namespace):
            if last_claims.setdefault((claim.source, claim.origin, _column(field.name)), claim) is claim and field.tags:
                yield claim, field


def _column_known_until(versions: Sequence[SchemaVersion], column: str, after: float) -> float:
    """Return the last time at which a column is known to have existed before its first loss after a time, if any."""
    for before, then in pairwise(version for version in versions if version.complete):
        if then.since >= after and column in map(_column, before.names) and column not in map(_column, then.names):
            return min(then.possible_since, then.since - INSTANT)
    return inf


def _table_known_until(asset: AssetClaims) -> float:
    """Return the last time at which a table that has gone is known to have existed, or infinity if it has not gone."""

    def latest(claims: Iterable[ClaimAggregate]) -> float:
        return max((claim.effective_at.timestamp() for claim in claims if claim.effective_at), default=-inf)

    listings = [claim for claim in asset.claims if claim.key == "listed"]
    seen = max(latest(asset.live_claims("written")), latest(listings))
    if (dropped := latest(asset.live_claims("dropped"))) > seen:
        return dropped - INSTANT
    return seen if listings and not any(claim.live for claim in listings) else inf


def _column(name: str) -> str:
    return name.lower().partition(".")[0]
