// Loads how the drawn assets and connections differ between two dates. The server decides this, because a connection
// can be missing from one date's drawing only because nothing led to it then.
import { useQueries } from "@tanstack/react-query";
import { useMemo } from "react";
import type { ApiResponse } from "../api/client";
import { apiQueryOptions, combineQueries } from "../api/queries";
import { fieldKey, fieldPairKey, idBatches, type VisibleGraph } from "../lineage/model";
import type { Period } from "./period";

export type AssetDifference = ApiResponse<"/differences">["items"][number];
export type ConnectionDifference = AssetDifference["connections"][number];
export type FieldDifference = AssetDifference["fields"][number];
export type Change = FieldDifference["change"];

export const CHANGES: Change[] = ["added", "removed", "changed"];
export const CHANGE_SIGNS: Record<Change, string> = { added: "+", removed: "−", changed: "~" };

export interface Comparison {
  period: Period;
  assets: Map<string, AssetDifference>;
  connections: Map<string, ConnectionDifference>;
  pending: boolean;
  error: Error | null;
}

export function useComparison(visibleGraph: VisibleGraph, period: Period | undefined): Comparison | undefined {
  const { data, pending, error } = useQueries({
    queries: period
      ? idBatches(visibleGraph).map((assets) =>
          apiQueryOptions("/differences", { assets, since: period.since, until: period.until }),
        )
      : [],
    combine: combineQueries,
  });
  return useMemo(() => {
    const items = data.flatMap((page) => page?.items ?? []);
    const assets = new Map(items.map((item) => [item.asset, item]));
    const connections = new Map(items.flatMap((item) => item.connections).map((item) => [item.id, item]));
    return period && { period, assets, connections, pending, error };
  }, [period, data, pending, error]);
}

export const fieldDifference = (of: AssetDifference | undefined, field: string | null) =>
  of?.fields.find(({ name }) => fieldKey(name ?? "") === fieldKey(field ?? ""));

/** A field has a formula for each of its writers. If one has gone, those that held at both dates are left out. */
export function formulasToCompare({ formulas_before, formulas_after }: FieldDifference): [string[], string[]] {
  const gone = formulas_before.filter((formula) => !formulas_after.includes(formula));
  const come = formulas_after.filter((formula) => !formulas_before.includes(formula));
  return gone.length ? [gone, come.length ? come : formulas_after] : [formulas_before, formulas_after];
}

/** Returns how each of a connection's pairs of fields differs, by `fieldPairKey`. */
export const fieldPairChanges = (of: ConnectionDifference | undefined) =>
  new Map(CHANGES.flatMap((change) => (of?.[`fields_${change}`] ?? []).map((pair) => [fieldPairKey(pair), change])));

/** Returns a date at which something existed, given how it differs. That is where its details are to be found. */
export function dateOf(change: Change | null | undefined, comparison: Comparison | undefined, asOf?: string) {
  if (comparison && change === "removed") return comparison.period.since;
  return comparison && change === "added" ? comparison.period.until : asOf;
}

/** Lists the differences that the drawing marks. */
export function drawnDifferences({ assets, connections }: Comparison, visibleGraph: VisibleGraph) {
  const drawn = [...assets.values()].filter(({ asset, change }) => change && visibleGraph.assets.has(asset));
  return {
    assets: drawn,
    connections: [...connections.values()].filter(({ id }) => visibleGraph.connections.has(id)),
  };
}
