"""List publishers, and read back what one currently declares. Each computed container has a publisher of its own."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from headwater.backend.query.assets import datastore_named
from headwater.backend.query.paging import Bigint, decode_cursor, slice_page, split_page
from headwater.backend.store import contents, queries
from headwater.backend.store.contents import decode_entry
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.dbt_projects import locations_by_publisher
from headwater.backend.store.encoding import digest
from headwater.backend.store.input_refs import EntryInput, decode_input_ref
from headwater.backend.store.registry import load_datastores
from headwater.model.documents import Page, Paging
from headwater.model.errors import Invalid, NotFound
from headwater.model.publishers import PublisherStatus
from headwater.model.scopes import Scope
from headwater_parsers.entries import AssetEntry, DefinitionEntry, Entry
from headwater_parsers.inputs import PublishedAsset


class PublicationQuery(Paging, frozen=True):
    """`datastore` chooses between the datastores into which one dbt project was loaded."""

    datastore: str | None = None


class PublishedAssets(Struct):
    """One page of the assets in a publication."""

    items: list[PublishedAsset]
    next: str | None
    time: datetime  # when it was published; if two pages differ in this, a new publication arrived between them


class PublisherQuery(Paging, frozen=True):
    """`prefix` selects the publishers whose names start with it."""

    type: Literal["catalog", "bi", "dbt"] | None = None
    prefix: str = ""


class ComputedContainer(Struct):
    """A container that a person has defined by a SELECT."""

    name: str
    sql: str


async def list_publishers(db: DbConnection, query: PublisherQuery, scope: Scope | None) -> Page[PublisherStatus]:
    """Return one page of the publishers that `scope` allows."""
    rows = await queries.declarations.list_publishers(
        db,
        sources=[query.type] if query.type else ["catalog", "bi", "dbt"],
        prefix=query.prefix,
        no_entries=digest(b""),
        after=decode_cursor(query.cursor, bytes, b""),
        limit=query.limit + 1,
    )
    rows, next_cursor = split_page(rows, query.limit, lambda row: row["key"])
    items = (PublisherStatus(*tuple(row)[1:]) for row in rows)
    return Page(
        [item for item in items if not scope or scope.allows("publishers", f"{item.type}/{item.name}")], next_cursor
    )


async def published_assets(db: DbConnection, source: str, name: str, query: PublicationQuery) -> PublishedAssets:
    """Return one page of the assets that a publisher currently declares. Raises `NotFound` if it never published."""
    publishers = await queries.declarations.newest_of_name(db, source=source, name=name)
    if query.datastore is not None:
        if source != "dbt":
            raise Invalid("datastore applies only to a dbt project")
        datastore = await datastore_named(db, query.datastore)
        locations = await locations_by_publisher(db, name, await load_datastores(db))
        built_there = {publisher.key for publisher in locations if datastore.id in locations[publisher]}
        publishers = [publisher for publisher in publishers if publisher["key"] in built_there]
    time = max((row["applied_until"] for row in publishers if row["applied_until"]), default=None)
    if time is None:
        where = f" in the datastore {query.datastore!r}" if query.datastore else ""
        raise NotFound(f"nothing has been published as {source[:100]} {name[:200]!r}{where}")
    after_id, rows = decode_cursor(query.cursor, Bigint, 0), []
    for publisher in publishers:
        rows += await queries.templates.list_live(
            db, publisher=publisher["key"], after_id=after_id, limit=query.limit + 1
        )
    rows.sort(key=lambda row: row["id"])
    rows, next_cursor = split_page(rows, query.limit, lambda row: row["id"])
    entries = await _entries_of(db, rows)
    return PublishedAssets([entry.asset for entry in entries if isinstance(entry, AssetEntry)], next_cursor, time)


async def computed_containers(db: DbConnection, name: str, paging: Paging) -> Page[ComputedContainer]:
    """Return one page of a datastore's computed containers, in order of name."""
    rows = await queries.declarations.list_computed(db, datastore=(await datastore_named(db, name)).id)
    entries = (entry for entry in await _entries_of(db, rows) if isinstance(entry, DefinitionEntry))
    containers = sorted((entry.ref.name, entry.sql) for entry in entries)
    return Page(*slice_page([ComputedContainer(*container) for container in containers], paging))


async def _entries_of(db: DbConnection, templates: Iterable[Row]) -> list[Entry]:
    input_refs = (decode_input_ref(row["input_ref"]) for row in templates)
    keys = [input_ref.entry for input_ref in input_refs if isinstance(input_ref, EntryInput)]
    bodies = await contents.fetch(db, keys)
    return [decode_entry(bodies[key]) for key in keys]
