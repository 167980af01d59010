"""Merge a request's statements into the stored ones, giving each new statement its key and its position."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count

from msgspec.structs import replace

from headwater.backend.ingest.statement_copies import MAX_DURATION, SameIdStatements, merge_copies
from headwater.backend.ingest.statement_order import find_repeats, merge_orders
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.queries.statements import StatementPlace, StatementRow
from headwater.backend.store.row_keys import later_statement_key

# A session and a time. None stands for the statements that state no time, which are dated when they arrive.
_Instant = tuple[bytes, datetime | None]
_MAX_POSITION = 2**63 - 1
_END_OF_TIME = datetime.max.replace(tzinfo=UTC)


class StatementMerger:
    """`stored` has the stored statements that a request may repeat, and `merged` has them and the new ones.

    With `of_copies`, it works on the sending key's own copies in place of the statements.
    """

    def __init__(
        self, db: DbConnection, pruned_before: datetime | None, api_key: int, *, of_copies: bool = False
    ) -> None:
        self._db, self._pruned_before, self._api_key, self._of_copies = db, pruned_before, api_key, of_copies
        self._get_as_sent = queries.statement_copies.get_as_sent if of_copies else queries.statements.get_as_sent
        self._get_places = queries.statement_copies.get_places if of_copies else queries.statements.get_places
        self.shared: set[bytes] = set()  # the statements that it has read which another key sent, or which have copies
        self.destinations: list[tuple[StatementRow, bytes]] = []  # each row as it was sent, with its statement's key
        self._places: dict[_Instant, list[StatementPlace]] = {}
        self.stored: dict[bytes, StatementRow] = {}
        self.merged: dict[bytes, StatementRow] = {}
        self._keys_by_first: dict[bytes, list[bytes]] = {}
        self._same_id: dict[bytes, SameIdStatements] = {}  # by first key, and only once an id is seen again
        self._keys_by_position: dict[tuple[bytes, int], bytes] = {}  # by first key and position
        self._without_position: dict[bytes, list[bytes]] = {}  # by first key: the stored ones that none has claimed
        self._ordered_sessions: set[bytes] = set()  # those in which the order of statements can affect lineage

    async def merge(self, rows: Sequence[StatementRow]) -> None:
        """Merge rows whose keys come from their ids or, if they have none, from their texts."""
        await self._load_copies(rows)
        unplaced: dict[_Instant, list[StatementRow]] = {}
        for row in rows:
            if instant := _instant_of(row):
                unplaced.setdefault(instant, []).append(row)
            elif row.query_id or row.session not in self._ordered_sessions:
                self._add(row)
            else:
                self._keys_by_position[row.key, row.position] = self._add(row, self._copy_at_position(row))
        places = self._places = await self._load_places(unplaced)
        for instant, sent in unplaced.items():
            if stored := places.get(instant):
                await self._place(stored, self._add_in_order(stored, sent), sent[0])
            elif len(sent) == 1:
                self._add(sent[0])
            else:  # they keep the request's positions
                self._add_in_order((), sent)

    def overlap(self, rows: Sequence[StatementRow]) -> tuple[list[StatementRow], set[bytes]]:
        """After `merge`, return the rows that overlap another key's history, and the stored statements around them.

        A row overlaps if it repeats a shared statement, or has to be put in order among such rows or statements.
        """
        keys = dict(self.destinations)
        rows = [row for row in rows if row in keys]  # the others were dropped
        instants = {_instant_of(row) for row in rows if keys[row] in self.shared}
        instants |= {at for at, places in self._places.items() if any(place.key in self.shared for place in places)}
        instants.discard(None)
        statements = self.shared | {keys[row] for row in rows if _instant_of(row) in instants}
        overlapping = [row for row in rows if keys[row] in statements]
        identities = {row.key for row in overlapping}
        affected = {key for key, row in self.stored.items() if row.identity in identities}
        return overlapping, affected.union(place.key for at in instants if at for place in self._places.get(at, ()))

    async def _load_copies(self, rows: Sequence[StatementRow]) -> None:
        times = [row.time for row in rows]
        are_dated = bool(rows) and all(row.time_stated for row in rows)
        for found in await self._get_as_sent(
            self._db,
            keys=sorted({row.key for row in rows}),  # Postgres would otherwise sort them for each index of each month
            api_key=self._api_key,
            since=min(times) - 2 * MAX_DURATION if are_dated else None,
            until=max(times) + 2 * MAX_DURATION if are_dated else None,
        ):
            row = self._remember(found)
            self._keys_by_first.setdefault(row.identity, []).append(row.key)
            self._keys_by_position[row.identity, row.position] = row.key
            if not row.position_stated:
                self._without_position.setdefault(row.identity, []).append(row.key)
        self._ordered_sessions = {row.session for row in rows if row.has_session_ddl or row.transaction_role}
        undecided = {row.session for row in rows if not row.query_id and row.has_session} - self._ordered_sessions
        self._ordered_sessions.update(await queries.statements.ordered_sessions(self._db, sessions=undecided))

    def _remember(self, found: Row) -> StatementRow:
        *columns, is_shared = found
        row = self.stored[found["key"]] = self.merged[found["key"]] = StatementRow(*columns)
        if is_shared:
            self.shared.add(row.key)
        return row

    async def _load_places(self, unplaced: dict[_Instant, list[StatementRow]]) -> dict[_Instant, list[StatementPlace]]:
        instants, periods = await self._without_empty(list(unplaced)), []
        for session, time in instants:
            if time:
                periods.append((session, time, time))
            else:
                sent = unplaced[session, time]
                copies = (copy for key in {row.key for row in sent} for copy in self._copies(key))
                since = min((copy.time for copy in copies if not copy.time_stated), default=sent[0].time)
                periods.append((session, since, _END_OF_TIME))
        places: dict[_Instant, list[StatementPlace]] = {}
        for number, *place, is_shared in await self._get_places(self._db, periods=periods, api_key=self._api_key):
            if is_shared:
                self.shared.add(place[0])
            places.setdefault(instants[number - 1], []).append(StatementPlace(*place))
        return places

    async def _without_empty(self, instants: list[_Instant]) -> list[_Instant]:
        """Leave out the instants of sessions that have nothing stored in the request's period, as most have not."""
        if self._of_copies or not (times := [time for _, time in instants if time]):
            return instants
        sessions = {session for session, _ in instants}
        stored = set(
            await queries.statements.sessions_in_period(self._db, sessions=sessions, since=min(times), until=max(times))
        )
        return [(session, time) for session, time in instants if session in stored or not time]

    def _copies(self, first_key: bytes) -> Iterator[StatementRow]:
        """Yield the statements that have the same id or, if they have none, the same text."""
        return (self.merged[key] for key in self._keys_by_first.get(first_key, ()))

    def _copy_at_position(self, row: StatementRow) -> bytes | None:
        """Find the stored copy that has the row's position, or else the first that was sent without one."""
        unclaimed = self._without_position.get(row.key, [])
        key = self._keys_by_position.get((row.key, row.position)) or next(iter(unclaimed), None)
        if key in unclaimed:
            unclaimed.remove(key)
            self._keys_by_position.pop((row.key, self.stored[key].position), None)
        return key

    def _add(self, row: StatementRow, repeated: bytes | None = None) -> bytes:
        """Merge a row into its earlier copy or add it as new, and return its key.

        `repeated` is the copy of a row that neither its id nor its text identifies.
        """
        first_key, keys = row.key, self._keys_by_first.setdefault(row.key, [])
        if not (keys or repeated):
            keys.append(first_key)
            self.merged[first_key] = row
            self.destinations.append((row, first_key))
            return first_key
        if row.query_id and keys:
            if first_key not in self._same_id:
                self._same_id[first_key] = SameIdStatements(self._copies(first_key))
            repeated = copy.key if (copy := self._same_id[first_key].find_copy(row)) else None
        elif keys and row.session not in self._ordered_sessions:
            repeated = keys[0]
        earlier = self.merged[repeated] if repeated else None
        sent = row
        if earlier and self._is_pruned(earlier.time):
            return earlier.key
        if earlier:
            row = merge_copies(earlier, row.with_key(earlier.key, earlier.first_key))
        else:
            free = (later_statement_key(first_key, row.time, number) for number in count(len(keys)))
            row = row.with_key(next(key for key in free if key not in self.merged), first_key)
            keys.append(row.key)
        if same_id := self._same_id.get(first_key):
            same_id.put(row, replacing=earlier)
        self.merged[row.key] = row
        self.destinations.append((sent, row.key))
        return row.key

    def _add_in_order(self, places: Sequence[StatementPlace], sent: Sequence[StatementRow]) -> list[bytes]:
        """Add the statements of one session and time, and return their keys."""
        # A statement that directly follows itself is sent twice, unless it opens or closes a nested transaction.
        sent = [
            row
            for index, row in enumerate(sent)
            if not index or row.query_id or row.transaction_role == "begin" or row.key != sent[index - 1].key
        ]
        repeats = find_repeats(places, sent) if places and not all(row.query_id for row in sent) else {}
        return list(dict.fromkeys(self._add(row, repeats.get(index)) for index, row in enumerate(sent)))

    async def _place(self, places: Sequence[StatementPlace], keys: Sequence[bytes], first: StatementRow) -> None:
        """Give the statements of one session and time their positions among the stored ones."""
        stored = {place.key: place for place in places}
        instant = first.session, first.time
        keys = [key for key in keys if key in stored or (self.merged[key].session, self.merged[key].time) == instant]
        new = [key for key in keys if key not in stored]
        movable = {place.key for place in places if place.time == places[-1].time}
        order = merge_orders(list(stored), keys, movable)
        if order == [*stored, *new] or any(place.position_stated or self._is_pruned(place.time) for place in places):
            start = max((place.position + 1 for place in places if place.time == first.time), default=0)
            for position, key in enumerate(new, start):
                self.merged[key] = replace(self.merged[key], position=min(position, _MAX_POSITION))
            return
        for found in await self._get_as_sent(self._db, keys=stored.keys() - self.merged.keys(), api_key=self._api_key):
            if found["key"] not in self.merged:
                self._remember(found)
        time = max(first.time, places[-1].time)
        for position, key in reversed(list(enumerate(order))):
            row = self.merged[key]
            time = time if key not in stored else row.time  # an undated statement takes the time of the next one
            self.merged[key] = replace(row, position=position, time=time)

    def _is_pruned(self, time: datetime) -> bool:
        return self._pruned_before is not None and time < self._pruned_before


def _instant_of(row: StatementRow) -> _Instant | None:
    """Return the session and time within which a row has yet to be placed, or None if it needs no placing."""
    return (row.session, row.time if row.time_stated else None) if row.has_session and not row.position_stated else None
