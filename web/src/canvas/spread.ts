// Opening a card pushes down what is under it, and moves nothing else, so the reader keeps their place.
import { CARD_GAP, type Layout, type Point, type Size } from "./layout";

export function spread(closed: Layout, card: Size, heights: ReadonlyMap<string, number>): Layout {
  if (![...heights.values()].some((height) => height > card.height)) return closed;
  const layout = structuredClone(closed);
  const columns = new Map<number, { point: Point; height: number }[]>();
  for (const [id, point] of Object.entries(layout.cards)) {
    const middle = Math.round(point.x + card.width / 2);
    if (!columns.has(middle)) columns.set(middle, []);
    columns.get(middle)?.push({ point, height: heights.get(id) ?? card.height });
  }
  for (const point of Object.values(layout.wires).flatMap((wire) => wire.through)) {
    columns.get(Math.round(point.x))?.push({ point, height: 0 });
  }
  for (const column of columns.values()) {
    let floor = Number.NEGATIVE_INFINITY;
    for (const { point, height } of column.sort((a, b) => a.point.y - b.point.y)) {
      point.y = Math.max(point.y, floor);
      floor = point.y + height + (height ? CARD_GAP / 2 + 3 : 6);
      layout.height = Math.max(layout.height, point.y + height);
    }
  }
  return layout;
}
