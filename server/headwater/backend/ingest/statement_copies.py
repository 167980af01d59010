"""Tell a statement that is sent again from a new one, and merge the copies of one statement."""

import re
from collections.abc import Iterable
from datetime import timedelta

from msgspec.structs import replace

from headwater.backend.store.encoding import decompress, encode
from headwater.backend.store.queries.statements import StatementRow
from headwater.backend.store.row_keys import text_hash
from headwater_parsers.history import StatementMetadata, decode_statement_metadata

# How far apart two copies of a statement can be dated. Two exports may give its start and its end. A warehouse's own
# lineage, and an error in a log, are dated when the statement ended, which can be much later.
_TIME_TOLERANCE = timedelta(minutes=30)
MAX_DURATION = timedelta(hours=12)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class SameIdStatements:
    """The statements that have one query id. A sender may give every statement the same id, so they are indexed."""

    def __init__(self, rows: Iterable[StatementRow]) -> None:
        # By whole text, and then by the period that the time is in. None stands for a row that lacks one.
        self._rows: dict[int | None, dict[int | None, dict[bytes, StatementRow]]] = {}
        for row in rows:
            self.put(row)

    def put(self, row: StatementRow, replacing: StatementRow | None = None) -> None:
        """Add a statement, or replace one with a fuller copy."""
        if replacing:
            del self._rows[_whole_text(replacing)][_period(replacing)][replacing.key]
        self._rows.setdefault(_whole_text(row), {}).setdefault(_period(row), {})[row.key] = row

    def find_copy(self, row: StatementRow) -> StatementRow | None:
        """Find the statement that is nearest in time among those that a row can be a copy of."""
        text, period = _whole_text(row), _period(row)
        candidates = [
            other
            for by_period in (
                [self._rows.get(key, {}) for key in (text, None)] if text is not None else self._rows.values()
            )
            for key in (by_period if period is None else (None, period - 1, period, period + 1))
            for other in by_period.get(key, {}).values()
        ]
        candidates.sort(key=lambda other: (abs(other.time - row.time), other.key))
        return next((other for other in candidates if _may_be_copies(row, other)), None)


def _whole_text(row: StatementRow) -> int | None:
    return _text(row) if row.sql and not _metadata(row).gap else None


def _period(row: StatementRow) -> int | None:
    """Number the row's time so that the numbers of two copies differ by at most one. None matches any time."""
    is_limited = row.time_stated and not _UUID.fullmatch(row.query_id or "")
    return int(row.time.timestamp() // MAX_DURATION.total_seconds()) if is_limited else None


def _may_be_copies(first: StatementRow, second: StatementRow) -> bool:
    if (first.time, first.session) == (second.time, second.session) and _text(first) == _text(second):
        return True
    gaps = [(gap := _metadata(row).gap) and gap.cause for row in (first, second)]
    are_comparable = first.sql and second.sql and gaps[0] == gaps[1]
    if are_comparable and _text(first) != _text(second):
        return False
    if _UUID.fullmatch(first.query_id or ""):  # a warehouse that makes such ids never reuses one
        return True
    have_sessions = first.has_session and second.has_session
    if have_sessions and first.session != second.session:
        return False
    may_be_dated_at_end = not are_comparable or (have_sessions and first.failed != second.failed)
    tolerance = MAX_DURATION if may_be_dated_at_end else _TIME_TOLERANCE
    return not (first.time_stated and second.time_stated) or abs(first.time - second.time) < tolerance


def merge_copies(first: StatementRow, second: StatementRow) -> StatementRow:
    """Merge two copies of a statement. A later copy can add its failure, the warehouse's lineage, or its full text."""
    if first == second:
        return first
    copies = [(row, _metadata(row)) for row in (first, second)]
    fullest, its_metadata = max(copies, key=lambda copy: _fullness(*copy))
    metadata = replace(
        its_metadata,
        destination=max(metadata.destination or "" for _, metadata in copies) or None,
        reported=max(
            (metadata.reported for _, metadata in copies), key=lambda flows: (len(text := encode(flows)), text)
        ),
        locations=tuple(sorted({location for _, metadata in copies for location in metadata.locations})),
    )
    is_in_place = (fullest.session, fullest.time) == (first.session, first.time)
    placed = first if is_in_place else fullest
    if second.position_stated and not placed.position_stated and second.position != placed.position:
        placed = second
    return replace(
        fullest,
        position=placed.position,
        position_stated=placed.position_stated,
        failed=first.failed or second.failed,
        writes=first.writes or second.writes,
        metadata=None if metadata == StatementMetadata() else encode(metadata),
        ran_by=max(first.ran_by or "", second.ran_by or "", key=lambda text: (len(text), text)) or None,
    )


def _fullness(row: StatementRow, metadata: StatementMetadata) -> tuple[float, ...]:
    """Rank a copy by how much it says. Of two that say as much, the earlier is nearer to the statement's start."""
    return bool(row.sql), not metadata.gap, row.has_session, row.time_stated, -row.time.timestamp()


def _metadata(row: StatementRow) -> StatementMetadata:
    return decode_statement_metadata(row.metadata) if row.metadata else StatementMetadata()


def _text(row: StatementRow) -> int:
    """Return a hash of the text as it was sent, with its values."""
    return text_hash(decompress(row.sql)) if row.text_hash is None else row.text_hash
