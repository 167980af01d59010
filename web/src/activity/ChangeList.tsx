import { useState } from "react";
import { Link } from "wouter";
import { usePages } from "../api/queries";
import type { ConnectionChange, FormulaChange } from "../api/types";
import { AssetLink } from "../assets/AssetName";
import { FormulaDiff } from "../changes/FormulaDiff";
import { nameOf } from "../lineage/FieldConnections";
import { SourceNames } from "../lineage/StepInputs";
import { assetUrl } from "../shell/urls";
import { DayRange, useDayRange } from "../ui/DayRange";
import { daysAgo } from "../ui/days";
import { Empty } from "../ui/Empty";
import { LoadedList } from "../ui/Loaded";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Time } from "../ui/Time";

const MAX_FIELDS = 12;
const BADGES = { added: "good", retired: "bad", changed: "warn" };

function FieldChanges({ label, fields }: { label: string; fields: ConnectionChange["fields_added"] }) {
  if (!fields.length) return null;
  return (
    <ShowMoreList items={fields} size={MAX_FIELDS}>
      {(shown) => (
        <p className="indented">
          <span className="muted">{label}</span> {shown.map(nameOf).join(", ")}
        </p>
      )}
    </ShowMoreList>
  );
}

function Formula({ asset, formula }: { asset: string; formula: FormulaChange }) {
  const { field, time, source, before, after } = formula;
  return (
    <div className="stack indented">
      <div className="row">
        <Link href={assetUrl(asset, { field }, "trace")} title="Trace this field">
          <strong>{field}</strong>
        </Link>
        <Time at={time} exact />
        <SourceNames sources={[source]} />
      </div>
      <FormulaDiff before={before} after={after} />
    </div>
  );
}

function Change({ change }: { change: ConnectionChange }) {
  const { upstream, downstream, formulas } = change;
  return (
    <li className="stack">
      <div className="row">
        <span className={`badge ${BADGES[change.change]}`}>{change.change}</span>
        {upstream.id === downstream.id ? (
          <span className="muted">within</span>
        ) : (
          <>
            <AssetLink asset={upstream} /> →
          </>
        )}
        <AssetLink asset={downstream} />
        <SourceNames sources={change.sources} />
        <span className="push muted">
          <Time at={change.time} exact />
        </span>
      </div>
      <FieldChanges label="Fields added:" fields={change.fields_added} />
      <FieldChanges label="Fields retired:" fields={change.fields_retired} />
      {formulas.toReversed().map((formula, index) => (
        <Formula key={index} asset={downstream.id} formula={formula} />
      ))}
      {change.formulas_truncated && (
        <p className="note warn">Earlier formulas are left out. Choose a shorter period to see them.</p>
      )}
    </li>
  );
}

/** Lists the connections, fields and formulas that changed between two days. */
export function ChangeList() {
  const [weekAgo] = useState(() => daysAgo(7));
  const { since = weekAgo, until } = useDayRange(weekAgo);
  const pages = usePages("/changes", { since, until, limit: 100 }, { keyOf: (change) => change.connection });
  return (
    <>
      <div className="row">
        <DayRange defaultSince={weekAgo} />
      </div>
      <LoadedList pages={pages} empty={<Empty title="Nothing changed in this period" />}>
        {(changes) => (
          <ul className="box list">
            {changes.map((change) => (
              <Change key={change.connection} change={change} />
            ))}
          </ul>
        )}
      </LoadedList>
    </>
  );
}
