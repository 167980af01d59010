"""Find the versions and row counts that runs reported for each asset. Reads use them, and a prune keeps them."""

from collections.abc import Collection, Mapping, Sequence

import msgspec
import orjson
from msgspec import Struct
from msgspec.structs import astuple

from headwater.backend.store import contents, queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import decompress, encode
from headwater.backend.store.registry import load_datastores
from headwater.backend.store.row_keys import name_key
from headwater.backend.store.run_aggregate import decode_run_aggregate
from headwater_parsers.openlineage.dataset_reports import VERSION_MEMBER, DatasetReport, dataset_reports
from headwater_parsers.openlineage.event import join_event

_MAX_EVENTS = 20  # the latest of each run; a streaming run sends them without end


class RunReport(Struct, omit_defaults=True):
    """What one run reported, by asset id."""

    rows: dict[int, int] = {}
    read_versions: dict[int, str] = {}
    written_versions: dict[int, str] = {}


async def reported_versions(db: DbConnection, runs: Mapping[bytes, Sequence[bytes]]) -> dict[bytes, RunReport]:
    """Return the versions in each run's contents, which are given oldest first. The reports have no `rows`."""
    by_content = {
        content: list(dataset_reports(orjson.loads(body)))
        async for content, body in contents.stream(db, {content for hashes in runs.values() for content in hashes})
        if VERSION_MEMBER in body
    }
    return await _by_asset(db, {key: [by_content.get(content, []) for content in runs[key]] for key in runs})


async def reported_rows(db: DbConnection, runs: Collection[bytes]) -> dict[bytes, dict[int, int]]:
    """Return how many rows each of these runs wrote to each asset. Only its events say so."""
    events = await queries.runs.latest_events(db, runs=runs, limit=_MAX_EVENTS)
    bodies = await contents.fetch(db, (event["content"] for event in events))
    reports: dict[bytes, list[list[DatasetReport]]] = {}
    for key, content, envelope in events:
        reports.setdefault(key, []).append(list(dataset_reports(join_event(bodies[content], decompress(envelope)))))
    return {key: report.rows for key, report in (await _by_asset(db, reports)).items()}


async def reports_to_keep(db: DbConnection, runs: Collection[bytes]) -> dict[bytes, bytes]:
    """Return the encoded report of each of these runs that has more to it than the total of its rows."""
    rows = await queries.prune.writing_runs(db, keys=runs)
    reports = await reported_versions(
        db, {row["key"]: decode_run_aggregate(row["aggregate"]).content_hashes() for row in rows}
    )
    for key, counts in (await reported_rows(db, [row["key"] for row in rows if row["has_several_counts"]])).items():
        reports.setdefault(key, RunReport()).rows = counts
    return {key: encode(report) for key, report in reports.items()}


async def decode_reports(db: DbConnection, encoded: Sequence[bytes | None]) -> list[RunReport]:
    """Reverse `reports_to_keep`, with the ids that the assets have today."""
    reports = [astuple(msgspec.msgpack.decode(one, type=RunReport) if one else RunReport()) for one in encoded]
    ids = {asset for report in reports for by_asset in report for asset in by_asset}
    today = {row[0]: row[1] for row in await queries.assets.resolve_ids(db, ids=ids)}
    return [
        RunReport(
            *({today[asset]: value for asset, value in by_asset.items() if asset in today} for by_asset in report)
        )
        for report in reports
    ]


async def _by_asset(db: DbConnection, runs: Mapping[bytes, list[list[DatasetReport]]]) -> dict[bytes, RunReport]:
    """Merge the reports of each run's events. A later event replaces what an earlier one said about an asset."""
    names = {name for events in runs.values() for reports in events for report in reports for name in report.names}
    if not names:
        return {}
    folding = (await load_datastores(db)).folding
    keys = {name: name_key(folding.dataset(name)) for name in names}
    assets = {row["hash"]: row["asset"] for row in await queries.assets.with_names(db, hashes=keys.values())}
    merged: dict[bytes, RunReport] = {}
    for key, events in runs.items():
        for reports in filter(None, events):
            run, rows = merged.setdefault(key, RunReport()), dict[int, int]()
            for report in reports:
                if (asset := next(filter(None, (assets.get(keys[name]) for name in report.names)), None)) is None:
                    continue
                if report.rows is not None:  # Several folders of one asset add up.
                    rows[asset] = rows.get(asset, 0) + report.rows
                if report.version is not None:
                    (run.written_versions if report.is_output else run.read_versions)[asset] = report.version
            run.rows |= rows
    return merged
