// Where cards and the wires between them go, from left to right.
import { Graph, layout } from "@dagrejs/dagre";
import { type Item, type Tie, tighten } from "./tighten";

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

export const CARD_GAP = 16;
const WIRE_GAP = 8;

export function layOut(plan: Plan): Layout {
  const graph = new Graph();
  // The best ranker takes three times as long as all the rest on a large graph, for wires a tenth shorter.
  const ranker = plan.wires.length > 400 ? "tight-tree" : "network-simplex";
  graph.setGraph({ rankdir: "LR", ranker, nodesep: CARD_GAP, edgesep: WIRE_GAP, ranksep: plan.gap });
  // Numbers stand in for ids, which may be any text.
  const numbers = new Map(plan.cards.map((id, at) => [id, `n${at}`]));
  const node = (id: string) => numbers.get(id) as string;
  for (const id of plan.cards) graph.setNode(node(id), { ...plan.card });
  for (const wire of plan.wires) graph.setEdge(node(wire.from), node(wire.to), { ...wire.label, labelpos: "c" });
  layout(graph);

  const spots = new Map(
    plan.cards.map((id): [string, Item] => {
      const { x, y } = graph.node(node(id));
      return [id, { x, y, room: plan.card.height + CARD_GAP }];
    }),
  );
  const ties: Tie[] = [];
  const routes = plan.wires.map(({ id, from, to, label }) => {
    const edge = graph.edge(node(from), node(to));
    const through = (edge.points as Point[]).slice(1, -1).map(({ x, y }, at): Item => {
      return { x, y, room: WIRE_GAP + (x === edge.x ? label.height : 0), loose: at % 2 === 0 };
    });
    const chain = [spots.get(from), ...through, spots.get(to)] as Item[];
    // A wire bends at its more crowded end, so that its label stands beside the card that it tells apart.
    const ends = [1 / (graph.outEdges(node(from))?.length ?? 1), 1 / (graph.inEdges(node(to))?.length ?? 1)];
    for (let at = 0; at <= through.length; at++) {
      const end = at === 0 ? ends[0] : at === through.length ? ends[1] : undefined;
      ties.push([chain[at] as Item, chain[at + 1] as Item, end === undefined ? 3 : 0.3 + 2 * end + (at ? 0.1 : 0)]);
    }
    return { id, through, label: through.find(({ x }) => x === edge.x) ?? (through[0] as Item) };
  });
  const height = tighten([...spots.values(), ...routes.flatMap((route) => route.through)], ties);

  const corner = ({ x, y }: Point) => ({ x: x - plan.card.width / 2, y: y - plan.card.height / 2 });
  return {
    width: (plan.cards.length && graph.graph().width) || 0,
    height,
    cards: Object.fromEntries([...spots].map(([id, spot]) => [id, corner(spot)])),
    wires: Object.fromEntries(routes.map(({ id, ...route }) => [id, route])),
  };
}
