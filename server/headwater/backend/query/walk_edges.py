"""Reduce a connection to what a walk by field needs to know of it."""

from collections.abc import Sequence

from msgspec import Struct

from headwater.model.documents import Connection, FieldConnection
from headwater.model.value_flows import ValueFlow, lacks_field_lineage


class WalkEdge(Struct, frozen=True, gc=False):
    """A connection without its sources and dates."""

    downstream: int
    flows: Sequence[FieldConnection | ValueFlow]  # at least those of the fields that the walk has reached
    stale: bool
    inferred: bool
    uncertain: bool  # it may pass on fields that `flows` does not list
    only_rows: bool = False  # every field connection was excluded, but the rows still flow


def walk_edge(connection: Connection, *, has_gap: bool) -> WalkEdge:
    """Return the edge of a connection that was read with its fields. `has_gap` is about its downstream asset."""
    flows = [*(connection.fields or ()), *(connection.row_fields or ())]
    uncertain, only_rows = has_gap or lacks_field_lineage(connection), bool(connection.fields_known) and not flows
    return WalkEdge(int(connection.downstream), flows, connection.stale, connection.inferred, uncertain, only_rows)
