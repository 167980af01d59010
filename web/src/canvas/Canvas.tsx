import { replaceEqualDeep, useMutation } from "@tanstack/react-query";
import { MiniMap, type Node, ReactFlow, type ReactFlowProps, ReactFlowProvider, useViewportStore } from "@xyflow/react";
import { ImageDown, Maximize, Minus, Plus } from "lucide-react";
import { type FocusEvent, type KeyboardEvent, type ReactNode, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { retryFailed } from "../api/queries";
import { useChosenDate } from "../ui/AsOf";
import { downloadFile } from "../ui/download";
import { MutationError, QueryError } from "../ui/ErrorMessages";
import { classes } from "../ui/format";
import { IconButton } from "../ui/IconButton";
import { Loading } from "../ui/Loaded";
import { MIN_ZOOM } from "./camera";
import { renderPng } from "./exportPng";
import { OutOfView } from "./OutOfView";
import { type CameraTarget, useCamera } from "./useCamera";

interface Props
  extends Pick<
    ReactFlowProps,
    "edges" | "nodeTypes" | "edgeTypes" | "onPaneClick" | "onEdgeClick" | "onNodeDrag" | "onNodeDragStop"
  > {
  /** The canvas's accessible name, and the file name of the exported PNG. */
  name: string;
  nodes: Node[];
  cameraTarget: CameraTarget;
  error?: Error | null;
  /** Shown over the top of the canvas. */
  notes?: ReactNode;
  legend?: ReactNode;
}

const NAMES_ONLY_ZOOM = 0.42; // below this zoom, cards show only their names
const MAX_CARDS_WITHOUT_CULLING = 150; // with more cards than this, only the visible ones are rendered
const PAN_PIXELS = 80;
const ZOOM_FACTOR = 1.3;
const MINIMAP = { width: 150, height: 120 };
const minimapColour = (node: Node) => (node.type === "box" ? "var(--sunken)" : "var(--edge)");
const EDGE_OPTIONS = { selectable: false };

/** Reuses the unchanged parts of the previous value, so that only the cards that changed re-render. */
function useStructuralSharing<T>(value: T): T {
  const last = useRef(value);
  return useMemo(() => {
    last.current = replaceEqualDeep(last.current, value);
    return last.current;
  }, [value]);
}

function FlowCanvas({ name, nodes, edges, cameraTarget, error, notes, legend, ...flow }: Props) {
  const frame = useRef<HTMLElement>(null);
  const camera = useCamera(frame, nodes, cameraTarget);
  const isZoomedOut = useViewportStore((view) => view.transform[2] < NAMES_ONLY_ZOOM);
  const isLarge = nodes.length > MAX_CARDS_WITHOUT_CULLING;
  const [renderAll, setRenderAll] = useState(false);
  const { as_of } = useChosenDate();
  const exporting = useMutation({
    async mutationFn() {
      flushSync(() => setRenderAll(true));
      const title = as_of ? `${name} as of ${as_of}` : name;
      downloadFile(await renderPng(frame.current as HTMLElement, camera.bounds(), title), `${title}.png`);
    },
    onSettled: () => setRenderAll(false),
  });

  function onKeyDown(event: KeyboardEvent) {
    const action = {
      ArrowLeft: () => camera.pan(-PAN_PIXELS, 0),
      ArrowRight: () => camera.pan(PAN_PIXELS, 0),
      ArrowUp: () => camera.pan(0, -PAN_PIXELS),
      ArrowDown: () => camera.pan(0, PAN_PIXELS),
      "+": () => camera.zoom(ZOOM_FACTOR),
      "=": () => camera.zoom(ZOOM_FACTOR),
      "-": () => camera.zoom(1 / ZOOM_FACTOR),
      "0": camera.fit,
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  function followFocus({ target }: FocusEvent<HTMLElement>) {
    if (!frame.current || !target.matches(".react-flow__viewport :focus-visible")) return;
    const [box, within] = [target.getBoundingClientRect(), frame.current.getBoundingClientRect()];
    if (box.left < within.left || box.right > within.right || box.top < within.top || box.bottom > within.bottom) {
      camera.pan(box.x - (within.x + within.width / 2), box.y - (within.y + within.height / 2));
    }
  }

  return (
    <section
      ref={frame}
      className={classes("canvas", isZoomedOut && "far", isLarge && "large", camera.isPositioned && "positioned")}
      aria-label={name}
      aria-busy={!error && (cameraTarget.scene === null || !camera.isPositioned)}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard pans and zooms the canvas
      tabIndex={0}
      onKeyDown={onKeyDown}
      onFocus={followFocus}
    >
      <ReactFlow
        {...flow}
        onlyRenderVisibleElements={isLarge && !renderAll}
        nodes={useStructuralSharing(nodes)}
        edges={useStructuralSharing(edges)}
        defaultEdgeOptions={EDGE_OPTIONS}
        minZoom={MIN_ZOOM}
        maxZoom={1.75}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        zoomOnDoubleClick={false}
        deleteKeyCode={null}
        selectionKeyCode={null}
        panActivationKeyCode={null}
        zIndexMode="manual"
        attributionPosition="top-right"
        disableKeyboardA11y
      >
        {nodes.length > 24 && (
          <MiniMap pannable zoomable style={MINIMAP} nodeColor={minimapColour} ariaLabel="Overview of the canvas" />
        )}
      </ReactFlow>
      <div className="canvas-notes">
        {error && <QueryError error={error} retry={retryFailed} />}
        {!error && cameraTarget.scene === null && <Loading />}
        <MutationError
          reason={exporting.error ? `The picture could not be made: ${exporting.error.message}` : undefined}
        />
        {notes}
      </div>
      <div className="canvas-controls">
        <div className="box">
          <IconButton icon={Plus} label="Zoom in" onClick={() => camera.zoom(ZOOM_FACTOR)} />
          <IconButton icon={Minus} label="Zoom out" onClick={() => camera.zoom(1 / ZOOM_FACTOR)} />
          <IconButton icon={Maximize} label="Fit to screen" onClick={camera.fit} />
          <IconButton
            icon={ImageDown}
            label="Export as a picture"
            disabled={exporting.isPending || !nodes.length}
            onClick={() => exporting.mutate()}
          />
        </div>
        {legend}
        {camera.isPositioned && <OutOfView cards={camera.cards} onShow={camera.showCards} />}
      </div>
    </section>
  );
}

/** A graph of cards and edges that the user can pan, zoom and export as a PNG. */
export const Canvas = (props: Props) => (
  <ReactFlowProvider>
    <FlowCanvas {...props} />
  </ReactFlowProvider>
);
