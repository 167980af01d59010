"""Find the upstream assets that failed, that have an anomaly, that have missed their usual run, or that changed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from headwater.backend.compute.lateness import RECENT_RUN_COUNT, format_duration, missed_interval
from headwater.backend.query.assets import assets_by_id, assets_with_anomalies, details_by_id
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.paging import slice_page
from headwater.backend.query.runs import runs_by_key, writes_under_way
from headwater.backend.query.upstream_changes import FieldEdit, recent_changes
from headwater.backend.query.walk import Walk, WalkRules
from headwater.backend.store import queries
from headwater.backend.store.asset_details import AssetDetail
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.runs import EndedWrite
from headwater.model.answers import Reason, RootCause, RootCauses
from headwater.model.changes import FormulaChange
from headwater.model.documents import Paging, Run
from headwater.model.schema_changes import UpstreamChange

_MAX_ASSETS = 20_000
_MAX_CHANGES = 100
_RECENT = timedelta(days=7)
_MAX_LISTED_CHECKS = 5


class RootCauseQuery(Paging, frozen=True, kw_only=True):
    """A page of root causes, now or at a past time."""

    as_of: datetime | None = None
    since: datetime | None = None  # the start of the period for `changes`; the default is a week before its end


@dataclass
class _AssetProblems:
    failed_run: bytes | None = None  # the key of the last run, if it failed
    completed_run: bytes | None = None  # the key of the last completed run
    anomalies: bool = False
    lateness: str | None = None  # a sentence that says how late the asset is
    reasons: list[Reason] = field(default_factory=list)


async def root_causes(db: DbConnection, start: int, query: RootCauseQuery) -> RootCauses:
    """Return one page of the problems upstream of an asset, nearest first. The first has the recent changes too."""
    graph_view = GraphView(db, EvidenceFilter(query.as_of))
    full_walk = await Walk(graph_view, "upstream", [start]).run(_MAX_ASSETS)
    problems = await _find_problems(db, list(full_walk.paths))
    since = query.since or _time_of(db) - _RECENT
    changed, changes_truncated = await recent_changes(db, [] if query.cursor else list(full_walk.paths), since)
    without_stale = full_walk
    if {*problems, *changed} - {start} and not full_walk.truncated:
        await graph_view.describe(full_walk.pairs)
        without_stale = await Walk(graph_view, "upstream", [start], rules=WalkRules(stale=False)).run()
    walk_paths = {asset: without_stale.paths.get(asset) or full_walk.paths[asset] for asset in (*problems, *changed)}
    ordered = sorted(
        problems.keys() - {start}, key=lambda asset: (walk_paths[asset].distance, not problems[asset].failed_run, asset)
    )
    page, next_cursor = slice_page(ordered, query)
    included = [*page, start] if start in problems else page
    changes = [(asset, change) for asset in changed for change in changed[asset]]
    changes.sort(key=lambda item: (walk_paths[item[0]].distance, -item[1].time.timestamp(), item[0], item[1].field))
    listed_changes = changes[:_MAX_CHANGES]
    paths = {asset: walk_paths[asset].path()[::-1] for asset in (*included, *(asset for asset, _ in listed_changes))}
    assets = await assets_by_id(db, [start, *(asset for path in paths.values() for asset in path)])
    details = await details_by_id(db, (asset for asset in included if problems[asset].anomalies))
    runs = await runs_by_key(
        db, {key for asset in included if (key := problems[asset].failed_run or problems[asset].completed_run)}
    )

    def describe_cause(asset: int) -> RootCause:
        asset_problems = problems[asset]
        run = runs.get(asset_problems.failed_run or asset_problems.completed_run or b"")
        sentences = (
            describe_failure(run) if asset_problems.failed_run and run else None,
            _describe_anomalies(details.get(asset)),
            asset_problems.lateness,
        )
        return RootCause(
            asset=assets[asset],
            distance=walk_paths[asset].distance,
            reason=asset_problems.reasons[0],
            run=run,
            reasons=asset_problems.reasons,
            detail=" ".join(filter(None, sentences)),
            path=list(map(str, paths[asset])),
            stale=asset not in without_stale.paths,
        )

    def describe_change(asset: int, change: FieldEdit) -> UpstreamChange:
        return UpstreamChange(
            asset=assets[asset],
            distance=walk_paths[asset].distance,
            field=change.field,
            change="formula" if isinstance(change, FormulaChange) else change.change,
            time=change.time,
            before=change.before,
            after=change.after,
            source=change.source if isinstance(change, FormulaChange) else None,
            path=list(map(str, paths[asset])),
            stale=asset not in without_stale.paths,
        )

    start_cause = describe_cause(start) if start in problems else None
    return RootCauses(
        items=list(map(describe_cause, page)),
        next=next_cursor,
        own=start_cause,
        asset=str(start),
        assets=list(assets.values()),
        truncated=full_walk.truncated,
        changes=[describe_change(*item) for item in listed_changes],
        changes_truncated=changes_truncated or len(listed_changes) < len(changes),
    )


def _time_of(db: DbConnection) -> datetime:
    """A table is not late for a time that has yet to come, such as the end of today."""
    now = datetime.now(UTC)
    return min(db.as_of or now, now)


async def _find_problems(db: DbConnection, assets: list[int]) -> dict[int, _AssetProblems]:
    """Return the problems of each asset that has any."""
    now = _time_of(db)
    problems = {asset: _AssetProblems(anomalies=True) for asset in await assets_with_anomalies(db, assets)}
    ended = [
        EndedWrite(asset, run["last_at"], run["key"], run["state"])
        for asset, run in await writes_under_way(db, assets)
        if run["state"] != "RUNNING"
    ]
    for row in await queries.runs.recent_writes(db, assets=assets, also=ended, runs_per_asset=RECENT_RUN_COUNT):
        asset_problems = problems.setdefault(row["asset"], _AssetProblems())
        asset_problems.failed_run, asset_problems.completed_run = row["failed"], row["completed"]
        if usual := missed_interval(row["times"], now):
            pause = format_duration(now - max(row["times"]))
            asset_problems.lateness = (
                f"It is usually written every {format_duration(usual)}, and has not been for {pause}."
            )
    for asset_problems in problems.values():
        by_reason: dict[Reason, object] = {
            "failed": asset_problems.failed_run,
            "anomaly": asset_problems.anomalies,
            "late": asset_problems.lateness,
        }
        asset_problems.reasons = [reason for reason, is_present in by_reason.items() if is_present]
    return {asset: asset_problems for asset, asset_problems in problems.items() if asset_problems.reasons}


def describe_failure(run: Run, *, is_last: bool = True) -> str:
    """Say in a sentence which job failed, and why."""
    error = (run.error_cause or "").rstrip(".")
    outcome = "was aborted" if run.state == "ABORT" else "failed"
    return f"{'The last' if is_last else 'A'} run of {run.job.name} {outcome}{f': {error}' if error else ''}."


def _describe_anomalies(detail: AssetDetail | None) -> str | None:
    if detail is None:
        return None
    failing = [
        check.name + (f" on {check.field}" if check.field else "") for check in detail.checks if not check.passed
    ]
    return describe_failing_checks(failing)


def describe_failing_checks(failing: Sequence[str]) -> str:
    """Name the first few of some checks in a sentence."""
    more = f" and {len(failing) - _MAX_LISTED_CHECKS} more" if len(failing) > _MAX_LISTED_CHECKS else ""
    return f"Failing checks: {', '.join(failing[:_MAX_LISTED_CHECKS])}{more}."
