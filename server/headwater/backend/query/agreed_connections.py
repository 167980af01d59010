"""Build the connections whose evidence cannot be stale and does not disagree, as that of most does.

This is ten times as fast as weighing each piece of evidence, and must give the same result.
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from operator import attrgetter, itemgetter

from headwater.backend.query.field_connections import agreed_field_connections, split_off_rows
from headwater.backend.query.incoming_evidence import (
    BuiltConnections,
    BuiltFields,
    ConnectionEvidence,
    IncomingEvidence,
    Pair,
    incoming_evidence,
)
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.model.documents import Connection, FieldConnection, Source, SourceType

_Fields = tuple[list[FieldConnection], list[FieldConnection], bool]  # `fields`, `row_fields` and `fields_known`
_Summary = tuple[list[Source], datetime, datetime, bool]  # `sources`, `first_seen`, `last_seen` and `confirmed`


async def agreed_connections(
    db: DbConnection, pairs: Sequence[Pair], source: SourceType | None, *, fields: bool
) -> dict[Pair, Connection | None]:
    """Return each pair's present connection, or None if it has no evidence or that must be weighed."""
    incoming = await incoming_evidence(db, map(itemgetter(1), pairs), fields=fields)
    built = await _with_current_dates(db, incoming, source)
    connections = {pair: built[pair[1]].connections.get(pair[0]) for pair in pairs}
    if missing := [pair for pair, connection in connections.items() if connection is None]:
        dates = {id: row for table in {down for _, down in missing} for id, row in built[table].dates.items()}
        for pair, connection in AgreedConnections(incoming, dates, () if fields else None).build(missing).items():
            if connection:
                connections[pair] = built[pair[1]].connections[pair[0]] = connection
    return connections


async def _with_current_dates(
    db: DbConnection, incoming: Mapping[int, IncomingEvidence], source: SourceType | None
) -> dict[int, BuiltConnections]:
    """Return what has been built for each asset, starting anew where a repeat has moved any of its dates.

    A concurrent request may see other dates and replace `IncomingEvidence.built`, so each uses only what this returns.
    """
    built = {table: evidence.built for table, evidence in incoming.items()}
    versions = set(chain.from_iterable(map(attrgetter("versions"), built.values())))
    current = await queries.evidence.date_versions(db, ids=[id for id, known in versions if known], source=source)
    outdated = {id for id, _ in versions.difference(map(tuple, current))}
    changed = {row[0]: row for row in await queries.evidence.template_dates(db, ids=outdated, source=source)}
    for table, evidence in incoming.items() if changed else ():
        if not outdated.isdisjoint(evidence.templates):
            dates = built[table].dates | {id: changed[id] for id in evidence.templates if id in changed}
            built[table] = evidence.built = BuiltConnections(dates, [(id, dates[id]["version"]) for id in dates], {})
    return built


class AgreedConnections:
    """Builds connections from rows of `queries.evidence.template_dates`, or of `templates_now` or `templates_at`."""

    def __init__(
        self, incoming: Mapping[int, IncomingEvidence], templates: Mapping[int, Row], varying: Container[int] | None
    ) -> None:
        """`varying` has the templates whose last runs gave several sets of flows, or is None for no fields."""
        self._incoming, self._templates, self._varying = incoming, templates, varying
        self._deciding: dict[int, tuple[tuple[int, ...], list[Source]] | None] = {}

    def build(self, pairs: Iterable[Pair]) -> dict[Pair, Connection | None]:
        """Return the connection of each pair that has evidence, or None where that evidence must be weighed."""
        built: dict[Pair, Connection | None] = {}
        merged: dict[tuple[int, ...], _Summary | None] = {}  # the connections into one table mostly share these
        incoming, with_fields = self._incoming, self._varying is not None
        for pair in pairs:
            if (stored := incoming[pair[1]].by_upstream.get(pair[0])) is None:
                continue
            connection = None
            if not stored.may_be_stale and stored.inferred is not None:
                if (one := merged.get(stored.templates)) is None:
                    one = merged[stored.templates] = self._merge(stored.templates)
                fields = self._fields(stored, pair[1]) if one and with_fields else ()
                if one and fields is not None:
                    (own_id, upstream, downstream), (sources, first_seen, last_seen, confirmed) = stored.ids, one
                    flags = confirmed, stored.inferred, False
                    connection = Connection(
                        own_id, upstream, downstream, sources, first_seen, last_seen, *flags, *fields
                    )
            built[pair] = connection
        return built

    def _merge(self, templates: Iterable[int]) -> _Summary | None:
        if not (rows := [row[1:6] for row in map(self._templates.get, templates) if row and row["counts"]]):
            return None
        types, names, first_seen, last_seen, effective_at = zip(*rows, strict=True)
        return sorted(set(map(Source, types, names))), min(first_seen), max(last_seen), any(effective_at)

    def _fields(self, stored: ConnectionEvidence, table: int) -> _Fields | None:
        """Return a connection's fields if every template that decides the table's fields gives it the same ones."""
        if table not in self._deciding:
            self._deciding[table] = self._find_deciding(table)
        if (deciding := self._deciding[table]) is None:
            return None
        if (built := stored.built) is None or (built.templates, built.sources) != deciding:
            templates, sources = deciding
            claims = [claim for claim in stored.claims if claim.template in templates]
            if len({claim.template for claim in claims}) < len(templates):
                return None
            if any(claim.fields is not claims[0].fields for claim in claims):
                return None
            fields, row_fields = split_off_rows(agreed_field_connections(claims[0].fields, sources))
            built = stored.built = BuiltFields(templates, sources, fields, row_fields, claims[0].has_field_lineage)
        return built.fields, built.row_fields, built.known

    def _find_deciding(self, table: int) -> tuple[tuple[int, ...], list[Source]] | None:
        """Return the templates that decide a table's fields, and the sources of those that pass the filter.

        They are its confirmed writers or, if it has none, all the others. The result is None if one of them had other
        flows than those stored.
        """
        rows = [row for row in map(self._templates.get, self._incoming[table].templates) if row is not None]
        rows = [row for row in rows if row["effective_at"] is not None] or rows
        templates, sources = [], set()
        for row in rows:
            if row["claims_differ"] or row[0] in (self._varying or ()):
                return None
            templates.append(row[0])
            if row["counts"]:
                sources.add(Source(*row[1:3]))
        return (tuple(templates), sorted(sources)) if sources else None
