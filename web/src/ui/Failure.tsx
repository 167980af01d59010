import { CircleAlert } from "lucide-react";

/** A read that failed: its reason, and a way to try again. */
export function Failure({ error, retry }: { error: Error; retry: () => unknown }) {
  return (
    <div className="failure" role="alert">
      <CircleAlert />
      <p>
        <strong>Could not load this:</strong> <span className="reason">{error.message}</span>
      </p>
      <button type="button" className="button" onClick={() => retry()}>
        Retry
      </button>
    </div>
  );
}

/** Why a write was refused. Its own button is the retry. */
export function Refusal({ reason }: { reason: string | undefined }) {
  return reason ? (
    <p className="note bad reason" role="alert">
      {reason}
    </p>
  ) : null;
}
