import { Plus } from "lucide-react";
import { Link } from "wouter";
import type { Datastore } from "../api/types";
import { changeList } from "../datastores/edits";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { datastoreUrl } from "../shell/urls";
import { Dialog } from "../ui/Dialog";
import { ConfirmButton, DialogButton } from "../ui/DialogButton";
import { SelectField, TextField } from "../ui/fields";
import { Section } from "../ui/Page";
import { Table } from "../ui/Table";
import { useForm } from "../ui/useForm";

type Mapping = Datastore["mappings"][number];

const isSame = (a: Mapping, b: Mapping) => a.namespace === b.namespace && a.from === b.from && a.to === b.to;

interface DialogProps {
  /** The names of the datastores to choose from. */
  datastores: string[];
  /** What to fill the form with. */
  mapping?: Mapping;
  /** Whether `mapping` exists, and is to be replaced. */
  isEdit?: boolean;
  onClose: () => void;
}

export function MappingDialog({ datastores, mapping, isEdit, onClose }: DialogProps) {
  const form = useForm({
    initial: { datastore: datastores[0] ?? "", namespace: "", from: "", to: "", ...mapping },
    // Of mappings that fit equally well the first wins, so an edited one keeps its place.
    submit: ({ datastore, ...given }) =>
      changeList(datastore, "mappings", (all) =>
        isEdit && mapping && all.some((one) => isSame(one, mapping))
          ? all.map((one) => (isSame(one, mapping) ? given : one))
          : [...all, given],
      ),
    onDone: onClose,
  });
  const action = isEdit ? "Save" : "Add";
  return (
    <Dialog title={`${isEdit ? "Edit" : "Add"} a mapping`} action={action} form={form} onClose={onClose}>
      <p className="muted">Each of a tool's names that has this form becomes the same asset as the datastore's name.</p>
      <SelectField
        label="Datastore"
        required
        options={datastores.map((name) => [name, name])}
        {...form.field("datastore")}
      />
      <TextField label="The tool's namespace" required placeholder="dagster" {...form.field("namespace")} />
      <TextField label="The tool's names" required placeholder="{schema}/{table}" {...form.field("from")} />
      <TextField label="The datastore's names" required placeholder="shop.{schema}.{table}" {...form.field("to")} />
    </Dialog>
  );
}

function Actions({ datastore, mapping }: { datastore: string; mapping: Mapping }) {
  return (
    <div className="actions">
      <DialogButton
        aria-label={`Edit the mapping of ${mapping.from}`}
        dialog={(close) => <MappingDialog datastores={[datastore]} mapping={mapping} isEdit onClose={close} />}
      >
        Edit
      </DialogButton>
      <ConfirmButton
        action="Remove"
        subject={`the mapping of ${mapping.from}`}
        act={() => changeList(datastore, "mappings", (all) => all.filter((one) => !isSame(one, mapping)))}
      >
        <p>
          The names in {mapping.namespace} that it joined to {datastore} become separate assets again, each with its own
          lineage.
        </p>
      </ConfirmButton>
    </div>
  );
}

/** Lists the mappings of some datastores. */
export function Mappings({ datastores }: { datastores: Datastore[] }) {
  const { administer } = usePermissions();
  const rows = datastores.flatMap(({ name, mappings }) => mappings.map((mapping) => ({ datastore: name, mapping })));
  const add = datastores.length > 0 && (
    <Restricted needs="administer" to="add a mapping">
      <DialogButton
        dialog={(close) => <MappingDialog datastores={datastores.map(({ name }) => name)} onClose={close} />}
      >
        <Plus /> Add mapping
      </DialogButton>
    </Restricted>
  );
  return (
    <Section title="Mappings" aside={add}>
      {rows.length ? (
        <Table
          rows={rows}
          id={(row) => JSON.stringify(row)}
          columns={[
            { title: "Namespace", cell: ({ mapping }) => mapping.namespace },
            { title: "From", cell: ({ mapping }) => <code>{mapping.from}</code> },
            { title: "To", cell: ({ mapping }) => <code>{mapping.to}</code> },
            datastores.length > 1 && {
              title: "Datastore",
              cell: ({ datastore }) => <Link href={datastoreUrl(datastore, "details")}>{datastore}</Link>,
            },
            administer && { title: "", kind: "tight", cell: (row) => <Actions {...row} /> },
          ]}
        />
      ) : (
        <p className="muted">
          There are none. A mapping turns the names that another tool uses into a datastore's names.
        </p>
      )}
    </Section>
  );
}
