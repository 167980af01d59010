"""Present Marquez's jobs: those that have run, and those that a job event declares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from headwater.backend.api.marquez.declarations import fetch_notes
from headwater.backend.api.marquez.documents import Facets, MarquezJob, MarquezPaging
from headwater.backend.api.marquez.facets import latest_facets, text_at
from headwater.backend.api.marquez.runs import MARQUEZ_RUN_STATES, job_facets_of, job_version, runs_by_key
from headwater.backend.query.assets import assets_by_id
from headwater.backend.query.declared_entries import declared_job_events
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_datastores
from headwater.backend.store.row_keys import job_key
from headwater.model.errors import Invalid, NotFound
from headwater_parsers.claims import Ref
from headwater_parsers.json_documents import Json
from headwater_parsers.names import replace_nul
from headwater_parsers.openlineage.facets import JobFacets, read_facets

Dates = tuple[datetime, datetime]  # first seen and last seen
_JOB_TYPES: dict[str, Literal["STREAM", "SERVICE"]] = {"STREAMING": "STREAM", "SERVICE": "SERVICE"}


class MarquezJobQuery(MarquezPaging, frozen=True, kw_only=True):
    last_run_states: str = ""  # separated by commas


@dataclass(frozen=True)
class JobSummary:
    """A job's name, dates and datasets: enough to walk the graph without building the job's whole document."""

    ref: Ref
    dates: Dates
    inputs: list[int]
    outputs: list[int]
    last_run: bytes | None  # the run's key
    declared_facets: Facets  # from the job event that declares it, if any


async def all_jobs(db: DbConnection, namespace: str | None = None) -> dict[Ref, Dates]:
    """Return every job, or those of one namespace, with the times when each was first and last seen."""
    rows = await queries.marquez.jobs_that_ran(db, namespace=namespace)
    jobs = {Ref(row["namespace"], row["name"]): (row["created"], row["updated"]) for row in rows}
    for row, event in await declared_job_events(db, await queries.marquez.declared_jobs(db)):
        if namespace in (None, (ref := _job_ref(event["job"])).namespace):
            created, updated = jobs.get(ref, (row["created"], row["updated"]))
            jobs[ref] = min(created, row["created"]), max(updated, row["updated"])
    return jobs


async def job_summaries(db: DbConnection, keys: Iterable[bytes]) -> dict[bytes, JobSummary]:
    """Return the summary of each job by its key. Keys that belong to no job are left out."""
    rows = await queries.marquez.jobs(db, keys=keys)
    declared = {row["key"]: event["job"] for row, event in await declared_job_events(db, rows)}
    return {
        row["key"]: JobSummary(
            Ref(row["namespace"], row["name"]) if row["observed"] else _job_ref(declared[row["key"]]),
            *((row["created"], row["updated"]), row["inputs"], row["outputs"], row["last_run"]),
            declared_facets=latest_facets([declared.get(row["key"])]),
        )
        for row in rows
        if row["observed"] or row["key"] in declared
    }


async def job_named(db: DbConnection, job: Ref) -> JobSummary | None:
    """Return the summary of the job that has this name, or else of the one that the name is folded into."""
    keys = [job_key(job), job_key((await load_datastores(db)).folding.job(job))]
    summaries = await job_summaries(db, set(keys))
    return next((summaries[key] for key in keys if key in summaries), None)


async def find_job(db: DbConnection, job: Ref) -> JobSummary:
    """Return the summary of the named job, or raise `NotFound`."""
    if summary := await job_named(db, job):
        return summary
    raise NotFound(f"the namespace {job.namespace[:200]!r} has no job {job.name[:200]!r}")


async def list_jobs(db: DbConnection, namespace: str | None, query: MarquezJobQuery) -> tuple[list[MarquezJob], int]:
    """Return a page of jobs, the most recently seen first, and their total number."""
    jobs = await all_jobs(db, namespace)
    keys = [job_key(job) for job in sorted(sorted(jobs), key=lambda job: jobs[job][1], reverse=True)]
    if requested_states := set(filter(None, query.last_run_states.upper().split(","))):
        if unknown := requested_states - {"NEW", *MARQUEZ_RUN_STATES.values()}:
            raise Invalid(
                f"lastRunStates: {min(unknown)[:50]!r} is none of NEW, {', '.join(MARQUEZ_RUN_STATES.values())}"
            )
        states = [state for state, marquez_state in MARQUEZ_RUN_STATES.items() if marquez_state in requested_states]
        matching_keys = set(await queries.marquez.jobs_in_state(db, keys=keys, states=states))
        keys = [key for key in keys if key in matching_keys]
    summaries = await job_summaries(db, keys[query.window])
    return await describe_jobs(db, [summaries[key] for key in keys[query.window] if key in summaries]), len(keys)


async def describe_jobs(db: DbConnection, jobs: Sequence[JobSummary], *, brief: bool = False) -> list[MarquezJob]:
    """Build the document of each job. `brief` leaves out facets, and the datasets of the latest run."""
    last_run_keys = [job.last_run for job in jobs if job.last_run]
    runs, facets_by_run = await runs_by_key(db, last_run_keys, brief=brief), await job_facets_of(db, last_run_keys)
    assets = await assets_by_id(db, (asset for job in jobs for asset in (*job.inputs, *job.outputs)))
    notes = await fetch_notes(db, "jobs")

    def refs(ids: list[int]) -> list[Ref]:
        return sorted({Ref(assets[asset].namespace, assets[asset].name) for asset in ids if asset in assets})

    def build_job(job: JobSummary) -> MarquezJob:
        facets = facets_by_run.get(job.last_run or b"", {}) | job.declared_facets
        note = notes.get((job.ref.namespace, job.ref.name))
        tags_facet = read_facets({"tags": facets.get("tags")}, JobFacets)[0].tags
        tags = {*(tag.label for tag in (tags_facet and tags_facet.tags) or ()), *(note.entry.tags if note else ())}
        return MarquezJob(
            id=job.ref,
            type=_JOB_TYPES.get(text_at(facets, "jobType", "processingType").upper(), "BATCH"),
            name=job.ref.name,
            simple_name=job.ref.name,
            created_at=job.dates[0],
            updated_at=job.dates[1],
            namespace=job.ref.namespace,
            inputs=refs(job.inputs),
            outputs=refs(job.outputs),
            location=text_at(facets, "sourceCodeLocation", "url"),
            description=text_at(facets, "documentation", "description") or (note and note.entry.description) or "",
            latest_run=runs.get(job.last_run or b""),
            facets={} if brief else facets,
            tags=sorted(tags),
            current_version=job_version(job.ref, job.inputs, job.outputs),
        )

    return list(map(build_job, jobs))


def _job_ref(job: Json) -> Ref:
    return Ref(replace_nul(job["namespace"]), replace_nul(job["name"]))
