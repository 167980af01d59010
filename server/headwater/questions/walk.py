"""The one walk over the graph: breadth first, by table or by field, and safe in cycles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from headwater.problems import NotFound
from headwater.questions.assets import assets_by_id, details_by_id
from headwater.questions.connections import Lens, Pair, connections_of
from headwater.questions.documents import Connection, FieldConnection, Graph, SourceType
from headwater.store.database import Link

Direction = Literal["upstream", "downstream"]
Followed = frozenset[str] | None  # fields in lower case, or None for all of them


class GraphQuery(Struct, frozen=True):
    direction: Literal["both", "upstream", "downstream"] = "both"
    depth: Annotated[int, Meta(ge=0)] = 1
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 1000
    field: str | None = None
    fields: bool = False
    source: SourceType | None = None
    as_of: datetime | None = None


@dataclass
class Walk:
    """What has been reached from one asset, in one direction."""

    direction: Direction
    reached: dict[int, Followed]
    frontier: dict[int, Followed]  # what the last step reached that was new
    pairs: dict[Pair, None] = field(default_factory=dict)
    # When it follows fields: each connection that it crossed, and the field connections by which.
    crossed: dict[Pair, tuple[Connection, list[FieldConnection]]] = field(default_factory=dict)

    async def step(self, link: Link, lens: Lens, seen: dict[int, None], limit: int, *, by_field: bool) -> bool:
        """Go one hop further, adding to `seen`. Says whether the limit on its size kept something out."""
        near, far = (0, 1) if self.direction == "downstream" else (1, 0)
        rows = await link.among(f"graph.{self.direction}", self.frontier, lens.as_of, lens.source)
        pairs = sorted((up, down) for up, down in rows)
        connections = await connections_of(link, pairs, lens, fields=True) if by_field else {}
        frontier: dict[int, Followed] = {}
        cut = False
        for pair in pairs:
            lit, onward = self._across(connections[pair], self.frontier[pair[near]]) if by_field else ([], None)
            if onward is not None and not onward:
                continue
            asset = pair[far]
            if asset not in seen and len(seen) >= limit:
                cut = True
                continue
            seen[asset] = self.pairs[pair] = None
            if by_field:
                held = self.crossed.setdefault(pair, (connections[pair], []))[1]
                held += [one for one in lit if one not in held]
            before = self.reached.get(asset, frozenset())
            if before is not None and (onward is None or onward - before):
                self.reached[asset] = frontier[asset] = None if onward is None else before | onward
        self.frontier = frontier
        return cut

    def _across(self, connection: Connection, followed: Followed) -> tuple[list[FieldConnection], Followed]:
        """Where field lineage is lacking, or a field affects the whole table, all fields are followed from there on."""
        if not connection.fields:
            return [], None
        if self.direction == "upstream":
            lit = [f for f in connection.fields if followed is None or (f.downstream or "").lower() in followed]
            return lit, frozenset(f.upstream.lower() for f in lit)
        lit = [f for f in connection.fields if followed is None or f.upstream.lower() in followed]
        names = [f.downstream for f in lit]
        return lit, None if None in names else frozenset(name.lower() for name in names if name)


async def walk(
    link: Link,
    start: int,
    directions: Sequence[Direction],
    lens: Lens,
    depth: int,
    limit: int,
    field: str | None = None,
) -> tuple[list[int], list[Walk], bool]:
    """The assets, nearest first; each direction's walk; and whether `limit` cut it. Directions advance in turn."""
    followed = frozenset({field.lower()}) if field else None
    walks = [Walk(direction, {start: followed}, {start: followed}) for direction in directions]
    seen = {start: None}
    truncated = False
    while depth and any(one.frontier for one in walks):
        depth -= 1
        for one in walks:
            truncated |= await one.step(link, lens, seen, limit, by_field=bool(field))
    return list(seen), walks, truncated


async def graph_around(link: Link, start: int, query: GraphQuery) -> Graph:
    lens = Lens(query.as_of, query.source)
    directions: Sequence[Direction] = ("upstream", "downstream") if query.direction == "both" else (query.direction,)
    ids, walks, truncated = await walk(link, start, directions, lens, query.depth, query.limit, query.field)
    if query.field:
        connections = _lit(walks)
        if not any(connection.fields for connection in connections):
            await check_field(link, start, query.field)
    else:
        pairs = [pair for one in walks for pair in one.pairs]
        connections = list((await connections_of(link, pairs, lens, fields=query.fields)).values())
    return Graph(list((await assets_by_id(link, ids)).values()), connections, truncated)


async def check_field(link: Link, asset: int, name: str) -> None:
    """A mistyped field must not pass for one that nothing uses."""
    detail = (await details_by_id(link, [asset]))[asset]
    if detail.fields_complete and name.lower() not in {known.name.lower() for known in detail.fields}:
        names = ", ".join(known.name for known in detail.fields[:50])
        raise NotFound(f"the asset has no field {name[:200]!r}; its fields are {names}")


def _lit(walks: Iterable[Walk]) -> list[Connection]:
    """Each connection that was crossed, with only the field connections that were followed."""
    lit: dict[Pair, tuple[Connection, list[FieldConnection]]] = {}
    for one in walks:
        for pair, (connection, fields) in one.crossed.items():
            held = lit.setdefault(pair, (connection, []))[1]
            held += [followed for followed in fields if followed not in held]
    return [replace(connection, fields=fields) for connection, fields in lit.values()]
