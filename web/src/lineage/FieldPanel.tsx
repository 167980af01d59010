import type { ReactNode } from "react";
import { Link } from "wouter";
import { useRead } from "../api/queries";
import type { Asset, Graph } from "../api/types";
import { AssetName, ShortName } from "../assets/AssetName";
import { FormulaHistory } from "../changes/FormulaHistory";
import { AssetDifferences } from "../comparison/DifferencePanels";
import { type Comparison, dateOf, fieldDifference } from "../comparison/differences";
import { assetUrl } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { Code } from "../ui/Code";
import { count } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { ConnectButtons } from "./ConnectButtons";
import { pathParams } from "./fieldPath";
import { ROWS, useActions } from "./model";
import { StepInputs } from "./StepInputs";
import { type Step, stepsOf } from "./steps";

function Steps({ title, steps, path }: { title: string; steps: Step[]; path: Graph }) {
  const actions = useActions();
  if (!steps.length) return null;
  const assets = new Map(path.assets.map((asset) => [asset.id, asset]));
  const link = (connection: string, name: ReactNode) => (
    <button type="button" className="link" title="Show the evidence" onClick={() => actions.showConnection(connection)}>
      {name}
    </button>
  );
  return (
    <Section title={title} aside={<span className="muted">{count(steps.length, "step")}, nearest first</span>}>
      {path.truncated && <p className="note warn">The path was cut at {count(path.assets.length, "asset")}.</p>}
      <ShowMoreList items={steps} size={40}>
        {(shown) => (
          <ol className="steps">
            {shown.map((step, index) => {
              const asset = assets.get(step.asset) as Asset;
              return (
                <li key={index}>
                  <div className="row">
                    <span title={asset.name}>
                      <ShortName asset={asset} />
                      {step.field === ROWS ? (
                        ", its rows"
                      ) : step.field ? (
                        <strong>.{step.field}</strong>
                      ) : (
                        ", as a whole"
                      )}
                    </span>
                    <span className="push muted small">{asset.datastore}</span>
                  </div>
                  {step.expression && <Code text={step.expression} sql />}
                  <StepInputs step={step} assets={assets} link={link} />
                </li>
              );
            })}
          </ol>
        )}
      </ShowMoreList>
    </Section>
  );
}

function Paths({ before, after }: { before: Graph; after: Graph }) {
  if (!before.connections.length && !after.connections.length)
    return <p className="muted">No field connection leads to this field or from it.</p>;
  return (
    <>
      <Steps title="Where it comes from" steps={stepsOf(before).reverse()} path={before} />
      <Steps title="Where it goes" steps={stepsOf(after)} path={after} />
    </>
  );
}

interface Props {
  asset: Asset;
  field: string;
  comparison: Comparison | undefined;
  readOnly: boolean;
}

export function FieldPanel({ asset, field, comparison, readOnly }: Props) {
  const [difference, chosenDate] = [comparison?.assets.get(asset.id), useAsOf()];
  const as_of = dateOf(fieldDifference(difference, field)?.change ?? difference?.change, comparison, chosenDate);
  // Each direction is asked for separately. Where tables form a cycle, one graph of both would not show which is which.
  const params = { ...pathParams(asset.id, field), as_of };
  const enabled = !comparison?.pending;
  const upstream = useRead("/assets/{id}/graph", { ...params, direction: "upstream" }, { enabled });
  const downstream = useRead("/assets/{id}/graph", { ...params, direction: "downstream" }, { enabled });
  const date = { as_of: as_of === chosenDate ? undefined : as_of };
  return (
    <>
      <h2>
        <AssetName asset={asset} field={field} />
      </h2>
      <div className="row">
        <Link className="button" href={assetUrl(asset.id, { field, ...date }, "impact")}>
          Impact
        </Link>
        <Link className="button" href={assetUrl(asset.id, { field, ...date }, "trace")}>
          Trace
        </Link>
      </div>
      {!readOnly && <ConnectButtons asset={asset} field={field} />}
      {comparison && <AssetDifferences comparison={comparison} asset={asset.id} field={field} />}
      <Loaded query={upstream}>
        {(before) => (
          <>
            <Loaded query={downstream}>{(after) => <Paths before={before} after={after} />}</Loaded>
            <FormulaHistory asset={asset} field={field} />
          </>
        )}
      </Loaded>
    </>
  );
}
