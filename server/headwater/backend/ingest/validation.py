"""The checks on times and names that every kind of input shares.

Each takes a `location`, such as `statements[3].time`, with which its error message begins.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from headwater.model.errors import Invalid
from headwater.model.settings import Limits
from headwater_parsers.claims import Ref
from headwater_parsers.inputs import FieldPair


def to_utc(time: datetime, location: str) -> datetime:
    """Convert a time to UTC. One without a zone is taken to be in UTC already."""
    if not 1900 <= time.year < 9999:  # such as the zero value of a time that was never set
        raise Invalid(f"{location}: the year {time.year} cannot be meant")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def check_time(time: datetime, location: str, limits: Limits, now: datetime) -> datetime:
    """Convert a time to UTC, and refuse it if it is too far in the future."""
    time = to_utc(time, location)
    if time > now and time - now > timedelta(hours=limits.future_hours):
        hours = f"{limits.future_hours:g}"
        raise Invalid(f"{location}: {time.isoformat()} is over {hours} hours ahead of the server's clock")
    return time


def describe_pruned_time(time: datetime, pruned_before: datetime) -> str:
    """Return the reason for refusing input that is dated before the last prune."""
    return f"{time.isoformat()} is before {pruned_before.isoformat()}, up to which this server's input has been pruned"


def may_be_too_long(name: str, limits: Limits) -> bool:
    """Say cheaply whether a name needs measuring. A character takes at most four bytes."""
    return len(name) * 4 > limits.name_bytes


def check_name(name: str, location: str, limits: Limits) -> None:
    """Refuse a name that is blank or too long."""
    if not name.strip():
        raise Invalid(f"{location} is empty", field=location, message="this cannot be empty")
    if may_be_too_long(name, limits) and len(name.encode()) > limits.name_bytes:
        fault = f"is longer than the limit of {limits.name_bytes:,} bytes"
        raise Invalid(f"{location} {fault}", field=location, message=f"this {fault}")


def check_ref(ref: Ref, location: str, limits: Limits) -> None:
    """Refuse a dataset whose namespace or name is blank or too long."""
    check_name(ref.namespace, f"{location}.namespace", limits)
    check_name(ref.name, f"{location}.name", limits)


def check_field_pairs(pairs: Sequence[FieldPair], location: str, limits: Limits) -> None:
    """Refuse field connections in which a field's name is too long."""
    for index, pair in enumerate(pairs):
        for side, name in (("upstream", pair.upstream), ("downstream", pair.downstream)):
            if name and may_be_too_long(name, limits):
                check_name(name, f"{location}.fields[{index}].{side}", limits)
