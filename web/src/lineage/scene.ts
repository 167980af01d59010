// Converts graphs, their layouts and the highlight to React Flow nodes and edges.
import type { Edge, Node } from "@xyflow/react";
import type { Graph } from "../api/types";
import { fixedNodeProps } from "../canvas/cards";
import { edgeGeometry } from "../canvas/edgePaths";
import type { Layout, LayoutInput, Point, Size } from "../canvas/layout";
import { resizeLayout } from "../canvas/resizeLayout";
import type { Comparison } from "../comparison/differences";
import { classes } from "../ui/format";
import type { CardData } from "./AssetCard";
import { type ConnectionEdgeData, MAX_JOBS_ON_EDGE } from "./ConnectionEdge";
import { edgeDataOf } from "./edgeData";
import type { BoxData } from "./GroupBox";
import type { GraphHighlight } from "./highlight";
import type { Focus, Subgraph, VisibleGraph } from "./model";
import { HEADER_HEIGHT, measure } from "./rows";
import { flagsOf, sourceBadges } from "./sources";

const CARD_WIDTH = 252;
const LABEL = { width: 80, line: 15, widthWithJobs: 176, job: 26 };
const BOX = { side: 28, head: 60, gap: 40, minWidth: 560, row: 1900 };
const Z_INDEX = { box: 0, edge: 1, highlightedEdge: 2, card: 4 };

/** All the labels of a graph have one width, because an edge crosses each column of labels in a straight line. */
const labelWidth = (graph: Graph) =>
  graph.connections.some((connection) => connection.jobs?.length) ? LABEL.widthWithJobs : LABEL.width;

export function layoutInputOf({ graph }: Subgraph, card: Size, isCompared: boolean): LayoutInput {
  const width = labelWidth(graph);
  const edges = graph.connections.map((connection) => {
    const lines = sourceBadges(connection).length + flagsOf(connection).length + Number(isCompared);
    const jobs = Math.min(connection.jobs?.length ?? 0, MAX_JOBS_ON_EDGE + 1);
    const label = { width, height: lines * LABEL.line + jobs * LABEL.job + 4 };
    return { id: connection.id, from: connection.upstream, to: connection.downstream, label };
  });
  return { card, gap: 112, cards: graph.assets.map((asset) => asset.id), edges };
}

interface SceneInput {
  subgraphs: Subgraph[];
  visibleGraph: VisibleGraph;
  layouts: Map<string, Layout> | undefined;
  card: Size;
  cards: Map<string, CardData>;
  highlight: GraphHighlight | undefined;
  comparison: Comparison | undefined;
  focus: Focus;
  /** The positions of the group boxes that the user has dragged. */
  moved: ReadonlyMap<string, Point>;
  /** The box that is being dragged, and where it is. */
  dragged: readonly [string, Point] | undefined;
}

type Endpoint = Point & ReturnType<typeof measure>;

export function sceneOf(sceneInput: SceneInput): { nodes: Node[]; edges: Edge[] } {
  const { subgraphs, visibleGraph, layouts, card, cards, highlight, comparison, focus, moved, dragged } = sceneInput;
  const nodes: Node[] = [];
  const edges: Edge[] = [];
  const row = { x: 0, y: 0, height: 0 };

  for (const { id, graph, box } of subgraphs) {
    const collapsed = layouts?.get(id);
    if (!collapsed) continue;
    // A card that loaded after the last layout has no position yet, so it stays hidden until the next layout.
    const shown = graph.assets.flatMap((asset) => (collapsed.cards[asset.id] && cards.get(asset.id)) || []);
    const sizes = new Map(shown.map((data) => [data.asset.id, measure(data.rows, card.height)]));
    const layout = resizeLayout(collapsed, card, new Map([...sizes].map(([asset, { height }]) => [asset, height])));
    const parentId = box && `group ${id}`;

    if (box && parentId) {
      const width = Math.max(layout.width + 2 * BOX.side, BOX.minWidth);
      const height = layout.height + BOX.head + BOX.side;
      if (row.x && row.x + width > BOX.row) Object.assign(row, { x: 0, y: row.y + row.height, height: 0 });
      const draggedTo = dragged?.[0] === id ? dragged[1] : undefined;
      nodes.push({
        ...fixedNodeProps(draggedTo ?? moved.get(id) ?? { x: row.x, y: row.y }, { width, height }),
        dragging: draggedTo !== undefined,
        id: parentId,
        type: "box",
        data: { ...box, subgraph: id, shown: graph.assets.length } satisfies BoxData,
        draggable: true,
        dragHandle: ".group-head",
        style: { pointerEvents: "none" },
        zIndex: Z_INDEX.box,
      });
      row.x += width + BOX.gap;
      row.height = Math.max(row.height, height + BOX.gap);
    }

    const ends = new Map<string, Endpoint>();
    for (const data of shown) {
      const { id: asset } = data.asset;
      const end = { ...layout.cards[asset], ...sizes.get(asset) } as Endpoint;
      ends.set(asset, end);
      const position = box ? { x: end.x + BOX.side, y: end.y + BOX.head } : { x: end.x, y: end.y };
      nodes.push({
        ...fixedNodeProps(position, { width: CARD_WIDTH, height: end.height }),
        id: asset,
        type: "asset",
        parentId,
        data,
        className: classes(
          highlight && (highlight.cards.has(asset) ? "highlighted" : "dim"),
          focus.card === asset && "chosen",
        ),
        zIndex: Z_INDEX.card,
      });
    }

    const [label, middle] = [labelWidth(graph), card.height / 2];
    for (const connection of graph.connections) {
      const { upstream: source, downstream: target } = connection;
      const [route, from, to] = [layout.edges[connection.id], ends.get(source), ends.get(target)];
      if (!route || !from || !to) continue;
      const highlighted = highlight?.edges.get(connection.id);
      const chosen = focus.connection === connection.id;
      const near = !highlight && (focus.card === source || focus.card === target);
      const className = classes(
        highlight && (highlighted?.length ? "by-field" : highlighted ? "highlighted" : "dim"),
        near && "highlighted",
        focus.field && highlighted?.length === 0 && "unsure",
        chosen && "chosen",
      );
      const data: ConnectionEdgeData = {
        ...edgeDataOf({
          connection,
          geometry: edgeGeometry(route, from, to, { card: card.width, label }, middle),
          offsets: { from: from.fields, to: to.fields, middle },
          steps: highlighted ?? [],
          difference: comparison?.connections.get(connection.id),
        }),
        name: `${visibleGraph.assets.get(source)?.name} to ${visibleGraph.assets.get(target)?.name}`,
        className,
      };
      const zIndex = highlighted || near || chosen ? Z_INDEX.highlightedEdge : Z_INDEX.edge;
      edges.push({ id: connection.id, type: "connection", source, target, data, zIndex, ariaLabel: data.name });
    }
  }
  return { nodes, edges };
}

export const cardSize = (tall: boolean): Size => ({ width: CARD_WIDTH, height: HEADER_HEIGHT + (tall ? 24 : 0) });
