"""Find the changes to formulas in a period, by comparing each version of a writer's SQL with the one before."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from headwater.backend.query.field_writers import is_same_load
from headwater.backend.query.incoming_evidence import FieldFlows, IncomingEvidence, Pair, incoming_evidence
from headwater.backend.query.past_claims import past_field_flows
from headwater.backend.query.table_writers import writer_of
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.queries.versions import TemplateVersion
from headwater.model.changes import FormulaChange
from headwater.model.documents import Source
from headwater_parsers.claims import Ref
from headwater_parsers.sql.lexical.constants import hash_dates, without_dates

_MAX_VERSIONS_PER_ASSET = 100  # the newest are compared; each may need a parse
_FlowsByPair = Mapping[Pair, FieldFlows]


@dataclass
class FormulaChanges:
    """The changes on each connection, oldest first, and the assets that had too many versions to list them all."""

    by_pair: dict[Pair, list[FormulaChange]] = field(default_factory=dict)
    truncated_assets: set[int] = field(default_factory=set)

    def by_asset(self) -> dict[int, list[FormulaChange]]:
        """List each asset's changes by field and time. One to a formula that reads two tables is listed only once."""
        distinct = {
            (asset, change.field, change.time, change.source): change
            for (_, asset), found in self.by_pair.items()
            for change in found
        }
        changes: dict[int, list[FormulaChange]] = {}
        for (asset, *_), change in sorted(distinct.items(), key=lambda item: item[0]):
            changes.setdefault(asset, []).append(change)
        return changes


class _Comparison(NamedTuple):
    field: str
    before: Row  # rows of `queries.versions.in_period`
    after: Row


async def formula_changes(db: DbConnection, assets: Set[int], since: datetime, until: datetime) -> FormulaChanges:
    """Return the changes to the formulas of these assets' fields."""
    incoming = await incoming_evidence(db, assets, fields=True)
    versions: dict[int, list[Row]] = {}
    for row in await queries.versions.in_period(db, assets=assets, since=since, until=until):
        versions.setdefault(row["downstream"], []).append(row)
    changes, comparisons = FormulaChanges(), list[_Comparison]()
    stored = {asset: _flows_by_template(asset, incoming[asset]) for asset in versions}
    for asset, rows in versions.items():
        replacing = {template for template, claim in incoming[asset].definitions if claim.scope == "table"}
        found = [c for c in _successions(rows, stored[asset], replacing) if c.after["time"] > since]
        times = sorted({comparison.after["time"] for comparison in found})
        if len(times) > _MAX_VERSIONS_PER_ASSET:
            changes.truncated_assets.add(asset)
            found = [comparison for comparison in found if comparison.after["time"] >= times[-_MAX_VERSIONS_PER_ASSET]]
        comparisons += found
    compared_rows = (row for comparison in comparisons for row in (comparison.before, comparison.after))
    past = await past_field_flows(db, (_version(row) for row in compared_rows if row["claims_differ"]))

    def flows_of(row: Row) -> _FlowsByPair:
        flows = past[_version(row)] if row["claims_differ"] else stored[row["downstream"]][row["template"]]
        return {pair: fields for pair, fields in flows.items() if pair[1] == row["downstream"]}

    for name, before, after in comparisons:
        old, new = _formula(flows_of(before), name), _formula(flows_of(after), name)
        if old and new and (without_dates(old) != without_dates(new) or _changes_fixed_date(old, new, before, after)):
            job = None if after["namespace"] is None else Ref(after["namespace"], after["name"])
            change = FormulaChange(name, old, new, after["time"], Source(after["source"], after["name"]), job)
            for pair in _pairs_writing(flows_of(after), name):
                changes.by_pair.setdefault(pair, []).append(change)
    return changes


def _changes_fixed_date(old: str, new: str, before: Row, after: Row) -> bool:
    """Say whether two formulas, which differ only in their dates, differ in one that had stayed the same for days."""
    # A date that changes with each run can happen to equal a fixed one, but it is then followed by another value.
    aligned = zip(before["fixed_dates"], before["dates"], after["dates"], strict=False)
    moving = {(old_date, new_date) for fixed, old_date, new_date in aligned if fixed is None}
    return any(
        old_date != new_date and old_date in before["fixed_dates"] and (old_date, new_date) not in moving
        for old_date, new_date in zip(hash_dates(old), hash_dates(new), strict=False)
    )


def _successions(rows: Sequence[Row], stored: Mapping[int, _FlowsByPair], replacing: Set[int]) -> Iterator[_Comparison]:
    """Pair each version with the one that it took over from, for each field that it writes.

    An origin may have several versions in use at once: a job's runs under one parent, or loads from different tables
    in query history. A new version then takes over from the one that is the same load.
    """
    in_use: dict[tuple[bytes, str, str], dict[tuple[int, int], Row]] = {}  # by writer and field, then by version
    for row in rows:
        flows, key = stored.get(row["template"], {}), (row["template"], row["undated_constants"])
        for name in sorted({name for fields in flows.values() for _, name in fields if name}):
            versions = in_use.setdefault((*writer_of(row), name), {})
            pairs = set(_pairs_writing(flows, name))
            earlier = [
                version
                for version, other in versions.items()
                if other["ended_at"] and other["ended_at"] <= row["time"]
                if row["parent"] is None or row["parent"] != other["parent"]
            ]
            replaced = [v for v in earlier if is_same_load(pairs, set(_pairs_writing(stored[v[0]], name)))]
            is_one_of_several = (
                row["source"] == "history" or row["has_siblings"] or all(up == down for up, down in pairs)
            )
            if not replaced and (row["template"] in replacing or not is_one_of_several):
                replaced = earlier
            if key in versions:
                if row["date_changed"]:
                    yield _Comparison(name, versions[key], row)
            elif replaced:
                yield _Comparison(name, versions.pop(replaced[0]), row)
            versions[key] = row


def _flows_by_template(asset: int, incoming: IncomingEvidence) -> dict[int, dict[Pair, FieldFlows]]:
    flows: dict[int, dict[Pair, FieldFlows]] = {}
    for upstream, evidence in incoming.by_upstream.items():
        for claim in evidence.claims:
            if not claim.superseded:
                flows.setdefault(claim.template, {}).setdefault((upstream, asset), {}).update(claim.fields)
    return flows


def _version(row: Row) -> TemplateVersion:
    return TemplateVersion(row["template"], row["constants"], row["time"])


def _pairs_writing(flows: _FlowsByPair, name: str) -> list[Pair]:
    return [pair for pair, fields in flows.items() if any(downstream == name for _, downstream in fields)]


def _formula(flows: _FlowsByPair, name: str) -> str:
    """Return a field's formula, or the formulas of all the branches of a UNION. It is empty if none is known."""
    texts = {
        flow.expression or (upstream if flow.subtype == "IDENTITY" else "")
        for fields in flows.values()
        for (upstream, downstream), flow in fields.items()
        if downstream == name
    }
    # One formula can come with a comment for some of its inputs, which says how an earlier step computed them.
    return "; ".join(sorted(text for text in texts if text and not any(t.startswith(f"{text} /*") for t in texts)))
