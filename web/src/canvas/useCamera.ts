import { type Node, type Rect, useReactFlow, type Viewport } from "@xyflow/react";
import { type RefObject, useEffect, useEffectEvent, useLayoutEffect, useMemo, useRef, useState } from "react";
import {
  boundingBox,
  centredOn,
  initialViewport,
  isInView,
  nearestToCentre,
  viewportToFit,
  viewportToFollow,
  viewportToReveal,
} from "./camera";

/** What the camera should show. It moves when `scene` or `jumpTo` changes; otherwise the user controls it. */
export interface CameraTarget {
  /** A key for what the user asked to see, or null while that is loading. New data must not change it. */
  scene: string | null;
  /** The card to centre on if the whole scene would be too small to read. */
  anchor?: string;
  /** The cards to fit in the viewport. The default is all of them. */
  relevantCards?: ReadonlySet<string>;
  /** Whether to fit those cards even if only their names can then be read. */
  mustFit?: boolean;
  /** A card to keep in view. */
  selected?: string;
  /** A card to centre on as soon as it is rendered. Pass a new object for each jump. */
  jumpTo?: { card: string };
}

function rectsOf(nodes: Node[]): Map<string, Rect> {
  const rects = new Map<string, Rect>();
  for (const { id, parentId, position, width = 0, height = 0 } of nodes) {
    const parent = rects.get(parentId ?? "") ?? { x: 0, y: 0 };
    rects.set(id, { x: parent.x + position.x, y: parent.y + position.y, width, height });
  }
  return rects;
}

export function useCamera(frame: RefObject<HTMLElement | null>, nodes: Node[], cameraTarget: CameraTarget) {
  const flow = useReactFlow();
  const [isPositioned, setIsPositioned] = useState(false);
  const applied = useRef<Partial<CameraTarget>>({});
  const rects = useMemo(() => rectsOf(nodes), [nodes]);
  const cards = nodes.filter((node) => node.type !== "box").map((node) => node.id);
  const relevant = cards.filter((id) => cameraTarget.relevantCards?.has(id));
  const rectsFor = (ids: string[]) => ids.map((id) => rects.get(id) as Rect);
  const size = () => ({ width: frame.current?.clientWidth ?? 0, height: frame.current?.clientHeight ?? 0 });
  const bounds = () => boundingBox([...rects.values()]);
  const relevantBounds = () => (relevant.length ? boundingBox(rectsFor(relevant)) : bounds());

  function move(view: Viewport) {
    const skipAnimation = !isPositioned || nodes.length > 150 || matchMedia("(prefers-reduced-motion: reduce)").matches;
    flow.setViewport(view, { duration: skipAnimation ? 0 : 220, interpolate: "linear" });
  }

  // When cards move, as they do when new lineage arrives, the camera moves with the one that the user is reading.
  const keepStill = useEffectEvent((before: Map<string, Rect>) => {
    const kept = new Map(cards.flatMap((id) => (before.has(id) ? [[id, before.get(id) as Rect]] : [])));
    const hasMoved = [...kept].some(([id, { x, y }]) => x !== rects.get(id)?.x || y !== rects.get(id)?.y);
    if (!isPositioned || !hasMoved || nodes.some((node) => node.dragging)) return;
    const [view, within] = [flow.getViewport(), size()];
    const inUse = [":focus-within", ":hover"].map(
      (state) => frame.current?.querySelector<HTMLElement>(`.react-flow__node${state}`)?.dataset.id,
    );
    const isSeen = (id = "") => kept.has(id) && isInView(kept.get(id) as Rect, view, within);
    const read =
      [...inUse, cameraTarget.selected, cameraTarget.anchor].find(isSeen) ?? nearestToCentre(kept, view, within);
    flow.setViewport(viewportToFollow(kept.get(read) as Rect, rects.get(read) as Rect, view));
  });
  const placed = useRef(rects);
  useLayoutEffect(() => {
    keepStill(placed.current);
    placed.current = rects;
  }, [rects]);

  const follow = useEffectEvent((scene: string, selected: CameraTarget["selected"], jumpTo: CameraTarget["jumpTo"]) => {
    const jumpRect = jumpTo !== applied.current.jumpTo && jumpTo && rects.get(jumpTo.card);
    const selectedRect = rects.get(selected ?? "");
    if (jumpRect) move(centredOn(jumpRect, size(), Math.max(flow.getZoom(), 0.9)));
    else if (scene !== applied.current.scene) {
      const anchor = (!isPositioned && selectedRect) || rects.get(cameraTarget.anchor ?? "");
      const around = (card?: Rect) => initialViewport(relevantBounds(), card, size(), cameraTarget.mustFit);
      // The top left corner of a large drawing can be empty. Its topmost card is then a better place to begin.
      const topmost = rectsFor(cards).sort((a, b) => a.y - b.y)[0];
      const isCornerEmpty = !anchor && topmost && !isInView(topmost, around(), size());
      move(around(isCornerEmpty ? topmost : anchor));
    } else if (selectedRect && selected !== applied.current.selected) {
      move(viewportToReveal(selectedRect, flow.getViewport(), size()));
    }
    applied.current = { scene, selected: selectedRect && selected, jumpTo: jumpRect ? jumpTo : applied.current.jumpTo };
    setIsPositioned(true);
  });

  const nodeCount = nodes.length;
  useEffect(() => {
    if (flow.viewportInitialized && nodeCount && cameraTarget.scene !== null)
      follow(cameraTarget.scene, cameraTarget.selected, cameraTarget.jumpTo);
  }, [flow.viewportInitialized, nodeCount, cameraTarget.scene, cameraTarget.selected, cameraTarget.jumpTo]);

  return {
    isPositioned,
    bounds,
    /** The cards that the user should be able to see: the relevant ones, or else all. */
    cards: rectsFor(relevant.length ? relevant : cards),
    showCards: () => move(viewportToFit(relevantBounds(), size())),
    fit: () => nodeCount && move(viewportToFit(bounds(), size())),
    zoom: (factor: number) => flow.zoomTo(flow.getZoom() * factor),
    pan(x: number, y: number) {
      const view = flow.getViewport();
      flow.setViewport({ ...view, x: view.x - x, y: view.y - y });
    },
  };
}
