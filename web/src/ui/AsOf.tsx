import { useLocationProperty } from "wouter/use-browser-location";
import { setQuery, useQueryString } from "../shell/urls";
import { classes } from "./format";

const DAY = /^\d{4}-\d\d-\d\d$/;

/** Converts a date to the end of that day in UTC, and leaves a time as it is. */
export const endOfDay = (given: string | undefined) => (given && DAY.test(given) ? `${given}T23:59:59.999Z` : given);

const chosenDate = () => new URLSearchParams(location.search).get("as_of") ?? "";

/** Returns the URL's `as_of` parameter as a query, for a link that keeps the date. */
export const useChosenDate = () => ({ as_of: useLocationProperty(chosenDate) || undefined });

/** Returns the time in the URL's `as_of` parameter. A date means the end of that day in UTC. */
export const useAsOf = () => endOfDay(useChosenDate().as_of);

export function AsOf() {
  const day = useQueryString().as_of?.slice(0, 10) ?? "";
  return (
    <label className={classes("as-of", day && "set")} title="Show the graph as it was at the end of a day, in UTC">
      As of
      <input type="date" max="9999-12-31" value={day} onChange={(event) => setQuery({ as_of: event.target.value })} />
    </label>
  );
}
