"""Pending work is described in words."""

from typing import get_args

from headwater.backend.query import pending_work
from headwater.backend.store import tasks


def test_every_task_has_a_description_under_the_byte_by_which_it_is_counted():
    for task in get_args(tasks.Task):
        encoded = tasks.encode(task(*[None] * len(task.__struct_fields__)))
        assert str(encoded[1]) in pending_work._DESCRIPTIONS, task
