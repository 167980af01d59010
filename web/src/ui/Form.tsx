import type { ReactNode } from "react";
import { MutationError } from "./ErrorMessages";
import type { Submittable } from "./useForm";

/** Lays out a form: its fields, then any refusal that is about none of them, then its buttons. */
export function Form({ form, buttons, children }: { form: Submittable; buttons: ReactNode; children: ReactNode }) {
  return (
    <form className="form" noValidate onSubmit={form.onSubmit}>
      {children}
      <MutationError reason={form.error} />
      {buttons}
    </form>
  );
}
