import { Printer } from "lucide-react";
import { Link } from "wouter";
import { RunLink } from "../activity/RunState";
import { useHeldAnswer } from "../api/heldAnswer";
import type { Asset, AssetInFull, Trace } from "../api/types";
import { FormulaHistory } from "../changes/FormulaHistory";
import { isWithinTable, ROWS } from "../lineage/model";
import { StepInputs } from "../lineage/StepInputs";
import { flagsOf, sourceBadges } from "../lineage/sources";
import { inFlowOrder, stepsInto } from "../lineage/steps";
import { assetUrl, useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { Code } from "../ui/Code";
import { CsvButton } from "../ui/CsvButton";
import { DownloadButton } from "../ui/DownloadButton";
import { Empty } from "../ui/Empty";
import { count, formatTimestamp } from "../ui/format";
import { groupBy } from "../ui/groupBy";
import { LoadedReport } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { AssetLink } from "./AssetName";
import { AssetWithBadges } from "./AssetTable";
import { FieldSelect } from "./FieldSelect";
import { GapList } from "./GapList";

const rowsOf = ({ connections, gaps }: Trace) => [...connections, ...gaps].map(({ id }) => id).sort();

function TraceSteps({ trace }: { trace: Trace }) {
  const assets = new Map(trace.assets.map((asset) => [asset.id, asset]));
  const runs = new Map(trace.runs.map((run) => [run.id, run]));
  const arriving = groupBy(trace.connections, (connection) => connection.downstream);
  const order = inFlowOrder(trace).reverse();
  const evidence = (id: string, connection: string) => assetUrl(id, { connection });

  const isOrigin = (id: string) => (arriving.get(id) ?? []).every(isWithinTable);
  const nearestFirst = (id: string) => {
    const steps = stepsInto(id, arriving.get(id) ?? []);
    return arriving.get(id)?.some(isWithinTable) ? steps.reverse() : steps;
  };

  const byField = (id: string) =>
    nearestFirst(id).map((step, index) => (
      <div key={index} className="stack indented">
        <strong>{step.field === ROWS ? "Its rows" : (step.field ?? "As a whole")}</strong>
        {step.expression && <Code text={step.expression} sql />}
        <StepInputs
          step={step}
          assets={assets}
          link={(connection, name) => <Link href={evidence(id, connection)}>{name}</Link>}
        />
      </div>
    ));
  const byTable = (id: string) =>
    arriving.get(id)?.map((connection) => (
      <div key={connection.id} className="row indented">
        <span className="muted">from</span>
        <AssetLink asset={assets.get(connection.upstream) as Asset} />
        <Link className="badge accent" title="Show the evidence" href={evidence(id, connection.id)}>
          {sourceBadges(connection).join(", ")}
        </Link>
        {flagsOf(connection).map((flag) => (
          <span key={flag} className="badge warn">
            {flag}
          </span>
        ))}
      </div>
    ));

  return (
    <ShowMoreList items={order}>
      {(shown) => (
        <ol className="steps roomy">
          {shown.map((id) => {
            const run = runs.get(trace.written_by[id] ?? "");
            return (
              <li key={id} className={id === trace.asset ? "here" : undefined}>
                <div className="row">
                  <AssetWithBadges asset={assets.get(id) as Asset} />
                  {isOrigin(id) && <span className="badge good">origin</span>}
                  {run && (
                    <span className="push muted">
                      Written by <RunLink run={run} job />
                    </span>
                  )}
                </div>
                {trace.field ? byField(id) : byTable(id)}
              </li>
            );
          })}
        </ol>
      )}
    </ShowMoreList>
  );
}

export function TraceTab({ asset }: { asset: AssetInFull }) {
  const { field, as_of: day } = useQueryString();
  const params = { id: asset.id, field, as_of: useAsOf() };
  const subject = field ? `${asset.name}.${field}` : asset.name;
  const file = {
    route: "/assets/{id}/trace",
    params,
    name: `trace of ${subject}${day ? ` as of ${day}` : ""}`,
  } as const;
  return (
    <>
      <p className="print-only">
        The trace of <strong>{subject}</strong>, as of {day ?? formatTimestamp(new Date().toISOString())}.
      </p>
      <div className="row screen-only">
        <FieldSelect asset={asset} />
        <AsOf />
        <span className="row push">
          <button type="button" className="button" onClick={() => print()}>
            <Printer /> Print
          </button>
          <DownloadButton {...file} format="html">
            File for an auditor
          </DownloadButton>
          <CsvButton {...file} />
        </span>
      </div>
      <LoadedReport query={useHeldAnswer("/assets/{id}/trace", params, rowsOf)}>
        {(trace) => (
          <>
            {trace.truncated && (
              <p className="note warn">This trace was cut at {count(trace.assets.length, "asset")}.</p>
            )}
            {!trace.field_known && (
              <p className="note warn">Nothing shows that this asset has a field {trace.field}.</p>
            )}
            {trace.connections.length ? (
              <Section
                title={
                  trace.assets.length > 1
                    ? `Back through ${count(trace.assets.length - 1, "asset")}, to where the data begins`
                    : "Within its own table"
                }
              >
                <TraceSteps trace={trace} />
              </Section>
            ) : (
              <Empty title="Nothing is known to lie upstream">
                Either the data begins here, or whatever writes it does not report to Headwater.
              </Empty>
            )}
            {trace.gaps.length > 0 && (
              <Section title="Gaps on the way">
                <GapList gaps={trace.gaps} />
                {trace.gaps_truncated && <p className="muted">There are more gaps than are listed.</p>}
              </Section>
            )}
          </>
        )}
      </LoadedReport>
      {field && <FormulaHistory asset={asset} field={field} />}
    </>
  );
}
