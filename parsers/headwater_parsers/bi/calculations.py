"""Follow calculations that use one another down to the upstream fields that they finally depend on."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from headwater_parsers.bi.values import NOTHING, Origin, Value, doubtful, merged


def flatten(fields: Mapping[Origin, Value]) -> dict[Origin, Value]:
    """Replaces each use of one of these fields by what that field is made from.

    An origin with no column stands for what decides a table's rows. Where a field of another table has no known
    source, or a doubtful one, the use of it stays, so that its table's gap is met on the way.
    """
    needs = {origin: {used for used in value.links if used in fields} for origin, value in fields.items()}
    circular: set[Origin] = set()
    while True:
        try:
            order = list(TopologicalSorter(needs).static_order())
            break
        except CycleError as error:
            circular.update(ring := error.args[1])
            for origin in ring:
                needs[origin] = needs[origin].difference(ring)
    done: dict[Origin, Value] = {}
    for origin in order:
        done[origin] = merged(_parts(origin, fields, needs[origin], done))
        if origin in circular:
            doubt = doubtful("circular_calculation", f"{origin.column or 'The table'} depends on itself.")
            done[origin] = merged([done[origin], doubt])
    return {origin: done[origin] for origin in fields}


def _parts(
    origin: Origin, fields: Mapping[Origin, Value], needs: set[Origin], done: Mapping[Origin, Value]
) -> Iterator[Value]:
    value = fields[origin]
    yield Value({used: link for used, link in value.links.items() if used not in fields}, value.doubts)
    for used, link in value.links.items():
        if used not in fields:
            continue
        inner = done[used] if used in needs else NOTHING
        if used.source == origin.source:
            yield inner.under(link)
        else:
            yield Value(inner.links).under(link)
            if inner.doubts or not inner.links:
                yield Value({used: link})
