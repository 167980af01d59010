import { write } from "../api/client";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { entries } from "../ui/format";
import { useForm } from "../ui/useForm";
import { suggestedName } from "./scope";

export function RegisterDialog({ namespace = "", onClose }: { namespace?: string; onClose: () => void }) {
  const form = useForm({
    initial: { name: suggestedName(namespace), namespaces: namespace, database: "", schema: "", path: "" },
    submit: ({ name, namespaces, database, schema, path }) =>
      write(
        "post",
        "/datastores",
        {},
        {
          name,
          // A single namespace may contain commas, such as a list of Kafka brokers.
          namespaces: namespaces === namespace ? [namespace] : entries(namespaces),
          database: database || undefined,
          schema: schema || undefined,
          path: path || undefined,
        },
      ),
    onDone: onClose,
  });
  return (
    <Dialog title="Register a datastore" action="Register" form={form} onClose={onClose}>
      <p className="muted">External references within it become its containers at once, and keep their connections.</p>
      <TextField label="Name" required {...form.field("name")} />
      <TextField
        label="Namespaces"
        required
        placeholder="postgres://db.example.com:5432"
        hint="Each spelling that producers use for this system, with commas between them."
        {...form.field("namespaces")}
      />
      <div className="pair">
        <TextField label="Database" placeholder="All" {...form.field("database")} />
        <TextField label="Schema" placeholder="All" {...form.field("schema")} />
        <TextField label="Path" placeholder="All" {...form.field("path")} />
      </div>
    </Dialog>
  );
}
