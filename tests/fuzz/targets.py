"""All the fuzz targets. Each has seed inputs for one parser, and asserts what must be true for any input."""

from tests.fuzz import event_targets, file_targets, sql_targets  # noqa: F401
from tests.fuzz.registry import TARGETS

__all__ = ["TARGETS"]
