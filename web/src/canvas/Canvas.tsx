import { replaceEqualDeep, useMutation } from "@tanstack/react-query";
import { MiniMap, type Node, ReactFlow, type ReactFlowProps, ReactFlowProvider, useViewportStore } from "@xyflow/react";
import { ImageDown, Maximize, Minus, Plus } from "lucide-react";
import { type FocusEvent, type KeyboardEvent, type ReactNode, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { retryFailed } from "../api/queries";
import { Failure, Refusal } from "../ui/Failure";
import { IconButton } from "../ui/IconButton";
import { Loading } from "../ui/Loaded";
import { save } from "../ui/save";
import { classes } from "../ui/words";
import { LEAST_ZOOM } from "./camera";
import { picture } from "./picture";
import { type Aim, useCamera } from "./useCamera";

interface Props
  extends Pick<ReactFlowProps, "edges" | "nodeTypes" | "edgeTypes" | "onPaneClick" | "onEdgeClick" | "onNodeDrag"> {
  /** Names the canvas, and its picture. */
  name: string;
  nodes: Node[];
  aim: Aim;
  error?: Error | null;
  /** Shown over the top of the canvas. */
  notes?: ReactNode;
  legend?: ReactNode;
}

const FAR = 0.42; // below this zoom, cards show only their names
const CROWD = 150; // with more cards than this, only those in sight are in the page
const STEP = 80;
const ZOOM = 1.3;
const MINIMAP = { width: 150, height: 120 };
const fill = (node: Node) => (node.type === "box" ? "var(--sunken)" : "var(--wire)");
const WIRES_ARE_NOT_SELECTED = { selectable: false };

/** Keeps the identity of whatever has not changed, so that only the cards that did are drawn again. */
function useShared<T>(value: T): T {
  const last = useRef(value);
  return useMemo(() => {
    last.current = replaceEqualDeep(last.current, value);
    return last.current;
  }, [value]);
}

function Surface({ name, nodes, edges, aim, error, notes, legend, ...flow }: Props) {
  const frame = useRef<HTMLElement>(null);
  const camera = useCamera(frame, nodes, aim);
  const far = useViewportStore((view) => view.transform[2] < FAR);
  const [whole, setWhole] = useState(false);
  const exporting = useMutation({
    async mutationFn() {
      flushSync(() => setWhole(true));
      const viewport = frame.current?.querySelector(".react-flow__viewport") as HTMLElement;
      save(await picture(viewport, camera.bounds()), `${name}.png`);
    },
    onSettled: () => setWhole(false),
  });

  function onKeyDown(event: KeyboardEvent) {
    const action = {
      ArrowLeft: () => camera.pan(-STEP, 0),
      ArrowRight: () => camera.pan(STEP, 0),
      ArrowUp: () => camera.pan(0, -STEP),
      ArrowDown: () => camera.pan(0, STEP),
      "+": () => camera.zoom(ZOOM),
      "=": () => camera.zoom(ZOOM),
      "-": () => camera.zoom(1 / ZOOM),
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
      className={classes(
        "canvas",
        far && "far",

        camera.aimed && "aimed",
      )}
      aria-label={name}
      aria-busy={!error && (aim.scene === null || !camera.aimed)}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it is panned and zoomed by keys
      tabIndex={0}
      onKeyDown={onKeyDown}
      onFocus={followFocus}
    >
      <ReactFlow
        {...flow}
        onlyRenderVisibleElements={nodes.length > CROWD && !whole}
        nodes={useShared(nodes)}
        edges={useShared(edges)}
        defaultEdgeOptions={WIRES_ARE_NOT_SELECTED}
        minZoom={LEAST_ZOOM}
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
          <MiniMap pannable zoomable style={MINIMAP} nodeColor={fill} ariaLabel="Overview of the canvas" />
        )}
      </ReactFlow>
      <div className="canvas-notes">
        {error && <Failure error={error} retry={retryFailed} />}
        {!error && aim.scene === null && <Loading />}
        <Refusal reason={exporting.error ? `The picture could not be made: ${exporting.error.message}` : undefined} />
        {notes}
      </div>
      <div className="canvas-controls">
        <div className="box">
          <IconButton icon={Plus} label="Zoom in" onClick={() => camera.zoom(ZOOM)} />
          <IconButton icon={Minus} label="Zoom out" onClick={() => camera.zoom(1 / ZOOM)} />
          <IconButton icon={Maximize} label="Fit to screen" onClick={camera.fit} />
          <IconButton
            icon={ImageDown}
            label="Export as a picture"
            disabled={exporting.isPending || !nodes.length}
            onClick={() => exporting.mutate()}
          />
        </div>
        {legend}
      </div>
    </section>
  );
}

/** A surface of cards and wires that can be panned, zoomed and saved as a picture. */
export const Canvas = (props: Props) => (
  <ReactFlowProvider>
    <Surface {...props} />
  </ReactFlowProvider>
);
