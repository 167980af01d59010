import { write } from "../api/client";
import type { Datastore } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { SelectField, TextArea, TextField } from "../ui/fields";
import { lines } from "../ui/lines";
import { useForm } from "../ui/useForm";
import { splitNamespaces } from "./scope";

const KINDS: [Datastore["kind"], string][] = [
  ["source", "Source"],
  ["enrichment", "Enrichment: it holds what scans write"],
];

const valuesOf = (datastore: Partial<Datastore>) => ({
  name: datastore.name ?? "",
  namespaces: datastore.namespaces?.join("\n") ?? "",
  database: datastore.database ?? "",
  schema: datastore.schema ?? "",
  path: datastore.path ?? "",
  kind: datastore.kind ?? "source",
  shards: datastore.shards?.join("\n") ?? "",
  landing: datastore.landing?.join("\n") ?? "",
});
type Values = ReturnType<typeof valuesOf>;

const settingsOf = (values: Values) => ({
  namespaces: splitNamespaces(values.namespaces),
  database: values.database || null,
  schema: values.schema || null,
  path: values.path || null,
  kind: values.kind,
  shards: lines(values.shards),
  landing: lines(values.landing),
});

/** Sends only what the user changed, so that it does not undo what someone else has saved meanwhile. */
function change(values: Values, initial: Values) {
  const changed = Object.entries(settingsOf(values)).filter(
    ([key]) => values[key as keyof Values] !== initial[key as keyof Values],
  );
  return write("patch", "/datastores/{name}", { name: initial.name }, Object.fromEntries(changed));
}

const register = (values: Values) => write("post", "/datastores", {}, { name: values.name, ...settingsOf(values) });

function coverageOf({ database, schema, path }: Values): string {
  const parts = Object.entries({ database, schema, path }).filter(([, value]) => value.trim());
  if (!parts.length) return "It covers everything in these namespaces.";
  return `It covers only ${parts.map(([part, value]) => `the ${part} ${value.trim()}`).join(" and ")}.`;
}

interface Props {
  /** The datastore to edit or, with `isNew`, what to fill the form with. */
  datastore: Partial<Datastore>;
  isNew?: boolean;
  onClose: () => void;
}

/** Registers a datastore, or changes its scope and settings. */
export function DatastoreDialog({ datastore, isNew, onClose }: Props) {
  const form = useForm({ initial: valuesOf(datastore), submit: isNew ? register : change, onDone: onClose });
  return (
    <Dialog
      title={isNew ? "Register a datastore" : `Edit ${datastore.name}`}
      action={isNew ? "Register" : "Save"}
      form={form}
      onClose={onClose}
    >
      <p className="muted">
        External references within it become its containers at once, and keep their connections.
        {!isNew && " Containers that fall outside it become external references."}
      </p>
      {isNew && <TextField label="Name" required {...form.field("name")} />}
      <TextArea
        label="Namespaces"
        required
        rows={2}
        placeholder="postgres://db.example.com:5432"
        hint="Each spelling that producers use for this system, on a line of its own."
        {...form.field("namespaces")}
      />
      <div className="pair">
        <TextField label="Database" placeholder="All" {...form.field("database")} />
        <TextField label="Schema" placeholder="All" {...form.field("schema")} />
        <TextField label="Path" placeholder="All" {...form.field("path")} />
      </div>
      <p className="note">{coverageOf(form.values)}</p>
      {!isNew && (
        <>
          <SelectField label="Kind" options={KINDS} {...form.field("kind")} />
          <div className="pair">
            <TextArea
              label="Shards"
              rows={2}
              hint="Date-suffixed tables to show as one, such as events_*. One pattern a line."
              {...form.field("shards")}
            />
            <TextArea
              label="Landing"
              rows={2}
              hint="Schemas or tables that a loader fills, such as raw. One pattern a line."
              {...form.field("landing")}
            />
          </div>
        </>
      )}
    </Dialog>
  );
}
