"""Say who reads an asset and which of its fields, from the daily totals of plain reads."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from functools import cache

import msgspec
from msgspec import Struct

from headwater.backend.cooperative import cooperative_iter
from headwater.backend.query.assets import assets_by_id, details_by_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.views import through_views
from headwater.backend.store import queries
from headwater.backend.store.asset_details import decode_table_facts
from headwater.backend.store.database import DbConnection
from headwater.model.answers import Impact
from headwater.model.reads import AssetReads, DailyReads, Reader, ViewReads
from headwater_parsers.claims import ROWS
from headwater_parsers.reads import column_hash
from headwater_parsers.schema_history import choose_version

_IMPACT_DAYS = 30
_MAX_READERS_OF_ITEM = 10
# By the hash of a column of the asset or of a view, the asset's columns that a read of it reaches. None stands for the
# rows, and so for every read.
_Reach = dict[int | None, set[str]]
_decode_tables = msgspec.json.Decoder(list[tuple[int, bool, frozenset[int]]]).decode


class ReadsQuery(Struct, frozen=True):
    """The period whose reads are wanted. Reads are totalled by day in UTC, so the days at both ends count whole."""

    since: datetime | None = None
    as_of: datetime | None = None


async def reads_of(db: DbConnection, asset: int, query: ReadsQuery) -> AssetReads:
    """Return the reads of an asset. A query counts once, however many views of the asset it names."""
    since, until = (moment and _day(moment) for moment in (query.since, query.as_of))
    graph_view = GraphView(db, EvidenceFilter(query.as_of))
    showing = (await through_views(graph_view, "downstream", [asset], {"view"}))[asset]
    rows = await queries.read_counts.of_assets(db, assets=showing, since=since, until=until)
    (stored,) = await queries.names.table_facts(db, ids=[asset])
    versions = decode_table_facts(stored["facts"]).versions
    current = [field.name for field in (await details_by_id(db, [asset]))[asset].fields if not field.nested]
    spellings = {name.lower(): name for names in (*(v.names for v in versions), current) for name in names}
    reach = await _reach(db, asset, spellings, showing if rows else [asset])

    def columns_on(day: date) -> Collection[str]:
        """A `*` returned the columns that the table had then. On the day of a change, the later list is taken."""
        version = choose_version(versions, datetime.combine(day, time.max, UTC).timestamp()).version
        return {name.lower() for name in version.names} if version.complete else spellings

    by_day, by_user, by_field, by_asset = Counter[date](), Counter[str | None](), Counter[str](), Counter[int]()
    last_reads: dict[str | None, date] = {}
    async for user, encoded, days, counts in cooperative_iter(rows):
        tables, daily, total = _decode_tables(encoded), dict(zip(days, counts, strict=True)), sum(counts)
        by_day.update(daily)
        by_user[user] += total
        last_reads[user] = max(*days, last_reads.get(user, date.min))
        by_asset.update(dict.fromkeys((table for table, _, _ in tables), total))
        named, starred = set[str](), set[str]()
        for table, has_star, columns in tables:
            own = reach[table]
            reached = own.keys() - columns if has_star else (None, *columns)
            (starred if has_star else named).update(*(own.get(column, ()) for column in reached))
        by_field.update(dict.fromkeys(named, total))
        for day, count in daily.items() if starred and len(versions) > 1 else ():
            by_field.update(dict.fromkeys((starred - named).intersection(columns_on(day)), count))
        by_field.update(dict.fromkeys(starred - named if len(versions) < 2 else (), total))

    assets = await assets_by_id(db, [asset, *by_asset])
    known = await queries.read_counts.coverage(db, datastores=filter(None, [assets[asset].datastore]))
    first, last = tuple(known[0])[1:3] if known else (None, None)
    is_known = last and (not since or since <= last) and (not until or first <= until)
    return AssetReads(
        asset=assets[asset],
        since=since,
        known_since=first,
        known_until=last,
        reads=by_day.total(),
        direct_reads=by_asset.pop(asset, 0),
        readers=[Reader(user, by_user[user], last_reads[user]) for user in _most_first(by_user)],
        fields={
            spellings[name]: by_field[name] for name in sorted(spellings, key=lambda n: -by_field[n]) if by_field[name]
        },
        unread_fields=[name for name in current if is_known and not by_field[name.lower()]],
        views=[ViewReads(assets[view], reads) for view, reads in sorted(by_asset.items(), key=lambda v: (-v[1], v[0]))],
        days=[DailyReads(*day) for day in sorted(by_day.items())],
    )


def _most_first(users: Mapping[str | None, int]) -> list[str | None]:
    return sorted(users, key=lambda user: (-users[user], user or ""))


async def _reach(db: DbConnection, asset: int, columns: Iterable[str], showing: Collection[int]) -> dict[int, _Reach]:
    """Follow field connections from an asset through its views. A view's filters and joins count for every read."""
    reach: dict[int, _Reach] = {table: {} for table in showing}
    reach[asset] = {column_hash(name): {name} for name in columns}
    graph_view = GraphView(db, EvidenceFilter(db.as_of), fields=True)
    pairs = [
        (up, down) for up, down in await graph_view.pairs("downstream", showing) if down in reach and down != asset
    ]
    await graph_view.describe(pairs)
    into: dict[int, list[int]] = {}
    for up, down in pairs:
        if (up, down) in graph_view.connections and not graph_view.connections[up, down].stale:
            into.setdefault(up, []).append(down)
    changed = [asset]
    async for up in cooperative_iter(changed):
        for down in into.get(up, ()):
            size = sum(map(len, reach[down].values()))
            reach[down].setdefault(None, set()).update(reach[up].get(None, ()))
            for field in graph_view.connections[up, down].fields or ():
                if not field.stale and field.upstream != ROWS:
                    target = reach[down].setdefault(_column(field.downstream) if field.downstream else None, set())
                    target.update(
                        reach[up].get(column_hash(field.upstream)) or reach[up].get(_column(field.upstream), ())
                    )
            if sum(map(len, reach[down].values())) > size:
                changed.append(down)
    return reach


def _column(field: str) -> int:
    """Hash the column that a field is, or is a member of."""
    return column_hash(field.partition(".")[0])


def _day(moment: datetime) -> date:
    return (moment.astimezone(UTC) if moment.tzinfo and 1 < moment.year < 9999 else moment).date()


async def add_readers(db: DbConnection, impact: Impact) -> None:
    """Say who has lately queried the changed assets and those that they reach. By field, other reads do not count."""
    until = _day(db.as_of or datetime.now(UTC))
    since = max(until, date(1900, 1, 1)) - timedelta(_IMPACT_DAYS)

    @cache
    def hashes_of(field: str) -> str:
        return f"{column_hash(field)},{_column(field)}"

    def hashes(fields: Iterable[str]) -> str:
        return "{" + ",".join(map(hashes_of, fields)) + "}"

    changed = hashes([*impact.fields, *impact.own_fields]) if impact.fields else None
    items = {int(item.asset.id): item for item in impact.items if not item.stale}
    wanted = [(int(origin.id), changed) for origin in impact.origins]
    wanted += ((id, None if item.all_fields or item.more_fields else hashes(item.fields)) for id, item in items.items())
    last_day = until if db.as_of else date.max
    for asset, *reader in await queries.read_counts.readers(db, assets=wanted, since=since, until=last_day):
        if asset is None:
            impact.readers.append(Reader(*reader))
            impact.readers_since = since
        elif item := items.get(asset):
            item.reads += reader[1]
            if len(item.readers) < _MAX_READERS_OF_ITEM:
                item.readers.append(Reader(*reader))
