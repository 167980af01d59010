import { type Params, write } from "../api/client";
import { useEdit } from "../api/edits";
import { Dialog } from "../ui/Dialog";

interface Props {
  what: string;
  params: Params<"/connections/{id}", "delete">;
  onDone?: () => void;
  onClose: () => void;
}

export function DeleteDialog({ what, params, onDone, onClose }: Props) {
  const edit = useEdit(
    () => write("delete", "/connections/{id}", params),
    () => {
      onClose();
      onDone?.();
    },
  );
  return (
    <Dialog title={`Delete ${what}?`} action="Delete" danger edit={edit} onClose={onClose}>
      <p className="muted">Only what people added goes. If another source reports it too, it stays drawn.</p>
    </Dialog>
  );
}
