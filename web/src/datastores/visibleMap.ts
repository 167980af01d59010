// Works out which of a map's cards and flows are visible, and the text of each card's footer.
import type { ApiResponse } from "../api/client";
import { type Card, type DatastoreMap, DIRECTIONS, type Direction, opposite } from "../api/types";
import type { ExpandMode, SideState } from "../canvas/ExpandButtons";
import { reachable } from "../canvas/reachable";
import { number } from "../ui/format";

export const CARDS_PER_PAGE = 6;
export const HOME = "home";

export interface MapExpansion {
  /** How many direct partners each side shows. */
  shown: Record<Direction, number>;
  /** The cards that the user has expanded, by node id. */
  opened: ReadonlyMap<string, Exclude<ExpandMode, "none">>;
}

export interface Flow {
  id: string;
  side: Direction;
  /** The ids of the two cards in the API. `upstream` and `downstream` are the ids of their nodes. */
  ends: Record<Direction, string>;
  upstream: string;
  downstream: string;
  connections: number;
  red: boolean;
}

export interface Partner {
  id: string;
  card: Card;
  side: Direction;
  sideState: SideState;
}

export function footerOf({ linked_on_side, total, holds, distance, via }: Card, side: Direction): string {
  const noun = total === 1 ? holds.slice(0, -1) : holds;
  const share = `${number(linked_on_side)} of ${number(total)} ${noun}`;
  if (distance > 1 && via.length) return `${share} via ${via.join(", ")}`;
  return `${share} ${side === "upstream" ? "send" : "get"}${total === 1 ? "s" : ""} data directly`;
}

/** The ids of the flows on paths through one card: between it and the map's datastore, and beyond it. */
export type Routes = Record<"between" | "beyond", ReadonlySet<string>>;

/** A partner that is both upstream and downstream has a node on each side. */
export const nodeId = (side: Direction, card: string) => `${side} ${card}`;

/** Returns the card and side that a node stands for, if it is a partner's. */
export function partnerOf(map: DatastoreMap, node: string | undefined) {
  return DIRECTIONS.flatMap((side) =>
    map[side].filter((card) => nodeId(side, card.id) === node).map((card) => ({ card, side })),
  ).at(0);
}

function flowsOn(map: DatastoreMap, flows: DatastoreMap["flows"], side: Direction): Flow[] {
  const idOf = (card: string) => (card === map.id ? HOME : nodeId(side, card));
  return flows
    .filter((flow) => flow.side === side)
    .map((flow) => {
      const [upstream, downstream] = [idOf(flow.upstream), idOf(flow.downstream)];
      const ends = { upstream: flow.upstream, downstream: flow.downstream };
      return { ...flow, id: `${upstream} to ${downstream}`, upstream, downstream, ends };
    });
}

export function routesOnSide(
  map: DatastoreMap,
  { between, beyond }: ApiResponse<"/datastores/{name}/map/routes">,
  side: Direction,
): Routes {
  const ids = (flows: DatastoreMap["flows"]) => new Set(flowsOn(map, flows, side).map((flow) => flow.id));
  return { between: ids(between), beyond: ids(beyond) };
}

function sideOf(map: DatastoreMap, side: Direction, { shown, opened }: MapExpansion, revealed?: ReadonlySet<string>) {
  const idOf = (card: string) => nodeId(side, card);
  const cards = new Map(map[side].map((card) => [idOf(card.id), card]));
  const near = opposite(side);
  const all = flowsOn(map, map.flows, side).filter((flow) => cards.has(flow[side]));
  const direct = map[side].filter((card) => card.distance === 1).map((card) => idOf(card.id));
  const first = new Set(direct.slice(0, shown[side]));
  const onward = all.filter((flow) => flow[near] !== HOME);
  const followed = reachable(
    onward,
    [...opened].flatMap(([id, how]) => (how === "all" ? [id] : [])),
    side,
  );
  const expandedFlows = all.filter(
    (flow) =>
      revealed?.has(flow.id) ||
      (flow[near] === HOME ? first.has(flow[side]) : opened.has(flow[near]) || followed.has(flow[near])),
  );
  const visibleIds = reachable(expandedFlows, [HOME], side);
  // A direct partner that is drawn has its direct flow, even if another flow brought it into view.
  const isExpanded = new Set(expandedFlows);
  const flows = all.filter((flow) =>
    flow[near] === HOME ? visibleIds.has(flow[side]) : isExpanded.has(flow) && visibleIds.has(flow[near]),
  );
  const partners = [...cards]
    .filter(([id]) => visibleIds.has(id))
    .map(([id, card]): Partner => {
      const hidden = onward.filter((flow) => flow[near] === id && !flows.includes(flow)).length;
      return {
        id,
        card,
        side,
        sideState: {
          hidden,
          canExpandFurther: false,
          opened: opened.has(id),
          hasEdges: flows.some((flow) => flow[near] === id),
        },
      };
    });
  return { partners, flows, more: direct.filter((id) => !visibleIds.has(id)).length };
}

/** `revealed` has the ids of flows that are drawn even if their cards are folded away. */
export function visibleMap(map: DatastoreMap, expansion: MapExpansion, revealed?: ReadonlySet<string>) {
  const side = (direction: Direction) => sideOf(map, direction, expansion, revealed);
  const [upstream, downstream] = [side("upstream"), side("downstream")];
  return {
    partners: [...upstream.partners, ...downstream.partners],
    flows: [...upstream.flows, ...downstream.flows],
    more: { upstream: upstream.more, downstream: downstream.more },
  };
}

/** Returns the ids of the nodes and flows on a card's routes. Every flow is on a route of the map's own datastore. */
export function highlightOf(flows: Flow[], card: string, routes: Routes | undefined): Set<string> {
  const lit = flows.filter(({ id }) => card === HOME || routes?.between.has(id) || routes?.beyond.has(id));
  return new Set([card, ...lit.flatMap(({ id, upstream, downstream }) => [id, upstream, downstream])]);
}
