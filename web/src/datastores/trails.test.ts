import { expect, test, vi } from "vitest";
import { allPaths, datastoresOn, graphOf, type Link, linksOf, randomLinks } from "../canvas/randomGraphs.testing";
import { datastorePlace, placeName } from "./places";
import { trailsBetween } from "./trails";

vi.setConfig({ testTimeout: 120_000 }); // a busy machine must not fail a test

function trails(links: Link[], limit = 10_000) {
  const found = trailsBetween(graphOf(links), datastorePlace("a"), datastorePlace("z"), limit);
  return { ...found, trails: found.trails.map((trail) => trail.map(placeName).join("")) };
}

const usable = (links: Link[]) =>
  links.filter(([upstream, downstream]) => upstream[0] !== "z" && downstream[0] !== "a");

function bruteForce(links: Link[], repeats: number): Set<string> {
  const paths = allPaths(usable(links), ["a0", "a1", "a2"], repeats);
  return new Set(paths.map(datastoresOn).filter((trail) => trail.endsWith("z")));
}

/** Says whether some path of tables, however long, passes exactly these datastores. */
function isWalked(links: Link[], trail: string): boolean {
  const states = new Set(["a0 0", "a1 0", "a2 0"]);
  for (const state of states) {
    const [table, index] = [state.slice(0, 2), Number(state.slice(3))];
    for (const [upstream, downstream] of usable(links)) {
      const next = downstream[0] === table[0] ? index : index + 1;
      if (upstream === table && downstream[0] === trail[next]) states.add(`${downstream} ${next}`);
    }
  }
  return [...states].some((state) => state.endsWith(` ${trail.length - 1}`));
}

test("two branches are two trails, and tables that do not meet make none", () => {
  expect(trails(linksOf("a0>b0 b0>z0 a0>c0 c0>z0")).trails).toEqual(["abz", "acz"]);
  expect(trails(linksOf("a0>b0 b1>z0 a0>c0 c0>b1")).trails).toEqual(["acbz"]);
  expect(trails(linksOf("a0>b0 b0>z0 a0>c0 c0>z0"), 1)).toEqual({ trails: ["abz"], truncated: true });
});

test("without cycles, the trails of a random graph are exactly those of its paths", () => {
  let branching = 0;
  for (let seed = 0; seed < 300; seed++) {
    const links = randomLinks(seed, "abcdz", 34, false);
    const found = trails(links);
    expect(found.trails.toSorted(), `seed ${seed}`).toEqual([...bruteForce(links, 1)].sort());
    expect(found.truncated).toBe(false);
    if (found.trails.length > 2) branching++;
  }
  expect(branching).toBeGreaterThan(50);
});

test("with cycles, every trail is walked by some path, and no path without a repeat is left out", () => {
  for (let seed = 0; seed < 300; seed++) {
    const links = randomLinks(seed, "abcdz", 22, true);
    const found = trails(links);
    const unwalked = found.trails.filter((trail) => !isWalked(links, trail));
    expect(unwalked, `seed ${seed}`).toEqual([]);
    expect(found.trails, `seed ${seed}`).toEqual(expect.arrayContaining([...bruteForce(links, 1)]));
  }
});

test("a namespace is not taken for the datastore of the same name", () => {
  const graph = graphOf(linksOf("a0>z0"));
  graph.assets = graph.assets.map((asset) =>
    asset.id === "z0" ? { ...asset, datastore: null, namespace: "a" } : asset,
  );
  expect(trailsBetween(graph, "datastore:a", "namespace:a", 5).trails).toEqual([["datastore:a", "namespace:a"]]);
});
