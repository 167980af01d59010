// React Query hooks for reading the API.
import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  queryOptions,
  type UseQueryResult,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { useMemo } from "react";
import { type ApiResponse, isUnauthorised, type Params, type Route, read } from "./client";
import { type HeldPages, hold, type Page } from "./heldPages";

export const queryClient: QueryClient = new QueryClient({
  // Do not retry automatically: show the error at once, and let the user retry.
  defaultOptions: {
    queries: { staleTime: 30_000, retry: false, refetchOnWindowFocus: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, query) {
      if (query.queryKey[1] !== "/status") recheckAccess(error);
    },
  }),
  mutationCache: new MutationCache({ onError: recheckAccess }),
});

/** After a 401, the key or the session may have ended. Refetches /status, which decides whether to ask for another. */
function recheckAccess(error: Error) {
  if (isUnauthorised(error) && !isUnauthorised(queryClient.getQueryState(["api", "/status", {}])?.error))
    queryClient.invalidateQueries({ queryKey: ["api", "/status"] });
}

interface Options {
  enabled?: boolean;
  /** Keep showing the previous response while the next one loads. */
  keepPrevious?: boolean;
  /** False for an answer that must not follow the server's changes, such as the options of a search box. */
  live?: boolean;
}

export function apiQueryOptions<P extends Route>(route: P, params: Params<P>) {
  return queryOptions<ApiResponse<P>>({
    queryKey: ["api", route, params],
    queryFn: ({ signal }) => read(route, params, signal),
  });
}

export function useRead<P extends Route>(route: P, params: Params<P>, { enabled, keepPrevious, live }: Options = {}) {
  return useQuery({
    ...apiQueryOptions(route, params),
    enabled,
    meta: { live },
    placeholderData: keepPrevious ? (keepPreviousData as never) : undefined,
  });
}

// The list of connections is the only one whose rows have another name than `items`.
type ItemOf<P extends Route> =
  ApiResponse<P> extends { items: (infer Item)[] } | { connections: (infer Item)[] } ? Item : never;

interface ListOptions<Item> extends Options {
  /** Identifies a row across refreshes. The default is its `id`, or else its `name`, or else all of its content. */
  keyOf?: (item: Item) => string;
  /** False for a drawing or a chart, which takes in new items at once. */
  holdRows?: boolean;
}

/** The changes that would move rows, which wait until the user asks for them. */
export interface Waiting {
  newRows: number;
  mayBeMore: boolean;
  show: () => void;
}

export interface Pages<Item, Page = unknown> {
  data: Item[] | undefined;
  first: Page | undefined;
  all: Page[];
  error: Error | null;
  refetch: () => unknown;
  /** Loads the next page, if there is one. */
  more: (() => unknown) | undefined;
  loadingMore: boolean;
  waiting: Waiting | undefined;
}

function defaultKey(item: unknown): string {
  const { id, name } = item as { id?: string; name?: unknown };
  return id ?? JSON.stringify(name ?? item);
}

/** Reads a list page by page. A refresh never moves its rows, unless it follows the user's own edit. */
export function usePages<P extends Route>(
  route: P,
  params: Params<P>,
  { enabled, keepPrevious, live, keyOf = defaultKey, holdRows = true }: ListOptions<ItemOf<P>> = {},
): Pages<ItemOf<P>, ApiResponse<P>> {
  type List = HeldPages<ItemOf<P>>;
  const queryKey = ["api", route, params, "pages"];
  async function readPage(cursor: string | null | undefined, signal?: AbortSignal) {
    const page = (await read(route, { ...params, cursor: cursor ?? undefined }, signal)) as { connections?: unknown };
    return { items: page.connections, ...page } as Page<ItemOf<P>>;
  }
  const shownNow = () => queryClient.getQueryData<List>(queryKey)?.shown ?? [];
  const query = useQuery<List>({
    queryKey,
    async queryFn({ signal }) {
      const mayMove = !holdRows || queryClient.getQueryState(queryKey)?.isInvalidated;
      const latest = [await readPage(undefined, signal)];
      while (latest.length < shownNow().length && latest.at(-1)?.next)
        latest.push(await readPage(latest.at(-1)?.next, signal));
      return mayMove ? { shown: latest } : hold(shownNow(), latest, keyOf);
    },
    enabled,
    meta: { live },
    placeholderData: keepPrevious ? keepPreviousData : undefined,
  });
  const more = useMutation({
    async mutationFn({ key, cursor }: { key: unknown[]; cursor: string }) {
      const page = await readPage(cursor);
      const append = (list?: List) =>
        list?.shown.at(-1)?.next === cursor ? { ...list, shown: [...list.shown, page] } : list;
      queryClient.setQueryData(key, append);
    },
  });
  const { shown, waiting } = query.data ?? {};
  const cursor = query.isPlaceholderData ? undefined : shown?.at(-1)?.next;
  const loadMore = cursor ? () => more.mutate({ key: queryKey, cursor }) : undefined;
  const moreError = more.variables?.cursor === cursor ? more.error : null;
  const show = () => queryClient.setQueryData<List>(queryKey, (list) => list?.waiting && { shown: list.waiting.pages });
  return {
    data: useMemo(() => shown?.flatMap((page) => page.items), [shown]),
    first: shown?.[0] as ApiResponse<P> | undefined,
    all: (shown ?? []) as ApiResponse<P>[],
    error: query.error ?? moreError,
    refetch: (moreError && loadMore) || query.refetch,
    more: loadMore,
    loadingMore: more.isPending,
    waiting: waiting && !query.isPlaceholderData ? { ...waiting, show } : undefined,
  };
}

export const retryFailed = () =>
  queryClient.refetchQueries({ type: "active", predicate: (query) => query.state.status === "error" });

/** Merges the results of several queries, for the `combine` option of `useQueries`. */
export function combineQueries<T>(results: UseQueryResult<T>[]) {
  return {
    data: results.map((result) => result.data),
    error: results.find((result) => result.error)?.error ?? null,
    pending: results.some((result) => result.isPending),
  };
}
