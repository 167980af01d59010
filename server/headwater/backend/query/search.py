"""Search the names of assets, fields, jobs, datastores and tags."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, NamedTuple, get_args

from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from headwater.backend.query.assets import AssetQuery, details_by_id, list_assets
from headwater.backend.query.cache import cached_per_revision
from headwater.backend.query.job_nodes import job_nodes
from headwater.backend.query.search_terms import Fit, SearchTerms
from headwater.backend.query.spelling import corrected
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_datastores
from headwater.model.answers import AssetMatch
from headwater.model.documents import Asset, JobName, Page
from headwater.model.search import SearchKind, SearchResult, SearchResults
from headwater_parsers.folding.paths import fold_path

_MAX_LISTED_FIELDS = 50
_KIND_ORDER: tuple[SearchKind, ...] = ("datastore", "asset", "job", "tag", "field")  # among equally good matches


class SearchQuery(Struct, frozen=True):
    q: str
    limit: Annotated[int, Meta(ge=1, le=100)] = 10
    as_of: datetime | None = None  # datastores and tags are always those of the present


class _Candidate(NamedTuple):
    fit: Fit
    result: SearchResult


async def search_assets(db: DbConnection, query: AssetQuery) -> Page[AssetMatch]:
    """List assets, and after a search add to each the fields that match, best first."""
    page, terms = await _find_assets(db, query)
    spelling = await corrected(db, terms) if query.typos and not page.items else None
    if spelling:
        page, terms = await _find_assets(db, replace(query, q=spelling))
    matches = [AssetMatch(*astuple(asset)) for asset in page.items]
    if terms.words:
        fields = await _matching_fields(db, page.items, terms)
        for match in matches:
            match.matching_fields = fields[match.id][:_MAX_LISTED_FIELDS]
            match.corrected = spelling or match.corrected
    return Page(matches, page.next)


async def search_everything(db: DbConnection, query: SearchQuery) -> SearchResults:
    """Return the best matches of every kind. If nothing matches, a typo is corrected."""
    if not (terms := SearchTerms(query.q)).words:
        return SearchResults([], [], None)
    tags = await cached_per_revision(db, "tag names", lambda: queries.search.tag_names(db), len)
    datastores = (await load_datastores(db)).by_name
    named = [SearchResult("datastore", name, namespaces=datastores[name].namespaces) for name in sorted(datastores)]
    named += (SearchResult("tag", tag) for tag in tags)
    found, spelling = await _candidates(db, terms, named, query.limit), None
    if not found:
        spelling = await corrected(db, terms, in_jobs=True, other_names=[one.name.lower() for one in named])
        found = await _candidates(db, SearchTerms(spelling), named, query.limit) if spelling else []
    found.sort(key=lambda one: (one.fit, _KIND_ORDER.index(one.result.kind)))
    results = _best([one.result for one in found], query.limit)
    left_out = Counter(one.result.kind for one in found) - Counter(result.kind for result in results)
    return SearchResults(
        results, [kind for kind in get_args(SearchKind) if left_out[kind]], spelling if results else None
    )


def _best(ranked: list[SearchResult], limit: int) -> list[SearchResult]:
    """Keep the first results, but let one kind have over half of the places only if the others do not need them.

    Otherwise a field that thousands of tables have would hide the one table whose name starts with it.
    """
    counts: Counter[SearchKind] = Counter()
    is_surplus = []
    for result in ranked:
        is_surplus.append(2 * counts[result.kind] >= limit)
        counts[result.kind] += 1
    kept = sorted(range(len(ranked)), key=is_surplus.__getitem__)[:limit]
    return [ranked[index] for index in sorted(kept)]


async def _candidates(db: DbConnection, terms: SearchTerms, named: list[SearchResult], limit: int) -> list[_Candidate]:
    """Return more than `limit` matches of each kind that has so many, each kind in its own order of importance."""
    query = AssetQuery(q=terms.text, limit=limit + 1)
    by_name, asset_terms = await _find_assets(db, query, in_fields=False)
    found = [
        # An asset may have been found by another of its names.
        _Candidate(
            Fit.WORDS if (fit := asset_terms.fit_of_name(a.name)) is None else fit, SearchResult("asset", a.name, a)
        )
        for a in by_name.items
    ]
    # The assets that match by name may come first in this list, and must not use up its places.
    holders = (await list_assets(db, replace(query, limit=2 * (limit + 1)))).items
    found += _field_candidates(holders, await _matching_fields(db, holders, terms), terms)
    others = [*named, *(SearchResult("job", job.name, job=job) for job in await _find_jobs(db, terms, limit + 1))]
    return found + [_Candidate(fit, one) for one in others if (fit := terms.fit_of_name(one.name)) is not None]


def _field_candidates(assets: list[Asset], fields: dict[str, list[str]], terms: SearchTerms) -> Iterator[_Candidate]:
    for asset in assets:
        for field in fields[asset.id]:
            fit = terms.field_order(asset.name, field)[0]
            if all(piece in f"{asset.name}.{field}".lower() for piece in terms.pieces):
                yield _Candidate(fit, SearchResult("field", field, asset))


async def _find_jobs(db: DbConnection, terms: SearchTerms, limit: int) -> list[JobName]:
    rows = await queries.jobs.list_page(db, words=terms.words, limit=limit)
    declared = await job_nodes(db, await queries.jobs.without_runs(db, words=terms.words, limit=limit), with_runs=False)
    return [
        *(JobName(row["key"].hex(), row["namespace"], row["name"]) for row in rows),
        *(JobName(node.id, node.namespace, node.name) for node in declared.values()),
    ]


async def _find_assets(
    db: DbConnection, query: AssetQuery, *, in_fields: bool = True
) -> tuple[Page[Asset], SearchTerms]:
    """Return assets and the terms that found them. If a dated path finds nothing, its folded name is tried."""
    page = await list_assets(db, query, in_fields=in_fields)
    if query.q and not page.items and (folded := fold_path(query.q)) not in (query.q, "/"):
        other = await list_assets(db, replace(query, q=folded), in_fields=in_fields)
        if other.items:
            return other, SearchTerms(folded)
    return page, SearchTerms(query.q or "")


async def _matching_fields(db: DbConnection, assets: list[Asset], terms: SearchTerms) -> dict[str, list[str]]:
    details = await details_by_id(db, (int(asset.id) for asset in assets))

    def fields_of(asset: Asset) -> list[str]:
        names = (field.name for field in details[int(asset.id)].fields)
        matching = (name for name in names if terms.fit_of_field(asset.name, name) is not None)
        return sorted(matching, key=lambda name: terms.field_order(asset.name, name))

    return {asset.id: fields_of(asset) for asset in assets}
