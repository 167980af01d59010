import type { ReactNode } from "react";
import { Link } from "wouter";
import type { ApiResponse } from "../api/client";
import { useRead } from "../api/queries";
import { AssetById } from "../assets/AssetById";
import { Names } from "../assets/Names";
import { JobLink, jobOf } from "../jobs/JobLink";
import { buildUrl, runUrl } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { Code } from "../ui/Code";
import { DescriptionList } from "../ui/DescriptionList";
import { count, formatSeconds, number } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Page, Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Time } from "../ui/Time";
import { EventList } from "./EventList";
import { LinkedRuns } from "./LinkedRuns";
import { RunRisk } from "./RunRisk";
import { Presumed, RunState } from "./RunState";
import { RunTimeline } from "./RunTimeline";
import { hasFailed } from "./runs";

type RunInFull = ApiResponse<"/runs/{id}">;

function Datasets({ ids, after }: { ids: string[]; after?: (id: string) => ReactNode }) {
  if (!ids.length) return <span className="muted">None named</span>;
  return (
    <ShowMoreList items={ids} size={20}>
      {(shown) => (
        <ul>
          {shown.map((id) => (
            <li key={id} className="row">
              <AssetById id={id} />
              {after?.(id)}
            </li>
          ))}
        </ul>
      )}
    </ShowMoreList>
  );
}

function Outputs({ run }: { run: RunInFull }) {
  if (run.presumed) return <Datasets ids={run.presumed_outputs} after={() => <Presumed />} />;
  function rows(id: string) {
    const written = run.output_rows[id];
    return written !== undefined && <span className="muted">{count(written, "row")}</span>;
  }
  return <Datasets ids={run.outputs} after={rows} />;
}

function Parent({ id, parent }: { id: string; parent: NonNullable<RunInFull["parent_run"]> }) {
  return (
    <div className="row">
      <JobLink job={parent.job} />
      {parent.reported ? (
        <Link href={runUrl(id)}>Its parent run</Link>
      ) : (
        <>
          <span className="muted">That run has no stored event.</span>
          <Link href={buildUrl(["runs"], { parent: id })}>All runs under it</Link>
        </>
      )}
    </div>
  );
}

/** A traceback gives its cause last, so the cause is shown first and the rest is folded. */
const Failure = ({ error, cause }: { error: string; cause: string }) => (
  <>
    <p className="note bad reason">{cause}</p>
    {error.trim() !== cause && (
      <details>
        <summary>The whole error</summary>
        <Code text={error} />
      </details>
    )}
  </>
);

function RunDetails({ run }: { run: RunInFull }) {
  const exact = run.exact_names;
  return (
    <>
      {run.error && <Failure error={run.error} cause={run.error_cause ?? run.error} />}
      {run.pruned && <p className="note">Retention has removed this run's events, SQL and error.</p>}
      <div className="box padded columns">
        <DescriptionList
          of={{
            Job: <JobLink job={jobOf(run)} />,
            "Sent as": exact && exact.job.name !== run.job.name && exact.job.name,
            Namespace: run.job.namespace,
            "Run id": <code>{run.run_id}</code>,
            "Query id": run.query_id && <code>{run.query_id}</code>,
            "Part of": run.parent && run.parent_run && <Parent id={run.parent} parent={run.parent_run} />,
            Started: run.started_at ? <Time at={run.started_at} exact /> : <span className="muted">Not reported</span>,
            Ended: run.ended_at && <Time at={run.ended_at} exact />,
            Took: run.duration_seconds !== null && formatSeconds(run.duration_seconds),
            Rows: run.rows !== null && number(run.rows),
          }}
        />
        <DescriptionList
          of={{
            Inputs: <Datasets ids={run.inputs} />,
            "Inputs as sent": exact && exact.inputs.length > 0 && <Names of={exact.inputs} />,
            Outputs: <Outputs run={run} />,
            "Outputs as sent": exact && exact.outputs.length > 0 && <Names of={exact.outputs} />,
          }}
        />
      </div>
      <RunTimeline run={run} />
      {hasFailed(run) && <RunRisk id={run.id} />}
      <LinkedRuns run={run} />
      {(run.sql || run.statements.length > 0) && (
        <Section title="SQL">
          <Code sql text={run.sql ?? run.statements.map((statement) => statement.sql).join(";\n\n")} />
        </Section>
      )}
      <EventList run={run.id} />
    </>
  );
}

export function RunPage({ id }: { id: string }) {
  const query = useRead("/runs/{id}", { id, as_of: useAsOf() }, { keepPrevious: true });
  const run = query.data;
  return (
    <Page
      title={run ? `Run of ${run.job.name}` : "Run"}
      aside={
        <>
          {run && <RunState run={run} />}
          <AsOf />
        </>
      }
    >
      <Loaded query={query}>{(loaded) => <RunDetails run={loaded} />}</Loaded>
    </Page>
  );
}
