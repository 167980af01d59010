import { ArrowUp } from "lucide-react";
import type { ReactNode } from "react";
import { isUnreachable } from "../api/client";
import type { Pages } from "../api/queries";
import { QueryError } from "./ErrorMessages";
import { number } from "./format";

interface Query<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
}

export const Loading = () => (
  <p className="loading" role="status">
    Loading…
  </p>
);

/** Renders `children` when the query has data. Until then, shows a loading indicator or the error. */
export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => ReactNode }) {
  // The top bar says once that the server is out of reach, so that no message pushes the page's content down.
  const isOnlyOffline = query.data !== undefined && isUnreachable(query.error);
  return (
    <>
      {query.error && !isOnlyOffline && <QueryError error={query.error} retry={query.refetch} />}
      {query.data === undefined ? !query.error && <Loading /> : children(query.data)}
    </>
  );
}

interface ListProps<T> {
  pages: Pages<T>;
  empty: ReactNode;
  /** True for the start of a list that has its own page. */
  firstPageOnly?: boolean;
  children: (items: T[]) => ReactNode;
}

/** Offers the changes that would move a list's rows. It floats, so that it moves nothing itself. */
function WaitingRows({ waiting }: Pick<Pages<unknown>, "waiting">) {
  if (!waiting) return null;
  const { newRows, mayBeMore, show } = waiting;
  return (
    <div className="waiting-rows">
      <button type="button" className="button primary" onClick={show}>
        <ArrowUp /> {newRows ? `Show ${number(newRows)}${mayBeMore ? "+" : ""} new` : "Update the list"}
      </button>
    </div>
  );
}

export function LoadedList<T>({ pages, empty, firstPageOnly, children }: ListProps<T>) {
  return (
    <>
      <Loaded query={pages}>
        {(items) =>
          items.length ? (
            <div className="live-list">
              <WaitingRows waiting={pages.waiting} />
              {children(items)}
            </div>
          ) : (
            empty
          )
        }
      </Loaded>
      {pages.more && !firstPageOnly && (
        <button type="button" className="button more" disabled={pages.loadingMore} onClick={pages.more}>
          Show more
        </button>
      )}
    </>
  );
}
