"""What a parser may look up about the rest of the graph. The answers come from memory, so parsers do no I/O."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from math import inf
from typing import TypeVar

import msgspec
import xxhash
from msgspec import Struct

from headwater_parsers.claims import FIELD_ONLY_GAP_CAUSES, ROWS, Ref
from headwater_parsers.names import fold_ref, normalise
from headwater_parsers.routine_history import LEVELS_BEFORE_GUESSING, RoutineHistory, definitions_at, likely_callees
from headwater_parsers.schema_history import SchemaChoice, SchemaVersion, choose_version, without_self_support
from headwater_parsers.sql.script import VERSION, Analysis, KnownTable, KnownView, Script
from headwater_parsers.view_history import ViewChange, view_at, view_name

T = TypeVar("T")
_TableOptions = tuple[KnownTable, KnownTable | None]  # a table's most likely fields, and those that it may have had


class TableFacts(Struct, frozen=True, omit_defaults=True):
    """Everything that other evidence says about one asset and that can change how SQL or a run is analysed."""

    asset: int = 0  # the asset's id
    versions: tuple[SchemaVersion, ...] = ()  # the lists of fields that it has had, oldest first
    partial_names: tuple[str, ...] = ()  # the fields in partial lists, for a time at which it has no complete list
    covered: bool = False  # its datastore has had a complete inventory
    listed: bool = False  # some inventory has listed it
    stands_for: tuple[Ref, ...] | None = None  # the tables that dbt's events mean by this name
    routine: RoutineHistory | None = None  # set if the name belongs to a routine
    promoted_versions: tuple[str, ...] = ()  # the versions of a SQLMesh model that production has ever shown
    previewed_versions: tuple[str, ...] = ()  # if there are none of those, the versions that other environments show
    views: tuple[ViewChange, ...] = ()  # when each of its names was a view, a write to which changes another table


class MissingContext(Exception):
    """A parser needs facts about `refs`, or analyses of `scripts`. The caller fetches them and parses again."""

    def __init__(self, refs: Iterable[Ref] = (), scripts: Mapping[bytes, Script] | None = None) -> None:
        self.refs, self.scripts = set(refs), dict(scripts or {})


def call_together(parses: Iterable[Callable[[], T]]) -> list[T]:
    """Return each function's result, or raise one `MissingContext` with all that they lack.

    A parser starts again whenever it lacks something, so asking for one script at a time would take quadratic time.
    """
    results, lacking = [], MissingContext()
    for parse in parses:
        try:
            results.append(parse())
        except MissingContext as missing:
            lacking.refs |= missing.refs
            lacking.scripts |= missing.scripts
    if lacking.refs or lacking.scripts:
        raise lacking
    return results


def script_key(script: Script) -> bytes:
    """The key under which a script's analysis is cached. It includes the analyser's version."""
    return xxhash.xxh3_128_digest(msgspec.msgpack.encode((VERSION, script)))


class ParseContext:
    """The graph as one parse sees it at the time `at`. It records what the parse looked up, as its dependencies."""

    def __init__(
        self,
        tables: Mapping[Ref, TableFacts],
        analyses: Mapping[bytes, Analysis],
        at: float,
        in_other_systems: Callable[[Ref], Sequence[Ref]] = lambda _: (),
        mapped: Callable[[Ref], Ref | None] = lambda _: None,
    ) -> None:
        self._tables, self._analyses, self._at = tables, analyses, at
        # For a table outside every datastore, this returns the same name under each other namespace that has a
        # datastore for the table's database.
        self.in_other_systems = in_other_systems
        self.mapped = mapped  # returns the name that a datastore's mappings give a normalised name, if any
        self.is_declaration = False  # `at` is a time that is asked about, and not one at which SQL ran
        self.consulted: set[Ref] = set()
        self.holds_after, self.holds_until = -inf, inf  # any `at` between these times gets the same answers

    def facts_about(self, refs: Iterable[Ref]) -> dict[Ref, TableFacts]:
        """Look up the facts about each name. Raises `MissingContext` for names that have not been fetched."""
        names = {ref: normalise(ref) for ref in refs}
        if unknown := [name for name in names.values() if name not in self._tables]:
            raise MissingContext(unknown)
        self.consulted.update(names.values())
        return {ref: self._tables[name] for ref, name in names.items()}

    def analyse(self, script: Script, expected: Collection[Ref] = ()) -> Analysis:
        """Return the script's analysis, made with every known table and routine that the analyser asked for.

        If a table's schema changed at an unknown time around `at`, both versions are tried, and the better fit is kept.
        The `expected` tables are supplied from the start, which saves the analysis that would only ask for them.
        """
        analysis, tables = self._analyse_with(script, expected, frozenset())
        doubtful = [ref for ref, (_, alternative) in tables.items() if alternative]
        if not doubtful:
            return analysis
        best = _misfit(analysis, {ref: table for ref, (table, _) in tables.items()})
        for swapped in dict.fromkeys([*(frozenset([ref]) for ref in doubtful), frozenset(doubtful)]):
            other, other_tables = self._analyse_with(script, expected, swapped)
            used = {ref: (ref in swapped and second) or first for ref, (first, second) in other_tables.items()}
            if (misfit := _misfit(other, used)) < best:
                analysis, best = other, misfit
        return analysis

    def table(self, ref: Ref) -> KnownTable | None:
        """The table's known fields, or None if nothing is known about the table."""
        return self._known_tables(ref, self.facts_about([ref])[ref])[0]

    def inventoried_fields(self, facts: TableFacts) -> tuple[str, ...]:
        """The table's fields according to inventories alone."""
        versions = [version for version in facts.versions if version.inventoried]
        return self._choose(versions).version.names if versions else ()

    def _analyse_with(
        self, script: Script, expected: Collection[Ref], swapped: Set[Ref]
    ) -> tuple[Analysis, dict[Ref, _TableOptions]]:
        """Analyse with the alternative fields of the `swapped` tables, and return the options for each table used.

        Each analysis may ask for more tables and routines, so the script is looked up again until none is new.
        """
        tables: dict[Ref, _TableOptions] = {}

        def known_tables(facts: Mapping[Ref, TableFacts]) -> list[KnownTable]:
            known = []
            for ref, table_facts in facts.items():
                table, alternative = self._known_tables(ref, table_facts)
                if table:
                    tables[ref] = table, alternative
                    known.append(alternative if alternative and ref in swapped else table)
            return known

        asked, histories, levels = set(expected), dict[Ref, list[ViewChange]](), 0
        if asked and (known := known_tables(self.facts_about(sorted(asked)))):
            script = msgspec.structs.replace(script, tables=(*script.tables, *known))
        while True:
            key = script_key(script)
            if (analysis := self._analyses.get(key)) is None:
                raise MissingContext(scripts={key: script})
            new = {*analysis.asked, *(ref for ref in analysis.asked_routines if fold_ref(ref) not in asked)} - asked
            written = analysis.asked_views - histories.keys()
            fetched = self.facts_about(sorted(new | written))
            facts = {ref: table_facts for ref, table_facts in fetched.items() if ref in new}
            histories |= {ref: [c for c in fetched[ref].views if c.name == view_name(ref)] for ref in written}
            views = [view for ref in sorted(written) if (view := self._view(ref, histories[ref], analysis))]
            asked.update(facts)
            known = known_tables(facts)
            routines = {ref: table_facts.routine for ref, table_facts in facts.items() if table_facts.routine}
            supplied = self._with_routines(script, routines, analysis) if routines else script
            levels += bool(routines)
            if routines and levels >= LEVELS_BEFORE_GUESSING:
                supplied = self._with_likely_callees(supplied, asked, analysis)
            if not (known or views) and supplied == script:
                written_views = tuple(sorted(ref for ref, changes in histories.items() if changes))
                return msgspec.structs.replace(analysis, written_views=written_views), tables
            script = msgspec.structs.replace(supplied, tables=(*script.tables, *known), views=(*script.views, *views))

    def _with_likely_callees(self, script: Script, asked: set[Ref], analysis: Analysis) -> Script:
        """Add the routines that the script's routines seem to call, at any depth, and add their names to `asked`."""
        seen, searched = set(map(fold_ref, asked)), 0
        while guessed := set(map(fold_ref, likely_callees(script.routines[searched:]))) - seen:
            seen, searched = seen | guessed, len(script.routines)
            found = {ref: facts.routine for ref, facts in self.facts_about(sorted(guessed)).items() if facts.routine}
            script = self._with_routines(script, found, analysis)
            asked.update(found)
        return script

    def _view(self, ref: Ref, changes: Sequence[ViewChange], analysis: Analysis) -> KnownView | None:
        """Return the view that a name was at `at`. A routine writes long after it is created, and gets the newest."""
        time = inf if analysis.routines and not self.is_declaration else self._at
        view, after, until = view_at(changes, time)
        if time == self._at:
            self.holds_after, self.holds_until = max(self.holds_after, after), min(self.holds_until, until)
        return view and msgspec.structs.replace(view, ref=ref)

    def _with_routines(self, script: Script, routines: Mapping[Ref, RoutineHistory], analysis: Analysis) -> Script:
        """Add the definitions that were in force at `at`, apart from those that the script itself replaces.

        A view, a trigger or a routine makes its calls long after it is created, and so gets the newest definitions.
        """
        own = {(fold_ref(routine.ref), routine.signature) for routine in analysis.routines}
        time = inf if analysis.defines_callers and not self.is_declaration else self._at
        definitions = []
        for ref, history in routines.items():
            in_force, after, until = definitions_at(history, time)
            others = [one for one in in_force if (fold_ref(ref), one.signature) not in own]
            definitions += [msgspec.structs.replace(one, ref=ref) for one in others]
            if time == self._at:
                self.holds_after, self.holds_until = max(self.holds_after, after), min(self.holds_until, until)
        triggered = [ref for ref, history in routines.items() if history.has_trigger]
        return msgspec.structs.replace(
            script, routines=(*script.routines, *definitions), triggered=(*script.triggered, *triggered)
        )

    def _known_tables(self, ref: Ref, facts: TableFacts) -> tuple[KnownTable | None, KnownTable | None]:
        """Return the table as it most likely was at `at`, and as it may have been instead."""
        versions: Sequence[SchemaVersion] = facts.versions
        # Look for a cycle only if it could change the result. The search makes this parse depend on every table behind
        # the `*`, and each table that is not yet fetched restarts the parse.
        if any(version.via for version in versions) and self._has_star_cycle(facts):
            versions = without_self_support(versions)
        version, alternative = self._choose(versions)[:2] if versions else (None, None)
        other = KnownTable(ref, alternative.names) if alternative and alternative.complete else None
        if version and version.complete and version.names:
            return KnownTable(ref, version.names), other
        names = tuple(dict.fromkeys((*(version.names if version else ()), *facts.partial_names)))
        return KnownTable(ref, names, complete=False) if names or facts.listed else None, other

    def _choose(self, versions: Sequence[SchemaVersion]) -> SchemaChoice:
        choice = choose_version(versions, self._at)
        self.holds_after, self.holds_until = max(self.holds_after, choice.after), min(self.holds_until, choice.until)
        return choice

    def _has_star_cycle(self, start: TableFacts) -> bool:
        """Whether the table's `*` leads back to the table itself."""
        seen: set[int] = set()
        reached = [start]
        for facts in reached:
            for version in facts.versions:
                for name in map(normalise, version.via):
                    if (behind := self._tables.get(name)) is None:
                        raise MissingContext(map(normalise, version.via))
                    self.consulted.add(name)
                    if behind.asset not in seen:
                        seen.add(behind.asset)
                        reached.append(behind)
        return start.asset in seen


def _misfit(analysis: Analysis, tables: Mapping[Ref, KnownTable]) -> tuple[int, int]:
    """Measure how badly SQL fits some lists of fields. A lower result is a better fit.

    The first number counts the gaps, and the columns that the SQL names but the lists lack. The second is the width of
    the tables that are only written, because an INSERT by position usually fills every column.
    """
    columns = {fold_ref(ref): {name.lower() for name in t.fields} for ref, t in tables.items() if t.complete}
    named = {
        (fold_ref(ref), name.lower())
        for flow in analysis.flows
        for field in flow.fields
        for ref, name in ((flow.upstream, field.upstream), (flow.downstream, field.downstream))
        if name and name != ROWS
    }
    unknown = sum(name not in columns[ref] for ref, name in named if ref in columns)
    gaps = sum(gap.cause in FIELD_ONLY_GAP_CAUSES for gap in analysis.gaps)
    only_written = set(map(fold_ref, analysis.written)) - set(map(fold_ref, analysis.read))
    return unknown + gaps, sum(len(columns.get(ref, ())) for ref in only_written)
