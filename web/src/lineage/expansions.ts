// Records which sides of which cards the user has expanded. This is stored in the URL, so a shared link shows the same
// diagram.
import type { Direction } from "../api/types";
import type { ExpandMode } from "../canvas/ExpandButtons";
import type { Param } from "../shell/params";

export interface Expansion {
  card: string;
  direction: Direction;
  /** Whether all hops are expanded, or only one. */
  all: boolean;
  /**
   * How many times the user has expanded this side. Each time loads more of a side that is too large to show at once.
   */
  times: number;
}

const ONE_HOP_LIMIT = 30;
const ALL_HOPS_LIMIT = 500;
export const MAX_CARDS = 2000;

/** Returns how many assets to request, including the card itself. */
export const limitOf = ({ all, times }: Expansion) =>
  Math.min((all ? ALL_HOPS_LIMIT : ONE_HOP_LIMIT) * times, MAX_CARDS) + 1;

function parseExpansions(text = ""): Expansion[] {
  return [...text.matchAll(/([^_]+)\.(up|down)(all)?([1-9]\d*)(?:_|$)/g)].map(([, card = "", side, all, times]) => ({
    card,
    direction: side === "up" ? "upstream" : "downstream",
    all: Boolean(all),
    times: Number(times),
  }));
}

function formatExpansions(expansions: Expansion[]): string {
  return expansions
    .map(({ card, direction, all, times }) => `${card}.${direction.replace("stream", "")}${all ? "all" : ""}${times}`)
    .join("_");
}

export const EXPANSIONS: Param<Expansion[]> = { name: "open", parse: parseExpansions, format: formatExpansions };

/** Expands or collapses one side. `shown` is how many neighbours are visible there; one more hop must load more. */
export function updateExpansions(
  expansions: Expansion[],
  card: string,
  direction: Direction,
  mode: ExpandMode,
  shown = 0,
): Expansion[] {
  const onSide = (item: Expansion) => item.card === card && item.direction === direction;
  if (mode === "none") return expansions.filter((item) => !onSide(item));
  const all = mode === "all";
  const earlier = expansions.find((item) => onSide(item) && item.all === all);
  const times = Math.max((earlier?.times ?? 0) + 1, all ? 1 : Math.floor(shown / ONE_HOP_LIMIT) + 1);
  const expansion = { card, direction, all, times };
  return earlier ? expansions.map((item) => (item === earlier ? expansion : item)) : [...expansions, expansion];
}
