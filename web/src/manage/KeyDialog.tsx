import { type ApiResponse, write } from "../api/client";
import { storeKey } from "../api/key";
import type { Status } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { CheckField, SelectField, TextArea, TextField } from "../ui/fields";
import { lines } from "../ui/lines";
import { useForm } from "../ui/useForm";

export type NewKey = ApiResponse<"/keys", "post">;

const ADMIN: [Status["role"], string] = ["admin", "admin: does everything"];
const ROLES: (typeof ADMIN)[] = [
  ["viewer", "viewer: reads lineage"],
  ["producer", "producer: sends lineage"],
  ["manager", "manager: reads and corrects lineage"],
  ADMIN,
];

interface Props {
  /** Whether the server needs no key so far. */
  isFirst: boolean;
  onCreated: (key: NewKey) => void;
  onClose: () => void;
}

export function KeyDialog({ isFirst, onCreated, onClose }: Props) {
  const role: Status["role"] = isFirst ? "admin" : "viewer";
  const form = useForm({
    initial: { name: "", role: role as Status["role"], limited: false, publishers: "", datastores: "", namespaces: "" },
    async submit({ name, role, limited, publishers, datastores, namespaces }) {
      const scope = { publishers: lines(publishers), datastores: lines(datastores), namespaces: lines(namespaces) };
      const created = await write(
        "post",
        "/keys",
        {},
        { name, role, scope: limited && role !== "viewer" ? scope : null },
      );
      // The next request needs this key. Without it, the sign-in page would replace the only sight of the secret.
      if (isFirst) storeKey(created.key, false);
      onCreated(created);
    },
    onDone: onClose,
  });
  const canHaveScope = !isFirst && form.values.role !== "viewer";
  return (
    <Dialog title="Create a key" action="Create" form={form} onClose={onClose}>
      {isFirst && (
        <p className="note warn">
          This server needs no key so far. Once you create one, every producer and person needs a key. The first is an
          admin's, and this tab signs in with it.
        </p>
      )}
      <TextField label="Name" required hint="The audit trail shows this name." {...form.field("name")} />
      <SelectField label="Role" options={isFirst ? [ADMIN] : ROLES} {...form.field("role")} />
      {canHaveScope && <CheckField label="Limit what it may write to" {...form.field("limited")} />}
      {canHaveScope && form.values.limited && (
        <>
          <p className="muted">
            Write one pattern a line. An empty list allows nothing, and <code>*</code> allows everything. A scope cannot
            be changed later.
          </p>
          <TextArea label="Publishers" rows={2} hint="Such as dbt/growth." {...form.field("publishers")} />
          <TextArea label="Datastores" rows={2} hint="Such as growth_*." {...form.field("datastores")} />
          <TextArea
            label="Namespaces"
            rows={2}
            hint="Of jobs, and of datasets that are in no datastore."
            {...form.field("namespaces")}
          />
        </>
      )}
    </Dialog>
  );
}
