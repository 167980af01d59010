import { Plus } from "lucide-react";
import { Restricted } from "../shell/Restricted";
import { DialogButton } from "../ui/DialogButton";
import { classes } from "../ui/format";
import { type Reference, RegisterDialog } from "./RegisterDialog";

/** Opens the form that registers a datastore. `from` is an external reference that pre-fills the form. */
export const RegisterButton = ({ from }: { from?: Reference }) => (
  <Restricted needs="administer" to="register a datastore">
    <DialogButton
      className={classes("button", !from && "primary")}
      dialog={(close) => <RegisterDialog {...from} onClose={close} />}
    >
      <Plus /> Register datastore
    </DialogButton>
  </Restricted>
);
