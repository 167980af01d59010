// Where to look.
import type { Rect, Viewport } from "@xyflow/react";
import type { Size } from "./layout";

export const LEAST_ZOOM = 0.02;
const LEAST_WHOLE = 0.5;
const LEAST_LEGIBLE = 0.65;
const MARGIN = { x: 64, y: 40 };

export function enclosing(rects: Rect[]): Rect {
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

export function fitting(all: Rect, frame: Size): Viewport {
  const zoom = Math.min(1, (frame.width - 2 * MARGIN.x) / all.width, (frame.height - 2 * MARGIN.y) / all.height);
  return centredOn(all, frame, Math.max(zoom, LEAST_ZOOM));
}

/** All of it, if that stays legible. Otherwise as much as is legible around the anchor, or from the top left. */
export function framing(all: Rect, anchor: Rect | undefined, frame: Size): Viewport {
  const whole = fitting(all, frame);
  if (whole.zoom >= LEAST_WHOLE) return whole;
  const zoom = Math.max(LEAST_LEGIBLE, Math.min(0.85, (frame.width - 2 * MARGIN.x) / all.width));
  const near = anchor ? centredOn(anchor, frame, zoom) : { x: Number.POSITIVE_INFINITY, y: Number.POSITIVE_INFINITY };
  function along(axis: "x" | "y", side: "width" | "height") {
    const first = MARGIN[axis] - all[axis] * zoom;
    const last = frame[side] - MARGIN[axis] - (all[axis] + all[side]) * zoom;
    return last > first ? (first + last) / 2 : Math.min(first, Math.max(last, near[axis]));
  }
  return { x: along("x", "width"), y: along("y", "height"), zoom };
}

/** The least move that brings a card into view. Of one too tall for the frame, the top. */
export function revealing(rect: Rect, view: Viewport, frame: Size): Viewport {
  function along(axis: "x" | "y", side: "width" | "height") {
    const least = MARGIN[axis] / 2 - rect[axis] * view.zoom;
    const most = frame[side] - MARGIN[axis] / 2 - (rect[axis] + rect[side]) * view.zoom;
    return Math.max(least, Math.min(most, view[axis]));
  }
  return { x: along("x", "width"), y: along("y", "height"), zoom: view.zoom };
}
