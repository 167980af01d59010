"""Turn a group of query history statements that are replayed together into claims."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from headwater_parsers.claims import Claim, Flow, Gap, Property, Ref, Same
from headwater_parsers.inputs import StatedConnection, StatedGap, TableLocation
from headwater_parsers.lineage import GapIndex, analysis_claims, fill_gaps, may_hide_tables, stated_flow, stated_gap
from headwater_parsers.names import fold_ref
from headwater_parsers.parse_context import ParseContext
from headwater_parsers.platforms import platform_of
from headwater_parsers.sql.dialects import dialect_rules
from headwater_parsers.sql.gaps import HISTORY_REMEDIES
from headwater_parsers.sql.script import Analysis, Script, ScriptStep
from headwater_parsers.staging.collapse import collapse_staging
from headwater_parsers.staging.names import is_staging


class StatementMetadata(Struct, frozen=True, omit_defaults=True):
    """What a warehouse records about a statement besides its text. `inputs.Statement` describes the fields."""

    destination: str | None = None
    reported: tuple[StatedConnection, ...] = ()
    gap: StatedGap | None = None
    locations: tuple[TableLocation, ...] = ()


decode_statement_metadata = msgspec.msgpack.Decoder(StatementMetadata).decode


def read_statements(
    namespace: str, statements: Sequence[tuple[ScriptStep, StatementMetadata]], context: ParseContext
) -> list[Claim]:
    """Analyse the statements as one script, and fill its gaps from the lineage that the warehouse reported."""
    destination = statements[0][1].destination if len(statements) == 1 else None
    analysis = context.analyse(
        Script(
            tuple(step for step, _ in statements),
            platform_of(namespace).dialect,
            namespace,
            target=Ref(namespace, destination) if destination else None,
            defaults_are_in_force=True,
        )
    )
    # A truncated lineage report is a gap only until the statement's own text arrives.
    stated_gaps = [
        stated_gap(metadata.gap)
        for step, metadata in statements
        if metadata.gap and not (step.sql and metadata.gap.cause == "truncated_report")
    ]
    if dialect_rules(platform_of(namespace).dialect).history_includes_procedure_bodies:
        analysis = replace(
            analysis, gaps=tuple(gap for gap in analysis.gaps if gap.cause != "unknown_routine" or gap.ref)
        )
    claims: list[Claim] = [
        *(claim for claim in analysis_claims(analysis) if not isinstance(claim, Gap)),
        *(
            replace(gap, remedy=HISTORY_REMEDIES.get(gap.cause, gap.remedy))
            for gap in _merge_gaps(stated_gaps, analysis.gaps)
        ),
        *(Same(one.table, one.path, is_location=True) for _, metadata in statements for one in metadata.locations),
    ]
    connected = {*analysis.written, *analysis.dropped, *(flow.upstream for flow in analysis.flows)}
    claims += (Property(ref, "queried") for ref in analysis.read if ref not in connected)
    if stated_gaps or destination:
        # Either part of the text is missing, or only the job's settings say whether it appends. In both cases the
        # statement may not have replaced the table, so it must not make older evidence stale.
        claims = [claim for claim in claims if not (isinstance(claim, Property) and claim.key == "defined")]
    reported = [stated_flow(connection) for _, metadata in statements for connection in metadata.reported]
    claims += _claims_from_reports(reported, analysis, is_incomplete=bool(stated_gaps))
    return collapse_staging([*claims, *_reported_behind_staging(reported, analysis)])


def _reported_behind_staging(reported: list[Flow], analysis: Analysis) -> Iterator[Flow]:
    """If a statement reads staging that other work filled, the reported tables that its text lacks are behind that."""
    for read in analysis.flows:
        if is_staging(read.upstream) and read.upstream not in analysis.written:
            named = {fold_ref(ref) for ref in (*analysis.read, *analysis.written, *analysis.scratch)}
            sources = (flow.upstream for flow in reported if fold_ref(flow.downstream) == fold_ref(read.downstream))
            yield from (Flow(ref, read.upstream) for ref in sources if fold_ref(ref) not in named)


def _merge_gaps(stated: Sequence[Gap], analysed: Sequence[Gap]) -> list[Gap]:
    """Merge gaps of the same cause, taking the remedy from the warehouse and the table from the analyser."""
    causes = {gap.cause for gap in stated}
    gaps = [gap for gap in analysed if gap.cause not in causes]
    for gap in stated:
        tables = [other.ref for other in analysed if other.cause == gap.cause]
        gaps += [replace(gap, ref=ref) for ref in tables] if tables and not gap.ref else [gap]
    return list(dict.fromkeys(gaps))


def _claims_from_reports(reported: list[Flow], analysis: Analysis, *, is_incomplete: bool) -> list[Claim]:
    """Use the warehouse's reported lineage for each table where the analyser has a gap or saw no write."""
    scratch, written = set(map(fold_ref, analysis.scratch)), set(map(fold_ref, analysis.written))
    by_target: dict[Ref, list[Flow]] = {}
    for flow in reported:
        if not {fold_ref(flow.upstream), fold_ref(flow.downstream)} & scratch:
            by_target.setdefault(fold_ref(flow.downstream), []).append(flow)
    claims: list[Claim] = []
    index = GapIndex(analysis.gaps)
    for target, flows in by_target.items():
        gaps = index.affecting(target)
        is_unanalysed = is_incomplete or target not in written
        if gaps or is_unanalysed:
            certain = [flow for flow in analysis.flows if fold_ref(flow.downstream) == target]
            claims += fill_gaps(certain, flows, tables=is_unanalysed or may_hide_tables(gaps))
            claims.append(Property(flows[0].downstream, "written"))
    return claims
