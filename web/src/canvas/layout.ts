// Where cards and the wires between them go, from left to right.
import { Graph, layout } from "@dagrejs/dagre";

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

/** What to lay out. Every card has one size here; `spread` makes room for those that are open. */
export interface Plan {
  card: Size;
  /** Between columns of cards, besides the labels. */
  gap: number;
  cards: string[];
  wires: { id: string; from: string; to: string; label: Size }[];
}

export interface Route {
  /** The wire's way through each column of cards or labels that it crosses. */
  through: Point[];
  label: Point;
}

export interface Layout extends Size {
  /** Top left corners. */
  cards: Record<string, Point>;
  wires: Record<string, Route>;
}

export const CARD_GAP = 18;

export function layOut(plan: Plan): Layout {
  const graph = new Graph();
  graph.setGraph({ rankdir: "LR", nodesep: CARD_GAP, edgesep: 6, ranksep: plan.gap });
  // Numbers stand in for ids, which may be any text.
  const numbers = new Map(plan.cards.map((id, at) => [id, `n${at}`]));
  const node = (id: string) => numbers.get(id) as string;
  for (const id of plan.cards) graph.setNode(node(id), { ...plan.card });
  for (const wire of plan.wires) graph.setEdge(node(wire.from), node(wire.to), { ...wire.label, labelpos: "c" });
  layout(graph);

  const cards = plan.cards.map((id) => {
    const { x, y } = graph.node(node(id));
    return [id, { x: x - plan.card.width / 2, y: y - plan.card.height / 2 }];
  });
  const wires = plan.wires.map(({ id, from, to }) => {
    const edge = graph.edge(node(from), node(to));
    const through: Point[] = edge.points.slice(1, -1);
    return [id, { through, label: edge.x === undefined ? through[0] : { x: edge.x, y: edge.y } }];
  });
  const { width = 0, height = 0 } = plan.cards.length ? graph.graph() : {};
  return { width, height, cards: Object.fromEntries(cards), wires: Object.fromEntries(wires) };
}
