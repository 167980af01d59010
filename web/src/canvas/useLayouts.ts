// Layout runs in a worker, so that the page stays responsive however large the graph.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import type { Layout, Plan } from "./layout";

let idle: Worker | undefined;

export function inWorker(plans: Plan[], signal: AbortSignal): Promise<Layout[]> {
  const worker = idle ?? new Worker(new URL("./layout.worker.ts", import.meta.url), { type: "module" });
  idle = undefined;
  return new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    signal.onabort = () => worker.terminate();
    worker.onerror = () => reject(new Error("The script that lays out the graph did not load."));
    port1.onmessage = ({ data }) => {
      if (signal.aborted) return; // the answer was already on its way, and its worker is gone
      signal.onabort = null;
      idle?.terminate();
      idle = worker;
      if (data.error) reject(new Error(`The graph could not be laid out: ${data.error}`));
      else resolve(data.layouts);
    };
    worker.postMessage(plans, [port2]);
  });
}

/** The layout of each plan, by its name. The last ones stay until the next are ready, which `current` tells. */
export function useLayouts(plans: Map<string, Plan>) {
  const signature = useMemo(() => JSON.stringify([...plans]), [plans]);
  const query = useQuery({
    queryKey: ["layout", signature],
    queryKeyHashFn: () => signature,
    async queryFn({ signal }) {
      const layouts = await inWorker([...plans.values()], signal);
      return new Map([...plans.keys()].map((name, at) => [name, layouts[at] as Layout]));
    },
    staleTime: Number.POSITIVE_INFINITY,
    gcTime: 60_000,
    placeholderData: keepPreviousData,
  });
  return { layouts: query.data, current: query.isSuccess && !query.isPlaceholderData, error: query.error };
}
