// The lists behind the counts of coverage, each with its title and what it holds.
import { choiceParam, paramChange } from "../shell/params";
import { currentUrlWith } from "../shell/urls";

export const LISTS = {
  gaps: ["Gaps", "What is known to be unknown, and what would close it."],
  unowned: ["Unowned", "Containers that nobody is named as owning."],
  without_lineage: ["No lineage", "Containers with no connection at all."],
  without_field_lineage: ["No field lineage", "Containers whose incoming fields are unknown, or have a gap."],
  history_only: ["History only", "Containers that are written, but only query history says by what."],
  unmanaged: ["No writer", "Containers that feed others, but that nothing is known to write."],
  external: ["External", "Datasets in no datastore that touch a container. Register their systems to bring them in."],
  landing: ["Landing", "Containers in which a loader lands data. They need no field lineage."],
  with_lineage: ["With lineage", "Containers that have a connection in either direction."],
  with_field_lineage: ["With field lineage", "Containers that have incoming field lineage and no gap."],
  containers: ["All", "Every container that is counted."],
} as const;
export type List = keyof typeof LISTS;

export const LIST = choiceParam("list", Object.keys(LISTS) as [List, ...List[]]);

/** Returns the URL that opens a list and scrolls to it. */
export const listUrl = (list: List, filters: Record<string, string> = {}) =>
  `${currentUrlWith({ ...paramChange(LIST, list), cause: null, ...filters })}#list`;
