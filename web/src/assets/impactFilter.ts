// The filters of an impact's table. The server applies them, both to the page and to its export.
import { choiceParam, useParam } from "../shell/params";
import { useQueryString } from "../shell/urls";
import { useDebounced } from "../ui/debounce";

const SUBSET = choiceParam("only", ["", "tier_1", "direct"]);
export type Subset = ReturnType<typeof SUBSET.parse>;

export const SUBSET_NAMES = { "": "Assets affected", tier_1: "Of tier 1", direct: "Read it directly" };

export const useSubset = () => useParam(SUBSET)[0] || undefined;

export const useImpactFilter = () => ({ q: useDebounced(useQueryString().q?.trim()), only: useSubset() });
