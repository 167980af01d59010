"""Count the plain reads of query history in daily totals, each read once.

A read's *pattern* is its tables and columns, its user and its defaults. Its *receipt* is a hash by which it is
recognised if it is sent again. Each datastore and key has its own receipts and totals, so that a purge of one leaves
the others', but only the first copy of a read counts.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import astuple, replace

from headwater.backend.ingest.read_defaults import SessionDefaults
from headwater.backend.ingest.statement_storage import HistorySource
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import digest_int64, encode
from headwater.backend.store.queries.reads import ReadPatternRow, ReadReceiptRow, ReadTableRow, ReadTargetRow
from headwater.backend.store.row_keys import name_key
from headwater.backend.store.tasks import STEP_SIZE, ReadTargetsArrived, enqueue
from headwater_parsers.reads import candidate_tables, decode_table_reads, is_full_name
from headwater_parsers.sql.script import Defaults

_MAX_CACHED_TARGETS = 32_768


class ReadPattern(Struct, frozen=True, gc=False, cache_hash=True):
    """What the reads in one total share, apart from their sender."""

    tables: bytes  # as in `ReadShape`
    user: str | None
    is_test: bool
    database: str | None  # as reported
    schema: str | None
    changed_defaults: Defaults | None = None  # those in force, if the session has changed them


class PlainRead(Struct, frozen=True, gc=False):
    """One read of a request. The last three are as in `read_receipt`."""

    key: int
    pattern: ReadPattern
    day: date
    reads: int
    session: int | None
    time: datetime | None
    position: int | None


async def count_reads(db: DbConnection, source: HistorySource, reads: Sequence[PlainRead]) -> int:
    """Add the reads that their sender has not sent before, and return how many of them nobody had.

    The caller holds the namespace's lock, and has stored the request's other statements.
    """
    if not reads:
        return 0
    await queries.work_queue.prefer_index_plans(db)
    sender, by_key = _sender_id(source), {read.key: read for read in reversed(reads)}
    originals: dict[int, int] = {}
    # In order of key, the receipts are found and added in one pass over their index.
    for key, other, original in await queries.reads.get_receipts(db, keys=sorted(by_key)):
        originals[key] = original or other
        if other == sender:
            del by_key[key]
    new = await _with_session_defaults(db, source.namespace, [by_key[key] for key in sorted(by_key)])
    ids = _pattern_ids(source, new)
    receipts = [
        ReadReceiptRow(r.key, ids[r.pattern], originals.get(r.key, 0), r.day, r.reads, r.session, r.time, r.position)
        for r in new
    ]
    await queries.reads.add(db, receipts=receipts)
    await _change_totals(db, source, ids, receipts)
    return sum(receipt.reads for receipt in receipts if not receipt.original)


async def recount_later_reads(db: DbConnection, namespace: str, sessions: Iterable[tuple[int, datetime]]) -> None:
    """Move the stored reads whose tables have changed, because a statement such as USE arrived after them."""
    receipts = [ReadReceiptRow(*row) for row in await queries.reads.later_receipts(db, sessions=sessions)]
    rows = await queries.reads.get_patterns(db, ids={receipt.pattern for receipt in receipts})
    stored = {row["id"]: ReadPatternRow(*row) for row in rows}
    by_source: dict[HistorySource, list[tuple[ReadReceiptRow, PlainRead]]] = {}
    for receipt in receipts:
        row = stored[receipt.pattern]
        pattern = ReadPattern(row.tables, row.username, row.is_test, row.database, row.schema)
        source = HistorySource(namespace, row.datastore, row.api_key)
        by_source.setdefault(source, []).append((receipt, PlainRead(receipt.key, pattern, *astuple(receipt)[3:])))
    for source, pairs in by_source.items():
        reads = await _with_session_defaults(db, namespace, [read for _, read in pairs])
        ids = _pattern_ids(source, reads)
        moved = [
            (old, new) for (old, _), read in zip(pairs, reads, strict=True) if (new := ids[read.pattern]) != old.pattern
        ]
        await queries.reads.move_receipts(db, moves=((old.key, old.pattern, new) for old, new in moved))
        removed = [replace(old, reads=-old.reads) for old, _ in moved]
        await _change_totals(db, source, ids, [*removed, *(replace(old, pattern=new) for old, new in moved)])
        await queries.reads.delete_empty_totals(db, patterns={old.pattern for old in removed})
        await queries.reads.correct_targets(db, patterns={old.pattern for old in removed})


async def erase_reads(db: DbConnection, histories: Sequence[tuple[str, str]] = (), api_keys: Sequence[int] = ()) -> int:
    """Erase the reads of some keys, or of pairs of a namespace and a datastore. Returns how many no longer count."""
    senders = [
        sender
        for sender, namespace, datastore, api_key in await queries.reads.list_senders(db)
        if api_key in api_keys or (namespace, datastore) in histories
    ]
    if not senders:
        return 0
    before: int = await queries.reads.count_reads(db)
    await queries.reads.delete_senders(db, senders=senders)
    await queries.reads.count_copies(db, senders=senders)
    await queries.reads.delete_unused(db)
    await queries.reads.correct_all_targets(db)
    after: int = await queries.reads.count_reads(db)
    return before - after


def _sender_id(source: HistorySource) -> int:
    return digest_int64(encode((source.namespace, source.datastore, source.api_key)))


async def _with_session_defaults(db: DbConnection, namespace: str, reads: list[PlainRead]) -> list[PlainRead]:
    sessions = await SessionDefaults.load(db, namespace, ((r.session, r.time) for r in reads if r.session and r.time))

    def with_defaults(read: PlainRead) -> PlainRead:
        pattern, session, time, position = read.pattern, read.session, read.time, read.position
        if (
            session
            and time
            and (changed := sessions.at(session, (time, position or 0), pattern.database, pattern.schema))
        ):
            return replace(read, pattern=replace(pattern, changed_defaults=changed))
        return read

    return list(map(with_defaults, reads)) if sessions.have_changes else reads


def _pattern_ids(source: HistorySource, reads: Iterable[PlainRead]) -> dict[ReadPattern, int]:
    sender = _sender_id(source)
    return {pattern: digest_int64(encode((sender, *astuple(pattern)))) for pattern in {read.pattern for read in reads}}


async def _change_totals(
    db: DbConnection, source: HistorySource, ids: Mapping[ReadPattern, int], receipts: Iterable[ReadReceiptRow]
) -> None:
    """Add receipts to their totals. Only a pattern's first reads of a day can change anything else."""
    totals = defaultdict[tuple[int, date, int], int](int)
    for receipt in receipts:
        totals[receipt.pattern, receipt.day, receipt.original] += receipt.reads
    firsts = await queries.reads.add_to_totals(db, totals=[(*total, reads) for total, reads in totals.items()])
    patterns = {id: pattern for pattern, id in ids.items()}
    await _store_patterns(db, source, {id: patterns[id] for id, _ in firsts})
    last_days: dict[int, date] = {}
    for id, day in firsts:
        for target in () if patterns[id].is_test else _target_ids(patterns[id], source.namespace):
            last_days[target] = max(day, last_days.get(target, day))
    await queries.reads.advance_targets(db, targets=last_days.items())
    days = {day for _, day in firsts}
    await queries.reads.add_days(db, datastore=source.datastore, sender=_sender_id(source), days=days)


async def _store_patterns(db: DbConnection, source: HistorySource, patterns: Mapping[int, ReadPattern]) -> None:
    """Store those of these patterns that are new, and have the writer find the assets of their new names."""
    sender = _sender_id(source)
    existing = set(await queries.reads.existing_patterns(db, ids=patterns))
    rows, tables, targets = [], [], set[ReadTargetRow]()
    for id, pattern in patterns.items():
        if id not in existing:
            origin = source.namespace, source.datastore, pattern.user, pattern.database, pattern.schema
            rows.append(ReadPatternRow(id, sender, source.api_key, pattern.is_test, *origin, pattern.tables))
            for table in decode_table_reads(pattern.tables):
                candidates = _target(table.name, source.namespace, _defaults(pattern))
                targets.update(candidates)
                tables.append(ReadTableRow(id, candidates[0].id, table.all_columns, table.columns))
    await queries.reads.add(db, patterns=rows, tables=tables)
    added = list(set(await queries.reads.add_targets(db, targets=targets)))
    for start in range(0, len(added), STEP_SIZE):
        await enqueue(db, ReadTargetsArrived(step := added[start : start + STEP_SIZE]), len(step))


def _defaults(pattern: ReadPattern) -> Defaults:
    return pattern.changed_defaults or Defaults(pattern.database, pattern.schema)


@lru_cache(maxsize=_MAX_CACHED_TARGETS)
def _target(name: tuple[str, ...], namespace: str, defaults: Defaults) -> tuple[ReadTargetRow, ...]:
    refs = candidate_tables(name, namespace, defaults)
    last_part = name[-1].lower() if name[-1].endswith("*") or not is_full_name(name, namespace) else None
    id = digest_int64(encode((namespace, refs, last_part)))
    rows = (ReadTargetRow(id, rank, ref.namespace, ref.name, name_key(ref), last_part) for rank, ref in enumerate(refs))
    return tuple(rows) or (ReadTargetRow(id, 0, namespace, None, None, last_part),)


@lru_cache(maxsize=_MAX_CACHED_TARGETS)
def _target_ids(pattern: ReadPattern, namespace: str) -> tuple[int, ...]:
    defaults = _defaults(pattern)
    return tuple(_target(table.name, namespace, defaults)[0].id for table in decode_table_reads(pattern.tables))
