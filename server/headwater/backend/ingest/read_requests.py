"""Reduce the plain reads of one request to what is counted, before the request takes any lock."""

from datetime import date, datetime
from string import whitespace

from headwater.backend.ingest.read_defaults import reported_defaults
from headwater.backend.ingest.reads import PlainRead, ReadPattern
from headwater.backend.store.encoding import digest_int64, digest_of, encode
from headwater.backend.store.row_keys import STATE_CHANGE, read_key, session_table_hash
from headwater.model.datastores import RegisteredDatastore
from headwater_parsers.inputs import Statement
from headwater_parsers.platforms import platform_of
from headwater_parsers.reads import shape_of_read
from headwater_parsers.sql.lexical import StatementSummary, dbt_node
from headwater_parsers.sql.lexical.states import SessionState, state_after

_SPACES = whitespace.encode()


class RequestReads:
    """The plain reads of one request."""

    def __init__(self, datastore: RegisteredDatastore, now: datetime) -> None:
        self._namespace, self._readers, self._now = datastore.namespaces[0], datastore.history.readers, now
        self._datastore = datastore
        self._counts_user: dict[str | None, bool] = {}
        self._reads: list[PlainRead] = []

    def add(
        self,
        statement: Statement,
        sql: str,
        summary: StatementSummary,
        time: datetime | None,
        index: int,
        query_id: str | None,
        session: str | None,
    ) -> None:
        """Add a statement that succeeded and wrote nothing, if it read a table. `summary` is that of `sql`."""
        namespace, user = self._namespace, statement.user or None
        if (counts := self._counts_user.get(user)) is None:
            counts = self._counts_user[user] = self._readers.matches(user or "")
        if not (counts and (shape := shape_of_read(sql, summary.fingerprint, namespace)).tables):
            return
        # Some systems reuse ids, so the text is part of a read's identity too. Exports differ in its spacing.
        text = statement.sql.encode().translate(None, _SPACES).rstrip(b";")
        if query_id is None:
            identity = encode((namespace, text, statement.database, statement.schema, session, time, user))
        else:
            identity = encode((namespace, text, query_id))
        day = (time or self._now).date()
        key = read_key(time and day, digest_int64(identity))
        is_test = "node_id" in sql and (dbt_node(sql)[0] or "").startswith(("test.", "source."))
        place: tuple[int | None, datetime | None, int | None] = None, None, None
        database, schema = reported_defaults(statement, self._datastore) if shape.needs_defaults else (None, None)
        if shape.needs_defaults and summary.sets_context:
            state = state_after(sql, platform_of(namespace).dialect, SessionState(database, schema))
            pattern = ReadPattern(shape.tables, user, is_test, database, schema, state.defaults)
        else:
            pattern = ReadPattern(shape.tables, user, is_test, database, schema)
            if session and shape.needs_defaults:
                position = index if statement.position is None else statement.position
                place = session_table_hash(digest_of(namespace, session), STATE_CHANGE), time or self._now, position
        self._reads.append(PlainRead(key, pattern, day, statement.calls, *place))

    def since(self, pruned_before: datetime | None) -> list[PlainRead]:
        """Return the reads, without those of a pruned day, because nothing shows whether those were counted."""
        first_day = pruned_before.date() if pruned_before else date.min
        return [read for read in self._reads if read.day >= first_day]
