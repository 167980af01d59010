import { useSyncExternalStore } from "react";
import { formatTimestamp, timeAgo } from "./format";

function everyHalfMinute(check: () => void) {
  const timer = setInterval(check, 30_000);
  return () => clearInterval(timer);
}

export function Time({ at, exact }: { at: string | null | undefined; exact?: boolean }) {
  const ago = useSyncExternalStore(everyHalfMinute, () => (at ? timeAgo(at) : ""));
  if (!at) return <span className="muted">–</span>;
  return (
    <time dateTime={at} title={exact ? ago : formatTimestamp(at)}>
      {exact ? formatTimestamp(at) : ago}
    </time>
  );
}
