"""Begin a batch, and run the steps that follow its tasks. `batch.py` lists what each step reads and writes."""

from collections.abc import Sequence

from headwater.backend.compute.sql_workers import SqlWorkerPool
from headwater.backend.derive.assets import note_changed_writers, update_assets
from headwater.backend.derive.batch import Batch, Dirty, WriterCache
from headwater.backend.derive.connections import update_connections
from headwater.backend.derive.incidents import queue_review
from headwater.backend.derive.parsing import parse_and_write
from headwater.backend.derive.retirement import finish_retirements
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.migrate import lock_graph
from headwater.backend.store.registry import load_datastores, load_exclusions
from headwater.model.settings import Limits


async def lock_for_batch(db: DbConnection) -> None:
    """Wait until no other batch is running, and prepare this transaction for one."""
    await lock_graph(db)
    await queries.work_queue.prefer_index_plans(db)


async def begin_batch(db: DbConnection, limits: Limits, cache: WriterCache) -> Batch:
    """Load what every step needs. The caller must have called `lock_for_batch`."""
    return Batch(db, limits, cache, await load_datastores(db), await load_exclusions(db))


async def update_graph(batch: Batch, templates: Sequence[Row], sql_workers: SqlWorkerPool, dirty: Dirty) -> None:
    """Parse these templates, and bring the graph in line with their claims and with whatever else is dirty."""
    redated = dirty.redated_templates  # Parsing may update the assets, and then no longer lists these.
    parsed, new_evidence, dirty = await parse_and_write(batch, templates, sql_workers, dirty)
    dirty |= await finish_retirements(batch)
    changed_templates = redated | dirty.redated_templates | {template.id for template in parsed}
    dirty = await update_assets(batch, dirty)
    await update_connections(batch, new_evidence, dirty.pairs, dirty.regrouped_assets, dirty.tier_1_changed)
    await note_changed_writers(batch, (template.id for template in parsed))
    await record_changes(batch)
    await queue_review(batch, changed_templates)
    if (assets := batch.changes.changed_assets) or changed_templates:
        await queries.summaries.enqueue(
            batch.db,
            assets=list(assets),
            rewritten=list(batch.changes.rewritten_assets),
            templates=list(changed_templates),
        )


async def record_changes(batch: Batch) -> None:
    """Update the counts, and add a revision that tells every server which of its cached assets are out of date."""
    db, changes = batch.db, batch.changes
    if changes.events or changes.runs or changes.assets or changes.connections:
        await queries.graph_stats.add_counts(
            db, events=changes.events, runs=changes.runs, assets=changes.assets, connections=changes.connections
        )
    if changes.gaps_changed:
        await queries.graph_stats.recount_gaps(db)
    if changes.changed_assets:
        await queries.graph_stats.add_revision(
            db,
            changed_assets=list(changes.changed_assets),
            rewritten_assets=list(changes.rewritten_assets),
            topology_changed=changes.connections_changed or bool(changes.rewritten_assets),
        )
