"""Work on whole sets of assets at once. Python's set operations are about ten times as fast as a loop over assets."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
Links = Mapping[int, Sequence[int]]  # for each asset that has any, the assets one hop away in one direction


def far_ends(links: Links, assets: Iterable[int]) -> Iterator[int]:
    """Yield the far end of each connection that leads on from these assets."""
    return chain.from_iterable(filter(None, map(links.get, assets)))


def closure(links: Links, starts: Iterable[int], within: Set[int] | None = None) -> set[int]:
    """Return the starts and all that they lead to. With `within`, only paths that stay in that set are followed."""
    reached = set(starts)
    frontier: Set[int] = reached
    while frontier:
        frontier = set(far_ends(links, frontier)) - reached
        frontier = frontier if within is None else frontier & within
        reached |= frontier
    return reached


class AssetGroups(Generic[K]):
    """Assets divided into groups by a key. It never changes, so requests can share it."""

    def __init__(self, groups: Mapping[K, frozenset[int]] | None = None) -> None:
        self.groups: Mapping[K, frozenset[int]] = groups or {}

    def replaced(self, removed: Set[int], added: Iterable[tuple[K, Iterable[int]]]) -> "AssetGroups[K]":
        """Return a copy without some assets, and then with others added. Groups that stay the same are shared."""
        additions: dict[K, set[int]] = {}
        for key, assets in added:
            additions.setdefault(key, set()).update(assets)
        groups = {key: frozenset(assets) for key, assets in additions.items() if key not in self.groups}
        for key, group in self.groups.items():
            joining = additions.get(key, set())
            leaving = (group & removed) - joining
            if members := (group - leaving) | joining if leaving or not joining <= group else group:
                groups[key] = members
        return AssetGroups(groups)

    def where(self, is_wanted: Callable[[K], object]) -> set[int]:
        """Return the assets of the wanted groups."""
        return set[int]().union(*(group for key, group in self.groups.items() if is_wanted(key)))
