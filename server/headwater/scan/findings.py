"""What a scan has read, checked and written so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

State = Literal["START", "RUNNING", "COMPLETE", "FAIL", "ABORT"]


class Table(NamedTuple):
    """A dataset by its OpenLineage name, such as `postgres://db.example.com:5432` and `shop.public.orders`."""

    namespace: str
    name: str


class Result(NamedTuple):
    passed: bool
    failing_rows: int | None


class Use(NamedTuple):
    """One table that feeds another, or one of its fields. With no `downstream_field`, that field chose the rows."""

    downstream: Table
    upstream: Table
    upstream_field: str | None = None
    downstream_field: str | None = None


@dataclass(frozen=True)
class Findings:
    """Never changed in place, so that another thread can send one while the scan goes on."""

    read: Mapping[Table, int | None] = field(default_factory=dict)  # with the count of rows
    written: Mapping[Table, int | None] = field(default_factory=dict)
    uses: tuple[Use, ...] = ()
    results: Mapping[tuple[Table, str, str | None], Result] = field(default_factory=dict)  # by table, check and field


@dataclass(frozen=True)
class Report:
    """A run at one moment. It holds all that the earlier reports did."""

    namespace: str
    job: str
    run_id: str
    state: State
    time: datetime
    findings: Findings
    error: str | None = None
