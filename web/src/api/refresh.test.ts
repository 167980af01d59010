import { expect, test } from "vitest";
import type { Route } from "./client";
import { isRefreshDue } from "./refresh";

/** Counts the requests in ten minutes, during which the given tokens change at every poll. */
function requests(route: Route, changing: ("graph" | "data")[], tookMs = 10) {
  let reading = { revision: { graph: "", data: "" }, startedAt: 0, tookMs, streak: 0 };
  let count = 0;
  for (let now = 2500; now <= 600_000; now += 2500) {
    const revision = { graph: "", data: "", ...Object.fromEntries(changing.map((name) => [name, `${now}`])) };
    if (!isRefreshDue(route, reading, revision, now)) continue;
    reading = { revision, startedAt: now, tookMs, streak: ++count };
  }
  return count;
}

test("a quiet server is hardly asked again", () => expect(requests("/runs", [])).toBe(2));

test("repeated runs refresh lists of runs at every poll, and walks of the graph seldom", () => {
  expect(requests("/runs", ["data"])).toBe(240);
  expect(requests("/assets/{id}/impact", ["data"])).toBe(20);
  expect(requests("/assets/{id}/impact", ["data", "graph"])).toBe(240);
});

test("a slow answer that keeps changing takes a small share of the time", () => {
  expect(requests("/coverage", ["data", "graph"], 2000) * 2000).toBeLessThanOrEqual(600_000 / 15);
});
