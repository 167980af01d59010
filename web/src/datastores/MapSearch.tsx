import { useState } from "react";
import { type DatastoreMap, DIRECTIONS } from "../api/types";
import { hasWords, matchOptions, useMatches } from "../assets/matches";
import { datastoreOrNamespace } from "../assets/names";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { useAsOf } from "../ui/AsOf";
import { Combobox } from "../ui/Combobox";
import { openLineage } from "./LineageOverlay";
import { nodeId } from "./visibleMap";

const MAX_RESULTS = 20;

interface Props {
  name: string;
  map: DatastoreMap | undefined;
  onPick: (node: string) => void;
}

/** Finds a partner, even one that is folded away, or one of the datastore's own tables and fields. */
export function MapSearch({ name, map, onPick }: Props) {
  const [text, setText] = useState("");
  const search = useMatches(text, { datastore: name, as_of: useAsOf(), limit: MAX_RESULTS });
  const partners = DIRECTIONS.flatMap((side) =>
    (map?.[side] ?? []).map((card) => ({ side, card, title: datastoreOrNamespace(card) })),
  );
  const options = partners
    .filter(({ card, title }) => hasWords(`${title} ${card.namespace}`, text))
    .sort(
      (a, b) =>
        Number(hasWords(b.title, text)) - Number(hasWords(a.title, text)) ||
        (text ? a.title.length - b.title.length : 0),
    )
    .slice(0, MAX_RESULTS)
    .map(({ side, card, title }) => ({
      key: nodeId(side, card.id),
      pick: () => onPick(nodeId(side, card.id)),
      content: (
        <>
          <span className="asset-name">
            <PlatformLogo namespace={card.namespace} type={card.datastore ? "datastore" : "namespace"} />
            <strong>{title}</strong>
          </span>
          <span className="place">{side}</span>
        </>
      ),
    }));
  const own = matchOptions(search.matches, text, (asset, field) => openLineage(asset.id, { field }));
  return (
    <Combobox
      label="Find a system, table or field"
      text={text}
      onText={setText}
      sections={[
        { title: "On this map", options },
        { title: `In ${name}`, options: own },
      ]}
      {...search.state}
    />
  );
}
