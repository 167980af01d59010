"""Read what was declared to make a template: an entry of a publication, or a job event."""

from collections.abc import Sequence

import orjson

from headwater.backend.store import contents
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.input_refs import EntryInput, decode_input_ref
from headwater_parsers.entries import Entry, EventEntry
from headwater_parsers.json_documents import Json


async def declared_entries(db: DbConnection, templates: Sequence[Row]) -> list[tuple[Row, Entry]]:
    """Return the templates that come from declarations, each with its entry. The rows must have `input_ref`."""
    input_refs = ((row, decode_input_ref(row["input_ref"])) for row in templates)
    keys = [(row, input_ref.entry) for row, input_ref in input_refs if isinstance(input_ref, EntryInput)]
    bodies = await contents.fetch(db, (key for _, key in keys))
    return [(row, contents.decode_entry(bodies[key])) for row, key in keys]


async def declared_job_events(db: DbConnection, templates: Sequence[Row]) -> list[tuple[Row, Json]]:
    """Return the templates that come from job events, each with its event's content."""
    entries = await declared_entries(db, templates)
    events = ((row, orjson.loads(entry.content)) for row, entry in entries if isinstance(entry, EventEntry))
    return [(row, event) for row, event in events if event.get("job")]
