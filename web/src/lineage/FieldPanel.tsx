import type { UseQueryResult } from "@tanstack/react-query";
import { Link } from "wouter";
import type { Asset, Graph } from "../api/types";
import { AssetName } from "../assets/AssetName";
import { shortName } from "../assets/names";
import { assetAddress } from "../shell/address";
import { Code } from "../ui/Code";
import { InParts } from "../ui/InParts";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { classes, count } from "../ui/words";
import { ConnectButtons } from "./ConnectButtons";
import { fold, useActions } from "./model";
import { StepInputs } from "./StepInputs";
import { stepsOf } from "./steps";

function Steps({ path, card, field }: { path: Graph; card: string; field: string }) {
  const actions = useActions();
  const assets = new Map(path.assets.map((asset) => [asset.id, asset]));
  const steps = stepsOf(path);
  if (!steps.length) return <p className="muted">No field connection leads to this field or from it.</p>;
  const link = (connection: string, name: string) => (
    <button type="button" className="link" title="Show the evidence" onClick={() => actions.showConnection(connection)}>
      {name}
    </button>
  );
  return (
    <Section title="Path" aside={<span className="muted">{count(steps.length, "step")}, in the order of flow</span>}>
      {path.truncated && <p className="note warn">The path was cut at {count(path.assets.length, "asset")}.</p>}
      <InParts items={steps} size={40}>
        {(shown) => (
          <ol className="steps">
            {shown.map((step) => (
              <li
                key={`${step.asset} ${step.field}`}
                className={classes(step.asset === card && fold(step.field ?? "") === fold(field) && "here")}
              >
                <p>
                  <span className="muted">{shortName(assets.get(step.asset) as Asset)}</span>
                  {step.field ? <strong>.{step.field}</strong> : ", as a whole"}
                </p>
                {step.expression && <Code text={step.expression} sql />}
                <StepInputs step={step} assets={assets} link={link} />
              </li>
            ))}
          </ol>
        )}
      </InParts>
    </Section>
  );
}

export function FieldPanel(props: { asset: Asset; field: string; path: UseQueryResult<Graph>; readOnly: boolean }) {
  const { asset, field, path, readOnly } = props;
  return (
    <>
      <h2>
        <AssetName asset={asset} field={field} />
      </h2>
      <div className="row">
        <Link className="button" href={assetAddress(asset.id, { field }, "impact")}>
          Impact
        </Link>
        <Link className="button" href={assetAddress(asset.id, { field }, "trace")}>
          Trace
        </Link>
        {!readOnly && <ConnectButtons asset={asset} field={field} />}
      </div>
      <Loaded query={path}>{(graph) => <Steps path={graph} card={asset.id} field={field} />}</Loaded>
    </>
  );
}
