// Gathers what each card shows: its badges, and its fields if it is open or lit.
import { useQueries } from "@tanstack/react-query";
import { useMemo, useRef } from "react";
import { reading, together } from "../api/queries";
import type { Asset, Badges } from "../api/types";
import type { CardData } from "./AssetCard";
import type { Light } from "./light";
import type { Drawn, Focus } from "./model";
import { rowsOf } from "./rows";

const IDS_A_REQUEST = 200;

function useBadges(drawn: Drawn) {
  const ids = [...drawn.assets.keys()];
  const requests = Array.from({ length: Math.ceil(ids.length / IDS_A_REQUEST) }, (_, at) =>
    reading("/badges", { assets: ids.slice(at * IDS_A_REQUEST, (at + 1) * IDS_A_REQUEST).join(",") }),
  );
  const { data, error } = useQueries({ queries: requests, combine: together });
  // Cards keep the badges that they had while those of a larger drawing load.
  const known = useRef(new Map<string, Badges>());
  const badges = useMemo(() => {
    const loaded = data.flatMap((page) => page?.items ?? []).map((one) => [one.asset, one] as const);
    known.current = new Map([...known.current, ...loaded]);
    return known.current;
  }, [data]);
  return { badges, error };
}

export interface Dressing {
  isHome: (asset: Asset) => boolean;
  beyond?: (asset: Asset) => CardData["beyond"];
  /** The place that a card's fields are counted as linked to, and those that are, in lower case. */
  linked?: (asset: Asset) => { to: string; fields: ReadonlySet<string> };
}

export function useCards(
  drawn: Drawn,
  opened: ReadonlyMap<string, "some" | "all">,
  light: Light | undefined,
  { card, field }: Focus,
  dressing: Dressing,
  readOnly: boolean,
) {
  const { badges, error } = useBadges(drawn);
  const wanted = useMemo(() => [...opened.keys()].filter((id) => drawn.assets.has(id)), [opened, drawn]);
  const details = useQueries({ queries: wanted.map((id) => reading("/assets/{id}", { id })), combine: together });

  const cards = useMemo(() => {
    const listed = new Map(wanted.map((id, at) => [id, details.data[at]?.fields]));
    const entries = [...drawn.assets].map(([id, asset]): [string, CardData] => {
      const named = drawn.named.get(id) ?? new Map();
      const linked = dressing.linked?.(asset);
      const open = opened.get(id);
      const data = {
        asset,
        badges: badges.get(id),
        fields: Math.max(badges.get(id)?.fields ?? 0, named.size),
        rows: rowsOf({ open, listed: listed.get(id), named, lit: light?.cards.get(id), linked: linked?.fields }),
        open: Boolean(open),
        home: dressing.isHome(asset),
        picked: card === id ? field : undefined,
        beyond: dressing.beyond?.(asset),
        linked: linked && { to: linked.to, count: linked.fields.size },
        readOnly,
      };
      return [id, data];
    });
    return new Map(entries);
  }, [drawn, wanted, details.data, badges, opened, light, card, field, dressing, readOnly]);
  return { cards, error: error ?? details.error };
}
