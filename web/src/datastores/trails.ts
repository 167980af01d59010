// Lists the sequences of places that data passes on its way from one place to another.
import type { Graph } from "../api/types";
import { reachable } from "../canvas/reachable";
import { groupBy } from "../ui/groupBy";
import { placeOf } from "./places";

const MAX_STEPS_PER_TRAIL = 100; // bounds the search in a graph with many cycles

export interface Trails {
  /** Each trail is the places on some path of assets, shortest first. */
  trails: string[][];
  /** Whether there may be more than these. */
  truncated: boolean;
}

/**
 * Finds up to `limit` trails from `origin` to `goal`. A→B→Z and A→C→Z give two trails, and never A, B, C, Z.
 *
 * The search moves from place to place with the set of assets that data can have reached, so it does not have to list
 * the paths of assets, of which there can be far more. It goes round a cycle of assets only once.
 */
export function trailsBetween(graph: Graph, origin: string, goal: string, limit: number): Trails {
  const places = new Map(graph.assets.map((asset) => [asset.id, placeOf(asset)]));
  const within = (place: string) => [...places.keys()].filter((id) => places.get(id) === place);
  const links = graph.connections.filter((c) => places.get(c.upstream) !== goal && places.get(c.downstream) !== origin);
  const hopsToGoal = reachable(links, within(goal), "upstream");
  const leaving = groupBy(
    links.filter((link) => hopsToGoal.has(link.downstream)),
    (link) => link.upstream,
  );
  const nearest = (assets: string[]) => Math.min(...assets.map((id) => hopsToGoal.get(id) as number));

  /** Returns the assets in other places that these lead to, directly or through more assets of their own place. */
  function exits(entries: string[]): string[] {
    const [inside, outside] = [new Set(entries), new Set<string>()];
    for (const asset of inside) {
      for (const { downstream } of leaving.get(asset) ?? [])
        (places.get(downstream) === places.get(asset) ? inside : outside).add(downstream);
    }
    return [...outside].sort();
  }

  const trails: string[][] = [];
  let stepsLeft = MAX_STEPS_PER_TRAIL * (limit + 1);
  function extend(trail: string[], entries: string[], taken: string[]) {
    if (trail.at(-1) === goal) return void trails.push(trail);
    const onward = [...groupBy(exits(entries), (asset) => places.get(asset) as string)];
    for (const [place, next] of onward.sort(([, a], [, b]) => nearest(a) - nearest(b))) {
      const step = `${entries} > ${next}`;
      if (trails.length <= limit && !taken.includes(step) && stepsLeft-- > 0)
        extend([...trail, place], next, [...taken, step]);
    }
  }
  extend([origin], within(origin), []);
  const sorted = trails.sort((a, b) => a.length - b.length || a.join().localeCompare(b.join()));
  return { trails: sorted.slice(0, limit), truncated: trails.length > limit || stepsLeft < 0 };
}
