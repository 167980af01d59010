import { write } from "../api/client";
import { Dialog } from "../ui/Dialog";
import { SelectField, TextField } from "../ui/fields";
import { useForm } from "../ui/useForm";

const KINDS = {
  datasets: ["Datasets", "Every dataset that matches both patterns leaves the graph, with its connections."],
  jobs: ["Jobs", "Everything that the jobs which match both patterns report leaves the graph."],
  fold: ["The folding of paths", "The paths that match both patterns are no longer shown as one asset."],
  job_fold: ["The folding of job names", "The jobs that match both patterns are no longer shown as one job."],
  alias: [
    "The symlinks of one name",
    "The dataset with exactly this name is separated from those that symlinks joined it to.",
  ],
} as const;
type Kind = keyof typeof KINDS;

/** Adds an exclusion that is about names, and so has no connection or gap on screen to start from. */
export function ExcludeByNameDialog({ onClose }: { onClose: () => void }) {
  const form = useForm({
    initial: { kind: "datasets" as Kind, namespace: "", name: "", reason: "" },
    submit: ({ kind, reason, ...ref }) => write("post", "/exclusions", {}, { [kind]: ref, reason }),
    onDone: onClose,
  });
  const { kind } = form.values;
  const options = Object.entries(KINDS).map(([one, [label]]): [Kind, string] => [one as Kind, label]);
  return (
    <Dialog title="Exclude by name" action="Exclude" danger form={form} onClose={onClose}>
      <SelectField label="What to leave out" options={options} {...form.field("kind")} />
      <p className="muted">
        {KINDS[kind][1]} {kind !== "alias" && "In a pattern, * stands for any text."} The evidence is kept, so you can
        undo this.
      </p>
      <div className="pair">
        <TextField label="Namespace" required {...form.field("namespace")} />
        <TextField label="Name" required {...form.field("name")} />
      </div>
      <TextField label="Reason" required {...form.field("reason")} />
    </Dialog>
  );
}
