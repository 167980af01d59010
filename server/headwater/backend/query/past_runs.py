"""Work out what a run looked like at a past time, before its later events had been sent."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import orjson

from headwater.backend.store import contents, queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.encoding import decompress, encode
from headwater.backend.store.registry import load_datastores
from headwater.backend.store.row_keys import name_key, run_key
from headwater.backend.store.run_aggregate import RunAggregate, decode_run_aggregate
from headwater_parsers.claims import Ref
from headwater_parsers.names import normalise
from headwater_parsers.openlineage.event import read_stored_header
from headwater_parsers.openlineage.folded_content import fold_contents
from headwater_parsers.openlineage.merged_content import merge_contents

RunColumns = Row | Mapping[str, Any]  # a row of `queries.runs.get` or `get_pruned`

# A streaming run sends events without end. Its stored aggregate already holds what is needed from most older ones.
_MAX_REPLAYED_EVENTS = 100


async def rewind_runs(db: DbConnection, rows: Iterable[Row]) -> list[RunColumns]:
    """Return the rows of `queries.runs.get` as they were at the connection's time. The runs must have begun by then."""
    rows = list(rows)
    under_way = {row["key"]: row for row in rows if db.as_of and row["last_at"] > db.as_of}
    if not (db.as_of and under_way):
        return list(rows)
    final = {key: decode_run_aggregate(row["aggregate"]) for key, row in under_way.items()}
    earlier = {key: _without_later_events(aggregate, db.as_of) for key, aggregate in final.items()}
    events = await queries.runs.latest_events(db, runs=under_way, limit=_MAX_REPLAYED_EVENTS)
    hashes = {content for aggregate in final.values() for content in aggregate.content_hashes()}
    bodies = await contents.fetch(db, hashes | {event["content"] for event in events})
    for key, content, envelope in events:
        earlier[key].add(read_stored_header(bodies[content], decompress(envelope)), content, content)
    rewound = {}
    for key, aggregate in earlier.items():
        then, now = ([bodies[content] for content in one.content_hashes()] for one in (aggregate, final[key]))
        rewound[key] = dict(under_way[key]) | await _datasets_named_by_then(db, under_way[key], then, now)
        rewound[key] |= {
            "state": aggregate.state,
            "last_at": aggregate.last_at,
            "started_at": aggregate.started_at,
            "ended_at": aggregate.terminal and aggregate.terminal[0],
            "parent": aggregate.parent and run_key(aggregate.parent),
            "rows": aggregate.rows and aggregate.rows[2],
            "error": aggregate.error and aggregate.error[1],
            "query_id": aggregate.query_id and aggregate.query_id[1],
            "aggregate": encode(aggregate),
        }
    return [rewound.get(row["key"], row) for row in rows]


def rewind_pruned_run(row: RunColumns, as_of: datetime | None) -> RunColumns:
    """Return a row of `queries.runs.get_pruned` as it was at a time. Only its start and its end are still known."""
    if as_of is None or row["last_at"] <= as_of:
        return row
    if row["ended_at"] and row["ended_at"] <= as_of:
        return dict(row) | {"last_at": row["ended_at"]}
    return dict(row) | {"state": "RUNNING", "last_at": row["started_at"], "ended_at": None, "rows": None}


def _without_later_events(run: RunAggregate, as_of: datetime) -> RunAggregate:
    def kept(value: Any) -> Any:
        return value if value and value[0] <= as_of else None

    return RunAggregate(
        first_at=run.first_at,
        last_at=run.first_at,
        started_at=run.started_at if run.started_at and run.started_at <= as_of else None,
        terminal=kept(run.terminal),
        contents={content[2]: content for content in run.contents.values() if kept(content)},
        latest_parent=kept(run.latest_parent),
        rows=kept(run.rows),
        error=kept(run.error),
        query_id=kept(run.query_id),
        dependencies=kept(run.dependencies),
    )


async def _datasets_named_by_then(
    db: DbConnection, run: Row, earlier_contents: list[bytes], all_contents: list[bytes]
) -> dict[str, list[int]]:
    """Return the run's inputs and outputs, without those that only its later events gave."""
    if set(all_contents) <= set(earlier_contents):
        return {}
    folding = (await load_datastores(db)).folding
    then, now = (
        merge_contents(fold_contents([orjson.loads(body) for body in bodies], folding))
        for bodies in (earlier_contents, all_contents)
    )
    if then.job.sql or then.job.lineage:  # these give the datasets without listing them
        return {}

    async def assets_of(refs: set[Ref]) -> set[int]:
        rows = await queries.assets.with_names(db, hashes=[name_key(normalise(ref)) for ref in refs])
        return {row["asset"] for row in rows}

    sides = {}
    for side in ("inputs", "outputs"):
        early, final = ({dataset.ref for dataset in getattr(merged, side)} for merged in (then, now))
        added = await assets_of(final - early) - await assets_of(early) if final - early else set()
        sides[side] = [asset for asset in run[side] if early and asset not in added]
    return sides
