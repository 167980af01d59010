"""The response documents for what stands behind a datastore's map. Their field names are JSON keys."""

from msgspec import Struct

from headwater.model.answers import MapFlow
from headwater.model.documents import Asset, Check


class MapRoutes(Struct):
    """The flows that lie on paths of assets through one card. A card that is on both sides has flows on both."""

    between: list[MapFlow]  # those between the map's datastore and the card
    beyond: list[MapFlow]  # those on the far side of the card


class AnomalousAsset(Struct):
    """An asset with its failing checks."""

    asset: Asset
    anomalies: list[Check]


class MapConnection(Struct):
    """One of the connections that a flow counts."""

    id: str
    upstream: Asset
    downstream: Asset
    red: bool  # it has anomalies at both ends
