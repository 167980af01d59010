import { usePages } from "../api/queries";
import type { Asset, FormulaChange } from "../api/types";
import { NamedJobLink } from "../jobs/JobLink";
import { SOURCE_TYPES } from "../lineage/sources";
import { useAsOf } from "../ui/AsOf";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Time } from "../ui/Time";
import { FormulaDiff } from "./FormulaDiff";

/** Names the job, or else the datastore or publisher, that changed a formula. */
export const ChangedBy = ({ change: { job, source } }: { change: FormulaChange }) => (
  <span className="muted prose">
    by {job ? <NamedJobLink {...job} /> : `${SOURCE_TYPES[source.type]}: ${source.name}`}
  </span>
);

export const EarlierFormulasNote = () => (
  <p className="note warn">Only the latest changes of formulas are listed. Set an earlier date to see older ones.</p>
);

/** Lists the changes to one field's formula, newest first. */
export function FormulaHistory({ asset, field }: { asset: Pick<Asset, "id">; field: string }) {
  const pages = usePages("/assets/{id}/formula-changes", { id: asset.id, field, as_of: useAsOf(), limit: 5 });
  return (
    <Section title="History of its formula">
      <LoadedList pages={pages} empty={<p className="muted">No change to it is known.</p>}>
        {(changes) => (
          <ol className="steps">
            {changes.map((change) => (
              <li key={JSON.stringify(change)}>
                <div className="row">
                  <Time at={change.time} exact />
                  <ChangedBy change={change} />
                </div>
                <FormulaDiff before={change.before} after={change.after} />
              </li>
            ))}
          </ol>
        )}
      </LoadedList>
      {pages.first?.truncated && !pages.more && <EarlierFormulasNote />}
    </Section>
  );
}
