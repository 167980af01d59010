"""Say what the server's pending work consists of."""

from collections import Counter

from msgspec import Struct

from headwater.backend.store import queries, tasks
from headwater.backend.store.database import DbConnection

_TASKS: dict[type[tasks.Task], str] = {
    tasks.EventsArrived: "Applying events",
    tasks.StatementsArrived: "Applying query history",
    tasks.ReplaySessions: "Applying query history",
    tasks.ReadTargetsArrived: "Applying query history",
    tasks.DeclarationArrived: "Applying inventories, publications and edits",
    tasks.ResolveNames: "Matching names to datastores and assets",
    tasks.RefreshConnection: "Applying exclusions",
    tasks.RecountGaps: "Applying exclusions",
    tasks.Reparse: "Analysing lineage and SQL",
    tasks.ResumeParsing: "Analysing lineage and SQL",
    tasks.Prune: "Pruning",
    tasks.Rebuild: "Rebuilding the graph",
    tasks.Rederive: "Rebuilding the graph",
}
_DESCRIPTIONS = {str(task.__struct_config__.tag): text for task, text in _TASKS.items()} | {
    "parse": "Analysing lineage and SQL",
    "retire": "Retiring lineage that was replaced",
}


class PendingWork(Struct):
    """One kind of work that the server has yet to do."""

    description: str
    amount: int  # its share of `pending` in the status


async def pending_work(db: DbConnection) -> list[PendingWork]:
    """Return the kinds of work that are pending, in alphabetical order."""
    amounts: Counter[str] = Counter()
    for kind, amount in await queries.work_queue.count_by_kind(db):
        amounts[_DESCRIPTIONS.get(kind, "Other work")] += amount  # a newer server may have queued it
    if not amounts.total():
        amounts["Updating the SQL views"] = await queries.summaries.count_pending(db)
    return [PendingWork(*one) for one in sorted((+amounts).items())]
