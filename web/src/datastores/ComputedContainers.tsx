import { Plus } from "lucide-react";
import { Link } from "wouter";
import { type ApiResponse, write } from "../api/client";
import { usePages } from "../api/queries";
import type { Datastore } from "../api/types";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { buildUrl } from "../shell/urls";
import { Code } from "../ui/Code";
import { Dialog } from "../ui/Dialog";
import { ConfirmButton, DialogButton } from "../ui/DialogButton";
import { TextArea, TextField } from "../ui/fields";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { useForm } from "../ui/useForm";

type Computed = ApiResponse<"/datastores/{name}/computed">["items"][number];

function DefinitionDialog({ datastore, of, onClose }: { datastore: Datastore; of?: Computed; onClose: () => void }) {
  const form = useForm({
    initial: { container: of?.name ?? "", sql: of?.sql ?? "" },
    submit: ({ container, sql }) =>
      write("put", "/datastores/{name}/computed/{container}", { name: datastore.name, container }, { sql }),
    onDone: onClose,
  });
  return (
    <Dialog title={of ? `Edit ${of.name}` : "Add a computed container"} action="Save" form={form} onClose={onClose}>
      {!of && (
        <TextField
          label="Full name"
          required
          placeholder={`${datastore.database ?? "database"}.${datastore.schema ?? "checks"}.unpaid`}
          hint="If a computed container has this name already, this replaces its query."
          {...form.field("container")}
        />
      )}
      <TextArea
        label="Query"
        required
        rows={8}
        hint="A SELECT in this datastore's dialect. It is analysed, and never run."
        {...form.field("sql")}
      />
    </Dialog>
  );
}

function Container({ datastore, of }: { datastore: Datastore; of: Computed }) {
  return (
    <li>
      <div className="row">
        <Link href={buildUrl(["datastores", datastore.name, "containers"], { q: of.name })}>{of.name}</Link>
        {usePermissions().edit && (
          <span className="row push">
            <DialogButton
              aria-label={`Edit ${of.name}`}
              dialog={(close) => <DefinitionDialog datastore={datastore} of={of} onClose={close} />}
            >
              Edit
            </DialogButton>
            <ConfirmButton
              action="Retire"
              subject={of.name}
              act={() =>
                write("delete", "/datastores/{name}/computed/{container}", { name: datastore.name, container: of.name })
              }
            >
              <p>
                Its query, and the connections that the query gives, leave the graph. Earlier dates still show them.
              </p>
            </ConfirmButton>
          </span>
        )}
      </div>
      <Code text={of.sql} sql />
    </li>
  );
}

/** Lists the containers that people have defined by a SELECT. */
export function ComputedContainers({ datastore }: { datastore: Datastore }) {
  const pages = usePages("/datastores/{name}/computed", { name: datastore.name, limit: 20 });
  const add = (
    <Restricted needs="edit" to="add one">
      <DialogButton dialog={(close) => <DefinitionDialog datastore={datastore} onClose={close} />}>
        <Plus /> Add computed container
      </DialogButton>
    </Restricted>
  );
  const empty = <p className="muted">It has none. A computed container is a dataset that exists only as a query.</p>;
  return (
    <Section title="Computed containers" aside={add}>
      <LoadedList pages={pages} empty={empty}>
        {(containers) => (
          <ul className="box list">
            {containers.map((container) => (
              <Container key={container.name} datastore={datastore} of={container} />
            ))}
          </ul>
        )}
      </LoadedList>
    </Section>
  );
}
