"""The definitions that a routine has had, and which of them were in force at a given time."""

import re
from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from msgspec import Struct

from headwater_parsers.claims import Ref
from headwater_parsers.schema_history import INSTANT
from headwater_parsers.sql.built_in_functions import is_built_in_function
from headwater_parsers.sql.script import RoutineDefinition

# Each analysis finds only the next level of calls. After this many levels, the rest are guessed from the text.
LEVELS_BEFORE_GUESSING = 3
_CALL = re.compile(r"\b(?:call|perform|exec|execute)\s+(\w+)(?![\w.])|(?<![\w.@#$])(\w+)\(", re.IGNORECASE)


class RoutineChange(Struct, frozen=True, array_like=True):
    """From a time on, one overload has another definition, or none."""

    since: float  # in seconds since 1970; infinite if all that is known is that the overload is gone today
    signature: str
    definition: int | None  # an index of `RoutineHistory.definitions`


class RoutineHistory(Struct, frozen=True, omit_defaults=True):
    """All that is known about the routines of one name."""

    definitions: tuple[RoutineDefinition, ...] = ()
    changes: tuple[RoutineChange, ...] = ()  # oldest first
    has_trigger: bool = False  # some trigger runs it


class DefinitionsInForce(NamedTuple):
    """A definition for each overload, and the period in which they all hold."""

    definitions: list[RoutineDefinition]
    after: float
    until: float


def definitions_at(history: RoutineHistory, time: float) -> DefinitionsInForce:
    """Return the definitions that a call at this time ran."""
    passed = [change for change in history.changes if change.since <= time]
    current = {change.signature: change.definition for change in passed}
    return DefinitionsInForce(
        [history.definitions[index] for _, index in sorted(current.items()) if index is not None],
        max((change.since - INSTANT for change in passed if change.since < inf), default=-inf),
        min((change.since - INSTANT for change in history.changes if change.since > time), default=inf),
    )


def likely_callees(definitions: Iterable[RoutineDefinition]) -> set[Ref]:
    """Guess from their text which routines of their own schema some definitions call. A wrong guess does no harm."""
    return {
        Ref(definition.ref.namespace, f"{definition.ref.name.rpartition('.')[0]}.{name}()")
        for definition in definitions
        for called, function in set(_CALL.findall(definition.sql))
        if (name := called or function) and (called or ("_" in name and not is_built_in_function(name)))
    }
