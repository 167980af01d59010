"""Parse the templates that are new or out of date.

A template is parsed from its first occurrence, against the schemas of its last completed one. Most need no more. A few
are parsed again: from their latest occurrence if its constants differ, or at other times if a table that they read has
changed its schema.
"""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from math import inf

from headwater.backend.compute.dated_claims import expands_star, with_earlier_field_lists, with_formulas_of
from headwater.backend.compute.normalisation import claims_to_keep, normalise_claims
from headwater.backend.compute.parser_runner import ParserRunner
from headwater.backend.compute.sql_workers import SqlWorkerPool, decode_analysis
from headwater.backend.compute.template_parsers import Parser, history_rules_of, load_parsers
from headwater.backend.derive.assets import update_assets
from headwater.backend.derive.batch import Batch, Dirty
from headwater.backend.derive.claims import ParsedTemplate, write_claims
from headwater.backend.derive.model_order import grouped_by_depth
from headwater.backend.derive.names import intern_names
from headwater.backend.store import queries
from headwater.backend.store.asset_details import decode_table_facts
from headwater.backend.store.database import Row
from headwater.backend.store.encoding import compress, decompress, encode
from headwater.backend.store.queries.connections import EvidenceInsert
from headwater.backend.store.row_keys import name_key
from headwater.backend.store.tasks import parse_after_load
from headwater_parsers.claims import Claim, Flow, Gap, Ref
from headwater_parsers.missing_fields import missing_field_gaps
from headwater_parsers.parse_context import MissingContext, ParseContext, TableFacts
from headwater_parsers.platforms import UNKNOWN_PLATFORM, platform_of
from headwater_parsers.schema_history import lost_fields
from headwater_parsers.sql.script import Analysis, Script
from headwater_parsers.sqlmesh.versions import tables_built_together

log = logging.getLogger(__name__)


async def parse_and_write(
    batch: Batch, templates: Sequence[Row], sql_workers: SqlWorkerPool, dirty: Dirty
) -> tuple[list[ParsedTemplate], list[EvidenceInsert], Dirty]:
    """Parse templates and store their claims. A dbt model is parsed once the claims of those that it reads are stored.

    Returns the templates that were parsed, their new evidence, and what is dirty.
    """
    parsed: list[ParsedTemplate] = []
    new_evidence: list[EvidenceInsert] = []
    for group in await grouped_by_depth(batch.db, templates):
        finished, dirty = await parse_templates(batch, group, sql_workers, dirty)
        evidence, claimed = await write_claims(batch, finished)
        parsed += finished
        new_evidence += evidence
        dirty |= claimed
    return parsed, new_evidence, dirty


async def parse_templates(
    batch: Batch, templates: Sequence[Row], sql_workers: SqlWorkerPool, dirty: Dirty
) -> tuple[list[ParsedTemplate], Dirty]:
    """Parse templates. One whose SQL takes long to analyse goes back in the queue, so that it delays nothing else.

    Parsers must see current assets, so this calls `update_assets` when they ask for one. It returns what stays dirty.
    """
    db = batch.db

    async def load_facts(refs: set[Ref]) -> dict[Ref, TableFacts]:
        nonlocal dirty
        if not (dirty.names or dirty.assets or dirty.redated_templates):  # What is stored is current.
            keys = {name_key(ref): ref for ref in refs}
            rows = await queries.versions.assets_and_facts(db, hashes=keys)
            if len(stored := {keys[key]: decode_table_facts(body) for key, _, body in rows if body}) == len(refs):
                return stored
        ids, new_names = await intern_names(batch, refs)
        outdated = await queries.assets.without_facts(db, names=ids.values())
        dirty = await update_assets(batch, dirty | new_names | Dirty(assets=set(outdated)))
        facts = {name: decode_table_facts(body) for name, body in await queries.names.table_facts(db, ids=ids.values())}
        return {ref: facts[name] for ref, name in ids.items()}

    unsettled = await _leave_constants_for_later(batch, templates)
    runner = ParserRunner(batch.datastores, load_facts)
    parsers = await load_parsers(db, templates, batch.exclusions, batch.datastores.folding, batch.limits)
    parses = {
        row["id"]: _TemplateParse(batch, runner, row, parser) for row, parser in zip(templates, parsers, strict=True)
    }
    first_pass = {template: parse.parse for template, parse in parses.items()}
    parsed = await runner.run(first_pass, partial(_analyse_and_store, batch, sql_workers))

    varying = [template for template in parsed.values() if _varies(template.row) and template.id not in unsettled]
    latest = await queries.versions.latest_inputs(db, templates=(template.id for template in varying))
    latest_parsers = await load_parsers(db, latest, batch.exclusions, batch.datastores.folding, batch.limits)
    latest_by_id = {row["id"]: parser for row, parser in zip(latest, latest_parsers, strict=True)}
    upstreams = {name_key(ref): ref for template in parsed.values() for ref in _read_by_field(template.claims)}
    narrowed = {upstreams[key] for key in await queries.versions.names_that_lost_fields(db, hashes=upstreams)}
    second_pass = {
        template_id: partial(parses[template_id].add_other_times, template, latest_by_id.get(template_id), narrowed)
        for template_id, template in parsed.items()
    }
    # A constant that changes with each run would fill the table of analyses, so these are cached only in memory.
    parsed = await runner.run(second_pass, sql_workers.analyse_many_cached)

    await queries.parse_queue.postpone(db, templates=parses.keys() - parsed.keys(), seconds=0.25)
    return [parsed[template] for template in parses if template in parsed], dirty


def _varies(template: Row) -> bool:
    return bool(template["constants_vary"] and not template["failed"])


async def _leave_constants_for_later(batch: Batch, templates: Sequence[Row]) -> set[int]:
    """During a large load, return the new templates whose constants will change again, and queue them for its end."""
    new = (row for row in templates if row["source"] == "history" and row["claims_digest"] is None)
    if unsettled := {row["id"] for row in new if batch.loads_history and _varies(row)}:
        await parse_after_load(batch.db, unsettled)
    return unsettled


class _TemplateParse:
    """The parses of one template. Each method raises `MissingContext` until the runner has fetched what it needs."""

    def __init__(self, batch: Batch, runner: ParserRunner, row: Row, parser: Parser) -> None:
        self._runner, self._row, self._parser = runner, row, parser
        self._time = (row["effective_at"] or row["last_seen"]).timestamp() if row["observed"] else inf
        self._history_rules = history_rules_of(row, batch.datastores)

    def parse(self) -> ParsedTemplate:
        context = self._runner.context(self._time)
        audit_only = bool(self._history_rules and self._history_rules.audit)
        return ParsedTemplate(self._row, self._claims(self._parser, context), context, audit_only)

    def add_other_times(self, parsed: ParsedTemplate, latest: Parser | None, narrowed: set[Ref]) -> ParsedTemplate:
        """Add the latest constants, earlier expansions of `*`, and gaps for the fields that `narrowed` tables lost."""
        claims, context, first_seen = parsed.claims, parsed.context, self._row["first_seen"].timestamp()

        def parse_at(time: float, parser: Parser = self._parser) -> tuple[list[Claim], float]:
            other_claims = self._claims(parser, other := self._runner.context(time))
            context.consulted |= other.consulted
            return other_claims, other.holds_after

        if latest:
            claims = with_formulas_of(claims, parse_at(self._time, latest)[0])
        if context.holds_after >= first_seen and any(map(expands_star, claims)):
            claims = with_earlier_field_lists(claims, context.holds_after, first_seen, parse_at)
        if narrowed and not parsed.audit_only and (tables := narrowed.intersection(_read_by_field(claims))):
            tables -= tables_built_together(tables, claims, context)
            lost = {
                ref: [field for field in lost_fields(facts.versions) if field.until > first_seen]
                for ref, facts in context.facts_about(sorted(tables)).items()
                # A BI tool's files and its API describe one object differently, which shows no change to it.
                if platform_of(ref.namespace) is not UNKNOWN_PLATFORM
            }
            claims = [*claims, *missing_field_gaps(lost, lambda time: parse_at(time)[0])]
        return ParsedTemplate(self._row, claims, context, parsed.audit_only)

    def _claims(self, parser: Callable[[ParseContext], list[Claim]], context: ParseContext) -> list[Claim]:
        try:
            return claims_to_keep(parser(context), self._history_rules, failed=self._row["failed"])
        except MissingContext:
            raise
        except Exception as error:  # a bug in a parser becomes a gap, because it must not stop the queue
            log.exception("could not read the input of %s %s", self._row["source"], self._row["name"])
            gap = Gap("internal_error", f"Headwater failed to read this input: {error!r}", "Please report this.")
            return normalise_claims([gap])


def _read_by_field(claims: list[Claim]) -> set[Ref]:
    """Return the upstream datasets of which the claims name a field."""
    return {claim.upstream for claim in claims if isinstance(claim, Flow) and claim.fields}


async def _analyse_and_store(
    batch: Batch, sql_workers: SqlWorkerPool, scripts: dict[bytes, Script]
) -> dict[bytes, Analysis]:
    """Return the analyses that are stored or that the workers finish promptly."""
    rows = await queries.parse_queue.get_analyses(batch.db, keys=scripts)
    stored = {key: decode_analysis(decompress(body)) for key, body in rows}
    new = await sql_workers.analyse_many({key: script for key, script in scripts.items() if key not in stored})
    await queries.parse_queue.add_analyses(batch.db, analyses=((key, compress(encode(new[key]))) for key in new))
    return stored | new
