import { expect, test, vi } from "vitest";
import { flowOrder } from "./flowOrder";
import { allPaths, graphOf, type Link, linksOf, randomLinks } from "./randomGraphs.testing";

vi.setConfig({ testTimeout: 120_000 }); // a busy machine must not fail a test

function orderOf(links: Link[], start: string) {
  const { assets, connections } = graphOf(links);
  return flowOrder([start, ...assets.map(({ id }) => id)], connections, start);
}

test("a cycle stays in its place on the way to or from the start", () => {
  const links = linksOf("src>x x>y y>x y>m m>rep");
  expect(orderOf(links, "rep")).toEqual(["src", "x", "y", "m", "rep"]);
  expect(orderOf(links, "src")).toEqual(["src", "x", "y", "m", "rep"]);
  expect(orderOf(linksOf("src>x x>y y>x"), "x")).toEqual(["src", "y", "x"]);
});

test("in random graphs, no table comes before one that feeds it, unless they feed each other", () => {
  for (let seed = 0; seed < 200; seed++) {
    const links = randomLinks(seed, "abcd", 16, true);
    const tables = [...new Set(links.flat())];
    const feeds = new Set(allPaths(links, tables).map((path) => `${path[0]}>${path.at(-1)}`));
    const order = orderOf(links, tables[0] as string);
    expect(order.toSorted()).toEqual(tables.toSorted());
    const misplaced = order.flatMap((early, index) =>
      order.slice(index).filter((late) => feeds.has(`${late}>${early}`) && !feeds.has(`${early}>${late}`)),
    );
    expect(misplaced, `seed ${seed}`).toEqual([]);
  }
});

test("a long chain needs no deep recursion", () => {
  const links = Array.from({ length: 20_000 }, (_, index): Link => [`t${index}`, `t${index + 1}`]);
  expect(orderOf(links, "t20000").slice(0, 2)).toEqual(["t0", "t1"]);
});
