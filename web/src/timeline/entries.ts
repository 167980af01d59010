// Merges an asset's schema changes, formula changes, runs and incidents into one list, newest first.
import type { ApiResponse } from "../api/client";
import type { FormulaChange, Run } from "../api/types";
import type { Incident } from "../incidents/IncidentList";
import { groupBy } from "../ui/groupBy";

export type SchemaChange = ApiResponse<"/assets/{id}/schema-changes">["items"][number];

export const KINDS = { schema: "Schema changes", formula: "Formula changes", runs: "Runs", incidents: "Incidents" };
export type Kind = keyof typeof KINDS;

export type Entry = { key: string; time: string } & (
  | { kind: "schema"; changes: SchemaChange[] }
  | { kind: "formula"; change: FormulaChange }
  | { kind: "runs"; runs: Run[] }
  | { kind: "incidents"; incident: Incident; closes: boolean }
  /** The point up to which one kind has been loaded. */
  | { kind: "more"; of: Kind; load: () => unknown; isLoading: boolean }
);

export const schemaEntries = (changes: SchemaChange[]): Entry[] =>
  [...groupBy(changes, ({ time }) => time)].map(([time, same]) => ({
    kind: "schema",
    key: `schema ${time}`,
    time,
    changes: same,
  }));

export const formulaEntries = (changes: FormulaChange[]): Entry[] =>
  changes.map((change) => ({ kind: "formula", key: JSON.stringify(change), time: change.time, change }));

export const runEntries = (runs: Run[]): Entry[] =>
  runs.flatMap((run) => {
    const time = run.ended_at ?? run.started_at;
    return time ? [{ kind: "runs", key: run.id, time, runs: [run] }] : [];
  });

export const incidentEntries = (incidents: Incident[]): Entry[] =>
  incidents.flatMap((incident) =>
    [incident.closed_at, incident.opened_at].flatMap((time, index) =>
      time ? [{ kind: "incidents", key: `incident ${incident.id} ${index}`, time, incident, closes: index === 0 }] : [],
    ),
  );

// At equal times an effect is listed above its cause.
const ORDER: Entry["kind"][] = ["incidents", "schema", "formula", "runs", "more"];

const isRoutine = (entry: Entry | undefined): entry is Entry & { kind: "runs" } =>
  entry?.kind === "runs" && entry.runs[0]?.state === "COMPLETE";

/** Sorts the entries, and joins the completed runs between which nothing else happened. */
export function mergeEntries(entries: Entry[]): Entry[] {
  const merged: Entry[] = [];
  for (const entry of entries.toSorted(
    (a, b) => Date.parse(b.time) - Date.parse(a.time) || ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind),
  )) {
    const last = merged.at(-1);
    if (isRoutine(last) && isRoutine(entry)) merged.splice(-1, 1, { ...last, runs: [...last.runs, ...entry.runs] });
    else merged.push(entry);
  }
  return merged;
}
