import { useState } from "react";
import { useRead } from "../api/queries";
import type { Asset, Match } from "../api/types";
import { matchOptions, useMatches, wordsOf } from "../assets/matches";
import { shortName } from "../assets/names";
import { Combobox } from "../ui/Combobox";
import type { Drawn } from "./model";

const MOST = 20;

/** The drawn assets that match by name or by field. `known` adds the fields that no drawn connection names. */
function onScreen(drawn: Drawn, text: string, known: Match[]): Match[] {
  const words = wordsOf(text);
  if (!words.length) return [];
  const holdsAll = (name: string) => words.every((word) => name.toLowerCase().includes(word));
  const listed = new Map(known.map((match) => [match.id, match.matching_fields]));
  const rank = (asset: Asset) => (holdsAll(shortName(asset)) ? shortName(asset).length : 1e6);
  return [...drawn.assets.values()]
    .map((asset) => {
      const names = new Set([...(drawn.named.get(asset.id)?.values() ?? []), ...(listed.get(asset.id) ?? [])]);
      const fits = (name: string) => holdsAll(name) || (!holdsAll(asset.name) && holdsAll(`${asset.name}.${name}`));
      return { ...asset, matching_fields: [...names].filter(fits) };
    })
    .filter((asset) => asset.matching_fields.length || holdsAll(asset.name))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST);
}

interface Props {
  drawn: Drawn;
  /** With a datastore, the search also offers those of its assets that are not drawn. */
  datastore?: string;
  onPick: (asset: Asset, field?: string) => void;
}

export function CanvasSearch({ drawn, datastore, onPick }: Props) {
  const [text, setText] = useState("");
  const found = useMatches(text, { datastore, limit: 300 });
  const hubs = useRead("/assets", { datastore, sort: "links", limit: 8 }, { enabled: datastore !== undefined });
  const undrawn = datastore ? found.matches.filter((asset) => !drawn.assets.has(asset.id)).slice(0, MOST) : [];
  const section = (title: string, matches: Match[]) => ({ title, options: matchOptions(matches, text, onPick) });
  const sections = text.trim()
    ? [section("On screen", onScreen(drawn, text, found.matches)), section("More in this datastore", undrawn)]
    : [section("Most links", hubs.data?.items ?? [])];
  return (
    <Combobox
      label="Find a table or field"
      text={text}
      onText={setText}
      sections={sections}
      busy={found.state.busy}
      error={found.state.error ?? hubs.error}
    />
  );
}
