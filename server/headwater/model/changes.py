"""The response documents for the changes in a period. Their field names are JSON keys."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from headwater.model.documents import Asset, Source
from headwater_parsers.claims import Ref


class FieldChange(Struct, frozen=True):
    """A field connection that was added or retired."""

    upstream: str
    downstream: str | None  # null if the upstream field affects the whole table, as a filter does


class FormulaChange(Struct):
    """A change to how one writer computes a field. The formula of a plain copy is the name of the copied field."""

    field: str
    before: str
    after: str
    time: datetime  # when the first run or statement with the new formula completed, or when it was declared
    source: Source
    job: Ref | None


class FormulaHistory(Struct):
    """One page of the changes to an asset's formulas, newest first."""

    items: list[FormulaChange]
    next: str | None
    truncated: bool  # the asset has more versions than can be compared; `as_of` reaches the earlier ones


class ConnectionChange(Struct):
    """The net change to one connection over a period, and every change to its formulas."""

    change: Literal["added", "retired", "changed"]  # "changed": it existed at both times, with other fields or formulas
    connection: str  # the connection's id
    upstream: Asset
    downstream: Asset
    time: datetime  # when it last changed within the period
    sources: list[Source]  # the sources whose evidence or formulas changed
    fields_added: list[FieldChange]
    fields_retired: list[FieldChange]
    formulas: list[FormulaChange]  # oldest first
    formulas_truncated: bool  # the table had more versions in the period than can be listed; the newest are given
