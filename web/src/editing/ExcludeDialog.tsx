import { write } from "../api/client";
import type { components } from "../api/schema";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { useForm } from "../ui/useForm";

interface Props {
  what: string;
  order: Omit<components["schemas"]["NewExclusion"], "reason">;
  onDone?: () => void;
  onClose: () => void;
}

export function ExcludeDialog({ what, order, onDone, onClose }: Props) {
  const form = useForm({
    initial: { reason: "" },
    submit: ({ reason }) => write("post", "/exclusions", {}, { ...order, reason }),
    onDone() {
      onClose();
      onDone?.();
    },
  });
  return (
    <Dialog title={`Exclude ${what}?`} action="Exclude" danger form={form} onClose={onClose}>
      <p className="muted">
        It is left out whichever source reports it, now or later. Its evidence is kept, and you can undo this under
        Exclusions.
      </p>
      <TextField label="Reason" required {...form.field("reason")} />
    </Dialog>
  );
}
