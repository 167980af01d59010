import { ago, moment } from "./words";

export function Time({ at, exact }: { at: string | null | undefined; exact?: boolean }) {
  if (!at) return <span className="muted">–</span>;
  return (
    <time dateTime={at} title={exact ? ago(at) : moment(at)}>
      {exact ? moment(at) : ago(at)}
    </time>
  );
}
