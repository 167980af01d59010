"""Let the event loop answer requests while a long loop runs."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

T = TypeVar("T")
_MIN_SLICE_SECONDS, _MAX_SLICE_SECONDS = 0.001, 0.02
_TURNS = 3  # Data that arrives takes this many turns of the event loop to reach the task that waits for it.


async def cooperative_iter(items: Iterable[T]) -> AsyncIterator[T]:
    """Yield the items, and let other tasks run every millisecond. If those take longer, the loop gets as long again."""
    slice_ends = time.monotonic() + _MIN_SLICE_SECONDS
    for item in items:
        yield item
        if (paused_at := time.monotonic()) > slice_ends:
            for _ in range(_TURNS):
                await asyncio.sleep(0)
            now = time.monotonic()
            slice_ends = now + min(max(now - paused_at, _MIN_SLICE_SECONDS), _MAX_SLICE_SECONDS)
