"""Read a job's current SQL and its versions. docs/jobs.md states the rules."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson

from headwater.backend.query.past_runs import RunColumns
from headwater.backend.store import contents, queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_datastores
from headwater.backend.store.run_aggregate import MAX_SQL_VERSIONS, decode_run_aggregate
from headwater.model.jobs import SqlVersion
from headwater_parsers.folding import Folding
from headwater_parsers.openlineage.content_summary import ContentSummariser
from headwater_parsers.openlineage.merged_content import merge_contents

_MAX_STATEMENTS = 100  # of one run


class _Sql(NamedTuple):
    text: str
    version: tuple[int, ...]  # for each statement that was reported apart, its `ContentSummary.sql_version`


async def job_sql(
    db: DbConnection, job: bytes, describing: Sequence[RunColumns]
) -> tuple[str | None, list[SqlVersion]]:
    """Return the SQL of the last of the `describing` runs that has any, and the job's versions, newest first.

    A job that reports each statement as a child run, as dbt's structured logs do, has those statements as its SQL.
    """
    folding = (await load_datastores(db)).folding
    first_runs = await queries.jobs.sql_versions(db, job=job, limit=MAX_SQL_VERSIONS)
    by_run = await _read(db, folding, {run["key"]: run["aggregate"] for run in (*first_runs, *describing)}.items())
    if not by_run:
        first_runs = await queries.jobs.statement_versions(db, job=job, limit=MAX_SQL_VERSIONS)
        describing = [run for run in describing if run["state"] != "RUNNING"]  # Their statements are not all there yet.
        keys = {run["key"] for run in (*first_runs, *describing)}
        statements = await queries.jobs.statement_runs(db, parents=keys, limit=_MAX_STATEMENTS)
        by_run = await _read(db, folding, [(parent, aggregate) for parent, aggregate in statements])
    current = next((by_run[run["key"]] for run in reversed(describing) if run["key"] in by_run), None)
    versions = [
        SqlVersion(
            sql.text,
            run["first_at"],
            run["key"].hex(),
            failed=run["state"] in ("FAIL", "ABORT"),
            current=current is not None and sql.version == current.version,
        )
        for run in first_runs
        if (sql := by_run.get(run["key"]))
    ]
    return current.text if current else None, versions


async def _read(db: DbConnection, folding: Folding, parts: Iterable[tuple[bytes, bytes]]) -> dict[bytes, _Sql]:
    """Join the SQL of each run's parts, which are given in order as the run's key and an encoded aggregate."""
    hashes = [(key, decode_run_aggregate(aggregate).content_hashes()) for key, aggregate in parts]
    bodies = await contents.fetch(db, (content for _, of_part in hashes for content in of_part))
    facets = {key: merge_contents([orjson.loads(body)]).job.sql for key, body in bodies.items()}
    found: dict[bytes, _Sql] = {}
    versions: dict[bytes, int] = {}
    summariser = ContentSummariser(folding)
    for key, of_part in hashes:
        for content in reversed(of_part):
            if facet := facets[content]:
                if content not in versions:
                    versions[content] = summariser.summarise(bodies[content]).sql_version
                earlier = found.get(key)
                found[key] = (
                    _Sql(_joined(earlier.text, facet.query), (*earlier.version, versions[content]))
                    if earlier
                    else _Sql(facet.query, (versions[content],))
                )
                break
    return found


def _joined(first: str, second: str) -> str:
    # The semicolon has its own line, because the first statement may end in a comment.
    return f"{first.rstrip().removesuffix(';')}\n;\n{second.strip()}"
