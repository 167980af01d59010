"""Resolve the two ends of a connection, as a request gives them, and check the fields that it names in each."""

from collections.abc import Sequence

from msgspec import Struct

from headwater.backend.ingest.validation import check_ref
from headwater.backend.query.assets import assets_by_id, details_by_id, resolve_asset_id
from headwater.backend.query.lookup import field_not_found, is_known_field
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model.errors import Invalid, NotFound
from headwater.model.settings import Limits
from headwater_parsers.claims import ROWS, Ref
from headwater_parsers.inputs import FieldPair


class ConnectionEnd(Struct, frozen=True):
    """One end of a connection: either an asset's id, or a dataset's namespace and name in any spelling."""

    id: str | None = None
    namespace: str | None = None
    name: str | None = None


async def ref_of_asset_id(db: DbConnection, id: str) -> Ref:
    """Return the name that an asset id belongs to, or raise `NotFound`. The id follows it through merges and splits."""
    await resolve_asset_id(db, id)
    ((namespace, name),) = await queries.names.get(db, id=int(id))
    return Ref(namespace, name)


async def resolve_end(db: DbConnection, end: ConnectionEnd, location: str, limits: Limits) -> Ref:
    """Return the name that `end` refers to, or raise `Invalid`. `location` says where in the request `end` is."""
    if end.id is not None:
        try:
            return await ref_of_asset_id(db, end.id)
        except NotFound as error:
            raise Invalid(f"{location}: {error}") from None
    if end.namespace is None or end.name is None:
        raise Invalid(f"{location} needs an id, or a namespace and a name")
    check_ref(ref := Ref(end.namespace, end.name), location, limits)
    return ref


async def find_unknown_field(
    db: DbConnection, ends: Sequence[int | None], fields: Sequence[FieldPair]
) -> Invalid | None:
    """Return the error for the first field that its asset's complete schema lacks, if there is one.

    `ends` are the upstream and downstream assets, with None for one that is not in the graph yet.
    """
    details = await details_by_id(db, [asset for asset in ends if asset])
    upstream_fields = {field.upstream for field in fields if field.upstream != ROWS}
    downstream_fields = {field.downstream for field in fields if field.downstream}
    for side, asset, given in zip(("upstream", "downstream"), ends, (upstream_fields, downstream_fields), strict=True):
        if asset is None or not details[asset].fields_complete:
            continue
        names = [field.name for field in details[asset].fields]
        for name in sorted(given.difference(names)) if names else ():
            if not is_known_field(name, names):
                reason = str(field_not_found(name, names))
                table = (await assets_by_id(db, [asset]))[asset].name
                index = [getattr(field, side) for field in fields].index(name)
                return Invalid(f"{table}: {reason}", field=f"fields[{index}].{side}", message=reason)
    return None
