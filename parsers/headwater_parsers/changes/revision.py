"""One side of a comparison: the tables that some SQL defines, each under its production name."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec import Struct

from headwater_parsers.claims import Ref
from headwater_parsers.names import folded


class Definition(Struct, frozen=True, kw_only=True):
    ref: Ref  # its production name, which both revisions share
    type: str = "table"
    sql: str | None = None  # a SELECT
    inputs: tuple[Ref, ...] = ()  # by their keys
    literal_inputs: tuple[Ref, ...] = ()  # those that it names outright, and so does not follow when they move
    columns: tuple[str, ...] | None = None  # all of them, where they are known without SQL
    checksum: str = ""  # of whatever else decides its rows
    unseen_names: frozenset[str] = frozenset()  # words of SQL that it also runs, and that is not at hand
    moved_to: str | None = None  # the name that it will have instead of `ref`
    obstacle: str | None = None  # why it cannot be compared
    is_source: bool = False
    is_exposure: bool = False
    tier: int | None = None
    owners: tuple[str, ...] = ()

    @property
    def key(self) -> Ref:
        return folded(self.ref)


class Revision(Struct, frozen=True):
    definitions: Mapping[Ref, Definition]  # by key
    dialect: str | None
    spellings: Mapping[Ref, Ref] = {}  # from a name in this revision's SQL, folded, to its key

    def key_of(self, ref: Ref) -> Ref:
        return self.spellings.get(name := folded(ref), name)

    def inputs_of(self, key: Ref) -> tuple[Ref, ...]:
        return found.inputs if (found := self.definitions.get(key)) else ()

    def in_order(self) -> list[Definition]:
        ordered = inputs_first(self.definitions, self.inputs_of)
        return [self.definitions[key] for key in ordered if key in self.definitions]


def inputs_first(starts: Iterable[Ref], inputs_of: Callable[[Ref], Iterable[Ref]]) -> Iterator[Ref]:
    """These and all that they are made from, each after its inputs. Any depth is safe, and so is a cycle."""
    seen: set[Ref] = set()
    path: list[tuple[Ref | None, Iterator[Ref]]] = [(None, iter(starts))]
    while path:
        current, remaining = path[-1]
        if (following := next(remaining, None)) is None:
            path.pop()
            if current:
                yield current
        elif following not in seen:
            seen.add(following)
            path.append((following, iter(inputs_of(following))))
