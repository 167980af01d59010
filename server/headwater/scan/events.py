"""Write a scan's report as OpenLineage events."""

import uuid
from dataclasses import replace

from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.generated import lineage
from openlineage.client.generated.base import InputDatasetFacet, OutputDatasetFacet, RunFacet
from openlineage.client.generated.data_quality_assertions_dataset import Assertion, DataQualityAssertionsDatasetFacet
from openlineage.client.generated.error_message_run import ErrorMessageRunFacet
from openlineage.client.generated.input_statistics_input_dataset import InputStatisticsInputDatasetFacet
from openlineage.client.generated.job_type_job import JobTypeJobFacet
from openlineage.client.generated.output_statistics_output_dataset import OutputStatisticsOutputDatasetFacet

from headwater.scan.findings import Findings, Report, Table, Use

_PRODUCER = "urn:headwater:scan"


def events_of(report: Report) -> list[RunEvent]:
    """A job's report ends the anomalies that it omits, so only a scan that got to its end gives its results itself.

    Those of one that was cut short come from a second job, and the checks that it never reached keep their last result.
    """
    if report.state == "COMPLETE":
        return [_event(report)]
    events = [_event(replace(report, findings=replace(report.findings, results={})))]
    if report.state in ("FAIL", "ABORT") and (results := report.findings.results):
        checked = Findings(read={table: None for table, *_ in results}, results=results)
        run_id = str(uuid.uuid5(uuid.UUID(report.run_id), "unfinished"))
        events.append(
            _event(Report(report.namespace, f"{report.job}.unfinished", run_id, "COMPLETE", report.time, checked))
        )
    return events


def _event(report: Report) -> RunEvent:
    findings = report.findings
    run_facets: dict[str, RunFacet] = {}
    if report.error:
        run_facets["errorMessage"] = ErrorMessageRunFacet(report.error, "PYTHON", producer=_PRODUCER)
    job_type = JobTypeJobFacet("BATCH", "HEADWATER", "SCAN", producer=_PRODUCER)
    return RunEvent(
        eventType=RunState(report.state),
        eventTime=report.time.isoformat(),
        producer=_PRODUCER,
        run=Run(report.run_id, run_facets),
        job=Job(report.namespace, report.job, {"jobType": job_type}),
        inputs=[_input(table, findings) for table in findings.read],
        outputs=[_output(table, findings) for table in findings.written],
    )


def _input(table: Table, findings: Findings) -> InputDataset:
    facets: dict[str, InputDatasetFacet] = {}
    if (rows := findings.read[table]) is not None:
        facets["inputStatistics"] = InputStatisticsInputDatasetFacet(rowCount=rows, producer=_PRODUCER)
    assertions = [
        Assertion(name, passed, field, actual=None if failing_rows is None else str(failing_rows))
        for (checked, name, field), (passed, failing_rows) in findings.results.items()
        if checked == table
    ]
    if assertions:
        facets["dataQualityAssertions"] = DataQualityAssertionsDatasetFacet(assertions, producer=_PRODUCER)
    return InputDataset(table.namespace, table.name, inputFacets=facets)


def _output(table: Table, findings: Findings) -> OutputDataset:
    """The `lineage` facet is exact: a table that the scan only checked is not taken to feed this one."""
    whole: list[lineage.LineageInput] = []
    by_field: dict[str, list[lineage.LineageInput]] = {}
    for use in findings.uses:
        if use.downstream == table:
            (by_field.setdefault(use.downstream_field, []) if use.downstream_field else whole).append(_input_of(use))
    fields = {name: lineage.LineageFieldEntry(inputs) for name, inputs in by_field.items()}
    facets: dict[str, OutputDatasetFacet] = {}
    if (rows := findings.written[table]) is not None:
        facets["outputStatistics"] = OutputStatisticsOutputDatasetFacet(rowCount=rows, producer=_PRODUCER)
    exact = lineage.LineageDatasetFacet(whole, fields, producer=_PRODUCER)
    return OutputDataset(table.namespace, table.name, facets={"lineage": exact}, outputFacets=facets)


def _input_of(use: Use) -> lineage.LineageDatasetInput:
    chose_rows = use.upstream_field and not use.downstream_field
    steps = [lineage.LineageTransformation("INDIRECT", "FILTER")] if chose_rows else None
    return lineage.LineageDatasetInput(
        use.upstream.namespace, use.upstream.name, field=use.upstream_field, transformations=steps
    )
