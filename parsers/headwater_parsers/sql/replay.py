"""Replay a script's statements in order, passing each one to the handler for its first keyword.

Both sides of a branch are replayed, since either may have run. A statement that fails becomes a gap, and the replay
goes on with the next one. `rollbacks.py` finds the statements that are rolled back, which a second replay skips.

    CREATE TEMP TABLE t AS SELECT x FROM a;   -> definitions.create: the session gains t, and a write from a to t
    INSERT INTO r SELECT x FROM t             -> selects.query_or_write: the session gains a write from t to r
"""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from itertools import count

from headwater_parsers.names import replace_nul
from headwater_parsers.sql.gaps import IN_ROUTINE, THROUGH_CALL, PendingGap, SqlAnalysisError
from headwater_parsers.sql.lexical.clients import sent_sql
from headwater_parsers.sql.lexical.clients.reader import UNFOLLOWED_COMMAND
from headwater_parsers.sql.relations import NO_LINEAGE, Relation, ValueLineage
from headwater_parsers.sql.rollbacks import RollbackFinder, StatementPath
from headwater_parsers.sql.routines.runner import RoutineRunner
from headwater_parsers.sql.script import Script
from headwater_parsers.sql.session.state import SqlSession
from headwater_parsers.sql.statements import (
    alterations,
    definitions,
    executions,
    failures,
    pipelines,
    returns,
    selects,
    settings,
    transfers,
    variables,
)
from headwater_parsers.sql.statements.evaluation import read_reference
from headwater_parsers.sql.statements.identifiers import with_built_names
from headwater_parsers.sql.statements.shadowed_functions import mark_users_functions
from headwater_parsers.sql.statements.unread_tables import check_tables_read, progress_of
from headwater_parsers.sql.text.blocks import ScriptBlock, split_blocks
from headwater_parsers.sql.text.pipeline_order import in_running_order
from headwater_parsers.sql.text.routines import SQL_LANGUAGES
from headwater_parsers.sql.text.spellings import respell
from headwater_parsers.sql.text.tokens import STRING, TokenCursor, TokenSpan, tokenise_sql
from headwater_parsers.sql.text.unterminated import split_unterminated

_MAX_QUOTED_SQL_DEPTH = 8  # how deeply SQL may be nested in strings inside other SQL
_REDACTED = re.compile(
    r"\s*[<\[](?:redacted|insufficient privilege|hidden|query text [^>]*)[>\]]\s*;?\s*", re.IGNORECASE
)
_USE_VARIABLE = re.compile(r"\s*#\s*variable_conflict\s+use_variable", re.IGNORECASE)
# The handler for each statement, by its first keyword. Statements that can hold other SQL, such as EXECUTE and EXPLAIN,
# need the replay itself, so `_replay_statement` and `_replay_other_statement` deal with them.
_HANDLERS: dict[str, Callable[[TokenSpan, SqlSession], None]] = {
    **dict.fromkeys(selects.QUERY_KEYWORDS | selects.WRITE_KEYWORDS, selects.query_or_write),
    "CREATE": definitions.create,
    "ALTER": alterations.alter,
    "DROP": alterations.drop,
    "TRUNCATE": alterations.truncate,
    "RENAME": alterations.rename,
    "EXCHANGE": alterations.rename,
    "COPY": transfers.copy,
    "UNLOAD": transfers.unload,
    "EXPORT": transfers.export,
    "LOAD": transfers.load,
    "BULK": transfers.load,
    "IMPORT": transfers.import_table,
    "APPLY": pipelines.apply_changes,
    "AUTO": pipelines.apply_changes,
    "SET": variables.set_variable_or_setting,
    "OPEN": variables.open_cursor,
    "FETCH": variables.fetch,
    "UNDROP": alterations.undrop,
}
_LEAVES_BRANCHES = frozenset({"EXIT", "BREAK", "CONTINUE", "LEAVE", "ITERATE", "GOTO"})
# Any other word may be the name of a PL/SQL procedure, even if it starts a statement elsewhere.
_NEVER_CALLS = _LEAVES_BRANCHES | {"NULL", "COMMIT", "ROLLBACK", "RETURN", "RAISE", "END", "BEGIN"}


class ScriptReplay:
    """Applies the statements of one script to a session."""

    def __init__(self, script: Script, session: SqlSession, skipped: frozenset[StatementPath] = frozenset()) -> None:
        self.script, self.session = script, session
        self._skipped, self._rollbacks = skipped, RollbackFinder(session)
        self._path: StatementPath = ()  # of the statement that is being replayed
        self._branch_numbers = count()
        self._step_label = ""
        self._routine_label = ""  # names the routine whose body is being replayed, for the locations of gaps
        self._quoted_sql_depth = 0
        self._in_second_pass = False
        self.routines = session.calls.finder = RoutineRunner(session, self)
        self._client_variables: dict[str, str] = {}

    def run(self) -> frozenset[StatementPath]:
        """Replay every step of the script into the session, and return the statements that a rollback undoes."""
        defaults = None
        for number, step in enumerate(self.script.steps, 1):
            self._path = (number,)
            if not self.script.steps_are_consecutive:
                self._rollbacks.restart()
                self.session.resolver.end_transaction()
            if step.defaults != defaults or self.script.defaults_are_in_force:
                self.session.resolver.reset(defaults := step.defaults)
            for variable in step.variables:
                self.session.assign(variable)
            self._step_label = (
                f"{step.name or f'statement {number}'}, " if step.name or len(self.script.steps) > 1 else ""
            )
            self.session.next_statement(f"{self._step_label}line 1")
            if _REDACTED.fullmatch(step.sql):
                self._record_script_gap(PendingGap("redacted_sql", "the text of the statement was withheld"))
            else:
                self._run_or_record_gap(None, partial(self._replay_step, replace_nul(step.sql)))
        return self._rollbacks.undone()

    def _record_script_gap(self, gap: PendingGap) -> None:
        """Record a gap that belongs to no statement.

        If the script is a single step with a target, the gap goes on that target.
        """
        session, target = self.session, self.script.target
        if target and len(self.script.steps) == 1 and not self._quoted_sql_depth:
            session.write(session.catalog.table_for_ref(target), rows=ValueLineage(gaps=(gap,)))
        else:
            session.unattached_gaps.append(gap._replace(location=session.location))

    def _replay_step(self, text: str) -> None:
        self._replay_text(sent_sql(text, self.script.dialect, self._client_variables))

    def _replay_text(self, sql: str) -> None:
        script, session = self.script, self.session
        block = split_blocks(
            respell(tokenise_sql(sql.removeprefix("\ufeff"), session.grammar), session.grammar), session.rules
        )
        only_child = block.children[0] if len(block.children) == 1 else None
        if not self._quoted_sql_depth:
            session.is_lone_statement = only_child is not None
        target = script.target if len(script.steps) == 1 and not self._quoted_sql_depth else None
        if (
            target
            and isinstance(only_child, TokenSpan)
            and only_child.word(0) in selects.QUERY_KEYWORDS
            and selects.is_plain_read(only_child)
        ):
            self._run_or_record_gap(
                only_child,
                partial(selects.write_select_to_target, only_child, target, script.target_fields, session),
                feeds_target=True,
            )
            return
        self.replay_children(block)

    def _run_or_record_gap(
        self, statement: TokenSpan | None, action: Callable[[], object], feeds_target: bool = False
    ) -> None:
        """Run an action, and record any failure as a gap so that the rest of the script is still analysed."""
        try:
            action()
            return
        except SqlAnalysisError as error:
            gap = error.gap
        except RecursionError:
            gap = PendingGap("unsupported_sql", "the SQL is nested too deeply")
        except Exception as error:  # No syntax tree, however unexpected, may lose the lineage of the other statements.
            gap = PendingGap(
                "unsupported_sql", f"the statement has a form that is not understood ({type(error).__name__})"
            )
        if statement is None:
            self._record_script_gap(gap)
        elif feeds_target and self.script.target:
            failures.record_failure(
                statement, gap, self.session, self.session.catalog.table_for_ref(self.script.target)
            )
        elif not failures.needs_no_gap(statement, gap):
            self._run_or_record_gap(None, lambda: failures.record_failure(statement, gap, self.session))

    def replay_children(self, block: ScriptBlock) -> None:
        """Replay the statements and the nested blocks of a block."""
        children: list[ScriptBlock | TokenSpan] = []
        for child in block.children:
            children += split_unterminated(child) if isinstance(child, TokenSpan) else [child]
        condition = NO_LINEAGE  # that of the last branch, with those of the branches that it is the ELSE of
        scope = None  # A section of declarations belongs to the block that follows it.
        for child in in_running_order(children) if self.session.rules.has_pipelines else children:
            if isinstance(child, ScriptBlock) and child.kind == "declarations":
                if not block.routine and child is not children[-1]:
                    scope = scope or ExitStack()
                    scope.enter_context(self.session.block_scope())
                self._replay_block(child)
            elif isinstance(child, ScriptBlock):
                condition = ValueLineage().add_inputs(condition) if child.is_else else ValueLineage()
                with scope or nullcontext(), self.session.block_scope():
                    self._replay_block(child, condition if child.kind == "branch" else None)
            elif not (self._in_second_pass and self._runs_once(child)):
                self._start_statement(child)
                if block.kind == "declarations":
                    self._run_or_record_gap(child, partial(self._replay_declaration, child))
                else:
                    self._run_unless_undone(child, partial(self._replay_and_check, child))
        if scope:
            scope.close()

    def _runs_once(self, statement: TokenSpan) -> bool:
        """Return whether the second pass over a loop skips a statement."""
        keyword = statement.word(0)
        return keyword in ("CREATE", "ALTER", "DROP", "RENAME") or (
            keyword == "DECLARE" and self.session.rules.tsql_batches
        )

    def _run_unless_undone(self, statement: TokenSpan, action: Callable[[], object]) -> None:
        outer = self._path
        self._path = (*outer, statement.tokens[0].start if statement else -1)
        try:
            if self._path not in self._skipped:
                self._rollbacks.add(statement, self._path)
                self._run_or_record_gap(statement, action)
        finally:
            self._path = outer

    def _start_statement(self, statement: TokenSpan) -> None:
        if statement and not self._quoted_sql_depth:
            self.session.next_statement(f"{self._step_label}line {statement.tokens[0].line}{self._routine_label}")
        else:
            self.session.next_statement(self.session.location)

    def _replay_block(self, block: ScriptBlock, condition: ValueLineage | None = None) -> None:
        session, header = self.session, block.header
        if header:
            self._start_statement(header)
        if block.routine and header:
            self._run_unless_undone(header, partial(self._replay_definition, block))
            return
        was_in_block, session.in_block = session.in_block, True
        try:
            may_not_run = block.kind in ("branch", "loop")
            with session.in_branch(next(self._branch_numbers), condition) if may_not_run else nullcontext():
                if header:
                    self._run_or_record_gap(None, lambda: variables.bind_loop_variables(header, session, condition))
                self.replay_children(block)
                if block.kind == "loop" and not self._in_second_pass:
                    self._repeat_loop(block)
        finally:
            session.in_block = was_in_block

    def _repeat_loop(self, block: ScriptBlock) -> None:
        """Replay a loop's body again, because its start can read what its end wrote in the previous iteration."""
        self._in_second_pass = True
        try:
            self.replay_children(block)
        finally:
            self._in_second_pass = False

    def _replay_definition(self, block: ScriptBlock) -> None:
        # The body is not part of the CREATE's path, because a rollback of the CREATE takes the whole body with it.
        self._run_or_record_gap(None, partial(self.routines.define, block, (0, *self._path)))

    @contextmanager
    def routine_body(self, label: str, path: StatementPath, *, is_call: bool) -> Iterator[None]:
        """Enter the body of a routine, which has transactions of its own. A called body is located at its call."""
        session = self.session
        saved = session.location, self._routine_label, self._path, self._in_second_pass, self._quoted_sql_depth
        place = session.location.partition(IN_ROUTINE)[0]
        place += THROUGH_CALL * (is_call and THROUGH_CALL not in place)
        self._routine_label, self._path, self._in_second_pass = IN_ROUTINE + label, path, False
        session.location = place + self._routine_label
        if is_call or path[0] < 0:  # The lines of the body are not those of the text that is being replayed.
            self._quoted_sql_depth = 1
        if session.observer:
            session.observer.routine_entered()
        try:
            with self._rollbacks.body(runs_now=False):
                yield
        finally:
            if session.observer:
                session.observer.routine_left()
            session.location, self._routine_label, self._path, self._in_second_pass, self._quoted_sql_depth = saved

    def replay_quoted_sql(self, sql: str) -> None:
        """Replay the statements in a string, such as dynamic SQL or a routine's body."""
        if self._quoted_sql_depth >= _MAX_QUOTED_SQL_DEPTH:
            raise SqlAnalysisError("dynamic_sql", "dynamic SQL runs further dynamic SQL without end")
        self._quoted_sql_depth += 1
        defaults, hid_columns = self.session.resolver.defaults, self.session.variables_hide_columns
        self.session.variables_hide_columns = bool(_USE_VARIABLE.match(sql))
        try:  # Teradata's short forms, such as SEL, are valid in strings too.
            self._replay_text(sent_sql(sql, self.script.dialect) if self.session.rules.client == "bteq" else sql)
        finally:
            self._quoted_sql_depth -= 1
            self.session.variables_hide_columns = hid_columns
            if self.session.rules.tsql_batches:  # a USE lasts only as long as the batch that EXEC runs
                self.session.resolver.reset(defaults)

    def _replay_declaration(self, statement: TokenSpan) -> None:
        variables.declare(statement, self.session)

    def _replay_and_check(self, statement: TokenSpan) -> None:
        before = progress_of(self.session)
        self._replay_statement(statement)
        check_tables_read(statement, before, self.session)

    def _replay_statement(self, statement: TokenSpan) -> None:
        session, keyword = self.session, statement.word(0)
        if session.observer:
            session.observer.statement_started(statement)
        if statement.truncated and keyword not in selects.QUERY_KEYWORDS | selects.WRITE_KEYWORDS:
            raise SqlAnalysisError("truncated_sql", "the text ends inside a quote or a comment")
        if settings.apply(statement, session):
            return
        if keyword == "COMMIT":
            alterations.commit(session)
        mark_users_functions(statement, session)
        if "IDENTIFIER" in statement.words:
            statement = with_built_names(statement, session)
        end = read_reference(statement, 0, session).end if session.in_block else 0
        if end and statement.word(end) in (":=", "=") and (keyword not in _HANDLERS or statement.word(1) != "("):
            self._assign(statement.part(0, end), statement.part(end + 1))
        elif end == len(statement) and session.rules.plsql and keyword not in _NEVER_CALLS:
            executions.call_without_keyword(statement, session)
        elif keyword == "INSERT" and session.rules.tsql_batches and (index := statement.find(("EXEC", "EXECUTE"))):
            executions.insert_executed(statement, index, session, self.replay_quoted_sql)
        elif statement.words[:2] == ["REPLACE", "VIEW"] or statement.words[:2] == ["REPLACE", "TABLE"]:
            definitions.create(statement, session)
        elif handler := _HANDLERS.get(keyword):
            handler(statement, session)
        elif keyword in ("DECLARE", "LET"):
            index = statement.find((":=", "DEFAULT"))
            if (
                index is not None
                and statement.word(index + 1) == "("
                and statement.word(index + 2) in _HANDLERS.keys() - selects.QUERY_KEYWORDS | {"EXECUTE"}
            ):
                self._assign(statement.part(1, 2), statement.part(index + 1))
            else:
                variables.declare(statement.part(1), session)
        elif keyword in ("EXECUTE", "EXEC", "CALL", "SP_RENAME", "SP_EXECUTESQL"):
            executions.execute(statement, session, self.replay_quoted_sql)
        else:
            self._replay_other_statement(statement)

    def _assign(self, target: TokenSpan, expression: TokenSpan) -> None:
        """Assign to a variable. Snowflake can assign the result of any statement, so that statement is replayed too."""
        inner = TokenCursor(expression, int(expression.word(0) == "ASYNC")).read_parenthesised()
        if (
            inner
            and inner.word(0) in (_HANDLERS.keys() - selects.QUERY_KEYWORDS - {"REPLACE"}) | {"EXECUTE", "CALL"}
            and inner.word(1) != "("
        ):
            variables.store_row([target], executions.last_result(self._results_of(inner)), self.session)
        else:
            variables.assign([target], expression, self.session)

    def _results_of(self, statement: TokenSpan) -> list[Relation]:
        """Replay a statement that is part of another, and return the rows that it selects."""
        with self.session.calls.selecting() as selected:
            self._run_or_record_gap(statement, lambda: self._replay_statement(statement))
        return selected

    def _replay_other_statement(self, statement: TokenSpan) -> None:
        """Replay a statement that has no handler: a wrapper such as EXPLAIN, a bare call, or one that moves no data."""
        session, keyword = self.session, statement.word(0)
        inner = None
        evaluates = keyword == "DO" and session.rules.client == "mysql" and statement.word(1) != "LANGUAGE"
        if evaluates or (keyword == "PERFORM" and session.in_block):  # Each is a SELECT whose result goes nowhere.
            self._results_of(statement.splice(0, 1, tokenise_sql("SELECT", session.grammar)))
        elif keyword == "DO" and STRING in statement.words:
            body = statement.words.index(STRING)
            index = statement.find(("LANGUAGE",))
            if index is not None and statement.tokens[index + 1].text.upper() not in SQL_LANGUAGES:
                raise SqlAnalysisError(
                    "unsupported_language", f"the block is written in {statement.tokens[index + 1].text}"
                )
            with self._rollbacks.body(runs_now=True):
                self.replay_quoted_sql(
                    statement.tokens[body + (index == body - 1 and statement.word(body + 1) == STRING)].text
                )
        elif keyword == "EXPLAIN":
            index = statement.find(selects.WRITE_KEYWORDS | {"SELECT", "WITH", "CREATE"})
            inner = statement.part(index) if index and {"ANALYZE", "ANALYSE"} & set(statement.words[:index]) else None
        elif keyword == "PREPARE":
            index = statement.find(("AS", "FROM"))
            # Trino gives the statement itself after FROM, and others give its text.
            if index is not None and statement.words[index] == "FROM" and statement.word(index + 1) not in _HANDLERS:
                executions.execute_dynamic_sql(statement.part(index + 1), session, self.replay_quoted_sql)
            elif index is not None:
                inner = statement.part(index + 1)
        elif keyword == "CACHE":
            if statement.find(("AS", "SELECT"), 2) is not None:
                head = tokenise_sql("CREATE TEMP", session.grammar)
                inner = statement.splice(0, 1 + (statement.word(1) == "LAZY"), head)
        elif keyword == "RETURN" and statement.word(1) == "QUERY" and session.rules.execute_is_dynamic:
            session.calls.frame.returned += self._results_of(statement.part(2))
        elif keyword == "RETURN" or statement.words[:2] == ["PIPE", "ROW"]:
            returns.return_result(statement, session)
        elif keyword == "GET" and "DIAGNOSTICS" in statement.words[1:3]:
            variables.get_diagnostics(statement, session)
        elif keyword in _LEAVES_BRANCHES:
            session.may_leave_branches()
        elif keyword == "SYNC" and "FROM" in statement.words and "DRY" not in statement.words:
            gap = PendingGap("unsupported_sql", "SYNC gives tables of the Hive metastore a second name")
            session.unattached_gaps.append(gap._replace(location=session.location))
        elif statement.words[:2] == ["RESTORE", "DATABASE"] and "FROM" in statement.words:
            gap = PendingGap("unsupported_sql", "a whole database is filled from a backup")
            session.unattached_gaps.append(gap._replace(location=session.location))
        elif statement.words == [UNFOLLOWED_COMMAND, STRING]:
            raise SqlAnalysisError("unsupported_sql", f"the client's {statement.tokens[1].text} is not followed")
        elif keyword == "SEND" and statement.words[-1] == ")":
            executions.keep_values(
                statement.part(statement.indexes_from_last(("(",))[0] + 1, len(statement) - 1), session
            )
        elif keyword == "ASYNC":
            inner = TokenCursor(statement, 1).read_parenthesised()
        elif keyword == "FORALL":
            index = statement.find(selects.WRITE_KEYWORDS | {"EXECUTE"}) or len(statement)
            variables.bind_loop_variables(statement.part(0, index), session)
            inner = statement.part(index)
        elif keyword not in failures.NO_LINEAGE_KEYWORDS and self._is_bare_call(statement):
            executions.call_without_keyword(statement, session)
        elif keyword not in failures.NO_LINEAGE_KEYWORDS:
            raise SqlAnalysisError("parse_failure", f"no statement starts with `{statement.tokens[0].text[:40]}`")
        if inner:
            wrapped = inner
            self._run_or_record_gap(wrapped, lambda: self._replay_statement(wrapped))

    def _is_bare_call(self, statement: TokenSpan) -> bool:
        """Return whether the statement is only a name and its arguments, which is how PL/SQL calls a procedure."""
        cursor = TokenCursor(statement)
        return (
            self.session.in_block and bool(cursor.read_name()) and (cursor.read_parenthesised(), cursor.word)[1] == ""
        )
