// Converts the visible part of a map, and its layout, to React Flow nodes and edges.
import type { Edge, Node } from "@xyflow/react";
import { type DatastoreMap, DIRECTIONS } from "../api/types";
import { fixedNodeProps } from "../canvas/cards";
import { edgeGeometry } from "../canvas/edgePaths";
import { CARD_GAP, type Layout, type LayoutInput } from "../canvas/layout";
import { classes } from "../ui/format";
import type { FlowData } from "./MapCards";
import { placeName } from "./places";
import { HOME, type visibleMap } from "./visibleMap";

type VisibleMap = ReturnType<typeof visibleMap>;

const CARD = { width: 284, height: 96 };
const LABEL = { width: 36, height: 18 };

export function mapLayoutInput({ partners, flows }: VisibleMap): LayoutInput {
  return {
    card: CARD,
    gap: 100,
    cards: [HOME, ...partners.map((partner) => partner.id)],
    edges: flows.map(({ id, upstream, downstream }) => ({ id, from: upstream, to: downstream, label: LABEL })),
  };
}

/** `highlighted` and `selected` are ids of nodes or flows. */
export function mapNodes(
  map: DatastoreMap,
  { partners, flows, more }: VisibleMap,
  layout: Layout,
  highlighted: ReadonlySet<string> | undefined,
  selected: string | undefined,
) {
  const classOf = (id: string) =>
    classes(highlighted && (highlighted.has(id) ? "highlighted" : "dim"), id === selected && "chosen");
  const cards = [
    { id: HOME, type: "home", data: { map } },
    ...partners.map((partner) => ({ id: partner.id, type: "partner", data: { partner, home: map.datastore } })),
  ];
  const nodes = cards.flatMap((card): Node[] => {
    const position = layout.cards[card.id];
    return position ? [{ ...card, ...fixedNodeProps(position, CARD), className: classOf(card.id), zIndex: 4 }] : [];
  });

  for (const side of DIRECTIONS.filter((direction) => more[direction] > 0)) {
    const column = partners.flatMap((partner) => (partner.side === side && layout.cards[partner.id]) || []);
    if (!column.length) continue;
    const x = Math[side === "upstream" ? "max" : "min"](...column.map((point) => point.x));
    const y = Math.max(...column.filter((point) => point.x === x).map((point) => point.y)) + CARD.height + CARD_GAP;
    const size = { width: CARD.width, height: 30 };
    nodes.push({
      id: `more ${side}`,
      type: "more",
      data: { side, more: more[side] },
      ...fixedNodeProps({ x, y }, size),
      zIndex: 4,
    });
  }

  const edges = flows.flatMap(({ id, upstream, downstream, ends, connections, red }): Edge<FlowData>[] => {
    const [route, from, to] = [layout.edges[id], layout.cards[upstream], layout.cards[downstream]];
    if (!route || !from || !to) return [];
    const { path, arrow, label } = edgeGeometry(
      route,
      from,
      to,
      { card: CARD.width, label: LABEL.width },
      CARD.height / 2,
    );
    const name = `${placeName(ends.upstream)} to ${placeName(ends.downstream)}`;
    const data = { name, path, arrow, label, connections, red, className: classOf(id) };
    return [
      {
        id,
        type: "flow",
        source: upstream,
        target: downstream,
        data,
        ariaLabel: name,
        zIndex: red || highlighted?.has(id) ? 2 : 1,
      },
    ];
  });
  return { nodes, edges };
}
