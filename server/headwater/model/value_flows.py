"""Decide which field connections pass a field's values on. Tags follow only these, and so can impact."""

from collections.abc import Sequence

from msgspec import Struct

from headwater.model.documents import Connection, FieldConnection
from headwater_parsers.claims import DEPENDENCY, ROWS, FieldFlow
from headwater_parsers.counting import only_counts
from headwater_parsers.member_paths import ELEMENTS, MemberPath, member_name, paths_or_whole

_Field = FieldConnection | FieldFlow


class ValueFlow(Struct, frozen=True, array_like=True, gc=False):
    """A field connection that passes values on. A list of these is stored in `connection_summary.value_flows`."""

    upstream: str  # in lower case
    downstream: str
    subtype: str | None
    stale: bool
    paths: tuple[MemberPath, ...]


def value_flows(connection: Connection) -> list[ValueFlow]:
    """Return the field connections that copy or compute from values, each with only the paths that do so."""
    fields = connection.fields or ()
    return [value_flow(field, paths) for field in fields if (paths := value_paths(field, fields))]


def value_flow(field: FieldConnection, paths: tuple[MemberPath, ...]) -> ValueFlow:
    """Return the flow of a field connection, given its `value_paths`."""
    return ValueFlow(field.upstream.lower(), field.downstream or "", field.subtype, field.stale, field.paths and paths)


def value_paths(field: _Field, siblings: Sequence[_Field]) -> tuple[MemberPath, ...]:
    """Return the paths on which a field connection passes values on. `siblings` are all those between its two tables.

    A filter, a join, a condition and a count pass none, and nor does the length of an array.
    """
    if field.kind != "direct" or field.downstream is None or field.counted or field.upstream == ROWS:
        return ()

    def is_counted(name: str) -> bool:
        others = (other.upstream.lower() for other in siblings if other.downstream == field.downstream)
        return name.endswith(ELEMENTS) or (field.expression is not None and only_counts(field.expression, name, others))

    paths = paths_or_whole(field.paths, field.subtype)
    return tuple(path for path in paths if not is_counted(member_name(field.upstream, path.upstream)))


def is_only_dependency(connection: Connection) -> bool:
    """Say whether the downstream table only waits for the upstream one, and reads nothing from it."""
    row_fields = connection.row_fields or ()
    return bool(row_fields) and not connection.fields and all(f.subtype == DEPENDENCY.subtype for f in row_fields)


def lacks_field_lineage(connection: Connection) -> bool:
    """Say whether no current evidence tells which fields flow across a connection."""
    fields = [*(connection.fields or ()), *(connection.row_fields or ())]
    # If all the listed fields are stale and the connection is not, its current evidence names no fields.
    return not connection.fields_known or (bool(fields) and not connection.stale and all(f.stale for f in fields))
