"""Create templates, and keep their dates and counts in step with their occurrences."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from headwater.backend.derive import pruned_occurrences
from headwater.backend.derive.batch import Batch, Dirty
from headwater.backend.derive.claims import dirtied_by
from headwater.backend.derive.retirement import queue_retirements
from headwater.backend.store import queries
from headwater.backend.store.database import Row
from headwater.backend.store.queries.templates import (
    OccurrenceRow,
    TemplateDates,
    TemplateDatesRow,
    TemplateIdentity,
    TemplateRow,
)
from headwater.backend.store.tasks import parse_after_load
from headwater_parsers.sql.lexical import Constants


class Occurrence(Struct, frozen=True):
    """One repeat of a template: a run, or a group of statements."""

    template: TemplateIdentity
    first_at: datetime
    last_at: datetime
    completed: bool
    input_ref: bytes
    constants: Constants
    parent: bytes | None = None  # the key of its parent run


async def add_templates(batch: Batch, templates: Sequence[TemplateRow]) -> dict[bytes, int]:
    """Store new templates and queue them for parsing. Returns their ids by hash."""
    ids = {row["hash"]: row["id"] for row in await queries.templates.add(batch.db, templates=templates)}
    unfinished = {ids[identity.hash] for identity, dates in templates if identity.observed and not dates.effective_at}
    await queries.parse_queue.add_unhurried(batch.db, templates=unfinished)
    await queries.parse_queue.add(batch.db, templates=set(ids.values()) - unfinished)
    return ids


async def set_dates(batch: Batch, dates: Mapping[int, TemplateDates], *, is_large_load: bool = False) -> Dirty:
    """Update the dates of stored templates, and queue for parsing those whose new dates need it."""
    db = batch.db
    rows = await queries.templates.set_dates(db, templates=(TemplateDatesRow(*item) for item in dates.items()))
    outdated = [row["id"] for row in rows if row["needs_parsing"]]
    if outdated and is_large_load:
        await parse_after_load(db, outdated)
    else:
        await queries.parse_queue.add_unhurried(db, templates=outdated)
    retired_or_revived = (row["id"] for row in rows if row["liveness_changed"])
    claimed = dirtied_by(batch, await queries.claims.everything_claimed(db, templates=retired_or_revived))
    return claimed | Dirty(names={name for row in rows for name in row["located"]}, redated_templates=set(dates))


async def record_occurrences(
    batch: Batch, occurrences: Mapping[bytes, Occurrence | None], *, is_large_load: bool = False
) -> Dirty:
    """Add, change or move each occurrence, or delete it if it is None. A template with none left is to be deleted."""
    db = batch.db
    found = await queries.templates.get_occurrences(db, keys=occurrences)
    stored = {row["key"]: row for row in found if row["input_ref"]}  # a pruned one is a record, and never changes
    present = {key: occurrence for key, occurrence in occurrences.items() if occurrence}
    identities = {occurrence.template.hash: occurrence.template for occurrence in present.values()}
    templates = await queries.templates.by_hash(db, hashes=identities)
    ids: dict[bytes, int] = {row["hash"]: row["id"] for row in templates}
    dates = {row["hash"]: _dates_from_row(row) for row in templates}
    dirty = await _correct_identities(batch, templates, identities)
    revived = await cancel_retirements(batch, [row["id"] for row in templates if row["is_retiring"]])

    # A new or longer occurrence can only extend its template's dates. After any other change, they are counted again.
    deleted = stored.keys() - present.keys()
    to_recount = {stored[key]["template"] for key in deleted}.union(revived)
    new_templates: dict[bytes, TemplateIdentity] = {}
    changed: dict[bytes, Occurrence] = {}
    for key, occurrence in present.items():
        template, old = occurrence.template.hash, stored.get(key)
        keeps_template = old is not None and old["template"] == ids.get(template)
        if old and keeps_template and _is_unchanged(old, occurrence):
            continue
        changed[key] = occurrence
        if old and not (keeps_template and _only_grew(old, occurrence) and dates[template].first_occurrence != key):
            to_recount.add(old["template"])
        if template not in dates:
            new_templates[template] = occurrence.template
            dates[template] = TemplateDates(
                occurrence.first_at,
                occurrence.last_at,
                None,
                0,
                True,
                key,
                occurrence.input_ref,
                occurrence.constants.exact,
            )
        _extend_dates(dates[template], key, occurrence, is_new=not keeps_template)

    ids |= await add_templates(batch, [TemplateRow(identity, dates[key]) for key, identity in new_templates.items()])
    rows = [
        OccurrenceRow(
            key, ids[o.template.hash], o.first_at, o.last_at, o.completed, o.input_ref, *o.constants, o.parent
        )
        for key, o in changed.items()
    ]
    # Only an occurrence from before a prune's cut-off can have pruned ones that depend on it.
    pruned_before = await queries.installation.pruned_before(db) if rows or deleted else None
    old_rows = [row for row in rows if pruned_before and row.first_at < pruned_before]
    if pruned_before:
        old_keys = [row.key for row in old_rows if row.key in stored]
        await pruned_occurrences.before_changes(
            db,
            altered=deleted.union(key for key in old_keys if stored[key]["last_at"] != changed[key].last_at),
            failed=[key for key in old_keys if changed[key].template.failed],
            overwritten=[row["key"] for row in found if not row["input_ref"] and row["key"] in present],
        )
    await queries.templates.add_occurrences(db, occurrences=[row for row in rows if row.key not in stored])
    await queries.templates.update_occurrences(db, occurrences=(row for row in rows if row.key in stored))
    await queries.templates.delete_occurrences(db, keys=deleted)
    to_recount |= await pruned_occurrences.follow_exemplars(db, old_rows)

    extended = {ids[key]: dates[key] for key in {o.template.hash for o in changed.values()} - new_templates.keys()}
    dirty |= await _set_or_recount_dates(batch, extended, to_recount, is_large_load=is_large_load)
    if old_rows:
        await queries.exemplars.gather_counts(db, templates=to_recount.union(row.template for row in old_rows))
    return dirty


async def recount_templates(batch: Batch, ids: Collection[int]) -> Dirty:
    """Compute the dates and counts of observed templates again from their occurrences."""
    dirty = await _set_or_recount_dates(batch, {}, set(ids))
    await queries.exemplars.gather_counts(batch.db, templates=ids)
    return dirty


async def cancel_retirements(batch: Batch, templates: Collection[int]) -> list[int]:
    """Keep templates that were about to leave the graph, and return them. They may have missed a parse meanwhile."""
    revived = await queries.retirement_queue.cancel(batch.db, templates=templates)
    await queries.parse_queue.add(batch.db, templates=revived)
    return revived


async def _set_or_recount_dates(
    batch: Batch, known: dict[int, TemplateDates], to_recount: set[int], *, is_large_load: bool = False
) -> Dirty:
    recounted = {row["id"]: _dates_from_row(row) for row in await queries.templates.recount(batch.db, ids=to_recount)}
    dirty = await set_dates(batch, known | recounted, is_large_load=is_large_load)
    await queue_retirements(batch, dict.fromkeys(to_recount - recounted.keys()))
    return dirty


async def _correct_identities(
    batch: Batch, templates: Sequence[Row], identities: Mapping[bytes, TemplateIdentity]
) -> Dirty:
    """Rewrite the templates that an earlier release described differently, such as without `streaming`."""
    outdated = [
        row
        for row in templates
        if TemplateIdentity(*(row[column] for column in TemplateIdentity.__struct_fields__)) != identities[row["hash"]]
    ]
    if not outdated:
        return Dirty()
    ids = [row["id"] for row in outdated]
    await queries.templates.set_identities(batch.db, templates=(identities[row["hash"]] for row in outdated))
    await queries.parse_queue.add(batch.db, templates=ids)
    return dirtied_by(batch, await queries.claims.everything_claimed(batch.db, templates=ids))


def _dates_from_row(row: Row) -> TemplateDates:
    return TemplateDates(
        first_seen=row["first_seen"],
        last_seen=row["last_seen"],
        effective_at=row["effective_at"],
        count=row["count"],
        live=True,
        first_occurrence=row["first_occurrence"],
        input_ref=row["input_ref"],
        constants=row["constants"],
        constants_vary=row["constants_vary"],
    )


def _is_unchanged(old: Row, new: Occurrence) -> bool:
    columns = ("first_at", "last_at", "completed", "input_ref", "constants", "undated_constants", "dates", "parent")
    current = new.first_at, new.last_at, new.completed, new.input_ref, *new.constants, new.parent
    return tuple(old[column] for column in columns) == current


def _only_grew(old: Row, new: Occurrence) -> bool:
    spans_old = new.first_at <= old["first_at"] and new.last_at >= old["last_at"]
    return bool(spans_old and new.completed >= old["completed"] and new.constants.exact == old["constants"])


def _extend_dates(dates: TemplateDates, key: bytes, occurrence: Occurrence, *, is_new: bool) -> None:
    constants = occurrence.constants.exact
    dates.constants_vary |= constants != dates.constants
    latest = dates.effective_at is not None, dates.effective_at or dates.last_seen, dates.constants
    if (occurrence.completed, occurrence.last_at, constants) > latest:
        dates.constants = constants
    if (occurrence.first_at, key) < (dates.first_seen, dates.first_occurrence or b""):
        dates.first_seen, dates.first_occurrence, dates.input_ref = occurrence.first_at, key, occurrence.input_ref
    dates.last_seen = max(dates.last_seen, occurrence.last_at)
    if occurrence.completed:
        dates.effective_at = max(dates.effective_at or occurrence.last_at, occurrence.last_at)
    dates.count += is_new
