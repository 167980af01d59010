import { type Pages, usePages } from "../api/queries";
import { useAsOf } from "../ui/AsOf";
import {
  type Entry,
  formulaEntries,
  incidentEntries,
  type Kind,
  mergeEntries,
  runEntries,
  schemaEntries,
} from "./entries";

/** Turns one list into entries. If it has more pages, the last entry says so, so that no gap passes for a quiet time. */
function entriesOf<Item>(of: Kind, pages: Pages<Item>, convert: (items: Item[]) => Entry[]) {
  const entries = convert(pages.data ?? []);
  const time = entries.at(-1)?.time;
  if (pages.more && time)
    entries.push({ kind: "more", key: of, time, of, load: pages.more, isLoading: pages.loadingMore });
  return { of, pages, entries };
}

/** Reads what happened to an asset, as one list. `field` narrows the changes, and `only` keeps one kind of entry. */
export function useTimeline(id: string, field: string | undefined, only: Kind | undefined) {
  const as_of = useAsOf();
  const wants = (kind: Kind) => ({ enabled: !only || only === kind });
  const schema = usePages("/assets/{id}/schema-changes", { id, as_of, limit: 200 }, wants("schema"));
  const formulas = usePages("/assets/{id}/formula-changes", { id, field, as_of, limit: 50 }, wants("formula"));
  const runs = usePages("/assets/{id}/writes", { id, as_of, limit: 100 }, wants("runs"));
  const incidents = usePages("/incidents", { asset: id, limit: 50 }, wants("incidents"));
  const lists = [
    entriesOf("schema", schema, schemaEntries),
    entriesOf("formula", formulas, formulaEntries),
    entriesOf("runs", runs, runEntries),
    entriesOf("incidents", incidents, incidentEntries),
  ].filter(({ of }) => wants(of).enabled);

  // The API has no filter by field for schema changes, and no date for incidents.
  const isOfField = (name: string) => !field || `${field}.`.toLowerCase().startsWith(`${name.toLowerCase()}.`);
  function narrowed(entry: Entry): Entry[] {
    if (entry.kind === "incidents") return as_of && Date.parse(entry.time) > Date.parse(as_of) ? [] : [entry];
    return entry.kind === "schema" ? schemaEntries(entry.changes.filter((change) => isOfField(change.field))) : [entry];
  }

  const failed = lists.find(({ pages }) => pages.error)?.pages;
  const waiting = lists.flatMap(({ pages }) => pages.waiting ?? []);
  const isLoaded = lists.every(({ pages }) => pages.data);
  const timeline: Pages<Entry> = {
    data: isLoaded ? mergeEntries(lists.flatMap(({ entries }) => entries.flatMap(narrowed))) : undefined,
    first: undefined,
    all: [],
    error: failed?.error ?? null,
    refetch: () => failed?.refetch(),
    more: undefined,
    loadingMore: false,
    waiting: waiting[0] && {
      newRows: waiting.reduce((sum, { newRows }) => sum + newRows, 0),
      mayBeMore: waiting.some(({ mayBeMore }) => mayBeMore),
      show() {
        for (const { show } of waiting) show();
      },
    },
  };
  return { timeline, lacksFormulas: wants("formula").enabled && formulas.first?.truncated && !formulas.more };
}
