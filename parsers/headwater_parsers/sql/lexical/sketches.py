"""Sum a text up in a hash of what matters to lineage, its effect, and the tables that it names."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter

from msgspec import Struct
from xxhash import xxh3_128_digest

from headwater_parsers.sql.lexical.effects import effects
from headwater_parsers.sql.lexical.literals import blank_literals, outline
from headwater_parsers.sql.lexical.tokens import QUOTED, STRIDE, Tokens, lexicon
from headwater_parsers.sql.lexical.uses import Use, Uses

_CACHED = 16_384
_LONGEST_CACHED = 200_000  # characters; it bounds what an entry can weigh
_ONE_DIGIT = bytes.maketrans(b"123456789", b"000000000")


class Sketch(Struct, frozen=True):
    """What is known of a text before it is parsed. Names are last parts, in lower case."""

    shape: bytes
    inert: bool  # certainly no lineage, and no effect on the session
    writes: bool  # not inert, and not only a change of context
    sets_context: bool
    makes: frozenset[str]  # what it creates, renames from or to, swaps or drops
    mentions: frozenset[str]  # every table that it may refer to, `makes` included
    uses: tuple[Use, ...] = ()  # in the order in which they take effect
    outline: bytes = b""  # the shape less the names in `slots`
    slots: tuple[tuple[str, str], ...] = ()  # each table's (name, text)
    pinned: frozenset[str] = frozenset()  # tables' names that also stand for something else, such as a column


def shape(sql: str, dialect: str | None) -> bytes:
    """A hash that texts share if they differ only in comments, spacing, plain values and temp tables' names."""
    return sketch(sql, dialect).shape


def sketch(sql: str, dialect: str | None) -> Sketch:
    """Reads a text word by word only if its code, or a literal that matters, was not seen lately."""
    rules = lexicon(dialect)
    parts = rules.cut(sql)
    if len(sql) > _LONGEST_CACHED:
        tokens = rules.tokens(parts)
        return _draw(tokens, blank_literals(tokens))
    kinds = "".join(parts[1::STRIDE]).encode().translate(_ONE_DIGIT)
    code = xxh3_128_digest(_bytes("\0".join(parts[::STRIDE])) + b"\0" + kinds)
    # Which literals matter depends on the code alone, so the code's hash finds the way to pick them out.
    picker = _picker(code, rules.dialect)
    read: tuple[Tokens, set[int]] | None = None
    if not picker:
        tokens = rules.tokens(parts)
        read = tokens, blank_literals(tokens)
        kept = [place + half for at, place in tokens.places.items() if at not in read[1] for half in (0, 1)]
        picker.append(itemgetter(*kept) if kept else None)
    pick = picker[0]
    drawn = _drawn(xxh3_128_digest(code + _bytes("\0".join(pick(parts)))) if pick else code, rules.dialect)
    if not drawn:
        tokens = read[0] if read else rules.tokens(parts)
        drawn.append(_draw(tokens, read[1] if read else blank_literals(tokens)))
    return drawn[0]


def joint_shape(sketches: Sequence[Sketch]) -> bytes:
    """One shape for texts that replay together, in which the temp tables made among them have no names."""
    if len(sketches) == 1:
        return sketches[0].shape
    temps = _temps([use for one in sketches for use in one.uses], frozenset().union(*(one.pinned for one in sketches)))
    return xxh3_128_digest(b"".join(_fill(one.outline, one.slots, temps) for one in sketches))


@lru_cache(maxsize=_CACHED)
def _picker(code: bytes, dialect: str | None) -> list[Callable[[list[str]], Sequence[str]] | None]:
    """A cell for the caller to fill. Keyed by a hash, the cache holds on to no text."""
    return []


@lru_cache(maxsize=_CACHED)
def _drawn(text: bytes, dialect: str | None) -> list[Sketch]:
    return []


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _draw(tokens: Tokens, blank: set[int]) -> Sketch:
    found, scan = effects(tokens), Uses(tokens, blank)
    mentions = frozenset(use.name for use in scan.found)
    places, pinned = dict(scan.places), set[str]()
    for at, key in enumerate(tokens.keys):
        name = tokens.value(at).lower() if key == QUOTED else key
        if name in mentions and at not in places:
            if tokens.key(at + 1) == "." and tokens.key(at + 3) != "." and not _is_schema(tokens, at, scan.places):
                places[at] = name  # it qualifies a column
            else:
                pinned.add(name)
    slots: dict[tuple[str, str], str] = {}
    replaced = {at: slots.setdefault((places[at], tokens.texts[at]), f"\0{len(slots)}") for at in sorted(places)}
    outlined = xxh3_128_digest(_bytes(f"{tokens.dialect}\0{outline(tokens, blank, replaced)}"))
    if "context" in found:  # the same name may mean another table afterwards
        pinned |= mentions if tokens.dialect == "snowflake" else set()
    uses = tuple(use for at, use in enumerate(scan.found) if not at or use.role != "use" or use != scan.found[at - 1])
    return Sketch(
        shape=_fill(outlined, tuple(slots), _temps(uses, frozenset(pinned))),
        inert=not found,
        writes="write" in found,
        sets_context="context" in found,
        makes=frozenset(use.name for use in uses if use.role != "use") if "write" in found else frozenset(),
        mentions=mentions,
        uses=uses,
        outline=outlined,
        slots=tuple(slots),
        pinned=frozenset(pinned),
    )


def _is_schema(tokens: Tokens, at: int, tables: dict[int, str]) -> bool:
    return at + 2 in tables or tokens.key(at + 3) == "("


def _temps(uses: Sequence[Use], pinned: frozenset[str]) -> dict[str, str]:
    """Placeholders for the names that mean a temp table wherever they stand, and so can be any other name."""
    spellings: dict[str, str] = {}
    alive: set[str] = set()
    temps: dict[str, None] = {}
    doubtful = set(pinned)
    for use in uses:
        if not use.spelling or spellings.setdefault(use.name, use.spelling) != use.spelling:
            doubtful.add(use.name)
        elif use.role in ("temp", "ensure"):
            alive.add(use.name)
            temps[use.name] = None
        elif use.role == "drop":
            alive.discard(use.name)
        elif use.role != "use" or use.name not in alive:
            doubtful.add(use.name)
    return {name: f"\1{number}" for number, name in enumerate(temps) if name not in doubtful}


def _fill(outlined: bytes, slots: Sequence[tuple[str, str]], temps: dict[str, str]) -> bytes:
    # BigQuery's quotes take in the whole path, of which only the last part is the temp table's name.
    names = (text.rpartition(".")[0] + temps[name] if name in temps else text for name, text in slots)
    return xxh3_128_digest(outlined + _bytes("\0".join(names)))
