import { useState } from "react";
import { useRead } from "../api/queries";
import { Code } from "../ui/Code";
import { Loaded } from "../ui/Loaded";

function Statements({ gap }: { gap: string }) {
  return (
    <Loaded query={useRead("/gaps/{id}/sql", { id: gap }, { live: false })}>
      {({ sql, truncated }) => {
        const numbered = sql.map((text, index) => (sql.length > 1 ? `-- statement ${index + 1}\n${text}` : text));
        return (
          <>
            {sql.length ? <Code sql text={numbered.join("\n\n")} /> : <p className="muted">It came with no SQL.</p>}
            {truncated && <p className="muted">The SQL is longer than this.</p>}
          </>
        );
      }}
    </Loaded>
  );
}

/** Shows the SQL in which a gap was found. It is loaded only once it is unfolded. */
export function GapSql({ gap, startsOpen }: { gap: string; startsOpen: boolean }) {
  const [open, setOpen] = useState(startsOpen);
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Its SQL</summary>
      {open && <Statements gap={gap} />}
    </details>
  );
}
