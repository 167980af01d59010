"""Explain why a connection exists, with each source's runs, statements, definitions and notes."""

from datetime import datetime, timedelta
from functools import partial
from itertools import islice

import orjson
from msgspec import Struct
from msgspec.structs import astuple

from headwater.backend.query.connections import connection_not_found
from headwater.backend.query.evidence_reader import EvidenceFilter, EvidenceReader
from headwater.backend.query.field_connections import DatedEvidence, split_off_rows
from headwater.backend.query.incoming_evidence import Pair
from headwater.backend.query.runs import ran_by_of, runs_by_key, statement_from_row
from headwater.backend.store import contents, queries
from headwater.backend.store.contents import decode_entry
from headwater.backend.store.database import DbConnection
from headwater.backend.store.input_refs import EntryInput, RunInput, StatementsInput, decode_input_ref
from headwater.model.documents import Connection, FieldConnection, Run, Source, StoredStatement
from headwater_parsers.claims import Ref
from headwater_parsers.entries import AssetEntry, ConnectionEntry, DefinitionEntry, EventEntry, RoutineEntry
from headwater_parsers.inputs import RanBy
from headwater_parsers.openlineage.merged_content import merge_contents

_MAX_EVIDENCE_ITEMS = 100
_MAX_RUNS = 5
_MAX_STATEMENTS = 50


class Evidence(Struct, kw_only=True):
    """One source's support for a connection. Repeats of the same run, statement or entry are counted together."""

    source: Source
    job: Ref | None
    first_seen: datetime
    last_seen: datetime
    retired_at: datetime | None  # null while the evidence is live
    count: int  # how many times it was seen, including pruned repeats
    confirmed: bool  # as in `Connection`, as are `inferred` and `stale`
    inferred: bool
    stale: bool
    fields: list[FieldConnection]
    runs: list[Run]  # the latest few
    statements: list[StoredStatement]  # from query history: the earliest example, or the latest if constants differ
    sql: str | None = None  # the SQL of the run or of the definition
    note: str | None = None  # the note on a manual connection
    ran_by: list[RanBy] = []  # what ran its latest few repeats in query history, newest first


class ConnectionInFull(Connection, frozen=True, kw_only=True):
    """A connection with its evidence."""

    evidence: list[Evidence]  # live before retired, and then newest first
    evidence_truncated: bool


async def connection_in_full(db: DbConnection, pair: Pair, evidence_filter: EvidenceFilter) -> ConnectionInFull:
    """Return a connection with its evidence, or raise `NotFound` if no evidence passes the filter."""
    reader = await EvidenceReader.read(db, [pair], evidence_filter, fields=True)
    if (connection := (await reader.connections([pair])).get(pair)) is None:
        raise connection_not_found(f"{pair[0]}-{pair[1]}")
    as_of = evidence_filter.as_of
    by_template = (await reader.for_each([pair], partial(_summarise_evidence, reader)))[pair]
    evidence = dict(islice(by_template.items(), _MAX_EVIDENCE_ITEMS))
    for row in await queries.evidence.details(db, ids=evidence, max_occurrences=_MAX_RUNS, as_of=as_of):
        item = evidence[row["id"]]
        item.count, item.retired_at = row["count"], row["retired_at"]
        await _add_input_details(db.at(as_of), item, row["input_ref"], row["latest"])
    return ConnectionInFull(
        *astuple(connection), evidence=list(evidence.values()), evidence_truncated=len(by_template) > len(evidence)
    )


def _summarise_evidence(reader: EvidenceReader, pair: Pair) -> dict[int, Evidence]:
    """Describe each template's evidence, live or retired, apart from its count and its input."""
    all_evidence = reader.evidence(pair)
    by_template: dict[int, list[DatedEvidence]] = {}
    for dated in sorted(all_evidence, key=_display_order, reverse=True):
        by_template.setdefault(dated.template["id"], []).append(dated)
    return {
        template: Evidence(
            source=items[0].source,
            job=None if row["namespace"] is None else Ref(row["namespace"], row["name"]),
            first_seen=row["first_seen"],
            last_seen=row["last_seen"],
            retired_at=None,
            count=0,
            confirmed=items[0].confirmed,
            inferred=all(dated.inferred for dated in items),
            stale=all(dated.stale for dated in items),
            fields=split_off_rows(reader.field_connections(pair, items, all_evidence))[0],
            runs=[],
            statements=[],
        )
        for template, items in by_template.items()
        for row in [items[0].template]
    }


def _display_order(dated: DatedEvidence) -> tuple[bool, datetime, str, datetime, bool]:
    row = dated.template
    return row["live"], row["last_seen"], row["name"], row["first_seen"], dated.confirmed


async def _add_input_details(
    db: DbConnection, evidence: Evidence, input_ref: bytes, latest_occurrences: list[bytes]
) -> None:
    """Fill in the runs, statements, SQL or note from the input that the template was derived from."""
    match decode_input_ref(input_ref):
        case RunInput(run_contents, children):
            evidence.runs = list((await runs_by_key(db, latest_occurrences)).values())
            bodies = await contents.fetch(db, (*run_contents, *children[:_MAX_STATEMENTS]))
            texts = [
                _sql_of([bodies[key] for key in run_contents]),
                *(_sql_of([bodies[key]]) for key in children[:_MAX_STATEMENTS]),
            ]
            evidence.sql = ";\n".join(text.strip().rstrip(";") for text in texts if text) or None
        case StatementsInput(keys):
            rows = {
                row["key"]: row
                for row in await queries.statements.get(db, keys={*keys[:_MAX_STATEMENTS], *latest_occurrences})
            }
            evidence.statements = [statement_from_row(rows[key]) for key in keys[:_MAX_STATEMENTS]]
            # The example adds what only a later statement of its group says, unless it is older than those repeats.
            latest = [*latest_occurrences, *(keys if keys[0] in latest_occurrences else ())]
            evidence.ran_by = list(dict.fromkeys(one for key in latest if key in rows for one in ran_by_of(rows[key])))
            ids = {row["query_id"] for row in rows.values() if row["query_id"]}
            # Producers give a BigQuery job's id without its project.
            reporting_runs = await queries.runs.by_query_id(
                db, query_ids=ids | {query_id.rpartition(":")[2] for query_id in ids}
            )
            runs = await runs_by_key(db, (row["key"] for row in reporting_runs[:_MAX_EVIDENCE_ITEMS]))
            # A warehouse may use a query id again, so prefer the runs from about the same time as the statements.
            nearby = [
                run
                for run in runs.values()
                if (time := run.started_at or run.ended_at)
                and any(abs(time - row["time"]) < timedelta(days=1) for row in rows.values())
            ]
            evidence.runs = (nearby or list(runs.values()))[:_MAX_RUNS]
        case EntryInput(key):
            match decode_entry((await contents.fetch(db, [key]))[key]):
                case DefinitionEntry(sql=sql) | RoutineEntry(sql=sql):
                    evidence.sql = sql
                case AssetEntry(asset):
                    evidence.sql = (
                        asset.definition or ";\n".join(reading.sql for reading in asset.readings if reading.sql) or None
                    )
                case ConnectionEntry(note=note):
                    evidence.note = note
                case EventEntry(content):
                    evidence.sql = _sql_of([content])


def _sql_of(bodies: list[bytes]) -> str | None:
    facet = merge_contents(map(orjson.loads, bodies)).job.sql
    return facet.query if facet else None
