import { setQuery, useQueryString } from "../shell/address";

interface Props {
  label: string;
  /** The query parameter that holds the choice. */
  name: string;
  /** What choosing nothing is called. */
  any: string;
  options: (string | [value: string, label: string])[];
}

/** A filter whose value lives in the address. */
export function Select({ label, name, any, options }: Props) {
  const value = useQueryString()[name] ?? "";
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (value && !pairs.some(([one]) => one === value)) pairs.push([value, value]);
  return (
    <select aria-label={label} value={value} onChange={(event) => setQuery({ [name]: event.target.value })}>
      <option value="">{any}</option>
      {pairs.map(([one, text]) => (
        <option key={one} value={one}>
          {text}
        </option>
      ))}
    </select>
  );
}
