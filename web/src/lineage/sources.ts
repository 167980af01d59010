// What a connection wears: its sources, and any doubt about it.
import type { Connection, Source } from "../api/types";

export const SOURCE_TYPES: Record<Source["type"], string> = {
  openlineage: "OpenLineage",
  scan: "scan",
  history: "history",
  view: "view",
  computed: "computed",
  dbt: "dbt",
  catalog: "catalog",
  bi: "BI",
  job: "job",
  manual: "manual",
};

export const DOUBTS = {
  stale: "Its downstream has since been defined afresh without it",
  inferred: "A run had several inputs and outputs, and did not say which fed which",
  unconfirmed: "No run that claims it has completed",
};
export type Doubt = keyof typeof DOUBTS;

export function doubtsOf(of: Pick<Connection, "stale" | "inferred" | "confirmed">): Doubt[] {
  const held = { stale: of.stale, inferred: of.inferred, unconfirmed: !of.confirmed };
  return (Object.keys(held) as Doubt[]).filter((doubt) => held[doubt]);
}

const MOST_BADGES = 3;

/** Catalogs and BI tools go by their own names, less any path to one model or workbook. */
export function sourceBadges({ sources }: Connection): string[] {
  const named = ({ type, name }: Source) =>
    type === "catalog" ? name : type === "bi" ? name.split("/")[0] : undefined;
  const manualFirst = sources.toSorted((a, b) => Number(b.type === "manual") - Number(a.type === "manual"));
  const all = [...new Set(manualFirst.map((source) => named(source) ?? SOURCE_TYPES[source.type]))];
  return all.length > MOST_BADGES ? [...all.slice(0, MOST_BADGES - 1), `+${all.length - MOST_BADGES + 1} more`] : all;
}
