"""Split an event into its content and its envelope, and join them again.

The content is the job and the datasets, which repeat from run to run, so it is stored once. The envelope is everything
else, such as the time, the run id and row counts, and is stored for each event.
"""

import sys
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal

import msgspec
import orjson
from msgspec import Struct

from headwater_parsers.claims import Ref
from headwater_parsers.credentials import may_hold_credentials, scrub_json, scrub_name
from headwater_parsers.dbt.invocations import invocation_key
from headwater_parsers.json_documents import (
    BadDocument,
    Json,
    decode_if_raw,
    decode_partially,
    encode,
    expand_if_contains,
    too_deep_error,
)
from headwater_parsers.names import replace_nul
from headwater_parsers.openlineage.producers import sqlmesh
from headwater_parsers.times import parse_time

STATES = frozenset({"START", "RUNNING", "COMPLETE", "FAIL", "ABORT"})
_CONTENT_KEYS = ("producer", "job", "inputs", "outputs", "dataset")
_MEASUREMENT_FACETS = ("outputStatistics", "inputStatistics", "dataQualityMetrics")
_MEASUREMENT_HINTS = (b"putStatistics", b"dataQualityMetrics")
# The dataset keys under which a measurement facet may appear.
_MEASUREMENT_PARENT_KEYS = {"inputs": ("inputFacets",), "outputs": ("outputFacets", "facets")}
_CONTENT_RUN_FACETS = ("tags", "extractionError")
_MAX_ERROR_CHARACTERS = 2000
_MAX_DEPENDENCIES = 1000


class RunKey(Struct, frozen=True, array_like=True):
    """What identifies a run: its job and its run id."""

    job: Ref
    run_id: str


class RunDependency(Struct, frozen=True, array_like=True, order=True):
    """An entry of a run's jobDependencies facet."""

    direction: Literal["upstream", "downstream"]
    job: Ref
    run_id: str  # empty if the entry names only a job


class EventHeader(Struct, frozen=True, array_like=True):
    """What one event says about its run. Job and dataset events have only a kind and a time."""

    kind: Literal["run", "job", "dataset"]
    time: datetime
    run: RunKey | None = None
    state: str = "OTHER"
    parent: RunKey | None = None
    rows: int | None = None
    error: str | None = None
    query_id: str | None = None
    dbt_invocation: int | None = None
    dependencies: tuple[RunDependency, ...] = ()


def decode_event(raw: bytes) -> Any:
    """Decode an event for `split_event`. Its datasets are most of its size and seldom change, so they stay `Raw`."""
    return decode_partially(raw, ("inputs", "outputs"))


def split_event(event: Any, max_depth: int, max_name: int) -> tuple[EventHeader, bytes, bytes]:
    """Return an event's header, content and envelope. This removes the content from `event`.

    The envelope has no credentials. The content must still go through `ContentCleaner`, which the caller needs to run
    only once for each distinct content.
    """
    if not isinstance(event, dict):
        raise BadDocument(f"an event is a JSON object, not {_describe_value(event)}")
    content = {key: event.pop(key) for key in _CONTENT_KEYS if key in event}
    measurements = _pop_measurements(content)
    envelope = _encode_envelope(event, measurements, max_depth)
    if may_hold_credentials(envelope):
        event = scrub_json(event)
        envelope = orjson.dumps([event, scrub_json(measurements)])
    facets = _run_facets(event)
    header = _read_header(event, content, facets, measurements, max_name)
    content["run"] = {name: facets[name] for name in _CONTENT_RUN_FACETS if facets.get(name)}
    if isinstance(source := _get_path(facets, "externalQuery", "source"), str):
        content["run"]["externalQuery"] = {"source": source}
    try:
        return header, msgspec.json.encode(content), envelope
    except RecursionError:
        raise too_deep_error(max_depth) from None


def split_sql(content: bytes) -> tuple[bytes, str | None]:
    """Return a content with an empty text in place of its job's SQL, and that SQL. Without any, it stays as it is."""
    document = decode_event(content)
    facet = _get_path(document, "job", "facets", "sql")
    if not isinstance(query := _get_path(facet, "query"), str):
        return content, None
    facet["query"] = ""
    return msgspec.json.encode(document), query


def scrub_content(content: bytes) -> bytes:
    """Remove the credentials from a stored content, exactly as `ContentCleaner` does."""
    document = orjson.loads(content)
    scrubbed = scrub_decoded_content(document)
    return content if scrubbed == document else orjson.dumps(scrubbed)


def scrub_decoded_content(document: Any) -> Any:
    """Return a copy of a content without its credentials."""
    scrubbed = scrub_json(document)
    if isinstance(document, dict) and "run" in document:  # It holds run facets, which are masked as in the envelope.
        scrubbed["run"] = scrub_json({"facets": document["run"]})["facets"]
    return scrubbed


def scrub_envelope(envelope: bytes) -> bytes:
    """Remove the credentials from a stored envelope, exactly as `split_event` does."""
    return orjson.dumps(scrub_json(orjson.loads(envelope))) if may_hold_credentials(envelope) else envelope


def join_event(content: bytes, envelope: bytes) -> Json:
    """Rebuild the event as it was sent, without its credentials."""
    decoded_content, (event, measurements) = orjson.loads(content), orjson.loads(envelope)
    del decoded_content["run"]
    for side, index, parent_key, name, facet in measurements:
        decoded_content[side][index][parent_key][name] = facet
    return dict(event | decoded_content)


def read_stored_header(content: bytes, envelope: bytes) -> EventHeader:
    """Read a stored event's header. No limit is applied, because the event met the limits in force when it arrived."""
    event, measurements = orjson.loads(envelope)
    return _read_header(event, orjson.loads(content), _run_facets(event), measurements, sys.maxsize)


def _encode_envelope(event: Json, measurements: list[list[Any]], max_depth: int) -> bytes:
    """Encode `[event, measurements]`.

    The depth check wraps the measurements in two more lists, because each was two levels deeper in the event.
    """
    encoded_measurements = encode([[measurements]], max_depth)[2:-2] if measurements else b"[]"
    return b"[%b,%b]" % (encode(event, max_depth), encoded_measurements)


def _run_facets(event: Json) -> Json:
    facets = _get_path(event, "run", "facets")
    return facets if isinstance(facets, dict) else {}


def _read_header(event: Json, content: Json, facets: Json, measurements: list[list[Any]], max_name: int) -> EventHeader:
    if content.get("job") is None and content.get("dataset") is None:
        raise BadDocument("the event has neither a job nor a dataset")
    job = None if content.get("job") is None else _read_ref(content["job"], "job", max_name)
    if not isinstance(text := event.get("eventTime"), str):
        raise BadDocument(f"eventTime must be a time such as 2026-03-01T10:00:00Z, not {_describe_value(text)}")
    try:
        time = parse_time(text)
    except ValueError as error:
        raise BadDocument(f"eventTime: {error}") from None
    if job is None:
        _read_ref(content["dataset"], "dataset", max_name)
        return EventHeader("dataset", time)
    if event.get("run") is None:
        return EventHeader("job", time)
    # An event without a run id cannot be merged with other events, so its time serves as the id.
    run_id = _as_text(_get_path(event, "run", "runId")) or time.isoformat()
    check_length(run_id, "run.runId", max_name)
    state = str(event.get("eventType")).upper()
    # Keep one count for each output, because older producers give the same count in two places.
    by_output = {
        index: _get_path(facet, "rowCount") for _, index, _, name, facet in measurements if name == "outputStatistics"
    }
    counts = [count for count in by_output.values() if type(count) is int and count >= 0]
    message = _as_text(_get_path(facets, "errorMessage", "message"))
    if failure := sqlmesh.hidden_failure(state, facets):
        state, message = "FAIL", message or failure
    query_id = _as_text(_get_path(facets, "externalQuery", "externalQueryId"))
    return EventHeader(
        "run",
        time,
        RunKey(job, run_id),
        state if state in STATES else "OTHER",
        _parent_run(facets.get("parent") or facets.get("parentRun"), max_name),
        min(sum(counts), 2**63 - 1) if counts else None,
        message and _shorten_error(message),
        query_id if query_id and len(query_id) <= 500 else None,
        invocation_key(content, facets["dbt_run"]) if "dbt_run" in facets else None,
        _dependencies(facets["jobDependencies"], max_name) if "jobDependencies" in facets else (),
    )


def _shorten_error(message: str) -> str:
    """Keep the start of a long error, which says what failed, and more of its end, which says why."""
    head = _MAX_ERROR_CHARACTERS // 4
    tail = _MAX_ERROR_CHARACTERS - head - 3
    return message if len(message) <= _MAX_ERROR_CHARACTERS else f"{message[:head]}\n…\n{message[-tail:]}"


def _dependencies(facet: Any, max_name: int) -> tuple[RunDependency, ...]:
    found = set()
    for direction in ("upstream", "downstream"):
        for entry in entries if isinstance(entries := _get_path(facet, direction), list) else ():
            with suppress(BadDocument):
                job = _read_ref(_get_path(entry, "job"), "jobDependencies", max_name)
                found.add(RunDependency(direction, job, (_as_text(_get_path(entry, "run", "runId")) or "")[:max_name]))
    return tuple(sorted(found)[:_MAX_DEPENDENCIES])


def _parent_run(facet: Any, max_name: int) -> RunKey | None:
    if not (run_id := _as_text(_get_path(facet, "run", "runId"))):
        return None
    try:
        return RunKey(_read_ref(facet.get("job"), "parent", max_name), run_id)
    except BadDocument:
        return None


def _pop_measurements(content: Json) -> list[list[Any]]:
    """Remove the facets that differ in every run, such as row counts, and return each with its location."""
    measurements = []
    for side, parent_keys in _MEASUREMENT_PARENT_KEYS.items():
        datasets = _expand_member(content, side)
        for index in range(len(datasets) if isinstance(datasets, list) else 0):
            dataset = _expand_member(datasets, index)
            for parent_key in parent_keys if isinstance(dataset, dict) else ():
                if isinstance(facets := _expand_member(dataset, parent_key), dict):
                    names = [name for name in _MEASUREMENT_FACETS if name in facets]
                    measurements += [[side, index, parent_key, name, decode_if_raw(facets.pop(name))] for name in names]
    return measurements


def _expand_member(parent: Any, key: str | int) -> Any:
    """Return `parent[key]`, first decoding one level of it in place if it may contain a measurement."""
    if isinstance(parent, dict) and key not in parent:
        return None
    parent[key] = expand_if_contains(parent[key], _MEASUREMENT_HINTS)
    return parent[key]


def _read_ref(value: Any, path: str, max_name: int) -> Ref:
    if not isinstance(value, dict):
        raise BadDocument(f"{path} must be an object with a namespace and a name, not {_describe_value(value)}")
    namespace, name = value.get("namespace"), value.get("name")
    for key, text in (("namespace", namespace), ("name", name)):
        if not isinstance(text, str) or not text.strip():
            raise BadDocument(f"{path}.{key} must be a text that is not empty, not {_describe_value(text)}")
        check_length(text, f"{path}.{key}", max_name)
    return Ref(replace_nul(scrub_name(str(namespace))), replace_nul(scrub_name(str(name))))


def check_length(name: Any, path: str, max_bytes: int) -> None:
    """Raise `BadDocument` if a name is a text of more than `max_bytes`. The message calls it by its `path`."""
    if isinstance(name, str) and len(name) * 4 > max_bytes and len(name.encode()) > max_bytes:
        raise BadDocument(f"{path} is longer than the limit of {max_bytes:,} bytes")


def _get_path(value: Any, *keys: str) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _as_text(value: Any) -> str | None:
    return replace_nul(str(value)) if type(value) in (str, int) else None


def _describe_value(value: Any) -> str:
    kinds = {dict: "an object", list: "an array", bool: "true or false", type(None): "null or absent"}
    return "an empty text" if isinstance(value, str) and not value.strip() else kinds.get(type(value), repr(value)[:40])
