"""Say which members of a struct or a JSON value flow where, and chain such paths from one step to the next.

A member is named by its keys, joined with dots, and "" is the whole value. An index is no part of a name, so
`items.price` is the price of every item. Names are compared without regard to case.

    payload.customer AS who, and then who.city AS city   ->   payload's `customer.city` feeds city
"""

import re
from collections.abc import Collection, Iterable

from msgspec import Struct

# As a last key, this stands for the number of an array's elements, which no change to one of their members alters.
ELEMENTS = "[]"
# A key that does not look like a name, such as an email address, is data. It must not be stored as a member's name.
_KEY = re.compile(r"(?!.*\d{6})[^\W\d][\w$ -]{0,99}|[$@]\w{1,99}")
_INDEX = re.compile(r"\[[\d*]*\](?=[.\[])|\.\d+(?=\.)")
_MAX_KEYS = 10
_MAX_PATHS = 200


class MemberPath(Struct, frozen=True, order=True, gc=False):
    """A member of an upstream field, and the member of a downstream field that it feeds. "" is the whole field."""

    upstream: str = ""
    downstream: str = ""
    copied: bool = False  # the value keeps its members, so each of them feeds only its own copy


COPIED, COMPUTED = MemberPath(copied=True), MemberPath()


def taken_member(keys: Iterable[str | None]) -> MemberPath:
    """Return the path that reads the member with these keys. It stops at a key that is None, which is any key."""
    known: list[str] = []
    for key in (part for dotted in keys for part in (dotted.split(".") if dotted else [None])):
        if key is None or not (key.isdigit() or _KEY.fullmatch(key)):
            return MemberPath(".".join(known))
        known += [] if key.isdigit() else [key]
    return MemberPath(".".join(known), copied=True)


def placed_member(key: str | None) -> MemberPath:
    """Return the path that makes a value the member with this key. A value with no known key may be any member."""
    taken = taken_member([key])
    return MemberPath(downstream=taken.upstream, copied=taken.copied and bool(taken.upstream))


def member_name(field: str, member: str) -> str:
    """Return the dotted name of a member, such as `payload.price`."""
    return f"{field}.{member}" if field and member else field or member


def shown_name(field: str, member: str) -> str:
    """Return the name of a member for people to read, in which the elements of `items` are `items[]`."""
    return member_name(field, member).replace(f".{ELEMENTS}", ELEMENTS)


def without_indexes(name: str) -> str:
    """Return the name of a member as paths spell it: `items[0].price` and `items.0.price` are `items.price`."""
    return _INDEX.sub("", name)


def member_within(name: str, parent: str) -> str | None:
    """Return what follows `parent` in a dotted name, which is "" if they are the same, or None if it is outside."""
    if not parent:
        return name
    if name[: len(parent)].lower() != parent.lower() or name[len(parent) : len(parent) + 1] not in ("", "."):
        return None
    return name[len(parent) + 1 :]


def chain(first: MemberPath, second: MemberPath) -> MemberPath | None:
    """Return the path of two steps together, or None if the second reads no member that the first writes."""
    upstream, downstream, copied = first.upstream, second.downstream, first.copied and second.copied
    if (rest := member_within(second.upstream, first.downstream)) is not None:
        upstream = member_name(upstream, rest) if first.copied else upstream
    elif (rest := member_within(first.downstream, second.upstream)) is not None:
        downstream = member_name(downstream, rest) if second.copied else downstream
    else:
        return None
    if upstream.count(".") >= _MAX_KEYS or downstream.count(".") >= _MAX_KEYS:  # a cycle could deepen it for ever
        return MemberPath(_first_keys(upstream, _MAX_KEYS), _first_keys(downstream, _MAX_KEYS))
    return MemberPath(upstream, downstream, copied) if upstream or downstream or copied else COMPUTED


def chain_all(firsts: Iterable[MemberPath], seconds: Collection[MemberPath]) -> frozenset[MemberPath]:
    """Return every path that leads through one of `firsts` and then through one of `seconds`."""
    return bounded(path for first in firsts for second in seconds if (path := chain(first, second)))


def bounded(paths: Iterable[MemberPath]) -> frozenset[MemberPath]:
    """Return the paths as a set. If there are too many, they give way to fewer paths between their parents."""
    found = frozenset(paths)
    for keys in (2, 1, 0):
        if len(found) > _MAX_PATHS:
            found = frozenset(MemberPath(_first_keys(p.upstream, keys), _first_keys(p.downstream, keys)) for p in found)
    return found


def paths_or_whole(paths: Collection[MemberPath], subtype: str | None) -> Collection[MemberPath]:
    """Return a field connection's paths. One that lists none takes the whole field, and copies it if it is IDENTITY."""
    return paths or ((COPIED,) if subtype == "IDENTITY" else (COMPUTED,))


def listed_paths(paths: Iterable[MemberPath], subtype: str | None) -> tuple[MemberPath, ...]:
    """Return the paths for a field connection to list, which are none if its subtype already says as much."""
    found = set(paths)
    if COMPUTED in found:
        found.discard(COPIED)
    return () if found == {*paths_or_whole((), subtype)} else tuple(sorted(found))


def moves_members(paths: Iterable[MemberPath]) -> bool:
    """Return whether a field that is computed from itself takes a value from one of its members to another."""
    return any(path.upstream and member_within(path.downstream, path.upstream) is None for path in paths)


def follow_path(name: str, near: str, far: str, path: MemberPath, *, downstream: bool) -> str | None:
    """Return the field or member that `name` leads to across one path, or None if the path does not carry it.

    The path belongs to a connection between the field `near`, on the side of `name`, and the field `far`.
    """
    if name == near and not (path.upstream or path.downstream):  # The path connects whole fields, as nearly all do.
        return far
    near_member, far_member = (path.upstream, path.downstream) if downstream else (path.downstream, path.upstream)
    read, written = member_name(near, near_member), member_name(far, far_member)
    if (rest := member_within(name, read)) is None:
        return None if member_within(read, name) is None else written
    return member_name(far, _first_keys(member_name(far_member, rest), _MAX_KEYS)) if path.copied else written


def _first_keys(member: str, count: int) -> str:
    return ".".join(member.split(".")[:count])
