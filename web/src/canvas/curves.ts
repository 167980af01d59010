// The SVG paths of wires. Each is relative to the top left corner of the card that it leaves.
import type { Point, Route } from "./layout";

const ASIDE = 18; // keeps a wire that closes a cycle clear of those that run with the flow
const round = (value: number) => Math.round(value * 10) / 10;

interface Widths {
  card: number;
  label: number;
}

interface Course {
  path: string;
  arrow: string;
  label: Point;
  /** The line between two heights on the cards, such as those of two fields. */
  between: (leaving: number, arriving: number) => string;
}

/** From a card's right side to another's left, or against the flow from its left side to the other's right. */
export function courseOf(route: Route, from: Point, to: Point, widths: Widths, middle: number): Course {
  const way = to.x < from.x ? -1 : 1;
  const relative = ({ x, y }: Point) => ({ x: x - from.x, y: y - from.y });
  const start = (y: number) => ({ x: way > 0 ? widths.card : 0, y });
  const end = (y: number) => relative({ x: way > 0 ? to.x : to.x + widths.card, y: to.y + y });
  // Columns of labels and of cards take turns, and a wire runs level through each.
  const stretches = route.through.map((point, at) => ({
    ...relative(point),
    width: at % 2 ? widths.card : widths.label,
  }));

  function line(first: Point, through: typeof stretches, last: Point): string {
    let at = first;
    let path = `M${round(at.x)} ${round(at.y)}`;
    for (const { x, y, width } of [...through, { ...last, width: 0 }]) {
      const entry = x - (way * width) / 2;
      const bend = (at.x + entry) / 2;
      path += `C${[bend, at.y, bend, y, entry, y].map(round).join(" ")}`;
      at = { x: entry + way * width, y };
      if (width) path += `H${round(at.x)}`;
    }
    return path;
  }

  const level = way > 0 ? middle : middle + ASIDE;
  const tip = end(level);
  return {
    path: line(start(level), stretches, tip),
    arrow: `M${round(tip.x)} ${round(tip.y)}l${-7 * way} -3.5v7z`,
    label: relative(route.label),
    between: (leaving, arriving) =>
      line(
        start(leaving),
        stretches.filter((_, at) => at % 2),
        end(arriving),
      ),
  };
}
