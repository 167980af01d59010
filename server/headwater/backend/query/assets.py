"""Find assets by id, by name in any spelling, or by search."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import partial
from typing import Literal

import msgspec
from msgspec.structs import astuple, replace

from headwater.backend.query.cache import cached_per_asset
from headwater.backend.query.exact_names import examples_of
from headwater.backend.query.paging import Offset, decode_cursor, encode_cursor
from headwater.backend.query.past_assets import PastAssets, past_assets, past_columns
from headwater.backend.query.runs import last_writes
from headwater.backend.query.search_terms import SearchTerms, like_escape
from headwater.backend.store import queries
from headwater.backend.store.asset_details import AssetDetail, decode_asset_detail
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.search import AssetFilter
from headwater.backend.store.registry import load_datastores, match_key
from headwater.backend.store.row_keys import name_key
from headwater.model.datastores import RegisteredDatastore
from headwater.model.documents import Asset, AssetField, AssetInFull, Check, Page, Paging, Quality
from headwater.model.errors import Invalid, NotFound
from headwater.model.tags import tag_matches
from headwater_parsers.claims import Ref
from headwater_parsers.inputs import Tier
from headwater_parsers.names import is_table_name, normalise, normalise_namespace


class AssetQuery(Paging, frozen=True, kw_only=True):
    """The filters and sort order of the list of assets."""

    namespace: str | None = None
    name: str | None = None
    q: str | None = None  # words to search for in the names of assets and fields
    typos: bool = False  # if `q` finds nothing, search for it with its typos corrected
    datastore: str | None = None
    external: bool | None = None
    missing: bool | None = None
    tier: Tier | None = None
    feeds_tier_1: bool | None = None
    owner: str | None = None
    tag: str | None = None  # a tag of the asset itself; `pii` also stands for `pii=email`
    sort: Literal["links"] | None = None  # "links" puts the assets with the most connections first
    as_of: datetime | None = None


async def resolve_asset_id(db: DbConnection, id_text: str) -> int:
    """Resolve an id from a request to the asset's current id, which differs after a merge. Raises `NotFound`."""
    resolved: int | None = (
        await queries.assets.resolve_id(db, id=int(id_text)) if re.fullmatch("[0-9]{1,18}", id_text) else None
    )
    if resolved is None:
        raise NotFound(f"no asset has the id {id_text[:100]!r}", api_advice="find one with GET /api/v1/assets?q=NAME")
    return resolved


async def assets_named(db: DbConnection, ref: Ref) -> list[int]:
    """Return the ids of the assets that a name can mean.

    There are several only when the spelling cannot tell inventoried names apart.
    """
    ref = normalise(ref)
    location = (await load_datastores(db)).place(ref)
    rows = await queries.assets.resolve_name(db, hash=name_key(ref), match_key=match_key(location), name=ref.name)
    if db.as_of:
        existing = await existing_assets(db, {row["id"] for row in rows})
        rows = [row for row in rows if row["id"] in existing]
    return sorted({row["id"] for row in rows if row["exact"]} or {row["id"] for row in rows})


async def existing_assets(db: DbConnection, ids: Collection[int], *, live: bool = False) -> set[int]:
    """Return those of these assets that have evidence or, with `live`, that have evidence which is not retired."""
    column = "live" if live else "has_evidence"
    exists = {row["id"]: row[column] for row in await queries.assets.get_existence(db, ids=ids)}
    if past := past_assets(db):
        exists |= {asset: getattr(then.columns, column) for asset, then in (await past.recomputed(ids)).items()}
    return {asset for asset in exists if exists[asset]}


async def assets_with_anomalies(db: DbConnection, ids: Collection[int]) -> set[int]:
    """Return those of these assets that have a failing check."""
    failing = set(await queries.assets.with_anomalies(db, ids=ids))
    recomputed = await past.recomputed(ids) if (past := past_assets(db)) else {}
    return failing - recomputed.keys() | {asset for asset, then in recomputed.items() if then.columns.anomalies}


async def datastore_named(db: DbConnection, name: str) -> RegisteredDatastore:
    """Return the datastore with this name, or raise `NotFound`."""
    if datastore := (await load_datastores(db)).by_name.get(name):
        return datastore
    raise NotFound(f"no datastore is named {name[:200]!r}", api_advice="GET /api/v1/datastores lists them")


async def assets_by_id(db: DbConnection, ids: Iterable[int]) -> dict[int, Asset]:
    """Return the assets in the order of `ids`, leaving out any that do not exist."""
    ids = list(dict.fromkeys(ids))
    assets = await cached_per_asset(db, "asset", ids, partial(_read_assets, db), lambda _: 600)
    if past := past_assets(db):
        assets = await _as_they_were(db, past, assets)
    return {asset: assets[asset] for asset in ids if asset in assets}


async def _read_assets(db: DbConnection, ids: list[int]) -> dict[int, Asset]:
    return {row[0]: Asset(str(row[0]), *row[1:]) for row in await queries.assets.get(db, ids=ids)}


async def _as_they_were(db: DbConnection, past: PastAssets, today: dict[int, Asset]) -> dict[int, Asset]:
    assets = {
        asset: replace(today[asset], **connectivity._asdict())
        for asset, connectivity in (await past.connectivity(today)).items()
    }
    recomputed = await past.recomputed(today)
    datastores = (await load_datastores(db)).by_id if recomputed else {}
    for asset, computed in recomputed.items():
        then = computed.columns
        assets[asset] = replace(
            assets[asset],
            namespace=then.namespace,
            name=then.name,
            type=then.type,
            datastore=datastores[then.datastore].name if then.datastore else None,
            external=then.external,
            missing=then.missing,
            tier=then.tier,
            owners=msgspec.json.decode(then.owners),
            anomalies=then.anomalies,
        )
    return assets


async def details_by_id(db: DbConnection, ids: Iterable[int]) -> dict[int, AssetDetail]:
    """Return each asset's fields, checks, tags and other details."""
    ids = set(ids)
    recomputed = await past.recomputed(ids) if (past := past_assets(db)) else {}
    stored = await queries.assets.get_details(db, ids=ids - recomputed.keys())
    details = {asset: decode_asset_detail(detail) for asset, detail in stored}
    return details | {asset: then.detail for asset, then in recomputed.items()}


async def list_assets(db: DbConnection, query: AssetQuery, *, in_fields: bool = True) -> Page[Asset]:
    """Return one page of the assets that match the query. Without `in_fields`, `q` searches only their names."""
    if query.name is not None and query.namespace is None:
        raise Invalid("name needs a namespace beside it; to search by name alone, use q")
    named_ids = namespaces = None
    if query.namespace is not None and query.name is not None:
        named_ids = await assets_named(db, Ref(query.namespace, query.name))
    elif query.namespace is not None:
        namespaces = [normalise_namespace(query.namespace)]
    datastore = (await datastore_named(db, query.datastore)).id if query.datastore else None
    past = await past_columns(db, named_ids)
    if query.tag:
        tagged = await queries.search.assets_tagged(db, past=past, tag=query.tag.strip())
        named_ids = tagged if named_ids is None else sorted(set(named_ids).intersection(tagged))
    terms = SearchTerms(query.q or "")
    # A list in id order resumes after an id, which stays correct as assets come and go. A ranked list uses an offset.
    is_ranked = bool(terms.words or query.sort)
    start = decode_cursor(query.cursor, Offset, 0)
    only = AssetFilter(
        named_ids, namespaces, datastore, query.external, query.tier, query.owner, query.missing, query.feeds_tier_1
    )
    by_connections, offset, limit = query.sort == "links", start if is_ranked else 0, query.limit + 1
    if terms.words:
        ids = await queries.search.search_assets(
            db,
            past=past,
            only=only,
            text=terms.text,
            pieces=[f"%{like_escape(piece)}%" for piece in terms.pieces],
            words=[f"%{like_escape(word)}%" for word in sorted(terms.words, key=len, reverse=True)],
            dotted_words=list(map(terms.regex_of, terms.words)) if terms.dotted_words else [],
            tables=[table for table, _ in terms.table_fields],
            fields=[field for _, field in terms.table_fields],
            in_fields=in_fields,
            by_connections=by_connections,
            offset=offset,
            limit=limit,
        )
    else:
        ids = await queries.search.list_assets(
            db,
            past=past,
            after_id=0 if is_ranked else start,
            only=only,
            by_connections=by_connections,
            offset=offset,
            limit=limit,
        )
    next_cursor = (
        encode_cursor(start + query.limit if is_ranked else ids[query.limit - 1]) if len(ids) > query.limit else None
    )
    return Page(list((await assets_by_id(db, ids[: query.limit])).values()), next_cursor)


async def asset_in_full(db: DbConnection, asset: int) -> AssetInFull:
    """Return an asset with its fields, quality checks and last run. Raises `NotFound` if it is not yet known."""
    if db.as_of and not await existing_assets(db, [asset]):
        raise NotFound(
            f"nothing was known of the asset {asset} at {db.as_of.isoformat()}", api_advice="try a later as_of"
        )
    summary, detail = (await assets_by_id(db, [asset]))[asset], (await details_by_id(db, [asset]))[asset]
    checks: dict[str, list[Check]] = {}
    for check in detail.checks:
        checks.setdefault((check.field or "").lower(), []).append(check)
    fields = [
        AssetField(f.name, f.type, f.description, _quality(checks.pop(f.name.lower(), [])), f.expression, list(f.tags))
        for f in detail.fields
    ]
    if not detail.fields_complete:  # a quality check may be the only sign that a field exists
        fields += [
            AssetField(field_checks[0].field, None, None, _quality(field_checks))
            for field_checks in checks.values()
            if field_checks[0].field
        ]
    _add_field_tags(fields, detail)
    has_path = not all(map(is_table_name, (Ref(summary.namespace, summary.name), *detail.aliases)))
    return AssetInFull(
        *astuple(summary),
        fields=fields,
        fields_complete=detail.fields_complete,
        aliases=list(detail.aliases),
        examples=await examples_of(db, asset) if has_path else [],
        tags=list(detail.tags),
        description=detail.description,
        domain=detail.domain,
        url=detail.url,
        last_run=(await last_writes(db, [asset], completed=False)).get(asset),
        quality=_quality(list(detail.checks)),
    )  # type: ignore[misc]


def _add_field_tags(fields: list[AssetField], detail: AssetDetail) -> None:
    """Show what people have set, and add the tagged members and fields that no schema lists."""
    by_name = {field.name: field for field in fields}
    listed = {field.name for field in detail.fields}
    for one in detail.field_tags:
        if (field := by_name.get(one.field)) is None:
            if detail.fields_complete and one.field.partition(".")[0] not in listed:
                continue
            fields.append(field := by_name.setdefault(one.field, AssetField(one.field, None, None, None)))
        if one.stop_reason is not None:
            field.stopped_tags[one.tag] = one.stop_reason
            field.tags = [tag for tag in field.tags if not tag_matches(one.tag, tag)]
            continue
        field.added_tags += [one.tag] if one.added else []
        field.tags += [] if one.field in listed else [one.tag]


def _quality(checks: list[Check]) -> Quality | None:
    failing = [check for check in checks if not check.passed]
    return Quality(1 - len(failing) / len(checks), checks, failing) if checks else None
