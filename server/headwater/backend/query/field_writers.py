"""Index the templates with which one writer has filled one field, to find those that came after a given one."""

from collections.abc import Container, Mapping, Set
from functools import cached_property

from headwater.backend.query.template_timeline import TemplateTimeline
from headwater.backend.store.database import Row


class FieldWriters:
    """Some confirmed templates, each with the assets from which it fills the field."""

    def __init__(self, upstreams: Mapping[int, Set[int]], templates: Mapping[int, Row]) -> None:
        self._upstreams, self._templates = upstreams, templates
        # Both list the latest template first. The asset with the highest id is the newest, so few templates share it.
        self._by_upstream: dict[int, list[int]] = {}
        self._by_highest_upstream: dict[int, list[int]] = {}
        for template in sorted(upstreams, key=lambda template: templates[template]["effective_at"], reverse=True):
            for upstream in upstreams[template]:
                self._by_upstream.setdefault(upstream, []).append(template)
            if upstreams[template]:
                self._by_highest_upstream.setdefault(max(upstreams[template]), []).append(template)

    def has_later_version(self, template: Row, peers: Container[int]) -> bool:
        """Say whether a later template that is not one of `peers` is the same load."""
        if not (own := self._upstreams.get(template["id"])):
            return False
        with_fewer = (self._by_highest_upstream.get(upstream, ()) for upstream in own)
        for candidates in (self._by_upstream[max(own)], *with_fewer):
            for other in candidates:
                if self._templates[other]["effective_at"] <= template["effective_at"]:
                    break
                if other not in peers and is_same_load(self._upstreams[other], own):
                    return True
        return False

    def later_loads(self, template: Row, peers: Container[int], table: int) -> list[int]:
        """Return the later templates that are not `peers`, and that fill the field from outside its own `table`."""
        time = template["effective_at"]
        later = (other for other in self._timeline.around(time, time) if self._templates[other]["effective_at"] > time)
        return sorted(other for other in later if other not in peers and self._upstreams[other] != {table})

    @cached_property
    def _timeline(self) -> TemplateTimeline:
        return TemplateTimeline(map(self._templates.__getitem__, self._upstreams))


def is_same_load(first: Set[object], second: Set[object]) -> bool:
    """Say whether two statements fill a field from the same tables, apart from a join that one of them adds."""
    return bool(first and second) and (first <= second or second <= first)
