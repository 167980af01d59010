// Computes viewports: the pan and zoom that show a given part of the graph.
import type { Rect, Viewport } from "@xyflow/react";
import type { Size } from "./layout";

export const MIN_ZOOM = 0.02;
const MIN_FIT_ZOOM = 0.5;
const MIN_NAME_ZOOM = 0.2; // below this, not even the enlarged names of a distant view can be read
const MIN_LEGIBLE_ZOOM = 0.65;
const MARGIN = { x: 64, y: 40 };
const CONTROLS_HEIGHT = 52; // the buttons at the bottom of a canvas

export function boundingBox(rects: Rect[]): Rect {
  const x = Math.min(...rects.map((rect) => rect.x));
  const y = Math.min(...rects.map((rect) => rect.y));
  const width = Math.max(...rects.map((rect) => rect.x + rect.width)) - x;
  return { x, y, width, height: Math.max(...rects.map((rect) => rect.y + rect.height)) - y };
}

export function centredOn(rect: Rect, frame: Size, zoom: number): Viewport {
  return {
    x: frame.width / 2 - (rect.x + rect.width / 2) * zoom,
    y: Math.max(frame.height / 2 - (rect.y + rect.height / 2) * zoom, MARGIN.y - rect.y * zoom),
    zoom,
  };
}

export function viewportToFit(bounds: Rect, frame: Size): Viewport {
  const width = frame.width - 2 * Math.min(MARGIN.x, frame.width / 20);
  const zoom = Math.min(1, width / bounds.width, (frame.height - 2 * MARGIN.y) / bounds.height);
  return centredOn(bounds, frame, Math.max(zoom, MIN_ZOOM));
}

/**
 * Fits the whole graph if it stays legible or, with `mustFit`, if at least its names do. Otherwise zooms in on `anchor`,
 * or on the top left corner.
 */
export function initialViewport(bounds: Rect, anchor: Rect | undefined, frame: Size, mustFit = false): Viewport {
  const fitted = viewportToFit(bounds, frame);
  if (fitted.zoom >= (mustFit ? MIN_NAME_ZOOM : MIN_FIT_ZOOM)) return fitted;
  const zoom = Math.max(MIN_LEGIBLE_ZOOM, Math.min(0.85, (frame.width - 2 * MARGIN.x) / bounds.width));
  const near = anchor ? centredOn(anchor, frame, zoom) : { x: Number.POSITIVE_INFINITY, y: Number.POSITIVE_INFINITY };
  function along(axis: "x" | "y", side: "width" | "height") {
    const first = MARGIN[axis] - bounds[axis] * zoom;
    const last = frame[side] - MARGIN[axis] - (bounds[axis] + bounds[side]) * zoom;
    return last > first ? (first + last) / 2 : Math.min(first, Math.max(last, near[axis]));
  }
  return { x: along("x", "width"), y: along("y", "height"), zoom };
}

/** Pans as little as possible to bring a card into view. If the card is taller than the frame, shows its top. */
export function viewportToReveal(rect: Rect, view: Viewport, frame: Size): Viewport {
  function along(axis: "x" | "y", side: "width" | "height") {
    const min = MARGIN[axis] / 2 - rect[axis] * view.zoom;
    const max = frame[side] - (axis === "y" ? CONTROLS_HEIGHT : MARGIN.x / 2) - (rect[axis] + rect[side]) * view.zoom;
    return Math.max(min, Math.min(max, view[axis]));
  }
  return { x: along("x", "width"), y: along("y", "height"), zoom: view.zoom };
}

/** Pans so that a card which has moved from one place to another stays where it was on the screen. */
export const viewportToFollow = (from: Rect, to: Rect, { x, y, zoom }: Viewport): Viewport => ({
  x: x - (to.x - from.x) * zoom,
  y: y - (to.y - from.y) * zoom,
  zoom,
});

/** Says whether enough of a card is inside the frame to read it: half of its width, and some of its height. */
export function isInView(rect: Rect, { x, y, zoom }: Viewport, frame: Size): boolean {
  const [middle, top] = [x + (rect.x + rect.width / 2) * zoom, y + rect.y * zoom];
  return middle > 0 && middle < frame.width && top < frame.height && top + rect.height * zoom > 0;
}

/** Returns the id of the card that is nearest to the middle of the frame. There must be at least one card. */
export function nearestToCentre(cards: ReadonlyMap<string, Rect>, view: Viewport, frame: Size): string {
  const distance = ({ x, y, width, height }: Rect) =>
    Math.hypot(
      view.x + (x + width / 2) * view.zoom - frame.width / 2,
      view.y + (y + height / 2) * view.zoom - frame.height / 2,
    );
  return [...cards].reduce((best, next) => (distance(next[1]) < distance(best[1]) ? next : best))[0];
}
