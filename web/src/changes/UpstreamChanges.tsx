import type { ApiResponse } from "../api/client";
import { AssetLink } from "../assets/AssetName";
import { SourceNames } from "../lineage/StepInputs";
import { count } from "../ui/format";
import { Section } from "../ui/Page";
import { Time } from "../ui/Time";
import { ChangeBadge, TypeChange } from "./ChangeBadge";
import { FormulaDiff } from "./FormulaDiff";

/** Lists the changes of schemas and formulas that a root cause answer names. */
export function UpstreamChanges({ causes }: { causes: ApiResponse<"/assets/{id}/root-cause"> }) {
  if (!causes.changes.length) return null;
  return (
    <Section title="Changes in the last week, nearest first">
      <ul className="box list">
        {causes.changes.map(({ asset, field, change, before, after, source, distance, stale, time }, index) => (
          <li key={index} className="stack">
            <div className="row">
              <AssetLink asset={asset} field={change === "removed" ? undefined : field} />
              {change === "removed" && <strong>{field}</strong>}
              <ChangeBadge change={change} />
              {change === "retyped" && <TypeChange before={before} after={after} />}
              {source && <SourceNames sources={[source]} />}
              {stale && <span className="badge warn">stale path</span>}
              <span className="push muted">
                {distance ? `${count(distance, "hop")} upstream` : "This asset"}, <Time at={time} />
              </span>
            </div>
            {change === "formula" && (
              <div className="indented">
                <FormulaDiff before={before ?? ""} after={after ?? ""} />
              </div>
            )}
          </li>
        ))}
      </ul>
      {causes.changes_truncated && <p className="note warn">There are more changes than these.</p>}
    </Section>
  );
}
