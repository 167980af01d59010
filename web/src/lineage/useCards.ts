// Loads the data for each card: its badges, and its fields if it is expanded or highlighted.
import { useQueries } from "@tanstack/react-query";
import { useMemo, useRef } from "react";
import { apiQueryOptions, combineQueries } from "../api/queries";
import type { Asset, Badges } from "../api/types";
import { type DistinctName, distinctNames } from "../assets/names";
import { type Comparison, dateOf } from "../comparison/differences";
import { useAsOf } from "../ui/AsOf";
import type { CardData } from "./AssetCard";
import type { GraphHighlight } from "./highlight";
import { type Focus, idBatches, type OpenCards, type VisibleGraph } from "./model";
import { rowsOf } from "./rows";

function useBadges(visibleGraph: VisibleGraph, as_of: string | undefined) {
  const { data, error } = useQueries({
    queries: idBatches(visibleGraph).map((assets) => apiQueryOptions("/badges", { assets, as_of })),
    combine: combineQueries,
  });
  // Keep this date's badges that are already loaded, so that they do not disappear while those for a larger graph load.
  const known = useRef({ as_of, badges: new Map<string, Badges>() });
  const badges = useMemo(() => {
    const loaded = data.flatMap((page) => page?.items ?? []).map((item) => [item.asset, item] as const);
    const kept = known.current.as_of === as_of ? known.current.badges : [];
    known.current = { as_of, badges: new Map([...kept, ...loaded]) };
    return known.current.badges;
  }, [data, as_of]);
  return { badges, error };
}

export interface CardOptions {
  isHome: (asset: Asset) => boolean;
  sideState?: (asset: Asset) => CardData["sideState"];
  /** Returns a datastore or namespace, and the asset's fields (in lower case) that are linked to it. */
  linked?: (asset: Asset) => { to: string; fields: ReadonlySet<string> };
}

interface CardInput {
  visibleGraph: VisibleGraph;
  openCards: OpenCards;
  highlight: GraphHighlight | undefined;
  comparison: Comparison | undefined;
  focus: Focus;
  cardOptions: CardOptions;
  readOnly: boolean;
}

export function useCards({ visibleGraph, openCards, highlight, comparison, focus, cardOptions, readOnly }: CardInput) {
  const asOf = useAsOf();
  const { badges, error } = useBadges(visibleGraph, asOf);
  const names = useMemo(() => distinctNames(visibleGraph.assets.values()), [visibleGraph]);
  const wanted = useMemo(
    () => [...openCards.keys()].filter((id) => visibleGraph.assets.has(id)),
    [openCards, visibleGraph],
  );
  const details = useQueries({
    queries: wanted.map((id) =>
      apiQueryOptions("/assets/{id}", { id, as_of: dateOf(comparison?.assets.get(id)?.change, comparison, asOf) }),
    ),
    combine: combineQueries,
  });

  const [pickedCard, pickedField] = focus.field ? [focus.card, focus.field] : [];
  const cards = useMemo(() => {
    const listed = new Map(
      wanted.map((id, index) => [id, details.data[index]?.fields ?? (details.pending ? undefined : [])]),
    );
    const entries = [...visibleGraph.assets].map(([id, asset]): [string, CardData] => {
      const fieldNames = visibleGraph.fieldNames.get(id) ?? new Map();
      const linked = cardOptions.linked?.(asset);
      const [open, difference] = [openCards.get(id), comparison?.assets.get(id)];
      const removedFields = difference?.fields.filter((field) => field.change === "removed").length ?? 0;
      const data = {
        asset,
        distinctName: names.get(id) as DistinctName,
        badges: badges.get(id),
        change: difference?.change ?? undefined,
        fields: Math.max(badges.get(id)?.fields ?? 0, fieldNames.size - removedFields),
        rows: rowsOf({
          open,
          listed: listed.get(id),
          fieldNames,
          highlighted: highlight?.cards.get(id),
          differences: difference?.fields ?? [],
          linked: linked?.fields,
        }),
        open: Boolean(open),
        home: cardOptions.isHome(asset),
        picked: pickedCard === id ? pickedField : undefined,
        sideState: cardOptions.sideState?.(asset),
        linked: linked && { to: linked.to, count: linked.fields.size },
        readOnly,
      };
      return [id, data];
    });
    return new Map(entries);
  }, [
    visibleGraph,
    names,
    wanted,
    details,
    badges,
    openCards,
    highlight,
    comparison,
    pickedCard,
    pickedField,
    cardOptions,
    readOnly,
  ]);
  // The asset that the page is about may not have existed at a past time. Its card then has no fields.
  return { cards, error: error ?? (asOf ? null : details.error) };
}
