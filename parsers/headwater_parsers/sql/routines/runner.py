"""Define routines as a script is replayed, and find the ones that its statements call."""

from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby

from msgspec.structs import replace

from headwater_parsers import names
from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.relations import ValueLineage
from headwater_parsers.sql.rollbacks import StatementPath
from headwater_parsers.sql.routines.bodies import BodyReplay, Replay
from headwater_parsers.sql.routines.invocations import Invocations
from headwater_parsers.sql.routines.package_state import VariableUse
from headwater_parsers.sql.routines.registry import CALLABLE_KINDS, Routine, RoutineRegistry, RoutineScope
from headwater_parsers.sql.routines.triggers import bind_trigger, trigger_table, write_changed_row
from headwater_parsers.sql.session.calls import NO_TRIGGER_GAP, Argument, Callee, CallResult, RoutineUse
from headwater_parsers.sql.session.declarations import has_lineage
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SessionVariable, SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.statements.visible_tables import source_names
from headwater_parsers.sql.text.blocks import ScriptBlock
from headwater_parsers.sql.text.routines import PACKAGE_KINDS, SQL_LANGUAGES, TriggerHeader
from headwater_parsers.sql.text.tokens import TokenSpan, tokenise_sql

_BUILT_IN_TRIGGER_FUNCTIONS = ("tsvector_update_trigger", "suppress_redundant_updates_trigger", "moddatetime")


class RoutineRunner:
    """The `RoutineFinder` of one replay."""

    def __init__(self, session: SqlSession, replay: Replay) -> None:
        self._session, self._replay = session, replay
        self.registry = RoutineRegistry(session)
        self._bodies = BodyReplay(session, replay)
        self._invocations = Invocations(session, self._bodies)
        self._packages: dict[tuple[Routine, ...], RoutineScope] = {}
        self._opening: Routine | None = None  # the package whose declarations are being replayed

    def define(self, block: ScriptBlock, path: StatementPath) -> None:
        """Add a definition. A body that can write gives its lineage now, even if nothing calls it."""
        session, resolver, header = self._session, self._session.resolver, block.routine
        assert header
        name = resolver.normalise_name(header.name or ())
        routine = Routine(header, block, name, resolver.defaults, path)
        if session.rules.plsql and session.in_block and block.header and block.header.words[0] != "CREATE":
            self._declare_locally(routine)
            return
        is_callable = name and header.kind in CALLABLE_KINDS and (header.has_body or header.kind == "TYPE")
        if is_callable and self.registry.define(routine):
            self._invocations.forget_summaries()
        if header.kind == "TYPE" or (header.kind == "FUNCTION" and not session.rules.functions_can_write):
            return
        session.calls.defines_callers = True
        if header.trigger and (text := block.definition or block.header) and "INSTEAD" in text.words:
            table = trigger_table(header.trigger, session)
            session.catalog.intercepted.add(table)
            if table.ref:
                session.calls.triggered[table.ref] = None
        with self._defining():
            if header.kind in PACKAGE_KINDS and header.language in SQL_LANGUAGES:
                self._define_package(routine)
            elif header.trigger and header.trigger.function:
                self._define_trigger_with_function(header.trigger)
            else:
                self._replay_definition(routine)

    @contextmanager
    def _defining(self) -> Iterator[None]:
        outer, self._invocations.in_definition = self._invocations.in_definition, True
        try:
            yield
        finally:
            self._invocations.in_definition = outer

    def _declare_locally(self, routine: Routine) -> None:
        if routine.name and routine.header.has_body:
            local = self._bodies.local_routines
            routine.scope = RoutineScope(self._session.variables, local)
            if self._opening:
                routine.name = (*self._opening.name, *routine.name)
            routine.is_nested = self._opening is None
            # A loop replays its blocks twice, and a later block may reuse a name for another routine.
            overloads = local.maps[0].get(routine.name[-1].lower(), [])
            siblings = [other for other in overloads if other.path != routine.path and _is_sibling(other, routine)]
            local.maps[0][routine.name[-1].lower()] = [*siblings, routine]

    def _replay_definition(self, routine: Routine, trigger: TriggerHeader | None = None) -> None:
        """Replay a body with no arguments. `trigger` is the trigger that runs it, if it is a trigger function."""
        session, header, calls = self._session, routine.header, self._session.calls
        is_call = trigger is not None
        table = trigger_table(trigger, session) if trigger else None
        if trigger:
            calls.replayed.add(routine.label)
        elif header.return_type and header.return_type.words == ["TRIGGER"]:
            trigger = TriggerHeader()
            self.registry.find(routine.name)  # A trigger that arrives later settles the function's gaps.
            if routine.ref and names.fold_ref(routine.ref) in map(names.fold_ref, session.catalog.script.triggered):
                calls.replayed.add(routine.label)
        with self._bodies.entered(routine, is_call=is_call) as frame:
            frame.wants_result = False
            parameters = routine.passed_parameters(session)
            self._bodies.bind(parameters, [Argument()] * len(parameters), routine)
            if routine.scope and session.rules.plsql:
                session.variables.setdefault("self", SessionVariable())
            if trigger := trigger or header.trigger:
                table = table or trigger_table(trigger, session)
                row = bind_trigger(trigger, table, session)
                if table.ref:  # The trigger then counts as a user of its table, even if it gives no lineage.
                    session.catalog.asked[table.ref] = None
                if session.observer and routine.block.definition:
                    session.observer.trigger_bound(table, trigger, routine.block.definition)
            is_unbound = trigger is not None and not trigger.table and self._may_read_transition_table(routine)
            self._add_gap(NO_TRIGGER_GAP if is_unbound else self._bodies.run(routine))
            if trigger and table:
                write_changed_row(trigger, table, row, session)

    def _may_read_transition_table(self, function: Routine) -> bool:
        """Only a trigger names its transition tables, so without one they look like any other unknown table."""
        catalog, body = self._session.catalog, tokenise_sql(function.header.quoted_body or "", self._session.grammar)
        tables = [catalog.table(name) for name in source_names(body, self._session) if len(name) == 1]
        refs = [table.ref for table in tables if table.ref and not (table.created or table.system)]
        catalog.asked.update(dict.fromkeys(refs))
        return not all(map(catalog.known, refs))

    def _add_gap(self, gap: PendingGap | None) -> None:
        if gap:
            self._session.unattached_gaps.append(gap._replace(location=self._session.location))

    def _define_trigger_with_function(self, trigger: TriggerHeader) -> None:
        calls = self._session.calls
        name = self._session.resolver.normalise_name(trigger.function or ())
        if name[-1].startswith(_BUILT_IN_TRIGGER_FUNCTIONS):
            return
        functions = [one for one in self.registry.find(name) if one.header.kind == "FUNCTION"]
        function = next((one for one in functions if not one.header.parameters), functions[0] if functions else None)
        if function is None:
            self._add_gap(calls.unknown(name, "function"))
            return
        if function.ref:
            calls.triggered[function.ref] = None
        self._replay_definition(function, trigger)

    def _define_package(self, part: Routine) -> None:
        """Replay each routine of a package's body. They may run in any order, and share the package's variables."""
        scope = self._package(self.registry.find(part.name) or [part])
        if part.header.kind == "PACKAGE":
            return
        members = [member for overloads in scope.routines.values() for member in overloads]
        shared = dict(scope.variables)
        for _ in range(2):  # The second round is for the routines that read what a later one assigns.
            grown = set()
            for member in members:
                self._replay_definition(member)
                for name, old in shared.items():
                    if (new := scope.variables[name]) is not old:
                        shared[name] = _either_variable(old, new)
                        scope.variables[name] = shared[name]
                        if shared[name].value is not old.value:
                            grown.add(name)
            members = [member for member in members if not grown.isdisjoint(member.mentions())]

    def _package(self, parts: Sequence[Routine]) -> RoutineScope:
        """Return what a package declares in its specification and its body, once its initialisation has run."""
        parts = sorted((part for part in parts if part.header.kind in PACKAGE_KINDS), key=lambda part: part.header.kind)
        if (scope := self._packages.get(tuple(parts))) is None:
            scope = self._packages[tuple(parts)] = RoutineScope({})
            outer = self._opening
            for part in parts:
                self._opening = part
                try:
                    with self._bodies.entered(part, is_call=False, scope=scope):
                        self._replay.replay_children(ScriptBlock("plain", children=part.block.children[:1]))
                finally:
                    self._opening = outer
                if part.header.kind == "PACKAGE":
                    for name in _set_only_outside(part, parts) & scope.variables.keys():
                        gap = PendingGap("unknown_routine", f"the code that sets {part.name[-1]}.{name} is unknown")
                        scope.variables[name] = replace(scope.variables[name], value=ValueLineage(gaps=(gap,)))
                if initialisation := part.block.children[1:]:
                    with self._defining():
                        self._replay_definition(
                            replace(part, block=ScriptBlock("plain", children=initialisation), scope=scope)
                        )
        return scope

    def callee(self, name: QualifiedName, use: RoutineUse, *, ask: bool = True) -> Callee | None:
        """Return the routines of this name, if any is known. `ask` makes the result depend on later definitions."""
        session, rules = self._session, self._session.rules
        if len(name) == 1 and use == "function" and rules.tsql_batches:
            return None  # T-SQL calls a user's scalar function only with its schema.
        ask = ask and not session.calls.is_built_in(name)
        routines = self._bodies.local_routines.get(name[0].lower(), []) if len(name) == 1 else []
        if not routines and rules.plsql and len(name) > 1 and (parts := self.registry.find(name[:-1], ask=ask)):
            routines = self._package(parts).routines.get(name[-1].lower(), [])
        if not routines and not (rules.plsql and len(name) > 2):
            routines = self.registry.find(name, ask=ask)
        kinds = {"PROCEDURE"} if use == "procedure" else {"FUNCTION", "TYPE"} if rules.plsql else {"FUNCTION"}
        # T-SQL can EXEC a function, and Snowflake can select from a procedure.
        if (use == "procedure" and rules.tsql_batches) or (use == "table function" and rules.positional_columns):
            kinds = {"PROCEDURE", "FUNCTION"}
        routines = [routine for routine in routines if routine.header.kind in kinds]
        return partial(self._call, routines) if routines else None

    def _call(self, routines: Sequence[Routine], arguments: Sequence[Argument]) -> CallResult | None:
        outer, self._opening = self._opening, None
        try:
            return self._invocations.call(routines, arguments)
        finally:
            self._opening = outer

    def package_variables(
        self, name: QualifiedName
    ) -> tuple[MutableMapping[str, SessionVariable], QualifiedName] | None:
        """If a name starts with a package and one of its variables, return its variables and the rest of the name."""
        session = self._session
        if name[0].lower() == session.calls.frame.routine_name and name[1].lower() in session.variables:
            return session.variables, name[1:]
        if not session.rules.plsql or session.calls.is_built_in(name):
            return None
        for length in range(1, min(len(name), 3)):
            if parts := self.registry.find(name[:length]):
                variables, own_name = self._package(parts).variables, name[length].lower()
                if own_name not in variables:
                    return None
                self._invocations.note_variable_use(VariableUse(variables, own_name, variables[own_name]))
                return variables, name[length:]
        return None

    def is_local_function(self, name: str) -> bool:
        """Return whether the enclosing package or block has a function of this name that needs no arguments."""
        return any(
            routine.header.kind == "FUNCTION" and all(one.default for one in routine.header.parameters)
            for scope in self._bodies.local_routines.maps
            for routine in scope.get(name.lower(), ())
        )

    def is_defined(self, name: QualifiedName) -> bool:
        """Return whether a name belongs to a routine, a package or a type, and so not to a table."""
        return bool(self.registry.find(name))

    def type_columns(self, name: QualifiedName) -> tuple[str, ...]:
        """Return the columns of a type, or nothing if the type is not known."""
        normalise = self._session.resolver.normalise
        types = [routine.header for routine in self.registry.find(name) if routine.header.kind == "TYPE"]
        return (
            tuple(normalise(column.name, column.quoted) for column in types[0].parameters if column.name)
            if types
            else ()
        )


def _set_only_outside(specification: Routine, parts: Sequence[Routine]) -> set[str]:
    """Return the public variables that have no default, and that no part of their package can assign."""
    section = specification.block.children[0] if specification.block.children else None
    declared = section.children if isinstance(section, ScriptBlock) else ()
    unset = {one.word(0) for one in declared if isinstance(one, TokenSpan) and _has_no_value(one)}
    for body in (part.block.definition for part in parts if unset and part is not specification):
        statements = groupby(body.words if body else (), lambda word: word == ";")
        for words in (set(group) for _, group in statements):
            # Outside a write, a variable may be assigned, selected into, or passed to an OUT parameter.
            if words.isdisjoint(("INSERT", "UPDATE", "MERGE", "DELETE")) or "RETURNING" in words:
                unset -= words
    return set(map(str.lower, unset))


def _has_no_value(declaration: TokenSpan) -> bool:
    is_variable = declaration.word(0) not in ("TYPE", "SUBTYPE", "CURSOR", "PRAGMA")
    return is_variable and declaration.find((":=", "DEFAULT", "EXCEPTION")) is None


def _is_sibling(first: Routine, second: Routine) -> bool:
    """Return whether two local routines are overloads, and not one routine and its replacement."""
    types = ([(one.name, one.type.words) for one in routine.header.parameters] for routine in (first, second))
    return next(types) != next(types) or first.header.kind != second.header.kind


def _either_variable(old: SessionVariable, new: SessionVariable) -> SessionVariable:
    """Return a package's variable as any routine may find it. Its value is unchanged if it has no new source."""
    text = old.text if old.text == new.text else UNKNOWN_TEXT
    is_known = new.value.inputs.keys() <= old.value.inputs.keys() and new.value.gaps.keys() <= old.value.gaps.keys()
    if old.declaration.query or not has_lineage(new.value) or is_known:
        return replace(old, text=text)
    return old.either(new)
