"""Compare assets, and the connections into them, as they were at two times.

`changes.py` lists what happened anywhere during a period. This module compares only the two ends of a period, as two
drawings of the graph would show them.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from msgspec import Struct

from headwater.backend.query.assets import assets_by_id, details_by_id, existing_assets
from headwater.backend.query.card_badges import resolve_asset_ids
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.field_connections import comparable_formula
from headwater.backend.query.formula_changes import formula_changes
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.incoming_evidence import Pair, connection_id
from headwater.backend.store.database import DbConnection
from headwater.model.changes import FieldChange
from headwater.model.differences import AssetDifference, Change, ConnectionDifference, FieldDifference
from headwater.model.documents import Connection, FieldConnection, Page
from headwater.model.errors import Invalid
from headwater_parsers.claims import ROWS
from headwater_parsers.sql.lexical.constants import without_dates

FieldKey = str | None  # a field's name in lower case, or None for the asset's rows


class DifferenceQuery(Struct, frozen=True):
    """The assets to compare, and the two times. The later one is now unless `until` is given."""

    assets: str  # asset ids, separated by commas
    since: datetime
    until: datetime | None = None


@dataclass
class _AssetState:
    """One asset at one time."""

    types: dict[FieldKey, str | None]  # its fields, whether its schema or only a connection names them
    names: dict[FieldKey, str]
    formulas: dict[FieldKey, dict[str, str]]  # each field's formulas, under a form that ignores their layout
    connections: dict[Pair, Connection]

    @classmethod
    def of(cls, schema: Mapping[str, str | None], connections: dict[Pair, Connection]) -> Self:
        state = cls({n.lower(): type_ for n, type_ in schema.items()}, {n.lower(): n for n in schema}, {}, connections)
        for field in (field for one in connections.values() for field in _all_fields(one) if not field.stale):
            if key := _key_of(field.downstream):
                state.types.setdefault(key, None)
                state.names.setdefault(key, field.downstream or "")
            if formula := field.expression or (field.upstream if field.subtype == "IDENTITY" else None):
                state.formulas.setdefault(key, {})[comparable_formula(formula)] = formula
        return state

    def formulas_of(self, key: FieldKey) -> dict[str, str]:
        """Return a field's formulas. If one comes again with a comment on an earlier step, only that copy is kept."""
        found = self.formulas.get(key, {})
        return {
            form: text for form, text in found.items() if not any(t.startswith(f"{text} /*") for t in found.values())
        }


async def differences_of(db: DbConnection, query: DifferenceQuery) -> Page[AssetDifference]:
    """Return those of the assets that differ, or that have a connection into them which does."""
    if query.until and query.until < query.since:
        raise Invalid("until is earlier than since")
    assets = list(dict.fromkeys((await resolve_asset_ids(db, query.assets)).values()))
    (before, was_in_use), (after, is_in_use) = [await _states(db.at(t), assets) for t in (query.since, query.until)]
    rewritten = await _rewritten_fields(db, before, after, query)
    differences = []
    for asset in assets:
        old, new, change = before[asset], after[asset], _change(was_in_use.get(asset), is_in_use.get(asset))
        fields = [] if change else _field_differences(old, new, rewritten[asset])
        connections = [
            difference
            for pair in sorted(old.connections | new.connections)
            if (difference := _connection_difference(pair, old, new, rewritten[asset]))
        ]
        if change or fields or connections:
            differences.append(
                AssetDifference(str(asset), change or ("changed" if fields else None), fields, connections)
            )
    return Page(differences)


async def _states(db: DbConnection, assets: list[int]) -> tuple[dict[int, _AssetState], dict[int, bool]]:
    """Return the state of each asset at the time of `db`, and whether each one that existed was in use."""
    graph_view = GraphView(db, EvidenceFilter(db.as_of), fields=True)
    incoming: dict[int, dict[Pair, Connection]] = {asset: {} for asset in assets}
    await graph_view.describe(await graph_view.pairs("upstream", assets))
    await graph_view.own_connections(assets)
    for pair, connection in graph_view.connections.items():
        incoming[pair[1]][pair] = connection
    existing, details = await existing_assets(db, assets, live=True), await details_by_id(db, assets)
    states = {a: _AssetState.of({f.name: f.type for f in details[a].fields}, incoming[a]) for a in assets}
    return states, {asset_id: not asset.missing for asset_id, asset in (await assets_by_id(db, existing)).items()}


async def _rewritten_fields(
    db: DbConnection, before: Mapping[int, _AssetState], after: Mapping[int, _AssetState], query: DifferenceQuery
) -> dict[int, set[FieldKey]]:
    """Return each asset's fields whose formulas differ. A date that moves with every run makes no difference."""
    rewritten: dict[int, set[FieldKey]] = {asset: set() for asset in before}
    redated: set[tuple[int, FieldKey]] = set()
    for asset, old in before.items():
        for key in old.formulas.keys() & after[asset].formulas.keys():
            earlier, later = old.formulas_of(key), after[asset].formulas_of(key)
            if earlier.keys() == later.keys():
                continue
            if set(map(without_dates, earlier)) == set(map(without_dates, later)):
                redated.add((asset, key))
            else:
                rewritten[asset].add(key)
    if redated:
        changes = await formula_changes(
            db, {asset for asset, _ in redated}, query.since, query.until or datetime.now(UTC)
        )
        for (_, asset), formulas in changes.by_pair.items():
            rewritten[asset].update(f.field.lower() for f in formulas if (asset, f.field.lower()) in redated)
    return rewritten


def _change(was_in_use: bool | None, is_in_use: bool | None) -> Change | None:
    """Compare two states, in which None means absent, and False means stale or missing."""
    if was_in_use == is_in_use:
        return None
    return "added" if was_in_use is None or is_in_use else "removed"


def _field_differences(old: _AssetState, new: _AssetState, rewritten: Collection[FieldKey]) -> list[FieldDifference]:
    differences, names = [], old.names | new.names
    # If no field was known at one of the times, nothing shows that any was added or removed.
    is_known = bool(old.types and new.types)
    for key in (*new.types, *(key for key in old.types if key not in new.types), None):
        change = _change(key in old.types or None, key in new.types or None) if is_known else None
        type_before, type_after = old.types.get(key), new.types.get(key)
        is_retyped = bool(type_before and type_after and type_before.lower() != type_after.lower())
        if change or is_retyped or key in rewritten:
            difference = FieldDifference(names.get(key), change or "changed")
            if change or key in rewritten:
                difference.formulas_before = sorted(old.formulas_of(key).values())
                difference.formulas_after = sorted(new.formulas_of(key).values())
            if change or is_retyped:
                difference.type_before, difference.type_after = type_before, type_after
            differences.append(difference)
    return differences


def _connection_difference(
    pair: Pair, old: _AssetState, new: _AssetState, rewritten: Collection[FieldKey]
) -> ConnectionDifference | None:
    before, after = old.connections.get(pair), new.connections.get(pair)
    (was_in_use, old_names), (is_in_use, new_names) = _field_pairs(before), _field_pairs(after)
    fields: dict[Change | None, list[FieldChange]] = {"added": [], "removed": [], "changed": [], None: []}
    for key, names in (old_names | new_names).items():
        is_rewritten = is_in_use.get(key) and key[1] in rewritten
        fields[_change(was_in_use.get(key), is_in_use.get(key)) or ("changed" if is_rewritten else None)].append(names)
    added, removed, changed = fields["added"], fields["removed"], fields["changed"]
    change = _change(not before.stale if before else None, not after.stale if after else None)
    if not (change or added or removed or changed):
        return None
    return ConnectionDifference(connection_id(pair), change or "changed", added, removed, changed)


def _field_pairs(
    connection: Connection | None,
) -> tuple[dict[tuple[str, FieldKey], bool], dict[tuple[str, FieldKey], FieldChange]]:
    """Return whether each of a connection's pairs of fields is in use, and how it is spelt."""
    in_use: dict[tuple[str, FieldKey], bool] = {}
    names = {}
    for field in _all_fields(connection) if connection else ():
        key = field.upstream.lower(), _key_of(field.downstream)
        in_use[key] = in_use.get(key, False) or not field.stale
        names[key] = FieldChange(field.upstream, field.downstream)
    return in_use, names


def _key_of(field: str | None) -> FieldKey:
    return field.lower() if field and field != ROWS else None


def _all_fields(connection: Connection) -> list[FieldConnection]:
    return [*(connection.fields or ()), *(connection.row_fields or ())]
