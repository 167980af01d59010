"""Join cached evidence to its templates' dates, which change with every repeat and so are read each time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from operator import itemgetter
from typing import Self, TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from headwater.backend.cooperative import cooperative_iter
from headwater.backend.query.agreed_connections import AgreedConnections
from headwater.backend.query.field_connections import (
    DatedEvidence,
    evidence_for_fields,
    has_field_lineage,
    merge_field_connections,
    split_off_rows,
)
from headwater.backend.query.incoming_evidence import (
    ConnectionIds,
    FieldFlows,
    IncomingEvidence,
    Pair,
    incoming_evidence,
)
from headwater.backend.query.past_claims import past_field_flows
from headwater.backend.query.staleness import StalenessProofs
from headwater.backend.query.table_writers import (
    SOURCES_THAT_GO_STALE,
    TableWriters,
    jobs_with_several_templates,
    writer_of,
)
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.queries.versions import TemplateVersion
from headwater.model.documents import Connection, FieldConnection, Source, SourceType

T = TypeVar("T")
_MAX_SIBLINGS = 20  # each may need a parse


class EvidenceFilter(Struct, frozen=True):
    """Selects the evidence that is live at `as_of` (now if None) and has the type `source` (any if None)."""

    as_of: datetime | None = None
    source: SourceType | None = None


class EvidenceReader:
    """The evidence for some connections at one time. Call its methods through `for_each`, which settles `stale`."""

    def __init__(
        self,
        db: DbConnection,
        as_of: datetime | None,
        incoming: Mapping[int, IncomingEvidence],
        templates: Mapping[int, Row],
        fields: bool,
    ) -> None:
        self._db, self._as_of, self._incoming, self.templates, self._fields = db, as_of, incoming, templates, fields
        self._past_flows: dict[int, dict[Pair, FieldFlows]] = {}  # by template, where they differ from those stored
        # By template: the flows of its runs that had other constants than the last, but the same parent run.
        self._sibling_flows: dict[int, list[dict[Pair, FieldFlows]]] = {}
        self._cycles: dict[int, set[int]] = {}
        self.proofs = StalenessProofs()
        self._asked_before = 0  # how many questions were unanswered when `for_each` came to the current pair
        self._writers: dict[int, TableWriters] = {}

    @classmethod
    async def read(cls, db: DbConnection, pairs: Sequence[Pair], selected: EvidenceFilter, *, fields: bool) -> Self:
        """Read what is needed to describe these pairs, with their field connections if `fields` is set."""
        incoming = await incoming_evidence(db, map(itemgetter(1), pairs), fields=fields)
        ids = set[int]().union(*[evidence.templates for evidence in incoming.values()])
        if selected.as_of is None:
            rows = await queries.evidence.templates_now(db, ids=ids, source=selected.source)
        else:
            rows = await queries.evidence.templates_at(db, ids=ids, as_of=selected.as_of, source=selected.source)
        reader = cls(db, selected.as_of, incoming, {row[0]: row for row in rows}, fields)
        if fields:
            await reader._read_formula_context(pairs)
        return reader

    async def for_each(self, pairs: Iterable[Pair], describe: Callable[[Pair], T]) -> dict[Pair, T]:
        """Call `describe` for each pair, and again for those whose result rested on a question about staleness."""
        results: dict[Pair, T] = {}
        questions = self.proofs
        while pairs:
            unsettled = []
            async for pair in cooperative_iter(pairs):
                self._asked_before = len(questions.unanswered)
                results[pair] = describe(pair)
                if len(questions.unanswered) > self._asked_before:
                    unsettled.append(pair)
            if pairs := unsettled:
                await questions.answer(self._db, self._as_of)
        return results

    def evidence(self, pair: Pair) -> list[DatedEvidence]:
        """Return all the evidence for a pair, including evidence that does not pass the filter."""
        stored = self._incoming[pair[1]].by_upstream.get(pair[0])
        claims = [claim for claim in stored.claims if claim.template in self.templates] if stored else []
        by_origin: dict[tuple[bytes, str], list[Row]] = {}
        other_versions = set[int]()
        if self._incoming[pair[1]].promotions:
            other_versions.update(filter(self._writers_of(pair[1]).builds_other_version, (c.template for c in claims)))
        supporting = {claim.template for claim in claims if not claim.superseded} - other_versions
        for template in sorted(supporting):
            by_origin.setdefault(writer_of(row := self.templates[template]), []).append(row)
        stale_origins = {
            origin
            for origin, rows in by_origin.items()
            if stored and stored.may_be_stale and self._writers_of(pair[1]).is_stale(rows, supporting, None)
        }
        evidence = []
        for template, inferred, superseded, flows, has_flows in map(astuple, claims):
            row = self.templates[template]
            if template in self._past_flows:
                flows, has_flows = self._past_flows[template].get(pair, {}), pair in self._past_flows[template]
            stale = writer_of(row) in stale_origins or (superseded and row["source"] in SOURCES_THAT_GO_STALE)
            stale = stale or template in other_versions
            evidence.append(DatedEvidence(row, stale, row["counts"], inferred, flows, has_flows))
            for sibling in self._sibling_flows.get(template, ()):
                evidence.append(DatedEvidence(row, stale, row["counts"], inferred, sibling.get(pair, {}), has_flows))
        return evidence

    def field_connections(
        self, pair: Pair, shown: Sequence[DatedEvidence], evidence: Sequence[DatedEvidence]
    ) -> list[FieldConnection]:
        """Return the field connections that some of a pair's evidence gives."""
        if len(self.proofs.unanswered) > self._asked_before:  # `for_each` will describe this pair again
            return []
        return merge_field_connections(shown, evidence, self._writers_of(pair[1]))

    async def connections(self, pairs: Iterable[Pair]) -> dict[Pair, Connection]:
        """Return a connection for each pair that has evidence which passes the filter, in the order given."""
        varying = self._sibling_flows if self._fields else None
        built = AgreedConnections(self._incoming, self.templates, varying).build(pairs)
        built |= await self.for_each([pair for pair, one in built.items() if one is None], self.weigh_evidence)
        return {pair: connection for pair, connection in built.items() if connection is not None}

    def weigh_evidence(self, pair: Pair) -> Connection | None:
        """Build a connection from the evidence that passes the filter, or return None if none does."""
        evidence = self.evidence(pair)
        counted = [item for item in evidence if item.counts]
        connection = _merged(self._incoming[pair[1]].by_upstream[pair[0]].ids, counted) if counted else None
        if connection and self._fields:
            shown = evidence_for_fields(counted)
            fields, row_fields = split_off_rows(self.field_connections(pair, shown, evidence))
            return replace(connection, fields=fields, row_fields=row_fields, fields_known=has_field_lineage(shown))
        return connection

    async def _read_formula_context(self, pairs: Sequence[Pair]) -> None:
        """Read the cycles that decide between a job's formulas, and the flows that differ from those stored."""
        rivals = {t for t, row in self.templates.items() if row["constants_vary"] and row["namespace"] is not None}
        for incoming in self._incoming.values():
            if len(incoming.templates) > 1:
                rivals |= jobs_with_several_templates(filter(None, map(self.templates.get, incoming.templates)))
        by_parent: dict[bytes, set[int]] = {}
        siblings: dict[int, list[TemplateVersion]] = {}
        rows = await queries.evidence.last_cycles(self._db, templates=rivals, as_of=self._as_of)
        for parent, template, constants, time, is_last in sorted(rows, key=lambda row: row["last_at"], reverse=True):
            by_parent.setdefault(parent, set()).add(template)
            if is_last:
                self._cycles[template] = by_parent[parent]
                if constants != self.templates[template]["constants"]:
                    siblings.setdefault(template, []).append(TemplateVersion(template, constants, time))
        newest = (version for versions in siblings.values() for version in versions[:_MAX_SIBLINGS])
        for version, flows in (await past_field_flows(self._db, newest)).items():
            self._sibling_flows.setdefault(version.template, []).append(flows)
        if as_of := self._as_of:
            evidence = filter(None, (self._incoming[down].by_upstream.get(up) for up, down in pairs))
            versions = (
                TemplateVersion(row["id"], row["constants"], _parse_time(row, as_of))
                for stored in evidence
                for claim in stored.claims
                if (row := self.templates.get(claim.template)) and row["live"] and row["claims_differ"]
            )
            self._past_flows = {v.template: flows for v, flows in (await past_field_flows(self._db, versions)).items()}

    def _writers_of(self, table: int) -> TableWriters:
        if table not in self._writers:
            incoming = self._incoming[table]
            self._writers[table] = TableWriters(table, incoming, self.templates, self._cycles, self.proofs)
        return self._writers[table]


def _parse_time(template: Row, as_of: datetime) -> datetime:
    """SQL that ran is read against the schemas of its last run, and a declaration against those of the time asked."""
    return (template["effective_at"] or template["last_seen"]) if template["observed"] else as_of


def _merged(ids: ConnectionIds, evidence: Sequence[DatedEvidence]) -> Connection:
    """Return the connection that some evidence gives, without its fields."""
    types, names, first_seen, last_seen, effective_at = zip(*[item.template[1:6] for item in evidence], strict=True)
    return Connection(
        *ids,
        sorted(set(map(Source, types, names))),
        min(first_seen),
        max(last_seen),
        confirmed=any(effective_at),
        inferred=all(item.inferred for item in evidence),
        stale=all(item.stale for item in evidence),
    )
