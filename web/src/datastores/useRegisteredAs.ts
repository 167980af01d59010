import { usePages, useRead } from "../api/queries";
import { DIRECTIONS } from "../api/types";
import type { VisibleGraph } from "../lineage/model";
import { useMap } from "./useMap";

interface Input {
  /** The datastore whose lineage with `namespace` is drawn. */
  name: string;
  namespace: string;
  /** What is drawn, or undefined while that is loading or if the other end is a datastore. */
  visibleGraph: VisibleGraph | undefined;
  selected: string | undefined;
}

/**
 * Finds out where a namespace's assets have gone, once they have left the drawing because they were registered.
 *
 * `candidates` are the datastore's partners that have the namespace. `successor` is set if it is clear which one to show.
 */
export function useRegisteredAs({ name, namespace, visibleGraph, selected }: Input) {
  const isEmpty = visibleGraph?.assets.size === 0;
  const hasLeft = Boolean(visibleGraph && selected && !visibleGraph.assets.has(selected));
  const left = useRead("/assets/{id}", { id: selected ?? "" }, { enabled: hasLeft }).data;
  const datastores = usePages("/datastores", { limit: 1000 }, { enabled: isEmpty || hasLeft, holdRows: false }).data;
  const outside = useRead("/assets", { namespace, external: true, limit: 1 }, { enabled: isEmpty }).data;
  const { map } = useMap(name, isEmpty || hasLeft);
  const partners = new Set(DIRECTIONS.flatMap((side) => map?.[side] ?? []).map((card) => card.datastore));
  const candidates = (datastores ?? [])
    .filter((datastore) => datastore.namespaces.includes(namespace) && partners.has(datastore.name))
    .map((datastore) => datastore.name);
  const isAllRegistered = isEmpty && outside?.items.length === 0;
  const successor =
    candidates.find((candidate) => hasLeft && candidate === left?.datastore) ??
    (isAllRegistered && candidates.length === 1 ? candidates[0] : undefined);
  return { candidates: isEmpty ? candidates : [], successor };
}
