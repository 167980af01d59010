// Keeps a report still while it is refreshed. Its totals describe its rows, so the whole answer waits if a row would move.
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ApiResponse, type Params, type Route, read } from "./client";
import { queryClient, type Waiting } from "./queries";

interface Held<Answer> {
  shown: Answer;
  waiting?: { latest: Answer; newRows: number };
}

function holdAnswer<Answer>(shown: Answer, latest: Answer, rowsOf: (answer: Answer) => string[]): Held<Answer> {
  const [before, after] = [rowsOf(shown), rowsOf(latest)];
  if (before.length === after.length && before.every((key, index) => key === after[index])) return { shown: latest };
  const known = new Set(before);
  return { shown, waiting: { latest, newRows: after.filter((key) => !known.has(key)).length } };
}

/** Reads an answer that has lists but no pages. `rowsOf` gives a key for each of its rows, in order. */
export function useHeldAnswer<P extends Route>(
  route: P,
  params: Params<P>,
  rowsOf: (answer: ApiResponse<P>) => string[],
  { keepPrevious = false } = {},
) {
  type Data = Held<ApiResponse<P>>;
  const queryKey = ["api", route, params, "held"];
  const { data, error, refetch, isPlaceholderData } = useQuery<Data>({
    queryKey,
    async queryFn({ signal }) {
      // The user's own edit invalidates the answer, and is shown at once.
      const mayMove = queryClient.getQueryState(queryKey)?.isInvalidated;
      const latest = await read(route, params, signal);
      const shown = queryClient.getQueryData<Data>(queryKey)?.shown;
      return mayMove || !shown ? { shown: latest } : holdAnswer(shown, latest, rowsOf);
    },
    placeholderData: keepPrevious ? keepPreviousData : undefined,
  });
  const held = isPlaceholderData ? undefined : data?.waiting;
  const waiting: Waiting | undefined = held && {
    newRows: held.newRows,
    mayBeMore: false,
    show: () => queryClient.setQueryData<Data>(queryKey, { shown: held.latest }),
  };
  return { data: data?.shown, error, refetch, waiting };
}
