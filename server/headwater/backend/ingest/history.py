"""Store the statements of query history. Plain reads are only counted, and secrets and personal values are masked."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from headwater.backend.ingest.read_defaults import reported_defaults
from headwater.backend.ingest.read_requests import RequestReads
from headwater.backend.ingest.reads import count_reads, recount_later_reads
from headwater.backend.ingest.statement_storage import HistorySource, store_statements
from headwater.backend.ingest.validation import check_name, check_ref, check_time, describe_pruned_time, may_be_too_long
from headwater.backend.store import queries
from headwater.backend.store.database import Database, DbConnection
from headwater.backend.store.encoding import MIN_COMPRESSED_SQL_BYTES, compress, digest_of, encode
from headwater.backend.store.masking import mask_statements
from headwater.backend.store.partitions import add_months, months_of
from headwater.backend.store.queries.statements import StatementRow
from headwater.backend.store.ran_by import encode_ran_by
from headwater.backend.store.row_keys import STATE_CHANGE, session_table_hash, statement_key, text_hash
from headwater.model.actors import Actor
from headwater.model.datastores import RegisteredDatastore
from headwater.model.errors import Invalid
from headwater.model.settings import Limits
from headwater_parsers.credentials import scrub_sql_credentials, without_credentials
from headwater_parsers.history import StatementMetadata
from headwater_parsers.inputs import Statement
from headwater_parsers.platforms import platform_of
from headwater_parsers.sql.lexical import StatementSummary, constants_of, dbt_node, summarise
from headwater_parsers.sql.lexical.transactions import sets_autocommit, transaction_role
from headwater_parsers.sql.masking import mask_values

_MAX_INLINE_CHARACTERS = 20_000  # a request with more SQL is prepared in a thread, so it does not block the event loop
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)  # a time in UTC between this and now needs no check
_STARTS_AS_QUERY = re.compile(r"(?:[\s(]++|--[^\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/)*+(?:select|with)\b", re.IGNORECASE)


@dataclass(frozen=True)
class HistoryResult:
    """What became of a request's statements."""

    count: int  # of the statements that were new, or that added something to a stored one
    refused: dict[int, str]  # the reasons, by position in the request
    reads: int  # the plain reads that were new


class _PreparedRequest(NamedTuple):
    rows: dict[int, StatementRow]  # the statements to store, by position in the request
    summaries: dict[bytes, StatementSummary]  # by `StatementRow.sql`
    # For a statement with no id and with credentials, the key of its text as it was sent, by position in the request.
    unmasked_keys: dict[int, bytes]
    reads: RequestReads


async def store_history(
    database: Database,
    datastore: RegisteredDatastore,
    statements: Sequence[Statement],
    actor: Actor,
    limits: Limits,
    *,
    skip_pruned: bool,
) -> HistoryResult:
    """Store statements and queue their sessions for the writer.

    A statement dated before the last prune fails the whole request, unless `skip_pruned` asks to refuse it alone.
    """
    if sum(len(statement.sql) for statement in statements) > _MAX_INLINE_CHARACTERS:
        prepared = await asyncio.to_thread(_prepare, datastore, statements, limits)
    else:
        prepared = _prepare(datastore, statements, limits)
    rows = prepared.rows
    async with database.connect() as db:
        await add_months(db, "statement", months_of(row.time for row in rows.values()))
    async with database.transaction() as db:
        await queries.statements.lock_against_prune(db)
        await queries.statements.lock_namespace(db, namespace=datastore.namespaces[0])
        pruned_before = await queries.installation.pruned_before(db)
        refused = {
            index: describe_pruned_time(row.time, pruned_before)
            for index, row in rows.items()
            if pruned_before and row.time < pruned_before
        }
        if refused and not skip_pruned:
            raise Invalid(f"statements[{min(refused)}].time: {refused[min(refused)]}")
        await _match_unmasked(db, prepared)
        accepted = [row for index, row in rows.items() if index not in refused]
        source = HistorySource(datastore.namespaces[0], datastore.name, actor.key)
        count = await store_statements(db, source, accepted, prepared.summaries, pruned_before, actor)
        if count:
            await recount_later_reads(db, source.namespace, _changes_of_state(accepted, prepared).items())
        reads = await count_reads(db, source, prepared.reads.since(pruned_before))
    return HistoryResult(count, refused, reads)


def _changes_of_state(rows: Sequence[StatementRow], prepared: _PreparedRequest) -> dict[int, datetime]:
    """Return when each session first ran a statement that can change what the names in its later reads mean."""
    sessions: dict[int, datetime] = {}
    for row in rows:
        if row.transaction_role or (row.has_session_ddl and prepared.summaries[row.sql].sets_context):
            session = session_table_hash(row.session, STATE_CHANGE)
            sessions[session] = min(row.time, sessions.get(session, row.time))
    return sessions


def _prepare(datastore: RegisteredDatastore, statements: Sequence[Statement], limits: Limits) -> _PreparedRequest:
    namespace, now = datastore.namespaces[0], datetime.now(UTC)
    dialect = platform_of(namespace).dialect
    rows, summaries, unmasked_keys, reads = prepared = _PreparedRequest({}, {}, {}, RequestReads(datastore, now))
    for index, statement in enumerate(statements):
        time, text, failed = statement.time, statement.sql, statement.failed
        if time and not (time.tzinfo is UTC and _EPOCH <= time <= now):
            time = check_time(time, f"statements[{index}].time", limits, now)
        query_id = None if statement.id is None else str(statement.id) or None
        session = None if statement.session is None else str(statement.session) or None
        if may_be_too_long(f"{query_id}{statement.database}{statement.schema}{session}{statement.user}", limits):
            _check_names(statement, f"statements[{index}]", limits)
        has_metadata = statement.destination or statement.reported or statement.gap or statement.locations
        metadata = _encode_metadata(statement, f"statements[{index}]", limits) if has_metadata else None
        may_be_read = not (metadata or failed)
        summary = summarise(text, dialect) if may_be_read and _STARTS_AS_QUERY.match(text) else None
        if summary and summary.inert:  # nothing of its text is stored, so it needs no masking
            reads.add(statement, text, summary, time, index, query_id, session)
            continue
        with_values = scrub_sql_credentials(text)
        sql = mask_values(with_values, dialect)
        summary = summary if summary and sql == text else summarise(sql, dialect)
        if may_be_read and not summary.writes:
            reads.add(statement, sql, summary, time, index, query_id, session)
        role = transaction_role(summary.steps, dialect, failed=failed) if session else None
        # A failed write gives no lineage, but shows that a cycle of loads was not whole. Anything else that failed is
        # stored if it has an id, since a copy without the failure may arrive before or after it, and must not count.
        may_give_lineage = summary.writes or ((summary.sets_context or metadata) and (query_id or not failed))
        if not (may_give_lineage or role or (query_id and failed and not sql)):
            continue
        if query_id:
            key = statement_key(namespace, query_id)
        else:
            key = _key_of_text(namespace, with_values, statement, session, time)
            if with_values != text:
                unmasked_keys[index] = _key_of_text(namespace, text, statement, session, time)
        database, schema = reported_defaults(statement, datastore)
        constants = constants_of(sql, dialect, summary)
        row = rows[index] = StatementRow(
            key=key,
            time=time or now,
            position=index if statement.position is None else statement.position,
            failed=failed,
            writes=summary.writes or metadata is not None,
            has_session_ddl=bool(session and (summary.ddl_tables or summary.sets_context)),
            session=digest_of(namespace, session) if session else key,
            fingerprint=summary.fingerprint,
            query_id=query_id,
            database=database,
            schema=schema,
            username=statement.user,
            dbt_node=dbt_node(sql)[0],
            sql=compress(sql.encode(), MIN_COMPRESSED_SQL_BYTES) if sql else b"",
            metadata=metadata,
            constants=constants.exact,
            undated_constants=constants.undated,
            dates=constants.dates,
            first_key=None,
            time_stated=time is not None,
            position_stated=statement.position is not None,
            transaction_role=role,
            sets_autocommit=role is not None and sets_autocommit(summary.steps),
            text_hash=None if sql == with_values else text_hash(with_values.encode()),
            ran_by=encode_ran_by(statement.ran_by) if statement.ran_by else None,
        )
        summaries[row.sql] = summary
    return prepared


def _check_names(statement: Statement, location: str, limits: Limits) -> None:
    for field in ("id", "database", "schema", "session", "user"):
        if isinstance(name := getattr(statement, field), str) and may_be_too_long(name, limits):
            check_name(name, f"{location}.{field}", limits)


def _key_of_text(namespace: str, sql: str, statement: Statement, session: str | None, time: datetime | None) -> bytes:
    key = digest_of(namespace, sql, statement.database, statement.schema, session, time)
    return digest_of(key, "failed") if statement.failed else key  # a failed attempt is not its own retry


async def _match_unmasked(db: DbConnection, prepared: _PreparedRequest) -> None:
    """Make sure that a statement is recognised if an earlier release stored it with a credential that it missed."""
    stored = {row["key"] for row in await queries.masking.get_statements(db, keys=prepared.unmasked_keys.values())}
    for index, key in prepared.unmasked_keys.items():
        if key in stored:
            prepared.rows[index] = prepared.rows[index].with_key(key, None)
    if await queries.masking.is_due(db):
        await mask_statements(db, [row.key for row in prepared.rows.values()])


def _encode_metadata(statement: Statement, location: str, limits: Limits) -> bytes:
    destination = statement.destination or None
    if destination:
        check_name(destination, f"{location}.destination", limits)
    for index, connection in enumerate(statement.reported):
        check_ref(connection.upstream, f"{location}.reported[{index}].upstream", limits)
        check_ref(connection.downstream, f"{location}.reported[{index}].downstream", limits)
    for index, stored in enumerate(statement.locations):
        check_ref(stored.table, f"{location}.locations[{index}].table", limits)
        check_ref(stored.path, f"{location}.locations[{index}].path", limits)
    locations = tuple(sorted(set(statement.locations)))
    return encode(without_credentials(StatementMetadata(destination, statement.reported, statement.gap, locations)))
