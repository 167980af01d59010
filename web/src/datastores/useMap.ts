import { useRead } from "../api/queries";
import { useAsOf } from "../ui/AsOf";

/** How many datastores away a map extends. The lists behind its counts must be read with the same depth. */
export const MAP_DEPTH = 100;
const MAX_PARTNERS = 1000;

/** Loads a datastore's direct partners first, which is fast, and then the indirect ones too. */
export function useMap(name: string, enabled = true) {
  const params = { name, limit: MAX_PARTNERS, as_of: useAsOf() };
  const direct = useRead("/datastores/{name}/map", params, { enabled });
  const chains = useRead(
    "/datastores/{name}/map",
    { ...params, depth: MAP_DEPTH },
    { enabled: enabled && direct.isSuccess, keepPrevious: true },
  );
  return {
    map: chains.data ?? direct.data,
    /** Whether the map has its indirect partners. */
    isWhole: chains.data !== undefined,
    /** Whether it is still the map of the date that was chosen before. */
    isOutdated: chains.isPlaceholderData,
    error: direct.error ?? chains.error,
  };
}
