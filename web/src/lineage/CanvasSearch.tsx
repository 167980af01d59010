import { useQueries } from "@tanstack/react-query";
import { useState } from "react";
import { apiQueryOptions, combineQueries, useRead } from "../api/queries";
import type { Asset } from "../api/types";
import { assetOption, matchOptions, useMatches } from "../assets/matches";
import { useAsOf } from "../ui/AsOf";
import { Combobox } from "../ui/Combobox";
import { findDrawn } from "./fieldSearch";
import { fieldKey, idBatches, type VisibleGraph } from "./model";

const MAX_RESULTS = 30;

/** Returns a function that lists a drawn asset's fields. Those that no connection names load once they are wanted. */
function useFieldsOf(visibleGraph: VisibleGraph, isWanted: boolean) {
  const as_of = useAsOf();
  const { data, pending, error } = useQueries({
    queries: (isWanted ? idBatches(visibleGraph) : []).map((assets) =>
      apiQueryOptions("/badges", { assets, field_names: true, as_of }),
    ),
    combine: combineQueries,
  });
  const listed = new Map(data.flatMap((page) => page?.items ?? []).map((item) => [item.asset, item.field_names]));
  const fieldsOf = (asset: string) =>
    new Map([
      ...(visibleGraph.fieldNames.get(asset) ?? []),
      ...(listed.get(asset) ?? []).map((name) => [fieldKey(name), name] as const),
    ]).values();
  return { fieldsOf, pending, error };
}

interface Props {
  visibleGraph: VisibleGraph;
  /** If set, the search also offers the assets of this datastore that are not visible. */
  datastore?: string;
  onPick: (asset: Asset, field?: string) => void;
}

export function CanvasSearch({ visibleGraph, datastore, onPick }: Props) {
  const [text, setText] = useState("");
  const [as_of, isSearching] = [useAsOf(), text.trim() !== ""];
  const { fieldsOf, pending, error } = useFieldsOf(visibleGraph, isSearching);
  const search = useMatches(datastore ? text : "", { datastore, as_of, limit: 300 });
  const mostConnected = useRead(
    "/assets",
    { datastore, sort: "links", limit: 8, as_of },
    { enabled: datastore !== undefined, live: false },
  );
  const drawn = findDrawn(visibleGraph.assets.values(), fieldsOf, text).slice(0, MAX_RESULTS);
  const hidden = search.matches.filter((asset) => !visibleGraph.assets.has(asset.id)).slice(0, MAX_RESULTS);
  const sections = isSearching
    ? [
        { title: "On screen", options: drawn.map(({ asset, field }) => assetOption(asset, field, onPick)) },
        { title: "More in this datastore", options: matchOptions(hidden, text, onPick) },
      ]
    : [{ title: "Most links", options: matchOptions(mostConnected.data?.items ?? [], text, onPick) }];
  return (
    <Combobox
      label="Find a table or field"
      text={text}
      onText={setText}
      sections={sections}
      busy={pending || search.state.busy}
      error={error ?? search.state.error ?? mostConnected.error}
    />
  );
}
