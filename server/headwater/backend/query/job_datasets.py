"""Find what jobs read and write, and which jobs are behind a connection."""

from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec.structs import replace

from headwater.backend.query.evidence_reader import EvidenceFilter, EvidenceReader
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.job_nodes import job_nodes
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.answers import ImpactHop
from headwater.model.documents import Connection, JobName

Step = TypeVar("Step", Connection, ImpactHop)
_JOB_SOURCES = ("openlineage", "scan", "job")
# Another job has taken over an output once it has gone on writing it for this long, and for three times as long as the
# first job ever paused. A job that is merely late must stay in the graph, since that is when people look for it.
_TAKEOVER, _TAKEOVER_PAUSES, _RECENT_WRITES = timedelta(days=14), 3, 30


@dataclass(slots=True)
class DatasetUse:
    """One job's reading or writing of one asset."""

    job: bytes
    asset: int
    is_write: bool
    last_seen: datetime
    confirmed: bool
    declared: bool  # a job event states it, so only another job event can end it
    with_write: bool  # every run that used it also wrote something
    stale: bool = False


async def dataset_uses(db: DbConnection, jobs: Collection[bytes]) -> list[DatasetUse]:
    """Return what these jobs themselves read and write.

    An output is stale if another job has taken it over. An input is stale if all the job's connections from it are
    stale, or lead to such an output. A job that writes but gives no connection, as a model in dbt's run_results.json
    does, has only the inputs of its latest write. An input that fed the job only through excluded connections is left
    out.
    """
    uses = [DatasetUse(*row) for row in await queries.jobs.dataset_uses(db, jobs=jobs)]
    taken_over = await _taken_over(db, [use for use in uses if use.is_write and not use.declared])
    pairs = [(up, down) for up, down in await queries.jobs.connections_of(db, jobs=jobs)]
    stale_inputs: dict[tuple[bytes, int], bool] = {}
    for (up, down), stale_by_job in (await _staleness_by_job(db, pairs)).items():
        for job, stale in stale_by_job.items():
            stale_inputs[job, up] = stale_inputs.get((job, up), True) and (stale or (job, down) in taken_over)
    connecting = {job for job, _ in stale_inputs}
    excluded = await _excluded_inputs(db, uses, connecting) - stale_inputs.keys()
    uses = [use for use in uses if use.is_write or (use.job, use.asset) not in excluded]
    writes = (use for use in uses if use.is_write and use.confirmed and use.job not in connecting)
    last_write = {use.job: use.last_seen for use in sorted(writes, key=lambda use: use.last_seen)}
    for use in uses:
        key = use.job, use.asset
        is_left_out = use.with_write and use.last_seen < last_write.get(use.job, use.last_seen)
        use.stale = key in taken_over if use.is_write else stale_inputs.get(key, is_left_out)
    return uses


async def _excluded_inputs(
    db: DbConnection, uses: Sequence[DatasetUse], connecting: Set[bytes]
) -> set[tuple[bytes, int]]:
    """Return the pairs of a job and an asset whose connection to one of the job's outputs is excluded.

    A job that is not `connecting` leaves its lineage to others, so any connection to another output keeps its input.
    """
    writers: dict[int, list[bytes]] = {}
    for use in uses:
        if use.is_write:
            writers.setdefault(use.asset, []).append(use.job)
    pairs = await queries.exclusions.connections_into(db, assets=writers)
    excluded = {(job, up) for up, down in pairs for job in writers[down]}
    unconnected = {job for job, _ in excluded} - connecting
    outputs = [asset for asset, jobs in writers.items() if not unconnected.isdisjoint(jobs)]
    remaining = await queries.connections.upstream_of(db, assets=outputs, as_of=db.as_of)
    return excluded - {(job, up) for up, down in remaining for job in unconnected.intersection(writers[down])}


async def name_jobs(db: DbConnection, steps: list[Step]) -> None:
    """Replace each step by a copy that has its `jobs`. A job whose evidence is stale is named only in a stale step."""
    pairs = [(int(step.upstream), int(step.downstream)) for step in steps]
    by_pair = await _staleness_by_job(db, pairs)
    nodes = await job_nodes(db, (job for jobs in by_pair.values() for job in jobs), with_runs=False)
    for index, (step, pair) in enumerate(zip(steps, pairs, strict=True)):
        named = (nodes[job] for job, stale in by_pair[pair].items() if job in nodes and (step.stale or not stale))
        names = [JobName(node.id, node.namespace, node.name) for node in named]
        steps[index] = replace(step, jobs=sorted(names, key=lambda job: (job.name, job.namespace)))


async def _staleness_by_job(db: DbConnection, pairs: Sequence[Pair]) -> dict[Pair, dict[bytes, bool]]:
    """For each pair, return the jobs that have evidence for it, and whether all of a job's evidence is stale."""
    reader = await EvidenceReader.read(db, pairs, EvidenceFilter(db.as_of), fields=False)

    def by_job(pair: Pair) -> dict[bytes, bool]:
        stale: dict[bytes, bool] = {}
        for item in reader.evidence(pair):
            if item.counts and item.template["source"] in _JOB_SOURCES:
                stale[item.template["origin"]] = stale.get(item.template["origin"], True) and item.stale
        return stale

    return await reader.for_each(pairs, by_job)


async def _taken_over(db: DbConnection, writes: Sequence[DatasetUse]) -> set[tuple[bytes, int]]:
    """Return the pairs of a job and an output that it has long left to other jobs, as after it was renamed."""
    last_written: dict[int, datetime] = {}
    for asset, _, _, time in await queries.jobs.users_of(db, assets={use.asset for use in writes}, writing=True):
        if time:
            last_written[asset] = max(time, last_written.get(asset, time))
    absences = {(use.job, use.asset): last_written.get(use.asset, use.last_seen) - use.last_seen for use in writes}
    long_absent = [write for write, absence in absences.items() if absence > _TAKEOVER]
    pauses = await queries.jobs.longest_pauses(db, writes=long_absent, runs=_RECENT_WRITES)
    return {(job, asset) for job, asset, pause in pauses if absences[job, asset] > _TAKEOVER_PAUSES * pause}
