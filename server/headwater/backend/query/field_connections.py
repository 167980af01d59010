"""Merge the field flows in a connection's evidence into field connections, each with its current formula."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from headwater.backend.query.incoming_evidence import FieldFlows, FieldPair
from headwater.backend.query.table_writers import TableWriters, Writer, writer_of
from headwater.backend.store.database import Row
from headwater.model.documents import FieldConnection, Source
from headwater_parsers.claims import ROWS, FieldFlow
from headwater_parsers.member_paths import MemberPath, bounded, listed_paths, paths_or_whole

# Sources that describe the same SQL may differ in qualifiers, quotes, spaces and case, so a comparison ignores those.
_STRING_OR_LAYOUT = re.compile(r"""('(?:[^']|'')*')|["`]?[a-z_]\w*["`]?\.|["`\s]|([a-z_]\w*)""", re.IGNORECASE)


def comparable_formula(expression: str) -> str:
    """Return a formula without what two sources that describe the same SQL may write differently."""
    return _STRING_OR_LAYOUT.sub(lambda match: match[1] or (match[2] or "").lower(), expression)


@dataclass(slots=True)
class DatedEvidence:
    """One template's evidence for one connection, with the dates that the template had at the time asked about."""

    template: Row  # a row of `queries.evidence.templates_now`
    stale: bool
    counts: bool  # whether it passes the `EvidenceFilter`
    inferred: bool
    fields: FieldFlows
    has_field_lineage: bool

    @property
    def source(self) -> Source:
        return Source(self.template["source"], self.template["name"])

    @property
    def confirmed(self) -> bool:
        return self.template["effective_at"] is not None


class _Candidate(NamedTuple):
    evidence: DatedEvidence
    flow: FieldFlow
    stale: bool
    is_current: bool  # its formula has not given way to later work

    @property
    def formula(self) -> str | None:
        """Its formula in a form that can be compared, which is empty for a plain copy, or None if it is unknown."""
        if self.flow.expression:
            return comparable_formula(self.flow.expression)
        return "" if self.flow.subtype == "IDENTITY" and self.evidence.template["observed"] else None

    @property
    def rank(self) -> tuple[object, ...]:
        flow = self.flow
        strength = 2 if flow.kind == "direct" else flow.subtype != "DISTINCT"
        last_seen = self.evidence.template["last_seen"]
        return self.is_current, strength, bool(flow.subtype), last_seen, flow.expression or "", flow.subtype or ""


def evidence_for_fields(counted: Sequence[DatedEvidence]) -> Sequence[DatedEvidence]:
    """Return the evidence that gives a connection's fields. An unconfirmed run does so only if nothing else can."""
    return [item for item in counted if item.confirmed] or counted


def has_field_lineage(evidence: Sequence[DatedEvidence]) -> bool:
    """Say whether the fields that flow across a connection are known. A manual field only adds to what others say."""
    current = [item for item in evidence if not item.stale] or evidence
    return all(item.has_field_lineage for item in current) or any(
        item.has_field_lineage and item.template["source"] != "manual" for item in current
    )


def merge_field_connections(
    shown: Iterable[DatedEvidence], evidence: Sequence[DatedEvidence], writers: TableWriters
) -> list[FieldConnection]:
    """Return the field connections in `shown`: one for each pair of fields and each current formula.

    `evidence` is all the evidence for the connection, which shows whether later work still has a pair of fields.
    """
    comparable = {item.template["id"] for item in evidence if item.fields}
    evidence = [item for item in evidence if not writers.builds_other_version(item.template["id"])]
    supporting: dict[FieldPair, dict[int, Row]] = {}
    by_writer: dict[tuple[FieldPair, Writer], list[Row]] = {}
    for item in evidence_for_fields(evidence) if len(comparable) > 1 else ():
        writer = writer_of(item.template)
        for key in item.fields:
            supporting.setdefault(key, {})[item.template["id"]] = item.template
            by_writer.setdefault((key, writer), []).append(item.template)

    @cache
    def is_stale_for(key: FieldPair, writer: Writer) -> bool:
        return writers.is_stale(by_writer[key, writer], supporting[key], comparable)

    def is_stale(item: DatedEvidence, key: FieldPair) -> bool:
        if (key, writer := writer_of(item.template)) in by_writer:
            return is_stale_for(key, writer)
        return writers.is_stale([item.template], supporting.get(key, ()), comparable)

    candidates: dict[FieldPair, list[_Candidate]] = {}
    for item in shown:
        for key, flow in item.fields.items():
            stale = item.stale or (len(comparable) > 1 and is_stale(item, key))
            is_current = not (stale or (key[1] and writers.has_newer_formula(item.template, key[1])))
            candidates.setdefault(key, []).append(_Candidate(item, flow, stale, is_current))
    return [merged for key in sorted(candidates, key=_display_order) for merged in _by_formula(key, candidates[key])]


def agreed_field_connections(flows: FieldFlows, sources: list[Source]) -> list[FieldConnection]:
    """Return the field connections of evidence that all has the same flows, and of which none is outdated."""
    ordered = ((key, flows[key]) for key in sorted(flows, key=_display_order))
    return [
        FieldConnection(*key, flow.kind, flow.subtype, flow.expression, False, sources, flow.paths, flow.counted)
        for key, flow in ordered
    ]


def split_off_rows(fields: list[FieldConnection]) -> tuple[list[FieldConnection], list[FieldConnection]]:
    """Return the values of `Connection.fields` and `Connection.row_fields`."""
    return [f for f in fields if f.upstream != ROWS], [f for f in fields if f.upstream == ROWS]


def _by_formula(key: FieldPair, candidates: list[_Candidate]) -> list[FieldConnection]:
    """Group the candidates by current formula, best first.

    One whose formula is unknown joins the first group, and one whose formula is outdated is left out.
    """
    groups: dict[str | None, list[_Candidate]] = {None: candidates}
    if len(candidates) > 1:
        candidates = sorted([c for c in candidates if not c.stale] or candidates, key=lambda c: c.rank, reverse=True)
        groups = {c.formula: [] for c in candidates if c.is_current and c.formula is not None} or {None: []}
        newest = {c.evidence.source: c for c in sorted(candidates, key=lambda c: c.evidence.template["last_seen"])}
        for candidate in (c for c in candidates if c.is_current or newest[c.evidence.source] is c):
            formula = next(iter(groups)) if candidate.formula is None or None in groups else candidate.formula
            groups.get(formula, []).append(candidate)
        for group in groups.values():  # a source that gave the formula itself describes the group
            group.sort(key=lambda c: not c.is_current or c.formula is None)
    return [
        FieldConnection(
            *key,
            kind=best.flow.kind,
            subtype=best.flow.subtype,
            expression=best.flow.expression if best.is_current else None,
            stale=best.stale,
            sources=sorted({candidate.evidence.source for candidate in (best, *others)}),
            paths=_merged_paths([best, *others]) if others else best.flow.paths,
            counted=all(candidate.flow.counted for candidate in (best, *others)),
        )
        for best, *others in groups.values()
    ]


def _merged_paths(group: list[_Candidate]) -> tuple[MemberPath, ...]:
    """Return the members that a group of candidates connect. One that gives no formula does not know them either."""
    if not any(candidate.flow.paths for candidate in group):
        return ()
    informed = [c for c in group if c.flow.paths or c.flow.downstream is None or c.formula is not None]
    paths = bounded(path for c in informed for path in paths_or_whole(c.flow.paths, c.flow.subtype))
    return listed_paths(paths, group[0].flow.subtype)


def _display_order(key: FieldPair) -> tuple[bool, str, str]:
    return key[1] is None, key[1] or "", key[0]
