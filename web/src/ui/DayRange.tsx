import { setQuery, useQueryString } from "../shell/urls";
import { endOfDay } from "./AsOf";
import { startOfDay } from "./days";

/** Returns the period in the URL's `since` and `until`. A date means the whole of that day in UTC. */
export function useDayRange(defaultSince?: string) {
  const { since = defaultSince, until } = useQueryString();
  return { since: since?.length === 10 ? startOfDay(since) : since, until: endOfDay(until) };
}

/** Two date boxes that set the URL's `since` and `until`. */
export function DayRange({ title = "A whole day, in UTC", defaultSince }: { title?: string; defaultSince?: string }) {
  const period = useDayRange(defaultSince);
  return (["since", "until"] as const).map((name) => (
    <label key={name} className="as-of" title={title}>
      {name === "since" ? "From" : "To"}
      <input
        type="date"
        max="9999-12-31"
        value={period[name]?.slice(0, 10) ?? ""}
        onChange={(event) => setQuery({ [name]: event.target.value })}
      />
    </label>
  ));
}
