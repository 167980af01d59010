"""What queries and statements know about routines: how to find one, what a call passes, and what comes back.

The `routines` package does the work. It replays statements itself, so they reach it only through these types.
"""

from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from headwater_parsers import names
from headwater_parsers.claims import Ref
from headwater_parsers.sql.built_in_functions import is_built_in_function, is_extension_function
from headwater_parsers.sql.gaps import IN_ROUTINE, THROUGH_CALL, PendingGap
from headwater_parsers.sql.relations import CONDITIONAL, NO_LINEAGE, Relation, ValueLineage
from headwater_parsers.sql.script import RoutineDefinition
from headwater_parsers.sql.session.catalog import SessionCatalog
from headwater_parsers.sql.session.naming import QualifiedName

RoutineUse = Literal["procedure", "function", "table function"]

STATUS = -1  # among the outputs of a call, the position of the value that T-SQL's `EXEC @status = ...` stores
NO_TRIGGER_GAP = PendingGap("unsupported_sql", "no known trigger says which table fires the function")
TOO_MANY_CALLS = PendingGap("unsupported_sql", "routines call each other too often to be followed")
KEPT_VALUE_GAP = PendingGap("unsupported_sql", "a value from a table is kept in a setting, a queue or a pipe")
# A body can have gaps of these causes merely because its arguments or its caller's tables are not known.
_CAUSES_THAT_CALLS_SETTLE = frozenset({"dynamic_sql", "unresolved_name"})


class Argument(NamedTuple):
    """What a call passes for one parameter, or what an OUT parameter passes back."""

    value: ValueLineage = NO_LINEAGE
    rows: ValueLineage = NO_LINEAGE  # the tables and filters that chose the value
    name: str = ""  # the parameter's name, if the call gives it
    text: str | None = None  # the content of a string, as far as the script spells it out
    type: str = ""  # as `parameters.type_name` gives it, if it is known
    table: Relation | None = None  # the table that is passed in place of a value


@dataclass(frozen=True, slots=True)
class CallResult:
    """What a call gives back to its caller."""

    # What a function returns, or a procedure selects. It is None if the result comes from the arguments in a way that
    # is not known, as with a function in JavaScript.
    relation: Relation | None = None
    outputs: dict[int, Argument] = field(default_factory=dict)  # by the position of the argument
    gap: PendingGap | None = None  # why the result may have other sources too

    def value(self) -> tuple[ValueLineage, ValueLineage]:
        """Return the result as one value, and the tables that were read for it.

        A function gives a value for each row of its caller, so its own filters decide that value and not the rows.
        """
        assert self.relation is not None
        columns, rows = self.relation.columns, self.relation.rows
        is_record = len(self.relation.items) != 1 or not columns
        inner = self.relation.as_struct() if is_record else columns[0].value
        filters = ValueLineage({source: use for source, use in rows.inputs.items() if source[1] is not None}, rows.gaps)
        value = ValueLineage().add_inputs(inner).add_inputs(filters, CONDITIONAL)
        value.members = inner.members
        return value, ValueLineage({source: use for source, use in rows.inputs.items() if source[1] is None})


class Callee(Protocol):
    """The routines that one name stands for."""

    def __call__(self, arguments: Sequence[Argument]) -> CallResult | None:
        """Apply the overload that fits the arguments to the session. Return None if none fits."""


class RoutineFinder(Protocol):
    """Finds routines, and what is declared beside them."""

    def callee(self, name: QualifiedName, use: RoutineUse, *, ask: bool = True) -> Callee | None:
        """Return the routines of this name, if any is known. `ask` makes the result depend on later definitions."""

    def package_variables(self, name: QualifiedName) -> tuple[MutableMapping[str, Any], QualifiedName] | None:
        """If a name starts with a package and one of its variables, return its variables and the rest of the name."""

    def is_local_function(self, name: str) -> bool:
        """Return whether the enclosing package or block has a function of this name that needs no arguments."""

    def is_defined(self, name: QualifiedName) -> bool:
        """Return whether a name belongs to a routine, a package or a type, and so not to a table."""

    def type_columns(self, name: QualifiedName) -> tuple[str, ...]:
        """Return the columns of a type, or nothing if the type is not known."""


@dataclass(slots=True)
class Frame:
    """What the body of the innermost routine has produced so far."""

    routine_name: str = ""  # in lower case; it can qualify the routine's variables
    wants_result: bool = False
    bare_parameters: bool = False  # they look like columns, even in a dialect whose variables do not
    selected: list[Relation] | None = None  # the results of queries, if they go to a caller
    returned: list[Relation] = field(default_factory=list)
    conditions: ValueLineage = field(default_factory=ValueLineage)  # what its branches and loops depend on
    result_names: tuple[str, ...] = ()  # the variables that PL/pgSQL's RETURN NEXT makes a row of
    # For each variable whose last value matters after the call, its value at each RETURN.
    outputs: dict[str, list[Argument]] = field(default_factory=dict)


class RoutineCalls:
    """The routines that one script defines and asks for.

    A routine's ref is named `database.schema.name()`, which cannot clash with a table.
    """

    def __init__(self, catalog: SessionCatalog) -> None:
        self._catalog = catalog
        self.finder: RoutineFinder  # set by the replay
        self.frame = Frame()
        self.defined: dict[tuple[Ref, str], RoutineDefinition] = {}  # those that other sessions can call
        self.asked: dict[Ref, None] = {}
        self.triggered: dict[Ref, None] = {}  # as in `Analysis`
        self.defines_callers = False  # the script defines something that calls routines later, such as a trigger
        # Calls of unknown functions that may write, even if their results go nowhere.
        self.unknown_effects: list[PendingGap] = []
        self.text_uses = 0  # how often the content of a string has decided what runs
        # These name routines as locations do.
        self.replayed: set[str] = set()  # those whose bodies a call has replayed
        self.relied_on: dict[str, set[str]] = {}  # for each, the definitions that call it and did not replay it

    def refs(self, name: QualifiedName) -> list[Ref]:
        """Return the refs that a routine's name may stand for, in search order."""
        completed = self._catalog.resolver.full_names(name) or [name]
        return [Ref(self._catalog.script.namespace, names.join_name(full) + "()") for full in completed]

    def is_built_in(self, name: QualifiedName) -> bool:
        """Return whether a name is certain to belong to the platform."""
        rules = self._catalog.resolver.rules
        if rules.connector_tables:  # Flink has no routines in SQL, and its functions see only their arguments.
            return True
        return rules.is_system_procedure(name) or (
            len(name) > 1 and name[-2].lower() in (*rules.function_namespaces, "information_schema")
        )

    def is_user_function(self, name: QualifiedName) -> bool:
        """Return whether the name of a function does not belong to the platform."""
        if len(name) > 1:
            return not self.is_built_in(name) and not is_extension_function(*name[-2:])
        return self._catalog.resolver.rules.bare_functions_read_tables and not is_built_in_function(name[0])

    def unknown(self, name: QualifiedName, use: RoutineUse | None) -> PendingGap:
        """Return the gap for a routine whose definition is not known. With no `use`, it may be a package's variable."""
        if use is None:
            return PendingGap("unknown_routine", f"the function or package variable {'.'.join(name)} is unknown")
        # In PL/SQL the qualifier is more often a package than a schema.
        is_packaged = self._catalog.resolver.rules.plsql and len(name) > 1
        full_name = ".".join(name) if is_packaged else self.refs(name)[0].name[:-2]
        return PendingGap("unknown_routine", f"the body of {use} {full_name} is unknown")

    def add_selected(self, relation: Relation) -> None:
        """Record the result of a query that is not stored anywhere."""
        if self.frame.selected is not None and (relation.items or relation.rows.gaps):
            self.frame.selected.append(relation)

    @contextmanager
    def selecting(self) -> Iterator[list[Relation]]:
        """Collect the results of the queries that run in this context."""
        frame, outer = self.frame, self.frame.selected
        frame.selected = selected = list[Relation]()
        try:
            yield selected
        finally:
            frame.selected = outer

    def is_settled(self, gap: PendingGap, location: str) -> bool:
        """Return whether a gap is in a definition, and a call has shown what the definition left open."""
        is_open = gap.cause in _CAUSES_THAT_CALLS_SETTLE or gap.detail == NO_TRIGGER_GAP.detail
        if not is_open or THROUGH_CALL in location:
            return False
        routines = [location.partition(IN_ROUTINE)[2]]
        for routine in routines:
            routines += self.relied_on.get(routine, set()).difference(routines)
        return self.replayed.issuperset(routines)
