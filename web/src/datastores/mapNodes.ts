// Turns an unfolded map and its layout into the nodes and edges of a canvas.
import type { Edge, Node } from "@xyflow/react";
import { type DatastoreMap, DIRECTIONS } from "../api/types";
import { placed } from "../canvas/cards";
import { courseOf } from "../canvas/curves";
import { CARD_GAP, type Layout, type Plan } from "../canvas/layout";
import type { FlowData } from "./MapCards";
import { HOME, routesThrough, type unfold } from "./mapScene";

type Unfolded = ReturnType<typeof unfold>;

const CARD = { width: 284, height: 96 };
const LABEL = { width: 36, height: 18 };

export function mapPlan({ partners, flows }: Unfolded): Plan {
  return {
    card: CARD,
    gap: 100,
    cards: [HOME, ...partners.map((partner) => partner.id)],
    wires: flows.map(({ id, upstream, downstream }) => ({ id, from: upstream, to: downstream, label: LABEL })),
  };
}

export function mapNodes(map: DatastoreMap, { partners, flows, more }: Unfolded, layout: Layout, selected?: string) {
  const lit = selected && layout.cards[selected] ? routesThrough(flows, selected) : undefined;
  const look = (id: string) => (lit ? (lit.has(id) ? "lit" : "dim") : "");
  const cards = [
    { id: HOME, type: "home", data: { map } },
    ...partners.map((partner) => ({ id: partner.id, type: "partner", data: { partner, home: map.datastore } })),
  ];
  const nodes = cards.flatMap((card): Node[] => {
    const position = layout.cards[card.id];
    const className = `${look(card.id)} ${card.id === selected ? "chosen" : ""}`;
    return position ? [{ ...card, ...placed(position, CARD), className, zIndex: 4 }] : [];
  });

  for (const side of DIRECTIONS.filter((one) => more[one] > 0)) {
    const column = partners.flatMap((partner) => (partner.side === side && layout.cards[partner.id]) || []);
    if (!column.length) continue;
    const x = Math[side === "upstream" ? "max" : "min"](...column.map((point) => point.x));
    const y = Math.max(...column.filter((point) => point.x === x).map((point) => point.y)) + CARD.height + CARD_GAP;
    const size = { width: CARD.width, height: 30 };
    nodes.push({
      id: `more ${side}`,
      type: "more",
      data: { side, more: more[side] },
      ...placed({ x, y }, size),
      zIndex: 4,
    });
  }

  const edges = flows.flatMap(({ id, upstream, downstream, connections, red }): Edge<FlowData>[] => {
    const [route, from, to] = [layout.wires[id], layout.cards[upstream], layout.cards[downstream]];
    if (!route || !from || !to) return [];
    const { path, arrow, label } = courseOf(route, from, to, { card: CARD.width, label: LABEL.width }, CARD.height / 2);
    const data = { path, arrow, label, connections, red, look: look(id) };
    return [{ id, type: "flow", source: upstream, target: downstream, data, zIndex: red || lit?.has(id) ? 2 : 1 }];
  });
  return { nodes, edges };
}
