import { queryOptions } from "@tanstack/react-query";
import { ApiError, type Params, read } from "../api/client";
import { apiQueryOptions } from "../api/queries";
import { EMPTY_GRAPH } from "../lineage/model";
import { type MergedGraph, mergeGraphs } from "./mergeGraphs";
import type { Period } from "./period";

type GraphRoute = "/assets/{id}/graph" | "/datastores/{name}/between/{other}";

/** Reads a graph. If dates are compared, it reads the graph at both and joins them. */
export function graphQuery<P extends GraphRoute>(route: P, params: Params<P>, period: Period | undefined) {
  const { queryKey } = apiQueryOptions(route, params);
  return queryOptions<MergedGraph>({
    queryKey: period ? [...queryKey, period.other] : [...queryKey],
    async queryFn({ signal }) {
      const readAt = (dated: Params<P>) => read(route, dated, signal) as Promise<MergedGraph>;
      if (!period) return readAt(params);
      const answers = await Promise.allSettled([readAt(params), readAt({ ...params, as_of: period.other })]);
      // A field or a namespace may have existed at only one of the dates.
      const existsAtOne = answers.some((answer) => answer.status === "fulfilled");
      const [own = EMPTY_GRAPH, other = EMPTY_GRAPH] = answers.map((answer) => {
        if (answer.status === "fulfilled") return answer.value;
        if (existsAtOne && answer.reason instanceof ApiError && answer.reason.status === 404) return undefined;
        throw answer.reason;
      });
      return mergeGraphs(own, other);
    },
  });
}
