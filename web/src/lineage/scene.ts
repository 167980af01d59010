// Turns graphs, their layouts and what is lit into the nodes and edges of a canvas.
import type { Edge, Node } from "@xyflow/react";
import type { Connection } from "../api/types";
import { placed } from "../canvas/cards";
import { courseOf } from "../canvas/curves";
import type { Layout, Plan, Point, Route, Size } from "../canvas/layout";
import { spread } from "../canvas/spread";
import { classes } from "../ui/words";
import type { CardData } from "./AssetCard";
import type { BoxData } from "./GroupBox";
import type { Light } from "./light";
import { type Drawn, type Focus, fold, type Part } from "./model";
import { HEAD, measure } from "./rows";
import { doubtsOf, sourceBadges } from "./sources";
import type { WireData } from "./Wire";

const CARD_WIDTH = 252;
const LABEL = { width: 80, line: 15 };
const BOX = { side: 28, head: 60, gap: 40, leastWidth: 560, shelf: 1900 };
const LAYER = { box: 0, wire: 1, litWire: 2, card: 4 };

export function planOf({ graph }: Part, card: Size): Plan {
  const wires = graph.connections.map((connection) => {
    const lines = sourceBadges(connection).length + doubtsOf(connection).length;
    const label = { width: LABEL.width, height: lines * LABEL.line + 4 };
    return { id: connection.id, from: connection.upstream, to: connection.downstream, label };
  });
  return { card, gap: 112, cards: graph.assets.map((asset) => asset.id), wires };
}

interface Makings {
  parts: Part[];
  drawn: Drawn;
  layouts: Map<string, Layout>;
  card: Size;
  cards: Map<string, CardData>;
  light: Light | undefined;
  focus: Focus;
  /** Where the reader has dragged boxes to. */
  moved: ReadonlyMap<string, Point>;
}

type End = Point & ReturnType<typeof measure>;

function wireOf(connection: Connection, route: Route, from: End, to: End, { card, light, drawn }: Makings): WireData {
  const middle = card.height / 2;
  const { between, ...course } = courseOf(route, from, to, { card: card.width, label: LABEL.width }, middle);
  const lit = light?.wires.get(connection.id);
  const lines = (lit?.length ? lit : connection.fields).flatMap(({ upstream, downstream, kind, stale }) => {
    const start = from.fields.get(fold(upstream));
    const end = downstream ? to.fields.get(fold(downstream)) : lit?.length ? middle : undefined;
    if (start === undefined || end === undefined) return [];

    return [{ path: between(start, end), doubtful: kind === "indirect" || stale }];
  });
  const joined = (doubtful: boolean) => lines.flatMap((line) => (line.doubtful === doubtful ? line.path : [])).join("");
  return {
    ...course,
    direct: joined(false),
    indirect: joined(true),

    sources: sourceBadges(connection),
    doubts: doubtsOf(connection),
    name: `${drawn.assets.get(connection.upstream)?.name} to ${drawn.assets.get(connection.downstream)?.name}`,
    look: "",
  };
}

export function sceneOf(makings: Makings): { nodes: Node[]; edges: Edge[] } {
  const { parts, layouts, card, cards, light, focus, moved } = makings;
  const nodes: Node[] = [];
  const edges: Edge[] = [];
  const shelf = { x: 0, y: 0, height: 0 };

  for (const { id, graph, box } of parts) {
    const closed = layouts.get(id);
    if (!closed) continue;
    // A card that arrived after the last layout waits for the next.
    const shown = graph.assets.flatMap((asset) => (closed.cards[asset.id] && cards.get(asset.id)) || []);
    const sizes = new Map(shown.map((data) => [data.asset.id, measure(data.rows, card.height)]));
    const layout = spread(closed, card, new Map([...sizes].map(([asset, { height }]) => [asset, height])));
    const parentId = box && `group ${id}`;

    if (box && parentId) {
      const width = Math.max(layout.width + 2 * BOX.side, BOX.leastWidth);
      const height = layout.height + BOX.head + BOX.side;
      if (shelf.x && shelf.x + width > BOX.shelf) Object.assign(shelf, { x: 0, y: shelf.y + shelf.height, height: 0 });
      nodes.push({
        ...placed(moved.get(parentId) ?? { x: shelf.x, y: shelf.y }, { width, height }),
        id: parentId,
        type: "box",
        data: { ...box, part: id, shown: graph.assets.length } satisfies BoxData,
        draggable: true,
        dragHandle: ".group-head",
        style: { pointerEvents: "none" },
        zIndex: LAYER.box,
      });
      shelf.x += width + BOX.gap;
      shelf.height = Math.max(shelf.height, height + BOX.gap);
    }

    const ends = new Map<string, End>();
    for (const data of shown) {
      const { id: asset } = data.asset;
      const end = { ...layout.cards[asset], ...sizes.get(asset) } as End;
      ends.set(asset, end);
      const position = box ? { x: end.x + BOX.side, y: end.y + BOX.head } : { x: end.x, y: end.y };
      nodes.push({
        ...placed(position, { width: CARD_WIDTH, height: end.height }),
        id: asset,
        type: "asset",
        parentId,
        data,
        className: classes(light && (light.cards.has(asset) ? "lit" : "dim"), focus.card === asset && "chosen"),
        zIndex: LAYER.card,
      });
    }

    for (const connection of graph.connections) {
      const { upstream: source, downstream: target } = connection;
      const [route, from, to] = [layout.wires[connection.id], ends.get(source), ends.get(target)];
      if (!route || !from || !to) continue;
      const data = wireOf(connection, route, from, to, makings);
      const lit = light?.wires.get(connection.id);
      const chosen = focus.connection === connection.id;
      const near = !light && (focus.card === source || focus.card === target);
      data.look = classes(
        light && (lit?.length ? "by-field" : lit ? "lit" : "dim"),
        near && "lit",
        focus.field && lit?.length === 0 && "unsure",
        chosen && "chosen",
      );
      const zIndex = lit || near || chosen ? LAYER.litWire : LAYER.wire;
      edges.push({ id: connection.id, type: "wire", source, target, data, zIndex, ariaLabel: data.name });
    }
  }
  return { nodes, edges };
}

export const cardSize = (tall: boolean): Size => ({ width: CARD_WIDTH, height: HEAD + (tall ? 24 : 0) });
