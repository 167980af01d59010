"""Group a warehouse session's statements, and find each group's template.

Statements are in one group, and are analysed together, when one uses a table or variable that another created:

    CREATE TEMP TABLE t AS SELECT id FROM a;    -- group 1
    INSERT INTO c SELECT id FROM d;             -- stands alone
    INSERT INTO b SELECT id FROM t;             -- group 1, which gives a -> b

A statement depends only on earlier ones. So when statements arrive, it is enough to regroup the session's tail, from
the earliest new statement on, together with the groups that last created the tables which that tail mentions. A
rollback is the exception: it moves the start of the tail back to the start of its transaction.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import itemgetter

from msgspec.structs import replace

from headwater.backend.compute.template_parsers import MAX_GROUP_STATEMENTS, state_of
from headwater.backend.cooperative import cooperative_iter
from headwater.backend.derive.batch import Batch, Dirty
from headwater.backend.derive.session_statements import (
    SessionStatement,
    add_earlier_statements,
    state_identity,
    stored_constants,
)
from headwater.backend.derive.session_tails import SessionTail, load_tails
from headwater.backend.derive.templates import Occurrence, record_occurrences
from headwater.backend.derive.transactions import (
    Outcome,
    TransactionReplay,
    replay_transactions,
    run_order,
)
from headwater.backend.store import queries
from headwater.backend.store.database import Row
from headwater.backend.store.encoding import digest_of, encode
from headwater.backend.store.input_refs import StatementsInput
from headwater.backend.store.queries.statements import StatementGroupRow
from headwater.backend.store.queries.templates import TemplateIdentity
from headwater.backend.store.row_keys import history_key
from headwater_parsers.sql.lexical import (
    Constants,
    combine_constants,
    group_fingerprint,
    group_statements,
    summarise,
)
from headwater_parsers.staging.names import number_staging, without_table_numbers

_LARGE_LOAD_STATEMENTS = 1000  # in one batch
# These decide the template of a statement that stands alone.
_get_template_columns = itemgetter(
    "fingerprint", "namespace", "datastore", "username", "database", "schema", "defaults", "metadata"
)
_get_derived_columns = itemgetter(*StatementGroupRow._fields[2:])


async def regroup_sessions(batch: Batch, since: Mapping[bytes, datetime]) -> Dirty:
    """Group the statements of each session again, from the given time on."""
    independent, tails = await load_tails(batch.db, since)
    occurrences = _lone_occurrences(batch, independent) | await _regroup_tails(batch, tails)
    batch.loads_history = len(occurrences) >= _LARGE_LOAD_STATEMENTS
    return await record_occurrences(batch, occurrences, is_large_load=batch.loads_history)


def _lone_occurrences(batch: Batch, rows: Sequence[Row]) -> dict[bytes, Occurrence | None]:
    """Return the occurrence of each of these statements, which depend on no others."""
    occurrences: dict[bytes, Occurrence | None] = {}
    templates: dict[tuple[object, ...], TemplateIdentity | None] = {}
    for row in rows:
        key = row["key"]
        if not row["writes"]:
            occurrences[key] = None
        elif row["failed"] or row["undone"]:
            occurrences[key] = _attempt(batch, row, state_identity(state_of(row)))
        else:
            if (columns := _get_template_columns(row)) not in templates:
                templates[columns] = _template(batch, [row], row["fingerprint"], [state_identity(state_of(row))])
            template, time = templates[columns], row["time"]
            input_ref, constants = encode(StatementsInput((key,))), stored_constants(row)
            occurrences[key] = Occurrence(template, time, time, True, input_ref, constants) if template else None
    return occurrences


async def _regroup_tails(batch: Batch, tails: Mapping[bytes, SessionTail]) -> dict[bytes, Occurrence | None]:
    """Replay the tails, store what is derived about their statements, and return the occurrence of each statement."""
    occurrences: dict[bytes, Occurrence | None] = {}
    pruned_before = await queries.installation.pruned_before(batch.db) if tails else None
    cutoffs = {
        session: pruned_before if pruned_before and not any(row["kept_whole"] for row in tail.rows) else None
        for session, tail in tails.items()
    }
    sessions = {
        session: _read_tail(tail.rows, tail.transactions, cutoffs[session])
        async for session, tail in cooperative_iter(tails.items())
    }
    await add_earlier_statements(batch.db, sessions, tails, cutoffs)
    regrouped = []
    async for session, statements in cooperative_iter(sessions.items()):
        # Statements from before a prune keep their group and state, since those that decided them may be gone.
        since = tails[session].since
        final_before = max(since, cutoffs[session] or since)
        succeeded = []
        for statement in statements:
            occurrences[statement.row["key"]] = None
            if statement.succeeded:
                succeeded.append(statement)
            elif statement.row["writes"]:
                occurrences[statement.row["key"]] = _attempt(batch, statement.row, statement.identity)
        final_groups = [s.row["group_key"] or s.row["key"] for s in succeeded if s.row["time"] < final_before]
        for indexes in group_statements([s.uses.link(s.summary) for s in succeeded], final_groups):
            group = [succeeded[index] for index in indexes]
            occurrences[group[0].row["key"]] = _group_occurrence(batch, group)
            for statement in group[1:]:
                statement.group_key = group[0].row["key"]
        for statement in statements:
            row, derived = statement.row, (statement.group_key, statement.encoded_state, *statement.outcome)
            if derived != _get_derived_columns(row):
                regrouped.append(StatementGroupRow(row["key"], row["time"], *derived))
    await queries.statements.set_groups(batch.db, statements=regrouped)
    return occurrences


def _read_tail(
    rows: Sequence[Row], replay: TransactionReplay | None, pruned_before: datetime | None
) -> list[SessionStatement]:
    outcomes = replay_transactions(rows, replay) if replay else {}
    if replay and pruned_before and replay.since < pruned_before:
        # A prune may have deleted the BEGIN of the transaction that was open at its cut-off, so what was undone up to
        # the end of that transaction stays undone.
        for row in sorted(rows, key=run_order):
            if row["time"] < pruned_before or outcomes.get(row["key"]) == Outcome():
                outcomes.pop(row["key"], None)
            if row["time"] >= pruned_before and row["transaction_role"] in ("commit", "rollback"):
                break
    return [SessionStatement.from_row(row, outcomes.get(row["key"])) for row in rows]


def _group_occurrence(batch: Batch, group: Sequence[SessionStatement]) -> Occurrence | None:
    kept: list[SessionStatement] = []
    states: list[object] = []
    previous = None
    for statement in group:
        # A statement that only repeats the one before it, as the INSERTs of a dbt seed do, adds no lineage.
        identity = statement.summary.fingerprint, statement.identity, statement.row["metadata"]
        if statement.summary.ddl_tables or identity != previous:
            kept.append(statement)
            states.append(identity[1])
        previous = identity
    is_truncated = len(kept) > MAX_GROUP_STATEMENTS
    del kept[MAX_GROUP_STATEMENTS:], states[MAX_GROUP_STATEMENTS:]
    staging, rows = _staging_tables(kept), [statement.row for statement in kept]
    summaries = [summarise(without_table_numbers(s.sql, staging), s.dialect) if staging else s.summary for s in kept]
    if (template := _template(batch, rows, group_fingerprint(summaries), states, is_truncated, staging)) is None:
        return None
    input_ref = encode(StatementsInput(tuple([row["key"] for row in rows]), is_truncated))
    constants = combine_constants([statement.constants for statement in kept])
    return Occurrence(template, rows[0]["time"], group[-1].row["time"], True, input_ref, constants)


def _staging_tables(group: Sequence[SessionStatement]) -> list[str]:
    """Return the group's table that is named like Spark's staging, if it has just one and does not leave it behind."""
    named = [one for statement in group for one in statement.summary.references if "_staging_" in one.name]
    is_transient = named and named[0].role == "create" and named[-1].role in ("drop", "rename_from")
    return [named[0].name] if is_transient and len({one.name for one in named}) == 1 else []


def _attempt(batch: Batch, row: Row, state: object) -> Occurrence | None:
    """Return the occurrence of a statement that failed or was undone. It shows that a cycle of loads was not whole."""
    if (template := _template(batch, [row], row["fingerprint"], [state])) is None:
        return None
    template = replace(template, hash=digest_of(template.hash, "failed"), failed=True)
    return Occurrence(template, row["time"], row["time"], False, encode(StatementsInput((row["key"],))), Constants())


def _template(
    batch: Batch,
    rows: Sequence[Row],
    fingerprint: bytes,
    states: Sequence[object],
    is_truncated: bool = False,
    staging_tables: Sequence[str] = (),
) -> TemplateIdentity | None:
    """Return the template of some statements, or None if their datastore ignores the user who ran them."""
    first = rows[0]
    datastore = batch.datastores.by_name.get(first["datastore"])
    if datastore and not datastore.history.users.matches(first["username"] or ""):
        return None
    origin, metadata = history_key(first["datastore"]), [_lineage_metadata(row, staging_tables) for row in rows]
    template_hash = digest_of(origin, first["namespace"], fingerprint, states, metadata, is_truncated)
    return TemplateIdentity(template_hash, "history", None, first["datastore"], origin)


def _lineage_metadata(row: Row, staging_tables: Sequence[str]) -> bytes | None:
    """Return a statement's encoded metadata without the names of staging, which differ in every repeat."""
    encoded: bytes | None = row["metadata"]
    if not encoded:
        return encoded
    text = number_staging(encoded.decode("latin-1"))  # this decoding keeps every byte, and the names are ASCII
    return (without_table_numbers(text, staging_tables) if staging_tables else text).encode("latin-1")
