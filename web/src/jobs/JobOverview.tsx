import { Link } from "wouter";
import { RunChart } from "../activity/RunChart";
import { RunLink } from "../activity/RunState";
import { beganAt, hasFailed } from "../activity/runs";
import type { JobInFull } from "../api/types";
import { AssetWithBadges } from "../assets/AssetTable";
import { jobUrl } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { DescriptionList } from "../ui/DescriptionList";
import { ExternalUrl } from "../ui/ExternalUrl";
import { count, formatSeconds, number, percent } from "../ui/format";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Stat } from "../ui/Stat";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { JobLink } from "./JobLink";

const RECENT_RUNS = 50; // as many as the server gives with a job

function RecentRuns({ job }: { job: JobInFull }) {
  const asOf = useAsOf();
  const { runs, failure_rate, median_duration_seconds: median } = job;
  const oldest = runs.at(-1);
  if (!oldest) {
    return (
      <p className="note">
        {asOf ? "It had reported no run by that date." : "It has reported no run."} It is known from a job event, or
        because other jobs name it.
      </p>
    );
  }
  // Each count opens a list of the same runs.
  const since = runs.length === RECENT_RUNS ? beganAt(oldest) : undefined;
  const listOf = (state?: string) => jobUrl(job.id, { state, since }, "runs");
  const inState = (state: string) => runs.filter((run) => run.state === state).length;
  const [completed, failed, aborted] = [inState("COMPLETE"), inState("FAIL"), inState("ABORT")];
  const lastEnded = runs.find((run) => run.state !== "RUNNING");
  return (
    <>
      {lastEnded && hasFailed(lastEnded) && (
        <div className="note bad stack">
          <div className="row">
            Its latest finished run {lastEnded.state === "FAIL" ? "failed" : "was aborted"}. <RunLink run={lastEnded} />
          </div>
          {lastEnded.error_cause && <code>{lastEnded.error_cause}</code>}
        </div>
      )}
      <div className="stats">
        <Stat
          label="Failure rate"
          value={percent(failure_rate)}
          hint={`of the latest ${count(completed + failed + aborted, "finished run")}`}
          href={listOf()}
        />
        <Stat label="Failed" value={number(failed)} href={listOf("FAIL")} />
        {aborted > 0 && <Stat label="Aborted" value={number(aborted)} href={listOf("ABORT")} />}
        <Stat
          label="Median duration"
          value={formatSeconds(median)}
          hint={`of ${count(completed, "completed run")}`}
          href={listOf("COMPLETE")}
        />
      </div>
      <RunChart runs={runs} aside={<Link href={jobUrl(job.id, {}, "runs")}>All its runs</Link>} />
    </>
  );
}

function Datasets({ title, datasets, hint }: { title: string; datasets: JobInFull["inputs"]; hint?: string }) {
  return (
    <Section title={title} aside={hint && datasets.length > 0 && <span className="muted">{hint}</span>}>
      {!datasets.length && <p className="muted">None has been reported.</p>}
      {datasets.length > 0 && (
        <ShowMoreList items={datasets} size={20}>
          {(shown) => (
            <Table
              rows={shown}
              id={({ asset }) => asset.id}
              columns={[
                {
                  title: "Asset",
                  cell: ({ asset, stale, confirmed }) => (
                    <div className="row">
                      <AssetWithBadges asset={asset} />
                      {stale && (
                        <span className="badge warn" title="Later work shows that this job no longer uses it">
                          stale
                        </span>
                      )}
                      {!confirmed && (
                        <span className="badge warn" title="No run that used it has completed">
                          unconfirmed
                        </span>
                      )}
                    </div>
                  ),
                },
                { title: "Last seen", kind: "tight", cell: ({ last_seen }) => <Time at={last_seen} /> },
              ]}
            />
          )}
        </ShowMoreList>
      )}
    </Section>
  );
}

export function JobOverview({ job }: { job: JobInFull }) {
  const code = job.source_location;
  const url = code?.url ?? code?.repo_url;
  const facts = {
    Description: job.description && <span className="reason">{job.description}</span>,
    "Runs under": job.parents.length > 0 && (
      <ul>
        {job.parents.map((parent) => (
          <li key={parent.id}>
            <JobLink job={parent} />
          </li>
        ))}
      </ul>
    ),
    Owners: job.owners.join(", "),
    Tags: job.tags.join(", "),
    Code: url && <ExternalUrl url={url} />,
    Path: code?.path && <code>{code.path}</code>,
    Branch: code?.branch,
    Version: code?.version && <code>{code.version}</code>,
  };
  const hint = job.children.length > 0 ? "With those of the jobs below it" : undefined;
  return (
    <>
      <RecentRuns job={job} />
      {Object.values(facts).some(Boolean) && (
        <div className="box padded">
          <DescriptionList of={facts} />
        </div>
      )}
      <div className="columns">
        <Datasets title="Inputs" datasets={job.inputs} hint={hint} />
        <Datasets title="Outputs" datasets={job.outputs} hint={hint} />
      </div>
    </>
  );
}
