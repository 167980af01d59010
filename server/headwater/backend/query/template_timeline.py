"""Pick, from all the templates that have written a table, the few that can decide whether some evidence is stale.

A job that reads a new table in every run has a template for each run. Comparing each with all the others would take
quadratic time, but only the work around the evidence's own life, and the latest work, can change the answer.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from datetime import datetime

from headwater.backend.store.database import Row

# With more templates than this in an unfinished cycle, a proof can be missed until the cycle ends. None is invented.
_MARGIN = 10


class TemplateTimeline:
    """Some confirmed templates, in order of their last completed runs."""

    def __init__(self, templates: Iterable[Row]) -> None:
        rows = sorted(templates, key=lambda row: (row["effective_at"], row["first_seen"], row["id"]))
        self._ids: list[int] = [row["id"] for row in rows]
        self._times: list[datetime] = [row["effective_at"] for row in rows]
        starts = (bisect_left(self._times, row["first_seen"]) for row in rows)
        self._long_lived = [self._ids[end] for end, start in enumerate(starts) if end - start >= _MARGIN]

    def around(self, first_seen: datetime, last_seen: datetime) -> set[int]:
        """Return every template that may have run in a period, the nearest on either side of it, and the latest."""
        start, end = bisect_left(self._times, first_seen), bisect_right(self._times, last_seen)
        return {*self._long_lived, *self._ids[max(0, start - _MARGIN) : end + _MARGIN], *self._ids[-_MARGIN:]}
