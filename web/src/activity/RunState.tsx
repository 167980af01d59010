import { CircleCheck, CircleDashed, CircleSlash, CircleX } from "lucide-react";
import { Link } from "wouter";
import type { Run } from "../api/types";
import { JobLink, jobOf } from "../jobs/JobLink";
import { runUrl } from "../shell/urls";
import { Select } from "../ui/Select";
import { Time } from "../ui/Time";
import { beganAt } from "./runs";

export const STATES = {
  COMPLETE: { word: "Complete", tone: "good", Icon: CircleCheck },
  FAIL: { word: "Failed", tone: "bad", Icon: CircleX },
  ABORT: { word: "Aborted", tone: "warn", Icon: CircleSlash },
  RUNNING: { word: "Running", tone: "accent", Icon: CircleDashed },
};

export function RunState({ run }: { run: Run }) {
  const { word, tone, Icon } = STATES[run.state];
  return (
    <span className={`badge ${tone}`}>
      <Icon />
      {word}
    </span>
  );
}

/** A compact indicator of how and when a run ended. */
export function RunDot({ run }: { run: Run }) {
  const { word, tone, Icon } = STATES[run.state];
  return (
    <span className={`run-dot ${tone}`} title={`${word}: ${run.job.name}`}>
      <Icon role="img" aria-label={word} />
      <Time at={run.ended_at ?? run.started_at} />
    </span>
  );
}

/** Links to a run, and with `job` to its job as well. */
export const RunLink = ({ run, job }: { run: Run; job?: boolean }) => (
  <>
    {job && (
      <>
        <JobLink job={jobOf(run)} />{" "}
      </>
    )}
    <Link href={runUrl(run.id)}>
      <RunDot run={run} />
    </Link>
  </>
);

/** Links to a run by its state and the exact time at which it began. */
export const RunStartLink = ({ run }: { run: Run }) => (
  <Link href={runUrl(run.id)} className="run-start">
    <RunState run={run} /> <Time at={beganAt(run)} exact />
  </Link>
);

export const Presumed = () => (
  <span className="badge warn" title="It failed before naming any output, and its job usually writes this">
    presumed
  </span>
);

export const StateSelect = () => (
  <Select
    label="State"
    name="state"
    any="Any state"
    options={Object.entries(STATES).map(([key, { word }]) => [key, word])}
  />
);
