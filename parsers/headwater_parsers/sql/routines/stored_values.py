"""Follow the values that routines pass to each other, as far as the writes that store them in lasting tables.

Such a write gives nothing back to a caller, so it does not matter through which call a value reached it. Each routine
therefore keeps only its own writes, and the values are merged on their way through the graph of calls.

    p(x) calls q(x), q(y) calls p(y) and writes y to t.v   ->   for a call of p: x feeds t.v
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from headwater_parsers.sql.relations import SessionTable, TableSnapshot, TableWrite
from headwater_parsers.sql.routines.net_effects import LoggedWrite, NetEffect, merged
from headwater_parsers.sql.routines.summaries import CurrentSnapshots, empty_copy
from headwater_parsers.sql.session.state import SqlSession


@dataclass(eq=False, slots=True)
class StoredValues:
    """Where one routine sends its inputs. An input is named by its position, or by the key of a temp table."""

    inputs: Mapping[Hashable, SessionTable] = field(default_factory=dict)  # those that may end up in a lasting table
    writes: Sequence[LoggedWrite] = ()  # its own that depend on them
    passed: Mapping[tuple["StoredValues", Hashable], TableWrite] = field(default_factory=dict)  # to inputs of callees


class ReachedWrites(NamedTuple):
    """The writes of all the routines that a call reaches, in terms of the inputs of that call."""

    inputs: Mapping[Hashable, SessionTable]
    writes: Sequence[LoggedWrite]


def reached_writes(
    routines: Sequence[StoredValues], session: SqlSession, snapshots: dict[SessionTable, TableSnapshot]
) -> ReachedWrites:
    """Return the writes for a call of the first routine. The others are those that it reaches, callers first."""
    inputs = {name: empty_copy(table) for name, table in routines[0].inputs.items()}
    names = {table: name for name, table in inputs.items()}
    contents: dict[tuple[StoredValues, Hashable], TableWrite] = {}
    for name, table in inputs.items():
        relation = session.relation_of(table)
        contents[routines[0], name] = TableWrite(relation.items, relation.rows)

    def with_contents(routine: StoredValues, writes: Sequence[TableWrite]) -> tuple[NetEffect, list[TableWrite]]:
        stand_ins = {table: empty_copy(table) for table in routine.inputs.values()}
        for name, table in routine.inputs.items():
            stand_ins[table].writes.append(replace(contents.get((routine, name), TableWrite())))
        target, current = SessionTable("", temp=True), CurrentSnapshots(session, stand_ins)
        log = [(table, table.writes[0]) for table in stand_ins.values()]
        log += [(target, current.write(write)) for write in writes]
        net = NetEffect(log, names, (), snapshots)
        return net, [net.write(write) for write in net.writes.get(target, ())]

    outdated, known = set(routines), dict[Hashable, Hashable]()
    while outdated:
        for routine in routines:
            is_outdated = routine in outdated
            outdated.discard(routine)
            if not (is_outdated and routine.passed):
                continue
            net, passed = with_contents(routine, list(routine.passed.values()))
            for key, write in zip(routine.passed, passed, strict=True):
                both = net.write(merged([contents[key], write])) if key in contents else write
                if (facts := net.facts(both.items, both.rows)) != known.get(key):
                    contents[key], known[key] = both, facts
                    outdated.add(key[0])
    writes: list[LoggedWrite] = []
    for routine in (one for one in routines if one.writes):
        _, filled = with_contents(routine, [write for _, write in routine.writes])
        writes += zip((table for table, _ in routine.writes), filled, strict=True)
    return ReachedWrites(inputs, writes)
