// Which of a map's cards and flows are drawn, and what each card says.
import { type Card, type DatastoreMap, DIRECTIONS, type Direction, opposite } from "../api/types";
import type { Beyond, Reach } from "../canvas/Chevrons";
import { reach } from "../canvas/reach";
import { number } from "../ui/words";

export const CARDS_AT_ONCE = 6;
export const HOME = "home";

export interface Unfolding {
  /** How many direct partners each side shows. */
  shown: Record<Direction, number>;
  /** The cards whose chevrons were used, by their ids on the canvas. */
  opened: ReadonlyMap<string, Exclude<Reach, "none">>;
}

interface Flow {
  id: string;
  upstream: string;
  downstream: string;
  connections: number;
  red: boolean;
}

export interface Partner {
  id: string;
  card: Card;
  side: Direction;
  beyond: Beyond;
}

export function footerOf({ linked, total, capped, holds, distance, via }: Card, side: Direction): string {
  const things = total === 1 ? holds.slice(0, -1) : holds;
  const share = `${number(linked)}${capped ? "+" : ""} of ${number(total)} ${things}`;
  if (distance > 1 && via.length) return `${share} via ${via.join(", ")}`;
  return `${share} ${side === "upstream" ? "send" : "get"}${total === 1 ? "s" : ""} data directly`;
}

function sideOf(map: DatastoreMap, side: Direction, { shown, opened }: Unfolding) {
  // A partner on both sides has a card on each.
  const idOf = (card: string) => (card === map.id ? HOME : `${side} ${card}`);
  const cards = new Map(map[side].map((card) => [idOf(card.id), card]));
  const near = opposite(side);
  const all = map.flows
    .filter((flow) => flow.side === side)
    .map(({ upstream, downstream, connections, red }): Flow => {
      const ends = { upstream: idOf(upstream), downstream: idOf(downstream) };
      return { id: `${ends.upstream} to ${ends.downstream}`, ...ends, connections, red };
    })
    .filter((flow) => cards.has(flow[side]));
  const direct = map[side].filter((card) => card.distance === 1).map((card) => idOf(card.id));
  const first = new Set(direct.slice(0, shown[side]));
  const onward = all.filter((flow) => flow[near] !== HOME);
  const followed = reach(
    onward,
    [...opened].flatMap(([id, how]) => (how === "all" ? [id] : [])),
    side,
  );
  const unfolded = all.filter((flow) =>
    flow[near] === HOME ? first.has(flow[side]) : opened.has(flow[near]) || followed.has(flow[near]),
  );
  const drawn = reach(unfolded, [HOME], side);
  const flows = unfolded.filter((flow) => drawn.has(flow[near]));
  const partners = [...cards]
    .filter(([id]) => drawn.has(id))
    .map(([id, card]): Partner => {
      const hidden = onward.filter((flow) => flow[near] === id && !flows.includes(flow)).length;
      return {
        id,
        card,
        side,
        beyond: { hidden, further: false, opened: opened.has(id), wired: flows.some((flow) => flow[near] === id) },
      };
    });
  return { partners, flows, more: direct.filter((id) => !drawn.has(id)).length };
}

export function unfold(map: DatastoreMap, unfolding: Unfolding) {
  const [upstream, downstream] = [sideOf(map, "upstream", unfolding), sideOf(map, "downstream", unfolding)];
  return {
    partners: [...upstream.partners, ...downstream.partners],
    flows: [...upstream.flows, ...downstream.flows],
    more: { upstream: upstream.more, downstream: downstream.more },
  };
}

/** The cards and flows on the routes through one card, as far as the datastore in the middle. */
export function routesThrough(flows: Flow[], card: string): Set<string> {
  const lit = new Set([card]);
  for (const direction of DIRECTIONS) {
    const near = opposite(direction);
    const usable = flows.filter((flow) => card === HOME || flow[near] !== HOME);
    const reached = reach(usable, [card], direction);
    for (const flow of usable.filter((one) => reached.has(one[near]))) lit.add(flow.id).add(flow[direction]);
  }
  return lit;
}
