import { CircleAlert } from "lucide-react";
import { Link } from "wouter";
import { describeError, isNotFound } from "../api/client";
import { classes, sentenceClass } from "./format";

/** Shows why a query failed, with a way on: a search for what does not exist, and a retry for anything else. */
export function QueryError({ error, retry }: { error: Error; retry: () => unknown }) {
  return (
    <div className="failure" role="alert">
      <CircleAlert />
      <p>
        <strong>{isNotFound(error) ? "Not found:" : "Could not load this:"}</strong>{" "}
        <span className="reason">{describeError(error)}</span>
      </p>
      {isNotFound(error) ? (
        <Link href="/search" className="button">
          Search by name
        </Link>
      ) : (
        <button type="button" className="button" onClick={() => retry()}>
          Retry
        </button>
      )}
    </div>
  );
}

/** Shows why an action failed. It has no retry button, because the user can press the action's own button again. */
export function MutationError({ reason }: { reason: string | undefined }) {
  return reason ? (
    <p className={classes("note bad reason", sentenceClass(reason))} role="alert">
      {reason}
    </p>
  ) : null;
}
