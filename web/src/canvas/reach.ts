import { type Direction, opposite } from "../api/types";
import { grouped } from "../ui/grouped";

type Link = Record<Direction, string>;

/** Everything that the starts lead to in one direction, themselves included, nearest first, with its distance. */
export function reach(links: Iterable<Link>, starts: Iterable<string>, direction: Direction): Map<string, number> {
  const onward = grouped(links, (link) => link[opposite(direction)]);
  const reached = new Map([...starts].map((start) => [start, 0]));
  for (const [near, distance] of reached) {
    for (const link of onward.get(near) ?? []) {
      if (!reached.has(link[direction])) reached.set(link[direction], distance + 1);
    }
  }
  return reached;
}
