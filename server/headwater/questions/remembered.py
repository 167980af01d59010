"""Keep what is worked out from much of the graph while the graph keeps its shape, as it does through repeats."""

from collections.abc import Awaitable, Callable, Hashable
from datetime import datetime
from typing import Any, TypeVar

from headwater.recent import Recent
from headwater.store.database import Link

T = TypeVar("T")

_LEAST_WEIGHT = 500
_kept: Recent[Hashable, Any] = Recent(600_000)  # in assets and connections


async def remembered(
    link: Link, key: Hashable, as_of: datetime | None, work: Callable[[], Awaitable[T]], size: Callable[[T], int]
) -> T:
    """The result is shared, so it must not be changed. It must hold no dates, and so the past is never kept."""
    if as_of:
        return await work()
    key = await link.value("answers.shape"), key
    found: T | None = _kept.get(key)
    if found is None:
        found = await work()
        _kept.put(key, found, max(size(found), _LEAST_WEIGHT))
    return found
