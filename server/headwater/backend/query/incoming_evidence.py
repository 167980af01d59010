"""Read the evidence for the connections into assets. It is cached until those connections change."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Self

import msgspec
import orjson
from msgspec import Struct
from msgspec.structs import replace

from headwater.backend.cooperative import cooperative_iter
from headwater.backend.query.assets import assets_by_id, details_by_id
from headwater.backend.query.cache import cached_per_asset
from headwater.backend.store import queries
from headwater.backend.store.asset_details import AssetDetail, decode_field_flows
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.registry import load_exclusions
from headwater.model.documents import Asset, Connection, FieldConnection, Source
from headwater.model.exclusions import Exclusions
from headwater_parsers.claims import DefinitionScope, FieldFlow
from headwater_parsers.member_paths import MemberPath, listed_paths, moves_members, paths_or_whole
from headwater_parsers.platforms import platform_of

Pair = tuple[int, int]  # the ids of the upstream and the downstream asset
FieldPair = tuple[str, str | None]  # the upstream field, and the downstream field or None for the whole table
FieldFlows = dict[FieldPair, FieldFlow]  # keyed by field names as the two assets spell them
ConnectionIds = tuple[str, str, str]  # the ids of a connection, its upstream asset and its downstream asset
_NO_FIELDS: FieldFlows = {}


class DefinitionClaimValue(Struct, frozen=True):
    """The stored value of a claim that a template gives a table's complete lineage."""

    scope: DefinitionScope
    fields: bool
    definition: str | None = None


_decode_definition_claim = lru_cache(maxsize=1024)(msgspec.json.Decoder(DefinitionClaimValue).decode)


class BuiltVersion(Struct, frozen=True):
    """The stored value of a claim that a template builds one version of a SQLMesh model."""

    version: str
    complete: bool  # no gap hides any of its lineage


class FlowClaim(Struct, gc=False):
    """One template's claim that data flows from one asset to another."""

    template: int
    inferred: bool
    superseded: bool
    fields: FieldFlows  # without those that people have excluded
    has_field_lineage: bool  # it had field flows before any were excluded


class BuiltFields(Struct, gc=False):
    """The fields of a `Connection` on which some templates agree, as they were last built for some sources."""

    templates: tuple[int, ...]
    sources: list[Source]
    fields: list[FieldConnection]
    row_fields: list[FieldConnection]
    known: bool


class ConnectionEvidence(Struct, gc=False):
    """All the evidence for one connection, including retired evidence."""

    ids: ConnectionIds
    claims: list[FlowClaim]
    templates: tuple[int, ...]  # those of the claims
    inferred: bool | None  # None if only some of the claims are
    may_be_stale: bool  # false if no dates could make any of the claims stale
    built: BuiltFields | None = None


class BuiltConnections(Struct, gc=False):
    """Some connections into one asset, with the dates from which they were last built."""

    dates: dict[int, Row]  # by template, from `queries.evidence.template_dates`
    versions: list[tuple[int, int | None]]  # each template with its `version` in `dates`, or with None at first
    connections: dict[int, Connection]  # by upstream asset


@dataclass(slots=True)
class IncomingEvidence:
    """The evidence for all the connections into one asset."""

    by_upstream: dict[int, ConnectionEvidence]
    definitions: list[tuple[int, DefinitionClaimValue]]  # the templates that define the asset, each with its claim
    templates: set[int]  # the ids of all the templates in the other attributes
    # The templates that write some fields from no source, such as with a literal, each with those fields.
    constant_fields: list[tuple[int, list[str]]] = field(default_factory=list)
    # For a SQLMesh model: the templates that build a version, and those that promote one, each with the version.
    builds: list[tuple[int, BuiltVersion]] = field(default_factory=list)
    promotions: list[tuple[int, str]] = field(default_factory=list)
    built: BuiltConnections = field(init=False)

    def estimate_bytes(self) -> int:
        size = 1300 + 500 * len(self.templates) + 200 * len(self.by_upstream)
        for evidence in self.by_upstream.values():
            for claim in evidence.claims:
                size += 600 + 450 * len(claim.fields)
        return size


class FieldFlowReader:
    """Spells the fields in field flows as their assets do, and leaves out the flows that people have excluded."""

    def __init__(
        self, spellers: Mapping[int, Callable[[str], str]], exclusions: Exclusions, members: Mapping[int, set[str]]
    ) -> None:
        self._spellers, self._exclusions = spellers, exclusions
        self._members = members  # the nested fields that each asset's schema lists, in lower case
        self.assets = spellers.keys()

    @classmethod
    async def for_assets(cls, db: DbConnection, ids: set[int]) -> Self:
        """Return a reader for the flows between these assets."""
        assets, details = await assets_by_id(db.at(None), ids), await details_by_id(db.at(None), ids)
        spellers = {asset: _field_speller(assets[asset], details[asset]) for asset in assets}
        members = {asset: {f.name.lower() for f in details[asset].fields if f.nested} for asset in assets}
        return cls(spellers, await load_exclusions(db) if ids else Exclusions([]), members)

    def spell(self, asset: int, name: str) -> str:
        """Return a field's name as its asset spells it."""
        return self._spellers[asset](name)

    def read(self, pair: Pair, flows: Iterable[FieldFlow]) -> FieldFlows:
        """Return one flow for each pair of fields. A direct flow wins over an indirect one."""
        upstream, downstream = self._spellers[pair[0]], self._spellers[pair[1]]
        excluded, by_fields = self._exclusions.excluded_fields(*pair), FieldFlows()
        for flow in flows:
            if excluded and (flow.upstream.lower(), (flow.downstream or "").lower()) in excluded:
                continue
            key = upstream(flow.upstream), downstream(flow.downstream) if flow.downstream else None
            if pair[0] == pair[1] and (key[1] is None or (key[1] == key[0] and not moves_members(flow.paths))):
                continue  # a copy between two names of one table
            if flow.paths and (members := self._members[pair[1]]):
                flow = _within_schema(flow, members)
            if (earlier := by_fields.setdefault(key, flow)) is not flow:
                best = flow if flow.kind == "direct" and earlier.kind != "direct" else earlier
                paths = [path for one in (earlier, flow) for path in paths_or_whole(one.paths, one.subtype)]
                by_fields[key] = (
                    replace(best, paths=listed_paths(paths, best.subtype)) if earlier.paths or flow.paths else best
                )
        return by_fields


def _within_schema(flow: FieldFlow, members: set[str]) -> FieldFlow:
    """Let a member that the downstream struct does not have feed all of it, because an INSERT went by position."""
    prefix = f"{flow.downstream}.".lower()
    unlisted = {
        p for p in flow.paths if p.downstream and prefix + p.downstream.partition(".")[0].lower() not in members
    }
    if not unlisted or not any(member.startswith(prefix) for member in members):
        return flow
    paths = (MemberPath(path.upstream) if path in unlisted else path for path in flow.paths)
    return replace(flow, paths=listed_paths(paths, flow.subtype))


def connection_id(pair: Pair) -> str:
    """Return the id that the API uses for the connection between two assets, such as "12-34"."""
    return f"{pair[0]}-{pair[1]}"


async def incoming_evidence(db: DbConnection, assets: Iterable[int], *, fields: bool) -> dict[int, IncomingEvidence]:
    """Return the evidence for the connections into each asset, with field flows if `fields` is set."""
    read = partial(_read_incoming, db, fields)
    return await cached_per_asset(
        db.at(None), ("incoming_evidence", fields), assets, read, IncomingEvidence.estimate_bytes
    )


async def _read_incoming(db: DbConnection, fields: bool, assets: list[int]) -> dict[int, IncomingEvidence]:
    by_asset = {asset: IncomingEvidence({}, [], set()) for asset in assets}
    rows = await queries.connections.evidence_into(db, assets=assets, with_fields=fields)
    reader = await FieldFlowReader.for_assets(db, {end for row in rows if row["fields"] for end in row[:2]})
    decoded: dict[tuple[int, int, bytes], FieldFlows] = {}
    async for up, down, template, inferred, superseded, stored in cooperative_iter(rows):
        if stored and (up, down, stored) not in decoded:
            decoded[up, down, stored] = reader.read((up, down), decode_field_flows(stored))
        flows, incoming = decoded[up, down, stored] if stored else _NO_FIELDS, by_asset[down]
        claim = FlowClaim(template, inferred, superseded, flows, bool(stored))
        if (evidence := incoming.by_upstream.get(up)) is None:
            ids = connection_id((up, down)), str(up), str(down)
            incoming.by_upstream[up] = ConnectionEvidence(ids, [claim], (template,), inferred, superseded)
        else:
            evidence.claims.append(claim)
            evidence.inferred = inferred if inferred == evidence.inferred else None
            evidence.may_be_stale |= superseded
        incoming.templates.add(template)
    for asset, template, key, value in await queries.claims.definitions(db, assets=assets):
        if key == "defined":
            by_asset[asset].definitions.append((template, _decode_definition_claim(value)))
        elif key == "built_version":
            by_asset[asset].builds.append((template, msgspec.json.decode(value, type=BuiltVersion)))
        else:
            by_asset[asset].promotions.append((template, orjson.loads(value)))
        by_asset[asset].templates.add(template)
    for asset, template, value in await queries.claims.constant_fields(db, assets=reader.assets & by_asset.keys()):
        by_asset[asset].constant_fields.append((template, [reader.spell(asset, name) for name in orjson.loads(value)]))
    for incoming in by_asset.values():
        incoming.built = BuiltConnections({}, [(template, None) for template in incoming.templates], {})
        defining_templates = {template for template, _ in incoming.definitions}
        for evidence in incoming.by_upstream.values():
            if len(evidence.claims) > 1:
                evidence.templates = tuple(sorted(claim.template for claim in evidence.claims))
            evidence.may_be_stale |= bool(incoming.promotions) or not defining_templates.issubset(evidence.templates)
    return by_asset


def _field_speller(asset: Asset, detail: AssetDetail) -> Callable[[str], str]:
    """Return a function that spells a field's name as the asset's schema does.

    If two of the asset's fields differ only by case, an exact match decides between them.
    """
    platform = platform_of(asset.namespace)
    names = [field.name for field in detail.fields]
    exact = dict(zip(names, names, strict=True))
    if platform.fold_field("A") == "A":  # The platform tells fields apart by case.
        return lambda name: exact.get(name) or platform.in_display_case(name)
    by_lower = {name.lower(): name for name in reversed(exact)}
    return lambda name: exact.get(name) or by_lower.get(name.lower()) or platform.in_display_case(name)
