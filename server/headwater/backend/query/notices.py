"""Work out what one of an agent's rules has yet to say about incidents."""

from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import astuple, replace

from headwater.backend.query.assets import datastore_named
from headwater.backend.query.cache import cached
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.backend.store.encoding import digest_of
from headwater.model.incidents import Notice, NoticeRequest

# With more input than this waiting, a table may seem late only because its run has not been applied yet.
_MAX_PENDING_FOR_LATENESS = 5000
# While reviews are behind, lateness must outlast a few of them, as the run that ends it may be waiting for one.
_UNREVIEWED_LATENESS_DELAY = timedelta(minutes=5)


class DueNotices(NamedTuple):
    """What a rule has to say, and the closed incidents that it need never look at again."""

    notices: list[Notice]
    ignored: list[int]


async def due_notices(db: DbConnection, rule: str, request: NoticeRequest, *, updating: bool) -> DueNotices:
    """Return a rule's openings and then its closings. An incident's closing is due only once its opening was sent."""
    datastores = [(await datastore_named(db, name)).id for name in request.datastores]
    rows = await queries.notifications.to_open(
        db,
        rule=rule,
        reasons=request.reasons,
        delay_seconds=request.delay_seconds,
        max_age_seconds=request.max_age_seconds,
    )
    if updating:
        rows = [row for row in rows if row["reason"] != "late" or row["known_for"] > _UNREVIEWED_LATENESS_DELAY]
    if any(row["reason"] == "late" for row in rows):
        (status,) = await queries.graph_stats.status(db)
        rows = [row for row in rows if row["reason"] != "late" or status["pending"] <= _MAX_PENDING_FOR_LATENESS]
    matching = {row["id"] for row in rows}

    async def find_matching() -> set[int]:
        found = await queries.notifications.matching(
            db,
            incidents=matching,
            owners=request.owners,
            tiers=request.tiers,
            datastores=datastores,
            downstream=request.downstream,
        )
        return set(found)

    if rows and (request.owners or request.tiers or datastores):
        # An open incident that does not match is asked about at every poll, because it may grow or gain an owner.
        question = digest_of(astuple(replace(request, holder="")), [(row["id"], row["problems"]) for row in rows])
        matching = await cached(db, ("matching incidents", question), find_matching, len)
    notices = [
        Notice(str(row["id"]), "reopened" if row["was_sent"] else "opened") for row in rows if row["id"] in matching
    ]
    notices += [Notice(str(incident), "closed") for incident in await queries.notifications.to_close(db, rule=rule)]
    return DueNotices(notices, [row["id"] for row in rows if not row["is_open"] and row["id"] not in matching])
