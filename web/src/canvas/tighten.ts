// dagre's columns and order are good, but its heights leave large graphs mostly empty. This draws them together.
import { grouped } from "../ui/grouped";

export interface Item {
  x: number;
  /** Its middle. */
  y: number;
  /** Its height, with the room that it keeps around it. */
  room: number;
  /** It is a point of a wire in a column without cards, so it may change places with the others there. */
  loose?: boolean;
}

/** Two items that a wire joins, and how much it matters that they are level. */
export type Tie = [Item, Item, weight: number];

const SWEEPS = 60;
const STEP = 32; // the largest that is taken out
const GIVE = 4; // of the room between two items

/** Puts a column's items, in order and apart, as near as can be to where each wants to be (isotonic regression). */
function settle(column: Item[], wish: (item: Item) => { y: number; weight: number }) {
  const blocks: { top: number; weight: number; items: [Item, number][] }[] = [];
  let stacked = 0;
  for (const item of column) {
    const offset = stacked + item.room / 2;
    stacked += item.room;
    const { y, weight } = wish(item);
    let block = { top: y - offset, weight, items: [[item, offset]] as [Item, number][] };
    for (let above = blocks.at(-1); above && above.top > block.top; above = blocks.at(-1)) {
      above.top = (above.top * above.weight + block.top * block.weight) / (above.weight + block.weight);
      above.weight += block.weight;
      for (const one of block.items) above.items.push(one);
      block = above;
      blocks.pop();
    }
    blocks.push(block);
  }
  for (const { top, items } of blocks) for (const [item, offset] of items) item.y = top + offset;
}

const strongest = (ties: Tie[] = []) => ties.toSorted((a, b) => b[2] - a[2])[0]?.[1];

/** Takes the last small steps out of wires, by moving items level with one to their left. */
function level(column: Item[], pulls: Map<Item, Tie[]>) {
  column.forEach((item, at) => {
    const [above, below] = [column[at - 1], column[at + 1]];
    const fits = (y: number) =>
      (!above || y - above.y >= (item.room + above.room) / 2 - GIVE) &&
      (!below || below.y - y >= (item.room + below.room) / 2 - GIVE);
    const near = pulls.get(item)?.find(([, { x, y }]) => x < item.x && Math.abs(y - item.y) < STEP && fits(y));
    if (near) item.y = near[1].y;
  });
}

/** Moves items up and down within their columns. Gives the height of the whole, which then begins at 0. */
export function tighten(items: Item[], ties: Tie[]): number {
  const columns = [...grouped(items, (item) => Math.round(item.x))]
    .sort(([a], [b]) => a - b)
    .map(([, column]) => column.sort((a, b) => a.y - b.y));
  const pulls = grouped([...ties, ...ties.map(([a, b, weight]): Tie => [b, a, weight])], ([item]) => item);
  for (const column of columns) settle(column, () => ({ y: 0, weight: 1 }));

  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    // At first every tie pulls like a spring. Then the nearly level ones win, which makes wires straight.
    const slack = 2000 * 0.85 ** sweep;
    const wish = (item: Item) => {
      let [sum, total] = [item.y * 1e-9, 1e-9];
      for (const [, other, weight] of pulls.get(item) ?? []) {
        const pull = weight / (Math.abs(other.y - item.y) + slack);
        sum += other.y * pull;
        total += pull;
      }
      return { y: sum / total, weight: total };
    };
    for (const column of sweep % 2 ? columns.toReversed() : columns) {
      if (column.every((item) => item.loose)) {
        const wanted = new Map(column.map((item) => [item, strongest(pulls.get(item))?.y ?? item.y]));
        const place = (item: Item) => (wanted.get(item) as number) + wish(item).y / 1000;
        column.sort((a, b) => place(a) - place(b));
      }
      settle(column, wish);
    }
  }
  for (const column of columns) level(column, pulls);
  const top = items.reduce((least, item) => Math.min(least, item.y - item.room / 2), Number.POSITIVE_INFINITY);
  for (const item of items) item.y = Math.round(item.y - top);
  return items.reduce((most, item) => Math.max(most, item.y + item.room / 2), 0);
}
