"""Find the tables that a change would give a tagged value, and that hold no value with that tag today."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from headwater.check.production import ProductionAsset, ProductionClient, ProductionField, ProductionTaggedField
from headwater.check.verdict import TaggedValue, Verdict
from headwater.client import ServerError
from headwater.model.tags import tag_matches
from headwater.model.value_flows import value_paths
from headwater_parsers.changes.comparison import Unchecked
from headwater_parsers.claims import Flow, Ref
from headwater_parsers.member_paths import follow_path, member_within
from headwater_parsers.names import fold_ref

_MAX_FIELDS_PER_TABLE = 5000  # a cycle through a struct could otherwise make ever more members
_Value = tuple[Ref, str, str, str]  # a table's key, a tag, the field that holds it, and where it comes from


class _TableTags(NamedTuple):
    """A table's tags in production."""

    held: list[ProductionTaggedField]  # its own and those that it inherits
    fields: list[ProductionField]  # those whose stops hold

    def holds(self, tag: str) -> bool:
        return any(tag.lower() == other.lower() for field in self.held for other in field.tags)

    def stops(self, name: str, tag: str) -> bool:
        around = (field for field in self.fields if member_within(name, field.name) is not None)
        return any(tag_matches(stopped, tag) for field in around for stopped in field.stopped_tags)


def add_tagged_values(
    verdict: Verdict, flows: Sequence[Flow], redefined: Collection[Ref], production: ProductionClient
) -> None:
    """Add the tagged values that these flows of a pull request bring into tables, there or further downstream.

    `redefined` are the keys of the tables whose flows in production the pull request replaces.
    """
    try:
        if flows and production.has_tags():
            verdict.tagged = _TagFollower(flows, redefined, production, verdict).new_values()
    except ServerError as error:
        verdict.unchecked.append(Unchecked("tagged values", error.detail))


class _TagFollower:
    def __init__(
        self,
        flows: Iterable[Flow],
        redefined: Collection[Ref],
        production: ProductionClient,
        verdict: Verdict,
    ) -> None:
        self._production, self._unchecked, self._tables = production, verdict.unchecked, dict[Ref, _TableTags]()
        self._redefined = set(map(self._key, redefined))
        self._recomputed = {(self._key(one.table), column) for one in verdict.changes for column in one.changed}
        self._flows: dict[Ref, list[Flow]] = {}
        for flow in flows:
            self._flows.setdefault(self._key(flow.upstream), []).append(flow)
        # By table and tag: each field that will hold it, with the tagged field in production that it comes from.
        self._reached: dict[tuple[Ref, str], dict[str, str]] = {}
        self._refs: dict[Ref, Ref] = {}

    def new_values(self) -> list[TaggedValue]:
        pending = [value for key in self._flows for value in self._held_today(key)]
        while pending:
            for table, tag, name, origin in pending:  # it grows meanwhile
                pending += (new for new in self._cross(table, tag, name, origin) if self._add(*new))
            pending = [new for new in self._fed_in_production(pending) if self._add(*new) and new[0] in self._flows]
        return sorted(map(self._describe, filter(self._is_new, self._reached)), key=lambda v: (v.tag, v.asset))

    def _key(self, ref: Ref) -> Ref:
        return self._production.state(ref).key

    def _tags_of(self, key: Ref) -> _TableTags:
        if key not in self._tables:
            asset = self._production.asset(key)
            held, fields = self._production.field_tags(asset) if asset and not asset.missing else ([], [])
            # Someone judged a stopped field safe as it was computed then, so a new formula needs a new judgement.
            unchanged = [f for f in fields if (key, f.name.lower().partition(".")[0]) not in self._recomputed]
            self._tables[key] = _TableTags(held, unchanged)
        return self._tables[key]

    def _held_today(self, key: Ref) -> Iterator[_Value]:
        asset = self._production.asset(key)
        for field in self._tags_of(key).held:
            if asset and not (field.inherited and key in self._redefined):
                yield from ((key, tag, field.name, f"{asset.name}.{field.name}") for tag in field.tags)

    def _cross(self, table: Ref, tag: str, name: str, origin: str) -> Iterator[_Value]:
        for flow in self._flows.get(table, ()):
            self._refs[key := self._key(flow.downstream)] = flow.downstream
            for field in flow.fields:
                for path in value_paths(field, flow.fields):
                    if found := follow_path(name, field.upstream, field.downstream or "", path, downstream=True):
                        yield key, tag, found, origin

    def _fed_in_production(self, values: Iterable[_Value]) -> Iterator[_Value]:
        """Follow the fields that newly hold a tag through the SQL that the pull request leaves alone."""
        for key, tag in dict.fromkeys(value[:2] for value in values):
            asset, names = self._production.asset(key), self._reached.get((key, tag), {})
            known = {(field.name.lower(), other) for field in self._tags_of(key).held for other in field.tags}
            if asset and (new := [name for name in names if (name, tag) not in known]):
                yield from ((table, tag, name, names[new[0]]) for table, name in self._readers(asset, new, tag))

    def _readers(self, asset: ProductionAsset, fields: Sequence[str], tag: str) -> Iterator[tuple[Ref, str]]:
        impact = self._production.impact(asset, fields, values=True)
        if impact.truncated:
            self._unchecked.append(Unchecked(asset.name, "its tagged values reach more assets than one answer holds"))
        items = {item.asset.id: item for item in impact.items if item.certain and not item.stale}
        passed = {asset.id}
        while reached := {h.downstream for h in impact.hops if h.upstream in passed} & (items.keys() - passed):
            for item in (items.pop(id_) for id_ in sorted(reached)):
                key = fold_ref(item.asset.ref)
                names = [name for name in item.fields if not self._tags_of(key).stops(name, tag)]
                if names and key not in self._redefined:
                    passed.add(item.asset.id)
                    yield from ((key, name) for name in names)

    def _add(self, table: Ref, tag: str, name: str, origin: str) -> bool:
        known = self._reached.get((table, tag), {})
        if name.lower() in known or len(known) >= _MAX_FIELDS_PER_TABLE or self._tags_of(table).stops(name, tag):
            return False
        self._reached.setdefault((table, tag), {})[name.lower()] = origin
        return True

    def _is_new(self, reached: tuple[Ref, str]) -> bool:
        return not self._tags_of(reached[0]).holds(reached[1])

    def _describe(self, reached: tuple[Ref, str]) -> TaggedValue:
        (key, tag), fields, asset = reached, self._reached[reached], self._production.asset(reached[0])
        return TaggedValue(
            asset=asset.ref if asset else self._refs[key],
            tag=tag,
            fields=tuple(fields),
            origins=tuple(dict.fromkeys(fields.values())),
            owners=asset.owners if asset else (),
        )
