"""Walk from a job to the jobs that it depends on, or that depend on it. docs/jobs.md states the rules."""

from collections.abc import AsyncIterator, Collection, Iterable
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from headwater.backend.query.assets import assets_by_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import Direction, GraphView
from headwater.backend.query.job_datasets import DatasetUse, dataset_uses
from headwater.backend.query.job_hierarchy import Chain, JobHierarchy
from headwater.backend.query.job_nodes import job_nodes
from headwater.backend.query.views import through_views
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_datastores
from headwater.backend.store.row_keys import job_key
from headwater.backend.store.run_aggregate import decode_run_aggregate
from headwater.model.jobs import JobDependency, JobGraph, JobNode

# A warehouse refreshes the last two by itself, so no job stands between their sources and their readers.
_VIEW_TYPES = ("view", "materialized_view", "dynamic_table")
_RECENT_RUNS = 20  # a declared dependency lasts until this many of its job's runs in a row have left it out


class JobGraphQuery(Struct, frozen=True):
    """How far and in which direction to walk from a job."""

    direction: Literal["both", "upstream", "downstream"] = "both"
    depth: Annotated[int, Meta(ge=0)] = 1
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 500
    as_of: datetime | None = None


class _Step(NamedTuple):
    """A reason why one job depends on another, before either is replaced by its task or its DAG."""

    near: bytes
    far: bytes
    assets: list[int]  # from what is written to what is read; empty if the dependency is declared
    confirmed: bool


async def job_graph(db: DbConnection, start: bytes, node: JobNode, query: JobGraphQuery) -> JobGraph:
    """Return the jobs within `query.depth` dependencies of a job."""
    walk = _JobWalk(db, start, node, query.limit)
    frontiers: dict[Direction, list[bytes]] = {
        direction: [start] for direction in ("upstream", "downstream") if query.direction in (direction, "both")
    }
    reached = {direction: {start} for direction in frontiers}
    for _ in range(query.depth):
        for direction, frontier in frontiers.items():
            frontiers[direction] = [
                job for job in await walk.step(frontier, direction) if job not in reached[direction]
            ]
            reached[direction].update(frontiers[direction])
        if not any(frontiers.values()):
            break
    dependencies = sorted(walk.dependencies.values(), key=lambda one: (one.upstream, one.downstream))
    assets = await assets_by_id(db, (int(asset) for one in dependencies for asset in one.assets))
    nodes = await job_nodes(db, walk.jobs)
    return JobGraph(node.id, list(nodes.values()), dependencies, list(assets.values()), walk.truncated)


class _JobWalk:
    """The jobs and dependencies that have been found from one start."""

    def __init__(self, db: DbConnection, start: bytes, node: JobNode, limit: int) -> None:
        self._db, self._start, self._limit = db, start, limit
        self._hierarchy, self._graph_view = JobHierarchy(db), GraphView(db, EvidenceFilter(db.as_of))
        self._nodes = {start: node}
        self._uses: dict[bytes, list[DatasetUse]] = {}
        self.jobs = {start: None}  # an ordered set
        self.dependencies: dict[tuple[bytes, bytes], JobDependency] = {}
        self.truncated = False

    async def step(self, frontier: list[bytes], direction: Direction) -> list[bytes]:
        """Add the dependencies that lead on from these jobs, and return the jobs at their far ends."""
        owners: dict[bytes, list[bytes]] = {}
        for job, members in (await self._hierarchy.members(frontier)).items():
            for member in members:
                owners.setdefault(member, []).append(job)
        steps = [step async for step in self._by_data(owners, direction)]
        steps += [step async for step in self._by_declaration(owners, direction)]
        chains = await self._hierarchy.chains({self._start, *frontier, *(step.far for step in steps)})
        unknown = {job for ways in chains.values() for chain in ways for job in chain} - self._nodes.keys()
        self._nodes |= await job_nodes(self._db, unknown, with_runs=False)
        start_depth = min(map(len, chains[self._start])) - 1
        found = [
            (job, self._at_level(chain, start_depth), step)
            for step in steps
            if step.far in self._nodes  # A dataset event has lineage, but no job.
            for chain in chains[step.far]
            for job in owners[step.near]
            # Work within a job is no dependency, and neither is a parent's report of its child's work.
            if job not in chain and not any(step.far in own for own in chains[job])
        ]
        neighbours: dict[bytes, None] = {}
        for job, neighbour, step in sorted(found, key=lambda one: (self._nodes[one[1]].name, one[1], one[2].assets)):
            if any(neighbour in own for own in chains[job]):  # It is a sibling that lies deeper than the start.
                neighbour = step.far
            if neighbour not in self.jobs and len(self.jobs) >= self._limit:
                self.truncated = True
                continue
            self.jobs[neighbour] = neighbours[neighbour] = None
            self._record(*((neighbour, job) if direction == "upstream" else (job, neighbour)), step)
        return list(neighbours)

    def _at_level(self, chain: Chain, start_depth: int) -> bytes:
        """Choose from a job and its ancestors the nearest of the start's type, or else the one at its depth."""
        start_type = self._nodes[self._start].type
        of_type = (job for job in chain if start_type and job in self._nodes and self._nodes[job].type == start_type)
        return next(of_type, chain[max(len(chain) - 1 - start_depth, 0)])

    def _record(self, upstream: bytes, downstream: bytes, step: _Step) -> None:
        new = JobDependency(upstream.hex(), downstream.hex(), [], declared=False, confirmed=False)
        dependency = self.dependencies.setdefault((upstream, downstream), new)
        dependency.assets = list(dict.fromkeys([*dependency.assets, *map(str, step.assets)]))
        dependency.declared |= not step.assets
        dependency.confirmed |= step.confirmed

    async def _current_uses(self, jobs: Iterable[bytes], *, writes: bool) -> list[DatasetUse]:
        jobs = set(jobs)
        new = jobs - self._uses.keys()
        self._uses |= {job: [] for job in new}
        for use in await dataset_uses(self._db, new):
            self._uses[use.job].append(use)
        return [use for job in jobs for use in self._uses[job] if use.is_write == writes and not use.stale]

    async def _by_data(self, jobs: Collection[bytes], direction: Direction) -> AsyncIterator[_Step]:
        is_upstream = direction == "upstream"
        near_uses = await self._current_uses(jobs, writes=not is_upstream)
        paths = await through_views(self._graph_view, direction, {use.asset for use in near_uses}, _VIEW_TYPES)
        far_assets = {asset for reached in paths.values() for asset in reached}
        users = await queries.jobs.users_of(self._db, assets=far_assets, writing=is_upstream)
        far_uses: dict[int, list[DatasetUse]] = {}
        for use in await self._current_uses((row["origin"] for row in users), writes=is_upstream):
            far_uses.setdefault(use.asset, []).append(use)
        for near in near_uses:
            for asset, path in paths[near.asset].items():
                for far in far_uses.get(asset, ()):
                    yield _Step(
                        near.job, far.job, path[::-1] if is_upstream else path, near.confirmed and far.confirmed
                    )

    async def _by_declaration(self, jobs: Collection[bytes], direction: Direction) -> AsyncIterator[_Step]:
        """Yield the dependencies that a jobDependencies facet states, and those of a DAG on the job that starts it."""
        links = []
        own, naming = await queries.jobs.links(self._db, jobs=jobs), await queries.jobs.links_to(self._db, jobs=jobs)
        for is_own, rows in ((True, own), (False, naming)):
            for job, kind, other, job_type in rows:
                side = "upstream" if kind == "parent" and job_type == "DAG" else kind
                if side != "parent" and (side == direction) == is_own:
                    links.append((job, kind, other, is_own))
        recent = await self._recent_links({job for job, *_ in links})
        for job, kind, other, is_own in links:
            if (job, kind, other) in recent:
                yield _Step(*((job, other) if is_own else (other, job)), [], True)

    async def _recent_links(self, jobs: Collection[bytes]) -> set[tuple[bytes, str, bytes]]:
        if not jobs:
            return set()
        folding = (await load_datastores(self._db)).folding
        return {
            (job, kind, job_key(folding.job(other)))
            for job, _, aggregate in await queries.jobs.recent_runs(self._db, jobs=jobs, limit=_RECENT_RUNS)
            for kind, other in decode_run_aggregate(aggregate).linked_jobs()
        }
