"""Walk from a run to the runs whose output it read, or that read its output."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from headwater.backend.query.assets import assets_by_id
from headwater.backend.query.graph_view import Direction
from headwater.backend.query.job_hierarchy import MAX_DEPTH
from headwater.backend.query.run_links import RunLinks
from headwater.backend.query.run_readers import links_to_readers
from headwater.backend.query.runs import parse_run_id, run_from_row, run_not_found
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.documents import Run
from headwater.model.jobs import LinkedRun, RunLineage, RunLink

_MAX_RUNS_IN_A_STEP = 20_000


class RunLineageQuery(Struct, frozen=True):
    """How far to walk from a run."""

    depth: Annotated[int, Meta(ge=1)] = 1
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 1000
    as_of: datetime | None = None


async def run_lineage(db: DbConnection, id_text: str, direction: Direction, query: RunLineageQuery) -> RunLineage:
    """Return the runs within `query.depth` links of a run. A run stands for itself and for all the runs below it."""
    walk = _RunWalk(db)
    if not await walk.links.load([start := parse_run_id(id_text)]):
        raise run_not_found(db, id_text)
    own = frontier = await walk.with_descendants([start])
    walked = set(own)
    items: dict[bytes, LinkedRun] = {}
    for distance in range(1, query.depth + 1):
        links = await (walk.upstream(frontier) if direction == "upstream" else walk.downstream(frontier))
        by_run: dict[bytes, list[RunLink]] = {}
        for link in [*links, *await walk.links.declared(frontier, direction)]:
            by_run.setdefault(bytes.fromhex(link.upstream if direction == "upstream" else link.downstream), []).append(
                link
            )
        found = await walk.links.load(by_run.keys() - own)
        new = sorted(
            (key for key in found if key not in items), key=lambda key: (walk.links.runs[key]["first_at"], key)
        )
        walk.truncated |= len(items) + len(new) > query.limit
        new = new[: query.limit - len(items)]
        items |= {key: LinkedRun(run_from_row(walk.links.runs[key]), distance, []) for key in new}
        for key in items.keys() & found:
            items[key].links = sorted({*items[key].links, *by_run[key]}, key=_link_order)
        frontier = await walk.with_descendants(new) - walked if distance < query.depth else set()
        if not frontier:
            break
        walked |= frontier
    linking = (asset for item in items.values() for link in item.links for asset in (link.asset, link.read_as) if asset)
    assets = await assets_by_id(db, [*map(int, linking), *sorted(walk.unwritten)])
    ends = {end for item in items.values() for link in item.links for end in (link.upstream, link.downstream)}
    return RunLineage(
        run=run_from_row(walk.links.runs[start]),
        direction=direction,
        items=list(items.values()),
        related_runs=await walk.related_runs(map(bytes.fromhex, ends), listed={start, *items}),
        without_writer=[str(asset) for asset in sorted(walk.unwritten) if asset in assets],
        assets=list(assets.values()),
        truncated=walk.truncated,
    )


def _link_order(link: RunLink) -> tuple[str, ...]:
    return link.upstream, link.downstream, link.asset or "", link.read_as or ""


class _RunWalk:
    """The steps of one walk, and what they could not find."""

    def __init__(self, db: DbConnection) -> None:
        self._db, self.links = db, RunLinks(db)
        self.unwritten: set[int] = set()
        self.truncated = False

    async def with_descendants(self, runs: Collection[bytes]) -> set[bytes]:
        """Load the runs below these, and return them all."""
        rows = await queries.run_lineage.descendants(
            self._db, runs=runs, max_depth=MAX_DEPTH, limit=_MAX_RUNS_IN_A_STEP
        )
        self.truncated |= len(rows) == _MAX_RUNS_IN_A_STEP
        return {*runs, *await self.links.load(key for _, key in rows)}

    async def related_runs(self, ends: Iterable[bytes], listed: set[bytes]) -> list[Run]:
        """Return the ends of links that are not listed, and the runs between each and a listed run above it."""
        related = set(await self.links.load(set(ends) - listed))
        for key in list(related):
            above: list[bytes] = []
            while (key := self.links.runs[key]["parent"]) in self.links.runs and len(above) < MAX_DEPTH:
                if key in listed:
                    related.update(above)
                    break
                above.append(key)
        return [run_from_row(self.links.runs[key]) for key in sorted(related)]

    async def upstream(self, runs: Collection[bytes]) -> list[RunLink]:
        """Link the inputs of these runs to their writers."""
        links, unwritten = await self.links.writers(runs)
        self.unwritten |= unwritten
        return links

    async def downstream(self, runs: Collection[bytes]) -> list[RunLink]:
        """Link the outputs of these runs to their readers."""
        links, truncated = await links_to_readers(self._db, self.links, runs, _MAX_RUNS_IN_A_STEP)
        self.truncated |= truncated
        return links
