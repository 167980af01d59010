"""Walk downstream from a change, and then again under stricter rules, to learn what is certain and what is current."""

from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import dataclass

from headwater.backend.query.asset_sets import closure
from headwater.backend.query.evidence_reader import EvidenceFilter
from headwater.backend.query.graph_view import GraphView
from headwater.backend.query.incoming_evidence import Pair, incoming_evidence
from headwater.backend.query.summaries import SummaryReader
from headwater.backend.query.value_view import ValueView
from headwater.backend.query.walk import Walk, WalkRules
from headwater.backend.store.database import DbConnection


@dataclass(frozen=True)
class WalksByCertainty:
    """Two walks from the same start: `possible` crosses missing or inferred lineage, and `certain` does not."""

    possible: Walk
    certain: Walk


@dataclass(frozen=True)
class ImpactWalks:
    """The full walk and the stricter ones, which go only as far as the assets `in_doubt`."""

    full: Walk
    in_doubt: Set[int]  # the assets below a stale or uncertain step; for any other, all the walks would agree
    with_stale: WalksByCertainty
    without_stale: WalksByCertainty


async def impact_walks(
    db: DbConnection, starts: Sequence[int], fields: Sequence[str], *, values: bool, limit: int
) -> ImpactWalks:
    """Walk from some assets or their fields to at most `limit` others. With `values`, follow only what passes those."""
    if values:
        graph_view: GraphView = ValueView(db, await SummaryReader.open(db))
    else:
        graph_view = GraphView(db, EvidenceFilter(db.as_of), fields=bool(fields))
    full = await Walk(graph_view, "downstream", starts, fields, WalkRules(values=values)).run(limit + len(starts))
    return await _with_stricter_walks(full, starts, fields)


async def _with_stricter_walks(full: Walk, starts: Sequence[int], fields: Sequence[str]) -> ImpactWalks:
    by_field = bool(full.reached)
    if by_field:
        stale_pairs, uncertain_pairs = full.stale_pairs, full.uncertain_pairs
    else:
        stale_pairs, uncertain_pairs = await _stale_and_inferred(full.graph_view, full.pairs)
    in_doubt = _reachable({down for _, down in stale_pairs | uncertain_pairs}, full.pairs)
    on_the_way = _reachable(in_doubt, ((down, up) for up, down in full.pairs))
    leading_there = {pair for pair in full.pairs if pair[1] in on_the_way} if in_doubt else set()

    async def walk_again(*, stale: bool, uncertain: bool) -> Walk:
        """A walk by table is told which pairs to avoid, so that it need not describe all the others."""
        allowed = leading_there
        if not by_field:
            allowed = allowed.difference(() if stale else stale_pairs, () if uncertain else uncertain_pairs)

        async def keep(pairs: list[Pair]) -> Iterable[Pair]:
            return filter(allowed.__contains__, pairs)

        rules = WalkRules(stale, uncertain, values=full.rules.values, keep=keep) if by_field else WalkRules(keep=keep)
        return await Walk(full.graph_view, "downstream", starts, fields, rules).run(len(full.paths))

    async def by_certainty(*, stale: bool) -> WalksByCertainty:
        possible = full if stale else await walk_again(stale=False, uncertain=True)
        certain = await walk_again(stale=stale, uncertain=False) if uncertain_pairs else possible
        return WalksByCertainty(possible, certain)

    with_stale = await by_certainty(stale=True)
    return ImpactWalks(full, in_doubt, with_stale, await by_certainty(stale=False) if stale_pairs else with_stale)


async def _stale_and_inferred(graph_view: GraphView, pairs: Collection[Pair]) -> tuple[set[Pair], set[Pair]]:
    """Most connections can be neither, whatever their dates, and a walk by table needs to know nothing else of them."""
    incoming = await incoming_evidence(graph_view.db, (down for _, down in pairs), fields=False)
    stored = ((pair, incoming[pair[1]].by_upstream.get(pair[0])) for pair in pairs)
    doubtful = (pair for pair, one in stored if one and (one.may_be_stale or one.inferred is not False))
    described = {(int(one.upstream), int(one.downstream)): one for one in await graph_view.describe(doubtful)}
    stale = {pair for pair, one in described.items() if one.stale}
    return stale, {pair for pair, one in described.items() if one.inferred}


def _reachable(starts: set[int], steps: Iterable[Pair]) -> set[int]:
    """Return these assets, and all to which the steps lead from them."""
    onward: dict[int, list[int]] = {}
    for near, far in steps if starts else ():
        onward.setdefault(near, []).append(far)
    return closure(onward, starts)
