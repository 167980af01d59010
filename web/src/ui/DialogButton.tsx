import { type ComponentProps, type ReactNode, useState } from "react";
import { Dialog } from "./Dialog";
import { useForm } from "./useForm";

/** A button that opens a dialog. */
export function DialogButton({
  dialog,
  ...rest
}: { dialog: (close: () => void) => ReactNode } & ComponentProps<"button">) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" className="button" aria-haspopup="dialog" onClick={() => setOpen(true)} {...rest} />
      {open && dialog(() => setOpen(false))}
    </>
  );
}

interface Question {
  /** The button's word, such as "Remove". */
  action: string;
  /** What it acts on, such as "the datastore shop". */
  subject: string;
  act: () => Promise<unknown>;
  /** Called before the page is read again, so that it can leave a page whose subject is gone. */
  onDone?: () => void;
  danger?: boolean;
  /** Says what will be removed, and what will stay. */
  children: ReactNode;
}

function ConfirmDialog({
  action,
  subject,
  act,
  onDone,
  danger = true,
  children,
  onClose,
}: Question & { onClose: () => void }) {
  const form = useForm({
    initial: {},
    submit: act,
    onDone() {
      onClose();
      onDone?.();
    },
  });
  return (
    <Dialog title={`${action} ${subject}?`} action={action} danger={danger} form={form} onClose={onClose}>
      {children}
    </Dialog>
  );
}

/** A button that says what an edit will do, and makes it only if the user then agrees. */
export const ConfirmButton = (question: Question) => (
  <DialogButton
    aria-label={`${question.action} ${question.subject}`}
    dialog={(close) => <ConfirmDialog {...question} onClose={close} />}
  >
    {question.action}
  </DialogButton>
);
