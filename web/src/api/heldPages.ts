// Keeps a list still while it is refreshed. Its rows get their new values in place, and all other changes wait.

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

export interface HeldPages<Item> {
  shown: Page<Item>[];
  /** The list as it is now, if it has other rows than those shown or has them in another order. */
  waiting?: { pages: Page<Item>[]; newRows: number; mayBeMore: boolean };
}

/** Gives each row a distinct key, by numbering the rows that share one. */
function keyed<Item>(pages: Page<Item>[], keyOf: (item: Item) => string): Map<string, Item> {
  const seen = new Map<string, number>();
  return new Map(
    pages
      .flatMap((page) => page.items)
      .map((item) => {
        const key = keyOf(item);
        return [`${seen.set(key, (seen.get(key) ?? 0) + 1).get(key)} ${key}`, item];
      }),
  );
}

export function hold<Item>(shown: Page<Item>[], latest: Page<Item>[], keyOf: (item: Item) => string): HeldPages<Item> {
  const [before, after] = [keyed(shown, keyOf), keyed(latest, keyOf)];
  const order = [...after.keys()];
  // Nothing moves if rows are only added at the end, and nothing is left to read if they have all gone.
  if (!after.size || [...before.keys()].every((key, index) => key === order[index])) return { shown: latest };
  const rows = [...before].map(([key, item]) => after.get(key) ?? item);
  // In a list that goes on, the unknown rows after the last known one have only moved up from the next page.
  const goesOn = Boolean(shown.at(-1)?.next);
  const lastKnown = order.findLastIndex((key) => before.has(key));
  const candidates = goesOn && lastKnown >= 0 ? order.slice(0, lastKnown) : order;
  return {
    shown: shown.map(({ items, next }, index) => ({ ...latest[index], items: rows.splice(0, items.length), next })),
    waiting: {
      pages: latest,
      newRows: candidates.filter((key) => !before.has(key)).length,
      mayBeMore: lastKnown < 0 && Boolean(latest.at(-1)?.next),
    },
  };
}
