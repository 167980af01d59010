"""Make the monthly partitions of `event` and `statement` as input for them arrives."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal

from headwater.store.database import Database

_FIRST_YEAR = 2020  # all that is earlier shares one partition


async def add_months(database: Database, table: Literal["event", "statement"], times: Iterable[datetime]) -> None:
    """The times are in UTC. Each partition is committed by itself, so that its lock is held for a moment only."""
    for month in {(table, time.year, time.month) for time in times if time.year >= _FIRST_YEAR} - database.months:
        async with database.link() as link:
            await link.run("input.add_month", table, date(month[1], month[2], 1))
        database.months.add(month)
