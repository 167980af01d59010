import { useMemo } from "react";
import { diffWords, type Piece } from "../ui/diff";

function Version({ label, pieces, mark: Mark }: { label: string; pieces: Piece[]; mark: "del" | "ins" }) {
  return (
    <>
      <span className="muted small">{label}</span>
      <pre>{pieces.map(({ text, changed }, index) => (changed ? <Mark key={index}>{text}</Mark> : text))}</pre>
    </>
  );
}

/** Shows a formula above the one that replaced it, with the words that differ marked. */
export function FormulaDiff({ before, after }: { before: string; after: string }) {
  const [old, now] = useMemo(() => diffWords(before, after), [before, after]);
  return (
    <div className="formula-diff">
      <Version label="Before" pieces={old} mark="del" />
      <Version label="After" pieces={now} mark="ins" />
    </div>
  );
}
