"""Resolve a short or mistyped name to an asset or a field."""

import difflib
import re
from collections.abc import Iterable
from datetime import datetime
from itertools import product
from typing import Annotated

from msgspec import Meta, Struct

from headwater.backend.query.assets import (
    assets_by_id,
    assets_named,
    datastore_named,
    details_by_id,
)
from headwater.backend.query.past_assets import past_columns
from headwater.backend.query.search_terms import like_escape
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import load_datastores
from headwater.model.answers import LookupResult
from headwater.model.documents import Asset
from headwater.model.errors import Conflict, NotFound
from headwater_parsers.claims import Ref
from headwater_parsers.folding.paths import fold_path
from headwater_parsers.names import join_name, normalise_namespace, split_name

_MAX_CANDIDATES = 20
_MAX_SUGGESTIONS = 5
_MAX_LISTED_FIELDS = 50
_MAX_NAME_LENGTH = 200
_MAX_FIELD_PARTS = 3  # how many trailing parts of a name may be a field, since a struct's members have dots too


class LookupQuery(Struct, frozen=True):
    """A name to resolve, optionally within one namespace or datastore."""

    name: Annotated[str, Meta(min_length=1, max_length=16_384)]
    namespace: str | None = None
    datastore: str | None = None
    as_of: datetime | None = None


async def look_up(db: DbConnection, query: LookupQuery) -> LookupResult:
    """Resolve a name to one asset. Raises `Conflict` if it is ambiguous, and `NotFound` with suggestions if unknown.

    The name may be complete or only its last parts. It may have a namespace before it and a field after it.
    """
    datastore = (await datastore_named(db, query.datastore)).id if query.datastore else None
    parts = query.name.strip().split(".")
    lengths = range(len(parts), max(len(parts) - _MAX_FIELD_PARTS - 1, 0), -1)
    for find, length in product((_candidates, _folded_candidates), lengths):
        name, field = ".".join(parts[:length]), ".".join(parts[length:]).strip('"`')
        candidates = await find(db, name, query.namespace, datastore) if name else []
        if len(candidates) == 1:
            return LookupResult(candidates[0], field or None)
        if candidates:
            names = "".join(f"\n  {_qualified_name(asset)}" for asset in candidates[:_MAX_CANDIDATES])
            more = "\n  and others" if len(candidates) > _MAX_CANDIDATES else ""
            raise Conflict(
                f"{name[:_MAX_NAME_LENGTH]!r} could mean several assets; give more of its name:{names}{more}"
            )
    suggestions = await _similar_asset_names(db, query.name, datastore)
    advice = (
        "the nearest are:" + "".join(f"\n  {name}" for name in suggestions) if suggestions else "nothing is like it"
    )
    when = f" at {db.as_of.isoformat()}" if db.as_of else ""
    raise NotFound(f"no asset is named {query.name[:_MAX_NAME_LENGTH]!r}{when}; {advice}")


async def check_field(db: DbConnection, asset: int, name: str) -> bool:
    """Return whether an asset is known to have a field. Raises `NotFound` if its complete schema lacks the field.

    Without this check, a mistyped field would look like a field that nothing uses.
    """
    detail = (await details_by_id(db, [asset]))[asset]
    names = [field.name for field in detail.fields]
    if is_known_field(name, names):
        return True
    if detail.fields_complete:
        raise field_not_found(name, names)
    return False


def is_known_field(field: str, names: Iterable[str]) -> bool:
    """Return whether the field, or a struct that contains it, is among the names. Case is ignored."""
    return any(f"{field.lower()}.".startswith((f"{name.lower()}.", f"{name.lower()}[")) for name in names)


def field_not_found(name: str, names: list[str]) -> NotFound:
    """Return the error for an unknown field, which suggests similar names and lists the asset's fields."""
    suggestions = _similar_field_names(name, names)
    advice = f"the nearest are {', '.join(suggestions)}; " if suggestions else ""
    listed = ", ".join(names[:_MAX_LISTED_FIELDS]) + (" and others" if len(names) > _MAX_LISTED_FIELDS else "")
    return NotFound(f"the asset has no field {name[:_MAX_NAME_LENGTH]!r}; {advice}its fields are {listed}")


def _similar_field_names(name: str, names: Iterable[str]) -> list[str]:
    by_lower_name = {candidate.lower()[:_MAX_NAME_LENGTH]: candidate for candidate in names}
    return [
        by_lower_name[candidate]
        for candidate in difflib.get_close_matches(name.lower()[:_MAX_NAME_LENGTH], by_lower_name, _MAX_SUGGESTIONS)
    ]


def _qualified_name(asset: Asset) -> str:
    """Return a name that `look_up` accepts and that can mean only this asset."""
    return f"{asset.namespace}/{asset.name}"


async def _candidates(db: DbConnection, name: str, namespace: str | None, datastore: int | None) -> list[Asset]:
    if namespace:
        refs = [Ref(namespace, name)]
    else:
        slashes = [match.start() for match in re.finditer("/", name)][:8]
        refs = [
            Ref(name[:index], name[index + 1 :]) for index in slashes if name[:index].strip("/") and name[index + 1 :]
        ]
    for ref in refs:
        if ids := await assets_named(db, ref):
            return list((await assets_by_id(db, ids)).values())
    plain = join_name(split_name(name))
    like_pattern = f"%{like_escape(plain.lower())}%"
    possible = await queries.past.with_name_like(db, like_pattern=like_pattern[:-1]) if db.as_of else []
    rows = await queries.search.by_name_suffix(
        db,
        past=await past_columns(db, possible),
        suffix=plain,
        like_pattern=like_pattern,
        namespace=namespace and normalise_namespace(namespace),
        datastore=datastore,
        limit=_MAX_CANDIDATES + 1,
    )
    return list((await assets_by_id(db, (asset for asset, fit in rows if fit == rows[0]["fit"]))).values())


async def _folded_candidates(db: DbConnection, name: str, namespace: str | None, datastore: int | None) -> list[Asset]:
    """Find the assets that the end of a dated path is folded into. A table's name is never folded, so none is found."""
    if (folded := fold_path(name)) == name:
        return []
    folding = (await load_datastores(db)).folding
    candidates = await _candidates(db, folded, namespace, datastore)

    def stands_for_name(asset: Asset) -> bool:
        return folding.dataset(Ref(asset.namespace, asset.name.removesuffix(folded) + name)).name == asset.name

    return list(filter(stands_for_name, candidates))


async def _similar_asset_names(db: DbConnection, name: str, datastore: int | None) -> list[str]:
    """Suggest names. Postgres shortlists them by shared bigrams, which needs no extension, and difflib ranks them."""
    wanted = name.lower()[-_MAX_NAME_LENGTH:]
    bigrams = list(dict.fromkeys(wanted[index : index + 2] for index in range(len(wanted) - 1)))[-24:]
    spellings = {wanted, wanted.rpartition(".")[0] or wanted}  # the last part may be a field

    def similarity(candidate: str) -> float:
        full_name = candidate.lower()[-_MAX_NAME_LENGTH:]
        endings = [full_name, *(full_name[match.end() :] for match in re.finditer("[./]", full_name))][-4:]
        return max(
            difflib.SequenceMatcher(None, spelling, ending).ratio() for spelling in spellings for ending in endings
        )

    scores = {
        candidate: similarity(candidate)
        for candidate in await queries.search.similar_names(
            db, past=await past_columns(db), bigrams=bigrams, datastore=datastore, limit=100
        )
    }
    return sorted(
        (candidate for candidate in scores if scores[candidate] >= 0.6),
        key=lambda candidate: (-scores[candidate], candidate),
    )[:_MAX_SUGGESTIONS]
