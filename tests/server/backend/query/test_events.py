"""Stored events, by their own times or in the order in which they arrived."""

import uuid

import asyncpg

from tests.support.events import event


async def test_events_are_listed_by_time_or_by_arrival_with_unknown_arrivals_last(hw, me):
    run = str(uuid.uuid4())
    for minute in (3, 4, 2, 5, 1):
        hw.emit(event([], [], "RUNNING", job=me, run=run, minute=minute))
    (stored,) = hw.items("/runs", job=me)

    def minutes(**query):
        return [int(one["time"][14:16]) for one in hw.items("/events", run=stored["id"], limit=2, **query)]

    assert minutes() == [5, 4, 3, 2, 1]
    assert minutes(order="arrival") == [1, 5, 2, 4, 3]
    connection = await asyncpg.connect(hw.database_url)
    forget = "UPDATE event SET arrived_at = NULL WHERE subject = $1 AND extract(minute FROM time) IN (1, 3, 5)"
    await connection.execute(forget, bytes.fromhex(stored["id"]))
    await connection.close()
    assert minutes(order="arrival") == [2, 4, 5, 3, 1]
