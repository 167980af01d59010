"""Carry out queued tasks. This is the first step of a batch: it updates runs and templates, but parses nothing."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from headwater.backend.derive.batch import Batch, Dirty
from headwater.backend.derive.declarations import apply_declarations, declare_static_events
from headwater.backend.derive.names import update_placements
from headwater.backend.derive.pruning import prune
from headwater.backend.derive.reads import name_read_targets
from headwater.backend.derive.rebuild import START_OF_TIME, advance_rebuild, rederive
from headwater.backend.derive.runs import merge_events
from headwater.backend.derive.sessions import regroup_sessions
from headwater.backend.store import queries, tasks
from headwater.backend.store.tasks import STEP_SIZE, Task, enqueue
from headwater_parsers.openlineage.event import EventHeader


async def run_tasks(batch: Batch, work: Sequence[Task]) -> Dirty:
    """Carry out tasks. Those of one kind are merged, so a batch costs a few queries however many requests it holds."""
    db, dirty = batch.db, Dirty()
    events: list[tuple[EventHeader, bytes]] = []
    sessions: dict[bytes, datetime] = {}
    declarations: list[tasks.DeclarationArrived] = []
    for task in work:
        if isinstance(task, tasks.Rebuild):
            dirty |= await advance_rebuild(batch, task)
    for task in work:
        match task:
            case tasks.EventsArrived():
                events += task.events
            case tasks.StatementsArrived():
                for session, time in task.sessions:
                    sessions[session] = min(sessions.get(session, time), time)
            case tasks.DeclarationArrived():
                declarations.append(task)
            case tasks.ResolveNames():
                dirty |= await update_placements(batch, task)
            case tasks.RefreshConnection():
                ends = await queries.names.assets_of(db, ids=[task.upstream, task.downstream])
                dirty |= Dirty(regrouped_assets=set(ends))
            case tasks.Reparse():
                await queries.parse_queue.add_by_source(db, sources=task.sources)
            case tasks.ReplaySessions():
                sessions |= dict.fromkeys(await _next_stored_sessions(batch, task), START_OF_TIME)
            case tasks.ReadTargetsArrived():
                dirty |= await name_read_targets(batch, task.targets)
            case tasks.ResumeParsing() if any(isinstance(other, tasks.StatementsArrived) for other in work):
                await tasks.parse_after_load(db, ())
            case tasks.ResumeParsing():
                await tasks.resume_parsing(db)
            case tasks.RecountGaps():
                batch.changes.gaps_changed = True
    if static_events := [(header, content) for header, content in events if header.kind != "run"]:
        declarations += await declare_static_events(batch, static_events)
    if len(static_events) < len(events):
        dirty |= await merge_events(batch, events)
    if sessions:
        dirty |= await regroup_sessions(batch, sessions)
    if declarations:
        dirty |= await apply_declarations(batch, declarations)
    for task in work:  # these two come last, so that they see the effect of all the others
        if isinstance(task, tasks.Prune):
            await prune(batch, task)
        elif isinstance(task, tasks.Rederive):
            dirty |= await rederive(batch, task)
    return dirty


async def _next_stored_sessions(batch: Batch, task: tasks.ReplaySessions) -> list[bytes]:
    """Read one step's sessions, and queue the next step."""
    db = batch.db
    sessions = await queries.statements.sessions_after(db, after=task.after, datastore=task.datastore, limit=STEP_SIZE)
    if sessions:
        await enqueue(db, replace(task, after=sessions[-1]), STEP_SIZE)
    return sessions
