// The sides of cards that the reader has opened. They live in the address, so a link shows the same drawing.
import type { Direction } from "../api/types";
import type { Reach } from "../canvas/Chevrons";

export interface Opening {
  card: string;
  direction: Direction;
  /** Every hop, rather than one. */
  all: boolean;
  /** How many times it was asked for. Each brings more of a side that is too crowded to draw at once. */
  times: number;
}

const ONE_HOP = 30;
const ALL_HOPS = 500;
export const MOST_CARDS = 2000;

/** How many assets to ask for, the card itself included. */
export const limitOf = ({ all, times }: Opening) => Math.min((all ? ALL_HOPS : ONE_HOP) * times, MOST_CARDS) + 1;

export function parseOpenings(text = ""): Opening[] {
  return [...text.matchAll(/([^_]+)\.(up|down)(all)?([1-9]\d*)(?:_|$)/g)].map(([, card = "", side, all, times]) => ({
    card,
    direction: side === "up" ? "upstream" : "downstream",
    all: Boolean(all),
    times: Number(times),
  }));
}

export function formatOpenings(openings: Opening[]): string {
  return openings
    .map(({ card, direction, all, times }) => `${card}.${direction.replace("stream", "")}${all ? "all" : ""}${times}`)
    .join("_");
}

/** `shown` is how many neighbours that side has drawn already, which one more hop must go beyond. */
export function reached(openings: Opening[], card: string, direction: Direction, reach: Reach, shown = 0): Opening[] {
  const onSide = (one: Opening) => one.card === card && one.direction === direction;
  if (reach === "none") return openings.filter((one) => !onSide(one));
  const all = reach === "all";
  const earlier = openings.find((one) => onSide(one) && one.all === all);
  const times = Math.max((earlier?.times ?? 0) + 1, all ? 1 : Math.floor(shown / ONE_HOP) + 1);
  const opening = { card, direction, all, times };
  return earlier ? openings.map((one) => (one === earlier ? opening : one)) : [...openings, opening];
}
