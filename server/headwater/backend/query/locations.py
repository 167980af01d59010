"""Look up each asset's location: its datastore or, if it has none, its namespace."""

from collections.abc import Iterable

from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.past_assets import past_columns
from headwater.backend.query.walk import Direction
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_datastores
from headwater.model.errors import NotFound
from headwater_parsers.names import normalise_namespace

Location = int | str  # a datastore's id, or a namespace
MAX_CROSSINGS = 100_000  # how many connections between locations are read in one step


class AssetLocations(dict[int, Location]):
    """Maps the id of each loaded asset to its location."""

    def __init__(self, db: DbConnection) -> None:
        super().__init__()
        self._db = db
        self.anomalies: dict[int, int] = {}  # the number of failing checks, for each loaded asset that has any
        self.external: set[int] = set()  # the loaded assets that are external references

    async def load(self, assets: Iterable[int]) -> None:
        """Read the locations of those assets that are not loaded yet."""
        new = set(assets).difference(self)
        rows = await queries.maps.places(self._db, past=await past_columns(self._db, new), assets=new)
        for asset, datastore, namespace, anomalies, external in rows:
            self[asset] = namespace if datastore is None else datastore
            if anomalies:
                self.anomalies[asset] = anomalies
            if external:
                self.external.add(asset)

    async def crossings(self, location: Location, direction: Direction) -> list[Pair]:
        """Return the connections that enter (upstream) or leave (downstream) a location, and load their assets."""
        datastore, namespace = _datastore_and_namespace(location)
        ((upstreams, downstreams),) = await queries.maps.crossings(
            self._db,
            past=await past_columns(self._db),
            datastore=datastore,
            namespace=namespace,
            outgoing=direction == "downstream",
            limit=MAX_CROSSINGS,
        )
        await self.load({*upstreams, *downstreams})
        return list(zip(upstreams, downstreams, strict=True))

    async def has_incoming(self, location: Location) -> bool:
        """Return whether any connection enters this location from another."""
        datastore, namespace = _datastore_and_namespace(location)
        return bool(
            await queries.maps.has_incoming(
                self._db, past=await past_columns(self._db), datastore=datastore, namespace=namespace
            )
        )

    async def count_assets(self, locations: Iterable[Location]) -> dict[Location, int]:
        """Count the containers of each datastore, and the unregistered assets of each namespace."""
        locations, past = list(locations), await past_columns(self._db)
        datastores = await queries.datastores.count_containers(
            self._db, past=past, ids=(location for location in locations if isinstance(location, int))
        )
        namespaces = await queries.maps.count_unregistered_assets(
            self._db, past=past, namespaces=(location for location in locations if isinstance(location, str))
        )
        return {row[0]: row[1] for row in (*datastores, *namespaces)}

    async def find_by_name(self, name: str) -> Location:
        """Return the datastore, or else the unregistered namespace, with this name. Raises `NotFound`."""
        if datastore := (await load_datastores(self._db)).by_name.get(name):
            return datastore.id
        if await self.count_assets([namespace := normalise_namespace(name)]):
            return namespace
        raise NotFound(
            f"no datastore or outside namespace is named {name[:200]!r}", api_advice="GET /api/v1/datastores lists them"
        )


def _datastore_and_namespace(location: Location) -> tuple[int | None, str | None]:
    return (None, location) if isinstance(location, str) else (location, None)
