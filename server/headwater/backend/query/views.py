"""Look through views, which hold no data of their own, to the assets on their other side."""

from collections.abc import Collection, Container, Iterable

from headwater.backend.query.assets import assets_by_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import Direction, GraphView
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.walk import Walk, WalkRules
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection


async def through_views(
    graph_view: GraphView,
    direction: Direction,
    starts: Collection[int],
    view_types: Container[str],
    *,
    stale: bool = False,
) -> dict[int, dict[int, list[int]]]:
    """For each start, return the path to each asset that holds or shows the same data, beginning with the start itself.

    Upstream, those are the assets that a view selects from. Downstream, they are the views that select from an asset.
    """
    db = graph_view.db

    async def into_views(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
        assets = await assets_by_id(db, (down for _, down in pairs))
        return [(up, down) for up, down in pairs if down in assets and assets[down].type in view_types]

    rules = WalkRules(stale=stale, keep=into_views)
    onward: dict[int, list[int]] = {}
    for pair in (await Walk(graph_view, direction, starts, rules=rules).run()).pairs:
        near, far = pair if direction == "downstream" else pair[::-1]
        onward.setdefault(near, []).append(far)
    found = {}
    for start in starts:
        paths, queue = {start: [start]}, [start]
        for near in queue:
            for far in onward.get(near, ()):
                if far not in paths:
                    paths[far] = [*paths[near], far]
                    queue.append(far)
        found[start] = paths
    return found


async def views_at_any_time(
    db: DbConnection, assets: Collection[int], view_types: Container[str]
) -> dict[int, dict[int, list[int]]]:
    """Do as `through_views` does downstream, but with every view that has ever selected from the assets."""
    return await through_views(_EveryConnection(db, EvidenceFilter()), "downstream", assets, view_types, stale=True)


class _EveryConnection(GraphView):
    """The connections that have ever been live. It can only be walked downstream."""

    async def pairs(self, direction: Direction, assets: Iterable[int]) -> list[Pair]:
        return sorted((up, down) for up, down in await queries.run_lineage.ever_downstream(self.db, assets=assets))
