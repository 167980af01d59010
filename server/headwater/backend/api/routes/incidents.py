"""Routes that list incidents, and that keep track of the notifications which agents send about them."""

from headwater.backend.api.exports import exportable
from headwater.backend.api.routing import RequestContext, Routes
from headwater.backend.derive.incidents import catch_up
from headwater.backend.query import incidents
from headwater.backend.query.assets import resolve_asset_id
from headwater.backend.query.notices import due_notices
from headwater.backend.store import queries
from headwater.backend.store.watchdog import GRAPH_WORK
from headwater.model.actors import EDITORS, READERS
from headwater.model.errors import Invalid
from headwater.model.incidents import Incident, Incidents, Notice, NoticeReport, NoticeRequest, Notices, RuleHold

routes = Routes()

_HOLD_SECONDS = 120  # after this, the rule of an agent that was killed passes to another
_MAX_DESCRIBED = 20
_MAX_RULE_NAME_LENGTH = 200


@exportable(routes, "/incidents", "incidents")
async def list_incidents(context: RequestContext, query: incidents.IncidentQuery) -> Incidents:
    """List the failures, lateness, anomalies and removed columns that are still read, newest first."""
    database, asset = context.services.database, None
    if query.asset:
        async with context.snapshot() as db:
            asset = await resolve_asset_id(db, query.asset)
    is_current = await catch_up(database, asset)
    async with context.snapshot() as db:
        return await incidents.list_incidents(db, query, updating=not is_current)


@routes.add("GET", "/incidents/{id}", READERS)
async def get_incident(context: RequestContext, id: str) -> Incident:
    """Get an incident with up to 1,000 of its problems. The id of one that was merged leads to the other."""
    await catch_up(context.services.database)
    async with context.snapshot() as db:
        return await incidents.get_incident(db, id)


@routes.add("POST", "/notifications/{rule:path}", EDITORS)
async def take_notices(context: RequestContext, rule: str, body: NoticeRequest) -> Notices:
    """List what one of an agent's rules has yet to send, and hold the rule so that no other agent sends it too."""
    _check_name(rule)
    database, public_url = context.services.database, context.services.settings.public_url
    nothing = Notices([], [], str(public_url) if public_url else None)
    is_current = await catch_up(database)
    async with database.connect() as db:
        if not await queries.notifications.hold_rule(db, rule=rule, holder=body.holder, seconds=_HOLD_SECONDS):
            return nothing
    notices: list[Notice] = []
    try:
        async with context.snapshot() as db:
            if await queries.rebuild.is_incomplete(db):
                return nothing
            notices, ignored = await due_notices(db, rule, body, updating=not is_current)
            described = await incidents.incidents_by_id(
                db, [int(notice.incident) for notice in notices[:_MAX_DESCRIBED]]
            )
        async with database.connect() as db:
            await queries.notifications.record(db, rule=rule, incidents=((id, False) for id in ignored), was_sent=False)
        return Notices(notices, described, nothing.web_url)
    finally:
        if not notices:
            async with database.connect() as db:
                await queries.notifications.hold_rule(db, rule=rule, holder=body.holder, seconds=0)


@routes.add("PUT", "/notifications/{rule:path}", EDITORS)
async def report_notices(context: RequestContext, rule: str, body: NoticeReport) -> RuleHold:
    """Record what a rule has sent, so that it is never listed again, and extend or release the hold on the rule."""
    _check_name(rule)
    async with context.services.database.transaction() as db:
        # This locks the rule, so no other agent can take it and repeat the messages while a review delays the record.
        seconds = 0 if body.release else _HOLD_SECONDS
        is_held = await queries.notifications.hold_rule(db, rule=rule, holder=body.holder, seconds=seconds)
        if sent := [(int(notice.incident), notice.event != "closed") for notice in body.sent]:
            db.raw.be_patient(GRAPH_WORK)
            await queries.problems.lock(db)  # so that no incident is merged meanwhile
            await queries.notifications.record(db, rule=rule, incidents=sent, was_sent=True)
    return RuleHold(bool(is_held) and not body.release)


def _check_name(rule: str) -> None:
    if not 0 < len(rule) <= _MAX_RULE_NAME_LENGTH:
        raise Invalid(f"the name of a rule must have 1 to {_MAX_RULE_NAME_LENGTH} characters")
