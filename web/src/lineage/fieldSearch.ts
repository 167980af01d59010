// Finds the drawn assets and fields that match what the user typed.
import type { Asset } from "../api/types";

export interface Found {
  asset: Asset;
  field?: string;
}

/** Ranks a name: 0 if the text is all of it or its last parts, 1 if it holds each word, and undefined otherwise. */
function fit(name: string, text: string, words: string[]): number | undefined {
  const lower = name.toLowerCase();
  if (lower === text || lower.endsWith(`.${text}`) || lower.endsWith(`/${text}`)) return 0;
  return words.every((word) => lower.includes(word)) ? 1 : undefined;
}

/**
 * Returns the matches, best first. An exact name beats a partial one, and then a table beats a field.
 *
 * A field matches by its own name, or as `table.field` or `table field`. It does not match by its table's name alone.
 */
export function findDrawn(
  assets: Iterable<Asset>,
  fieldsOf: (asset: string) => Iterable<string>,
  typed: string,
): Found[] {
  const text = typed.trim().toLowerCase();
  const words = text.split(/\s+/).filter(Boolean);
  const ranked: (Found & { rank: number })[] = [];
  for (const asset of words.length ? assets : []) {
    const own = fit(asset.name, text, words);
    if (own !== undefined) ranked.push({ asset, rank: 2 * own });
    for (const field of fieldsOf(asset.id)) {
      const rank = fit(own === undefined ? `${asset.name}.${field}` : field, text, words);
      if (rank !== undefined) ranked.push({ asset, field, rank: 2 * rank + 1 });
    }
  }
  const length = ({ asset, field }: Found) => (field ?? asset.name).length;
  return ranked.sort((a, b) => a.rank - b.rank || length(a) - length(b));
}
