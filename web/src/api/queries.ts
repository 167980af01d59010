// Cached reads of the API, as hooks.
import {
  keepPreviousData,
  QueryCache,
  QueryClient,
  queryOptions,
  type UseQueryResult,
  useInfiniteQuery,
  useQuery,
} from "@tanstack/react-query";
import { useMemo } from "react";
import { type Answer, type Params, Problem, type Route, read } from "./client";

export const cache: QueryClient = new QueryClient({
  // Retrying is the reader's choice: a failure shows its reason at once.
  defaultOptions: {
    queries: { staleTime: 30_000, retry: false, refetchOnWindowFocus: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, query) {
      // A revoked key leads back to the sign-in page, which the status decides on.
      if (error instanceof Problem && error.status === 401 && query.queryKey[1] !== "/status") {
        cache.invalidateQueries({ queryKey: ["api", "/status"] });
      }
    },
  }),
});

interface Options {
  enabled?: boolean;
  /** Go on showing the last answer while the next one loads. */
  keep?: boolean;
  /** Ask again at this interval, in milliseconds. */
  every?: number;
}

export function reading<P extends Route>(route: P, params: Params<P>) {
  return queryOptions<Answer<P>>({
    queryKey: ["api", route, params],
    queryFn: ({ signal }) => read(route, params, signal),
  });
}

export function useRead<P extends Route>(route: P, params: Params<P>, { enabled, keep, every }: Options = {}) {
  return useQuery({
    ...reading(route, params),
    enabled,
    refetchInterval: every,
    placeholderData: keep ? (keepPreviousData as never) : undefined,
  });
}

type ItemOf<P extends Route> = Answer<P> extends { items: (infer Item)[] } ? Item : never;

export interface Pages<Item, Page = unknown> {
  data: Item[] | undefined;
  first: Page | undefined;
  error: Error | null;
  refetch: () => unknown;
  /** Loads the next page, if there is one. */
  more: (() => unknown) | undefined;
  loadingMore: boolean;
}

export function usePages<P extends Route>(
  route: P,
  params: Params<P>,
  { every, keep }: Options = {},
): Pages<ItemOf<P>, Answer<P>> {
  type Page = { items: ItemOf<P>[]; next: string | null };
  const query = useInfiniteQuery({
    queryKey: ["api", route, params, "pages"],
    queryFn: ({ pageParam, signal }) => read(route, { ...params, cursor: pageParam }, signal) as Promise<Page>,
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    refetchInterval: every,
    placeholderData: keep ? keepPreviousData : undefined,
  });
  const pages = query.data?.pages;
  return {
    data: useMemo(() => pages?.flatMap((page) => page.items), [pages]),
    first: pages?.[0] as Answer<P> | undefined,
    error: query.error,
    refetch: query.refetch,
    more: query.hasNextPage ? () => query.fetchNextPage() : undefined,
    loadingMore: query.isFetchingNextPage,
  };
}

export const retryFailed = () =>
  cache.refetchQueries({ type: "active", predicate: (query) => query.state.status === "error" });

/** Several reads as one, for `useQueries`. */
export function together<T>(results: UseQueryResult<T>[]) {
  return {
    data: results.map((result) => result.data),
    error: results.find((result) => result.error)?.error ?? null,
    pending: results.some((result) => result.isPending),
  };
}
