"""The route by which catalogs, BI tools and dbt projects declare lineage."""

import asyncio

from msgspec import Struct

from headwater.actors import SENDERS
from headwater.api.routing import Call, Routes
from headwater.ingest.bounds import check_name
from headwater.ingest.declarations import declare, publication_entries
from headwater.problems import NotFound
from headwater_parsers.inputs import Publication

routes = Routes()
TYPES = ("catalog", "bi", "dbt")


class Declared(Struct):
    in_effect: bool  # false for a part of which others are still to come


@routes.add("PUT", "/publications/{type}/{name:path}", SENDERS)
async def publish(call: Call, type: str, name: str, body: Publication) -> Declared:
    """Declare all that one publisher knows. What its last complete publication held and this one omits is retired."""
    if type not in TYPES:
        raise NotFound(f"{type[:100]!r} is no type of publication; the types are {', '.join(TYPES)}")
    limits = call.services.limits
    check_name(name, "the publisher's name", limits)
    entries = await asyncio.to_thread(publication_entries, type, name, body, limits)
    async with call.services.database.transaction() as link:
        in_effect = await declare(link, entries, body, call.actor.key, limits)
    call.services.writer.wake()
    return Declared(in_effect)
