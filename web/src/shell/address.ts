// Every view has an address. These build them, and keep a view's state in its query string.
import { useMemo } from "react";
import { navigate, useSearch } from "wouter/use-browser-location";

type Changes = Record<string, string | null | undefined>;

function changed(search: string, changes: Changes): string {
  const query = new URLSearchParams(search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return query.size ? `?${query}` : "";
}

export const address = (parts: string[], query: Changes = {}) =>
  `/${parts.filter(Boolean).map(encodeURIComponent).join("/")}${changed("", query)}`;

export const assetAddress = (id: string, query: Changes = {}, tab = "") => address(["assets", id, tab], query);
export const datastoreAddress = (name: string, ...view: string[]) => address(["datastores", name, ...view]);
export const runAddress = (id: string) => address(["runs", id]);

/** The present address, with some of its query changed. */
export const addressWith = (changes: Changes) => location.pathname + changed(location.search, changes);

/** Changes the view in place, so that Back leaves the view rather than undoing each click. */
export function setQuery(changes: Changes) {
  navigate(addressWith(changes), { replace: true, state: history.state });
}

export function useQueryString(): Partial<Record<string, string>> {
  const search = useSearch();
  return useMemo(() => Object.fromEntries(new URLSearchParams(search)), [search]);
}
