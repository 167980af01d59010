// Seeded random graphs, and a brute-force list of their paths, for tests.
import type { Graph } from "../api/types";

export type Link = [upstream: string, downstream: string];

/** Returns a function that gives whole numbers below its argument, in an order that `seed` decides. */
export function seeded(seed: number) {
  let state = seed + 1;
  return (below: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % below;
  };
}

/** Links tables such as `b1`, whose letter is its datastore. Without `cycles`, links follow one random order. */
export function randomLinks(seed: number, letters: string, count: number, cycles: boolean): Link[] {
  const below = seeded(seed);
  const tables = [...letters]
    .flatMap((letter) => [0, 1, 2].map((number) => ({ name: letter + number, rank: below(1000) })))
    .sort((a, b) => a.rank - b.rank);
  const links = Array.from({ length: count }, () => [below(tables.length), below(tables.length)])
    .map((ends) => (cycles ? ends : ends.sort((a, b) => a - b)).map((index) => tables[index]?.name) as Link)
    .filter(([upstream, downstream]) => upstream !== downstream);
  return [...new Map(links.map((link) => [link.join(), link])).values()];
}

export const linksOf = (text: string) => text.split(" ").map((link) => link.split(">") as Link);

export const graphOf = (links: Link[]) =>
  ({
    assets: [...new Set(links.flat())].map((id) => ({ id, datastore: id[0] })),
    connections: links.map(([upstream, downstream]) => ({ upstream, downstream })),
  }) as Graph;

/** Lists every path from these starts on which no table occurs more than `repeats` times. */
export function allPaths(links: Link[], starts: string[], repeats = 1): string[][] {
  const paths = starts.map((start) => [start]);
  for (const path of paths) {
    for (const [upstream, downstream] of links) {
      if (upstream === path.at(-1) && path.filter((table) => table === downstream).length < repeats)
        paths.push([...path, downstream]);
    }
  }
  return paths;
}

/** Returns the letters of the datastores that a path passes, such as "abz" for a0, b1, b2, z0. */
export const datastoresOn = (path: string[]) =>
  path
    .map((table) => table[0])
    .join("")
    .replace(/(.)\1+/g, "$1");
