import { useQueries, useQuery } from "@tanstack/react-query";
import { combineQueries } from "../api/queries";
import { graphQuery } from "../comparison/graphQuery";
import type { Param } from "../shell/params";
import { listParam } from "../shell/params";
import type { Focus, GraphOptions } from "./model";

export const UNLIMITED_DEPTH = 10_000;
const MAX_CARDS = 300;

/** The parameters of a request for a field's whole path in both directions. */
export const pathParams = (card: string, field: string | undefined) => ({
  id: card,
  field,
  depth: UNLIMITED_DEPTH,
  limit: MAX_CARDS,
});

function pathOf({ card = "", field }: Focus, { as_of, period, onward, jobs }: GraphOptions) {
  const direction = onward ? "downstream" : "both";
  return {
    ...graphQuery("/assets/{id}/graph", { ...pathParams(card, field), direction, as_of, jobs }, period),
    enabled: Boolean(card && field),
  };
}

/** Loads the selected field's whole lineage path, or only the downstream part if `onward` is set. */
export const useFieldPath = (focus: Focus, options: GraphOptions) => useQuery(pathOf(focus, options));

export function useFieldPaths(picks: Focus[], options: GraphOptions) {
  return useQueries({ queries: picks.map((pick) => pathOf(pick, options)), combine: combineQueries });
}

const PICKS = listParam("paths");

/** The fields whose paths stay drawn although they are no longer selected, each written as `card.field`. */
export const KEPT_PATHS: Param<Focus[]> = {
  name: PICKS.name,
  parse: (text) =>
    PICKS.parse(text).flatMap((pick) => {
      const [, card, field] = /^(\d+)\.(.+)$/s.exec(pick) ?? [];
      return card ? { card, field } : [];
    }),
  format: (picks) => PICKS.format(picks.map(({ card, field }) => `${card}.${field}`)),
};
