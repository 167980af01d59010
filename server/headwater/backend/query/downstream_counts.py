"""Count the assets downstream of every asset, and correct the counts when connections or tiers change."""

from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass

from headwater.backend.query.asset_sets import Links, closure

# A set of assets is an integer bitmask. Processing the assets in blocks limits memory to a kilobyte for each asset.
_BLOCK_SIZE = 8192
_PASS_COST = 20  # how many assets a walk visits in the time that `_count_reached` spends on one
# For an asset: how many others are downstream of it at any depth, and how many of those are marked.
Counts = dict[int, tuple[int, int]]


@dataclass(frozen=True)
class MarkedGraph:
    """The connections of a graph in both directions, and the assets that are also counted apart."""

    upstreams: Links
    downstreams: Links
    marked: Set[int]


def downstream_counts(graph: MarkedGraph, block_size: int = _BLOCK_SIZE) -> Counts:
    """Return the counts of each asset that feeds any, in one pass, because a walk from each would take far too long."""
    counts = _count_reached(graph, graph.upstreams.keys(), block_size)
    return {asset: counts[asset] for asset in graph.downstreams}


def corrected_counts(counts: Counts, old: MarkedGraph, new: MarkedGraph, changed: Set[int]) -> Counts:
    """Return the counts of a graph from those of another, which differs only in the connections into some assets.

    One asset can only have begun or ceased to reach another if it is above a change and the other is below one. Either
    the assets above are counted again, or those below are taken out of the counts and put back, whichever is less work.
    """
    tails, heads = set[int](), set[int]()
    for asset in changed:
        if (before := old.upstreams.get(asset, ())) != (after := new.upstreams.get(asset, ())):
            tails |= set(before).symmetric_difference(after)
            heads.add(asset)
    remarked = old.marked ^ new.marked
    if not (heads or remarked):
        return counts
    above, below = closure(new.upstreams, tails | remarked), closure(new.downstreams, heads) | remarked
    cost_of_walks = sum(counts.get(asset, (0, 0))[0] + len(below) for asset in above)
    cost_of_all = _PASS_COST * (len(new.upstreams) + len(new.downstreams))
    cost_of_passes = 2 * _PASS_COST * len(below)
    if cost_of_passes < cost_of_walks:
        cost_of_passes = 2 * _PASS_COST * len(closure(new.upstreams, below))
    if cost_of_all < min(cost_of_walks, cost_of_passes):
        return downstream_counts(new)

    counts = counts.copy()
    if cost_of_walks <= cost_of_passes:
        for asset in above:
            reached = closure(new.downstreams, [asset])
            reached.remove(asset)
            counts[asset] = len(reached), len(reached & new.marked)
    else:
        lost, gained = _count_reached(old, below), _count_reached(new, below)
        for asset in above:
            parts = (one.get(asset, (0, 0)) for one in (counts, lost, gained))
            total, marked = (was - minus + plus for was, minus, plus in zip(*parts, strict=True))
            counts[asset] = total, marked
    for asset in above.difference(new.downstreams):
        del counts[asset]
    return counts


def _count_reached(graph: MarkedGraph, targets: Collection[int], block_size: int = _BLOCK_SIZE) -> Counts:
    """For the targets and each asset upstream of one, count the other targets that it reaches and the marked ones."""
    upstreams, marked = graph.upstreams, graph.marked
    components = list(_strongly_connected_components(upstreams, targets))[::-1]
    component_of = {asset: index for index, component in enumerate(components) for asset in component}
    predecessors = [
        [component_of[up] for asset in members for up in upstreams.get(asset, ())] for members in components
    ]
    order = [asset for asset in component_of if asset in targets]
    counts, marked_counts = [0] * len(components), [0] * len(components)
    for block_start in range(0, len(order), block_size):
        reached, marked_bits = [0] * len(components), 0
        for bit, asset in enumerate(order[block_start : block_start + block_size]):
            reached[component_of[asset]] |= 1 << bit
            marked_bits |= (asset in marked) << bit
        for index in range(component_of[order[block_start]], len(components)):
            if bits := reached[index]:
                counts[index] += bits.bit_count()
                marked_counts[index] += (bits & marked_bits).bit_count()
                for predecessor in predecessors[index]:
                    reached[predecessor] |= bits
                reached[index] = 0
    return {
        asset: (counts[index] - is_target, marked_counts[index] - (is_target and asset in marked))
        for asset, index in component_of.items()
        for is_target in [asset in targets]
    }


def _strongly_connected_components(links: Links, roots: Collection[int]) -> Iterator[list[int]]:
    """Yield each component after all those that it leads to. This is Tarjan's algorithm without recursion."""
    lowlink: dict[int, int] = {}
    unassigned: list[int] = []
    finished = len(links) + 1
    for root in roots:
        if root in lowlink:
            continue
        lowlink[root] = len(unassigned)
        stack = [(root, len(unassigned), iter(links.get(root, ())))]
        unassigned.append(root)
        while stack:
            asset, depth, unvisited = stack[-1]
            for successor in unvisited:
                if successor not in lowlink:
                    lowlink[successor] = len(unassigned)
                    stack.append((successor, len(unassigned), iter(links.get(successor, ()))))
                    unassigned.append(successor)
                    break
                lowlink[asset] = min(lowlink[asset], lowlink[successor])
            else:
                stack.pop()
                if lowlink[asset] == depth:
                    component, unassigned[depth:] = unassigned[depth:], []
                    lowlink.update(dict.fromkeys(component, finished))
                    yield component
                else:
                    lowlink[stack[-1][0]] = min(lowlink[stack[-1][0]], lowlink[asset])
