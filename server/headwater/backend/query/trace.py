"""Trace a figure back to its sources, with the evidence and the runs that an auditor asks for."""

from datetime import datetime

from msgspec import Struct

from headwater.backend.query.assets import assets_by_id, details_by_id
from headwater.backend.query.evidence import connection_in_full
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.gaps import MAX_GAPS, gaps_of_assets
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.incoming_evidence import Pair, connection_id
from headwater.backend.query.lookup import check_field
from headwater.backend.query.runs import last_writes
from headwater.backend.query.walk import AssetLimit, Walk, WalkRules, followed_connections, followed_field_names
from headwater.backend.store.database import DbConnection
from headwater.model.answers import Trace, TraceEvidence

# Evidence is read one connection at a time, so the response includes it only for the nearest connections.
_MAX_EXPLAINED_CONNECTIONS = 200
_MAX_EVIDENCE_PER_CONNECTION = 10
_MAX_SQL_CHARACTERS = 8 * 2**20


class TraceQuery(Struct, frozen=True):
    """The options of a trace. Without `field`, the whole asset is traced."""

    field: str | None = None
    as_of: datetime | None = None
    filters: bool = False  # also follow the fields that only filter, join, group or sort
    evidence: bool = False  # include each connection's evidence
    limit: AssetLimit = 5000


async def trace_of(db: DbConnection, start: int, query: TraceQuery) -> Trace:
    """Return everything upstream of an asset, or of one of its fields."""
    graph_view = GraphView(db, EvidenceFilter(query.as_of), fields=True)
    field, field_known = query.field or None, True
    walk = Walk(graph_view, "upstream", [start], [field] if field else (), WalkRules(filters=query.filters))
    await walk.run(query.limit)
    if field:
        field_known = field.lower() in followed_field_names([walk], start) or await check_field(db, start, field)
        names = [column.name for column in (await details_by_id(db, [start]))[start].fields]
        field = field if field in names else next((name for name in names if name.lower() == field.lower()), field)
    runs = await last_writes(db, walk.paths, completed=True)
    gaps = await gaps_of_assets(db, walk.paths, MAX_GAPS + 1)
    connections = followed_connections([walk]) if field else await graph_view.describe(walk.pairs)
    crossed = walk.followed_fields if field else walk.pairs
    pairs = [pair for pair in crossed if query.evidence and pair in graph_view.connections]
    evidence, evidence_truncated = await _read_evidence(db, pairs, graph_view.evidence_filter)
    return Trace(
        assets=list((await assets_by_id(db, walk.paths)).values()),
        connections=connections,
        truncated=walk.truncated,
        asset=str(start),
        field=field,
        field_known=field_known,
        as_of=query.as_of,
        gaps=gaps[:MAX_GAPS],
        gaps_truncated=len(gaps) > MAX_GAPS,
        runs=list({runs[asset].id: runs[asset] for asset in walk.paths if asset in runs}.values()),
        written_by={str(asset): run.id for asset, run in runs.items()},
        evidence=evidence,
        evidence_truncated=evidence_truncated,
    )


async def _read_evidence(
    db: DbConnection, pairs: list[Pair], evidence_filter: EvidenceFilter
) -> tuple[list[TraceEvidence], bool]:
    """Return the evidence for these connections, and whether any was left out."""
    evidence: list[TraceEvidence] = []
    sql_length, truncated = 0, False
    for count, pair in enumerate(pairs):
        if count == _MAX_EXPLAINED_CONNECTIONS or sql_length > _MAX_SQL_CHARACTERS:
            return evidence, True
        connection = await connection_in_full(db, pair, evidence_filter)
        counted = [item for item in connection.evidence if not item.retired_at]
        truncated |= connection.evidence_truncated or len(counted) > _MAX_EVIDENCE_PER_CONNECTION
        for item in counted[:_MAX_EVIDENCE_PER_CONNECTION]:
            sql = item.sql or ";\n".join(statement.sql.strip().rstrip(";") for statement in item.statements) or None
            user = next((statement.user for statement in item.statements if statement.user), None)
            evidence.append(
                TraceEvidence(
                    connection=connection_id(pair),
                    source=item.source,
                    first_seen=item.first_seen,
                    last_seen=item.last_seen,
                    count=item.count,
                    stale=item.stale,
                    sql=sql,
                    user=user,
                    note=item.note,
                    ran_by=item.ran_by,
                )
            )
            sql_length += len(sql or "")
    return evidence, truncated
