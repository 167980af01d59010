"""Find the runs that read what some runs wrote. `run_links.py` decides each link, from the reader's side."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

from headwater.backend.query.job_hierarchy import MAX_DEPTH
from headwater.backend.query.run_links import VIEW_TYPES, RunLinks
from headwater.backend.query.views import views_at_any_time
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.run_lineage import AssetAt, AssetDuring
from headwater.model.jobs import RunLink

# After the next write, this many more runs of each reader are tried. They may have begun earlier, or name a version.
_LATER_READERS = 20


class ReaderLinks(NamedTuple):
    """The links from some runs to their readers."""

    links: list[RunLink]
    truncated: bool  # more runs than the limit may be readers


async def links_to_readers(db: DbConnection, links: RunLinks, runs: Collection[bytes], limit: int) -> ReaderLinks:
    """Link the outputs of these runs to their readers, by finding the writers of every run that may be one.

    A task and the engine that it starts may both report one write, so a link to the task counts for the engine too.
    The instances of a mapped task share one write, so a link to the last of them counts for all.
    """
    writing = [key for key in runs if links.runs[key]["outputs"]]
    same_write = {key: {key} for key in writing}
    for key, ancestor in await queries.run_lineage.ancestors(db, runs=writing, max_depth=MAX_DEPTH):
        same_write[key].add(ancestor)
    ends = {key: links.runs[key]["last_at"] for key in writing}
    for instances in await _overlapping_instances(db, writing):
        last_end = max(instances.values())
        for key in instances.keys() & same_write.keys():
            same_write[key].update(instances)
            ends[key] = last_end
    periods = await _periods_as_last_write(db, links, ends, same_write)
    candidates = await queries.run_lineage.readers(db, periods=periods, later=_LATER_READERS, limit=limit)
    streaming = set(await queries.run_lineage.streaming(db, runs=writing))
    writes = {
        (reporter.hex(), str(asset))
        for key in writing
        if key in streaming or links.runs[key]["state"] == "COMPLETE"
        for reporter in same_write[key]
        for asset in links.runs[key]["outputs"]
    }
    found, _ = await links.writers(await links.load(candidates))
    return ReaderLinks([link for link in found if (link.upstream, link.asset) in writes], len(candidates) == limit)


async def _overlapping_instances(db: DbConnection, runs: Collection[bytes]) -> list[dict[bytes, datetime]]:
    """Group the runs of these tasks that overlap in one DAG run, and give each one's end. A rerun overlaps none."""
    groups: list[dict[bytes, datetime]] = []
    current: tuple[bytes, bytes] | None = None
    busy_until = datetime.min.replace(tzinfo=UTC)
    for parent, job, key, first_at, last_at in await queries.run_lineage.task_instances(db, runs=runs):
        if (parent, job) != current or first_at >= busy_until:
            groups.append({})
            current, busy_until = (parent, job), last_at
        groups[-1][key], busy_until = last_at, max(last_at, busy_until)
    return [group for group in groups if len(group) > 1]


async def _periods_as_last_write(
    db: DbConnection, links: RunLinks, ends: dict[bytes, datetime], same_write: dict[bytes, set[bytes]]
) -> set[AssetDuring]:
    """Return, for each output and each view of it, the time from the run's start until another run wrote it."""
    writes = [(key, AssetAt(asset, end)) for key, end in ends.items() for asset in links.runs[key]["outputs"]]
    later: dict[AssetAt, list[tuple[bytes, datetime]]] = {}
    moments = {moment for _, moment in writes}
    for asset, time, key, last_at in await queries.run_lineage.writers_after(db, moments=moments, limit=MAX_DEPTH + 1):
        later.setdefault(AssetAt(asset, time), []).append((key, last_at))
    views = await views_at_any_time(db, {moment.asset for moment in moments}, VIEW_TYPES)
    periods = set()
    for key, moment in writes:
        until = next((time for other, time in later.get(moment, ()) if other not in same_write[key]), None)
        periods |= {AssetDuring(asset, links.runs[key]["first_at"], until) for asset in views[moment.asset]}
    return periods
