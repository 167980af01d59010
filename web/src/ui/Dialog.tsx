import { type ReactNode, useEffect, useId, useRef } from "react";
import { createPortal } from "react-dom";
import { Form } from "./Form";
import { classes } from "./format";
import type { Submittable } from "./useForm";

interface Props {
  title: string;
  action: string;
  danger?: boolean;
  form: Submittable;
  onClose: () => void;
  children: ReactNode;
}

/** A modal form that makes one edit. If the server refuses the edit, the form stays open with the user's input. */
export function Dialog({ title, action, danger, form, onClose, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useEffect(() => dialog.current?.showModal(), []);
  const buttons = (
    <div className="row end">
      <button type="button" className="button" onClick={() => dialog.current?.close()}>
        Cancel
      </button>
      <button type="submit" className={classes("button", danger ? "danger" : "primary")} disabled={form.isPending}>
        {action}
      </button>
    </div>
  );
  return createPortal(
    <dialog ref={dialog} className="box" aria-labelledby={heading} onClose={onClose}>
      <Form form={form} buttons={buttons}>
        <h2 id={heading}>{title}</h2>
        {children}
      </Form>
    </dialog>,
    document.body,
  );
}
