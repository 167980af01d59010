import { useState } from "react";
import { useRead } from "../api/queries";
import { AssetById } from "../assets/AssetById";
import { ConnectionDifferences } from "../comparison/DifferencePanels";
import { type Comparison, dateOf } from "../comparison/differences";
import { DeleteDialog } from "../editing/DeleteDialog";
import { ExcludeDialog } from "../editing/ExcludeDialog";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { useAsOf } from "../ui/AsOf";
import { DescriptionList } from "../ui/DescriptionList";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Time } from "../ui/Time";
import { EvidenceItem } from "./EvidenceItem";
import { FieldConnections, nameOf, type Removal } from "./FieldConnections";
import { allFields, useActions } from "./model";
import { CONNECTION_FLAGS, flagsOf } from "./sources";

function RemovalDialog({ id, how, field, onClose }: Removal & { id: string; onClose: () => void }) {
  const actions = useActions();
  const which = { upstream_field: field?.upstream, downstream_field: field?.downstream ?? undefined };
  const shared = {
    what: field ? nameOf(field) : "this connection",
    onClose,
    onDone: field ? undefined : () => actions.focus({}),
  };
  return how === "delete" ? (
    <DeleteDialog params={{ id, ...which }} {...shared} onDone={() => actions.focus({})} />
  ) : (
    <ExcludeDialog order={{ connection: id, ...which }} {...shared} />
  );
}

export function EvidencePanel(props: { id: string; comparison: Comparison | undefined; readOnly: boolean }) {
  const { id, comparison, readOnly } = props;
  const asOf = dateOf(comparison?.connections.get(id)?.change, comparison, useAsOf());
  const query = useRead("/connections/{id}", { id, as_of: asOf }, { enabled: !comparison?.pending });
  const isChangeable = !readOnly && !asOf;
  const editable = usePermissions().edit && isChangeable;
  const [removal, setRemoval] = useState<Removal>();
  return (
    <Loaded query={query}>
      {(connection) => {
        const manual = connection.evidence.filter(
          (evidence) => evidence.source.type === "manual" && !evidence.retired_at,
        );
        return (
          <>
            <DescriptionList
              of={{
                From: <AssetById id={connection.upstream} />,
                To: <AssetById id={connection.downstream} />,
                "First seen": <Time at={connection.first_seen} />,
                "Last seen": <Time at={connection.last_seen} />,
              }}
            />
            {comparison && <ConnectionDifferences comparison={comparison} of={connection} />}
            {flagsOf(connection).map((flag) => (
              <p key={flag} className="note warn sentence">
                <strong>{flag}.</strong> {CONNECTION_FLAGS[flag]}.
              </p>
            ))}
            {isChangeable && (
              <Restricted needs="edit" to="remove a wrong connection">
                <div className="row">
                  {manual.length > 0 && (
                    <button
                      type="button"
                      className="button"
                      aria-haspopup="dialog"
                      onClick={() => setRemoval({ how: "delete" })}
                    >
                      Delete manual connection
                    </button>
                  )}
                  <button
                    type="button"
                    className="button"
                    aria-haspopup="dialog"
                    onClick={() => setRemoval({ how: "exclude" })}
                  >
                    Exclude as wrong
                  </button>
                </div>
              </Restricted>
            )}
            <Section title="Evidence">
              <ul className="box list">
                {connection.evidence.map((evidence, index) => (
                  <EvidenceItem key={index} evidence={evidence} open={index === 0} />
                ))}
              </ul>
              {connection.evidence_truncated && <p className="muted">There is older evidence besides.</p>}
            </Section>
            <FieldConnections
              fields={allFields(connection)}
              manual={manual}
              onRemove={editable ? setRemoval : undefined}
            />
            {removal && <RemovalDialog id={id} {...removal} onClose={() => setRemoval(undefined)} />}
          </>
        );
      }}
    </Loaded>
  );
}
