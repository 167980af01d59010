"""The route by which a relay, such as `headwater consume`, records what it had to skip."""

from typing import Annotated

from msgspec import Meta, Struct

from headwater.actors import SENDERS
from headwater.api.routing import Call, Routes
from headwater_parsers.credentials import scrub_json, scrub_name
from headwater_parsers.names import storable

routes = Routes()


class SkippedMessage(Struct, forbid_unknown_fields=True):
    origin: Annotated[str, Meta(min_length=1, max_length=500, description="Where the message can be found.")]
    reason: Annotated[str, Meta(min_length=1)]
    job: str | None = None


class SkippedMessages(Struct, forbid_unknown_fields=True):
    refusals: Annotated[list[SkippedMessage], Meta(max_length=1000)]


@routes.add("POST", "/refusals", SENDERS, 204)
async def record_refusals(call: Call, body: SkippedMessages) -> None:
    """Record messages that a relay skipped, for `GET /events` to show.

    Each replaces the refusal that the server noted for the same event, which lacks its origin. Sending one again adds
    nothing.
    """
    async with call.services.database.transaction() as link:
        for one in body.refusals:
            job = None if one.job is None else storable(scrub_name(one.job[:20_000])[:300])
            await link.run("refusals.place", _kept(one.origin), _kept(one.reason), job, call.actor.key)


def _kept(text: str) -> str:
    return storable(scrub_json(text)[:1000])
