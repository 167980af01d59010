"""A query's result as digests: one for what each column computes, and one for which rows there are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import xxhash

from headwater_parsers.claims import Ref

Lost = tuple[Ref, str]  # a table, and a column that the change takes from it


def digest(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(repr(parts).encode(errors="replace"))


@dataclass(frozen=True)
class Outline:
    """Equal digests mean equal values. Unequal ones may still be two ways of writing the same. Names are lower case."""

    columns: Sequence[tuple[str, str]]  # name and digest
    rows: str
    rest: tuple[str, ...] = ()  # each table or function whose further, unknown columns it also has
    without: frozenset[str] = frozenset()  # names that are not among those
    # The columns that it had before the change, with what each was, so that a query which still names one is found.
    lost: Mapping[str, tuple[Lost, str]] = field(default_factory=dict)
    tables: frozenset[Ref] = frozenset()

    @cached_property
    def by_name(self) -> dict[str, str]:
        return dict(reversed(self.columns))

    @property
    def whole(self) -> str:
        return digest(list(self.columns), self.rows, self.rest, sorted(self.without))

    def get(self, name: str) -> str | None:
        if name in self.by_name or not self.rest or name in self.without:
            return self.by_name.get(name)
        return digest(self.rest[0] if len(self.rest) == 1 else self.rest, name)

    def named(self, names: Sequence[str]) -> "Outline":
        """With new names for its first columns."""
        if not names:
            return self
        if self.rest or len(names) > len(self.columns):
            return replace(self, columns=[(name, digest(self.whole, at)) for at, name in enumerate(names)])
        first = [(name, value) for name, (_, value) in zip(names, self.columns, strict=False)]
        return replace(self, columns=[*first, *self.columns[len(names) :]])

    def again(self, occurrence: int) -> "Outline":
        """The same table on another side of a join, where its columns have other values."""
        return replace(
            self,
            columns=[(name, digest(occurrence, value)) for name, value in self.columns],
            rest=tuple(digest(occurrence, one) for one in self.rest),
            lost={name: (origin, digest(occurrence, value)) for name, (origin, value) in self.lost.items()},
        )


def table_outline(
    key: Ref, columns: Sequence[str], complete: bool, former: Mapping[str, str], lost: Sequence[str]
) -> Outline:
    """A renamed column keeps the digest of its `former` name, so a reader that follows the rename is unchanged."""
    own = digest(key)
    return Outline(
        [(name, digest(own, former.get(name, name))) for name in columns],
        own,
        () if complete else (own,),
        lost={name: ((key, name), digest(own, name)) for name in lost},
        tables=frozenset([key]),
    )
