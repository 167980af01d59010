// The state of a form: it trims what was typed, checks it, sends it once, and puts each message beside its field.
import { type FormEvent, useState } from "react";
import { ApiError, describeError } from "../api/client";
import { applyEdit, useAction } from "../api/edits";

type Messages<Values> = Partial<Record<keyof Values, string | false>>;

interface Options<Values, Result> {
  /** Only the first value counts, so a refresh of the page never changes what someone is typing. */
  initial: Values;
  /** Gets the trimmed values, and those with which the form began. */
  submit: (values: Values, initial: Values) => Promise<Result>;
  onDone?: (result: Result) => void;
  /** Checks what the inputs' own `required`, `min` and `max` cannot. */
  check?: (values: Values) => Messages<Values>;
  /** The form's names for the server's fields, where the two differ. */
  serverFields?: Record<string, keyof Values>;
  /** False if submitting changes no data, so that nothing needs refreshing. */
  isEdit?: boolean;
}

/** What `Form` and `Dialog` need of a form. */
export interface Submittable {
  onSubmit: (event: FormEvent<HTMLFormElement>) => void;
  isPending: boolean;
  /** The reason for a refusal that is about no single field. */
  error: string | undefined;
}

const inputsOf = (form: HTMLFormElement) => [...form.querySelectorAll<HTMLInputElement>("[name]:enabled")];

function problemOf(input: HTMLInputElement): string {
  if (input.validity.badInput) return input.validationMessage;
  return input.required && !input.value.trim() ? "This cannot be empty." : input.validationMessage;
}

/** Returns the names that an input for `fields[0].tags[2]` might have: the whole path, then "tags", then "fields". */
const namesFor = (path: string) => [path, ...path.split(/\[.*?\]|\./).reverse()];

export function useForm<Values extends object, Result>(options: Options<Values, Result>) {
  const [initial] = useState(options.initial);
  const [values, setValues] = useState(initial);
  const [messages, setMessages] = useState<Messages<Values>>({});
  const [error, setError] = useState<string>();
  const action = useAction(async (given: Values) => {
    const sent = options.submit(given, initial);
    await (options.isEdit === false ? sent.then(options.onDone) : applyEdit(sent, options.onDone));
  });

  /** Shows each message at its input, and moves the focus to the first. */
  function show(form: HTMLFormElement, found: [name: string, message: string][]) {
    const names = inputsOf(form).map((input) => input.name);
    setMessages(Object.fromEntries(found) as Messages<Values>);
    setError(found.find(([name]) => !names.includes(name))?.[1]);
    inputsOf(form)
      .find((input) => found.some(([name]) => name === input.name))
      ?.focus();
  }

  function showRefusal(form: HTMLFormElement, refusal: Error) {
    const name = namesFor((refusal instanceof ApiError && refusal.field) || "")
      .map((one) => String(options.serverFields?.[one] ?? one))
      .find((one) => inputsOf(form).some((input) => input.name === one));
    show(form, [name ? [name, refusal.message] : ["", describeError(refusal)]]);
  }

  function onSubmit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    event.stopPropagation(); // React passes events out of a dialog to the components around it
    const form = event.currentTarget;
    const trimmed = Object.fromEntries(
      Object.entries(values).map(([name, value]) => [name, typeof value === "string" ? value.trim() : value]),
    ) as Values;
    const found = [
      ...Object.entries(options.check?.(trimmed) ?? {}),
      ...inputsOf(form).map((input) => [input.name, problemOf(input)]),
    ].filter(([, message]) => message) as [string, string][];
    show(form, found);
    if (!found.length) action.mutate(trimmed, (refusal) => showRefusal(form, refusal));
  }

  function set(changes: Partial<Values>) {
    setValues((before) => ({ ...before, ...changes }));
    setMessages((before) => ({ ...before, ...Object.fromEntries(Object.keys(changes).map((name) => [name, false])) }));
  }

  /** Returns the props that bind a `TextField`, `TextArea`, `SelectField` or `CheckField` to one value. */
  const field = <Name extends keyof Values & string>(name: Name) => ({
    name,
    value: values[name],
    error: (messages[name] as string | false | undefined) || undefined,
    onChange: (value: Values[Name]) => set({ [name]: value } as unknown as Partial<Values>),
  });

  return { values, set, field, onSubmit, isPending: action.isPending, error };
}
