import { useQueries, useQuery } from "@tanstack/react-query";
import { reading, together } from "../api/queries";
import type { Focus } from "./model";

export const EVERY_HOP = 10_000;
const MOST_CARDS = 300;

function pathOf({ card = "", field }: Focus, as_of: string | undefined, onward: boolean) {
  const direction = onward ? "downstream" : "both";
  return {
    ...reading("/assets/{id}/graph", { id: card, field, direction, depth: EVERY_HOP, limit: MOST_CARDS, as_of }),
    enabled: Boolean(card && field),
  };
}

/** The picked field's path from end to end, or only onward from it. */
export const useFieldPath = (focus: Focus, asOf?: string, onward = false) => useQuery(pathOf(focus, asOf, onward));

export function useFieldPaths(picks: Focus[], asOf: string | undefined, onward: boolean) {
  return useQueries({ queries: picks.map((pick) => pathOf(pick, asOf, onward)), combine: together }).data;
}
