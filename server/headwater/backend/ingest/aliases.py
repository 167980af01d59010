"""Add and delete people's aliases. The names that they affect are then resolved again, so no input is sent twice."""

from collections.abc import Iterable

from headwater.backend.ingest.validation import check_ref
from headwater.backend.store import queries
from headwater.backend.store.audit import audit
from headwater.backend.store.database import DbConnection
from headwater.backend.store.registry import alias_from_row, load_aliases, load_datastores, match_key
from headwater.backend.store.tasks import Reparse, ResolveNames, enqueue
from headwater.model.actors import Actor
from headwater.model.aliases import Alias, NewAlias
from headwater.model.datastores import Datastores
from headwater.model.errors import Conflict, Invalid, NotFound
from headwater.model.settings import Limits
from headwater_parsers.claims import Ref
from headwater_parsers.credentials import scrub_name
from headwater_parsers.names import normalise, replace_nul


def checked_ref(ref: Ref, location: str, limits: Limits) -> Ref:
    """Return one name of a new alias as it is to be stored."""
    check_ref(ref, location, limits)
    return normalise(Ref(scrub_name(ref.namespace), scrub_name(ref.name)))


async def add(db: DbConnection, new: NewAlias, actor: Actor) -> Alias:
    """Store an alias whose names have been through `checked_ref`. The caller holds the lock on registrations."""
    datastores = await load_datastores(db)
    _refuse_conflicts(new, await load_aliases(db), datastores)
    (row,) = await queries.aliases.add(
        db,
        namespace=new.name.namespace,
        name=new.name.name,
        same_as_namespace=new.same_as.namespace,
        same_as_name=new.same_as.name,
        reason=replace_nul(new.reason),
        created_by=actor.name,
    )
    alias = alias_from_row(row)
    await _queue_consequences(db, datastores, (new.name, new.same_as))
    await audit(db, actor, "alias.add", alias.id, alias)
    return alias


async def find(db: DbConnection, alias_id: str) -> Alias:
    """Return the alias that has this id, or raise `NotFound`."""
    for alias in await load_aliases(db):
        if alias.id == alias_id:
            return alias
    raise NotFound(
        f"no alias has the id {alias_id[:100]!r}", api_advice="`headwater alias list` and GET /api/v1/aliases list them"
    )


async def delete(db: DbConnection, alias: Alias, actor: Actor) -> None:
    """Delete an alias. The caller holds the lock on registrations."""
    await _queue_consequences(db, await load_datastores(db), (alias.name, alias.same_as))
    await queries.aliases.delete(db, ids=[int(alias.id)])
    await audit(db, actor, "alias.delete", alias.id, alias)


async def refuse_if_joined_by_person(db: DbConnection, ref: Ref) -> None:
    """Refuse to exclude the symlinks of a name that has none, but has an alias or a mapping that was probably meant."""
    datastores = await load_datastores(db)
    placement = datastores.place(ref := normalise(ref))
    if await queries.names.has_symlink(db, match_key=match_key(placement)):
        return
    key = datastores.place_without_aliases(ref).key
    cause = f"an exclusion hides only symlinks, and {_describe(ref)} has none"
    for alias in await load_aliases(db):
        if key in (datastores.place_without_aliases(end).key for end in (alias.name, alias.same_as)):
            raise Conflict(
                f"{cause}; to undo the alias that a person added, run `headwater alias remove {alias.id}`",
                message=f"{cause}; a person added its alias, so delete that instead",
            )
    if datastores.mapped(ref):
        raise Conflict(
            f"{cause}; it is joined by a datastore's mapping, which `headwater datastore list` shows",
            message=f"{cause}; a datastore's mapping joins it, so change that instead",
        )


def _refuse_conflicts(new: NewAlias, existing: Iterable[Alias], datastores: Datastores) -> None:
    """Keep the aliases a set of trees, so that each name has one `same_as` and deleting an alias always splits."""
    name, same_as = (datastores.place_without_aliases(ref).key for ref in (new.name, new.same_as))
    if name == same_as:
        raise Invalid(
            f"name and same_as are both spellings of {_describe(name)}, so they are one dataset already",
            field="same_as",
            message=f"both names are spellings of {_describe(name)}, so they are one dataset already",
        )
    for alias in existing:
        if datastores.place_without_aliases(alias.name).key == name:
            is_repeat = datastores.place_without_aliases(alias.same_as).key == same_as
            advice = "" if is_repeat else "; delete that alias first, or give its same_as as the name"
            said = f"already says that {_describe(new.name)} is {_describe(alias.same_as)}"
            raise Conflict(f"alias {alias.id} {said}{advice}", field="name", message=f"an alias {said}")
    if datastores.place(new.same_as).key == datastores.place(new.name).key:
        raise Conflict(
            f"aliases already lead from {_describe(new.same_as)} to {_describe(new.name)}, so this one would make a "
            "cycle; to show the asset under the other name, delete them first"
        )


async def _queue_consequences(db: DbConnection, before: Datastores, names: Iterable[Ref]) -> None:
    """Have the writer resolve the stored names that shared a match key with these before the change."""
    await enqueue(db, ResolveNames(match_keys=tuple(match_key(before.place(ref)) for ref in names)))
    await enqueue(db, Reparse(("computed",)))  # their SQL may find a table in another datastore


def _describe(ref: Ref) -> str:
    return f"{ref.name[:300]!r} in {ref.namespace[:300]}"
