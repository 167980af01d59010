import { expect, test, vi } from "vitest";
import type { Card, DatastoreMap } from "../api/types";
import { allPaths, datastoresOn, randomLinks, seeded } from "../canvas/randomGraphs.testing";
import { footerOf, HOME, highlightOf, type MapExpansion, nodeId, routesOnSide, visibleMap } from "./visibleMap";

vi.setConfig({ testTimeout: 120_000 }); // a busy machine must not fail a test

const card = { linked: 30, linked_on_side: 12, total: 40, holds: "tables", distance: 1, via: [] as string[] } as Card;

test("a footer says how many are linked on its side, which way and through what", () => {
  expect(footerOf(card, "upstream")).toBe("12 of 40 tables send data directly");
  expect(footerOf({ ...card, linked_on_side: 1, total: 1 }, "downstream")).toBe("1 of 1 table gets data directly");
  expect(footerOf({ ...card, holds: "files", distance: 2, via: ["Staging"] }, "upstream")).toBe(
    "12 of 40 files via Staging",
  );
});

const movesOf = (trail: string) => [...trail.slice(1)].map((place, index) => trail[index] + place);
const flowsOf = (trails: string[]) =>
  [...new Set(trails.flatMap(movesOf))].map(([upstream, downstream]) => ({
    side: "downstream",
    upstream,
    downstream,
  })) as DatastoreMap["flows"];

test("on a random map, a card lights every flow on its paths and no other, however the map is folded", () => {
  let unlit = 0;
  for (let seed = 0; seed < 60; seed++) {
    const links = randomLinks(seed, "abcdefg", 34, true).filter(([, downstream]) => downstream[0] !== "a");
    const trails = allPaths(links, ["a0", "a1", "a2"]).map(datastoresOn);
    const partners = [..."bcdefg"].filter((id) => trails.some((trail) => trail.endsWith(id)));
    const downstream = partners.map((id) => ({ id, distance: trails.includes(`a${id}`) ? 1 : 2 }));
    const map = { id: "a", upstream: [], downstream, flows: flowsOf(trails) } as unknown as DatastoreMap;
    const below = seeded(seed);
    const opened = partners.filter(() => below(2)).map((id) => [nodeId("downstream", id), below(2) ? "one" : "all"]);
    const expansion = {
      shown: { upstream: 1, downstream: 1 + below(3) },
      opened: new Map(opened as []),
    } as MapExpansion;

    for (const id of partners) {
      const between = flowsOf(trails.filter((trail) => trail.endsWith(id)));
      const beyond = flowsOf(
        trails.filter((trail) => trail.includes(id)).map((trail) => trail.slice(trail.indexOf(id))),
      );
      const routes = routesOnSide(map, { between, beyond }, "downstream");
      const { flows, partners: drawn } = visibleMap(map, expansion, routes.between);
      const highlighted = highlightOf(flows, nodeId("downstream", id), routes);
      const moves = (some: typeof flows) => some.map(({ ends }) => ends.upstream + ends.downstream).sort();
      const onPaths = new Set(trails.filter((trail) => trail.includes(id)).flatMap(movesOf));
      const lit = moves(flows.filter((flow) => highlighted.has(flow.id)));
      expect(lit, `seed ${seed}`).toEqual(moves(flows).filter((move) => onPaths.has(move)));
      expect(lit).toEqual(expect.arrayContaining(between.map((flow) => flow.upstream + flow.downstream)));
      // A card that says "directly" must have its direct flow drawn.
      const direct = drawn.filter((partner) => partner.card.distance === 1).map((partner) => `a${partner.card.id}`);
      expect(moves(flows.filter((flow) => flow.upstream === HOME))).toEqual(direct);
      unlit += flows.length - lit.length;
    }
  }
  expect(unlit).toBeGreaterThan(40);
});
