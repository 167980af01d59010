// A form's inputs, each with its label, its hint and its message. `useForm` binds them to their values.
import { type ComponentProps, type ReactNode, useId } from "react";
import { classes, sentenceClass } from "./format";

interface Labels {
  label: string;
  hint?: ReactNode;
  error?: string;
}

type Bound<Tag extends "input" | "textarea" | "select", Value = string> = Labels &
  Omit<ComponentProps<Tag>, "onChange" | "value"> & { value: Value; onChange: (value: Value) => void };

interface InputProps {
  id: string;
  "aria-invalid": boolean;
  "aria-describedby": string | undefined;
}

export function Field({ label, hint, error, children }: Labels & { children: (props: InputProps) => ReactNode }) {
  const id = useId();
  const describedBy = [error && `${id}error`, hint && `${id}hint`].filter(Boolean).join(" ");
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-invalid": Boolean(error), "aria-describedby": describedBy || undefined })}
      {error && (
        <span id={`${id}error`} className={classes("error-text small", sentenceClass(error))} role="alert">
          {error}
        </span>
      )}
      {hint && (
        <span id={`${id}hint`} className="muted small">
          {hint}
        </span>
      )}
    </div>
  );
}

export function TextField(props: Bound<"input"> & { suggestions?: string[] }) {
  const { label, hint, error, suggestions, onChange, ...rest } = props;
  const list = useId();
  return (
    <Field {...{ label, hint, error }}>
      {(input) => (
        <>
          <input
            autoComplete="off"
            spellCheck={false}
            list={suggestions && list}
            onChange={(event) => onChange(event.target.value)}
            {...input}
            {...rest}
          />
          {suggestions && (
            <datalist id={list}>
              {suggestions.map((suggestion) => (
                <option key={suggestion} value={suggestion} />
              ))}
            </datalist>
          )}
        </>
      )}
    </Field>
  );
}

export function TextArea({ label, hint, error, onChange, ...rest }: Bound<"textarea">) {
  return (
    <Field {...{ label, hint, error }}>
      {(input) => (
        <textarea rows={3} spellCheck={false} onChange={(event) => onChange(event.target.value)} {...input} {...rest} />
      )}
    </Field>
  );
}

export function SelectField<Value extends string>(props: Bound<"select", Value> & { options: [Value, string][] }) {
  const { label, hint, error, options, onChange, ...rest } = props;
  return (
    <Field {...{ label, hint, error }}>
      {(input) => (
        <select onChange={(event) => onChange(event.target.value as Value)} {...input} {...rest}>
          {options.map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function CheckField({ label, value, onChange }: Bound<"input", boolean>) {
  return (
    <label className="check">
      <input type="checkbox" checked={value} onChange={(event) => onChange(event.target.checked)} />
      {label}
    </label>
  );
}
