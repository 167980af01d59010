import type { Evidence, FieldConnection } from "../api/types";
import { InParts } from "../ui/InParts";
import { Section } from "../ui/Page";
import { FieldKind } from "./StepInputs";

/** What people added is deleted, and what sources report is excluded. Without a field, it is the whole connection. */
export type Removal = { how: "delete" | "exclude"; field?: FieldConnection };

export const nameOf = (field: FieldConnection) => `${field.upstream} → ${field.downstream ?? "the whole table"}`;

interface Props {
  fields: FieldConnection[];
  manual: Evidence[];
  onRemove: ((removal: Removal) => void) | undefined;
}

export function FieldConnections({ fields, manual, onRemove }: Props) {
  const byHand = new Set(manual.flatMap((one) => one.fields.map(nameOf)));
  function item(field: FieldConnection) {
    const name = nameOf(field);
    const [how, verb] = byHand.has(name) ? (["delete", "Delete"] as const) : (["exclude", "Exclude"] as const);
    return (
      <li key={name}>
        <div className="row">
          <span>{name}</span>
          <FieldKind via={field} />
          {onRemove && (
            <button
              type="button"
              className="link push"
              aria-label={`${verb} ${name}`}
              onClick={() => onRemove({ how, field })}
            >
              {verb}
            </button>
          )}
        </div>
        {field.expression && <code className="muted">{field.expression}</code>}
      </li>
    );
  }
  return (
    <Section title="Field connections">
      {!fields.length && <p className="muted">No source says which fields this carries.</p>}
      <InParts items={fields}>{(shown) => <ul className="box list dense">{shown.map(item)}</ul>}</InParts>
    </Section>
  );
}
