"""Register, change and delete datastores. Stored names are then resolved again, so no input has to be sent twice."""

from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from headwater.backend.ingest.declarations import supersede
from headwater.backend.ingest.scopes import check_neighbours, check_scope
from headwater.backend.ingest.validation import check_name
from headwater.backend.store import queries
from headwater.backend.store.audit import audit
from headwater.backend.store.database import DbConnection
from headwater.backend.store.queries.declarations import Publisher
from headwater.backend.store.registry import datastore_from_row, load_datastores
from headwater.backend.store.tasks import Rebuild, Reparse, ReplaySessions, ResolveNames, enqueue
from headwater.model.actors import Actor
from headwater.model.datastores import Datastores, HistoryRules, RegisteredDatastore
from headwater.model.errors import Conflict, Invalid, NotFound
from headwater.model.mappings import NameMapping, compile_mapping
from headwater.model.settings import Limits
from headwater_parsers.credentials import scrub_name
from headwater_parsers.names import normalise_namespace, split_name

Namespaces = Annotated[tuple[str, ...], Meta(min_length=1, max_length=100)]
Globs = Annotated[tuple[Annotated[str, Meta(min_length=1, max_length=500)], ...], Meta(max_length=100)]
Mappings = Annotated[tuple[NameMapping, ...], Meta(max_length=100)]
DatastoreKind = Literal["source", "enrichment"]


class Registration(Struct, frozen=True, forbid_unknown_fields=True):
    """A datastore to register."""

    name: Annotated[str, Meta(min_length=1, max_length=200)]
    namespaces: Namespaces
    database: str | None = None
    schema: str | None = None
    path: str | None = None
    kind: DatastoreKind | None = None
    shards: str | tuple[str, ...] | None = None  # glob patterns of the tables whose date suffix is dropped
    history: HistoryRules | None = None
    landing: Globs = ()  # the schemas and tables in which data lands, for which coverage expects no writer
    mappings: Mappings = ()  # rules that turn the names which other tools use into this datastore's names


class DatastoreChange(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings of a datastore to change. Those that are left out keep their values."""

    namespaces: Namespaces | UnsetType = UNSET
    database: str | UnsetType | None = UNSET
    schema: str | UnsetType | None = UNSET
    path: str | UnsetType | None = UNSET
    kind: DatastoreKind | UnsetType = UNSET
    shards: str | tuple[str, ...] | UnsetType | None = UNSET
    history: HistoryRules | UnsetType | None = UNSET
    landing: Globs | UnsetType = UNSET
    mappings: Mappings | UnsetType = UNSET


async def lock_datastore(db: DbConnection, name: str) -> RegisteredDatastore:
    """Return a datastore, and stop it from being deleted until the transaction ends."""
    if row := await queries.datastores.get_and_lock(db, name=name):
        return datastore_from_row(row)
    raise NotFound(
        f"no datastore is named {name!r}",
        api_advice="register it with POST /api/v1/datastores or `headwater datastore add`",
    )


async def register(db: DbConnection, registration: Registration, actor: Actor, limits: Limits) -> None:
    """Register a new datastore."""
    check_scope(actor, "datastores", registration.name)
    await queries.datastores.lock_registrations(db)
    existing = await load_datastores(db)
    if "/" in registration.name or registration.name.strip(". ") == "" or not registration.name.isprintable():
        raise Invalid(
            f"name: {registration.name!r} cannot be part of an address; leave out slashes and control characters",
            field="name",
        )
    if registration.name in existing.by_name:
        raise Conflict(f"a datastore named {registration.name!r} exists already", field="name")
    datastore = await _check_and_store(db, registration, existing, limits)
    await _queue_consequences(db, actor, existing, None, datastore)
    await audit(db, actor, "datastore.register", datastore.name, _as_registration(datastore))


async def change(db: DbConnection, name: str, changes: DatastoreChange, actor: Actor, limits: Limits) -> None:
    """Change some settings of a datastore."""
    check_scope(actor, "datastores", name)
    await queries.datastores.lock_registrations(db)
    old, existing = await lock_datastore(db, name), await load_datastores(db)
    changed = msgspec.to_builtins(changes)
    new = await _check_and_store(db, msgspec.convert(_as_registration(old) | changed, Registration), existing, limits)
    await _queue_consequences(db, actor, existing, old, new)
    await audit(db, actor, "datastore.change", name, {key: _as_registration(new)[key] for key in changed})


async def delete(db: DbConnection, name: str, actor: Actor) -> None:
    """Delete a datastore. Its inventory and computed containers are retired, and its history is kept."""
    check_scope(actor, "datastores", name)
    await queries.datastores.lock_registrations(db)
    old, existing = await lock_datastore(db, name), await load_datastores(db)
    await queries.datastores.delete(db, id=old.id)
    keys = await queries.declarations.publishers_of_datastore(db, datastore=old.id)
    publishers = [
        Publisher(row["key"], row["source"], row["name"], row["datastore"], row["part"])
        for row in await queries.declarations.get_publishers(db, keys=keys)
    ]
    # This is recorded under no key, because a purge of the key would not bring the datastore back.
    for task in await supersede(db, dict.fromkeys(publishers, ()), None):
        await enqueue(db, task)
    await _queue_consequences(db, actor, existing, old, None)
    await audit(db, actor, "datastore.delete", name, _as_registration(old))


async def _check_and_store(
    db: DbConnection, registration: Registration, existing: Datastores, limits: Limits
) -> RegisteredDatastore:
    """Add a datastore, or replace the one of that name. The `id` of the result is not filled in."""
    for index, namespace in enumerate(registration.namespaces):
        check_name(namespace, f"namespaces[{index}]", limits)
    for part in ("database", "schema", "path"):
        if (text := getattr(registration, part)) and text.strip():
            check_name(text, part, limits)
    datastore = RegisteredDatastore(
        id=0,
        name=registration.name,
        namespaces=await _order_namespaces(db, registration, existing),
        database=_unquote(registration.database),
        schema=_unquote(registration.schema),
        path=(registration.path or "").rstrip("/") or None,
        kind=registration.kind or "source",
        shards=(registration.shards,) if isinstance(registration.shards, str) else registration.shards or (),
        history=registration.history or HistoryRules(),
        landing=registration.landing,
        mappings=_checked_mappings(registration.mappings, limits),
    )
    _refuse_rival_mappings(datastore, existing)
    for other in existing.by_name.values():
        if other.name != datastore.name and (shared := datastore.namespace_with_same_scope(other)):
            raise Conflict(
                f"the datastore {other.name!r} has this very scope in {shared}; narrow one of them", field="namespaces"
            )
    store = queries.datastores.update if datastore.name in existing.by_name else queries.datastores.add
    await store(
        db,
        name=datastore.name,
        namespaces=datastore.namespaces,
        database=datastore.database,
        schema=datastore.schema,
        path=datastore.path,
        kind=datastore.kind,
        shards=datastore.shards,
        history=msgspec.json.encode(datastore.history).decode(),
        landing=datastore.landing,
        mappings=msgspec.json.encode(datastore.mappings).decode(),
    )
    return datastore


def _checked_mappings(mappings: Mappings, limits: Limits) -> Mappings:
    """Check the templates, normalise the namespaces and leave out repeats."""
    for index, mapping in enumerate(mappings):
        check_name(mapping.namespace, f"mappings[{index}].namespace", limits)
        compile_mapping(mapping, f"mappings[{index}]")
    return tuple(dict.fromkeys(replace(m, namespace=normalise_namespace(scrub_name(m.namespace))) for m in mappings))


def _refuse_rival_mappings(datastore: RegisteredDatastore, existing: Datastores) -> None:
    """Refuse a mapping that claims exactly the same names as another, because one of the two could never apply."""
    claimed: dict[object, str] = {}
    for owner in (*(other for other in existing.by_name.values() if other.name != datastore.name), datastore):
        for mapping in owner.mappings:
            compiled = compile_mapping(mapping)
            names = mapping.namespace, compiled.pattern, compiled.fixed_by(owner.database, owner.schema)
            if names in claimed and owner is datastore:
                raise Conflict(
                    f"the mapping of {mapping} claims the same names as {claimed[names]}",
                    api_advice="add fixed text to one `from`, or give each datastore its own database",
                )
            claimed[names] = f"that of {mapping} in the datastore {owner.name!r}"


async def _order_namespaces(db: DbConnection, registration: Registration, existing: Datastores) -> tuple[str, ...]:
    """Normalise the namespaces, and keep first the one under which history is stored.

    A statement's key includes the first namespace, so otherwise history that is sent again would count twice.
    """
    namespaces = tuple(dict.fromkeys(normalise_namespace(scrub_name(given)) for given in registration.namespaces))
    old = existing.by_name.get(registration.name)
    if len(namespaces) == 1 or (old and old.namespaces[0] == namespaces[0]):
        return namespaces
    with_history = await queries.datastores.history_namespace(db, name=registration.name, namespaces=namespaces)
    return tuple(dict.fromkeys((*with_history, *namespaces)))


async def _queue_consequences(
    db: DbConnection,
    actor: Actor,
    existing: Datastores,
    old: RegisteredDatastore | None,
    new: RegisteredDatastore | None,
) -> None:
    """Queue the writer's work for a datastore that was added, changed or deleted, if the actor may cause it."""
    versions = [datastore for datastore in (old, new) if datastore]
    scopes = {(d.namespaces, d.database, d.schema, d.path, d.shards, d.mappings) for d in versions}
    if len(versions) == 1 or len(scopes) > 1:
        mapped = [mapping.namespace for d in versions for mapping in d.mappings]
        namespaces = [*(namespace for d in versions for namespace in d.namespaces), *mapped]
        check_neighbours(actor, existing, namespaces)
        affected = existing.affected_namespaces(namespaces)
        # The other spellings of a path in Azure are under namespaces that no datastore need list.
        is_azure = any(namespace.startswith(("abfss:", "wasbs:", "azure:")) for namespace in affected)
        await enqueue(db, ResolveNames() if is_azure else ResolveNames(affected))
        # The SQL of a run is matched against the mapped names of its datasets. That of an ODBC DSN in a BI tool is
        # read in the system that it is mapped to.
        await enqueue(db, Reparse(("computed", "openlineage", "scan", "job", "bi") if mapped else ("computed",)))
    if (old.kept_folders if old else []) != (new.kept_folders if new else []):
        await enqueue(db, Rebuild())  # runs must be folded again
    old_rules, new_rules = (datastore.history if datastore else HistoryRules() for datastore in (old, new))
    if old_rules.users != new_rules.users:
        await enqueue(db, ReplaySessions(versions[0].name))
    if old_rules != new_rules:
        await enqueue(db, Reparse(("history",)))


def _as_registration(datastore: RegisteredDatastore) -> dict[str, object]:
    return {key: msgspec.to_builtins(getattr(datastore, key)) for key in Registration.__struct_fields__}


def _unquote(identifier: str | None) -> str | None:
    parts = split_name(identifier) if identifier else []
    return parts[0] if len(parts) == 1 else identifier or None
