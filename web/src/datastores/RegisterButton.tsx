import { Plus } from "lucide-react";
import { useState } from "react";
import { useMay } from "../shell/session";
import { RegisterDialog } from "./RegisterDialog";

/** Registers a datastore. From an external reference, the form comes filled in. */
export function RegisterButton({ from }: { from?: { namespace: string } }) {
  const [open, setOpen] = useState(false);
  if (!useMay().administer) return null;
  return (
    <>
      <button type="button" className={`button ${from ? "" : "primary"}`} onClick={() => setOpen(true)}>
        <Plus /> Register datastore
      </button>
      {open && <RegisterDialog namespace={from?.namespace} onClose={() => setOpen(false)} />}
    </>
  );
}
