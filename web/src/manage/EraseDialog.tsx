import { useState } from "react";
import { type ApiResponse, write } from "../api/client";
import { Dialog } from "../ui/Dialog";
import { SelectField, TextField } from "../ui/fields";
import { count } from "../ui/format";
import { useForm } from "../ui/useForm";

type Erased = ApiResponse<"/purge", "post">;

const SUBJECTS = {
  namespace: { option: "Everything that names a namespace", label: "Namespace", hint: "Such as postgres://db:5432." },
  job: { option: "A job's events", label: "Job", hint: "Its whole name." },
  publisher: {
    option: "What a publisher declared",
    label: "Publisher",
    hint: "Such as dbt/shop, or history/NAME for query history.",
  },
  sent_by: { option: "What only one key sent", label: "Key", hint: "Its name, and not its secret." },
};
type Subject = keyof typeof SUBJECTS;

interface Order {
  subject: Subject;
  name: string;
  /** The namespace of a job. */
  within: string;
}

function purge({ subject, name, within }: Order, dry_run: boolean) {
  return write(
    "post",
    "/purge",
    {},
    { namespace: (subject === "job" && within) || undefined, [subject]: name, dry_run },
  );
}

/** Lists the amounts in a purge's answer that are not zero. */
export function amountsOf(erased: Erased): string[] {
  const amounts: Parameters<typeof count>[] = [
    [erased.events, "event"],
    [erased.statements, "statement"],
    [erased.reads, "plain read"],
    [erased.declarations, "declaration"],
    [erased.entries, "entry of a declaration", "entries of declarations"],
    [erased.exclusions, "exclusion"],
    [erased.aliases, "alias", "aliases"],
    [erased.audit_entries, "audited edit's details", "audited edits' details"],
  ];
  return amounts.filter(([amount]) => amount > 0).map((amount) => count(...amount));
}

interface Counted {
  order: Order;
  erased: Erased;
}

function CountDialog({ onCounted, onClose }: { onCounted: (counted: Counted) => void; onClose: () => void }) {
  const form = useForm({
    initial: { subject: "namespace", name: "", within: "" } as Order,
    isEdit: false,
    async submit(order) {
      const erased = await purge(order, true);
      if (!amountsOf(erased).length)
        throw new Error("Nothing that is stored matches this, so there is nothing to erase.");
      return { order, erased };
    },
    onDone: onCounted,
  });
  const { label, hint } = SUBJECTS[form.values.subject];
  const options = Object.entries(SUBJECTS).map(([subject, { option }]): [Subject, string] => [
    subject as Subject,
    option,
  ]);
  return (
    <Dialog title="Erase input" action="Count it" form={form} onClose={onClose}>
      <p className="muted">The next step shows how much this would erase. Nothing is erased until you agree there.</p>
      <SelectField label="What to erase" options={options} {...form.field("subject")} />
      <TextField label={label} required hint={hint} {...form.field("name")} />
      {form.values.subject === "job" && <TextField label="Its namespace" placeholder="Any" {...form.field("within")} />}
    </Dialog>
  );
}

interface Props {
  onErased: (erased: Erased) => void;
  onClose: () => void;
}

function FinalDialog({ order, erased, onErased, onClose }: Counted & Props) {
  const form = useForm({
    initial: { repeated: "" },
    check: ({ repeated }) => ({ repeated: repeated !== order.name && "This is not the same name." }),
    submit: () => purge(order, false),
    onDone(result) {
      onErased(result);
      onClose();
    },
  });
  return (
    <Dialog title={`Erase ${order.name} for good?`} action="Erase" danger form={form} onClose={onClose}>
      <p>
        This erases <strong>{amountsOf(erased).join(", ")}</strong>.
        {erased.shared > 0 && ` It keeps ${count(erased.shared, "piece")} of input that another key also sent.`}
      </p>
      <p className="note warn">
        This cannot be undone. The server refuses events while it deletes, and the graph is incomplete until it has been
        derived again. Backups keep their copies.
      </p>
      <TextField label="Type the name again" required {...form.field("repeated")} />
    </Dialog>
  );
}

/** Erases stored input in two steps: it first counts what would go, and then asks. */
export function EraseDialog(props: Props) {
  const [counted, setCounted] = useState<Counted>();
  return counted ? (
    <FinalDialog {...counted} {...props} />
  ) : (
    <CountDialog onCounted={setCounted} onClose={props.onClose} />
  );
}
