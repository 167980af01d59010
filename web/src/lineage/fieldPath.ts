import { useRead } from "../api/queries";
import type { Focus } from "./model";

export const EVERY_HOP = 10_000;
const MOST_CARDS = 300;

/** The picked field's path from end to end, or only onward from it. */
export function useFieldPath({ card = "", field }: Focus, as_of: string | undefined, onward = false) {
  const direction = onward ? "downstream" : "both";
  return useRead(
    "/assets/{id}/graph",
    { id: card, field, direction, depth: EVERY_HOP, limit: MOST_CARDS, as_of },
    { enabled: Boolean(card && field) },
  );
}
