import { write } from "../api/client";
import { Dialog } from "../ui/Dialog";
import { daysAgo, startOfDay } from "../ui/days";
import { TextField } from "../ui/fields";
import { useForm } from "../ui/useForm";

const USUAL_DAYS = 90;

export function PruneDialog({ onClose }: { onClose: () => void }) {
  const form = useForm({
    initial: { before: daysAgo(USUAL_DAYS), writes_before: "" },
    check: ({ before, writes_before }) => ({
      before:
        before > daysAgo(1) &&
        "Choose yesterday or an earlier day, or input that is still on its way would be refused.",
      writes_before: writes_before > before && "This cannot be later than the cut-off.",
    }),
    submit: ({ before, writes_before }) =>
      write(
        "post",
        "/prune",
        {},
        { before: startOfDay(before), writes_before: writes_before ? startOfDay(writes_before) : null },
      ),
    onDone: onClose,
  });
  return (
    <Dialog title="Prune old repeats?" action="Prune" danger form={form} onClose={onClose}>
      <p>
        This deletes the events and statements from before the cut-off that only repeat an earlier run. The graph stays
        the same.
      </p>
      <TextField label="Cut-off" type="date" required hint="The start of this day, in UTC." {...form.field("before")} />
      <TextField
        label="Also delete the records of runs before"
        type="date"
        hint="Leave this empty to keep a short record of every run, for audits."
        {...form.field("writes_before")}
      />
      <p className="note warn">
        This cannot be undone. From now on the server refuses input that is dated before the cut-off, so load any old
        history first.
      </p>
    </Dialog>
  );
}
