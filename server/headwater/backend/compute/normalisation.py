"""Bring a template's claims to the one form in which they are stored. Nothing here touches the database."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from headwater.model.datastores import HistoryRules
from headwater_parsers.claims import (
    EXISTENCE_KEYS,
    ROWS,
    Claim,
    Field,
    FieldFlow,
    Fields,
    Flow,
    Gap,
    Property,
    Ref,
    Same,
)
from headwater_parsers.member_paths import moves_members
from headwater_parsers.names import normalise, normalise_field, replace_nul

_RESULT_KEYS = ("dropped", "renamed_from", "defined", "constant_fields", "routine", "triggered", "view_tables")


def claims_to_keep(claims: Iterable[Claim], history_rules: HistoryRules | None, *, failed: bool) -> list[Claim]:
    """Normalise what a parser gave, and drop what the template cannot show. Only query history has `history_rules`."""
    if history_rules is None:
        return list(_without_results(normalise_claims(claims))) if failed else normalise_claims(claims)
    kept = normalise_claims(_apply_history_rules(history_rules, claims))
    # The rules are applied again, because normalising adds claims about the datasets that the others name.
    return list(_apply_history_rules(history_rules, _attempted_loads(kept) if failed else kept))


def normalise_claims(claims: Iterable[Claim]) -> list[Claim]:
    """Normalise names, merge the flows of each pair, and claim that every dataset in a flow or a gap exists."""
    flows: dict[tuple[Ref, Ref], Flow] = {}
    others: list[Claim] = []
    for claim in map(_normalise_names, claims):
        if not isinstance(claim, Flow):
            others.append(claim)
        elif claim.upstream != claim.downstream or (claim := _between_own_fields(claim)).fields:
            earlier = flows.get((claim.upstream, claim.downstream))
            flows[claim.upstream, claim.downstream] = _merge_flows(earlier, claim) if earlier else claim
    # A run that only updates a table from itself says nothing about which other tables its job loads it from.
    fed = {down for up, down in flows if up != down}
    others = [claim for claim in others if not _defines_job_lineage(claim, unless_in=fed)]
    existence = {
        (claim.ref, claim.key) for claim in others if isinstance(claim, Property) and claim.key in EXISTENCE_KEYS
    }
    existing = {ref for ref, _ in existence}
    others += [Property(ref, "read") for ref in dict.fromkeys(up for up, _ in flows) if (ref, "read") not in existence]
    named = [*(down for _, down in flows), *(claim.ref for claim in others if isinstance(claim, Gap) and claim.ref)]
    others += [Property(ref, "declared") for ref in dict.fromkeys(named) if ref not in existing]
    return [*flows.values(), *others, *_mentioned_fields(flows.values(), others)]


def _apply_history_rules(rules: HistoryRules, claims: Iterable[Claim]) -> Iterator[Claim]:
    """Keep the claims about tables that a datastore's rules include. Audited history keeps only its flows."""
    for claim in claims:
        refs = (claim.upstream, claim.downstream) if isinstance(claim, Flow) else (claim.ref,)
        if all(ref is None or rules.includes(ref) for ref in refs) and (isinstance(claim, Flow) or not rules.audit):
            yield claim


def _without_results(claims: Iterable[Claim]) -> Iterator[Claim]:
    """Keep what a failed run still shows: the datasets and fields that it tried to connect, but none of its results."""
    for claim in claims:
        if isinstance(claim, Flow):
            yield replace(claim, fields=tuple(replace(flow, expression=None) for flow in claim.fields))
        elif not (isinstance(claim, Fields) or (isinstance(claim, Property) and claim.key in _RESULT_KEYS)):
            yield claim


def _attempted_loads(claims: Iterable[Claim]) -> list[Claim]:
    """Keep only which tables a failed statement would have loaded. Its names may be mistakes, so none is shown."""
    loaded = (claim.downstream for claim in claims if isinstance(claim, Flow))
    return [Property(table, "attempted") for table in dict.fromkeys(loaded)]


def _between_own_fields(flow: Flow) -> Flow:
    """Reduce a flow from a table to itself to the fields that are computed from other fields."""
    kept = (
        f
        for f in flow.fields
        if f.downstream and (f.upstream.lower() != f.downstream.lower() or moves_members(f.paths))
    )
    return replace(flow, fields=tuple(kept))


def _defines_job_lineage(claim: Claim, unless_in: set[Ref]) -> bool:
    if not (isinstance(claim, Property) and claim.key == "defined"):
        return False
    return claim.value["scope"] == "job" and claim.ref not in unless_in


def _normalise_names(claim: Claim) -> Claim:
    match claim:
        case Flow():
            up, down = normalise(claim.upstream), normalise(claim.downstream)
            fields = tuple(_normalise_field_flow(flow, up, down) for flow in claim.fields)
            return replace(claim, upstream=up, downstream=down, fields=fields)
        case Fields():
            ref = normalise(claim.ref)
            named = ((field, normalise_field(ref.namespace, field.name)) for field in claim.fields)
            renamed = tuple(field if name == field.name else replace(field, name=name) for field, name in named)
            return replace(claim, ref=ref, fields=renamed, via=tuple(map(normalise, claim.via)))
        case Same():
            return replace(claim, ref=normalise(claim.ref), other=normalise(claim.other))
        case Property():
            return replace(claim, ref=normalise(claim.ref), other=claim.other and normalise(claim.other))
        case Gap():
            cause, detail, remedy = (replace_nul(text[:2000]) for text in (claim.cause, claim.detail, claim.remedy))
            return Gap(cause, detail, remedy, claim.ref and normalise(claim.ref))


def _normalise_field_flow(flow: FieldFlow, up: Ref, down: Ref) -> FieldFlow:
    upstream = ROWS if flow.upstream == ROWS else normalise_field(up.namespace, flow.upstream)
    downstream = flow.downstream and normalise_field(down.namespace, flow.downstream)
    is_unchanged = upstream == flow.upstream and downstream == flow.downstream
    return flow if is_unchanged else replace(flow, upstream=upstream, downstream=downstream)


def _merge_flows(first: Flow, second: Flow) -> Flow:
    if first.superseded != second.superseded:
        return second if first.superseded else first
    fields = tuple(dict.fromkeys((*first.fields, *second.fields)))
    return replace(first, fields=fields, inferred=first.inferred and second.inferred)


def _mentioned_fields(flows: Iterable[Flow], others: list[Claim]) -> Iterator[Fields]:
    """Claim the fields that only a field connection names, so that they too are shown and found by search."""
    listed: dict[Ref, set[str]] = {}
    for claim in others:
        if isinstance(claim, Fields):
            listed.setdefault(claim.ref, set()).update(field.name.lower() for field in claim.fields)
    mentioned: dict[Ref, dict[str, None]] = {}
    for flow in flows:
        mentioned.setdefault(flow.upstream, {}).update(
            (pair.upstream, None) for pair in flow.fields if pair.upstream != ROWS
        )
        mentioned.setdefault(flow.downstream, {}).update(
            (pair.downstream, None) for pair in flow.fields if pair.downstream
        )
    for ref, names in mentioned.items():
        if fields := tuple(Field(name) for name in names if name.lower() not in listed.get(ref, ())):
            yield Fields(ref, fields, "mention", complete=False)
