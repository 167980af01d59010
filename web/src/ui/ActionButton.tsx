import type { ComponentProps } from "react";
import { describeError } from "../api/client";
import { useAction } from "../api/edits";
import { MutationError } from "./ErrorMessages";

/** A button that acts without a form, and shows why it failed. For an edit, pass `() => applyEdit(write(…))`. */
export function ActionButton({ act, ...rest }: { act: () => Promise<unknown> } & ComponentProps<"button">) {
  const action = useAction(act);
  return (
    <>
      <button
        type="button"
        className="button"
        disabled={action.isPending}
        // The first click of two may remove this row, and the second must not act on the row that takes its place.
        onClick={(event) => event.detail < 2 && action.mutate()}
        {...rest}
      />
      <MutationError reason={action.error ? describeError(action.error) : undefined} />
    </>
  );
}
