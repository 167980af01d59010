// Keeps every page current. One small request asks whether anything changed, and only then are answers read again.
import { type Query, useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { isNotFound, isUnauthorised, type Route, read } from "./client";
import { queryClient } from "./queries";
import { isRefreshDue, type Reading, type Revision } from "./refresh";

const POLL_MS = 2500;
const REVISION_KEY = ["revision"];

function isLive({ meta, queryKey }: Query): boolean {
  const asOf = (queryKey[2] as { as_of?: string }).as_of;
  return meta?.live !== false && !(asOf && Date.parse(asOf) < Date.now());
}

function refreshOutdated(readings: WeakMap<object, Reading>, latest: Revision) {
  for (const query of queryClient.getQueryCache().findAll({ queryKey: ["api"], fetchStatus: "idle" })) {
    const reading = readings.get(query);
    if (!reading) continue;
    const isCurrent = reading.revision?.data === latest.data;
    if (isCurrent) reading.streak = 0;
    if (!query.isActive()) {
      // It is not on screen, so it is read again only if the user returns to it.
      if (!isCurrent) query.invalidate();
    } else if (isLive(query) && isDue(query, reading, latest)) {
      reading.streak++;
      query.fetch().catch(() => undefined);
    }
  }
}

function isDue({ queryKey, state: { data, error } }: Query, reading: Reading, latest: Revision): boolean {
  // What does not exist may yet arrive. Any other failure to load stays until the user retries.
  if (data === undefined && !isNotFound(error) && !isUnauthorised(error)) return false;
  const known = error && !isNotFound(error) ? { ...reading, revision: undefined } : reading;
  return isRefreshDue(queryKey[1] as Route, known, latest, Date.now());
}

/** Polls the server while the tab is visible, and refreshes what is on screen. The app calls this once. */
export function useLiveUpdates() {
  useEffect(() => {
    const readings = new WeakMap<object, Reading>();
    return queryClient.getQueryCache().subscribe((event) => {
      if (event.type !== "updated") return;
      const { query, action } = event;
      const reading = readings.get(query);
      const revision = queryClient.getQueryData<Revision>(REVISION_KEY);
      if (query.queryKey[0] === REVISION_KEY[0]) {
        if (action.type === "success" && revision) refreshOutdated(readings, revision);
      } else if (action.type === "fetch")
        readings.set(query, { revision, startedAt: Date.now(), tookMs: 0, streak: reading?.streak ?? 0 });
      else if (reading && (action.type === "error" || (action.type === "success" && !action.manual)))
        reading.tookMs = Date.now() - reading.startedAt;
    });
  }, []);
  return useQuery({
    queryKey: REVISION_KEY,
    queryFn: ({ signal }) => read("/revision", {}, signal),
    refetchInterval: POLL_MS,
    refetchOnWindowFocus: "always",
  });
}
