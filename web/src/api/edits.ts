// Writes, after which everything on screen is read again.
import { useMutation } from "@tanstack/react-query";
import { read } from "./client";
import { cache } from "./queries";

const PATIENCE = 4000; // a busy server may never have nothing pending

/** The graph follows a write a moment after it is committed. */
async function settled() {
  const deadline = Date.now() + PATIENCE;
  while ((await read("/status", {})).pending > 0 && Date.now() < deadline) {
    await new Promise((resume) => setTimeout(resume, 100));
  }
}

export function useEdit<Result, Input = void>(edit: (input: Input) => Promise<Result>, done?: (made: Result) => void) {
  return useMutation({
    async mutationFn(input: Input) {
      const made = await edit(input);
      await settled().catch(() => undefined); // the edit stands, and the reads that follow report their own failures
      return made;
    },
    async onSuccess(made) {
      const reread = cache.invalidateQueries({ queryKey: ["api"] });
      done?.(made);
      await reread;
    },
  });
}
