import { EXTERNAL_ENTRY, type LegendEntry } from "../canvas/Legend";
import { CONNECTION_FLAGS } from "./sources";

const LINES = { confirmed: "Its evidence is live and complete", ...CONNECTION_FLAGS };

export const LEGEND_ENTRIES: LegendEntry[] = [
  ...Object.entries(LINES).map(([name, meaning]) => ({ name, meaning, sample: { edge: name } })),
  {
    name: "indirect",
    meaning: "On a field's path: it only filters or decides, is stale, or lacks field lineage",
    sample: { line: "fields indirect" },
  },
  EXTERNAL_ENTRY,
];
