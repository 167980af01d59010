import { setQuery, useQueryString } from "../shell/address";

/** A text box whose value lives in the address, as `q`. */
export function TextFilter({ label }: { label: string }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={useQueryString().q ?? ""}
      onChange={(event) => setQuery({ q: event.target.value })}
    />
  );
}
