// Decides when an answer on screen is read again. The rules keep an open tab cheap while events stream in.
import type { Route } from "./client";

/** The server's two change tokens. `graph` ignores repeated runs, and `data` changes with everything. */
export interface Revision {
  graph: string;
  data: string;
}

/** What was known when an answer was last asked for. */
export interface Reading {
  revision: Revision | undefined;
  startedAt: number;
  tookMs: number;
  /** How many refreshes in a row it has had, without a poll between them that found it current. */
  streak: number;
}

const MIN_INTERVAL_MS = 2000;
const GRAPH_DATES_INTERVAL_MS = 30_000;
const MAX_AGE_MS = 300_000; // a table becomes late, or unused, without any write
const MAX_BACKOFF_MS = 120_000;
const MAX_REST_PER_MS_OF_WORK = 30;

// These answers walk or count the graph. A repeated run changes only their dates and flags.
const GRAPH_ROUTE =
  /^\/(assets$|coverage|gaps|suggestions|ranking|unused|tags|fields)|\/(graph|impact|trace|relationships|map|groups|between)\b/;

/** One change is shown at once. While changes keep coming, an answer rests ever longer for the time that it takes. */
export function isRefreshDue(route: Route, reading: Reading, latest: Revision, now: number): boolean {
  const age = now - reading.startedAt;
  const rest = reading.tookMs * Math.min(2 * reading.streak, MAX_REST_PER_MS_OF_WORK);
  if (age < Math.min(MAX_BACKOFF_MS, Math.max(MIN_INTERVAL_MS, rest))) return false;
  if (reading.revision?.graph !== latest.graph || age >= MAX_AGE_MS) return true;
  return reading.revision.data !== latest.data && (!GRAPH_ROUTE.test(route) || age >= GRAPH_DATES_INTERVAL_MS);
}
