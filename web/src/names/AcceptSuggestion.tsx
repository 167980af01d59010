import type { ApiResponse } from "../api/client";
import { DatastoreDialog } from "../datastores/DatastoreDialog";
import { changeList } from "../datastores/edits";
import { Restricted } from "../shell/Restricted";
import { ConfirmButton, DialogButton } from "../ui/DialogButton";
import { AliasDialog } from "./AliasDialog";
import { MappingDialog } from "./Mappings";

type Suggestion = ApiResponse<"/suggestions">["items"][number];

interface Props {
  kind: Suggestion["kind"];
  edit: Suggestion["choices"][number]["edit"];
}

function Button({ kind, edit: { datastore, namespaces, database, mapping, alias } }: Props) {
  if (alias) {
    return (
      <DialogButton dialog={(close) => <AliasDialog alias={alias} onClose={close} />}>Add this alias</DialogButton>
    );
  }
  if (mapping) {
    return (
      <DialogButton dialog={(close) => <MappingDialog datastores={[datastore]} mapping={mapping} onClose={close} />}>
        Add this mapping
      </DialogButton>
    );
  }
  if (kind === "register") {
    return (
      <DialogButton
        dialog={(close) => (
          <DatastoreDialog isNew datastore={{ name: datastore, namespaces, database }} onClose={close} />
        )}
      >
        Register {datastore}
      </DialogButton>
    );
  }
  return (
    <ConfirmButton
      action="Add"
      subject={`${namespaces.join(", ")} to ${datastore}`}
      danger={false}
      act={() => changeList(datastore, "namespaces", (all) => [...all, ...namespaces])}
    >
      <p>
        Tables that have the same name in both become one asset. Do this only if they are one system, and not a copy. To
        undo it, edit the datastore.
      </p>
    </ConfirmButton>
  );
}

/** Opens the form that acts on a suggestion, filled in, so that a person sees the edit before it is made. */
export const AcceptSuggestion = (props: Props) => (
  <Restricted needs={props.kind === "alias" ? "edit" : "administer"} to="accept this">
    <Button {...props} />
  </Restricted>
);
