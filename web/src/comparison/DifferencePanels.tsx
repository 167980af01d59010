// The parts of the side panel that describe differences.
import type { ReactNode } from "react";
import type { Asset, Connection } from "../api/types";
import { ShortName } from "../assets/AssetName";
import { FormulaDiff } from "../changes/FormulaDiff";
import { nameOf } from "../lineage/FieldConnections";
import { useActions, type VisibleGraph } from "../lineage/model";
import { Code } from "../ui/Code";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { ChangeMark } from "./ChangeMark";
import {
  CHANGES,
  type Change,
  type Comparison,
  drawnDifferences,
  type FieldDifference,
  fieldDifference,
  formulasToCompare,
} from "./differences";
import { dayOf } from "./period";

function Differences({ title, aside, items }: { title: string; aside?: ReactNode; items: ReactNode[] }) {
  if (!aside && !items.length) return null;
  return (
    <Section title={title} aside={aside}>
      {items.length > 0 && (
        <ShowMoreList items={items}>{(shown) => <ul className="box list dense">{shown}</ul>}</ShowMoreList>
      )}
    </Section>
  );
}

const titleOf = ({ period }: Comparison) => `From ${dayOf(period.since)} to ${dayOf(period.until)}`;
const markOf = (change: Change | null | undefined) => change && <ChangeMark change={change} />;

function FieldItem({ field }: { field: FieldDifference }) {
  const [before = "", after = ""] = formulasToCompare(field).map((formulas) => formulas.join(";\n"));
  return (
    <li className="stack">
      <div className="row">
        <ChangeMark change={field.change} />
        <strong>{field.name ?? "Its filters and joins"}</strong>
        <code className="muted">{[field.type_before, field.type_after].filter(Boolean).join(" → ")}</code>
      </div>
      {before && after ? (
        <FormulaDiff before={before} after={after} />
      ) : (
        (before || after) && <Code text={before || after} sql />
      )}
    </li>
  );
}

const fieldItems = (fields: FieldDifference[]) => fields.map((field) => <FieldItem key={field.name} field={field} />);

/** Shows how an asset differs, or only one of its fields. */
export function AssetDifferences(props: { comparison: Comparison; asset: string; field?: string }) {
  const { comparison, asset, field } = props;
  const difference = comparison.assets.get(asset);
  const fields = field ? [fieldDifference(difference, field) ?? []].flat() : (difference?.fields ?? []);
  const change = difference?.change === "changed" ? undefined : difference?.change;
  return <Differences title={titleOf(comparison)} aside={markOf(change)} items={fieldItems(fields)} />;
}

export function ConnectionDifferences({ comparison, of }: { comparison: Comparison; of: Connection }) {
  const difference = comparison.connections.get(of.id);
  if (!difference) return null;
  const pairs = CHANGES.flatMap((change) =>
    difference[`fields_${change}`].map((pair) => (
      <li key={nameOf(pair)}>
        <div className="row">
          <ChangeMark change={change} /> {nameOf(pair)}
        </div>
      </li>
    )),
  );
  const target = comparison.assets.get(of.downstream);
  const formulas = new Set(difference.fields_changed.flatMap((pair) => fieldDifference(target, pair.downstream) ?? []));
  return (
    <Differences
      title={titleOf(comparison)}
      aside={markOf(difference.change)}
      items={[...pairs, ...fieldItems([...formulas])]}
    />
  );
}

/** Lists every difference that the drawing marks. Choosing one selects it. */
export function DifferenceList({ comparison, visibleGraph }: { comparison: Comparison; visibleGraph: VisibleGraph }) {
  const actions = useActions();
  const { assets, connections } = drawnDifferences(comparison, visibleGraph);
  const name = (id: string) => <ShortName asset={visibleGraph.assets.get(id) as Asset} />;
  const connectionItems = connections.map(({ id, change }) => {
    const { upstream, downstream } = visibleGraph.connections.get(id) as Connection;
    return (
      <li key={id}>
        <div className="row">
          <ChangeMark change={change} />
          <button type="button" className="link" onClick={() => actions.focus({ connection: id })}>
            {name(upstream)} → {name(downstream)}
          </button>
        </div>
      </li>
    );
  });
  const assetItems = assets.map(({ asset, change, fields }) => (
    <li key={asset} className="stack">
      <div className="row">
        {markOf(change)}
        <button type="button" className="link" onClick={() => actions.focus({ card: asset })}>
          {name(asset)}
        </button>
      </div>
      {fields.length > 0 && <ul className="stack indented">{fieldItems(fields)}</ul>}
    </li>
  ));
  return (
    <>
      <h2>{titleOf(comparison)}</h2>
      {!assets.length && !connections.length && !comparison.pending && (
        <p className="muted">Nothing that is drawn differs.</p>
      )}
      <Differences title="Connections" items={connectionItems} />
      <Differences title="Assets" items={assetItems} />
    </>
  );
}
