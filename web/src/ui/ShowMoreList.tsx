import { type ReactNode, useState } from "react";
import { number } from "./format";
import { usePrinting } from "./usePrinting";

/** Renders the start of a long list, with a button that shows more. All of it is printed. */
export function ShowMoreList<T>(props: { items: T[]; size?: number; children: (shown: T[]) => ReactNode }) {
  const { items, size = 100, children } = props;
  const [wanted, setShown] = useState(size);
  const shown = usePrinting() ? items.length : wanted;
  return (
    <>
      {children(items.slice(0, shown))}
      {items.length > shown && (
        <button type="button" className="button more" onClick={() => setShown(shown * 2)}>
          Show more
          <span className="muted">
            {number(shown)} of {number(items.length)}
          </span>
        </button>
      )}
    </>
  );
}
