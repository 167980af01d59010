// Opening a card pushes down all that is lower, in every column, so that level wires stay level.
import type { Layout, Point, Size } from "./layout";

export function spread(closed: Layout, card: Size, heights: ReadonlyMap<string, number>): Layout {
  const cuts: { below: number; shift: number }[] = [];
  const shiftAt = (y: number) => cuts.findLast((cut) => cut.below < y)?.shift ?? 0;
  const open = Object.entries(closed.cards)
    .map(([id, { y }]) => ({ y, extra: (heights.get(id) ?? 0) - card.height }))
    .filter(({ extra }) => extra > 0)
    .sort((a, b) => a.y - b.y);
  if (!open.length) return closed;
  for (const { y, extra } of open) {
    const shift = Math.max(shiftAt(y + card.height / 2) + extra, cuts.at(-1)?.shift ?? 0);
    cuts.push({ below: y + card.height, shift });
  }

  const moved = ({ x, y }: Point, middle = 0) => ({ x, y: y + shiftAt(y + middle) });
  const each = <T>(all: Record<string, T>, change: (one: T) => T) =>
    Object.fromEntries(Object.entries(all).map(([id, one]) => [id, change(one)]));
  return {
    width: closed.width,
    height: closed.height + (cuts.at(-1)?.shift ?? 0),
    cards: each(closed.cards, (corner) => moved(corner, card.height / 2)),
    wires: each(closed.wires, ({ through, label }) => ({
      through: through.map((one) => moved(one)),
      label: moved(label),
    })),
  };
}
