// Turns asset search results into options for a Combobox.
import type { Params } from "../api/client";
import { useRead } from "../api/queries";
import type { Asset, Match } from "../api/types";
import type { Option } from "../ui/Combobox";
import { useDebounced } from "../ui/debounce";
import { AssetName } from "./AssetName";
import { datastoreOrNamespace } from "./names";

const MAX_FIELDS_PER_ASSET = 3;
const NONE: Match[] = [];

export const wordsOf = (text: string) => text.toLowerCase().split(/\s+/).filter(Boolean);

export const hasWords = (name: string, text: string) =>
  wordsOf(text).every((word) => name.toLowerCase().includes(word));

export function useMatches(text: string, params: Params<"/assets">) {
  const q = useDebounced(text.trim());
  const query = useRead("/assets", { ...params, q }, { enabled: q !== "", live: false });
  // Hide the results for earlier search text, so that Enter cannot select one of them.
  const current = q === text.trim();
  return {
    matches: (current && query.data?.items) || NONE,
    state: { busy: !current || query.isFetching, error: query.error },
  };
}

type OnPick = (asset: Asset, field?: string) => void;

export const assetOption = (asset: Asset, field: string | undefined, pick: OnPick): Option => ({
  key: `${asset.id} ${field ?? ""}`,
  pick: () => pick(asset, field),
  content: (
    <>
      <AssetName asset={asset} field={field} />
      <span className="place">{datastoreOrNamespace(asset)}</span>
    </>
  ),
});

export function matchOptions(matches: Match[], text: string, pick: OnPick): Option[] {
  const words = wordsOf(text);
  return matches.flatMap((asset) => {
    const fields = asset.matching_fields ?? [];
    const byName = !fields.length || words.every((word) => asset.name.toLowerCase().includes(word));
    const own = byName ? fields.filter((field) => words.every((word) => field.toLowerCase().includes(word))) : fields;
    return [...(byName ? [undefined] : []), ...own.slice(0, MAX_FIELDS_PER_ASSET)].map((field) =>
      assetOption(asset, field, pick),
    );
  });
}
