// Builds the SVG paths of edges. Each path is relative to the top left corner of the edge's source card.
import type { EdgeRoute, Point } from "./layout";

const BACK_EDGE_OFFSET = 18; // keeps an edge that runs right to left, in a cycle, clear of the other edges
const round = (value: number) => Math.round(value * 10) / 10;

interface Widths {
  card: number;
  label: number;
}

export interface EdgeGeometry {
  path: string;
  arrow: string;
  label: Point;
  /** Returns the path between a y offset on each card, such as the rows of two fields, and a point for its label. */
  between: (leaving: number, arriving: number) => { path: string; middle: Point };
}

/** Routes an edge from the source's right side to the target's left, or from left to right side for a back edge. */
export function edgeGeometry(route: EdgeRoute, from: Point, to: Point, widths: Widths, middle: number): EdgeGeometry {
  const sign = to.x < from.x ? -1 : 1;
  const relative = ({ x, y }: Point) => ({ x: x - from.x, y: y - from.y });
  const start = (y: number) => ({ x: sign > 0 ? widths.card : 0, y });
  const end = (y: number) => relative({ x: sign > 0 ? to.x : to.x + widths.card, y: to.y + y });
  // Columns of labels alternate with columns of cards, and an edge crosses each column horizontally.
  const segments = route.waypoints.map((point, index) => ({
    ...relative(point),
    width: index % 2 ? widths.card : widths.label,
  }));

  function line(first: Point, waypoints: typeof segments, last: Point): string {
    let point = first;
    let path = `M${round(point.x)} ${round(point.y)}`;
    for (const { x, y, width } of [...waypoints, { ...last, width: 0 }]) {
      const entry = x - (sign * width) / 2;
      const bend = (point.x + entry) / 2;
      path += `C${[bend, point.y, bend, y, entry, y].map(round).join(" ")}`;
      point = { x: entry + sign * width, y };
      if (width) path += `H${round(point.x)}`;
    }
    return path;
  }

  const edgeY = sign > 0 ? middle : middle + BACK_EDGE_OFFSET;
  const tip = end(edgeY);
  return {
    path: line(start(edgeY), segments, tip),
    arrow: `M${round(tip.x)} ${round(tip.y)}l${-7 * sign} -3.5v7z`,
    label: relative(route.label),
    between(leaving, arriving) {
      const [first, last, passed] = [start(leaving), end(arriving), segments.filter((_, index) => index % 2)];
      const next = passed[0] ? { x: passed[0].x - (sign * passed[0].width) / 2, y: passed[0].y } : last;
      return { path: line(first, passed, last), middle: { x: (first.x + next.x) / 2, y: (first.y + next.y) / 2 } };
    },
  };
}
