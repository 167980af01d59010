"""Replay the body of a routine, where it is defined or for a call."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, MutableMapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple, Protocol

from headwater_parsers.sql.gaps import PendingGap, SqlAnalysisError
from headwater_parsers.sql.relations import Relation, SessionTable
from headwater_parsers.sql.rollbacks import StatementPath
from headwater_parsers.sql.routines.embedded_sql import SCRIPT_LANGUAGES, find_embedded_sql
from headwater_parsers.sql.routines.registry import Routine, RoutineScope
from headwater_parsers.sql.routines.results import any_argument, result_names, routine_result
from headwater_parsers.sql.script import Defaults
from headwater_parsers.sql.session.calls import STATUS, Argument, Frame
from headwater_parsers.sql.session.declarations import NestedScope, has_lineage, innermost
from headwater_parsers.sql.session.state import SessionVariable, SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.statements import executions, returns, selects, settings, variables
from headwater_parsers.sql.statements.column_mapping import create_table_as
from headwater_parsers.sql.statements.columns import parse_column_definitions
from headwater_parsers.sql.statements.evaluation import single_value
from headwater_parsers.sql.text.blocks import ScriptBlock
from headwater_parsers.sql.text.parameters import Parameter
from headwater_parsers.sql.text.routines import PACKAGE_KINDS, SQL_LANGUAGES
from headwater_parsers.sql.text.tokens import tokenise_sql

_STARTS_STATEMENTS = selects.WRITE_KEYWORDS - {"REPLACE"} | {"BEGIN", "DECLARE"}


class Replay(Protocol):
    """The part of `ScriptReplay` that a body needs."""

    def routine_body(self, label: str, path: StatementPath, *, is_call: bool) -> AbstractContextManager[None]:
        """Enter a body, which has its own locations and transactions."""

    def replay_children(self, block: ScriptBlock) -> None:
        """Replay the statements of a block."""

    def replay_quoted_sql(self, sql: str) -> None:
        """Replay the statements in a string."""


class BodyResult(NamedTuple):
    """What a body passes back to a call."""

    result: Relation | None
    outputs: dict[int, Argument]  # by the position of the parameter
    gap: PendingGap | None


class BodyReplay:
    """Enters and replays the bodies of one session's routines."""

    def __init__(self, session: SqlSession, replay: Replay) -> None:
        self._session, self._replay = session, replay
        self.local_routines: ChainMap[str, list[Routine]] = ChainMap()  # of the enclosing packages and blocks
        self._temp_tables: list[SessionTable] = []
        self._tables_seen = 0
        self.in_progress: list[Routine] = []  # those that are being replayed for a call, the outermost first
        self.opened_packages = 0
        self.replayed_chars = 0  # a measure of the work that calls have taken

    def temp_tables(self) -> list[SessionTable]:
        """Return the temp tables that exist now."""
        catalog = self._session.catalog
        tables = (*self._temp_tables, *catalog.tables[self._tables_seen :])
        self._temp_tables = [table for table in tables if table.temp and catalog.table_at_key(table.key) is table]
        self._tables_seen = len(catalog.tables)
        return self._temp_tables

    def shared_temp_tables(self) -> list[SessionTable]:
        """Return the temp tables that a called body can see, which T-SQL's table variables are not."""
        return [table for table in self.temp_tables() if table.display_name[0] != "@"]

    @contextmanager
    def only_temp_tables(self, tables: Iterable[SessionTable]) -> Iterator[None]:
        """Put these temp tables in place of the session's own. Afterwards its own are back as they were."""
        catalog, outer = self._session.catalog, list(self.temp_tables())
        for table in outer:
            catalog.unregister(table)
        for table in tables:
            catalog.add(table, table.key)
        try:
            yield
        finally:
            for table in self.temp_tables():
                catalog.unregister(table)
            for table in outer:
                catalog.register(table, table.key)
            self._temp_tables = outer

    def call(
        self,
        routine: Routine,
        parameters: Sequence[Parameter],
        arguments: Sequence[Argument],
        *,
        skips_body: bool = False,
    ) -> BodyResult:
        """Replay a body with one argument for each parameter. With `skips_body`, the result has only its columns."""
        session, header, gap = self._session, routine.header, None
        self.in_progress.append(routine)
        try:
            with self.entered(routine, is_call=True) as frame:
                self.bind(parameters, arguments, routine)
                if not skips_body:
                    self.replayed_chars += 200 + len(
                        routine.block.definition.text() if routine.block.definition else ""
                    )
                    session.calls.replayed.add(routine.label)
                    gap = self.run(routine, arguments)
                is_sql = header.language in SQL_LANGUAGES and header.has_body
                result = routine_result(header, frame, session) if is_sql else None
        except SqlAnalysisError as error:
            return BodyResult(None, {}, error.gap)
        finally:
            self.in_progress.pop()
        outputs = {
            index: any_argument(values)
            for index, parameter in enumerate(parameters)
            if (values := frame.outputs.get(parameter.name.lower()))
        }
        if session.rules.tsql_batches and frame.returned:
            outputs[STATUS] = any_argument([Argument(single_value(one), one.rows) for one in frame.returned])
        return BodyResult(result, outputs, gap)

    @contextmanager
    def entered(self, routine: Routine, *, is_call: bool, scope: RoutineScope | None = None) -> Iterator[Frame]:
        """Give the session the variables and defaults of a body. A package passes its own `scope`."""
        session, header, resolver = self._session, routine.header, self._session.resolver
        frame = Frame(wants_result=is_call and header.kind == "FUNCTION", selected=[] if is_call else None)
        frame.routine_name = "".join(routine.name[-1:]).lower()
        frame.bare_parameters = header.kind == "FUNCTION" and not session.rules.tsql_batches
        saved = resolver.defaults, session.calls.frame, self.local_routines
        outer_tables = dict.fromkeys(self.temp_tables())
        with session.suspended(), self._replay.routine_body(routine.label, routine.path, is_call=is_call):
            session.in_block = (
                header.language != "SQL" or not header.quoted_body or not session.rules.execute_is_dynamic
            )
            session.calls.frame, outer = frame, routine.scope
            if scope:
                self.opened_packages += 1
                session.variables, self.local_routines = scope.variables, scope.routines
            else:
                session.variables = NestedScope({}, *_maps(outer)) if outer else {}
                self.local_routines = outer.routines.new_child() if outer else ChainMap()
            try:
                self._set_defaults(routine, is_call)
                frame.result_names = result_names(header, session)
                yield frame
            finally:
                defaults, session.calls.frame, self.local_routines = saved
                resolver.reset(defaults)
                self._restore_tables(outer_tables, is_call)

    def _set_defaults(self, routine: Routine, is_call: bool) -> None:
        session, header, resolver = self._session, routine.header, self._session.resolver
        if header.executes_as_caller and is_call:
            return
        callers, own = resolver.defaults, routine.defaults
        if is_call and session.rules.execute_is_dynamic and header.quoted_body is not None and callers != own:
            # Postgres resolves the names in a quoted body with the search path of each call.
            default = resolver.platform.default_schema or ""
            paths = (one.local_search_path or one.search_path or (one.schema or default,) for one in (callers, own))
            path = tuple(dict.fromkeys(schema for path in paths for schema in path))
            own = Defaults(own.database or callers.database, callers.schema, path)
        resolver.reset(own)
        is_member = routine.scope is not None and header.kind not in PACKAGE_KINDS  # it has the defaults of its package
        if len(routine.name) > 1 and not header.executes_as_caller and not is_member:
            resolver.enter_body(routine.name)
            if session.rules.routines_use_own_schema:
                resolver.reset(Defaults(resolver.defaults.database, f'"{routine.name[-2]}"'))
        if routine.block.header and session.rules.execute_is_dynamic:
            settings.apply_routine_clause(routine.block.header, session)

    def _restore_tables(self, outer_tables: Collection[SessionTable], is_call: bool) -> None:
        """End the tables that last only as long as a body, and bring back any that they hid."""
        catalog = self._session.catalog
        for table in self.temp_tables():
            is_shared = table.display_name.startswith("#")  # Another definition may be of a procedure that this calls.
            if table not in outer_tables and is_local_table(table, self._session) and (is_call or not is_shared):
                catalog.unregister(table)
        for table in outer_tables if self._session.rules.tsql_batches else ():
            if is_local_table(table, self._session) and table.removed and not table.removed_conditionally:
                table.removed = False
                catalog.register(table, table.key)

    def bind(self, parameters: Sequence[Parameter], arguments: Sequence[Argument], routine: Routine) -> None:
        """Declare the parameters of a body that has been entered, with one argument for each."""
        session, scope = self._session, innermost(self._session.variables)
        for parameter in routine.header.parameters:
            if parameter.name:
                scope[parameter.name.lower()] = SessionVariable()
            if parameter.mode in ("out", "inout"):
                session.calls.frame.outputs[parameter.name.lower()] = []
        for number, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True), 1):
            text = UNKNOWN_TEXT if argument.text is None else argument.text
            declaration = variables.declaration_of(parameter.type, session)
            variable = SessionVariable(argument.value, argument.rows, text, declaration=declaration)
            scope[parameter.name.lower() or str(number)] = variable
            if session.rules.execute_is_dynamic:
                scope[str(number)] = variable
            if argument.table is not None and (parameter.mode == "table" or session.rules.tsql_batches):
                name = (
                    "@" + parameter.name if session.rules.tsql_batches else session.resolver.normalise(parameter.name)
                )
                create_table_as((name,), argument.table, session, temp=True).ref = None
            elif parameter.mode == "table" and session.rules.tsql_batches:
                variables.declare_table_variable(parameter.name, parameter.type, session)
        if routine.header.result_table and routine.header.return_type:
            fields = parse_column_definitions(routine.header.return_type, session)
            session.write(session.create(("@" + routine.header.result_table,), fields, "table"), overwrites=True)

    def run(self, routine: Routine, arguments: Sequence[Argument] = ()) -> PendingGap | None:
        """Replay a body that has been entered. Return a gap if it has code that may move data and was not read."""
        session, header = self._session, routine.header
        text_uses = session.calls.text_uses
        gap = None
        if header.language not in SQL_LANGUAGES:
            gap = self._run_other_language(routine, arguments)
        elif routine.block.header and routine.block.header.truncated:
            raise SqlAnalysisError("truncated_sql", f"the text ends inside the body of the {header.kind.lower()}")
        elif header.expression:
            returns.return_value(header.expression, session)
        elif header.quoted_body is not None:
            self._run_quoted_body(header.quoted_body, header.kind == "FUNCTION")
        self._replay.replay_children(routine.block)
        returns.note_outputs(session)
        # IDENTIFIER() and Snowflake's TABLE() take a name from a variable without running any dynamic SQL.
        words = routine.block.definition.words if routine.block.definition else ()
        session.calls.text_uses += session.rules.positional_columns or "IDENTIFIER" in words
        routine.uses_text = session.calls.text_uses > text_uses
        return gap

    def _run_quoted_body(self, sql: str, is_function: bool) -> None:
        session = self._session
        if is_function and not session.rules.functions_can_write:
            body = tokenise_sql(sql.rstrip("; \n"), session.grammar)
            if body and body.words[0] not in _STARTS_STATEMENTS:
                session.in_block = True
                returns.return_value(body, session)
                return
        self._replay.replay_quoted_sql(sql)

    def _run_other_language(self, routine: Routine, arguments: Sequence[Argument]) -> PendingGap | None:
        session, header = self._session, routine.header
        if header.language == "WRAPPED":
            return PendingGap("redacted_sql", "the source is wrapped")
        if not _reaches_tables(routine, session):
            return None
        gap = PendingGap("unsupported_language", f"the body is written in {header.language.title()}")
        if header.language not in SCRIPT_LANGUAGES or header.quoted_body is None:
            return gap
        texts = {name: variable.text for name, variable in session.variables.items()}
        session.calls.text_uses += 1
        embedded = find_embedded_sql(header.quoted_body, header.language, texts)
        session.variables, session.in_block = {}, False
        for sql in embedded.texts:
            executions.replay_dynamic_sql(sql, session, self._replay.replay_quoted_sql)
        hides_values = session.calls.frame.wants_result or any(has_lineage(one.value) for one in arguments)
        return gap if header.imports_code or hides_values or not embedded.is_complete else None


def _reaches_tables(routine: Routine, session: SqlSession) -> bool:
    """Return whether a routine in a language other than SQL can read or write tables."""
    header = routine.header
    if header.kind != "FUNCTION" or header.language == "CLR":
        return True
    if not (header.language.startswith("PL") and session.rules.functions_can_write):
        return False
    return header.language not in SCRIPT_LANGUAGES or any(
        name in (header.quoted_body or "") for name in ("plpy", "plv8")
    )


def is_local_table(table: SessionTable, session: SqlSession) -> bool:
    """Return whether a table that a body creates is gone when the body ends."""
    name = table.display_name
    return table.temp and (not name.startswith("##") if session.rules.tsql_batches else table.ref is None)


def _maps(scope: RoutineScope) -> list[MutableMapping[str, SessionVariable]]:
    return scope.variables.maps if isinstance(scope.variables, NestedScope) else [scope.variables]
