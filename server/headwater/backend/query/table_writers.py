"""The templates that write one table, and which of them outdate which. docs/time.md states the rules."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping, Sequence, Set
from datetime import datetime
from functools import cached_property

from msgspec import Struct

from headwater.backend.query.field_writers import FieldWriters
from headwater.backend.query.incoming_evidence import DefinitionClaimValue, IncomingEvidence
from headwater.backend.query.model_versions import promoted_version
from headwater.backend.query.staleness import StalenessProofs, StalenessQuestion
from headwater.backend.query.template_timeline import TemplateTimeline
from headwater.backend.store.database import Row

SOURCES_THAT_GO_STALE = ("openlineage", "history")
Writer = tuple[bytes, str]  # an origin and a source type


class LineageDefinition(Struct, frozen=True):
    """The last time at which one template gave a table's complete lineage."""

    template: int
    time: datetime
    job: bytes | None  # if set, the definition outdates only this job's evidence
    fields: bool  # whether it also defines the field lineage
    declared: bool = False
    # True for a declared definition never seen to change. It outdates only statements that also defined the table.
    is_original: bool = False


class TableWriters:
    """Everything that wrote one table, with the dates that the templates had at the time asked about."""

    def __init__(
        self,
        table: int,
        incoming: IncomingEvidence,
        templates: Mapping[int, Row],
        cycles: Mapping[int, Set[int]],
        proofs: StalenessProofs,
    ) -> None:
        self._table, self._incoming, self._templates = table, incoming, templates
        self._cycles = cycles  # for a template, those that ran under the same parent as its last run
        self._proofs = proofs
        self._version = promoted_version(incoming, templates)
        claims = [(templates[t], claim) for t, claim in incoming.definitions if self._is_confirmed(t)]
        self._replacing = {row["id"] for row, claim in claims if claim.scope == "table"}
        self._declared: list[LineageDefinition] = []
        self._observed: dict[bytes | None, dict[int, list[LineageDefinition]]] = {}  # by `job`, and then by template
        for definition in _definitions(claims):
            if definition.declared:
                self._declared.append(definition)
            else:
                self._observed.setdefault(definition.job, {}).setdefault(definition.template, []).append(definition)
        self._timelines = {job: self._timeline(of_job) for job, of_job in self._observed.items()}
        self._field_writers: dict[tuple[str, Writer], FieldWriters] = {}

    def builds_other_version(self, template: int) -> bool:
        """Say whether a template describes a version of a SQLMesh model that production does not show."""
        return template in self._version.other_builds

    def is_stale(self, evidence: Sequence[Row], supporting: Container[int], comparable: Container[int] | None) -> bool:
        """Say whether later work has left out a connection, or a field connection, that one origin's templates give.

        `supporting` holds the templates of every origin that have it. For a field connection, `comparable` holds those
        that have any field lineage between the same two tables, since the others say nothing about its fields.
        """
        newest = max(evidence, key=lambda row: row["last_seen"])
        life = min(row["first_seen"] for row in evidence), newest["last_seen"]

        def lacks_it(template: int) -> bool:
            return template not in supporting and (comparable is None or template in comparable)

        # SQLMesh's events name no version, and it sends none for a promotion or a rollback.
        builds = [t for t in self._version.builds if comparable is None or t in comparable]
        is_earlier_run = newest["source"] == "openlineage" and self._version.was_seen_after(newest["last_seen"])
        if is_earlier_run and builds and all(map(lacks_it, builds)):
            return True

        rivals, truncations = [], []
        for definition in self._able_to_outdate(newest, *life):
            if not (definition.declared or definition.template in self._loads):
                truncations.append(definition)
            elif lacks_it(definition.template) and (definition.fields or comparable is None):
                rivals.append(definition)
        if comparable is not None and newest["source"] == "openlineage":
            rivals += (
                update for update in self._updates if update.job == newest["origin"] and lacks_it(update.template)
            )
        loads = []
        if truncations:
            updates = {update.template for update in self._updates} if comparable is not None else set()
            loads = sorted(filter(lacks_it, self._load_timeline.around(*life) | updates))
        newer = [d for d in (*rivals, *(truncations if loads else ())) if d.time > newest["last_seen"]]
        if not newer or any(definition.declared for definition in newer):
            return bool(newer)
        return self._proofs.is_stale(
            StalenessQuestion(
                written=self._table,
                first_seen=life[0],
                last_seen=newest["last_seen"],
                support=tuple(sorted({row["id"] for row in evidence})),
                rivals=tuple(sorted({definition.template for definition in rivals if not definition.declared})),
                truncations=tuple(sorted(definition.template for definition in truncations)),
                loads=tuple(loads),
            )
        )

    def has_newer_formula(self, template: Row, field: str) -> bool:
        """Say whether this template's formula for a field has given way to later work."""
        if (time := template["effective_at"]) is None:
            return field in self._upstreams_by_field
        if not template["observed"]:
            return False
        if template["source"] in SOURCES_THAT_GO_STALE and any(
            definition.time > time and self._applies_to(definition, template) for definition in self._replacements
        ):
            return True
        if (key := (field, writer_of(template))) not in self._field_writers:
            upstreams = self._upstreams_by_field.get(field, {}).get(key[1], {})
            self._field_writers[key] = FieldWriters(upstreams, self._templates)
        writers, peers = self._field_writers[key], self._cycles.get(template["id"], set())
        if writers.has_later_version(template, peers):
            return True
        # A job may run several loads side by side, so one from other tables takes over only with a whole cycle. With
        # no time between `first_seen` and `last_seen`, the question ignores earlier absences.
        rivals = () if template["source"] == "history" else tuple(writers.later_loads(template, peers, self._table))
        return bool(rivals) and self._proofs.is_stale(
            StalenessQuestion(self._table, time, time, (template["id"],), rivals, (), ())
        )

    def _able_to_outdate(self, evidence: Row, first_seen: datetime, last_seen: datetime) -> list[LineageDefinition]:
        if evidence["source"] not in SOURCES_THAT_GO_STALE:
            return []
        definitions = [definition for definition in self._declared if self._applies_to(definition, evidence)]
        for job in (None, evidence["origin"]):
            for template in self._timelines[job].around(first_seen, last_seen) if job in self._timelines else ():
                definitions += self._observed[job][template]
        return definitions

    def _applies_to(self, definition: LineageDefinition, evidence: Row) -> bool:
        return not definition.is_original or evidence["id"] in self._replacing

    def _timeline(self, templates: Iterable[int]) -> TemplateTimeline:
        return TemplateTimeline(map(self._templates.__getitem__, templates))

    @cached_property
    def _replacements(self) -> list[LineageDefinition]:
        """The declared definitions, and the latest statement that refilled the whole table from other tables."""
        refills = (d for template, own in self._observed.get(None, {}).items() if template in self._loads for d in own)
        return [*self._declared, *sorted(refills, key=lambda definition: definition.time)[-1:]]

    @cached_property
    def _load_timeline(self) -> TemplateTimeline:
        return self._timeline(self._loads)

    @cached_property
    def _loads(self) -> set[int]:
        """The runs and statements that have filled the table from other tables."""
        return {
            claim.template
            for upstream, evidence in self._incoming.by_upstream.items()
            for claim in evidence.claims
            if upstream != self._table and not claim.superseded and self._is_confirmed(claim.template)
            if self._templates[claim.template]["observed"]
        }

    @cached_property
    def _updates(self) -> list[LineageDefinition]:
        """The runs that only compute the table's fields from its other fields. They define just those steps."""
        own = self._incoming.by_upstream.get(self._table)
        templates = (claim.template for claim in own.claims) if own else ()
        rows = (self._templates[t] for t in templates if self._is_confirmed(t) and t not in self._loads)
        return [
            LineageDefinition(row["id"], row["effective_at"], row["origin"], True) for row in rows if row["observed"]
        ]

    @cached_property
    def _upstreams_by_field(self) -> dict[str | None, dict[Writer, dict[int, set[int]]]]:
        """For each field and writer, the confirmed templates that write it, and the assets from which they do."""
        by_field: dict[str | None, dict[Writer, dict[int, set[int]]]] = defaultdict(lambda: defaultdict(dict))
        all_upstreams: dict[int, set[int]] = {}
        for upstream, evidence in self._incoming.by_upstream.items():
            for claim in evidence.claims:
                all_upstreams.setdefault(claim.template, set()).add(upstream)
                if self._is_confirmed(claim.template) and (row := self._templates[claim.template])["live"]:
                    writer = writer_of(row)
                    for _, field in claim.fields:
                        by_field[field][writer].setdefault(claim.template, set()).add(upstream)
        for template, fields in self._incoming.constant_fields:
            for field in fields if self._is_confirmed(template) else ():
                of_writer = by_field[field][writer_of(self._templates[template])]
                of_writer.setdefault(template, all_upstreams.get(template, set()))
        return dict(by_field)

    def _is_confirmed(self, template: int) -> bool:
        row = self._templates.get(template)
        return row is not None and row["effective_at"] is not None and not self.builds_other_version(template)


def writer_of(template: Row) -> Writer:
    """Identify who a template came from. A job's runs and its static events share an origin, but not a source type."""
    return template["origin"], template["source"]


def jobs_with_several_templates(templates: Iterable[Row]) -> set[int]:
    """Of the templates that write one table, return those that share their job with another."""
    by_job: dict[bytes, list[int]] = {}
    for row in templates:
        if row["namespace"] is not None:
            by_job.setdefault(row["origin"], []).append(row["id"])
    return {template for of_job in by_job.values() if len(of_job) > 1 for template in of_job}


def _definitions(claims: Collection[tuple[Row, DefinitionClaimValue]]) -> Iterable[LineageDefinition]:
    for row, claim in claims:
        if row["observed"]:
            job = row["origin"] if claim.scope == "job" else None
            yield LineageDefinition(row["id"], row["effective_at"], job, claim.fields)
        elif row["live"]:
            # An entry is replaced when anything in it changes, so look for the time since which its SQL is the same.
            versions = [(r["effective_at"], c.definition) for r, c in claims if writer_of(r) == writer_of(row)]
            earlier = [time for time, text in versions if text != claim.definition and time <= row["effective_at"]]
            since = min(time for time, text in versions if text == claim.definition and time >= max(earlier or [time]))
            yield LineageDefinition(row["id"], since, None, claim.fields, declared=True, is_original=not earlier)
