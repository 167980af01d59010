import type { Evidence, FieldConnection } from "../api/types";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { memberPaths } from "./members";
import { ROWS } from "./model";
import { FieldKind, SourceNames } from "./StepInputs";

/**
 * How to remove a connection: delete a manual one, or exclude one that a source reported. If `field` is set, only that
 * field connection is removed.
 */
export type Removal = { how: "delete" | "exclude"; field?: FieldConnection };

export const nameOf = (field: Pick<FieldConnection, "upstream" | "downstream">) =>
  `${field.upstream === ROWS ? "the rows" : field.upstream} → ${field.downstream ?? "the whole table"}`;

interface Props {
  fields: FieldConnection[];
  manual: Evidence[];
  onRemove: ((removal: Removal) => void) | undefined;
}

export function FieldConnections({ fields, manual, onRemove }: Props) {
  const manualNames = new Set(manual.flatMap((evidence) => evidence.fields.map(nameOf)));
  function item(field: FieldConnection, index: number) {
    const name = nameOf(field);
    const [how, verb] = manualNames.has(name) ? (["delete", "Delete"] as const) : (["exclude", "Exclude"] as const);
    return (
      <li key={index}>
        <div className="row">
          <span>{name}</span>
          <FieldKind via={field} />
          <SourceNames sources={field.sources} />
          {onRemove && (
            <button
              type="button"
              className="link push"
              aria-label={`${verb} ${name}`}
              aria-haspopup="dialog"
              onClick={() => onRemove({ how, field })}
            >
              {verb}
            </button>
          )}
        </div>
        {memberPaths(field).map((path) => (
          <div key={path} className="small indented">
            {path}
          </div>
        ))}
        {field.expression && <code className="muted">{field.expression}</code>}
      </li>
    );
  }
  return (
    <Section title="Field connections">
      {!fields.length && <p className="muted">No source says which fields this carries.</p>}
      <ShowMoreList items={fields}>{(shown) => <ul className="box list dense">{shown.map(item)}</ul>}</ShowMoreList>
    </Section>
  );
}
