"""Tell whether a summary still holds, given the variables of packages that its body used.

A summary repeats a body's writes and results, but not its assignments. It is therefore kept only if the body assigned
none of the variables that it used, in any package and through any further call, and reused only until one changes.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from headwater_parsers.sql.session.declarations import has_lineage
from headwater_parsers.sql.session.state import SessionVariable


class VariableUse(NamedTuple):
    """A package's variable, with what it held when it was used."""

    variables: Mapping[str, SessionVariable]  # those of its package
    name: str
    held: SessionVariable

    def was_assigned(self) -> bool:
        """Return whether the variable has been assigned since, in a way that can matter to lineage."""
        now = self.variables[self.name]
        return now is not self.held and (affects_lineage(now) or affects_lineage(self.held))

    def has_changed(self) -> bool:
        """Return whether the variable can now give other lineage."""
        return self.was_assigned() and content(self.variables[self.name]) != content(self.held)


def first_uses(uses: Iterable[VariableUse]) -> list[VariableUse]:
    """Return the first use of each variable."""
    first: dict[tuple[int, str], VariableUse] = {}
    for use in uses:
        first.setdefault((id(use.variables), use.name), use)
    return list(first.values())


def affects_lineage(variable: SessionVariable) -> bool:
    """Return whether a variable holds a table's values, or a text that may be SQL or a name."""
    return has_lineage(variable.value, variable.rows) or any(map(str.isalpha, variable.text))


def content(variable: SessionVariable | None) -> tuple[object, ...] | None:
    """Return what a variable holds, in a form that can be compared and hashed."""
    if variable is None:
        return None
    return variable.text, *(frozenset((*value.inputs, *value.gaps)) for value in (variable.value, variable.rows))
