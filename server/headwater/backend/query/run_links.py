"""Find which run's data a run read. docs/jobs.md states the rules."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from headwater.backend.compute.run_reports import RunReport, reported_versions
from headwater.backend.query.assets import assets_by_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import Direction, GraphView
from headwater.backend.query.past_runs import RunColumns
from headwater.backend.query.runs import run_rows
from headwater.backend.query.views import through_views
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.run_lineage import AssetAt
from headwater.backend.store.row_keys import job_key, run_key
from headwater.backend.store.run_aggregate import decode_run_aggregate
from headwater.model.jobs import RunLink
from headwater_parsers.claims import Ref
from headwater_parsers.openlineage.event import RunKey

VIEW_TYPES = ("view",)  # A materialized view holds the data of its own last refresh, which no run reports.
_VERSIONED_WRITES = 200  # how far back a run that read an earlier version is matched with its writer
_NEARBY_RUNS = 20  # how many runs of a job, before and after a run, may declare a dependency on it


class _Read(NamedTuple):
    run: bytes
    read_as: int
    source: AssetAt  # the asset that holds the data, when the run began


class RunLinks:
    """Finds links between runs, and keeps the runs that it has read."""

    def __init__(self, db: DbConnection) -> None:
        self._db, self._graph_view = db, GraphView(db, EvidenceFilter(db.as_of))
        self.runs: dict[bytes, RunColumns] = {}
        self._reports: dict[bytes, RunReport] = {}

    async def load(self, keys: Iterable[bytes]) -> list[bytes]:
        """Read runs into `runs`, and return the keys of those that exist."""
        keys = list(dict.fromkeys(keys))
        self.runs |= await run_rows(self._db, (key for key in keys if key not in self.runs))
        return [key for key in keys if key in self.runs]

    async def writers(self, readers: Collection[bytes]) -> tuple[list[RunLink], set[int]]:
        """Link each input of these loaded runs to the run that wrote it. Also return the inputs that no run had."""
        reads = await self._reads(readers)
        # A run that reads its own output is its own last writer if it has only one event, so two are asked for.
        candidates = await self._writers_before({read.source for read in reads}, 2)
        await self._load_reports(readers)
        by_version = await self._writers_by_version(reads)
        links, views = [], {read.read_as for read in reads if read.read_as != read.source.asset}
        unwritten = {read.source.asset for read in reads} - views
        explained = set()
        for read in reads:
            ends = {"asset": str(read.source.asset), "read_as": str(read.read_as)}
            if writer := by_version.get(read):
                version = self._reports[read.run].read_versions[read.read_as]
                links.append(RunLink(writer.hex(), read.run.hex(), "version", version=version, **ends))
            elif writer := next((key for key in candidates.get(read.source, ()) if key != read.run), None):
                links.append(RunLink(writer.hex(), read.run.hex(), "time", **ends))
            if writer:
                explained.add(read.source.asset)
        return links, unwritten - explained

    async def declared(self, keys: Collection[bytes], direction: Direction) -> list[RunLink]:
        """Return the links on one side of these loaded runs that a jobDependencies facet gives, whoever sent it."""
        runs = [self.runs[key] for key in keys]
        others = await queries.run_lineage.of_linked_jobs(
            self._db,
            jobs={(job_key(Ref(run["namespace"], run["name"])), run["first_at"]) for run in runs},
            kind="upstream" if direction == "downstream" else "downstream",
            limit=_NEARBY_RUNS,
        )
        wanted = {key.hex() for key in keys}
        links = {link: None for run in (*runs, *others) for link in _declared_links(run)}
        return [link for link in links if (link.downstream if direction == "upstream" else link.upstream) in wanted]

    async def _reads(self, readers: Iterable[bytes]) -> list[_Read]:
        """List the inputs of some runs. A view stands for itself and for what it selected from when the run began."""
        inputs = [(key, asset) for key in readers for asset in self.runs[key]["inputs"]]
        assets = await assets_by_id(self._db, (asset for _, asset in inputs))
        views = {asset for asset in assets if assets[asset].type in VIEW_TYPES}
        today = await through_views(self._graph_view, "upstream", views, VIEW_TYPES)
        on_the_way = await assets_by_id(self._db, (asset for paths in today.values() for asset in paths))
        inner_views = [asset for asset in on_the_way if on_the_way[asset].type in VIEW_TYPES]
        redefined = set(await queries.run_lineage.redefined_views(self._db, assets=inner_views))
        reads = []
        for key, asset in inputs:
            began: datetime = self.runs[key]["first_at"]
            sources: Collection[int] = today.get(asset, [asset])
            if not redefined.isdisjoint(sources):
                graph_then = GraphView(self._db.at(began), EvidenceFilter(began))
                then = (await through_views(graph_then, "upstream", [asset], VIEW_TYPES))[asset]
                sources = then if len(then) > 1 else sources  # Its first definition may have been seen only later.
            reads += [_Read(key, asset, AssetAt(source, began)) for source in sources]
        return reads

    async def _writers_before(self, moments: Iterable[AssetAt], limit: int) -> dict[AssetAt, list[bytes]]:
        writers: dict[AssetAt, list[bytes]] = {}
        for asset, time, key in await queries.run_lineage.writers_before(self._db, moments=moments, limit=limit):
            writers.setdefault(AssetAt(asset, time), []).append(key)
        return writers

    async def _writers_by_version(self, reads: Iterable[_Read]) -> dict[_Read, bytes]:
        """Find the run that wrote the version that each read names. It may have ended after the reader began."""
        wanted = {
            read: (AssetAt(read.read_as, self.runs[read.run]["last_at"]), version)
            for read in reads
            if read.read_as == read.source.asset
            and (version := self._reports[read.run].read_versions.get(read.read_as)) is not None
        }
        found: dict[_Read, bytes] = {}
        for limit in (5, _VERSIONED_WRITES):
            candidates = await self._writers_before({moment for moment, _ in wanted.values()}, limit)
            await self._load_reports(await self.load(key for keys in candidates.values() for key in keys))
            for read, (moment, version) in list(wanted.items()):
                writers = (key for key in candidates.get(moment, ()) if key != read.run and key in self._reports)
                versions = {key: self._reports[key].written_versions.get(read.read_as) for key in writers}
                # A run that changed nothing reports the version that it found, so the earliest is the one that made it.
                if matches := [key for key in versions if versions[key] == version]:
                    found[read] = matches[-1]
                if matches or not any(versions.values()):
                    del wanted[read]
        return found

    async def _load_reports(self, keys: Iterable[bytes]) -> None:
        new = {key: self.runs[key] for key in keys if key not in self._reports}
        stored = {key: run["aggregate"] for key, run in new.items() if run.get("aggregate")}
        reports: Mapping[bytes, RunReport] = await reported_versions(
            self._db, {key: decode_run_aggregate(aggregate).content_hashes() for key, aggregate in stored.items()}
        )
        self._reports |= {key: reports.get(key) or run.get("report") or RunReport() for key, run in new.items()}


def _declared_links(run: RunColumns) -> Iterator[RunLink]:
    dependencies = decode_run_aggregate(run["aggregate"]).dependencies if run.get("aggregate") else None
    for dependency in dependencies[1] if dependencies else ():
        if dependency.run_id:
            ends = run_key(RunKey(dependency.job, dependency.run_id)).hex(), run["key"].hex()
            upstream, downstream = ends if dependency.direction == "upstream" else ends[::-1]
            yield RunLink(upstream, downstream, "declared")
