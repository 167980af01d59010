import { Fragment, type ReactNode, useState } from "react";
import { Link } from "wouter";
import { count } from "./format";

const MAX_SHOWN = 3;

interface Step {
  href: string;
  /** Its whole name, for the tooltip. */
  name: string;
  label: ReactNode;
}

/** Shows a path on one line. A long one keeps its ends, and opens to show the rest. */
export function PathSteps({ steps }: { steps: Step[] }) {
  const [isOpen, setOpen] = useState(false);
  const shown = steps.length > MAX_SHOWN && !isOpen ? [steps[0], undefined, steps.at(-1)] : steps;
  return (
    <span className="through" title={steps.map(({ name }) => name).join(" → ")}>
      {shown.map((step, index) => (
        <Fragment key={index}>
          {index > 0 && " → "}
          {step ? (
            <Link href={step.href}>{step.label}</Link>
          ) : (
            <button type="button" className="link" onClick={() => setOpen(true)}>
              {count(steps.length - 2, "other")}
            </button>
          )}
        </Fragment>
      ))}
    </span>
  );
}
