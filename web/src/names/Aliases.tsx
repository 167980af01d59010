import { Plus } from "lucide-react";
import { write } from "../api/client";
import { usePages } from "../api/queries";
import { Names } from "../assets/Names";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { ConfirmButton, DialogButton } from "../ui/DialogButton";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { AliasDialog } from "./AliasDialog";

export function Aliases() {
  const { edit } = usePermissions();
  const add = (
    <Restricted needs="edit" to="add an alias">
      <DialogButton dialog={(close) => <AliasDialog onClose={close} />}>
        <Plus /> Add alias
      </DialogButton>
    </Restricted>
  );
  const empty = <p className="muted">There are none. An alias says that two names are one dataset.</p>;
  return (
    <Section title="Aliases" aside={add}>
      <LoadedList pages={usePages("/aliases", {})} empty={empty}>
        {(aliases) => (
          <Table
            rows={aliases}
            id={({ id }) => id}
            columns={[
              { title: "Other name", cell: ({ name }) => <Names of={[name]} /> },
              { title: "Main name", cell: ({ same_as }) => <Names of={[same_as]} /> },
              { title: "Reason", cell: ({ reason }) => reason },
              { title: "By", cell: ({ created_by }) => created_by },
              { title: "When", kind: "tight", cell: ({ created_at }) => <Time at={created_at} /> },
              edit && {
                title: "",
                kind: "tight",
                cell: ({ id, name, same_as }) => (
                  <ConfirmButton
                    action="Remove"
                    subject={`the alias ${name.name}`}
                    act={() => write("delete", "/aliases/{id}", { id })}
                  >
                    <p>
                      {name.name} and {same_as.name} become two assets again. Each takes back its own lineage, and the
                      edits that were made to it.
                    </p>
                  </ConfirmButton>
                ),
              },
            ]}
          />
        )}
      </LoadedList>
    </Section>
  );
}
