"""Build the connections whose evidence cannot be stale and does not disagree, as that of most does.

This is ten times as fast as weighing each piece of evidence, and must give the same result.
"""

from collections.abc import Container, Iterable, Mapping
from datetime import datetime
from operator import itemgetter

from msgspec import Struct

from headwater.backend.query.field_connections import agreed_field_connections, split_off_rows
from headwater.backend.query.incoming_evidence import BuiltFields, ConnectionEvidence, IncomingEvidence, Pair
from headwater.backend.store.database import Row
from headwater.model.documents import Connection, Source

_source, _dates = itemgetter(1, 2), itemgetter(3, 4, 5)


class _Merged(Struct, gc=False):
    """What some templates give together. The connections into one table mostly have the same templates."""

    sources: list[Source]
    first_seen: datetime
    last_seen: datetime
    confirmed: bool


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
        merged: dict[tuple[int, ...], _Merged | None] = {}
        incoming, with_fields = self._incoming, self._varying is not None
        for pair in pairs:
            if (stored := incoming[pair[1]].by_upstream.get(pair[0])) is None:
                continue
            connection = None
            if not stored.may_be_stale and stored.inferred is not None:
                if (one := merged.get(stored.templates)) is None:
                    one = merged[stored.templates] = self._merge(stored.templates)
                if one:
                    own_id, upstream, downstream = stored.ids
                    connection = Connection(
                        own_id,
                        upstream,
                        downstream,
                        one.sources,
                        one.first_seen,
                        one.last_seen,
                        one.confirmed,
                        stored.inferred,
                        False,
                    )
                    if with_fields and not self._add_fields(connection, stored, pair[1]):
                        connection = None
            built[pair] = connection
        return built

    def _merge(self, templates: Iterable[int]) -> _Merged | None:
        merged = None
        for row in map(self._templates.get, templates):
            if row is not None and row["counts"]:
                source, (first_seen, last_seen, effective_at) = Source(*_source(row)), _dates(row)
                if merged is None:
                    merged = _Merged([source], first_seen, last_seen, effective_at is not None)
                    continue
                merged.sources = merged.sources if source in merged.sources else sorted([*merged.sources, source])
                merged.first_seen, merged.last_seen = (
                    min(merged.first_seen, first_seen),
                    max(merged.last_seen, last_seen),
                )
                merged.confirmed |= effective_at is not None
        return merged

    def _add_fields(self, connection: Connection, stored: ConnectionEvidence, table: int) -> bool:
        """Set a connection's fields if every template that decides the table's fields gives it the same ones."""
        if table not in self._deciding:
            self._deciding[table] = self._find_deciding(table)
        if (deciding := self._deciding[table]) is None:
            return False
        if (built := stored.built) is None or (built.templates, built.sources) != deciding:
            templates, sources = deciding
            claims = [claim for claim in stored.claims if claim.template in templates]
            if len({claim.template for claim in claims}) < len(templates):
                return False
            if any(claim.fields is not claims[0].fields for claim in claims):
                return False
            fields, row_fields = split_off_rows(agreed_field_connections(claims[0].fields, sources))
            built = stored.built = BuiltFields(templates, sources, fields, row_fields, claims[0].has_field_lineage)
        connection.fields, connection.row_fields, connection.fields_known = built.fields, built.row_fields, built.known
        return True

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
                sources.add(Source(*_source(row)))
        return (tuple(templates), sorted(sources)) if sources else None
