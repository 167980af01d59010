"""The route that reads a publication back."""

from headwater.actors import READERS
from headwater.api.routing import Call, Routes
from headwater.questions.documents import Paging
from headwater.questions.publications import PublishedAssets, published_assets

routes = Routes()


@routes.add("GET", "/publications/{type}/{name:path}", READERS)
async def get_published_assets(call: Call, type: str, name: str, query: Paging) -> PublishedAssets:
    """The assets that a publisher declares today, as it sent them. A page may hold fewer than `limit`."""
    async with call.services.database.snapshot() as link:
        return await published_assets(link, type, name, query)
