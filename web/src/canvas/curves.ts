// The SVG paths of wires.
import type { Point } from "./layout";

export interface Stretch extends Point {
  /** How far the wire runs level through this point: the width of the column that it crosses. */
  width: number;
}

const LOOP = 44;
const round = (value: number) => Math.round(value * 10) / 10;

/** From the right side of one card to the left side of another, level at both ends and through each stretch. */
export function wirePath(from: Point, to: Point, stretches: Stretch[] = []): string {
  const backward = to.x < from.x;
  const way = backward ? -1 : 1;
  let at = from;
  let path = `M${round(from.x)} ${round(from.y)}`;
  function curve(next: Point, leaving: number, arriving: number) {
    const reach = leaving === arriving && (next.x - at.x) * leaving > 0 ? Math.abs(next.x - at.x) / 2 : LOOP;
    const points = [at.x + reach * leaving, at.y, next.x - reach * arriving, next.y, next.x, next.y];
    path += `C${points.map(round).join(" ")}`;
    at = next;
  }
  if (backward) {
    // A wire that closes a cycle turns over the top of both its cards.
    const over = -LOOP;
    curve({ x: from.x, y: from.y + over }, 1, -1);
    at = { x: Math.min(from.x, (stretches[0]?.x ?? from.x) + (stretches[0]?.width ?? 0) / 2 + LOOP), y: at.y };
    path += `H${round(at.x)}`;
  }
  for (const { x, y, width } of stretches) {
    curve({ x: x - (way * width) / 2, y }, way, way);
    at = { x: x + (way * width) / 2, y };
    path += `H${round(at.x)}`;
  }
  if (backward) {
    curve({ x: Math.max(to.x, at.x - LOOP), y: to.y - LOOP }, -1, -1);
    at = { x: to.x, y: at.y };
    path += `H${round(to.x)}`;
  }
  curve(to, way, 1);
  return path;
}

export const arrowPath = ({ x, y }: Point) => `M${round(x)} ${round(y)}l-7 -3.5v7z`;
