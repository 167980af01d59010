"""Load the earlier statements that a session's tail depends on, and give each statement the state in which it ran."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from msgspec.structs import replace

from headwater.backend.compute.template_parsers import state_of
from headwater.backend.cooperative import cooperative_iter
from headwater.backend.derive.session_tails import SessionTail
from headwater.backend.derive.transactions import Outcome, run_order
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.encoding import decompress, encode
from headwater.backend.store.row_keys import STATE_CHANGE, TEMP_TABLES_DISCARDED, session_table_hash
from headwater_parsers.platforms import platform_of
from headwater_parsers.sql.dialects import dialect_rules
from headwater_parsers.sql.lexical import Constants, StatementSummary, constants_of, summarise
from headwater_parsers.sql.lexical.states import (
    NO_USES,
    SessionFollower,
    SessionState,
    VariableUses,
    find_variable_uses,
    state_to_store,
)
from headwater_parsers.sql.lexical.variables import reference_name

_KEPT = Outcome()


@dataclass(slots=True)
class SessionStatement:
    """A stored statement, with what is derived about it while its session is regrouped."""

    row: Row
    sql: str
    dialect: str | None
    summary: StatementSummary
    state: SessionState
    outcome: Outcome
    uses: VariableUses = NO_USES
    group_key: bytes | None = None

    @classmethod
    def from_row(cls, row: Row, outcome: Outcome | None = None) -> Self:
        """Read a row of `statement`. An outcome replaces the stored one."""
        outcome = outcome or stored_outcome(row)
        sql, dialect = decompress(outcome.kept_sql or row["sql"]).decode(), platform_of(row["namespace"]).dialect
        summary = summarise(sql, dialect)
        if row["writes"] and not summary.writes and not outcome.kept_sql:
            summary = replace(summary, writes=True)  # the warehouse reported a write that the text does not show
        return cls(row, sql, dialect, summary, state_of(row), outcome)

    @property
    def constants(self) -> Constants:
        """The constants in the formulas of what is left of the statement."""
        return (
            constants_of(self.sql, self.dialect, self.summary) if self.outcome.kept_sql else stored_constants(self.row)
        )

    @property
    def succeeded(self) -> bool:
        """Whether the statement ran without an error, and was not undone."""
        return not (self.row["failed"] or self.outcome.undone)

    @property
    def reported_state(self) -> SessionState:
        """The database and schema that the warehouse's history gave for the statement."""
        return SessionState(self.row["database"], self.row["schema"])

    @property
    def identity(self) -> tuple[object, ...]:
        """As much of the statement's state as can affect its lineage."""
        return state_identity(self.state, self.uses)

    @property
    def encoded_state(self) -> bytes | None:
        """The value of `statement.defaults`."""
        state = state_to_store(self.state, self.summary, self.uses)
        return None if state == self.reported_state else encode(state)


def state_identity(state: SessionState, uses: VariableUses = NO_USES) -> tuple[object, ...]:
    """Return the part of a template's hash that stands for a statement's state. What is rare adds nothing if absent."""
    rare = state.local_search_path, state.attached, uses.plain_names
    return state.database, state.schema, state.search_path, *(rare if any(rare) else ())


def stored_outcome(row: Row) -> Outcome:
    """Return what is stored about a statement's rollback."""
    return Outcome(row["undone"], row["kept_sql"]) if row["undone"] or row["kept_sql"] else _KEPT


def stored_constants(row: Row) -> Constants:
    """Return the constants in the formulas of a statement's whole text."""
    if row["constants"] is not None:
        return Constants(row["constants"], row["undated_constants"], row["dates"])
    sql, dialect = decompress(row["sql"]).decode(), platform_of(row["namespace"]).dialect
    return constants_of(sql, dialect, summarise(sql, dialect))


async def add_earlier_statements(
    db: DbConnection,
    sessions: Mapping[bytes, list[SessionStatement]],
    tails: Mapping[bytes, SessionTail],
    cutoffs: Mapping[bytes, datetime | None],
) -> None:
    """Add to each tail its session's last change of state and the groups that it may join, and put them all in order.

    A statement from before a session's cut-off by a prune keeps its stored state.
    """
    partial = {session: sessions[session] for session, tail in tails.items() if not tail.is_whole}
    since = {session: tails[session].since for session in partial}
    names = {session: {STATE_CHANGE}.union(*(s.summary.mentions for s in tail)) for session, tail in partial.items()}
    own_groups = {key for tail in partial.values() for statement in tail if (key := statement.row["group_key"])}
    await _add_groups(db, partial, since, own_groups | await _latest_groups(db, names, since))
    async for session, statements in cooperative_iter(sessions.items()):
        _follow(statements, tails[session].since, cutoffs[session])

    # What else is needed is known only now, and most sessions need nothing.
    names = {session: found for session, loaded in partial.items() if (found := _further_names(loaded, since[session]))}
    groups = await _latest_groups(db, names, since) if names else set()
    if local := [(session, since[session]) for session, loaded in partial.items() if any(map(_has_local, loaded))]:
        groups.update(await queries.statements.open_transaction_commands(db, sessions=local))
    for session in await _add_groups(db, partial, since, groups) if groups else ():
        _follow(partial[session], since[session], cutoffs[session])


async def _latest_groups(
    db: DbConnection, names: Mapping[bytes, Iterable[str]], since: Mapping[bytes, datetime]
) -> set[bytes]:
    tables = [(session_table_hash(session, name), since[session]) for session in names for name in names[session]]
    return {row["group_key"] for row in await queries.statements.latest_session_ddl(db, tables=tables)}


async def _add_groups(
    db: DbConnection,
    sessions: Mapping[bytes, list[SessionStatement]],
    since: Mapping[bytes, datetime],
    group_keys: Collection[bytes],
) -> set[bytes]:
    """Add the statements of these groups that are before their session's tail, and return the sessions that grew."""
    loaded, grown = {s.row["key"] for statements in sessions.values() for s in statements}, set()
    for row in await queries.statements.get_groups(db, group_keys=group_keys):
        if row["time"] < since.get(row["session"], row["time"]) and row["key"] not in loaded:
            sessions[row["session"]].append(SessionStatement.from_row(row))
            grown.add(row["session"])
    return grown


def _further_names(statements: Iterable[SessionStatement], since: datetime) -> set[str]:
    """Return the variables whose assignments the tail needs, and ask for a DISCARD that may have ended a temp table."""
    names: set[str] = set()
    for statement in statements:
        if statement.row["time"] >= since:
            names.update(reference_name(variable.name) for variable in statement.uses.linked)
        elif statement.summary.ddl_tables and dialect_rules(statement.dialect).client == "psql":
            names.add(TEMP_TABLES_DISCARDED)
    return names


def _has_local(statement: SessionStatement) -> bool:
    return statement.summary.sets_local or bool(statement.state.local_search_path)


def _follow(statements: list[SessionStatement], since: datetime, pruned_before: datetime | None) -> None:
    """Put a session's statements in order, and give each its state."""
    statements.sort(key=lambda statement: run_order(statement.row))
    follower, final_before = SessionFollower(statements[0].dialect), max(since, pruned_before or since)
    for statement in statements:
        row, reported = statement.row, statement.reported_state
        if row["time"] >= final_before:
            statement.state = follower.state_for(reported)
        statement.uses = find_variable_uses(statement.sql, statement.dialect, statement.state)
        failed, undone = row["failed"], statement.outcome.undone
        follower.advance(statement.sql, statement.summary, statement.state, reported, failed=failed, undone=undone)
        if pruned_before and row["time"] < pruned_before:
            follower.end_transaction()  # the prune may have deleted its COMMIT
