// Finds the fields that carry data to or from a place.
import { DIRECTIONS, type Graph } from "../api/types";
import { reachable } from "../canvas/reachable";
import { fieldKey } from "../lineage/model";
import { placeOf } from "./places";

/** Returns each asset's fields, in lower case, that lead to `place` or come from it. */
export function fieldsLinkedTo(graph: Graph, place: string): Map<string, Set<string>> {
  const key = (asset: string, field: string | null) => `${asset} ${fieldKey(field ?? "")}`;
  const assetOf = (first: string) => first.slice(0, first.indexOf(" "));
  const links = graph.connections.flatMap((connection) =>
    connection.fields.map((field) => ({
      upstream: key(connection.upstream, field.upstream),
      downstream: key(connection.downstream, field.downstream),
    })),
  );
  const assetsAtPlace = new Set(graph.assets.filter((asset) => placeOf(asset) === place).map((asset) => asset.id));
  const linked = new Map<string, Set<string>>();
  for (const direction of DIRECTIONS) {
    // A field that is used only to filter or join affects the whole table, and so every field downstream of that table.
    const tableLinks = links.map(({ upstream }) => ({ upstream: key(assetOf(upstream), null), downstream: upstream }));
    const starts = links.flatMap(Object.values).filter((end) => assetsAtPlace.has(assetOf(end)));
    for (const first of reachable(
      direction === "upstream" ? [...links, ...tableLinks] : links,
      starts,
      direction,
    ).keys()) {
      const [asset, field] = [assetOf(first), first.slice(first.indexOf(" ") + 1)];
      if (field) linked.set(asset, (linked.get(asset) ?? new Set<string>()).add(field));
    }
  }
  return linked;
}
