"""Decide what feeds each output of a run, using the best evidence that the run has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from headwater_parsers.claims import Claim, Flow, Gap, Property, Ref, definition_claim
from headwater_parsers.lineage import GapIndex, analysis_claims, fill_gaps, is_within_table, may_hide_tables
from headwater_parsers.names import fold_ref
from headwater_parsers.openlineage.datasets import dataset_facet_claims, is_dropped
from headwater_parsers.openlineage.lineage_facets import (
    InputIndex,
    column_lineage_flows,
    lineage_facet_flows,
    too_many_pairs_gaps,
)
from headwater_parsers.openlineage.merged_content import MergedContent, RunDataset
from headwater_parsers.openlineage.producers import dbt, producer_of
from headwater_parsers.openlineage.run_sql import analyse_run
from headwater_parsers.parse_context import ParseContext, TableFacts
from headwater_parsers.staging.collapse import claims_about_staging, collapse_staging
from headwater_parsers.staging.names import is_staging, staging_of
from headwater_parsers.staging.pairing import Load

MAX_PAIRS = 10_000


@dataclass(frozen=True)
class RunStaging:
    """What is known about a run's staging from outside its own events."""

    writers: Sequence[MergedContent] = ()  # the other runs that filled it
    loads: Sequence[Load] = ()
    gaps: Sequence[Gap] = ()


def read_run(
    merged: MergedContent,
    context: ParseContext,
    job: Ref | None = None,
    children: Sequence[MergedContent] = (),
    written_by_children: Sequence[Ref] = (),
    max_pairs: int = MAX_PAIRS,
    staging: RunStaging | None = None,
) -> list[Claim]:
    """Return the claims of a run.

    `children` are the child runs that name no datasets, in the order in which they started. Their SQL counts as this
    run's. `written_by_children` are the outputs of the other child runs.
    """
    staging = staging or RunStaging()
    claims = _stated_claims(merged, context, job, children, written_by_children, max_pairs, staging.loads)
    for writer in staging.writers:
        claims += claims_about_staging(_stated_claims(writer, context, None, (), (), max_pairs, ()))
    claims = collapse_staging([*claims, *(Flow(load.staging, load.target) for load in staging.loads)])
    claims = [*_without_connected_reads(claims), *staging.gaps]
    return claims + list(_definition_claims(claims))


def _stated_claims(
    merged: MergedContent,
    context: ParseContext,
    job: Ref | None,
    children: Sequence[MergedContent],
    written_by_children: Sequence[Ref],
    max_pairs: int,
    loads: Sequence[Load],
) -> list[Claim]:
    """Return what one run's own events say, with its staging still in it."""
    producer = producer_of(merged)
    merged, producer_claims = producer.repair(merged, context)
    run = _RunReader(merged, context, max_pairs, loads)
    entries = [
        *(merged.job.lineage.entries if merged.job.lineage else ()),
        *(replace(e, namespace=d.ref.namespace, name=d.ref.name) for d in merged.outputs if (e := d.facets.lineage)),
    ]
    run.claims += lineage_facet_flows(entries, job, max_pairs)
    if not merged.job.lineage:
        run.resolve_outputs(
            [d for d in merged.outputs if not d.facets.lineage],
            () if dbt.is_test(merged) else children,
            written_by_children,
        )
    explained = {fold_ref(d.ref) for d in run.explained}
    # A gap in the producer's report does not matter for an output that the SQL fully explains.
    claims = [c for c in producer_claims if not (isinstance(c, Gap) and c.ref and fold_ref(c.ref) in explained)]
    claims += [claim for claim in run.claims if not dbt.is_truncated_seed_gap(claim, merged)]
    claims += [*merged.gaps, *run.extraction_gaps()]
    claims += run.dataset_claims()
    if run.outputs or not (dbt.is_test(merged) or any(d.facets.data_quality_assertions for d in merged.inputs)):
        claims += (Property(ref, "queried") for ref in (*(d.ref for d in run.true_inputs()), *run.read_by_sql))
    return claims


def _without_connected_reads(claims: Sequence[Claim]) -> Iterator[Claim]:
    """Keep one `queried` claim for each dataset that the run neither writes nor feeds anything from."""
    settled = {fold_ref(claim.upstream) for claim in claims if isinstance(claim, Flow)}
    settled.update(fold_ref(c.ref) for c in claims if isinstance(c, Property) and c.key in ("written", "dropped"))
    for claim in claims:
        if not (isinstance(claim, Property) and claim.key == "queried"):
            yield claim
        elif (key := fold_ref(claim.ref)) not in settled:
            settled.add(key)
            yield claim


class _RunReader:
    """Collects the claims of one run."""

    def __init__(self, merged: MergedContent, context: ParseContext, max_pairs: int, loads: Sequence[Load]) -> None:
        self.merged, self.context, self.max_pairs = merged, context, max_pairs
        self.producer = producer_of(merged)
        self.inputs, self.outputs = list(merged.inputs), list(merged.outputs)
        # Staging that the run both fills and loads is a step on the way, and not one more input or output.
        self._own_staging = set(filter(None, (staging_of(dataset.ref) for dataset in self.outputs)))
        self._fed_by_own_staging = {load.target for load in loads if load.staging in self._own_staging}
        self.claims: list[Claim] = []
        self.explained: list[RunDataset] = []  # the outputs for which the SQL gave every upstream table
        self.named_in_sql: set[Ref] = set()
        self.read_by_sql: list[Ref] = []
        self._input_index: InputIndex | None = None  # built on demand, and reset when `inputs` changes

    def resolve_outputs(
        self, outputs: list[RunDataset], children: Sequence[MergedContent], by_children: Sequence[Ref]
    ) -> None:
        """Try each kind of evidence, best first, on the outputs that better evidence has not explained."""
        if self.producer.reports_query_plan:
            outputs = [output for output in outputs if not self._claim_column_lineage(output)]
        if outputs or not self.outputs:
            outputs = self._claim_sql_lineage(outputs, children)
        outputs = [output for output in outputs if not self._claim_column_lineage(output)]
        self._claim_all_pairs(self._without_assets(by_children, outputs))

    @property
    def _output_count(self) -> int:
        return len(self.outputs) - len(self._fed_by_own_staging)

    @property
    def _is_many_to_many(self) -> bool:
        own = sum(staging_of(dataset.ref) in self._own_staging for dataset in self.inputs) if self._own_staging else 0
        return len(self.inputs) - own > 1 < self._output_count

    def _claim_column_lineage(self, output: RunDataset) -> bool:
        flows = self._column_lineage_flows(output)
        self.claims += flows
        if flows and self._output_count == 1 and output.ref not in self._fed_by_own_staging:
            self._connect_remaining_inputs(output, flows, inferred=False)
        return bool(flows)

    def _column_lineage_flows(self, output: RunDataset) -> list[Flow]:
        """Read the output's columnLineage.

        If the producer only parsed SQL, drop the tables and fields that complete inventories show not to exist.
        """
        if output.facets.column_lineage is None:
            return []
        self._input_index = self._input_index or InputIndex(self.inputs)
        flows, gaps = column_lineage_flows(output, self._input_index)
        self.claims += gaps
        if self.producer.reports_query_plan or not flows:
            return flows
        facts = self.context.facts_about([output.ref, *(flow.upstream for flow in flows)])
        downstream_fields = _listed_fields(facts[output.ref])
        kept = []
        for flow in flows:
            upstream_facts = facts[flow.upstream]
            if upstream_facts.listed or not upstream_facts.covered:
                upstream_fields = _listed_fields(upstream_facts)
                fields = (
                    f
                    for f in flow.fields
                    if _may_exist(f.upstream, upstream_fields) and _may_exist(f.downstream, downstream_fields)
                )
                kept.append(replace(flow, fields=tuple(fields)))
        return kept if facts[output.ref].listed or not facts[output.ref].covered else []

    def _claim_sql_lineage(self, outputs: list[RunDataset], children: Sequence[MergedContent]) -> list[RunDataset]:
        """Add the claims of the run's SQL, and return the outputs that the SQL does not explain."""
        analyses = analyse_run(self.merged, children, self.context)
        decided = {fold_ref(d.ref) for d in self.outputs} - {fold_ref(d.ref) for d in outputs}
        scratch = {fold_ref(ref) for analysis in analyses for ref in analysis.scratch}
        permanent = {fold_ref(ref) for a in analyses for flow in a.flows for ref in (flow.upstream, flow.downstream)}
        scratch -= permanent | {fold_ref(ref) for analysis in analyses for ref in analysis.written}
        self.inputs, self.outputs, outputs = (
            [d for d in side if fold_ref(d.ref) not in scratch] for side in (self.inputs, self.outputs, outputs)
        )
        self._input_index = None
        written = {fold_ref(ref) for analysis in analyses for ref in (*analysis.written, *analysis.dropped)}
        undone = {fold_ref(ref) for analysis in analyses for ref in analysis.undone} - written
        self.outputs, outputs = ([d for d in side if fold_ref(d.ref) not in undone] for side in (self.outputs, outputs))
        self.read_by_sql = [ref for analysis in analyses for ref in analysis.read]
        self.named_in_sql = permanent | written | set(map(fold_ref, self.read_by_sql))
        sql_claims = [claim for analysis in analyses for claim in analysis_claims(analysis)]
        gaps = GapIndex(claim for claim in sql_claims if isinstance(claim, Gap))
        flows_by_target: dict[Ref, list[Flow]] = {}
        for claim in sql_claims:
            if isinstance(claim, Flow):
                flows_by_target.setdefault(fold_ref(claim.downstream), []).append(claim)
            if not (isinstance(claim, Gap) and claim.ref is None and outputs) and _downstream_of(claim) not in decided:
                self.claims.append(claim)
        has_inputs_outside_sql = any(fold_ref(dataset.ref) not in self.named_in_sql for dataset in self.inputs)
        unexplained = []
        for output in outputs:
            flows, output_gaps = flows_by_target.get(fold_ref(output.ref), []), gaps.affecting(output.ref)
            self.claims += [replace(gap, ref=output.ref) for gap in output_gaps if gap.ref is None]
            if all(map(is_within_table, flows)) and (
                may_hide_tables(output_gaps) or has_inputs_outside_sql or fold_ref(output.ref) not in written
            ):
                unexplained.append(output)
            elif output_gaps:
                self._fill_gap(output, flows, tables=may_hide_tables(output_gaps), scratch=scratch)
            else:
                self.explained.append(output)
        return unexplained

    def _fill_gap(self, output: RunDataset, certain: list[Flow], *, tables: bool, scratch: set[Ref]) -> None:
        reported = [flow for flow in self._column_lineage_flows(output) if fold_ref(flow.upstream) not in scratch]
        added = fill_gaps(certain, reported, tables=tables)
        self.claims += added
        if not tables:
            self.explained.append(output)
        elif len(self.outputs) == 1 or (not reported and len(self.inputs) * len(self.outputs) <= self.max_pairs):
            self._connect_remaining_inputs(output, certain + added, inferred=self._is_many_to_many)

    def _connect_remaining_inputs(self, output: RunDataset, flows: list[Flow], *, inferred: bool) -> None:
        connected = {fold_ref(flow.upstream) for flow in flows}
        self.claims += [
            Flow(d.ref, output.ref, inferred=inferred)
            for d in self.inputs
            if fold_ref(d.ref) not in connected
            and not (is_staging(output.ref) and staging_of(d.ref) in self._own_staging)
        ]

    def _claim_all_pairs(self, outputs: list[RunDataset]) -> None:
        outputs = [output for output in outputs if not (is_dropped(output) or output.ref in self._fed_by_own_staging)]
        if gaps := too_many_pairs_gaps(len(self.inputs), [output.ref for output in outputs], self.max_pairs):
            self.claims += gaps
            return
        for output in outputs:
            self._connect_remaining_inputs(output, [], inferred=self._is_many_to_many)

    def _without_assets(self, refs: Sequence[Ref], outputs: list[RunDataset]) -> list[RunDataset]:
        if not (refs and outputs):
            return outputs
        facts = self.context.facts_about([*refs, *(dataset.ref for dataset in self.outputs)])
        assets = {facts[ref].asset for ref in refs}
        return [output for output in outputs if facts[output.ref].asset not in assets]

    def extraction_gaps(self) -> Iterator[Gap]:
        """Report the producer's extractionError facet as gaps, except on outputs that Headwater's analysis explains."""
        facet = self.merged.run.extraction_error
        if facet and not (self.explained and len(self.explained) == len(self.outputs)):
            reasons = "; ".join(error.error_message or "no reason given" for error in facet.errors or ())[:500]
            detail = f"The producer could not extract all of the run's lineage: {reasons or 'no reason given'}."
            remedy = "Send the SQL in the sql facet, or the warehouse's query history."
            explained = {dataset.ref for dataset in self.explained}
            refs: list[Ref | None] = [d.ref for d in self.outputs if d.ref not in explained]
            yield from (Gap("extraction_error", detail, remedy, ref) for ref in refs or [None])

    def true_inputs(self) -> list[RunDataset]:
        """Return the inputs, without those that the producer has named wrongly, as the run's SQL shows."""
        trust_only_sql = (
            not self.producer.has_reliable_input_names and self.explained and self.explained == self.outputs
        )
        return [dataset for dataset in self.inputs if not trust_only_sql or fold_ref(dataset.ref) in self.named_in_sql]

    def dataset_claims(self) -> Iterator[Claim]:
        """Yield the claims about each dataset itself: that it was read or written, and what its facets say."""
        for dataset in self.true_inputs():
            yield Property(dataset.ref, "read")
            yield from dataset_facet_claims(dataset, self.producer.lists_every_field(self.merged, dataset, False))
        dropped = {fold_ref(c.ref) for c in self.claims if isinstance(c, Property) and c.key == "dropped"}
        for dataset in self.outputs:
            was_dropped = is_dropped(dataset) or fold_ref(dataset.ref) in dropped
            yield Property(dataset.ref, "declared" if was_dropped else "written")
            yield from dataset_facet_claims(dataset, self.producer.lists_every_field(self.merged, dataset, True))


def _definition_claims(claims: list[Claim]) -> Iterator[Property]:
    """Mark each dataset whose inputs the run gives in full.

    A completed run then makes the job's earlier inputs stale.
    """
    gaps = GapIndex(claim for claim in claims if isinstance(claim, Gap) and claim.cause != "malformed_facet")
    targets = {fold_ref(c.downstream): c.downstream for c in claims if isinstance(c, Flow)}
    for ref in targets.values():
        output_gaps = gaps.affecting(ref)
        if not may_hide_tables(output_gaps):
            yield definition_claim(ref, "job", fields=not output_gaps)


def _downstream_of(claim: Claim) -> Ref | None:
    """The dataset whose upstream lineage a flow or a gap describes."""
    ref = claim.downstream if isinstance(claim, Flow) else claim.ref if isinstance(claim, Gap) else None
    return ref and fold_ref(ref)


def _listed_fields(facts: TableFacts) -> set[str]:
    inventoried = [version for version in facts.versions if version.inventoried and facts.covered]
    return {name.lower() for version in inventoried for name in version.names}


def _may_exist(field: str | None, listed: set[str]) -> bool:
    return field is None or not listed or field.lower() in listed or field.lower().partition(".")[0] in listed
