"""Work out from a publisher's declarations when each of its entries was live. Each entry is one template."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

import msgspec

from headwater.backend.derive.batch import Batch, Dirty
from headwater.backend.derive.model_order import entry_depths
from headwater.backend.derive.partial_inventories import PartialInventories
from headwater.backend.derive.partial_manifests import PartialManifests
from headwater.backend.derive.retirement import queue_retirements
from headwater.backend.derive.templates import add_templates, cancel_retirements, set_dates
from headwater.backend.store import contents, declarations, queries
from headwater.backend.store.database import Row
from headwater.backend.store.declarations import Declaration, encode_entries, entry_hashes
from headwater.backend.store.encoding import digest, digest_of, encode
from headwater.backend.store.input_refs import EntryInput, decode_input_ref
from headwater.backend.store.queries.declarations import AppliedRow, DeclarationRow, Publisher
from headwater.backend.store.queries.templates import TemplateDates, TemplateIdentity, TemplateRow, ValidityPeriodRow
from headwater.backend.store.registry import load_datastores
from headwater.backend.store.tasks import DeclarationArrived
from headwater_parsers.entries import EventEntry
from headwater_parsers.openlineage.event import EventHeader
from headwater_parsers.openlineage.static import declarations_in


@dataclass(slots=True)
class _ValidityPeriod:
    valid_from: datetime
    last_listed_at: datetime
    valid_until: datetime | None = None


@dataclass
class _Timeline:
    """The validity periods of one publisher's entries, as its declarations are applied in order of time."""

    publisher: Row
    applied_until: datetime | None = None
    complete_until: datetime | None = None
    schemas_until: dict[str, datetime] = field(default_factory=dict)  # when each schema was last listed in full
    periods: dict[bytes, list[_ValidityPeriod]] = field(default_factory=dict)  # by the entry's hash
    templates: dict[bytes, Row] = field(default_factory=dict)  # the stored ones, by their own hash
    from_scratch: bool = False
    live_entries: set[bytes] = field(default_factory=set)
    changed_entries: set[bytes] = field(default_factory=set)

    def apply(self, time: datetime, complete: bool, entries: list[bytes], retired: set[bytes]) -> None:
        for entry in entries:
            periods = self.periods.setdefault(entry, [])
            if periods and periods[-1].valid_until in (None, time):
                periods[-1].last_listed_at, periods[-1].valid_until = time, None
            else:
                periods.append(_ValidityPeriod(time, time))
        for entry in retired:
            self.periods[entry][-1].valid_until = time
        self.live_entries = self.live_entries.union(entries) - retired
        self.changed_entries.update(entries, retired)
        self.applied_until, self.complete_until = time, time if complete else self.complete_until

    def applied_row(self) -> AppliedRow:
        schemas_until = msgspec.json.encode(self.schemas_until).decode() if self.schemas_until else None
        return AppliedRow(self.publisher["key"], self.applied_until, self.complete_until, schemas_until)

    def template_hash(self, entry: bytes) -> bytes:
        return digest_of(self.publisher["key"], entry)

    def template_dates(self, entry: bytes) -> TemplateDates:
        periods = self.periods[entry]
        return TemplateDates(
            first_seen=periods[0].valid_from,
            last_seen=periods[-1].last_listed_at,
            effective_at=periods[-1].valid_from,
            count=len(periods),
            live=periods[-1].valid_until is None,
            first_occurrence=None,
            input_ref=encode(EntryInput(entry)),
        )


async def declare_static_events(batch: Batch, events: Sequence[tuple[EventHeader, bytes]]) -> list[DeclarationArrived]:
    """Store job and dataset events as declarations, and return the tasks that apply them."""
    new, entries = await _declared_by(batch, [(header.time, content) for header, content in events])
    await contents.store(batch.db, entries)
    return await declarations.store(batch.db, new, None)


async def delete_undeclared(batch: Batch, publishers: Sequence[bytes]) -> None:
    """Delete those declarations of these publishers that are derived from events, but that no stored event gives."""
    db = batch.db
    stored = {DeclarationRow(*row) for row in await queries.rebuild.job_declarations(db, publishers=publishers)}
    events = iter(await queries.rebuild.static_events_at(db, times={row.time for row in stored}))
    while stored and (chunk := [(time, content) for time, content in islice(events, 1000)]):
        declared, _ = await _declared_by(batch, chunk)
        stored -= {DeclarationRow(d.publisher.key, d.time, d.complete, digest(b"".join(d.entries))) for d in declared}
    await queries.rebuild.delete_declarations(db, declarations=stored)


async def _declared_by(
    batch: Batch, events: Sequence[tuple[datetime, bytes]]
) -> tuple[list[Declaration], dict[bytes, bytes]]:
    """Return what events with these times and contents declare, and the encoded entries. Each has one entry."""
    bodies = await contents.fetch(batch.db, (content for _, content in events))
    entries: dict[bytes, bytes] = {}
    found = []
    for time, content in events:
        for declared in declarations_in(bodies[content]):
            entries |= (entry := encode_entries([EventEntry(declared.content)]))
            publisher = Publisher(digest_of(*declared.subject), "job", declared.name.name)
            found.append(Declaration(publisher, time, declared.complete, frozenset(entry)))
    return found, entries


async def apply_declarations(batch: Batch, tasks: Sequence[DeclarationArrived]) -> Dirty:
    """Bring the templates and validity periods of these publishers up to date with their declarations."""
    db = batch.db
    rows = await queries.declarations.get_publishers(db, keys={task.publisher for task in tasks})
    publishers = {row["key"]: row for row in rows}
    # A declaration that arrives late belongs in the past, so all its publisher's declarations are applied again.
    from_scratch = {
        task.publisher
        for task in tasks
        if (row := publishers.get(task.publisher))
        and (task.time is None or row["applied_until"] is None or task.time <= row["applied_until"])
    }
    timelines = {
        key: _Timeline(row, from_scratch=True)
        if key in from_scratch
        else _Timeline(row, row["applied_until"], row["complete_until"], _schemas_until(row))
        for key, row in publishers.items()
    }
    for row in await queries.templates.validity_periods(db, publishers=timelines):
        timeline = timelines[row["origin"]]
        timeline.templates[row["hash"]] = row
        if not timeline.from_scratch and row["valid_from"]:
            input_ref = decode_input_ref(row["input_ref"])
            assert isinstance(input_ref, EntryInput)
            period = _ValidityPeriod(row["valid_from"], row["last_listed_at"], row["valid_until"])
            timeline.periods.setdefault(input_ref.entry, []).append(period)
            if period.valid_until is None:
                timeline.live_entries.add(input_ref.entry)
    applied = [(key, timeline.applied_until) for key, timeline in timelines.items()]
    pending = iter(await queries.declarations.list_after(db, publishers=applied))
    partial, manifests = PartialInventories(db), PartialManifests(db)
    while chunk := list(islice(pending, 50)):  # a large inventory's list of entries takes megabytes
        entry_lists = await contents.fetch(db, (row["entries"] for row in chunk))
        for row in chunk:
            timeline, entries = timelines[row["publisher"]], entry_hashes(entry_lists[row["entries"]])
            if timeline.publisher["source"] == "dbt":
                entries = await manifests.complete(entries, timeline.live_entries)
            await _apply(timeline, row, entries, partial)
    redated = await _store_timelines(batch, list(timelines.values()))
    return redated | await _follow_inventories(batch, list(timelines.values()))


async def _apply(timeline: _Timeline, declaration: Row, entries: list[bytes], partial: PartialInventories) -> None:
    """Work out which live entries a declaration retires, and apply it."""
    retired: set[bytes] = set()
    if declaration["complete"]:
        retired = timeline.live_entries.difference(entries)
    elif declaration["schemas"] is not None:
        schemas = dict.fromkeys(msgspec.json.decode(declaration["schemas"]), declaration["time"])
        timeline.schemas_until |= schemas
        if (file := declaration["file"]) is None:
            retired = await partial.retired_within(schemas, entries, timeline.live_entries)
        else:
            last_listed = {entry: timeline.periods[entry][-1].last_listed_at for entry in timeline.live_entries}
            retired = await partial.retired_by_file(declaration["publisher"], file, entries, last_listed)
    if retired and timeline.publisher["part"] == "definitions" and declaration["file"] is None:
        retired -= await partial.hidden_definitions(retired, entries)
    timeline.apply(declaration["time"], declaration["complete"], entries, retired)


def _schemas_until(publisher: Row) -> dict[str, datetime]:
    return msgspec.json.decode(publisher["schemas_until"] or "{}", type=dict[str, datetime])


async def _store_timelines(batch: Batch, timelines: list[_Timeline]) -> Dirty:
    db = batch.db
    new: list[TemplateRow] = []
    stored: dict[int, TemplateDates] = {}
    periods: dict[bytes, list[_ValidityPeriod]] = {}  # by the template's hash
    ids: dict[bytes, int] = {}
    retiring: dict[int, datetime | None] = {}
    revived: list[int] = []
    for timeline in timelines:
        source, name, key = timeline.publisher["source"], timeline.publisher["name"], timeline.publisher["key"]
        entries = sorted(timeline.changed_entries)
        if source == "dbt":  # The queue hands out new templates in the order in which they were added.
            added = [entry for entry in entries if timeline.template_hash(entry) not in timeline.templates]
            depths = await entry_depths(db, added)
            entries.sort(key=(dict.fromkeys(entries, 0) | depths).__getitem__)
        for entry in entries:
            template_hash = timeline.template_hash(entry)
            periods[template_hash] = timeline.periods[entry]
            if not (row := timeline.templates.get(template_hash)):
                identity = TemplateIdentity(template_hash, source, None, name, key, observed=False)
                new.append(TemplateRow(identity, timeline.template_dates(entry)))
                continue
            last_period = timeline.periods[entry][-1]
            if row["live"] and last_period.valid_until:  # it stays live until its successors are parsed
                retiring[row["id"]], last_period.valid_until = last_period.valid_until, None
            elif row["is_retiring"]:
                revived.append(row["id"])
            ids[template_hash], stored[row["id"]] = row["id"], timeline.template_dates(entry)
        if timeline.from_scratch:  # a template that no declaration lists is to be deleted
            retiring |= {row["id"]: None for row in timeline.templates.values() if row["hash"] not in periods}
    ids |= await add_templates(batch, new)
    dirty = await set_dates(batch, stored)
    period_rows = (
        ValidityPeriodRow(ids[template_hash], period.valid_from, period.last_listed_at, period.valid_until)
        for template_hash, template_periods in periods.items()
        for period in template_periods
    )
    await queries.templates.delete_validity_periods(db, ids=stored)
    await queries.templates.add_validity_periods(db, periods=period_rows)
    await cancel_retirements(batch, revived)
    await queue_retirements(batch, retiring)
    applied = (timeline.applied_row() for timeline in timelines)
    await queries.declarations.set_applied(db, publishers=applied)
    return dirty


async def _follow_inventories(batch: Batch, timelines: list[_Timeline]) -> Dirty:
    """Find the assets that a newer complete inventory can make `missing`, and reload the time of that inventory."""
    assets: set[int] = set()
    has_changed = False
    for timeline in timelines:
        before, schemas_before = timeline.publisher["complete_until"], _schemas_until(timeline.publisher)
        if timeline.publisher["part"] != "columns":
            continue
        if (timeline.complete_until, timeline.schemas_until) != (before, schemas_before):
            has_changed = True
            covers_more = timeline.complete_until is not None or timeline.schemas_until.keys() != schemas_before.keys()
            assets.update(
                await queries.assets.affected_by_inventory(
                    batch.db,
                    datastore=timeline.publisher["datastore"],
                    is_first_inventory=before is None and covers_more,
                )
            )
    if has_changed:
        batch.datastores = await load_datastores(batch.db)
    return Dirty(assets=assets)
