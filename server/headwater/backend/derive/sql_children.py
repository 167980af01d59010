"""Find the child runs whose SQL counts as their parent's, without reading every repeat of a statement.

A task that runs one query ten thousand times has ten thousand children. If the last of each statement gives the same
lineage as all of them, the others are not fetched, so one more child costs the same however many came before.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.encoding import digest_int64, encode
from headwater.backend.store.run_aggregate import RunAggregate, decode_run_aggregate
from headwater_parsers.openlineage.child_sql import ChildStatement, last_repeats_suffice, shares_session
from headwater_parsers.openlineage.content_summary import ContentSummary

_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class SqlChildren:
    """What a parent takes from its children that have only SQL."""

    contents: Sequence[bytes] = ()  # the contents with the SQL to read, in the order in which it ran
    runs: Sequence[RunAggregate] = ()  # their runs and the first of each statement, which date a parent with no events


def sql_for_parent(run: RunAggregate, summaries: Mapping[bytes, ContentSummary]) -> bytes | None:
    """Return the hash of the content whose SQL counts as the parent's. Only a run with no datasets has one."""
    if not run.latest_parent or any(summaries[content].names_datasets for *_, content in run.contents.values()):
        return None
    for content in reversed(run.content_hashes()):
        if sql := summaries[content].bare_sql:
            return None if sql.inert else content
    return None


def statement_hash(summary: ContentSummary) -> int:
    """Return a hash that is equal for the children that repeat one statement. Their jobs are often numbered."""
    job = summary.job and (summary.job.namespace, _DIGITS.sub("", summary.job.name))
    return digest_int64(encode((summary.fingerprint, summary.constants.undated, job)))


async def choose_sql_children(
    db: DbConnection,
    ends: Iterable[Row],
    summaries: Mapping[bytes, ContentSummary],
    load_summaries: Callable[[Iterable[bytes]], Awaitable[None]],
    parents: Mapping[bytes, Sequence[ContentSummary]],
) -> dict[bytes, SqlChildren]:
    """Return each parent's children, given the rows of `queries.runs.ends_of_statements` and the parents' contents."""

    async def decode(rows: Iterable[Row]) -> dict[bytes, list[_Child]]:
        runs = [(row, decode_run_aggregate(row["aggregate"])) for row in rows]
        await load_summaries(content for _, run in runs for content in run.content_hashes())
        children: dict[bytes, list[_Child]] = {}
        for row, run in runs:
            if content := sql_for_parent(run, summaries):
                children.setdefault(row["parent"], []).append(_Child(row["sql_hash"], run, content, summaries[content]))
        return children

    chosen, need_all = {}, []
    for parent, children in (await decode(ends)).items():
        if last_repeats_suffice(_session(parents.get(parent, ()), children)):
            last = {child.statement: child for child in children}
            contents = [child.content for child in children if child is last[child.statement]]
            chosen[parent] = SqlChildren(contents, [child.run for child in children])
        else:
            need_all.append(parent)
    for parent, children in (await decode(await queries.runs.sql_children(db, parents=need_all))).items():
        chosen[parent] = SqlChildren([child.content for child in children], [child.run for child in children])
    return chosen


@dataclass(frozen=True)
class _Child:
    statement: int
    run: RunAggregate
    content: bytes
    summary: ContentSummary


def _session(parent: Sequence[ContentSummary], children: Sequence[_Child]) -> list[ChildStatement]:
    """Describe the statements of the children that ran in their parent's session."""
    parent_type = next((summary.job_type for summary in reversed(parent) if summary.job_type), "")
    has_work = any(summary.names_datasets or summary.bare_sql for summary in parent)
    statements: dict[int, ChildStatement] = {}
    for position, child in enumerate(children):
        if (sql := child.summary.bare_sql) and shares_session(
            parent_type, child.summary.job_type, parent_has_work=has_work
        ):
            first = statements[child.statement].first if child.statement in statements else position
            statements[child.statement] = ChildStatement(sql, first, position)
    return list(statements.values())
