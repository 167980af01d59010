import { ArrowUp } from "lucide-react";
import type { ReactNode } from "react";
import { isNotFound, isUnreachable } from "../api/client";
import type { Pages, Waiting } from "../api/queries";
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
  // What has been removed since it was loaded is no longer shown, and cannot be edited.
  const data = isNotFound(query.error) ? undefined : query.data;
  return (
    <>
      {query.error && !isOnlyOffline && <QueryError error={query.error} retry={query.refetch} />}
      {data === undefined ? !query.error && <Loading /> : children(data)}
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

/** Shows rows, and offers the changes that would move them. The offer floats, so that it moves nothing itself. */
function HeldRows({ waiting, children }: { waiting: Waiting | undefined; children: ReactNode }) {
  return (
    <div className="live-list">
      {waiting && (
        <div className="waiting-rows">
          <button type="button" className="button primary" onClick={waiting.show}>
            <ArrowUp />{" "}
            {waiting.newRows ? `Show ${number(waiting.newRows)}${waiting.mayBeMore ? "+" : ""} new` : "Update the list"}
          </button>
        </div>
      )}
      {children}
    </div>
  );
}

/** Renders the answer of `useHeldAnswer`. */
export function LoadedReport<T>(props: {
  query: Query<T> & { waiting: Waiting | undefined };
  children: (data: T) => ReactNode;
}) {
  const { query, children } = props;
  return <Loaded query={query}>{(data) => <HeldRows waiting={query.waiting}>{children(data)}</HeldRows>}</Loaded>;
}

export function LoadedList<T>({ pages, empty, firstPageOnly, children }: ListProps<T>) {
  return (
    <>
      <Loaded query={pages}>
        {(items) => (items.length ? <HeldRows waiting={pages.waiting}>{children(items)}</HeldRows> : empty)}
      </Loaded>
      {pages.more && !firstPageOnly && (
        <button type="button" className="button more" disabled={pages.loadingMore} onClick={pages.more}>
          Show more
        </button>
      )}
    </>
  );
}
