// Mutations. After each one, every query on screen is refetched.
import { useMutation } from "@tanstack/react-query";
import { useRef } from "react";
import { read } from "./client";
import { queryClient } from "./queries";

const MAX_WAIT_MS = 4000; // a busy server may always have pending work

/** Waits for the server to apply pending work. The graph is updated shortly after a write is committed. */
async function waitForWriter() {
  const deadline = Date.now() + MAX_WAIT_MS;
  while ((await read("/status", {})).pending > 0 && Date.now() < deadline) {
    await new Promise((resume) => setTimeout(resume, 100));
  }
}

/** Runs an action such as a download. A second call while the first is under way is ignored. */
export function useAction<Result, Input = void>(act: (input: Input) => Promise<Result>) {
  const mutation = useMutation({ mutationFn: act });
  const isRunning = useRef(false); // `isPending` changes only at the next render, and a double click can be faster
  function mutate(input: Input, onError?: (error: Error) => void) {
    if (isRunning.current) return;
    isRunning.current = true;
    mutation
      .mutateAsync(input)
      .catch((error: Error) => onError?.(error))
      .finally(() => {
        isRunning.current = false;
      });
  }
  return { mutate, isPending: mutation.isPending, error: mutation.error };
}

/** Reads everything on screen again, and shows at once any rows that would have waited for a click. */
export const showLatest = () => queryClient.invalidateQueries({ queryKey: ["api"] });

/** Makes an edit, waits until the graph has it, and then refreshes everything on screen. */
export async function applyEdit<Result>(edit: Promise<Result>, onDone?: (result: Result) => void) {
  const result = await edit;
  await waitForWriter().catch(() => undefined); // the edit has succeeded, and the refetches report their own errors
  const refetching = showLatest();
  onDone?.(result);
  await refetching;
}
