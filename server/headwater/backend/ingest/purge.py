"""Erase stored input for good, and in the same transaction start a rebuild from the input that is left."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, cast

import msgspec
import orjson
from msgspec import Struct
from msgspec.structs import replace

from headwater.backend.cooperative import cooperative_iter
from headwater.backend.ingest.namespace_matching import NamespaceMatcher
from headwater.backend.ingest.reads import erase_reads
from headwater.backend.ingest.scopes import PUBLICATION_TYPES
from headwater.backend.ingest.statement_storage import merge_copies_again
from headwater.backend.store import contents, queries
from headwater.backend.store.audit import audit
from headwater.backend.store.contents import decode_entry
from headwater.backend.store.database import Database, DbConnection
from headwater.backend.store.declarations import Declaration, decode_upload_part, entry_hashes
from headwater.backend.store.encoding import decompress, digest, encode
from headwater.backend.store.input_refs import EntryInput, decode_input_ref
from headwater.backend.store.migrate import lock_graph
from headwater.backend.store.registry import load_aliases, load_datastores
from headwater.backend.store.row_keys import job_key
from headwater.backend.store.tasks import Prune, decode_task, enqueue, start_rebuild
from headwater.model.actors import Actor
from headwater.model.aliases import Alias
from headwater.model.errors import Invalid, NotFound
from headwater_parsers.claims import Ref
from headwater_parsers.credentials import without_credentials
from headwater_parsers.entries import DefinitionEntry
from headwater_parsers.folding import Folding
from headwater_parsers.inputs import Name
from headwater_parsers.openlineage.content_summary import ContentSummariser
from headwater_parsers.openlineage.event import read_stored_header
from headwater_parsers.openlineage.folded_content import fold_job

_PUBLISHER_TYPES = (*PUBLICATION_TYPES, "view", "computed", "manual", "history")


class Purge(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What to erase. Give one of `namespace`, `job`, `publisher` and `sent_by`; a `job` may have a `namespace` too."""

    namespace: Name | None = None  # every event, statement and declared entry that names it
    job: Name | None = None
    publisher: Name | None = None  # NAME, or TYPE/NAME such as dbt/shop or history/warehouse
    sent_by: Name | None = None  # everything that the API keys of this name sent, and no other key did
    dry_run: bool = False


class Erased(Struct):
    """How much a purge erased, or would erase."""

    events: int
    statements: int
    declarations: int
    entries: int  # removed from declarations that are otherwise kept
    audit_entries: int  # of erased edits; each still says who made what kind of change, and when
    exclusions: int
    aliases: int
    shared: int  # the key's events, statements and declarations that remain, because another key sent them too
    dry_run: bool
    reads: int = 0  # the plain reads that are no longer counted


async def purge_input(database: Database, purge: Purge, actor: Actor) -> Erased:
    """Carry out a purge. The graph is discarded, because it holds copies of what is erased."""
    async with database.transaction(commit=not purge.dry_run) as db:
        if purge.dry_run:
            return await _erase(db, purge)
        await lock_graph(db)
        await queries.problems.lock(db)
        await queries.purge.lock_input(db)
        erased = await _erase(db, purge)
        prunes = await queries.purge.queued_tasks(db, tag=cast("int", Prune.__struct_config__.tag))
        await queries.purge.clear_leftovers(db)
        await queries.rebuild.discard_derived(db)
        await queries.problems.forget_subjects(db)
        await queries.rebuild.mark_incomplete(db, reason="The graph is being derived again after a purge.")
        await start_rebuild(db)
        for task in map(decode_task, prunes):  # a prune that was under way starts again after the rebuild
            assert isinstance(task, Prune)
            await enqueue(db, Prune(task.before, task.writes_before))
        await _delete_unused_contents(db)
        await audit(db, actor, "purge", "input", {"of": without_credentials(purge), "erased": erased})
        return erased


async def _erase(db: DbConnection, purge: Purge) -> Erased:
    namespace = purge.namespace.strip() if purge.namespace and not purge.job else None
    if sum(map(bool, (namespace, purge.job, purge.publisher, purge.sent_by))) != 1:
        raise Invalid("give exactly one of namespace, job, publisher and sent_by; a job may have its namespace too")
    erased = Erased(0, 0, 0, 0, 0, 0, 0, 0, purge.dry_run)
    if namespace:
        await _erase_namespace(db, NamespaceMatcher(namespace, await load_datastores(db)), erased)
    elif purge.job:
        await _erase_job(db, purge.job, purge.namespace, erased)
    elif purge.publisher:
        await _erase_publisher(db, purge.publisher, erased)
    elif purge.sent_by:
        await _erase_sent_by(db, purge.sent_by, erased)
    return erased


async def _erase_sent_by(db: DbConnection, key_name: str, erased: Erased) -> None:
    if not (api_keys := await queries.senders.api_keys_named(db, name=key_name)):
        raise NotFound(f"no key was ever named {key_name!r}")
    ((erased.events, shared_events),) = await queries.senders.remove_from_events(db, api_keys=api_keys)
    ((erased.statements, shared_statements),) = await queries.senders.remove_from_statements(db, api_keys=api_keys)
    ((erased.declarations, shared_others),) = await queries.senders.remove_from_declarations(db, api_keys=api_keys)
    erased.shared = shared_events + shared_statements + shared_others
    await queries.senders.delete_stray_session_ddl(db)
    for namespace in await queries.senders.delete_copies(db, api_keys=api_keys):
        erased.statements += await merge_copies_again(db, namespace)
    erased.reads = await erase_reads(db, api_keys=api_keys)
    await queries.senders.remove_from_write_records(db, api_keys=api_keys)
    await queries.senders.remove_from_pruned_declarations(db, api_keys=api_keys)
    await queries.senders.remove_from_pruned_occurrences(db, api_keys=api_keys)
    await queries.senders.remove_from_pruned_counts(db, api_keys=api_keys)
    await queries.senders.delete_parts_and_refusals(db, api_keys=api_keys)
    erased.exclusions = len(await queries.senders.delete_exclusions(db, key_name=key_name))
    erased.aliases = await _erase_aliases(db, lambda alias: alias.created_by == key_name)
    erased.audit_entries = await _blank_audited_edits(
        db, lambda actor, edit: actor == key_name or ("same_as" in edit and edit["created_by"] == key_name)
    )


async def _erase_aliases(db: DbConnection, is_erased: Callable[[Alias], bool]) -> int:
    ids = [int(alias.id) for alias in await load_aliases(db) if is_erased(alias)]
    await queries.aliases.delete(db, ids=ids)
    return len(ids)


async def _erase_job(db: DbConnection, name: str, namespace: str | None, erased: Erased) -> None:
    """Erase the events of a job, given by its folded name or by the exact name of some of its runs."""
    folding = (await load_datastores(db)).folding

    def is_of_job(event: dict[str, Any]) -> bool:
        job = fold_job(event, folding)
        return job is not None and name in (job.name, event["job"]["name"]) and namespace in (None, job.namespace)

    children = await _underived_sql_children(
        db, folding, lambda job: name in (job.name, folding.job(job).name) and namespace in (None, job.namespace)
    )
    jobs = [row for row in await queries.purge.list_jobs(db) if namespace in (None, row["namespace"])]
    keys = {row["origin"] if row["name"] == name else job_key(Ref(row["namespace"], name)) for row in jobs}
    erased.events = await queries.purge.delete_events(
        db, contents=await _event_contents(db, is_of_job), jobs=list(keys), runs=children
    )
    refusals = await queries.purge.list_refusals(db)
    await queries.purge.delete_refusals(db, ids=(id for id, _, job in refusals if job == name))


async def _underived_sql_children(db: DbConnection, folding: Folding, is_parent: Callable[[Ref], bool]) -> list[bytes]:
    """Find the child runs whose SQL counts as their parent's among those not yet derived, as after another purge."""
    hashes = await _event_contents(
        db, lambda event: "job" in event and not (event.get("inputs") or event.get("outputs"))
    )
    summariser = ContentSummariser(folding)
    with_sql = {
        key: body
        async for key, body in contents.stream(db, hashes)
        if (sql := summariser.summarise(body).bare_sql) and not sql.inert
    }
    children = {
        row["subject"]
        async for rows in queries.purge.stream_underived_events(db, hashes)
        async for row in cooperative_iter(rows)
        if (body := with_sql.get(row["content"]))
        and (parent := read_stored_header(body, decompress(row["envelope"])).parent)
        and is_parent(parent.job)
    }
    return list(children)


async def _erase_publisher(db: DbConnection, given: str, erased: Erased) -> None:
    prefix, _, suffix = given.partition("/")
    wanted_source, wanted_name = (prefix, suffix) if prefix in _PUBLISHER_TYPES and suffix else (None, given)

    def is_publisher(source: str, name: str) -> bool:
        return name == wanted_name and wanted_source in (None, source)

    histories = [tuple(row) for row in await queries.purge.list_histories(db) if is_publisher("history", row[1])]
    erased.statements = await _erase_statements(db, histories)
    erased.reads = await erase_reads(db, histories)
    publishers = [row["key"] for row in await queries.purge.list_publishers(db) if is_publisher(row[1], row[2])]
    erased.declarations = await queries.purge.delete_declarations(db, publishers=publishers)
    await _rewrite_waiting_parts(
        db, lambda part: None if is_publisher(part.publisher.source, part.publisher.name) else part
    )
    erased.audit_entries = await _blank_audited_edits(
        db,
        lambda actor, edit: (
            is_publisher("computed", edit["datastore"])
            if "datastore" in edit
            else is_publisher("manual", actor) and "same_as" not in edit  # an alias has no publisher, so it stays
        ),
    )


async def _erase_namespace(db: DbConnection, matcher: NamespaceMatcher, erased: Erased) -> None:
    folding = (await load_datastores(db)).folding
    erased.events = await queries.purge.delete_events(
        db,
        contents=await _event_contents(db, matcher.occurs_in),
        runs=await _underived_sql_children(db, folding, lambda job: matcher.matches_namespace(job.namespace)),
        jobs=[key for key, namespace, _ in await queries.purge.list_jobs(db) if matcher.matches_namespace(namespace)],
    )
    if matcher.is_of_datasets:
        erased.events += len(await queries.prune.delete_events_at(db, events=await _envelopes_naming(db, matcher)))
    written = await queries.purge.written_names(db)
    await queries.purge.delete_write_records(db, names=[id for id, *name in written if matcher.matches_ref(Ref(*name))])
    refusals = await queries.purge.list_refusals(db)
    await queries.purge.delete_refusals(db, ids=(id for id, reason, _ in refusals if matcher.occurs_in_sql(reason)))

    histories = [
        (namespace, datastore)
        for namespace, datastore in await queries.purge.list_histories(db)
        if matcher.matches_namespace(namespace)
        or (namespace in matcher.related and matcher.matches_datastore(datastore))
    ]
    erased.statements = await _erase_statements(db, histories, await _statements_naming(db, matcher))
    erased.reads = await erase_reads(db, histories)

    # Only its analysis shows which system a computed container reads, because its SQL names just a database.
    readers = {
        ref.entry
        for input_ref, *name in await queries.purge.computed_inputs(db)
        if matcher.matches_ref(Ref(*name)) and isinstance(ref := decode_input_ref(input_ref), EntryInput)
    }
    definitions = [decode_entry(body) for body in (await contents.fetch(db, readers)).values()]
    readers_sql = {entry.sql for entry in definitions if isinstance(entry, DefinitionEntry)}
    datastores = (await load_datastores(db)).by_id
    inventories = [
        key
        for key, _, name, id in await queries.purge.list_publishers(db)
        if id in datastores and matcher.matches_datastore(name)
    ]
    erased.declarations = await queries.purge.delete_declarations(db, publishers=inventories)
    erased.entries = await _erase_entries(db, matcher, readers)
    erased.aliases = await _erase_aliases(db, lambda alias: any(map(matcher.matches_ref, (alias.name, alias.same_as))))
    erased.audit_entries = await _blank_audited_edits(
        db, lambda _, edit: matcher.occurs_in(edit) or edit.get("sql") in readers_sql
    )


async def _event_contents(db: DbConnection, matches: Callable[[dict[str, Any]], bool]) -> list[bytes]:
    bodies = contents.stream(db, await queries.purge.event_content_hashes(db))
    return [key async for key, body in bodies if matches(orjson.loads(body))]


async def _envelopes_naming(db: DbConnection, matcher: NamespaceMatcher) -> list[tuple[datetime, int]]:
    """Find the events whose run facets name a namespace, as Airflow's copy of a task's SQL can."""
    return [
        (row["time"], row["hash"])
        async for rows in queries.purge.stream_envelopes(db)
        async for row in cooperative_iter(rows)
        if matcher.may_occur_in(envelope := decompress(row["envelope"])) and matcher.occurs_in(orjson.loads(envelope))
    ]


async def _statements_naming(db: DbConnection, matcher: NamespaceMatcher) -> list[tuple[bytes, int | None]]:
    """Find the statements and copies whose SQL or metadata names a namespace. They may have run in another."""
    return [
        (key, api_key)
        async for rows in queries.purge.stream_statements(db)
        async for key, api_key, stored_sql, metadata in cooperative_iter(rows)
        if (matcher.may_occur_in(sql := decompress(stored_sql)) and matcher.occurs_in_sql(sql.decode()))
        or (metadata and matcher.may_occur_in(metadata) and matcher.occurs_in(msgspec.msgpack.decode(metadata)))
    ]


async def _erase_statements(
    db: DbConnection, histories: Sequence[tuple[str, str]], others: Sequence[tuple[bytes, int | None]] = ()
) -> int:
    """Erase whole histories, each a namespace and a datastore, and other statements and copies. Returns how many."""
    keys = [key for key, api_key in others if api_key is None]
    copies = [(key, api_key) for key, api_key in others if api_key is not None]
    count: int = await queries.purge.delete_statements(db, histories=histories, keys=keys)
    for namespace in await queries.purge.delete_copies(db, histories=histories, copies=copies):
        count += await merge_copies_again(db, namespace)
    return count


async def _erase_entries(db: DbConnection, matcher: NamespaceMatcher, known: set[bytes]) -> int:
    """Remove the `known` entries and those that name a namespace from every declaration, and return their number."""
    entry_lists = await queries.purge.entry_list_hashes(db)
    matching = set[bytes]()
    async for entry, body in contents.stream(db, await _entries_in_use(db, entry_lists)):
        if entry in known or matcher.occurs_in(msgspec.to_builtins(decode_entry(body))):
            matching.add(entry)
    async for key, entry_list in contents.stream(db, entry_lists):
        if (kept := b"".join(entry for entry in entry_hashes(entry_list) if entry not in matching)) != entry_list:
            await contents.store(db, {digest(kept): kept})
            await queries.purge.replace_entry_list(db, old_hash=key, new_hash=digest(kept))
    await _rewrite_waiting_parts(db, lambda part: replace(part, entries=part.entries - matching))
    return len(matching)


async def _rewrite_waiting_parts(db: DbConnection, rewrite: Callable[[Declaration], Declaration | None]) -> None:
    """Rewrite what the parts of unfinished uploads declare. None drops it."""
    for upload, api_key, number, body in await queries.purge.list_waiting_parts(db):
        old = decode_upload_part(body)
        if (new := [kept for declaration in old if (kept := rewrite(declaration))]) != old:
            new_body = encode(new) if new else None
            await queries.purge.replace_part(db, upload=upload, api_key=api_key, number=number, body=new_body)


async def _entries_in_use(db: DbConnection, entry_lists: Sequence[bytes]) -> set[bytes]:
    """Return the entries of these lists and of the unfinished uploads."""
    entries = {entry async for _, body in contents.stream(db, entry_lists) for entry in entry_hashes(body)}
    for row in await queries.purge.list_waiting_parts(db):
        entries.update(*(declaration.entries for declaration in decode_upload_part(row["body"])))
    return entries


async def _delete_unused_contents(db: DbConnection) -> None:
    """Delete the contents that no event, declaration or unfinished upload refers to."""
    entry_lists = await queries.purge.entry_list_hashes(db)
    await queries.purge.delete_unused_contents(db, keep=[*entry_lists, *await _entries_in_use(db, entry_lists)])


async def _blank_audited_edits(db: DbConnection, is_erased: Callable[[str, dict[str, Any]], bool]) -> int:
    """Blank the audit entries of erased edits, because each holds a copy of what its edit declared."""
    ids = [id for id, actor, detail in await queries.purge.audited_edits(db) if is_erased(actor, orjson.loads(detail))]
    await queries.purge.blank_audited_edits(db, ids=ids)
    return len(ids)
