// What the paths between two places say: the order of the places on them, and which fields make the whole way.
import { DIRECTIONS, type Graph } from "../api/types";
import { placeOf } from "../assets/names";
import { reach } from "../canvas/reach";
import { fold } from "../lineage/model";

/** The places from one end to the other, in the direction of flow: one trail, or two if data flows both ways. */
export function trailsOf(graph: Graph, one: string, other: string): string[][] {
  const places = new Map(graph.assets.map((asset) => [asset.id, placeOf(asset)]));
  const within = (place: string) => graph.assets.filter((asset) => placeOf(asset) === place).map((asset) => asset.id);
  const ways = [
    [one, other],
    [other, one],
  ] as const;
  return ways.flatMap(([origin, goal]) => {
    const links = graph.connections.filter(
      (c) => places.get(c.upstream) !== goal && places.get(c.downstream) !== origin,
    );
    const arriving = reach(links, within(goal), "upstream");
    const onTheWay = [...reach(links, within(origin), "downstream").keys()].filter((id) => arriving.has(id));
    const between = new Set(
      onTheWay.map((id) => places.get(id) as string).filter((at) => at !== origin && at !== goal),
    );
    return onTheWay.length ? [[origin, ...between, goal]] : [];
  });
}

/** For each asset, its fields, in lower case, that lead to a place or come from it. */
export function fieldsLinkedTo(graph: Graph, place: string): Map<string, Set<string>> {
  const key = (asset: string, field: string | null) => `${asset} ${fold(field ?? "")}`;
  const assetOf = (one: string) => one.slice(0, one.indexOf(" "));
  const links = graph.connections.flatMap((connection) =>
    connection.fields.map((field) => ({
      upstream: key(connection.upstream, field.upstream),
      downstream: key(connection.downstream, field.downstream),
    })),
  );
  const there = new Set(graph.assets.filter((asset) => placeOf(asset) === place).map((asset) => asset.id));
  const linked = new Map<string, Set<string>>();
  for (const direction of DIRECTIONS) {
    // A field that only filters or joins affects a whole table, and so all that the table passes on.
    const wholes = links.map(({ upstream }) => ({ upstream: key(assetOf(upstream), null), downstream: upstream }));
    const starts = links.flatMap(Object.values).filter((end) => there.has(assetOf(end)));
    for (const one of reach(direction === "upstream" ? [...links, ...wholes] : links, starts, direction).keys()) {
      const [asset, field] = [assetOf(one), one.slice(one.indexOf(" ") + 1)];
      if (field) linked.set(asset, (linked.get(asset) ?? new Set<string>()).add(field));
    }
  }
  return linked;
}
