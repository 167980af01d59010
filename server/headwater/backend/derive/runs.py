"""Merge events into runs, and find each run's template."""

from collections.abc import AsyncIterable, Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import asdict

from headwater.backend.derive.batch import Batch, Dirty
from headwater.backend.derive.dbt_runs import remove_duplicates
from headwater.backend.derive.jobs import RunOfJob, record_jobs
from headwater.backend.derive.sql_children import SqlChildren, choose_sql_children, sql_for_parent, statement_hash
from headwater.backend.derive.staged_runs import pair_again, staging_keys, staging_run, with_staging
from headwater.backend.derive.templates import Occurrence, record_occurrences
from headwater.backend.store import contents, queries
from headwater.backend.store.database import Row
from headwater.backend.store.encoding import digest_of, encode
from headwater.backend.store.input_refs import RunInput, StagedRunInput
from headwater.backend.store.queries.runs import RunRow
from headwater.backend.store.queries.templates import TemplateIdentity
from headwater.backend.store.row_keys import job_key, run_key
from headwater.backend.store.run_aggregate import RunAggregate, decode_run_aggregate
from headwater_parsers.claims import Ref
from headwater_parsers.openlineage.content_summary import ContentSummary
from headwater_parsers.openlineage.event import EventHeader, RunKey
from headwater_parsers.sql.lexical import combine_constants, group_fingerprint
from headwater_parsers.staging.names import is_staging
from headwater_parsers.staging.pairing import Pairing, StagingRun, StagingUse, merge_uses

_FAILED = ("FAIL", "ABORT")
_MAX_CHILD_DEPTH = 3  # how many levels below a run a descendant's outputs still affect the run's own lineage


@dataclass(slots=True)
class _LoadedRun:
    name: RunKey
    aggregate: RunAggregate
    is_stored: bool = False  # if so, `name` has the folded job under which it is stored


async def merge_events(batch: Batch, events: Sequence[tuple[EventHeader, bytes]]) -> Dirty:
    """Merge run events, each given with its content's hash. Job and dataset events in the list are ignored."""
    merger = _RunMerger(batch)
    await merger.load_runs(run_key(header.run) for header, _ in events if header.run)
    former_parents = {parent for run in merger.runs.values() if (parent := run.aggregate.parent)}
    former_staging = merger.staging_runs(merger.runs)
    stored_runs = len(merger.runs)
    await merger.add_events(events)
    batch.changes.runs += len(merger.runs) - stored_runs
    duplicates = await merger.store_runs()
    occurrences = await merger.occurrences(former_parents, former_staging)
    return await record_occurrences(batch, occurrences | dict.fromkeys(duplicates))


async def replace_runs(
    batch: Batch, keys: Sequence[bytes], chunks: AsyncIterable[Sequence[tuple[EventHeader, bytes]]]
) -> None:
    """Replace the rows of these runs by what all their events give. `refresh_occurrences` then finds the templates."""
    merger = _RunMerger(batch)
    async for events in chunks:
        await merger.add_events(events)
    batch.changes.runs += len(merger.runs) - len(await queries.prune.delete_runs(batch.db, keys=keys))
    await queries.jobs.forget_first_runs(batch.db, runs=keys)
    await merger.store_runs()


async def refresh_occurrences(batch: Batch, keys: Sequence[bytes]) -> Dirty:
    """Find the template of each of these stored runs again."""
    merger = _RunMerger(batch)
    await merger.load_runs(keys)
    return await record_occurrences(batch, await merger.occurrences(set(), []))


class _RunMerger:
    """The runs and content summaries that one batch has loaded."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._db, self._folding = batch, batch.db, batch.datastores.folding
        self.runs: dict[bytes, _LoadedRun] = {}
        self.summaries: dict[bytes, ContentSummary] = {}

    async def load_runs(self, keys: Iterable[bytes]) -> None:
        rows = await queries.runs.get_aggregates(self._db, keys=set(keys) - self.runs.keys())
        for row in rows:
            name = RunKey(Ref(row["namespace"], row["name"]), row["run_id"])
            self.runs[row["key"]] = _LoadedRun(name, decode_run_aggregate(row["aggregate"]), is_stored=True)
        await self.load_summaries(
            content for row in rows for content in self.runs[row["key"]].aggregate.content_hashes()
        )

    async def load_summaries(self, hashes: Iterable[bytes]) -> None:
        summariser, cache = self._batch.cache.content_summaries(self._folding)
        wanted = set(hashes) - self.summaries.keys()
        self.summaries |= cache.get_many(wanted)
        async for key, body in contents.stream(self._db, wanted - self.summaries.keys()):
            self.summaries[key] = summary = summariser.summarise(body)
            cache.put(key, summary, 1 + len(summary.outputs) + (len(body) // 500 if summary.bare_sql else 0))

    async def add_events(self, events: Sequence[tuple[EventHeader, bytes]]) -> None:
        await self.load_summaries(content for header, content in events if header.run)
        for header, content in events:
            if header.run:
                if (key := run_key(header.run)) not in self.runs:
                    self.runs[key] = _LoadedRun(header.run, RunAggregate(header.time, header.time))
                self.runs[key].aggregate.add(header, content, self.summaries[content].fingerprint)

    async def store_runs(self) -> list[bytes]:
        """Store the loaded runs. Returns the keys of the runs that turn out to be duplicates, and so are removed."""
        jobs = {key: self._job_of(run) for key, run in self.runs.items()}
        await queries.runs.upsert(self._db, runs=[self._row(key, jobs[key], run) for key, run in self.runs.items()])
        left = (job_key(run.name.job) for key, run in self.runs.items() if run.is_stored and run.name.job != jobs[key])
        await queries.jobs.refresh(self._db, keys=left)
        invocations = set(filter(None, (run.aggregate.dbt_invocation for run in self.runs.values())))
        for key in (duplicates := await remove_duplicates(self._batch, invocations)):
            self.runs.pop(key, None)
        of_jobs = [RunOfJob(key, jobs[key], run.aggregate, self._in_order(run)) for key, run in self.runs.items()]
        await record_jobs(self._db, of_jobs, self._folding)
        return duplicates

    def staging_runs(self, keys: Iterable[bytes]) -> list[StagingRun]:
        """Describe those of these loaded runs that name staging or may have loaded some."""
        runs = ((key, self.runs[key].aggregate) for key in keys if key in self.runs)
        return [staging_run(key, run, use) for key, run in runs if (use := self._staging_use(run))]

    async def occurrences(
        self, former_parents: set[RunKey], former_staging: list[StagingRun]
    ) -> dict[bytes, Occurrence | None]:
        """Return the occurrences of the merged runs, and of each other run whose lineage they can change."""
        affected = {key: run.name for key, run in self.runs.items()}
        aggregates = [run.aggregate for run in self.runs.values()]
        given_sql = {parent for run in aggregates if (parent := run.parent) and self._has_bare_sql(run)}
        affected |= {run_key(parent): parent for parent in given_sql | former_parents}
        ancestors = former_parents | {parent for run in aggregates if (parent := run.parent)}
        for _ in range(_MAX_CHILD_DEPTH):
            keys = [run_key(ancestor) for ancestor in ancestors]
            await self.load_runs(keys)
            stored = {key: self.runs[key] for key in keys if key in self.runs}
            affected |= {key: run.name for key, run in stored.items() if self._reads_and_writes(run.aggregate)}
            ancestors = {parent for run in stored.values() if (parent := run.aggregate.parent)}
        staging = [*former_staging, *self.staging_runs(affected)]
        may_stage = list({run.parent for run in staging if run.parent})
        children = await queries.runs.ends_of_statements(self._db, parents=affected, may_stage=may_stage)
        pairings = await pair_again(self._db, self, staging, {row["parent"] for row in children if not row["key"]})
        paired = {key: self.runs[key].name for key in pairings if key not in affected}
        affected |= paired
        children += await queries.runs.ends_of_statements(self._db, parents=paired)
        ends = [row for row in children if row["key"]]
        parents = {key: self._in_order(self.runs[key]) for key in self.runs.keys() & {row["parent"] for row in ends}}
        sql_children = await choose_sql_children(self._db, ends, self.summaries, self.load_summaries, parents)
        with_datasets = [
            key for key in affected if key in self.runs and self._reads_and_writes(self.runs[key].aggregate)
        ]
        writers = await self._by_ancestor(
            await queries.runs.writing_descendants(self._db, ancestors=with_datasets, max_depth=_MAX_CHILD_DEPTH)
        )
        return {
            key: self._occurrence(
                name.job, self.runs.get(key), sql_children.get(key), writers.get(key, []), pairings.get(key)
            )
            for key, name in affected.items()
        }

    def _job_of(self, run: _LoadedRun) -> Ref:
        """Return the run's folded job. That can depend on its outputs, which only its later events may name."""
        return max(reversed(self._in_order(run)), key=lambda summary: bool(summary.outputs)).job or run.name.job

    def _in_order(self, run: _LoadedRun) -> list[ContentSummary]:
        return [self.summaries[content] for content in run.aggregate.content_hashes()]

    def _row(self, key: bytes, job: Ref, run: _LoadedRun) -> RunRow:
        aggregate, parent = run.aggregate, run.aggregate.parent
        use, sql = self._staging_use(aggregate), sql_for_parent(aggregate, self.summaries)
        return RunRow(
            key=key,
            job=job_key(job),
            run_id=run.name.run_id,
            state=aggregate.state,
            first_at=aggregate.first_at,
            last_at=aggregate.last_at,
            started_at=aggregate.started_at,
            ended_at=aggregate.terminal[0] if aggregate.terminal else None,
            parent=run_key(parent) if parent else None,
            rows=aggregate.rows[2] if aggregate.rows else None,
            error=aggregate.error[1] if aggregate.error else None,
            query_id=aggregate.query_id[1] if aggregate.query_id else None,
            sql_belongs_to_parent=sql is not None,
            has_outputs=any(summary.outputs for summary in self._summaries_of(aggregate)),
            aggregate=encode(aggregate),
            staging=(use and b"".join(staging_keys(use))) or None,
            dbt_invocation=aggregate.dbt_invocation,
            sql_hash=statement_hash(self.summaries[sql]) if sql and aggregate.state not in _FAILED else None,
        )

    async def _by_ancestor(self, rows: Iterable[Row]) -> dict[bytes, list[RunAggregate]]:
        descendants: dict[bytes, list[RunAggregate]] = {}
        for ancestor, aggregate in rows:
            descendants.setdefault(ancestor, []).append(decode_run_aggregate(aggregate))
        await self.load_summaries(
            content for runs in descendants.values() for run in runs for content in run.content_hashes()
        )
        return descendants

    def _occurrence(
        self,
        job: Ref,
        run: _LoadedRun | None,
        sql_children: SqlChildren | None,
        writers: list[RunAggregate],
        pairing: Pairing | None,
    ) -> Occurrence | None:
        """Return a run's occurrence. A parent that has sent no event has one too, so its children's SQL is not lost."""
        if not (parts := [run.aggregate] if run else sql_children and sql_children.runs):
            return None
        job = self._job_of(run) if run else self._folding.job(job)
        own_contents = run.aggregate.content_hashes() if run else []
        summaries = [self.summaries[content] for content in own_contents]
        child_contents = sql_children.contents if sql_children else ()
        child_summaries = [self.summaries[content] for content in child_contents]
        child_sql = child_summaries and (
            group_fingerprint([summary.bare_sql for summary in child_summaries if summary.bare_sql]),
            [(summary.queried, summary.job_type) for summary in child_summaries],
        )
        child_outputs = {ref for child in writers for summary in self._summaries_of(child) for ref in summary.outputs}
        written_by_children = tuple(sorted(ref for ref in child_outputs if not is_staging(ref)))
        sql_belongs_to_parent = run is not None and sql_for_parent(run.aggregate, self.summaries) is not None
        is_streaming = any(summary.streaming for summary in summaries)
        failed = run is not None and not is_streaming and run.aggregate.state in _FAILED
        origin, fingerprints = job_key(job), [summary.fingerprint for summary in summaries]
        lineage_hash = digest_of(origin, fingerprints, child_sql, written_by_children, sql_belongs_to_parent)
        input_ref = RunInput(tuple(own_contents), tuple(child_contents), written_by_children, sql_belongs_to_parent)
        if pairing:
            staged = tuple(tuple(self.runs[writer.key].aggregate.content_hashes()) for writer in pairing.writers)
            if staged or pairing.loads or pairing.gaps:
                input_ref = StagedRunInput(
                    **asdict(input_ref), writers=staged, loads=tuple(pairing.loads), gaps=tuple(pairing.gaps)
                )
            staged_summaries = [[self.summaries[content] for content in writer] for writer in staged]
            lineage_hash = with_staging(lineage_hash, summaries, staged_summaries, pairing)
        template = TemplateIdentity(
            hash=digest_of(lineage_hash, "failed") if failed else lineage_hash,
            source="scan" if any(summary.job_type == "SCAN" for summary in summaries) else "openlineage",
            namespace=job.namespace,
            name=job.name,
            origin=origin,
            failed=failed,
            streaming=is_streaming,
        )
        parent = run.aggregate.parent if run else None
        return Occurrence(
            template,
            first_at=min(part.first_at for part in parts),
            last_at=max(part.last_at for part in parts),
            completed=is_streaming or all(part.state == "COMPLETE" for part in parts),
            input_ref=encode(input_ref),
            constants=combine_constants(summary.constants for summary in (*summaries, *child_summaries)),
            parent=run_key(parent) if parent else None,
        )

    def _summaries_of(self, run: RunAggregate) -> list[ContentSummary]:
        return [self.summaries[content] for *_, content in run.contents.values()]

    def _staging_use(self, run: RunAggregate) -> StagingUse | None:
        if not any(summary.staging and summary.staging.is_involved for summary in self._summaries_of(run)):
            return None
        return merge_uses([use for content in run.content_hashes() if (use := self.summaries[content].staging)])

    def _has_bare_sql(self, run: RunAggregate) -> bool:
        return any(summary.bare_sql for summary in self._summaries_of(run))

    def _reads_and_writes(self, run: RunAggregate) -> bool:
        summaries = self._summaries_of(run)
        return any(summary.outputs for summary in summaries) and any(summary.has_inputs for summary in summaries)
