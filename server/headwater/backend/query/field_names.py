"""Give the names of assets' fields, which an answer about thousands of assets needs without their other details."""

from collections.abc import Iterable, Mapping
from functools import partial

from msgspec import Struct

from headwater.backend.query.assets import details_by_id
from headwater.backend.query.cache import cached_per_asset
from headwater.backend.store.database import DbConnection


class FieldNames(Struct, frozen=True, gc=False):
    """The fields of one asset, in the order of its schema."""

    names: tuple[str, ...] = ()
    folded: tuple[str, ...] = ()  # the same names in lower case
    expressions: Mapping[str, str] = {}  # the formulas of BI measures and calculations, by name
    complete: bool = False

    def estimate_bytes(self) -> int:
        spellings = len(self.names) * (1 if self.folded is self.names else 2)
        return 300 + 70 * spellings + sum(100 + len(formula) for formula in self.expressions.values())


async def field_names_by_id(db: DbConnection, ids: Iterable[int]) -> dict[int, FieldNames]:
    """Return the fields of each asset."""
    if db.as_of:
        return await _read(db, ids)
    return await cached_per_asset(db, "field names", ids, partial(_read, db), FieldNames.estimate_bytes)


async def _read(db: DbConnection, ids: Iterable[int]) -> dict[int, FieldNames]:
    found, spellings = {}, dict[str, str]()  # Tables share most of their fields' names, so each is kept once.
    for asset, detail in (await details_by_id(db, ids)).items():
        names = tuple([spellings.setdefault(field.name, field.name) for field in detail.fields])
        folded = tuple([spellings.setdefault(name, name) for name in map(str.lower, names)])
        expressions = {field.name: field.expression for field in detail.fields if field.expression}
        found[asset] = FieldNames(names, names if folded == names else folded, expressions, detail.fields_complete)
    return found
