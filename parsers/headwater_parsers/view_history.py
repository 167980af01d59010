"""What a name has stood for over time, on a platform where a write to a view changes the table behind it."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from msgspec import Struct

from headwater_parsers.claims import Ref
from headwater_parsers.names import fold_ref
from headwater_parsers.schema_history import INSTANT
from headwater_parsers.sql.script import KnownView


class ViewChange(Struct, frozen=True, array_like=True):
    """From a time on, a name is this view, or is no view."""

    name: str  # from `view_name`
    since: float  # in seconds since 1970
    view: KnownView | None


class ViewInForce(NamedTuple):
    """The view that a name stands for, if any, and the period in which it does."""

    view: KnownView | None
    after: float
    until: float


def view_name(ref: Ref) -> str:
    """Return what tells a view from the other names of its asset, such as the table that it is an alias of."""
    return fold_ref(ref).name


def view_at(changes: Sequence[ViewChange], time: float) -> ViewInForce:
    """Return the view that a write at this time went through. The changes are those of one name, oldest first."""
    passed = [change for change in changes if change.since <= time]
    until = changes[len(passed)].since - INSTANT if len(passed) < len(changes) else inf
    return ViewInForce(passed[-1].view, passed[-1].since - INSTANT, until) if passed else ViewInForce(None, -inf, until)
