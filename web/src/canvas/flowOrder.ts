// Orders the nodes of a graph as data flows through them, even if the graph has cycles.
import type { Direction } from "../api/types";
import { groupBy } from "../ui/groupBy";
import { reachable } from "./reachable";

type Link = Record<Direction, string>;

/** Lists each node after all that depth-first search reaches from it upstream. It needs no recursion. */
function postorder(nodes: string[], links: Link[]): string[] {
  const arriving = groupBy(links, (link) => link.downstream);
  const [seen, order] = [new Set<string>(), [] as string[]];
  const stack = [{ node: undefined as string | undefined, waiting: nodes.toReversed() }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const next = top.waiting.pop();
    if (next === undefined) {
      stack.pop();
      if (top.node !== undefined) order.push(top.node);
    } else if (!seen.has(next)) {
      seen.add(next);
      stack.push({ node: next, waiting: (arriving.get(next) ?? []).map((link) => link.upstream).reverse() });
    }
  }
  return order;
}

/** Returns the strongly connected components, with the most downstream first. This is Kosaraju's algorithm. */
function components(nodes: string[], links: Link[]): string[][] {
  const leaving = groupBy(links, (link) => link.upstream);
  const placed = new Set<string>();
  return postorder(nodes, links)
    .reverse()
    .flatMap((root) => {
      if (placed.has(root)) return [];
      placed.add(root);
      const members = [root];
      for (const member of members) {
        for (const { downstream } of leaving.get(member) ?? []) {
          if (!placed.has(downstream)) members.push(downstream);
          placed.add(downstream);
        }
      }
      return [members];
    });
}

/**
 * Lists each node after every node that feeds it, unless the two are in a cycle. A cycle's members stay together, in
 * the order in which data passes them on its way to or from `start`.
 *
 * With the start `rep`, src→x⇄y→m→rep gives src, x, y, m, rep.
 */
export function flowOrder(nodes: string[], links: Link[], start: string): string[] {
  const [before, after] = [reachable(links, [start], "upstream"), reachable(links, [start], "downstream")];
  const place = (node: string) => (before.has(node) ? -(before.get(node) as number) : (after.get(node) ?? 0));
  return components(nodes, links)
    .reverse()
    .flatMap((members) => members.sort((a, b) => place(a) - place(b)));
}
