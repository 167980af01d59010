import type { ReactNode } from "react";
import type { Pages } from "../api/queries";
import { Failure } from "./Failure";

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

/** Its children once there is an answer; until then that it is loading, or why it failed. */
export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => ReactNode }) {
  return (
    <>
      {query.error && <Failure error={query.error} retry={query.refetch} />}
      {query.data === undefined ? !query.error && <Loading /> : children(query.data)}
    </>
  );
}

interface ListProps<T> {
  pages: Pages<T>;
  empty: ReactNode;
  children: (items: T[]) => ReactNode;
}

export function LoadedList<T>({ pages, empty, children }: ListProps<T>) {
  return (
    <>
      <Loaded query={pages}>{(items) => (items.length ? children(items) : empty)}</Loaded>
      {pages.more && (
        <button type="button" className="button more" disabled={pages.loadingMore} onClick={pages.more}>
          Show more
        </button>
      )}
    </>
  );
}
