"""Find the statements of a script that a rollback undoes, while the script is replayed.

The analyser does not take back what a statement did to the session. It replays the script a second time instead, and
skips those statements.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.statements import selects
from headwater_parsers.sql.text.tokens import QUOTED, TokenSpan
from headwater_parsers.sql.transactions import MAX_COMMAND_WORDS, Action, Transaction, action_of

# Where a statement is: its step's number, the offset of each statement whose quoted SQL it is in, and its own offset.
StatementPath = tuple[int, ...]


class _Sequence(Struct):
    """Statements that may share a transaction. A body in the middle of them has a sequence of its own."""

    autocommit: bool
    # Those that are not yet applied, each with whether it is in a branch and whether it is in a block.
    statements: list[tuple[TokenSpan, StatementPath, bool, bool]] = []
    paths: list[StatementPath] = []  # of those that are applied
    transaction: Transaction[int] | None = None


class RollbackFinder:
    """Is told of each statement in the order of the replay. Few scripts roll back, so it classifies them only then."""

    def __init__(self, session: SqlSession) -> None:
        self._session, self._rules = session, session.rules
        self._current = _Sequence(self._rules.autocommits)
        self._sequences = [self._current]
        self._has_rollback = False

    def add(self, statement: TokenSpan, path: StatementPath) -> None:
        """Note a statement. One in a loop is noted more than once."""
        session = self._session
        self._current.statements.append((statement, path, bool(session.branch), session.in_block))
        self._has_rollback |= statement.word(0).startswith(("ROLLBACK", "ABORT"))
        may_end_setting = session.resolver.defaults.local_search_path and not session.branch
        if may_end_setting and action_of(_words(statement), self._rules).ends_transaction:
            session.resolver.end_transaction()

    def restart(self) -> None:
        """Forget the open transaction, so that no later statement undoes its work."""
        if self._current.statements or self._current.paths:
            self._start_sequence(self._rules.autocommits)

    def _start_sequence(self, autocommit: bool) -> None:
        self._current = _Sequence(autocommit)
        self._sequences.append(self._current)

    @contextmanager
    def body(self, *, runs_now: bool) -> Iterator[None]:
        """Enter the body of a routine that is being defined, or of a DO block that runs now."""
        outer = self._current
        if not (runs_now and self._follow(outer)[0].is_open):
            self._start_sequence(self._rules.autocommits and not self._rules.bodies_run_in_transaction)
        try:
            yield
        finally:
            self._current = outer

    def undone(self) -> frozenset[StatementPath]:
        """Return the statements that were undone each time that they ran, along with all the SQL that they ran."""
        undone: set[StatementPath] = set()
        enclosing: set[StatementPath] = set()
        for transaction, paths in map(self._follow, self._sequences if self._has_rollback else ()):
            numbers = set(transaction.undone)
            undone.update(paths[number] for number in numbers)
            kept = (path for number, path in enumerate(paths) if number not in numbers)
            enclosing.update(path[:length] for path in kept for length in range(2, len(path) + 1))
        return frozenset(undone - enclosing)

    def _follow(self, sequence: _Sequence) -> tuple[Transaction[int], list[StatementPath]]:
        """Apply the statements. One in a branch, a loop or an exception handler may not run, so it undoes nothing."""
        transaction = sequence.transaction or Transaction[int](self._rules, autocommit=sequence.autocommit)
        sequence.transaction, paths = transaction, sequence.paths
        for statement, path, in_branch, in_block in sequence.statements:
            action = action_of(_words(statement), self._rules)
            if statement.word(0) in ("RETURN", "GOTO", "EXIT", "LEAVE") and statement.word(1) not in ("QUERY", "NEXT"):
                action = Action("ddl")  # A later ROLLBACK may never be reached, so the work so far counts as committed.
            is_doubtful = in_branch and action.kind in ("begin", "rollback", "rollback_to", "autocommit_off")
            if not (is_doubtful or (action.kind == "work" and self._only_reads(statement, in_block))):
                transaction.apply(action, len(paths))
                paths.append(path)
        sequence.statements.clear()
        return transaction, paths

    def _only_reads(self, statement: TokenSpan, in_block: bool) -> bool:
        """Say whether a statement at most assigns variables, which keep their values after a rollback."""
        if statement.word(0) not in selects.QUERY_KEYWORDS:
            return statement.word(1) in (":=", "=")
        into_variables = in_block and not self._rules.tsql_batches and statement.word(0) == "SELECT"
        return "SET_CONFIG" not in statement.words and (into_variables or selects.is_plain_read(statement))


def _words(statement: TokenSpan) -> list[str]:
    count = len(statement) if statement.word(0) == "COPY" else MAX_COMMAND_WORDS
    words: list[str] = []
    for word, token in zip(statement.words[:count], statement.tokens, strict=False):
        # sqlglot makes one token of some pairs of words, such as BEGIN TRANSACTION.
        words += [f'"{token.text}"'] if word == QUOTED else word.lower().split()
    return words
