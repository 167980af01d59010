import { write } from "../api/client";
import { useRead } from "../api/queries";
import type { components } from "../api/schema";
import { Dialog } from "../ui/Dialog";
import { useDebounced } from "../ui/debounce";
import { TextField } from "../ui/fields";
import { useForm } from "../ui/useForm";

interface Bound {
  name: string;
  value: string;
  error: string | undefined;
  onChange: (value: string) => void;
}

/** The two boxes for a dataset. Known names are offered, and choosing one fills in its namespace if it has only one. */
function DatasetFields({ label, name, namespace }: { label: string; name: Bound; namespace: Bound }) {
  const q = useDebounced(name.value.trim());
  const known = useRead("/assets", { q, limit: 10 }, { enabled: q !== "", keepPrevious: true, live: false }).data
    ?.items;
  const namespacesOf = (text: string) => (known ?? []).filter((one) => one.name === text).map((one) => one.namespace);
  function fillNamespace(text: string) {
    const [only, other] = namespacesOf(text.trim());
    if (only && !other && !namespace.value) namespace.onChange(only);
  }
  return (
    <div className="pair">
      <TextField
        label={label}
        required
        suggestions={[...new Set(known?.map((one) => one.name))]}
        {...name}
        onChange={(text) => {
          name.onChange(text);
          fillNamespace(text);
        }}
        onBlur={() => fillNamespace(name.value)}
      />
      <TextField label={`${label}'s namespace`} required suggestions={namespacesOf(name.value)} {...namespace} />
    </div>
  );
}

/** Adds an alias. `alias` is what to fill the form with. */
export function AliasDialog({
  alias,
  onClose,
}: {
  alias?: Partial<components["schemas"]["NewAlias"]>;
  onClose: () => void;
}) {
  const form = useForm({
    initial: {
      name: alias?.name?.name ?? "",
      "name.namespace": alias?.name?.namespace ?? "",
      same_as: alias?.same_as?.name ?? "",
      "same_as.namespace": alias?.same_as?.namespace ?? "",
      reason: alias?.reason ?? "",
    },
    serverFields: { "same_as.name": "same_as" },
    submit(values) {
      const ref = (end: "name" | "same_as") => ({ name: values[end], namespace: values[`${end}.namespace`] });
      return write("post", "/aliases", {}, { name: ref("name"), same_as: ref("same_as"), reason: values.reason });
    },
    onDone: onClose,
  });
  return (
    <Dialog title="Add an alias" action="Add" form={form} onClose={onClose}>
      <p className="muted">
        The two names become one asset, which is shown under the main name and has the lineage of both.
      </p>
      <DatasetFields label="Other name" name={form.field("name")} namespace={form.field("name.namespace")} />
      <DatasetFields label="Main name" name={form.field("same_as")} namespace={form.field("same_as.namespace")} />
      <TextField label="Reason" required {...form.field("reason")} />
    </Dialog>
  );
}
