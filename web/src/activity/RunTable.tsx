import type { Run } from "../api/types";
import { JobLink, jobOf } from "../jobs/JobLink";
import { runUrl } from "../shell/urls";
import { formatSeconds, number } from "../ui/format";
import { CountLink } from "../ui/Stat";
import { Table } from "../ui/Table";
import { Presumed, RunStartLink } from "./RunState";

function Access({ run, asset }: { run: Run; asset: string }) {
  const words = [run.inputs.includes(asset) && "read", run.outputs.includes(asset) && "wrote"];
  return (
    <>
      {words.filter(Boolean).join(" and ")} {run.presumed_outputs.includes(asset) && <Presumed />}
    </>
  );
}

/** Lists runs. With `asset`, it says how each used that asset, and counts only the rows that it wrote there. */
export function RunTable({ runs, asset }: { runs: Run[]; asset?: string }) {
  function rows(run: Run) {
    const written = asset === undefined ? run.rows : run.output_rows[asset];
    return typeof written === "number" ? number(written) : "–";
  }
  return (
    <Table
      rows={runs}
      id={(run) => run.id}
      columns={[
        { title: "Run", kind: "tight", cell: (run) => <RunStartLink run={run} /> },
        asset !== undefined && { title: "Access", kind: "tight", cell: (run) => <Access run={run} asset={asset} /> },
        {
          title: "Job",
          cell: (run) => (
            <>
              <JobLink job={jobOf(run)} />
              {run.error_cause && <p className="clamped error-text">{run.error_cause}</p>}
            </>
          ),
        },
        { title: "Namespace", cell: (run) => <span className="muted">{run.job.namespace}</span> },
        { title: "Took", kind: "figure", cell: (run) => formatSeconds(run.duration_seconds) },
        {
          title: "Inputs",
          kind: "figure",
          cell: (run) => <CountLink value={run.inputs.length} href={runUrl(run.id)} title="List its inputs" />,
        },
        {
          title: "Outputs",
          kind: "figure",
          cell: (run) => <CountLink value={run.outputs.length} href={runUrl(run.id)} title="List its outputs" />,
        },
        { title: "Rows", kind: "figure", cell: rows },
      ]}
    />
  );
}
