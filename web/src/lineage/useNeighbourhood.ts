// Loads the graph around one asset: one hop in each direction, plus whatever the user has expanded.
import { useQueries } from "@tanstack/react-query";
import { useMemo, useRef } from "react";
import { combineQueries } from "../api/queries";
import { type Asset, DIRECTIONS, type Direction, type Graph, opposite } from "../api/types";
import type { SideState } from "../canvas/ExpandButtons";
import { reachable } from "../canvas/reachable";
import { graphQuery } from "../comparison/graphQuery";
import type { MergedGraph } from "../comparison/mergeGraphs";
import { groupBy } from "../ui/groupBy";
import { type Expansion, limitOf } from "./expansions";
import { UNLIMITED_DEPTH } from "./fieldPath";
import { type GraphOptions, indexGraphs, type VisibleGraph } from "./model";

interface LoadedExpansion extends Expansion {
  graph: MergedGraph;
}

/** Keeps the expansions whose card is still visible. Collapsing a side also collapses everything expanded from it. */
function stillAttached(loaded: LoadedExpansion[], root: string, paths: Graph[]): LoadedExpansion[] {
  const cards = new Set([root, ...paths.flatMap((path) => path.assets.map((asset) => asset.id))]);
  const kept = new Set<LoadedExpansion>();
  for (let before = -1; kept.size > before; ) {
    before = kept.size;
    for (const expansion of loaded.filter((item) => !kept.has(item) && cards.has(item.card))) {
      kept.add(expansion);
      for (const asset of expansion.graph.assets) cards.add(asset.id);
    }
  }
  return [...kept];
}

/** `versions` has what is visible of each compared date, because an asset's count of neighbours is for one date. */
function sideStates(
  visibleGraph: VisibleGraph,
  versions: VisibleGraph[],
  loaded: LoadedExpansion[],
  opened: Expansion[],
  direction: Direction,
) {
  const links = [...visibleGraph.connections.values()];
  function counter({ connections }: VisibleGraph) {
    const neighbours = groupBy(connections.values(), (link) => link[opposite(direction)]);
    return (id: string) => neighbours.get(id)?.length ?? 0;
  }
  const shown = counter(visibleGraph);
  const hiddenInVersions = versions.map((version) => {
    const shownThen = version === visibleGraph ? shown : counter(version);
    return (id: string) => (version.assets.get(id)?.[`${direction}_count`] ?? 0) - shownThen(id);
  });
  // Answers are read at different moments, so a count may be behind. An untruncated answer proves that nothing is hidden.
  const fullyExpanded = new Set(
    loaded
      .filter((item) => item.direction === direction && !item.graph.truncated)
      .flatMap((item) => (item.all ? item.graph.assets.map((asset) => asset.id) : [item.card])),
  );
  const hidden = ({ id }: Asset) =>
    fullyExpanded.has(id) ? 0 : Math.max(0, ...hiddenInVersions.map((hiddenThen) => hiddenThen(id)));
  const unfinished = [...visibleGraph.assets.values()].filter(hidden).map((asset) => asset.id);
  const leadsFurther = reachable(links, unfinished, opposite(direction));
  return {
    shown,
    of: (asset: Asset): SideState => ({
      hidden: hidden(asset),
      hasEdges: shown(asset.id) > 0,
      canExpandFurther: leadsFurther.has(asset.id),
      opened: opened.some((item) => item.card === asset.id && item.direction === direction),
    }),
  };
}

export function useNeighbourhood(root: string, opened: Expansion[], paths: MergedGraph[], options: GraphOptions) {
  const { as_of, period, onward, jobs } = options;
  const expansions = useMemo(() => {
    const first = DIRECTIONS.map((direction) => ({ card: root, direction, all: false, times: 1 }));
    return [
      ...first,
      ...opened,
      ...(onward ? [{ card: root, direction: "downstream" as const, all: true, times: 1 }] : []),
    ];
  }, [root, opened, onward]);
  const requests = useMemo(() => {
    const distinct = new Map(
      expansions.map((item) => [`${item.card} ${item.direction} ${item.all} ${limitOf(item)}`, item]),
    );
    return [...distinct.values()];
  }, [expansions]);
  const { data, error, pending } = useQueries({
    queries: requests.map((item) =>
      graphQuery(
        "/assets/{id}/graph",
        {
          id: item.card,
          direction: item.direction,
          depth: item.all ? UNLIMITED_DEPTH : 1,
          limit: limitOf(item),
          fields: true,
          as_of,
          jobs,
        },
        period,
      ),
    ),
    combine: combineQueries,
  });

  // Keep showing the last complete graph while any request is loading.
  const last = useRef<LoadedExpansion[]>([]);
  const loaded = useMemo(() => {
    if (!pending)
      last.current = requests.flatMap((item, index) => (data[index] ? [{ ...item, graph: data[index] }] : []));
    return last.current;
  }, [requests, data, pending]);

  const built = useMemo(() => {
    const kept = stillAttached(loaded, root, paths);
    const graphs = [...kept.map((item) => item.graph), ...paths];
    const visibleGraph = indexGraphs(graphs);
    const versions = graphs[0]?.versions?.map((_, index) =>
      indexGraphs(graphs.flatMap((graph) => graph.versions?.[index] ?? [])),
    ) ?? [visibleGraph];
    const graph = {
      assets: [...visibleGraph.assets.values()],
      connections: [...visibleGraph.connections.values()],
      truncated: false,
    };
    const sides = {
      upstream: sideStates(visibleGraph, versions, kept, opened, "upstream"),
      downstream: sideStates(visibleGraph, versions, kept, opened, "downstream"),
    };
    const truncated = kept.filter((item) => item.graph.truncated);
    const permanentAssets = indexGraphs(stillAttached(loaded, root, []).map((item) => item.graph)).assets;
    return { visibleGraph, permanentAssets, subgraphs: [{ id: "lineage", graph }], sides, truncated };
  }, [loaded, root, paths, opened]);
  return { ...built, error, pending };
}
