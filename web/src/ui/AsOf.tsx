import { setQuery, useQueryString } from "../shell/address";
import { classes } from "./words";

const DAY = /^\d{4}-\d\d-\d\d$/;

/** The moment that the address asks about. A day means its end, in UTC. */
export function useAsOf(): string | undefined {
  const given = useQueryString().as_of;
  return given && DAY.test(given) ? `${given}T23:59:59.999Z` : given;
}

export function AsOf() {
  const day = useQueryString().as_of?.slice(0, 10) ?? "";
  return (
    <label className={classes("as-of", day && "set")} title="Show the graph as it was at the end of a day, in UTC">
      As of
      <input type="date" max="9999-12-31" value={day} onChange={(event) => setQuery({ as_of: event.target.value })} />
    </label>
  );
}
