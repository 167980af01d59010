// The graph around one asset: a hop each way, and whatever the reader has opened from there.
import { useQueries } from "@tanstack/react-query";
import { useMemo, useRef } from "react";
import { reading, together } from "../api/queries";
import { type Asset, DIRECTIONS, type Direction, type Graph, opposite } from "../api/types";
import type { Beyond } from "../canvas/Chevrons";
import { reach } from "../canvas/reach";
import { grouped } from "../ui/grouped";
import { EVERY_HOP } from "./fieldPath";
import { type Drawn, indexed } from "./model";
import { limitOf, type Opening } from "./openings";

interface Answered extends Opening {
  graph: Graph;
}

/** Those whose card is still drawn: closing a side also closes all that was opened from it. */
function attached(answers: Answered[], root: string, paths: Graph[]): Answered[] {
  const cards = new Set([root, ...paths.flatMap((path) => path.assets.map((asset) => asset.id))]);
  const kept = new Set<Answered>();
  for (let before = -1; kept.size > before; ) {
    before = kept.size;
    for (const answer of answers.filter((one) => !kept.has(one) && cards.has(one.card))) {
      kept.add(answer);
      for (const asset of answer.graph.assets) cards.add(asset.id);
    }
  }
  return [...kept];
}

function beyondOf(drawn: Drawn, answers: Answered[], opened: Opening[], direction: Direction) {
  const links = [...drawn.connections.values()];
  const neighbours = grouped(links, (link) => link[opposite(direction)]);
  const shown = (id: string) => neighbours.get(id)?.length ?? 0;
  // Counts are today's, so under a date only a whole answer shows that nothing is left.
  const whole = new Set(
    answers
      .filter((one) => one.direction === direction && !one.graph.truncated)
      .flatMap((one) => (one.all ? one.graph.assets.map((asset) => asset.id) : [one.card])),
  );
  const hidden = (asset: Asset) =>
    whole.has(asset.id) ? 0 : Math.max(0, asset[`${direction}_count`] - shown(asset.id));
  const unfinished = [...drawn.assets.values()].filter(hidden).map((asset) => asset.id);
  const leadsFurther = reach(links, unfinished, opposite(direction));
  return {
    shown,
    of: (asset: Asset): Beyond => ({
      hidden: hidden(asset),
      wired: shown(asset.id) > 0,
      further: leadsFurther.has(asset.id),
      opened: opened.some((one) => one.card === asset.id && one.direction === direction),
    }),
  };
}

export function useNeighbourhood(root: string, opened: Opening[], onward: boolean, paths: Graph[], as_of?: string) {
  const openings = useMemo(() => {
    const first = DIRECTIONS.map((direction) => ({ card: root, direction, all: false, times: 1 }));
    return [
      ...first,
      ...opened,
      ...(onward ? [{ card: root, direction: "downstream" as const, all: true, times: 1 }] : []),
    ];
  }, [root, opened, onward]);
  const requests = useMemo(() => {
    const distinct = new Map(openings.map((one) => [`${one.card} ${one.direction} ${one.all} ${limitOf(one)}`, one]));
    return [...distinct.values()];
  }, [openings]);
  const { data, error, pending } = useQueries({
    queries: requests.map((one) =>
      reading("/assets/{id}/graph", {
        id: one.card,
        direction: one.direction,
        depth: one.all ? EVERY_HOP : 1,
        limit: limitOf(one),
        fields: true,
        as_of,
      }),
    ),
    combine: together,
  });

  // While any part loads, the last whole drawing stays.
  const last = useRef<Answered[]>([]);
  const answers = useMemo(() => {
    if (!pending) last.current = requests.flatMap((one, at) => (data[at] ? [{ ...one, graph: data[at] }] : []));
    return last.current;
  }, [requests, data, pending]);

  const built = useMemo(() => {
    const kept = attached(answers, root, paths);
    const drawn = indexed([...kept.map((one) => one.graph), ...paths]);
    const graph = {
      assets: [...drawn.assets.values()],
      connections: [...drawn.connections.values()],
      truncated: false,
    };
    const sides = {
      upstream: beyondOf(drawn, kept, opened, "upstream"),
      downstream: beyondOf(drawn, kept, opened, "downstream"),
    };
    const cut = kept.filter((one) => one.graph.truncated);
    const lasting = indexed(attached(answers, root, []).map((one) => one.graph)).assets;
    return { drawn, lasting, parts: [{ id: "lineage", graph }], sides, cut };
  }, [answers, root, paths, opened]);
  return { ...built, error, pending };
}
