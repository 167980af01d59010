// Builds the URL of each view, and moves between views. A view keeps all of its state in the query string.
import { useMemo } from "react";
import { navigate as navigateBrowser, useSearch } from "wouter/use-browser-location";
import { PATH_PREFIX, withoutPrefix } from "./pathPrefix";

type Changes = Record<string, string | null | undefined>;

function withChanges(search: string, changes: Changes): string {
  const query = new URLSearchParams(search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return query.size ? `?${query}` : "";
}

export const buildUrl = (parts: string[], query: Changes = {}) =>
  `/${parts.filter(Boolean).map(encodeURIComponent).join("/")}${withChanges("", query)}`;

export const assetUrl = (id: string, query: Changes = {}, tab = "") => buildUrl(["assets", id, tab], query);
export const datastoreUrl = (name: string, ...view: string[]) => buildUrl(["datastores", name, ...view]);
export const jobUrl = (id: string, query: Changes = {}, tab = "") => buildUrl(["jobs", id, tab], query);
export const runUrl = (id: string, query: Changes = {}) => buildUrl(["runs", id], query);

/** Returns the current URL with some query parameters changed. */
export const currentUrlWith = (changes: Changes) =>
  withoutPrefix(location.pathname) + withChanges(location.search, changes);

// The pages that can show the past. Add a page here once all of its requests pass `as_of`.
const DATED_PAGE =
  /^\/(assets|connections|search|jobs|runs|coverage|datastores\/[^/?]+(\/lineage|\/containers|\/between\/[^?]*)?(\?|$))/;

const pathOf = (url: string) => url.replace(/[?#].*/s, "");
export const isDatedPage = (url: string) => DATED_PAGE.test(url);

/** Adds `date` to the URL of a page that can show the past, unless it has a date of its own. */
export function withDate(url: string, date = new URLSearchParams(location.search).get("as_of")): string {
  const [, path = "", search = "", hash = ""] = /^([^?#]*)([^#]*)(.*)$/s.exec(url) ?? [];
  if (!date || !isDatedPage(path) || new URLSearchParams(search).has("as_of")) return url;
  return path + withChanges(search, { as_of: date }) + hash;
}

function replaceUrl(url: string) {
  navigateBrowser(PATH_PREFIX + url, { replace: true, state: history.state });
}

/** Goes to one of the app's URLs, with the chosen date. Every link does the same. */
export function navigate(url: string, { replace = false } = {}) {
  if (replace) return replaceUrl(withDate(url));
  // A page scrolls inside its own element, whose position the browser does not restore on Back.
  history.replaceState({ ...history.state, scrollTop: document.querySelector(".scroller")?.scrollTop }, "");
  navigateBrowser(PATH_PREFIX + withDate(url), { state: { from: withoutPrefix(location.pathname) } });
}

/** Leaves a view for the one at `url`. If the user came from there, this is Back, which finds it as they left it. */
export function returnTo(url: string) {
  if (history.state?.from === pathOf(url)) history.back();
  else replaceUrl(pathOf(url) === withoutPrefix(location.pathname) ? url : withDate(url));
}

/** Updates the query string without adding a history entry, so that Back leaves the view instead of undoing a click. */
export const setQuery = (changes: Changes) => replaceUrl(currentUrlWith(changes));

export function useQueryString(): Partial<Record<string, string>> {
  const search = useSearch();
  return useMemo(() => Object.fromEntries(new URLSearchParams(search)), [search]);
}
