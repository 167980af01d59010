"""The response documents about tagged fields, and the rule by which one tag stands for another."""

from datetime import datetime

from msgspec import Struct

from headwater.model.answers import AssetFieldRef
from headwater.model.documents import Asset


def tag_key(tag: str) -> str:
    """Return the part of a tag before any `=`, in lower case."""
    return tag.partition("=")[0].lower()


def tag_matches(wanted: str, tag: str) -> bool:
    """Say whether a tag is one that `wanted` stands for. `pii` stands for `PII` and for `pii=email`."""
    return wanted.lower() in (tag.lower(), tag_key(tag))


class TagCount(Struct):
    """A tag, with how widely it was given. Inherited tags are not counted."""

    tag: str
    fields: int
    assets: int


class TaggedField(Struct):
    """A field, or a member of one, that has a tag or inherits it."""

    asset: Asset
    name: str
    tags: list[str]  # those of its own and inherited tags that were asked about
    inherited: bool  # false if a source or a person gave the field one of `tags`
    distance: int  # how many field connections lie between it and the nearest field that was given one
    path: list[AssetFieldRef]  # from that field to this one; a long path has its middle cut out
    stale: bool  # every path is stale


class PossibleHolder(Struct):
    """An asset that may hold a tagged value in some unknown field, because field lineage is lacking on the way."""

    asset: Asset
    tags: list[str]
    path: list[AssetFieldRef]  # from a field that was given the tag; `field` is null from where lineage is lacking


class StoppedTag(Struct):
    """A field that a tag reaches, and at which a person has stopped it."""

    asset: Asset
    name: str
    tag: str
    reason: str
    stopped_by: str
    # When the field's formula last changed, if that was after the stop was made. The reason may then no longer hold.
    formula_changed_at: datetime | None


class TaggedFields(Struct):
    """One page of the fields that hold tagged values, nearest to the tag's origin first."""

    items: list[TaggedField]
    next: str | None
    total: int  # how many fields there are on all pages
    possible: list[PossibleHolder]  # nearest first; this and `stops` are only on the first page
    stops: list[StoppedTag]
    assets: list[Asset]  # the assets that the paths refer to
    truncated: bool  # a limit was reached, so there are more fields, possible holders or stops than are listed
    incomplete: str | None = None  # why the graph is incomplete, so that the list may be too; null if it is whole
