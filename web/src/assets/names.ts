import type { Asset } from "../api/types";
import { groupBy } from "../ui/groupBy";

const DOTTED = /table$|view$|^(stage|stream|seed|snapshot|procedure|task|computed)$/;

/** Splits a name into its last part and everything before that. `qualifier + leaf` is exactly the name. */
export function nameParts({ name, type }: Pick<Asset, "name" | "type">): { qualifier: string; leaf: string } {
  // A dot is not a separator inside quotes, or in the name of a file, a topic or a report.
  const plain = name.replace(/"[^"]*"|`[^`]*`/g, (quoted) => "x".repeat(quoted.length)).replace(/[/.]+$/, "");
  const separator = plain.includes("/") ? plain.lastIndexOf("/") : DOTTED.test(type) ? plain.lastIndexOf(".") : -1;
  return { qualifier: name.slice(0, separator + 1), leaf: name.slice(separator + 1) };
}

export const shortName = (asset: Asset) => nameParts(asset).leaf;

/** Returns the name of the asset's datastore, or its namespace if it is not in one. */
export const datastoreOrNamespace = (asset: Pick<Asset, "datastore" | "namespace">) =>
  asset.datastore ?? asset.namespace;

export type Named = Pick<Asset, "id" | "name" | "type" | "namespace" | "datastore">;

/** What tells an asset apart from the others around it. */
export interface DistinctName {
  /** The fewest last parts of its name that no other asset has, followed by `where` in brackets. */
  short: string;
  /** Its datastore or namespace, if its whole name is not enough. */
  where: string | undefined;
}

const INVISIBLE = /[\p{Cf}\p{Cc}]|^\s+|\s+$|\s{2,}|[^\S ]/gu;

/** Returns a key that is equal for two texts that a reader could mistake for each other. */
const looks = (text: string) =>
  text
    .normalize("NFKC")
    .replace(/\s|\p{Cf}|\p{Cc}/gu, "")
    .toLowerCase();

/** Writes out the characters that a page would not show. */
const revealed = (text: string) =>
  text.replace(INVISIBLE, (run) =>
    [...run].map((one) => (one === " " ? "␣" : `\\u{${one.codePointAt(0)?.toString(16)}}`)).join(""),
  );

/** Returns the endings of a name that consist of whole parts, from its last part to all of it. */
function endings({ name, type }: Named): string[] {
  const found = [];
  for (let rest = name; rest; ) {
    rest = nameParts({ name: rest, type }).qualifier;
    found.push(name.slice(rest.length));
  }
  return found;
}

/**
 * Names each asset as briefly as it can without looking like another, by id.
 *
 * `shop.raw.orders` and `shop.landing.orders` become `raw.orders` and `landing.orders`. The same name in two datastores
 * becomes `orders (prod)` and `orders (staging)`.
 */
export function distinctNames(assets: Iterable<Named>): Map<string, DistinctName> {
  const byId = new Map([...assets].map((asset) => [asset.id, asset]));
  const candidates = [...byId.values()].flatMap((asset) => endings(asset).map((ending) => ({ asset, ending })));
  const sharing = groupBy(candidates, ({ ending }) => looks(ending));
  const names = new Map<string, DistinctName>();
  for (const asset of byId.values()) {
    const own = looks(asset.name);
    const rivals = (ending: string) => sharing.get(looks(ending)) ?? [];
    const namesakes = rivals(asset.name).filter((other) => other.asset !== asset && looks(other.asset.name) === own);
    const place = datastoreOrNamespace(asset);
    const where = namesakes.some((other) => datastoreOrNamespace(other.asset) !== place) ? place : undefined;
    // Namesakes share every ending, so a longer one would not help against them.
    const isEnough = (ending: string) => rivals(ending).length <= 1 + namesakes.length;
    const hasTwin = namesakes.some((other) => datastoreOrNamespace(other.asset) === place);
    const text = hasTwin ? revealed(asset.name) : (endings(asset).find(isEnough) ?? asset.name);
    names.set(asset.id, { short: where ? `${text} (${where})` : text, where });
  }
  return names;
}
