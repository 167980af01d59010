"""Find jobs by id. A job is known from its runs, from a job event, or from the runs of other jobs that name it."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from headwater.backend.query.declared_entries import declared_job_events
from headwater.backend.query.runs import runs_by_key
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.errors import NotFound
from headwater.model.jobs import JobNode
from headwater_parsers.json_documents import Json
from headwater_parsers.names import replace_nul
from headwater_parsers.openlineage.merged_content import merge_contents


async def find_job(db: DbConnection, id_text: str) -> tuple[bytes, JobNode]:
    """Return the key and the node of the job that has this id, or raise `NotFound`."""
    if re.fullmatch("[0-9a-f]{32}", id_text) and (nodes := await job_nodes(db, [key := bytes.fromhex(id_text)])):
        return key, nodes[key]
    raise NotFound(f"no job has the id {id_text[:100]!r}", api_advice="find one with GET /api/v1/jobs?q=NAME")


async def job_nodes(db: DbConnection, keys: Iterable[bytes], *, with_runs: bool = True) -> dict[bytes, JobNode]:
    """Return the jobs in the order of `keys`, leaving out any key that is not a job's."""
    keys = list(dict.fromkeys(keys))
    rows = await queries.jobs.get(db, keys=keys)
    runs = await runs_by_key(db, (row["last_run"] for row in rows if row["last_run"] and with_runs))
    nodes = {
        key: JobNode(key.hex(), namespace, name, job_type or None, runs.get(last_run))
        for key, namespace, name, job_type, last_run in rows
    }
    untyped = [key for key in keys if key not in nodes or not nodes[key].type]
    for key, events in (await job_events(db, untyped)).items():
        job = events[-1]["job"]
        node = nodes.get(key) or JobNode(key.hex(), replace_nul(job["namespace"]), replace_nul(job["name"]), None, None)
        nodes[key] = replace(node, type=merge_contents(events).job_type or None)
    return {key: nodes[key] for key in keys if key in nodes}


async def job_events(db: DbConnection, keys: Iterable[bytes]) -> dict[bytes, list[Json]]:
    """Return the contents of the job events that are in force for each of these jobs, oldest first."""
    events: dict[bytes, list[Json]] = {}
    for row, event in await declared_job_events(db, await queries.jobs.declarations(db, keys=keys)):
        events.setdefault(row["origin"], []).append(event)
    return events
