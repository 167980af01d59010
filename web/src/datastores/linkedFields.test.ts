import { expect, test } from "vitest";
import type { Graph } from "../api/types";
import { fieldsLinkedTo } from "./linkedFields";

/** Builds a graph from flows such as `raw:a.x>core:b.y` (datastore:table.field). The downstream field is optional. */
function graphOf(...flows: string[]): Graph {
  const ends = flows.map((flow) => flow.split(">").map((end) => end.split(".")));
  const ids = [...new Set(ends.flat().map(([id = ""]) => id))];
  return {
    assets: ids.map((id) => ({ id, datastore: id.split(":")[0] })),
    connections: ends.map(([up = [], down = []]) => ({
      upstream: up[0],
      downstream: down[0],
      fields: [{ upstream: up[1], downstream: down[1] ?? null }],
    })),
  } as Graph;
}

test("a field is linked if it makes the whole way, be it only as a filter", () => {
  const graph = graphOf("raw:a.kept>mid:b.x", "raw:a.lost>mid:b.y", "raw:a.filter>mid:b", "mid:b.X>core:c.x");
  expect(fieldsLinkedTo(graph, "datastore:core").get("raw:a")).toEqual(new Set(["kept", "filter"]));
});
