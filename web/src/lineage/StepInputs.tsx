import { Fragment, type ReactNode } from "react";
import type { Asset, FieldConnection, Source } from "../api/types";
import { ShortName } from "../assets/AssetName";
import { SourceName } from "../jobs/JobLink";
import { underscoresToSpaces } from "../ui/format";
import { readMembers } from "./members";
import { isWithinTable, ROWS } from "./model";
import { SOURCE_TYPES } from "./sources";
import type { Step } from "./steps";

const UNLABELLED_SUBTYPES = ["IDENTITY", "TRANSFORMATION"];

export function FieldKind({ via }: { via: FieldConnection | undefined }) {
  if (!via) return <span className="badge warn">no field lineage</span>;
  const subtype =
    via.subtype && !UNLABELLED_SUBTYPES.includes(via.subtype)
      ? underscoresToSpaces(via.subtype.toLowerCase())
      : undefined;
  const words = [via.kind === "indirect" && via.downstream !== ROWS && "indirect", subtype].filter(Boolean).join(": ");
  return (
    <>
      {words && <span className="badge">{words}</span>}
      {via.stale && <span className="badge warn">stale</span>}
    </>
  );
}

const MAX_SOURCES = 3;

/** Names the jobs, datastores, publishers or people that gave a field connection or a formula. */
export function SourceNames({ sources }: { sources: Source[] }) {
  const names = sources.map(({ type, name }) => `${SOURCE_TYPES[type]}: ${name}`);
  const more = names.length > MAX_SOURCES ? ` and ${names.length - MAX_SOURCES} more` : "";
  return (
    <span className="muted small prose" title={names.join("\n")}>
      {sources.slice(0, MAX_SOURCES).map((source, index) => (
        <Fragment key={index}>
          {index > 0 && ", "}
          {SOURCE_TYPES[source.type]}: <SourceName source={source} />
        </Fragment>
      ))}
      {more}
    </span>
  );
}

interface Props {
  step: Step;
  assets: ReadonlyMap<string, Asset>;
  /** Wraps an input's name in a link or button that shows its evidence. */
  link: (connection: string, name: ReactNode) => ReactNode;
}

export function StepInputs({ step, assets, link }: Props) {
  return (
    <ul className="inputs">
      {step.inputs.map(({ connection, via }, index) => {
        const from = assets.get(connection.upstream);
        const fromRows = via?.upstream === ROWS;
        const read = via && !fromRows && readMembers(via).join(", ");
        const name = (
          <>
            {from && <ShortName asset={from} />}
            {read && `.${read}`}
          </>
        );
        return (
          <li key={index} className="row">
            <span className="muted">{fromRows ? "from the rows of" : "from"}</span>
            {link(connection.id, name)}
            {isWithinTable(connection) && <span className="badge">same table</span>}
            <FieldKind via={via} />
            <SourceNames sources={(via ?? connection).sources} />
          </li>
        );
      })}
    </ul>
  );
}
