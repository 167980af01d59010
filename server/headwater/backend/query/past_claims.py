"""Parse templates as they were at a past time.

Only a template's latest field flows are stored, so that a constant which changes with every run adds nothing to the
graph. A question about a time at which it had other constants or schemas is answered by parsing the input of that time.
"""

from collections.abc import Iterable
from functools import partial

from headwater.backend.compute.normalisation import claims_to_keep
from headwater.backend.compute.parser_runner import ParserRunner
from headwater.backend.compute.template_parsers import Parser, history_rules_of, load_parsers
from headwater.backend.query.cache import CachedSnapshot
from headwater.backend.query.incoming_evidence import FieldFlowReader, FieldFlows, Pair
from headwater.backend.store import queries
from headwater.backend.store.asset_details import decode_table_facts
from headwater.backend.store.database import DbConnection, Row
from headwater.backend.store.queries.versions import TemplateVersion
from headwater.backend.store.registry import load_datastores, load_exclusions
from headwater.backend.store.row_keys import name_key
from headwater_parsers.claims import FieldFlow, Flow, Ref
from headwater_parsers.parse_context import TableFacts


async def past_field_flows(
    db: DbConnection, versions: Iterable[TemplateVersion]
) -> dict[TemplateVersion, dict[Pair, FieldFlows]]:
    """Return the field flows of each version, for every pair of assets between which it had any."""
    if not (versions := list(set(versions))):
        return {}
    assert isinstance(db, CachedSnapshot), "only a read can ask about the past"
    rows = await queries.versions.inputs_at(db, versions=versions)
    datastores = await load_datastores(db.at(None))
    parsers = await load_parsers(db, rows, await load_exclusions(db), datastores.folding, db.limits)
    runner = ParserRunner(datastores, partial(_facts_by_name, db))

    def parse(parser: Parser, version: TemplateVersion, template: Row) -> list[Flow]:
        claims = parser(runner.context(version.time.timestamp()))
        claims = claims_to_keep(claims, history_rules_of(template, datastores), failed=template["failed"])
        return [claim for claim in claims if isinstance(claim, Flow) and claim.fields]

    parses = {
        version: partial(parse, parser, version, row)
        for version, row, parser in zip(versions, rows, parsers, strict=True)
    }
    parsed = await runner.run(parses, partial(db.sql_workers.analyse_many_cached, wait=True))
    facts = await _facts_by_name(
        db, {end for flows in parsed.values() for f in flows for end in (f.upstream, f.downstream)}
    )
    reader = await FieldFlowReader.for_assets(db, {table.asset for table in facts.values() if table.asset > 0})

    def by_pair(flows: list[Flow]) -> dict[Pair, FieldFlows]:
        merged: dict[Pair, list[FieldFlow]] = {}
        for flow in flows:
            merged.setdefault((facts[flow.upstream].asset, facts[flow.downstream].asset), []).extend(flow.fields)
        return {pair: reader.read(pair, fields) for pair, fields in merged.items() if min(pair) > 0}

    return {version: by_pair(flows) for version, flows in parsed.items()}


async def _facts_by_name(db: DbConnection, refs: set[Ref]) -> dict[Ref, TableFacts]:
    """Fetch what is known of each name. A read cannot store a new name, so it gets a negative asset id of its own."""
    keys = {ref: name_key(ref) for ref in refs}
    known = {
        key: decode_table_facts(facts, asset)
        for key, asset, facts in await queries.versions.assets_and_facts(db, hashes=keys.values())
    }
    return {ref: known.get(key) or TableFacts(-int.from_bytes(key)) for ref, key in keys.items()}
