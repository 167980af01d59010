// What can be said about a run from its document.
import type { Run } from "../api/types";

export const hasFailed = (run: Run) => run.state === "FAIL" || run.state === "ABORT";

/** When a run began. A run that sent no START is dated by its end. */
export const beganAt = (run: Run) => run.started_at ?? run.ended_at;

/** A run's place on a timeline, as shares of the timeline's length. */
export interface Span {
  left: number;
  width: number;
}

/** Lays out runs on one time axis. A run that has not ended reaches to the end of the axis, and one with no time has no span. */
export function timelineOf(runs: Run[]) {
  const times = runs.flatMap((run) => [run.started_at, run.ended_at]).flatMap((time) => (time ? Date.parse(time) : []));
  const start = times.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
  const last = times.reduce((a, b) => Math.max(a, b), start);
  const hasOpenEnd = runs.some((run) => run.started_at && !run.ended_at);
  const length = times.length ? Math.max(last - start, 1) * (hasOpenEnd ? 1.1 : 1) : 0;
  function spanOf(run: Run): Span | undefined {
    const began = beganAt(run);
    if (!began) return undefined;
    const end = run.ended_at ? Date.parse(run.ended_at) : start + length;
    const from = Math.min(Date.parse(began), end);
    return { left: (from - start) / length, width: (end - from) / length };
  }
  return { start, length, spanOf };
}
