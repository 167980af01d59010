import type { Asset } from "../api/types";

const DOTTED = /table$|view$|^(stage|stream|seed|snapshot|procedure|task|computed)$/;

/** A name as its last part and all that comes before. Together they are the whole name, to the letter. */
export function nameParts({ name, type }: Pick<Asset, "name" | "type">): { qualifier: string; leaf: string } {
  // Dots in quotes part nothing, and nor do those in the name of a file, a topic or a report.
  const plain = name.replace(/"[^"]*"|`[^`]*`/g, (quoted) => "x".repeat(quoted.length)).replace(/[/.]+$/, "");
  const at = plain.includes("/") ? plain.lastIndexOf("/") : DOTTED.test(type) ? plain.lastIndexOf(".") : -1;
  return { qualifier: name.slice(0, at + 1), leaf: name.slice(at + 1) };
}

export const shortName = (asset: Asset) => nameParts(asset).leaf;

/** Where an asset is: its datastore, or else the namespace that its platform gives it. */
export const placeOf = (asset: Asset) => asset.datastore ?? asset.namespace;
