import { CircleAlert } from "lucide-react";
import { describeError } from "../api/client";

/** Shows why a query failed, with a button to retry it. */
export function QueryError({ error, retry }: { error: Error; retry: () => unknown }) {
  return (
    <div className="failure" role="alert">
      <CircleAlert />
      <p>
        <strong>Could not load this:</strong> <span className="reason">{describeError(error)}</span>
      </p>
      <button type="button" className="button" onClick={() => retry()}>
        Retry
      </button>
    </div>
  );
}

/** Shows why an action failed. It has no retry button, because the user can press the action's own button again. */
export function MutationError({ reason }: { reason: string | undefined }) {
  return reason ? (
    <p className="note bad reason sentence" role="alert">
      {reason}
    </p>
  ) : null;
}
