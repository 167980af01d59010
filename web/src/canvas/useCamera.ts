import { type Node, type Rect, useReactFlow, type Viewport } from "@xyflow/react";
import { type RefObject, useEffect, useEffectEvent, useRef, useState } from "react";
import { centredOn, enclosing, fitting, framing, revealing } from "./camera";

/** What a view wants looked at. The camera moves when `scene` or `visit` changes, and is otherwise the reader's. */
export interface Aim {
  /** Names what is drawn, or is null while that is still arriving. */
  scene: string | null;
  /** The card to stay near when the scene is too large to read whole. */
  anchor?: string;
  /** The cards that matter in this scene, if not all. */
  among?: ReadonlySet<string>;
  /** A card to keep in view. */
  selected?: string;
  /** A card to go to, as soon as it is drawn. Each new object is a new visit. */
  visit?: { card: string };
}

function rectsOf(nodes: Node[]): Map<string, Rect> {
  const rects = new Map<string, Rect>();
  for (const { id, parentId, position, width = 0, height = 0 } of nodes) {
    const parent = rects.get(parentId ?? "") ?? { x: 0, y: 0 };
    rects.set(id, { x: parent.x + position.x, y: parent.y + position.y, width, height });
  }
  return rects;
}

export function useCamera(frame: RefObject<HTMLElement | null>, nodes: Node[], aim: Aim) {
  const flow = useReactFlow();
  const [aimed, setAimed] = useState(false);
  const done = useRef<Partial<Aim>>({});
  const size = () => ({ width: frame.current?.clientWidth ?? 0, height: frame.current?.clientHeight ?? 0 });
  const bounds = () => enclosing([...rectsOf(nodes).values()]);

  function move(view: Viewport) {
    const still = !aimed || nodes.length > 150 || matchMedia("(prefers-reduced-motion: reduce)").matches;
    flow.setViewport(view, { duration: still ? 0 : 220, interpolate: "linear" });
  }

  function reveal(card: string) {
    const rect = rectsOf(nodes).get(card);
    if (rect) move(revealing(rect, flow.getViewport(), size()));
  }

  const follow = useEffectEvent((scene: string, selected: Aim["selected"], visit: Aim["visit"]) => {
    const rects = rectsOf(nodes);
    const visited = visit !== done.current.visit && visit && rects.get(visit.card);
    if (visited) move(centredOn(visited, size(), Math.max(flow.getZoom(), 0.9)));
    else if (scene !== done.current.scene) {
      const chosen = [...rects].filter(([id]) => aim.among?.has(id)).map(([, rect]) => rect);
      move(framing(chosen.length ? enclosing(chosen) : bounds(), rects.get(aim.anchor ?? ""), size()));
    } else if (selected && selected !== done.current.selected) reveal(selected);
    done.current = { scene, selected, visit: visited ? visit : done.current.visit };
    setAimed(true);
  });

  const drawn = nodes.length;
  useEffect(() => {
    if (flow.viewportInitialized && drawn && aim.scene !== null) follow(aim.scene, aim.selected, aim.visit);
  }, [flow.viewportInitialized, drawn, aim.scene, aim.selected, aim.visit]);

  return {
    aimed,
    bounds,
    reveal,
    fit: () => drawn && move(fitting(bounds(), size())),
    zoom: (factor: number) => flow.zoomTo(flow.getZoom() * factor),
    pan(x: number, y: number) {
      const view = flow.getViewport();
      flow.setViewport({ ...view, x: view.x - x, y: view.y - y });
    },
  };
}
