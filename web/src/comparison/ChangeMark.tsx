import { CHANGE_SIGNS, type Change } from "./differences";

/** Marks a difference by a sign and a word, so that colour is not needed. A `brief` mark keeps the word for a tooltip. */
export function ChangeMark({ change, brief }: { change: Change; brief?: boolean }) {
  return (
    <span className={`badge change ${change}`} role="img" aria-label={change} title={change}>
      {CHANGE_SIGNS[change]}
      {!brief && ` ${change}`}
    </span>
  );
}
