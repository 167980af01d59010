"""Notice that a read is about to become long, so that it can be started again where it holds up nothing else."""

from contextvars import ContextVar

MAX_SHORT_READ_ASSETS = 2500
# Whether the current request stores nothing, and runs in a process that also takes events and short reads.
must_stay_short: ContextVar[bool] = ContextVar("must_stay_short", default=False)


class LongRead(Exception):
    """The read is about too many assets for this process."""


def check_size(assets: int) -> None:
    """Raise `LongRead` if the current request may not go on to read about this many assets."""
    if assets > MAX_SHORT_READ_ASSETS and must_stay_short.get():
        raise LongRead
