"""The response documents for how assets differ between two times. Their field names are JSON keys."""

from typing import Literal

from msgspec import Struct

from headwater.model.changes import FieldChange

Change = Literal["added", "removed", "changed"]


class FieldDifference(Struct):
    """How one field differs. Its formulas and types are given only if they differ."""

    name: str | None  # null stands for the asset's rows, whose formulas are its filters and joins
    change: Change
    formulas_before: list[str] = []
    formulas_after: list[str] = []
    type_before: str | None = None
    type_after: str | None = None


class ConnectionDifference(Struct):
    """How one connection differs. One that has gone stale counts as removed, as does a field connection."""

    id: str
    change: Change  # "changed": it carries other fields, or computes one differently
    fields_added: list[FieldChange]
    fields_removed: list[FieldChange]
    fields_changed: list[FieldChange]  # those whose downstream field has another formula


class AssetDifference(Struct):
    """How an asset and the connections into it differ."""

    asset: str  # the asset's id
    change: Change | None  # "changed" if any of its fields differs, and null if only its connections do
    fields: list[FieldDifference]
    connections: list[ConnectionDifference]
