"""Apply a call to the session, from a summary if there is one, and otherwise by replaying the routine's body.

A body is replayed for the very arguments of a call while that is cheap. Otherwise the call uses a general summary.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from headwater_parsers.sql.gaps import IN_ROUTINE, PendingGap
from headwater_parsers.sql.relations import (
    TRANSFORMATION,
    Relation,
    RelationColumn,
    SessionTable,
    ValueLineage,
    merge_values,
)
from headwater_parsers.sql.routines.bodies import BodyReplay, BodyResult, is_local_table
from headwater_parsers.sql.routines.general_summaries import GeneralSummaries
from headwater_parsers.sql.routines.overloads import BoundParameter, choose_overloads
from headwater_parsers.sql.routines.package_state import VariableUse, affects_lineage, content, first_uses
from headwater_parsers.sql.routines.registry import Routine
from headwater_parsers.sql.routines.results import any_argument, any_of
from headwater_parsers.sql.routines.summaries import (
    ArgumentSources,
    RoutineSummary,
    apply_summary,
    argument_shape,
    argument_table,
    record_writes,
)
from headwater_parsers.sql.session.calls import STATUS, TOO_MANY_CALLS, Argument, CallResult
from headwater_parsers.sql.session.declarations import has_lineage
from headwater_parsers.sql.session.state import SessionVariable, SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.statements.evaluation import unknown_rows
from headwater_parsers.sql.text.tokens import STRING

# Beyond these limits, calls use general summaries.
_MAX_CALL_DEPTH = 10
_MAX_REPLAYS = 8  # of one routine, unless the texts of its arguments matter
_MAX_REPLAYED_CHARS = 500_000  # besides twice the length of the script
_MAX_REPEATED_WRITES = 1000  # by one summary, which holds a copy of the writes of each call in the body
_MAX_WRITES = 200_000  # of a session; beyond this, a call is a gap


class Invocations:
    """Applies the calls of one session, and keeps the summaries of the routines that they called."""

    def __init__(self, session: SqlSession, bodies: BodyReplay) -> None:
        self._session, self._bodies = session, bodies
        self._summaries: dict[Hashable, tuple[RoutineSummary, PendingGap | None, list[VariableUse]]] = {}
        self._general = GeneralSummaries(session, bodies)
        self._general_routines: set[Routine] = set()  # those whose calls should use general summaries
        self._general_calls = 0
        self._replays: Counter[Routine] = Counter()
        self._max_chars = _MAX_REPLAYED_CHARS + 2 * sum(len(step.sql) for step in session.catalog.script.steps)
        self._variable_uses: list[VariableUse] = []  # of packages' variables, by all the bodies so far
        self.in_definition = False  # the calls are in a body that is being defined, and so do not run now

    def forget_summaries(self) -> None:
        """Drop every summary, because a routine that any of them may have called was redefined."""
        self._summaries.clear()
        self._general.forget()

    def note_variable_use(self, use: VariableUse) -> None:
        """Record a use of a package's variable, so that a summary of the current body depends on it."""
        self._variable_uses.append(use)
        self._general.note_variable_use(use)

    def call(self, routines: Sequence[Routine], arguments: Sequence[Argument]) -> CallResult | None:
        """Call the overload that fits. If several fit and they use different tables, the result is a gap."""
        overloads = choose_overloads(routines, arguments, self._session)
        if len(overloads) < 2:
            return self._call(*overloads[0], arguments)[0] if overloads else None
        results, tables = zip(*(self._call(routine, bound, arguments) for routine, bound in overloads), strict=True)
        if len({used for used in tables if used is not None}) > 1:
            detail = (
                f"the types of the arguments decide which {overloads[0][0].label} is called, and they are not known"
            )
            return CallResult(gap=PendingGap("ambiguous_routine", detail))
        relations = [result.relation for result in results if result.relation is not None]
        outputs = {
            position: any_argument([other.outputs[position] for other in results if position in other.outputs])
            for result in results
            for position in result.outputs
        }
        gap = next((result.gap for result in results if result.gap), None)
        return CallResult(any_of(relations) if len(relations) == len(results) else None, outputs, gap)

    def _call(
        self, routine: Routine, bound: Sequence[BoundParameter], given: Sequence[Argument]
    ) -> tuple[CallResult, frozenset[SessionTable] | None]:
        """Return the result of one overload, and the tables that it used if its body was followed."""
        session, calls = self._session, self._session.calls
        arguments = [_argument_for(one, given) for one in bound]
        if routine.header.kind == "TYPE":
            return CallResult(_constructed(bound, given, session)), None
        temp_tables = tuple(self._bodies.shared_temp_tables())
        if self._adds_nothing(routine, bound, arguments, temp_tables):
            calls.relied_on.setdefault(routine.label, set()).add(self._caller())
            calls.text_uses += bool(arguments) and routine.uses_text is not False
            return CallResult(), None
        if len(session.write_log) > _MAX_WRITES:
            return CallResult(gap=TOO_MANY_CALLS), None
        (result, outputs, gap), tables = self._follow(routine, bound, arguments, temp_tables)
        positions = {index: one.positions[0] for index, one in enumerate(bound) if one.positions} | {STATUS: STATUS}
        passed_back = {positions[index]: output for index, output in outputs.items() if index in positions}
        return CallResult(result, passed_back, gap), tables

    def _follow(
        self,
        routine: Routine,
        bound: Sequence[BoundParameter],
        arguments: Sequence[Argument],
        temp_tables: tuple[SessionTable, ...],
    ) -> tuple[BodyResult, frozenset[SessionTable]]:
        """Apply a call from the summary for such arguments, from a new replay, or from a general summary."""
        session = self._session
        shape = self._shape(routine, arguments, temp_tables)
        texts = tuple(argument.text for argument in arguments)
        cached = self._summaries.get((shape, texts if routine.uses_text else None))
        with_texts = (
            routine.uses_text is not False
            and any(text not in (None, UNKNOWN_TEXT) for text in texts)
            and self._bodies.replayed_chars < self._max_chars
        )
        if routine.scope and not routine.is_nested:  # The summaries of its callers depend on these too.
            own = routine.scope.variables
            for name in routine.mentions().intersection(own):
                self.note_variable_use(VariableUse(own, name, own[name]))
        if cached and not any(t.removed for t in cached[0].tables) and not any(map(VariableUse.has_changed, cached[2])):
            summary, gap, uses = cached
            self._variable_uses += uses
            session.calls.text_uses += bool(routine.uses_text)
            with_fixed_writes = not self.in_definition or self._general.is_unsettled
            result, outputs = apply_summary(summary, arguments, session, with_fixed_writes=with_fixed_writes)
        elif self._needs_general_summary(routine, with_texts):
            self._general_calls += 1
            parameters, path = [one.parameter for one in bound], self._callers_path(routine)
            return self._general.call(
                routine, parameters, arguments, path, with_texts=with_texts, in_definition=self.in_definition
            )
        else:
            first_use = len(self._variable_uses)
            summary, gap, is_reusable = self._summarise(routine, bound, arguments)
            self._variable_uses[first_use:] = uses = first_uses(self._variable_uses[first_use:])
            if is_reusable and not any(map(VariableUse.was_assigned, uses)):
                self._summaries[shape, texts if routine.uses_text else None] = summary, gap, uses
            result, outputs = summary.result, dict(summary.outputs)
        if summary.arguments:
            sources = ArgumentSources(summary.arguments.values())
            result = result and sources.relation(result)
            outputs = {
                n: Argument(sources.value(one.value), sources.value(one.rows, True)) for n, one in outputs.items()
            }
        return BodyResult(result, outputs, gap), frozenset(table for table in summary.tables if table.ref)

    def _needs_general_summary(self, routine: Routine, with_texts: bool) -> bool:
        """Return whether a replay for this call alone could be endless, too deep, or one of very many."""
        in_progress = self._bodies.in_progress
        if routine in in_progress:
            self._general_routines.update(in_progress[in_progress.index(routine) :])
            return True
        if len(in_progress) >= _MAX_CALL_DEPTH:
            return True
        if with_texts:
            return routine in self._general_routines and self._general.is_unsettled
        if routine in self._general_routines or self._general.is_unsettled:
            return True
        # The script's own calls are only as many as its length allows, so they are replayed while the budget lasts.
        is_frequent = bool(in_progress) and self._replays[routine] >= _MAX_REPLAYS
        return is_frequent or (self._replays[routine] > 0 and self._bodies.replayed_chars >= self._max_chars)

    def _callers_path(self, routine: Routine) -> Hashable:
        """Return the caller's defaults, if the names in a body depend on them."""
        uses_callers_path = routine.header.executes_as_caller or self._session.rules.execute_is_dynamic
        return self._session.resolver.defaults if uses_callers_path else None

    def _caller(self) -> str:
        """Name the definition that makes a call. Inside another call there is none that a later call could settle."""
        return "" if self._bodies.in_progress else self._session.location.partition(IN_ROUTINE)[2]

    def _adds_nothing(
        self,
        routine: Routine,
        bound: Sequence[BoundParameter],
        arguments: Sequence[Argument],
        temp_tables: Sequence[object],
    ) -> bool:
        """Return whether a call in a definition can only repeat the lineage that the callee's own definition gives."""
        session = self._session
        if not self.in_definition or routine.header.kind != "PROCEDURE" or routine.is_nested or temp_tables:
            return False
        wants_rows = session.calls.frame.selected is not None and not session.rules.plsql
        return not wants_rows and not any(
            (positions and parameter.mode in ("out", "inout"))
            or has_lineage(argument.value, argument.rows)
            or argument.table is not None
            or (argument.text is not None and routine.uses_text is not False)
            for (parameter, positions), argument in zip(bound, arguments, strict=True)
        )

    def _shape(
        self, routine: Routine, arguments: Sequence[Argument], temp_tables: tuple[SessionTable, ...]
    ) -> Hashable:
        """Return everything that a summary depends on, apart from the texts of the arguments."""
        return (
            routine,
            self.in_definition,
            tuple(map(argument_shape, arguments)),
            tuple(argument.table for argument in arguments),
            temp_tables,
            self._callers_path(routine),
            frozenset((name, content(variable)) for name, variable in _outer_variables(routine).items()),
        )

    def _summarise(
        self, routine: Routine, bound: Sequence[BoundParameter], arguments: Sequence[Argument]
    ) -> tuple[RoutineSummary, PendingGap | None, bool]:
        """Replay a body for a call. Also return its gap, and whether the summary says all that the body does."""
        session, general_calls = self._session, self._general_calls
        self._replays[routine] += 1
        tables, passed = {}, list(arguments)
        for index, argument in enumerate(arguments):
            if argument.table is None and (argument.value.inputs or argument.rows.inputs):
                tables[index], passed[index] = argument_table(bound[index].parameter.name or "input", argument, session)
        first_write, first_read, first_table = len(session.write_log), len(session.reads), len(session.catalog.tables)
        before = _outer_variables(routine)
        result, outputs, gap = self._bodies.call(routine, [one.parameter for one in bound], passed)
        writes = record_writes(first_write, session)
        if all(one.table.holds_argument and not any(f.gap for f in one.table.fields or ()) for one in writes):
            # The body only passed values to routines that write nothing, and their results no longer refer to those
            # writes. Repeating them would multiply the work at each level of calls.
            writes = []
        for one in writes if session.branch else ():
            one.write.overwrites &= one.table.temp or one.table.created
        created = [table for table in session.catalog.tables[first_table:] if table.created]
        used = {*session.reads[first_read:], *(one.table for one in writes)}.difference(created)
        summary = RoutineSummary(tables, writes, result, outputs, [table for table in used if not table.holds_argument])
        changed_outer = self._settle_outer_variables(routine, before, summary, arguments)
        if general_calls != self._general_calls or sum(not one.is_fixed for one in writes) > _MAX_REPEATED_WRITES:
            self._general_routines.add(routine)  # Its writes include provisional ones, or are too many to repeat.
            return summary, gap, False
        return summary, gap, not changed_outer and all(is_local_table(table, session) for table in created)

    def _settle_outer_variables(
        self,
        routine: Routine,
        before: dict[str, SessionVariable],
        summary: RoutineSummary,
        arguments: Sequence[Argument],
    ) -> bool:
        """Return whether a call changed the variables around its routine. If it may not run, they keep both values."""
        after = _outer_variables(routine)
        assigned = [name for name in {**before, **after} if before.get(name) is not after.get(name)]
        if not (assigned and routine.scope):
            return False
        variables, sources = routine.scope.variables, ArgumentSources(summary.arguments.values())
        for name in assigned:
            new = variables[name]
            new = replace(new, value=sources.value(new.value), rows=sources.value(new.rows, True))
            variables[name] = new.either(before.get(name, SessionVariable())) if self._session.branch else new
        # What a call stores from its arguments differs from call to call, even if this one stored nothing new.
        has_arguments = summary.arguments or any(one.text not in (None, UNKNOWN_TEXT) for one in arguments)
        return bool(has_arguments) or any(content(before.get(name)) != content(after.get(name)) for name in assigned)


def _outer_variables(routine: Routine) -> dict[str, SessionVariable]:
    """Return the variables around a routine that can affect its lineage."""
    scope = routine.scope.variables if routine.scope else {}
    variables = ((name, scope[name]) for name in routine.mentions().intersection(scope)) if scope else ()
    return {name: one for name, one in variables if affects_lineage(one)}


def _argument_for(bound: BoundParameter, given: Sequence[Argument]) -> Argument:
    parameter, positions = bound
    if parameter.mode == "out":
        return Argument()
    if parameter.mode == "table" and positions and given[positions[0]].table is None:
        unknown = PendingGap(
            "unresolved_name", f"the table that is passed as {parameter.name} is made outside this SQL"
        )
        return Argument(table=unknown_rows(unknown))
    if len(positions) == 1:
        return given[positions[0]]
    if not positions:
        default = parameter.default
        return Argument(text=default.tokens[0].text if default and default.words == [STRING] else None)
    value = ValueLineage()
    for position in positions:
        value.add_inputs(given[position].value, TRANSFORMATION)
    return Argument(value, merge_values([given[position].rows for position in positions]))


def _constructed(bound: Sequence[BoundParameter], given: Sequence[Argument], session: SqlSession) -> Relation:
    """Return the object or the collection that a type's constructor makes."""
    rows = merge_values([argument.rows for argument in given])
    if len(bound) == 1 and bound[0].parameter.mode == "variadic":
        return Relation([RelationColumn("", any_argument(given).value)], rows)
    normalise = session.resolver.normalise
    members = [
        RelationColumn(normalise(one.parameter.name, one.parameter.quoted), _argument_for(one, given).value)
        for one in bound
    ]
    return Relation([RelationColumn("", Relation(members).as_struct())], rows)
