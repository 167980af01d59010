// The filters of an impact's table. They are applied here so that typing costs the server nothing. An export has the
// server apply the same parameters.
import type { Affected } from "../api/types";
import { choiceParam } from "../shell/params";
import { hasWords } from "./matches";

export const SUBSET = choiceParam("only", ["", "tier_1", "direct"]);
export type Subset = ReturnType<typeof SUBSET.parse>;

export const SUBSET_NAMES = { "": "Assets affected", tier_1: "Of tier 1", direct: "Read it directly" };

export const isInSubset = ({ asset, direct }: Affected, subset: Subset) =>
  ({ "": true, tier_1: asset.tier === 1, direct })[subset];

export const matchesText = ({ asset }: Affected, text: string) =>
  hasWords([asset.name, ...asset.owners].join(" "), text);
