"""Summaries that hold for any call of a routine, for routines that call each other in cycles, deeply or very often.

A summary starts empty, and a call inside a body uses the callee's summary as it stands. A body is replayed again
whenever a summary that it used has changed, until none changes. No call has to wait for another, so the work depends on
the number of routines and not on the number of paths between them.

    f(x, y) is: IF ... RETURN x ELSE RETURN f(y, x)   ->   the result comes from nothing, then x, then x and y
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from headwater_parsers.sql.gaps import PendingGap
from headwater_parsers.sql.relations import (
    Relation,
    SessionTable,
    TableSnapshot,
    TableWrite,
)
from headwater_parsers.sql.routines.bodies import BodyReplay, BodyResult
from headwater_parsers.sql.routines.net_effects import (
    LoggedWrite,
    NetEffect,
    column_names,
    final_content,
    lasting_writes,
    merged,
    sources_of,
)
from headwater_parsers.sql.routines.package_state import VariableUse
from headwater_parsers.sql.routines.registry import Routine
from headwater_parsers.sql.routines.stored_values import ReachedWrites, StoredValues, reached_writes
from headwater_parsers.sql.routines.summaries import (
    ArgumentSources,
    CurrentSnapshots,
    append_write,
    argument_table,
    empty_copy,
    pass_argument,
)
from headwater_parsers.sql.session.calls import TOO_MANY_CALLS, Argument
from headwater_parsers.sql.session.declarations import has_lineage
from headwater_parsers.sql.session.state import SessionVariable, SqlSession
from headwater_parsers.sql.session.texts import UNKNOWN_TEXT
from headwater_parsers.sql.text.parameters import Parameter

_MAX_NESTED_REPLAYS = 16  # A deeper routine waits until the replays around it have ended, to spare Python's stack.
_MAX_REPLAYS = 64  # of one summary for one call; only a summary that never settles needs so many
_MAX_TEXT_VARIANTS = 3  # of one routine for one call, since recursion can build new texts without end
_MAX_ROUNDS = 8  # of the writes between tables that the script created
_SHARED_SCRATCH_GAP = PendingGap("unsupported_sql", "recursive or very deep calls share a table that is then dropped")


@dataclass(slots=True)
class _Effect:
    """What a body gives back for its inputs: its parameters, then the variables around it, and temp tables."""

    returned: BodyResult
    inputs: Mapping[Hashable, SessionTable] = field(default_factory=dict)  # named as in `StoredValues`
    temp_writes: Sequence[LoggedWrite] = ()  # each to the caller's temp table that has the same key
    uses_text: bool = False
    facts: object = None  # all of the above, in a form that can be compared between replays


@dataclass(eq=False, slots=True)
class _Summary:
    """What is known so far about a routine, and about what its callers give it."""

    routine: Routine
    parameters: Sequence[Parameter]
    variables: Sequence[str]  # those around the routine that it may use
    given: list[Argument]  # for each input, an example that has lineage if any call's has
    effect: _Effect
    temp_tables: dict[Hashable, SessionTable] = field(default_factory=dict)  # those that any caller has, by key
    fixed_writes: Sequence[LoggedWrite] = ()  # the same in every call; those of its callees are not among them
    stored: StoredValues = field(default_factory=StoredValues)
    passed: dict[tuple[StoredValues, Hashable], list[TableWrite]] = field(default_factory=dict)  # during a replay
    tables: frozenset[SessionTable] = frozenset()
    callers: dict["_Summary", None] = field(default_factory=dict)
    callees: dict["_Summary", None] = field(default_factory=dict)
    is_applied: bool = False

    def add_temp_table(self, table: SessionTable) -> bool:
        """Note that a caller has a temp table, and return whether the table or any of its fields is new."""
        known = self.temp_tables.get(table.key)
        if known and known.fields == table.fields:
            return False
        fields = (known.fields or []) if known else []
        names = {one.name for one in fields}
        added = [one for one in table.fields or () if one.name not in names]
        self.temp_tables[table.key] = replace(empty_copy(table), fields=[*fields, *added])
        return known is None or bool(added)


class GeneralSummaries:
    """The general summaries of one session."""

    def __init__(self, session: SqlSession, bodies: BodyReplay) -> None:
        self._session, self._bodies = session, bodies
        self._summaries: dict[Hashable, _Summary] = {}
        self._callers_temp_keys: set[object] = set()
        self._provisional_writes: set[TableWrite] = set()
        self._reached_writes: dict[_Summary, ReachedWrites] = {}
        self._snapshots: dict[SessionTable, TableSnapshot] = {}
        # The variables of other packages that each body used. Those of its own package are among its inputs.
        self._variable_uses: dict[tuple[_Summary, int, str], VariableUse] = {}
        # These last for one call from outside.
        self._in_progress: list[_Summary] = []
        self._outdated: set[_Summary] = set()
        self._replays: dict[_Summary, int] = {}  # in the order in which they were met
        self._text_variants: dict[Routine, set[Hashable]] = {}

    @property
    def is_unsettled(self) -> bool:
        """Whether the session is inside a replay for a summary, where the results of calls may still grow."""
        return bool(self._in_progress)

    def forget(self) -> None:
        """Drop every summary."""
        self._summaries, self._variable_uses = {}, {}

    def note_variable_use(self, use: VariableUse) -> None:
        """Make the summary that is being replayed, if any, depend on a variable that is not one of its inputs."""
        if self._in_progress:
            scope = self._bodies.in_progress[-1].scope
            if not (scope and scope.variables.get(use.name) is use.held):
                self._variable_uses.setdefault((self._in_progress[-1], id(use.variables), use.name), use)

    def call(
        self,
        routine: Routine,
        parameters: Sequence[Parameter],
        arguments: Sequence[Argument],
        context: Hashable,
        *,
        with_texts: bool,
        in_definition: bool,
    ) -> tuple[BodyResult, frozenset[SessionTable]]:
        """Apply a call, and return its result and the tables that it uses. `context` is what else it depends on."""
        scope = routine.scope.variables if routine.scope else {}
        variables = sorted(name for name in routine.mentions().intersection(scope) if not scope[name].declaration.query)
        inputs = [*arguments, *(Argument(scope[v].value, scope[v].rows, text=scope[v].text) for v in variables)]
        temp_tables = {table.key: table for table in self._bodies.shared_temp_tables()}
        if not self._in_progress:
            self._start(temp_tables)
        texts = self._texts(routine, arguments) if with_texts else (None,) * len(arguments)
        key = routine, context, in_definition, texts, tuple(variables), tuple(map(_columns_of, inputs))
        if (summary := self._summaries.get(key)) is None:
            given = [one._replace(text=text) for one, text in zip(arguments, texts, strict=True)] + inputs[len(texts) :]
            empty = self._bodies.call(routine, parameters, [Argument()] * len(parameters), skips_body=True)
            summary = self._summaries[key] = _Summary(routine, parameters, variables, given, _Effect(empty))
            self._outdate(summary)
        self._widen(summary, inputs, temp_tables)
        if self._in_progress:
            is_new = summary in self._outdated and not self._replays[summary]
            if is_new and len(self._bodies.in_progress) < _MAX_NESTED_REPLAYS:
                self._update(summary)
            summary.callers[self._in_progress[-1]] = self._in_progress[-1].callees[summary] = None
            for name, table in summary.stored.inputs.items():
                write = self._fill(empty_copy(table), name, inputs)
                self._in_progress[-1].passed.setdefault((summary.stored, name), []).append(write)
        else:
            self._settle(summary)
            self._store(summary, inputs, in_definition)
            self._forget_users(VariableUse.was_assigned)  # A summary cannot repeat such an assignment.
        return self._apply(summary, inputs), summary.tables

    def _forget_users(self, is_outdated: Callable[[VariableUse], bool]) -> None:
        """Drop the summaries that made such a use of a variable, and those of their callers."""
        users = list({summary: None for (summary, *_), use in self._variable_uses.items() if is_outdated(use)})
        dropped = set(users)
        for summary in users:
            users += (callers := [caller for caller in summary.callers if caller not in dropped])
            dropped.update(callers)
            for callee in summary.callees.keys() - dropped:
                callee.callers.pop(summary, None)
        if dropped:
            self._summaries = {key: summary for key, summary in self._summaries.items() if summary not in dropped}
            self._variable_uses = {key: use for key, use in self._variable_uses.items() if key[0] not in dropped}

    def _start(self, temp_tables: Mapping[Hashable, SessionTable]) -> None:
        """Begin a call from outside. If a temp table has gone, its name may now mean a permanent table."""
        keys = {key for key, table in temp_tables.items() if not table.display_name.startswith("#")}
        if not self._callers_temp_keys <= keys or self._outdated:  # Some are outdated only if a replay failed.
            self.forget()
        self._forget_users(VariableUse.has_changed)
        self._callers_temp_keys, self._outdated, self._replays, self._text_variants = keys, set(), {}, {}

    def _texts(self, routine: Routine, arguments: Sequence[Argument]) -> tuple[str | None, ...]:
        """Return the texts of the arguments, as long as the routine has had few others. A counter's is left out."""
        texts = tuple(one.text if any(map(str.isalpha, one.text or "")) else None for one in arguments)
        variants = self._text_variants.setdefault(routine, set())
        if len(variants) < _MAX_TEXT_VARIANTS:
            variants.add(texts)
        return texts if texts in variants else (None,) * len(texts)

    def _outdate(self, summary: _Summary) -> None:
        self._outdated.add(summary)
        self._replays.setdefault(summary, 0)

    def _widen(
        self, summary: _Summary, inputs: Sequence[Argument], temp_tables: Mapping[Hashable, SessionTable]
    ) -> None:
        """Make a summary cover a call that gives it more than the earlier calls did."""
        for position, (old, given) in enumerate(zip(summary.given, inputs, strict=True)):
            new = given._replace(text=old.text) if _has_sources(given) and not _has_sources(old) else old
            if position >= len(summary.parameters) and old.text not in (given.text, UNKNOWN_TEXT):
                new = new._replace(text=UNKNOWN_TEXT)
            if new is not old:
                summary.given[position] = new
                self._outdate(summary)
        for table in temp_tables.values():
            reached = [summary]
            for one in reached:
                if one.add_temp_table(table):
                    reached += one.callees
                    if one.effect.uses_text or one.routine.has_in_text(table.display_name.rpartition(".")[2]):
                        self._outdate(one)

    def _settle(self, start: _Summary) -> None:
        """Replay bodies until every summary is up to date. Callees go first, so that most callers wait for them."""
        reads, first_read = self._session.reads, len(self._session.reads)
        while self._outdated:
            waiting = [one for one in self._replays if one in self._outdated]
            for summary in [one for one in waiting if not self._replays[one]] or _callees_first([start, *waiting]):
                if summary in self._outdated:
                    self._update(summary)
        # Until a callee's summary showed that it leaves a temp table, that name was taken for a permanent table.
        left = {table.ref for summary in self._replays for table, _ in summary.effect.temp_writes}
        left -= {table.ref for summary in self._replays for table in summary.tables}
        reads[first_read:] = [table for table in reads[first_read:] if table.temp or table.ref not in left]

    def _update(self, summary: _Summary) -> None:
        self._outdated.remove(summary)
        self._replays[summary] += 1
        old = summary.effect
        self._reached_writes.clear()
        if self._replays[summary] > _MAX_REPLAYS:
            self._session.unattached_gaps.append(TOO_MANY_CALLS._replace(location=self._session.location))
            return
        self._in_progress.append(summary)
        try:
            summary.effect = self._replay(summary)
        except BaseException:
            self._outdated.add(summary)
            raise
        finally:
            self._in_progress.pop()
        if summary.effect.facts != old.facts:
            for caller in summary.callers:
                self._outdate(caller)

    def _replay(self, summary: _Summary) -> _Effect:
        """Replay a body on stand-ins for its inputs, and then take back what it did to the session."""
        session, routine, count = self._session, summary.routine, len(summary.parameters)
        start, first_read, first_table = len(session.write_log), len(session.reads), len(session.catalog.tables)
        packages, text_uses = self._bodies.opened_packages, session.calls.text_uses
        inputs, passed, summary.passed = dict[Hashable, SessionTable](), list(summary.given), {}
        for position, given in enumerate(summary.given):
            if _has_sources(given):
                name = summary.parameters[position].name if position < count else summary.variables[position - count]
                inputs[position], passed[position] = argument_table(name or "input", given, session)
        stand_ins = {key: empty_copy(table) for key, table in summary.temp_tables.items()}
        for key, table in stand_ins.items():
            inputs[key] = empty_copy(table)
            content = session.relation_of(inputs[key])
            append_write(table, TableWrite(content.items, content.rows), session)
        scope = routine.scope.variables if routine.scope else {}
        outer = {name: scope[name] for name in summary.variables}
        entered = {
            name: replace(outer[name], value=one.value, rows=one.rows, text=one.text)
            for name, one in zip(summary.variables, passed[count:], strict=True)
        }
        scope.update(entered)
        try:
            with self._bodies.only_temp_tables(stand_ins.values()):
                returned = self._bodies.call(routine, summary.parameters, passed[:count])
                left = self._bodies.shared_temp_tables()
            for position, name in enumerate(summary.variables, count):
                if scope[name] is not entered[name]:
                    returned.outputs[position] = Argument(scope[name].value, scope[name].rows)
        finally:
            scope.update(outer)
        # A package is initialised only once, so a later replay would not repeat those writes.
        log = self._take_writes(start, keeps_all=packages != self._bodies.opened_packages)
        created = session.catalog.tables[first_table:]
        scratch = {one for one in created if one.created and one.removed and not session.catalog.table_at_key(one.key)}
        net = NetEffect(log, {table: name for name, table in inputs.items()}, scratch, self._snapshots)
        stored = summary.stored
        stored.writes, summary.fixed_writes = lasting_writes(net, scratch)
        stored.passed = {
            key: net.write(merged([net.traced[write] for write in writes])) for key, writes in summary.passed.items()
        }
        stored.inputs = {name: table for name, table in inputs.items() if table in net.used}
        net.used.clear()
        if refs := {table.ref for table in scratch if not table.temp}:
            reached = _callees_first(list(summary.callees))
            if any(table.ref in refs for callee in reached if callee is not summary for table in callee.tables):
                session.unattached_gaps.append(_SHARED_SCRATCH_GAP._replace(location=session.location))
        used = (*session.reads[first_read:], *net.writes)
        summary.tables = frozenset(table for table in used if table.ref and not table.temp)
        temp_writes = [
            (table, net.write(final_content(net.writes.get(table, []), is_callers=table is stand_ins.get(table.key))))
            for table in left
            if table is not stand_ins.get(table.key) or len(table.writes) > 1
        ]
        result = returned.result and net.relation(returned.result)
        outputs = {position: net.argument(output) for position, output in returned.outputs.items()}
        uses_text = session.calls.text_uses > text_uses
        facts = (
            result and net.facts(result.items, result.rows),
            {position: net.facts((), output.value, output.rows) for position, output in outputs.items()},
            {
                (table.display_name, write.overwrites, net.facts(write.items, write.rows))
                for table, write in temp_writes
            },
            set(stored.inputs),
            returned.gap and returned.gap.detail,
            uses_text,
        )
        returned = BodyResult(result, outputs, returned.gap)
        inputs = {name: table for name, table in inputs.items() if table in net.used}
        return _Effect(returned, inputs, temp_writes, uses_text, facts)

    def _take_writes(self, start: int, *, keeps_all: bool) -> list[LoggedWrite]:
        """Return the writes of a replay, without those of the replays inside it, and remove them from the session.

        Those to tables that the script created stay, because later lineage may be traced through them.
        """
        log = self._session.write_log
        own = [one for one in log[start:] if one[1] not in self._provisional_writes]
        staying = []
        for table, write in reversed(log[start:]):
            if keeps_all or table.temp or table.created or write in self._provisional_writes:
                staying.append((table, write))
            elif table.writes and table.writes[-1] is write:
                table.writes.pop()
                table.snapshot = None
        log[start:] = reversed(staying)
        self._provisional_writes.update(write for table, write in staying if table.temp or table.created)
        return own

    def _store(self, summary: _Summary, inputs: Sequence[Argument], in_definition: bool) -> None:
        """Write to lasting tables for a call from outside. Calls in definitions need the fixed writes only once."""
        reached = _callees_first([summary])[::-1]
        fixed = [write for one in reached if not (in_definition and one.is_applied) for write in one.fixed_writes]
        for one in reached:
            one.is_applied = True
        if summary not in self._reached_writes:
            stored = [one.stored for one in reached]
            self._reached_writes[summary] = reached_writes(stored, self._session, self._snapshots)
        varying = self._reached_writes[summary]
        for name, table in varying.inputs.items():
            self._fill(table, name, inputs)
        self._repeat(writes := [*fixed, *varying.writes])
        # A table that the script created may yet be dropped, and then it matters what was written before each read.
        written = {table for table, _ in writes if table.created}
        later = [one for one in writes if not written.isdisjoint(sources_of(one[1]))] if written else []
        for _ in range(min(len({table for table, _ in later}), _MAX_ROUNDS)):
            self._repeat(later)

    def _fill(self, table: SessionTable, name: Hashable, inputs: Sequence[Argument]) -> TableWrite:
        """Put what a call gives for an input in the table that stands for it."""
        session = self._session
        if isinstance(name, int):
            pass_argument(inputs[name], table, session)
        else:
            callers = session.catalog.table_at_key(name)
            content = session.relation_of(callers) if callers else Relation(())
            append_write(table, TableWrite(content.items, content.rows, overwrites=True), session)
        return table.writes[-1]

    def _repeat(self, writes: Sequence[LoggedWrite]) -> None:
        current = CurrentSnapshots(self._session)
        for table, write in writes:
            is_same = not (table.created or any(source.created for source in sources_of(write)))
            if not is_same:
                append_write(table, current.write(write), self._session)
            elif not _still_holds(table, write):
                append_write(table, write, self._session)

    def _apply(self, summary: _Summary, inputs: Sequence[Argument]) -> BodyResult:
        """Give a caller the result, the outputs and the temp tables of a call."""
        session, effect, count = self._session, summary.effect, len(summary.parameters)
        session.calls.text_uses += effect.uses_text
        for name, table in effect.inputs.items():
            self._fill(table, name, inputs)
        current = CurrentSnapshots(session)
        for table, write in effect.temp_writes:
            self._write_temp_table(table, current.write(write))
        result, sources = (
            effect.returned.result,
            ArgumentSources(one for one in effect.inputs.values() if one.holds_argument),
        )
        outputs = {
            position: Argument(sources.value(current.value(one.value)), sources.value(current.value(one.rows), True))
            for position, one in effect.returned.outputs.items()
        }
        for position, name in enumerate(summary.variables, count):
            if (output := outputs.pop(position, None)) and summary.routine.scope:
                scope = summary.routine.scope.variables
                new = SessionVariable(output.value, output.rows, declaration=scope[name].declaration)
                scope[name] = new.either(scope[name]) if session.branch else new
        return BodyResult(result and sources.relation(current.relation(result)), outputs, effect.returned.gap)

    def _write_temp_table(self, like: SessionTable, write: TableWrite) -> None:
        """Write to the caller's temp table. A write that overwrites makes the table, if the caller has none."""
        session = self._session
        table = session.catalog.table_at_key(like.key)
        if write.overwrites and (table is None or table.fields != like.fields):
            table = session.recreate(like, list(like.fields or ()), None)
        if table is not None:
            append_write(table, replace(write, overwrites=write.overwrites and not session.branch), session)


def _still_holds(table: SessionTable, write: TableWrite) -> bool:
    """Return whether a table has had this very write since it was last overwritten."""
    return next((one for one in reversed(table.writes) if one is write or one.overwrites), None) is write


def _callees_first(starts: Sequence[_Summary]) -> list[_Summary]:
    """Return the summaries that these reach, each after its callees as far as cycles allow."""
    ordered, seen = [], set[_Summary]()
    stack = [(summary, False) for summary in reversed(starts)]
    while stack:
        summary, is_finished = stack.pop()
        if is_finished:
            ordered.append(summary)
        elif summary not in seen:
            seen.add(summary)
            stack += [(summary, True), *((callee, False) for callee in reversed(summary.callees))]
    return ordered


def _has_sources(argument: Argument) -> bool:
    return has_lineage(argument.value, argument.rows) or argument.table is not None


def _columns_of(argument: Argument) -> Hashable:
    """Return the names in a record or in a table that is passed."""
    relation = argument.table or argument.value.members
    return relation and column_names(relation.items)
