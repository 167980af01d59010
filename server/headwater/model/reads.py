"""The response documents about plain reads: who reads an asset, and what nobody reads. Field names are JSON keys."""

from datetime import date, datetime

from msgspec import Struct

from headwater.model.documents import Asset, SourceType


class Reader(Struct):
    """Someone who has queried an asset."""

    user: str | None  # null if the history names nobody
    reads: int
    last_read: date


class DailyReads(Struct):
    """The number of reads on one day in UTC."""

    day: date
    reads: int


class ViewReads(Struct):
    """The reads of a view that selects from an asset."""

    asset: Asset
    reads: int


class AssetReads(Struct):
    """How an asset has been read, directly or through views."""

    asset: Asset
    since: date | None  # the first day that was asked for
    # The first and last days for which the history of the asset's datastore has reads; null if it has none.
    known_since: date | None
    known_until: date | None
    reads: int
    direct_reads: int  # those that name the asset itself
    readers: list[Reader]  # those with most reads come first
    fields: dict[str, int]  # the reads of each field that has any, most first
    unread_fields: list[str]  # empty if no reads are known for the period
    views: list[ViewReads]
    days: list[DailyReads]  # those that have reads, in order


class TableWriter(Struct):
    """A job, a user in query history, or a dbt project that writes a table."""

    type: SourceType
    name: str  # of the job, datastore or project
    namespace: str | None  # this and `id` are those of a job
    id: str | None
    user: str | None  # for query history
    last_seen: datetime


class UnusedTable(Struct):
    """A table or view that nothing has read, directly or through anything downstream."""

    asset: Asset
    last_read: date | None  # its last direct read, which was before the period; null if none is known
    jobs: list[TableWriter]  # those that still write it


class ReadCoverage(Struct):
    """For which period the reads of a datastore are known."""

    datastore: str
    known_since: date | None  # the first day that has a read
    known_until: date | None  # the last
    days_with_reads: int
    unread_since: date | None  # its listed tables have no read from this day on; null if no claim is made
    reason: str | None  # why no claim is made


class UnusedTables(Struct):
    """One page of the tables that nothing reads."""

    items: list[UnusedTable]
    days: int
    coverage: tuple[ReadCoverage, ...]
    # How many further tables have no known read, and are left out because they feed something whose reads are not
    # collected, or because a read of an incomplete name may have meant them.
    undecided: int
    gaps: int = 0  # how many assets that may be in use have a gap, which may hide that a listed table feeds them
    next: str | None = None  # the cursor of the next page; null on the last page
    incomplete: str | None = None  # why the graph is incomplete, in which case no table is listed
