import { useState } from "react";
import { write } from "../api/client";
import { useEdit } from "../api/edits";
import type { components } from "../api/schema";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/TextField";

interface Props {
  what: string;
  order: Omit<components["schemas"]["NewExclusion"], "reason">;
  onDone?: () => void;
  onClose: () => void;
}

export function ExcludeDialog({ what, order, onDone, onClose }: Props) {
  const [reason, setReason] = useState("");
  const edit = useEdit(
    () => write("post", "/exclusions", {}, { ...order, reason }),
    () => {
      onClose();
      onDone?.();
    },
  );
  return (
    <Dialog title={`Exclude ${what}?`} action="Exclude" danger edit={edit} onClose={onClose}>
      <p className="muted">
        It is left out whichever source reports it, now or later. Its evidence is kept, and you can undo this under
        Exclusions.
      </p>
      <TextField label="Reason" required value={reason} onChange={setReason} />
    </Dialog>
  );
}
