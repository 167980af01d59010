import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useMemo, useState } from "react";
import type { Graph } from "../api/types";
import { Canvas } from "../canvas/Canvas";
import { Legend } from "../canvas/Legend";
import type { Point } from "../canvas/layout";
import type { CameraTarget } from "../canvas/useCamera";
import { useLayouts } from "../canvas/useLayouts";
import { useStableCallbacks } from "../canvas/useStableCallbacks";
import { ComparisonNote } from "../comparison/ComparisonNote";
import { useComparison } from "../comparison/differences";
import type { Period } from "../comparison/period";
import { type Layer, useEscape } from "../ui/escape";
import { AssetCard } from "./AssetCard";
import { ConnectionEdge } from "./ConnectionEdge";
import type { DiagramState } from "./diagramState";
import { GroupBox } from "./GroupBox";
import { fieldHighlight, type GraphHighlight } from "./highlight";
import { Inspector, type ListPanel } from "./Inspector";
import { LEGEND_ENTRIES } from "./legendEntries";
import { type Actions, ActionsContext, type Subgraph, type VisibleGraph } from "./model";
import { cardSize, layoutInputOf, sceneOf } from "./scene";
import { type CardOptions, useCards } from "./useCards";

const NODE_TYPES = { asset: AssetCard, box: GroupBox };
const EDGE_TYPES = { connection: ConnectionEdge };
const noop = () => {};

interface Props extends Partial<Pick<Actions, "expand" | "showMore">> {
  name: string;
  subgraphs: Subgraph[];
  visibleGraph: VisibleGraph;
  cardOptions: CardOptions;
  state: DiagramState;
  /** The lineage path of the selected field. */
  path: UseQueryResult<Graph>;
  /** What to highlight while no field is selected. */
  highlight?: GraphHighlight;
  /** The dates whose differences are marked. The graphs must hold what existed at either. */
  period?: Period;
  /** The list that the selection names, if it is one of the view's own. */
  listPanel?: ListPanel;
  cameraTarget: Omit<CameraTarget, "relevantCards" | "selected">;
  error: Error | null;
  notes?: ReactNode;
  layer?: Layer;
  /** Opens an asset's own lineage view, where it can be edited. Passing this makes the diagram read-only. */
  openLineage?: Actions["openLineage"];
}

interface DraggedBox {
  position: Point;
  data: Record<string, unknown>;
}

const placeOf = ({ data, position: { x, y } }: DraggedBox) =>
  [data.subgraph as string, { x: Math.round(x), y: Math.round(y) }] as const;

/** Shows assets and their connections on a canvas, with a side panel for the current selection. */
export function Diagram(props: Props) {
  const { subgraphs, visibleGraph, cardOptions, path, period, listPanel, cameraTarget, openLineage } = props;
  const { focus, setFocus, openCards, setOpenCards, moved, setMoved } = props.state;
  // A browser limits how often the address may change, so a box's position is written there only when it is dropped.
  const [dragged, setDragged] = useState<readonly [string, Point]>();
  const readOnly = openLineage !== undefined;

  const card = useMemo(() => cardSize(cardOptions.linked !== undefined), [cardOptions.linked]);
  const isCompared = period !== undefined;
  const layoutInputs = useMemo(
    () => new Map(subgraphs.map((subgraph) => [subgraph.id, layoutInputOf(subgraph, card, isCompared)])),
    [subgraphs, card, isCompared],
  );
  const { layouts, current, error } = useLayouts(layoutInputs);
  const comparison = useComparison(visibleGraph, period);
  const byField = useMemo(
    () => (path.data && focus.card && focus.field ? fieldHighlight(path.data, focus.card, focus.field) : undefined),
    [path.data, focus.card, focus.field],
  );
  const highlight = byField ?? props.highlight;
  const loaded = useCards({ visibleGraph, openCards, highlight, comparison, focus, cardOptions, readOnly });
  const { cards } = loaded;
  const scene = useMemo(
    () => sceneOf({ subgraphs, visibleGraph, layouts, card, cards, highlight, comparison, focus, moved, dragged }),
    [subgraphs, visibleGraph, layouts, card, cards, highlight, comparison, focus, moved, dragged],
  );

  const actions = useStableCallbacks<Actions>({
    focus: setFocus,
    showConnection: (connection) => setFocus(focus.field ? { ...focus, connection } : { connection }),
    open(id, how) {
      const next = new Map(openCards);
      if (how) next.set(id, how);
      else next.delete(id);
      setOpenCards(next);
    },
    expand: props.expand ?? noop,
    showMore: props.showMore ?? noop,
    openLineage: openLineage ?? noop,
  });
  const close = () => setFocus(focus.connection ? { ...focus, connection: undefined } : {});
  useEscape(props.layer ?? "selection", close, Boolean(focus.card ?? focus.connection ?? focus.list));
  const pointer = useStableCallbacks({
    onPaneClick: () => setFocus({}),
    onEdgeClick: (_: unknown, edge: { id: string }) => actions.showConnection(edge.id),
    onNodeDrag: (_: unknown, box: DraggedBox) => setDragged(placeOf(box)),
    onNodeDragStop() {
      if (dragged) setMoved(new Map([...moved, dragged]));
      setDragged(undefined);
    },
  });

  // Selecting a field moves the camera to fit its path. Deselecting the field leaves the camera where it is.
  const settled = current && cameraTarget.scene !== null && !path.isLoading && !comparison?.pending;
  const picked = byField && `${focus.card} ${focus.field}`;
  const [lastPicked, setLastPicked] = useState(picked);
  if (picked && picked !== lastPicked) setLastPicked(picked);

  return (
    <ActionsContext value={actions}>
      <div className="stage">
        <Canvas
          name={props.name}
          {...scene}
          {...pointer}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          cameraTarget={{
            scene: settled ? `${cameraTarget.scene} ${period?.other} ${readOnly ? lastPicked : picked}` : null,
            anchor: picked ? focus.card : cameraTarget.anchor,
            relevantCards: highlight && new Set(highlight.cards.keys()),
            mustFit: Boolean(picked),
            selected: focus.connection ? visibleGraph.connections.get(focus.connection)?.downstream : focus.card,
            jumpTo: cameraTarget.jumpTo,
          }}
          error={props.error ?? error ?? loaded.error ?? comparison?.error}
          notes={
            <>
              {comparison && <ComparisonNote comparison={comparison} visibleGraph={visibleGraph} />}
              {props.notes}
            </>
          }
          legend={<Legend entries={LEGEND_ENTRIES} />}
        />
        <Inspector {...{ focus, visibleGraph, comparison, listPanel, readOnly }} onClose={close} />
      </div>
    </ActionsContext>
  );
}
