"""Routes that list, define and retire computed containers, which are containers that a person defines by a SELECT."""

from msgspec import Struct

from headwater.backend.api.dataset_scopes import check_dataset
from headwater.backend.api.routing import RequestContext, Routes
from headwater.backend.ingest.declarations import supersede
from headwater.backend.ingest.registration import lock_datastore
from headwater.backend.ingest.scopes import check_scope
from headwater.backend.ingest.validation import check_name
from headwater.backend.query.publications import ComputedContainer, computed_containers
from headwater.backend.store import queries
from headwater.backend.store.audit import audit
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import digest_of
from headwater.backend.store.queries.declarations import Publisher
from headwater.backend.store.tasks import enqueue
from headwater.model.actors import EDITORS, READERS
from headwater.model.documents import Page, Paging
from headwater.model.errors import Invalid, NotFound
from headwater_parsers.claims import Ref
from headwater_parsers.credentials import scrub_sql
from headwater_parsers.entries import DefinitionEntry
from headwater_parsers.inputs import Name
from headwater_parsers.names import fold_ref, normalise
from headwater_parsers.platforms import platform_of

routes = Routes()


class ComputedDefinition(Struct, frozen=True):
    sql: Name


@routes.add("GET", "/datastores/{name}/computed", READERS)
async def list_computed(context: RequestContext, name: str, query: Paging) -> Page[ComputedContainer]:
    """List a datastore's computed containers by name, each with the SELECT that defines it."""
    async with context.services.database.snapshot() as db:
        return await computed_containers(db, name, query)


@routes.add("PUT", "/datastores/{name}/computed/{container:path}", EDITORS, 204, checks_scope=True)
async def define_computed(context: RequestContext, name: str, container: str, body: ComputedDefinition) -> None:
    """Define a container, under its full name, by a SELECT that reads from this datastore or from others."""
    async with context.services.database.transaction() as db:
        publisher, ref = await _resolve_container(context, db, name, container)
        sql = scrub_sql(body.sql, platform_of(ref.namespace).dialect)
        for task in await supersede(
            db, {publisher: [DefinitionEntry(ref, None, sql, computed=True)]}, context.actor.key
        ):
            await enqueue(db, task)
        await audit(db, context.actor, "computed.define", ref.name, {"datastore": name, "asset": ref, "sql": sql})
    context.services.writer.wake()


@routes.add("DELETE", "/datastores/{name}/computed/{container:path}", EDITORS, 204, checks_scope=True)
async def retire_computed(context: RequestContext, name: str, container: str) -> None:
    """Retire a computed container's definition."""
    async with context.services.database.transaction() as db:
        publisher, ref = await _resolve_container(context, db, name, container)
        if not await queries.declarations.get_publishers(db, keys=[publisher.key]):
            raise NotFound(f"the datastore {name!r} has no computed container {container[:300]!r}")
        for task in await supersede(db, {publisher: []}, context.actor.key):
            await enqueue(db, task)
        await audit(db, context.actor, "computed.retire", ref.name, {"datastore": name, "asset": ref})
    context.services.writer.wake()


async def _resolve_container(
    context: RequestContext, db: DbConnection, name: str, container: str
) -> tuple[Publisher, Ref]:
    """Lock the datastore, and return the publisher of a computed container's definition and the container's name."""
    check_scope(context.actor, "datastores", name)
    check_name(container, "the container's name", context.services.limits)
    datastore = await lock_datastore(db, name)
    ref = normalise(Ref(datastore.namespaces[0], container))
    if not datastore.contains(ref):
        scope = ".".join(filter(None, (datastore.database, datastore.schema))) or datastore.path
        raise Invalid(f"{container[:300]!r} is not a full name within {scope}, the scope of the datastore {name!r}")
    await check_dataset(db, context.actor, ref)  # it may be in a narrower datastore
    key = digest_of("computed", datastore.id, fold_ref(ref).name)
    return Publisher(key, "computed", datastore.name, datastore.id, "computed"), ref
