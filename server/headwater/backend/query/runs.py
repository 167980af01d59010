"""Read runs. Lists are ordered newest first."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime, timedelta

import orjson
from msgspec import Struct
from msgspec.structs import astuple

from headwater.backend.compute.run_reports import RunReport, decode_reports, reported_rows
from headwater.backend.query.exact_names import ExactNames, exact_names
from headwater.backend.query.paging import Moment, decode_cursor, split_page
from headwater.backend.query.past_runs import RunColumns, rewind_pruned_run, rewind_runs
from headwater.backend.store import contents, queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.encoding import decompress
from headwater.backend.store.ran_by import decode_ran_by
from headwater.backend.store.registry import load_datastores
from headwater.backend.store.row_keys import job_key, run_id_prefix, statement_key
from headwater.backend.store.run_aggregate import decode_run_aggregate
from headwater.model.documents import JobName, Page, Paging, Run, RunState, StoredStatement
from headwater.model.errors import Invalid, NotFound
from headwater.model.run_errors import error_cause
from headwater_parsers.claims import Ref
from headwater_parsers.inputs import RanBy
from headwater_parsers.openlineage.merged_content import MergedContent, merge_contents
from headwater_parsers.warehouses import bigquery

_CLOCK_SKEW = timedelta(seconds=5)  # between a warehouse and the machine that runs dbt


class RunQuery(Paging, frozen=True, kw_only=True):
    """The filters of the list of runs."""

    namespace: str | None = None
    job: str | None = None  # its name
    job_id: str | None = None
    run_id: str | None = None  # the id that the producer gave the run
    asset: str | None = None
    state: RunState | None = None
    parent: str | None = None  # Headwater's id for the parent run
    since: datetime | None = None  # Only runs that began at or after this time are listed, and at or before `until`.
    until: datetime | None = None
    as_of: datetime | None = None


class WriteQuery(Paging, frozen=True, kw_only=True):
    """A page of the runs that wrote an asset."""

    as_of: datetime | None = None


class ParentRun(Struct):
    """The run under which another ran."""

    run_id: str  # the id that the producer gave it
    job: JobName
    reported: bool  # false if only its children name it, or if retention has removed it


class RunInFull(Run, kw_only=True):
    """A run with its SQL and its statements."""

    sql: str | None
    query_id: str | None  # the warehouse's id for the query that the run reported
    statements: list[StoredStatement]  # the statements in query history that belong to this run
    parent_run: ParentRun | None = None  # null if it has no parent, or if both are pruned
    exact_names: ExactNames | None = None  # null only if the run is pruned
    pruned: bool = False  # retention has removed all but the record of what it wrote


def parse_run_id(id_text: str) -> bytes:
    """Convert Headwater's id for a run to the run's key. Raises `NotFound` if the id is malformed."""
    if not re.fullmatch("[0-9a-f]{40}", id_text):
        raise NotFound(
            f"no run has the id {id_text[:100]!r}",
            api_advice="to find one by its producer's id, use GET /api/v1/runs?run_id=",
        )
    return bytes.fromhex(id_text)


def run_not_found(db: DbConnection, id_text: str) -> NotFound:
    """Return the error for a well-formed id that no run has."""
    return NotFound(f"no run has the id {id_text!r}" + (f" at {db.as_of.isoformat()}" if db.as_of else ""))


def statement_from_row(row: Row) -> StoredStatement:
    """Build the response document for a stored statement."""
    return StoredStatement(
        id=row["query_id"],
        datastore=row["datastore"],
        time=row["time"],
        user=row["username"],
        sql=decompress(row["sql"]).decode(),
        failed=row["failed"],
        ran_by=ran_by_of(row),
    )


def ran_by_of(row: Row) -> list[RanBy]:
    """Return what ran a stored statement, as its warehouse recorded it and as dbt's query comment says."""
    return [*([RanBy("dbt_node", row["dbt_node"])] if row["dbt_node"] else []), *decode_ran_by(row["ran_by"])]


async def runs_by_key(db: DbConnection, keys: Iterable[bytes]) -> dict[bytes, Run]:
    """Return the runs in the order of `keys`, including those that retention has pruned.

    At a past time, each run is as its events had described it by then, and a run that had not begun is left out.
    """
    return {key: run_from_row(row) for key, row in (await run_rows(db, keys)).items()}


async def writes_under_way(
    db: DbConnection, assets: Collection[int], *, completed: bool = False
) -> list[tuple[int, RunColumns]]:
    """Pair each asset with the runs that had named it as an output by a past time, and that sent more events later.

    With `completed`, only those count that had completed by then, or that write all the time.
    """
    pairs = await queries.past.writes_under_way(db, assets=assets) if db.as_of else []
    runs = await run_rows(db, {key for _, key, _ in pairs})
    return [
        (asset, runs[key])
        for asset, key, streaming in pairs
        if key in runs
        and asset in runs[key]["outputs"]
        and (streaming or not completed or runs[key]["state"] == "COMPLETE")
    ]


async def last_writes(db: DbConnection, assets: Iterable[int], *, completed: bool) -> dict[int, Run]:
    """Return the last run that wrote each asset or, with `completed`, the last that did so successfully."""
    assets = list(assets)
    rows = await queries.runs.last_writes(db, assets=assets, only_completed=completed)
    latest = {asset: (last_at, key) for asset, last_at, key in rows}
    for asset, run in await writes_under_way(db, assets, completed=completed):
        latest[asset] = max(write := (run["last_at"], run["key"]), latest.get(asset, write))
    runs = await runs_by_key(db, (key for _, key in latest.values()))
    return {asset: runs[key] for asset, (_, key) in latest.items()}


async def list_runs(db: DbConnection, query: RunQuery, asset: int | None) -> Page[Run]:
    """Return one page of the runs that match the query. `asset` is the resolved id of `query.asset`."""
    start: tuple[datetime | None, bytes | None] = decode_cursor(query.cursor, tuple[Moment, bytes], (None, None))
    job_name = query.job and (await load_datastores(db)).folding.job(Ref(query.namespace or "", query.job)).name
    job = job_key(Ref(query.namespace, job_name)) if query.namespace and job_name else None
    if query.job_id is not None:
        if job_name or not re.fullmatch("[0-9a-f]{32}", query.job_id):
            raise Invalid(
                "job_id: this is not the id of one job",
                field="job_id",
                api_advice="give the `id` of a job from GET /api/v1/jobs, and leave out `job`",
            )
        job = bytes.fromhex(query.job_id)
    parent = parse_run_id(query.parent) if query.parent else None
    since, until = (time and time.replace(tzinfo=time.tzinfo or UTC) for time in (query.since, query.until))
    if since and until and until < since:
        raise Invalid("until is earlier than since", message="the period ends before it begins")

    def still_matches(run: RunColumns) -> bool:
        touches_asset = asset is None or asset in (*run["inputs"], *run["outputs"], *_presumed_outputs(run))
        return touches_asset and query.state in (None, run["state"]) and parent in (None, run["parent"])

    # At a past time, a run may match only through its later events, so it can take several queries to fill a page.
    matches: list[RunColumns] = []
    while len(matches) <= query.limit:
        rows = await queries.runs.list_page(
            db,
            before_time=start[0],
            before_key=start[1],
            job_key=job,
            namespace=None if job else query.namespace,
            job_name=None if job else job_name,
            key_prefix=run_id_prefix(query.run_id) if query.run_id else None,
            state=query.state,
            parent=parent,
            asset=asset,
            since=since,
            until=until,
            limit=query.limit + 1,
        )
        runs = (await run_rows(db, (row["key"] for row in rows))).values()
        matches += filter(still_matches, runs) if db.as_of else runs
        if len(rows) <= query.limit:
            break
        start = rows[-1]["first_at"], rows[-1]["key"]
    page, next_cursor = split_page(matches, query.limit, lambda run: (run["first_at"], run["key"]))
    return Page(list(map(run_from_row, page)), next_cursor)


async def list_writes(db: DbConnection, asset: int, query: WriteQuery) -> Page[Run]:
    """Return one page of the runs that wrote an asset."""
    start: tuple[datetime | None, bytes | None] = decode_cursor(query.cursor, tuple[Moment, bytes], (None, None))
    rows = await queries.runs.list_writes(
        db, asset=asset, before_time=start[0], before_key=start[1], limit=query.limit + 1
    )
    under_way = [(run["last_at"], run["key"]) for _, run in await writes_under_way(db, [asset])]
    writes = [*map(tuple, rows), *(write for write in under_way if not query.cursor or write < start)]
    page, next_cursor = split_page(sorted(writes, reverse=True), query.limit, tuple)
    return Page(list((await runs_by_key(db, (key for _, key in page))).values()), next_cursor)


async def run_in_full(db: DbConnection, id_text: str) -> RunInFull:
    """Return a run with its SQL and statements, or raise `NotFound`."""
    row = (await run_rows(db, [key := parse_run_id(id_text)])).get(key)
    if row is None:
        raise run_not_found(db, id_text)
    run, parent = astuple(run_from_row(row)), await _parent_run(db, row)
    if row.get("aggregate") is None:
        return RunInFull(*run, sql=None, query_id=None, statements=[], parent_run=parent, pruned=True)
    (merged,) = await merged_contents(db, [row])
    query_ids = await queries.runs.query_ids(db, key=row["key"])
    datastores = (await load_datastores(db)).by_id.values()
    namespaces = {datastore.namespaces[0] for datastore in datastores}
    projects = {datastore.database for datastore in datastores if datastore.namespaces[0] == "bigquery"}
    query_ids += [bigquery.statement_id(job, project) for project in projects for job in query_ids]
    statements = await queries.statements.of_run(
        db,
        keys=[statement_key(namespace, query_id) for namespace in namespaces for query_id in query_ids],
        dbt_node=merged.job.dbt_node.unique_id if merged.job.dbt_node else None,
        since=row["first_at"] - _CLOCK_SKEW,
        until=row["last_at"] + _CLOCK_SKEW,
    )
    sql = merged.job.sql.query if merged.job.sql else None
    return RunInFull(
        *run,
        parent_run=parent,
        sql=sql,
        query_id=row["query_id"],
        exact_names=await exact_names(db, decode_run_aggregate(row["aggregate"]).content_hashes()),
        statements=[statement_from_row(one) for one in statements if not db.as_of or one["time"] <= db.as_of],
    )


async def _parent_run(db: DbConnection, child: RunColumns) -> ParentRun | None:
    if not child["parent"]:
        return None
    if run := (await runs_by_key(db, [child["parent"]])).get(child["parent"]):
        return ParentRun(run.run_id, JobName(run.job_id, run.job.namespace, run.job.name), reported=True)
    if not (named := child.get("aggregate") and decode_run_aggregate(child["aggregate"]).parent):
        return None
    job = (await load_datastores(db)).folding.job(named.job)
    return ParentRun(named.run_id, JobName(job_key(job).hex(), job.namespace, job.name), reported=False)


async def run_rows(db: DbConnection, keys: Iterable[bytes]) -> dict[bytes, RunColumns]:
    """Do as `runs_by_key`, but return each run's columns. A pruned run has a `report` in place of an `aggregate`."""
    keys = list(keys)
    rows = {row["key"]: row for row in await rewind_runs(db, await queries.runs.get(db, keys=keys))}
    several_outputs = [key for key, row in rows.items() if len(row["outputs"]) > 1 and row["rows"] is not None]
    for key, counts in (await reported_rows(db, several_outputs)).items():
        rows[key] = dict(rows[key]) | {"report": RunReport(rows=counts)}
    pruned = await queries.runs.get_pruned(db, keys=set(keys) - rows.keys())
    for row, report in zip(pruned, await decode_reports(db, [row["report"] for row in pruned]), strict=True):
        rows[row["key"]] = rewind_pruned_run(dict(row) | {"report": report}, db.as_of)
    return {key: rows[key] for key in keys if key in rows}


async def merged_contents(db: DbConnection, runs: Sequence[RunColumns]) -> list[MergedContent]:
    """Return what the events of each run said about its job and its datasets. No run may be pruned."""
    hashes = [decode_run_aggregate(run["aggregate"]).content_hashes() for run in runs]
    bodies = await contents.fetch(db, (content for run_hashes in hashes for content in run_hashes))
    return [merge_contents(orjson.loads(bodies[content]) for content in run_hashes) for run_hashes in hashes]


def run_from_row(row: RunColumns) -> Run:
    """Build the response document from a value of `run_rows`."""
    started_at, ended_at, presumed_outputs = row["started_at"], row["ended_at"], _presumed_outputs(row)
    has_duration = started_at and ended_at and started_at <= ended_at
    return Run(
        id=row["key"].hex(),
        run_id=row["run_id"],
        job=Ref(row["namespace"], row["name"]),
        state=row["state"],
        started_at=started_at,
        ended_at=ended_at,
        parent=row["parent"] and row["parent"].hex(),
        inputs=list(map(str, row["inputs"])),
        outputs=list(map(str, row["outputs"])),
        rows=row["rows"],
        error=row["error"],
        job_id=job_key(Ref(row["namespace"], row["name"])).hex(),
        duration_seconds=(ended_at - started_at).total_seconds() if has_duration else None,
        output_rows=_output_rows(row),
        presumed=bool(presumed_outputs),
        presumed_outputs=list(map(str, presumed_outputs)),
        error_cause=row["error"] and error_cause(row["error"]),
    )


def _presumed_outputs(row: RunColumns) -> Sequence[int]:
    return row.get("usual_outputs") or () if row["state"] in ("FAIL", "ABORT") and not row["outputs"] else ()


def _output_rows(row: RunColumns) -> dict[str, int]:
    if row["rows"] is None:
        return {}
    if len(row["outputs"]) == 1:
        return {str(row["outputs"][0]): row["rows"]}
    counts = (row.get("report") or RunReport()).rows
    return {str(asset): counts[asset] for asset in row["outputs"] if asset in counts}
