"""The routines that a script can call: those that it defines, and those that its caller supplied."""

from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import dataclass, field

from msgspec import Struct

from headwater_parsers import names
from headwater_parsers.claims import Ref
from headwater_parsers.sql.rollbacks import StatementPath
from headwater_parsers.sql.script import Defaults, RoutineDefinition
from headwater_parsers.sql.session.naming import QualifiedName
from headwater_parsers.sql.session.state import SessionVariable, SqlSession
from headwater_parsers.sql.text.blocks import ScriptBlock, split_blocks
from headwater_parsers.sql.text.parameters import Parameter, type_name
from headwater_parsers.sql.text.routines import PACKAGE_KINDS, RoutineHeader
from headwater_parsers.sql.text.spellings import respell
from headwater_parsers.sql.text.tokens import tokenise_sql

CALLABLE_KINDS = frozenset({"PROCEDURE", "FUNCTION", "TYPE", *PACKAGE_KINDS})


@dataclass(eq=False, slots=True)
class RoutineScope:
    """What a package or a block declares, which the routines inside it can see."""

    variables: MutableMapping[str, SessionVariable]
    routines: ChainMap[str, list["Routine"]] = field(default_factory=ChainMap)


class Routine(Struct, eq=False):
    """A definition that has been split into statements, with the defaults that complete the names in it."""

    header: RoutineHeader
    block: ScriptBlock
    name: QualifiedName
    defaults: Defaults
    path: StatementPath  # identifies its statements to the search for rollbacks
    ref: Ref | None = None  # None unless it can be called by a name of its own
    scope: RoutineScope | None = None  # that of the package or block that it is declared in
    is_nested: bool = False  # it is declared in a block, so it has no lineage unless that block calls it
    uses_text: bool | None = None  # the content of a string can decide what it runs; None until it has been replayed

    _mentions: frozenset[str] | None = None

    def mentions(self) -> frozenset[str]:
        """Return the words of its definition and of those of the routines beside it that it may call, in lower case."""
        if self._mentions is None:
            words, reached = set[str](), [self]
            for routine in reached:
                new = set(map(str.lower, routine.block.definition.words if routine.block.definition else ())) - words
                words |= new
                for scope in self.scope.routines.maps if self.scope else ():
                    reached += (other for name in new & scope.keys() for other in scope[name])
            self._mentions = frozenset(words)
        return self._mentions

    def has_in_text(self, name: str) -> bool:
        """Return whether a name may occur in its definition, which includes its strings and its quoted body."""
        return not self.block.definition or name.lower() in self.block.definition.text().lower()

    @property
    def label(self) -> str:
        """How the locations of gaps name the routine."""
        return f"{self.header.kind.lower()} {'.'.join(self.name)[:200]}".rstrip()

    def passed_parameters(self, session: SqlSession) -> list[Parameter]:
        """Return the parameters that a call gives. In Postgres, a function's OUT parameters are its result instead."""
        are_results = self.header.kind == "FUNCTION" and session.rules.execute_is_dynamic
        return [parameter for parameter in self.header.parameters if not (are_results and parameter.mode == "out")]


class RoutineRegistry:
    """Finds routines by name. A definition in the script replaces a supplied one that has the same signature."""

    def __init__(self, session: SqlSession) -> None:
        self._session = session
        self._by_name: dict[Ref, dict[str, Routine]] = {}
        self._supplied: dict[Ref, list[tuple[int, RoutineDefinition]]] = {}
        for number, definition in enumerate(session.catalog.script.routines):
            self._supplied.setdefault(names.fold_ref(definition.ref), []).append((number, definition))
        self._missed: set[Ref] = set()
        self._own: dict[tuple[Ref, str], RoutineDefinition] = {}
        self._is_defined_late = False

    def define(self, routine: Routine) -> bool:
        """Add a routine that the script defines, and return whether it replaces another."""
        session, header, calls = self._session, routine.header, self._session.calls
        ref, signature = calls.refs(routine.name)[0], self._signature(routine)
        routine.ref, key = ref, names.fold_ref(ref)
        overloads = self._overloads(key)
        replaces, overloads[signature] = signature in overloads, routine
        self._is_defined_late |= key in self._missed and header.kind not in ("TYPE", "PACKAGE")
        if routine.block.definition and not session.in_routine:
            sql = routine.block.definition.text()
            definition = RoutineDefinition(ref, signature, sql, routine.defaults)
            self._own[key, signature] = definition
            if header.persistent and self._has_full_name(routine.name):
                calls.defined[key, signature] = definition
        return replaces

    def find(self, name: QualifiedName, *, ask: bool = True) -> list[Routine]:
        """Return the overloads of a name, from the first schema on the search path that has any."""
        calls = self._session.calls
        if not (ask or self._by_name or self._supplied):
            return []
        for ref in calls.refs(name):
            key = names.fold_ref(ref)
            if ask and self._has_full_name(name):
                calls.asked[ref] = None
            if (key in self._by_name or key in self._supplied) and (overloads := self._overloads(key)):
                return list(overloads.values())
            if ask:
                self._missed.add(key)
        return []

    def late_definitions(self) -> tuple[RoutineDefinition, ...]:
        """If the script called a routine before it defined it, return its definitions for a second replay."""
        return tuple(self._own.values()) if self._is_defined_late else ()

    def _has_full_name(self, name: QualifiedName) -> bool:
        return bool(self._session.catalog.script.namespace and self._session.resolver.full_names(name))

    def _signature(self, routine: Routine) -> str:
        """Return what tells a routine from the others of its name."""
        kind, rules = routine.header.kind, self._session.rules
        if not rules.has_overloads:
            return kind
        types = (type_name(" ".join(one.type.words)) for one in routine.header.parameters if one.mode != "out")
        return f"{kind}({', '.join(types)})"

    def _overloads(self, key: Ref) -> dict[str, Routine]:
        """A supplied definition is split into statements only when its name is first used."""
        overloads = self._by_name.setdefault(key, {})
        for number, definition in self._supplied.pop(key, ()):
            if routine := self._read(definition, number):
                overloads[definition.signature] = routine
        return overloads

    def _read(self, definition: RoutineDefinition, number: int) -> Routine | None:
        session = self._session
        blocks = split_blocks(
            respell(tokenise_sql(definition.sql, session.grammar), session.grammar), session.rules
        ).children
        block = blocks[0] if blocks else None
        if not isinstance(block, ScriptBlock) or not block.routine or not block.routine.name:
            return None
        return Routine(
            block.routine,
            block,
            session.resolver.normalise_name(block.routine.name),
            definition.defaults,
            (-1, number),
            definition.ref,
        )
