"""Read the notes that were imported from Marquez, which its documents draw on."""

from datetime import datetime
from typing import NamedTuple

from headwater.backend.query.declared_entries import declared_entries
from headwater.backend.store import queries
from headwater.backend.store.database import DbConnection
from headwater.model import marquez_notes
from headwater_parsers.entries import AssetEntry
from headwater_parsers.inputs import PublishedAsset


class MarquezNote(NamedTuple):
    """An imported note (see `headwater.model.marquez_notes`), with the times when it was first and last published."""

    entry: PublishedAsset
    created: datetime
    updated: datetime


async def fetch_notes(db: DbConnection, kind: marquez_notes.NoteKind) -> dict[marquez_notes.NoteSubject, MarquezNote]:
    """Return the imported notes of one kind, from every Marquez server, by subject."""
    entries = await declared_entries(
        db, await queries.marquez.notes(db, publisher_pattern=marquez_notes.publisher_name("%", kind))
    )
    return {
        subject: MarquezNote(entry.asset, row["created"], row["updated"])
        for row, entry in entries
        if isinstance(entry, AssetEntry) and (subject := marquez_notes.note_subject(entry.asset, kind))
    }
