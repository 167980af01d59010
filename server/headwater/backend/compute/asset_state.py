"""Compute one asset from the claims about its names. Nothing here touches the database."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from math import inf
from typing import Any

import orjson

from headwater.backend.compute.asset_claims import AssetClaims, AssetName, ClaimAggregate, FieldLists
from headwater.backend.compute.asset_fields import displayed_fields, table_facts
from headwater.backend.compute.field_tags import tagged_fields
from headwater.backend.compute.schema_versions import AssetSchemas
from headwater.backend.compute.view_versions import AssetViews
from headwater.backend.store.asset_details import AssetDetail
from headwater.backend.store.queries.assets import AssetColumns
from headwater.model.datastores import Datastores, Placement, RegisteredDatastore
from headwater.model.documents import Check
from headwater_parsers.claims import EXISTENCE_KEYS, Ref
from headwater_parsers.names import fold_ref, is_table_name, replace_nul
from headwater_parsers.parse_context import TableFacts
from headwater_parsers.platforms import UNKNOWN_PLATFORM, Platform, platform_of
from headwater_parsers.routine_history import RoutineHistory

# When claims with one of these keys disagree, their dates help to decide between them.
_DECIDED_BY_DATE = (
    "type",
    "description",
    "owners",
    "tags",
    "tier",
    "domain",
    "url",
    "hierarchy",
    "checks",
    "field_tags",
)


def compute_asset(
    asset: AssetClaims,
    predecessors: Sequence[AssetClaims],
    schemas: AssetSchemas,
    routine: RoutineHistory | None,
    views: AssetViews,
    datastores: Datastores,
    field_lists: FieldLists,
) -> tuple[AssetColumns, AssetDetail, TableFacts]:
    """Compute an asset's row, its details, and what parsers may ask about it.

    `predecessors` are the assets that it was renamed from, nearest first. It inherits their tier and owners.
    """
    display_name, placement, aliases = _choose_display_name(asset, datastores)
    platform, datastore = platform_of(display_name.namespace), placement.datastore
    is_included = not any(name.excluded for name in asset.names)
    has_evidence = is_included and any(claim.key in EXISTENCE_KEYS for claim in asset.claims)
    has_inventory = bool(datastore and datastore.inventoried_at)
    may_be_missing = has_evidence and has_inventory and not asset.live_claims("listed")

    checks = _current_checks(asset)
    columns = AssetColumns(
        datastore=datastore.id if datastore else None,
        anomalies=sum(not check.passed for check in checks),
        tier=_first_value("tier", (asset, *predecessors)),
        has_evidence=has_evidence,
        live=is_included and bool(asset.live_claims(*EXISTENCE_KEYS)),
        external=datastore is None and not _lives_in_publisher(asset, display_name),
        missing=has_evidence and _is_missing(asset, datastore),
        date_sensitive=may_be_missing
        or schemas.depends_on_dates
        or views.depends_on_dates
        or bool(routine and len({claim.value for claim in asset.claims if claim.key == "routine"}) > 1)
        or any(map(_is_date_sensitive, (asset, *predecessors))),
        namespace=display_name.namespace,
        name=display_name.name,
        type=replace_nul(asset.best_value("type") or _default_type(display_name, platform)),
        owners=orjson.dumps([replace_nul(owner) for owner in _owners(asset, predecessors)]).decode(),
    )
    fields, fields_complete = displayed_fields(asset, schemas, platform, field_lists)
    fields, field_tags = tagged_fields(
        asset,
        fields,
        display_name.namespace,
        platform,
        field_lists,
        is_complete=fields_complete,
        is_missing=columns.missing,
    )
    detail = AssetDetail(
        fields=fields,
        fields_complete=fields_complete,
        aliases=aliases,
        tags=_tags(asset),
        description=asset.best_value("description"),
        domain=asset.best_value("domain") or None,
        url=asset.best_value("url"),
        hierarchy=tuple(map(tuple, asset.best_value("hierarchy") or ())),
        checks=checks,
        field_tags=field_tags,
    )
    facts = table_facts(asset, schemas, routine, views.changes, platform, field_lists, has_inventory=has_inventory)
    return columns, detail, facts


def _first_value(key: str, assets: Iterable[AssetClaims]) -> Any:
    return next((value for asset in assets if (value := asset.best_value(key)) is not None), None)


def _owners(asset: AssetClaims, predecessors: Sequence[AssetClaims]) -> Sequence[str]:
    """A warehouse's owner is often only the role that created the table, so every other source comes before it."""
    of_inventory, others = zip(*(one.split_off_inventory() for one in (asset, *predecessors)), strict=True)
    return _first_value("owners", (*others, *of_inventory)) or ()


def _tags(asset: AssetClaims) -> tuple[str, ...]:
    """A person's tags replace all others. Otherwise the warehouse's are added to those of the best other source."""
    if not (best := asset.best_claim("tags")):
        return ()
    sources = [asset] if best.source == "manual" else asset.split_off_inventory()[::-1]
    return tuple(dict.fromkeys(tag for source in sources for tag in source.best_value("tags") or ()))


def _choose_display_name(asset: AssetClaims, datastores: Datastores) -> tuple[Ref, Placement, tuple[Ref, ...]]:
    """Return the name to show, its placement, and the aliases. Spellings that no evidence uses any more are ignored."""
    inventoried = {claim.name for claim in asset.live_claims("listed")}
    from_bi_tool = {claim.name for claim in asset.live_claims("declared") if claim.source == "bi"}
    in_use = {claim.name for claim in asset.claims if claim.live} or {claim.name for claim in asset.claims}
    names = [name for name in asset.names if name.id in in_use or name.is_symlink_target] or asset.names
    placements = {name.id: datastores.place(name.ref) for name in names}
    # An inventory of an aliased name does not say how its `same_as` is spelt.
    inventoried -= {name for name, placement in placements.items() if placement.unaliased}

    def rank(name: AssetName) -> tuple[bool, bool, bool, bool, bool, Ref]:
        placement = placements[name.id]
        is_path = platform_of(placement.canonical.namespace).style == "path"
        return (
            name.id not in inventoried,
            placement.datastore is None,
            name.id not in from_bi_tool,  # a BI tool's name for a report is better than its dbt exposure's
            is_path,  # a table's own name is better than its path
            is_path and is_table_name(placement.canonical),  # and a path is better than a name in a warehouse folder
            placement.canonical,
        )

    best = min(names, key=rank)
    canonical = placements[best.id].canonical
    display_name = canonical if best.id in inventoried else _in_display_case(canonical)
    folded = sorted({datastores.folding.dataset(name.ref) for name in names}, reverse=True)
    spellings = {fold_ref(ref): _in_display_case(ref) for ref in folded}
    aliases = tuple(sorted(ref for key, ref in spellings.items() if key != fold_ref(display_name)))
    return display_name, placements[best.id], aliases


def _in_display_case(ref: Ref) -> Ref:
    return Ref(ref.namespace, platform_of(ref.namespace).in_display_case(ref.name))


def _is_date_sensitive(asset: AssetClaims) -> bool:
    """Say whether a repeat, which only moves dates, could change the asset."""
    values: dict[str, set[object]] = {}
    for claim in asset.live_claims(*_DECIDED_BY_DATE):
        values.setdefault(claim.key, set()).add((claim.value, claim.fields))
    claims_disagree = any(len(distinct) > 1 for distinct in values.values())
    return claims_disagree or bool(asset.live_claims("dropped"))


def _is_missing(asset: AssetClaims, datastore: RegisteredDatastore | None) -> bool:
    """Say whether the table was dropped and not written since, or a newer complete inventory leaves it out."""

    def latest(time_of: Callable[[ClaimAggregate], datetime | None], *keys: str) -> float:
        return max((time.timestamp() for claim in asset.live_claims(*keys) if (time := time_of(claim))), default=-inf)

    dropped_at = latest(lambda claim: claim.effective_at, "dropped")
    if dropped_at > latest(lambda claim: claim.effective_at, "written", "listed"):
        return True
    if not (datastore and datastore.inventoried_at) or asset.live_claims("listed"):
        return False
    return datastore.inventoried_at.timestamp() > latest(lambda claim: claim.last_seen, *EXISTENCE_KEYS)


def _lives_in_publisher(asset: AssetClaims, name: Ref) -> bool:
    """Say whether this is a dbt exposure or metric, or a BI object. Those are in no datastore, but are not external."""
    from_bi_tool = any(claim.source == "bi" and claim.key in ("declared", "type") for claim in asset.claims)
    return name.namespace.startswith("dbt://") or (from_bi_tool and platform_of(name.namespace) is UNKNOWN_PLATFORM)


def _default_type(name: Ref, platform: Platform) -> str:
    return "topic" if platform.style == "topic" else "table" if is_table_name(name) else "file"


def _current_checks(asset: AssetClaims) -> tuple[Check, ...]:
    """Return each check's latest result. A check is dropped once its job reports on the asset without it.

    A check that was skipped keeps the result that it had.
    """
    reports = sorted(asset.live_claims("checks"), key=lambda claim: (claim.last_seen, claim.value or ""))
    newest_by_job = {report.origin: report for report in reports}
    skipped = {
        (job, name, field or "")
        for job, report in newest_by_job.items()
        for name, field, passed in orjson.loads(report.value or "[]")
        if passed is None
    }
    results: dict[tuple[str, str], bool] = {}
    for report in reports:
        outcomes: dict[tuple[str, str], bool] = {}
        for name, field, passed in orjson.loads(report.value or "[]"):
            if passed is not None:
                outcomes[name, field or ""] = passed and outcomes.get((name, field or ""), True)
        for check, passed in outcomes.items():
            # A report that its own job has replaced still clears an older failure of the check by another job.
            is_current = newest_by_job[report.origin] is report or (report.origin, *check) in skipped
            if is_current or (passed and check in results):
                results[check] = passed
    return tuple(Check(name, field or None, passed) for (name, field), passed in sorted(results.items()))
