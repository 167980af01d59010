import { useState } from "react";
import { Link } from "wouter";
import { RunState } from "../activity/RunState";
import { RunTable } from "../activity/RunTable";
import { hasFailed } from "../activity/runs";
import type { Run } from "../api/types";
import { AssetLink } from "../assets/AssetName";
import { ChangeBadge, TypeChange } from "../changes/ChangeBadge";
import { FormulaDiff } from "../changes/FormulaDiff";
import { ChangedBy } from "../changes/FormulaHistory";
import { type Incident, ReasonBadge } from "../incidents/IncidentList";
import { JobLink, jobOf } from "../jobs/JobLink";
import { assetUrl, buildUrl, runUrl } from "../shell/urls";
import { count, formatTimestamp } from "../ui/format";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Time } from "../ui/Time";
import { type Entry, KINDS, type SchemaChange } from "./entries";

function SchemaChanges({ changes }: { changes: SchemaChange[] }) {
  return (
    <ShowMoreList items={changes} size={12}>
      {(shown) =>
        shown.map(({ field, change, before, after, time, not_before }) => (
          <div key={`${field} ${change}`} className="row">
            <ChangeBadge change={change} />
            <strong>{field}</strong>
            <TypeChange before={before} after={after} />
            {not_before !== time && <span className="muted">at some time after {formatTimestamp(not_before)}</span>}
          </div>
        ))
      }
    </ShowMoreList>
  );
}

function CompletedRuns({ runs, asset }: { runs: Run[]; asset: string }) {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {count(runs.length, "run")} completed, from <Time at={runs.at(-1)?.ended_at} exact />
      </summary>
      {open && <RunTable runs={runs} asset={asset} />}
    </details>
  );
}

function Runs({ runs, asset }: { runs: Run[]; asset: string }) {
  const [run, another] = runs;
  if (!run || another) return <CompletedRuns runs={runs} asset={asset} />;
  const rows = run.output_rows[asset];
  return (
    <>
      <div className="row">
        <Link href={runUrl(run.id)} title="Open this run">
          <RunState run={run} />
        </Link>
        <JobLink job={jobOf(run)} />
        {rows !== undefined && <span className="muted">wrote {count(rows, "row")}</span>}
      </div>
      {run.error && <p className="clamped error-text">{run.error_cause}</p>}
    </>
  );
}

function IncidentEdge({ incident, closes, asset }: { incident: Incident; closes: boolean; asset: string }) {
  return (
    <>
      <div className="row">
        <ReasonBadge reason={incident.reason} closed={closes} />
        <Link href={buildUrl(["incidents", incident.id])}>Incident {incident.id}</Link>
        {closes ? "closed" : "opened"}
        {!closes && incident.asset.id !== asset && (
          <>
            <span className="muted">at</span> <AssetLink asset={incident.asset} />
          </>
        )}
        {!incident.closed_at && <span className="badge bad">Open now</span>}
      </div>
      {!closes && <p className="reason">{incident.detail}</p>}
    </>
  );
}

function Content({ entry, asset }: { entry: Entry; asset: string }) {
  switch (entry.kind) {
    case "schema":
      return <SchemaChanges changes={entry.changes} />;
    case "runs":
      return <Runs runs={entry.runs} asset={asset} />;
    case "incidents":
      return <IncidentEdge incident={entry.incident} closes={entry.closes} asset={asset} />;
    case "formula":
      return (
        <>
          <div className="row">
            <ChangeBadge change="formula" />
            <Link
              href={assetUrl(asset, { field: entry.change.field, as_of: entry.time }, "trace")}
              title="Trace it as it was then"
            >
              <strong>{entry.change.field}</strong>
            </Link>
            <ChangedBy change={entry.change} />
          </div>
          <FormulaDiff before={entry.change.before} after={entry.change.after} />
        </>
      );
    case "more":
      return (
        <div className="row">
          <button type="button" className="button" disabled={entry.isLoading} onClick={entry.load}>
            Show earlier {KINDS[entry.of].toLowerCase()}
          </button>
        </div>
      );
  }
}

function toneOf(entry: Entry): string {
  if (entry.kind === "incidents") return entry.closes ? "good" : "bad";
  if (entry.kind === "runs") return entry.runs.some(hasFailed) ? "bad" : "";
  return entry.kind === "more" ? "" : "warn";
}

export const TimelineEntry = ({ entry, asset }: { entry: Entry; asset: string }) => (
  <li className={toneOf(entry)}>
    <span className="muted">{entry.kind !== "more" && <Time at={entry.time} exact />}</span>
    <div className="stack">
      <Content entry={entry} asset={asset} />
    </div>
  </li>
);
