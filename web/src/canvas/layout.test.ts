import { expect, test } from "vitest";
import { type Layout, layOut, type Plan } from "./layout";
import { spread } from "./spread";

const card = { width: 200, height: 80 };
const label = { width: 60, height: 20 };

function planOf(pairs: [string, string][]): Plan {
  const wires = pairs.map(([from, to]) => ({ id: `${from}>${to}`, from, to, label }));
  return { card, gap: 100, cards: [...new Set(pairs.flat())], wires };
}

/** A tangle with hubs, long wires and cycles, the same each time. */
function tangle(size: number): Plan {
  const pairs = new Map<string, [string, string]>();
  for (let at = 1; at < size; at++) {
    for (const other of [(at * 7919) % 13, Math.floor(at / 2), (at * 31 + 5) % size]) {
      if (other !== at) pairs.set(`${other} ${at}`, [`c${other}`, `c${at}`]);
    }
  }
  return planOf([...pairs.values()]);
}

function overlaps(layout: Layout, heights = new Map<string, number>()): string[] {
  const boxes = [
    ...Object.entries(layout.cards).map(([id, at]) => ({ id, ...at, ...card, height: heights.get(id) ?? card.height })),
    ...Object.entries(layout.wires).map(([id, { label: at }]) => ({ id, x: at.x - 30, y: at.y - 10, ...label })),
  ];
  return boxes.flatMap((a, at) =>
    boxes
      .slice(at + 1)
      .filter((b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height)
      .map((b) => `${a.id} and ${b.id}`),
  );
}

test("a chain runs level from left to right, whatever its cards are called", () => {
  const { cards } = layOut(
    planOf([
      ["constructor", "b"],
      ["b", "__proto__"],
    ]),
  );
  const points = Object.values(cards);
  expect(new Set(points.map(({ y }) => y)).size).toBe(1);
  expect(points.map(({ x }) => x)).toEqual([0, 360, 720]);
});

test("no card or label overlaps another, closed or open", () => {
  const plan = tangle(40);
  const layout = layOut(plan);
  expect(overlaps(layout)).toEqual([]);
  const heights = new Map(plan.cards.filter((_, at) => at % 3 === 0).map((id, at) => [id, 100 + at * 37]));
  expect(overlaps(layout, heights)).not.toEqual([]);
  expect(overlaps(spread(layout, card, heights), heights)).toEqual([]);
}, 60_000);

test("opening a card keeps the wires under it level", () => {
  const closed = layOut(
    planOf([
      ["a", "b"],
      ["c", "d"],
    ]),
  );
  const [upper, lower] = (closed.cards.a?.y ?? 0) < (closed.cards.c?.y ?? 0) ? ["a", "c>d"] : ["c", "a>b"];
  const open = spread(closed, card, new Map([[upper, 300]]));
  const [from = "", to = ""] = lower.split(">");
  expect(open.cards[upper]).toEqual(closed.cards[upper]);
  expect(open.cards[from]?.y).toBe((closed.cards[from]?.y ?? 0) + 220);
  expect([open.cards[to]?.y, (open.wires[lower]?.label.y ?? 0) - 40]).toEqual([
    open.cards[from]?.y,
    open.cards[from]?.y,
  ]);
});
