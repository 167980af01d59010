"""The response documents of the search over assets, fields, jobs, datastores and tags."""

from typing import Literal

from msgspec import Struct

from headwater.model.documents import Asset, JobName

SearchKind = Literal["asset", "field", "job", "datastore", "tag"]


class SearchResult(Struct):
    """One thing that a search found."""

    kind: SearchKind
    name: str  # a field's name does not include its asset's
    asset: Asset | None = None  # for an asset or a field
    job: JobName | None = None
    namespaces: tuple[str, ...] = ()  # for a datastore


class SearchResults(Struct):
    """The best matches of a search, best first."""

    results: list[SearchResult]
    more: list[SearchKind]  # the kinds that have further matches
    corrected: str | None  # what was searched for in place of a text that has a typo and found nothing
