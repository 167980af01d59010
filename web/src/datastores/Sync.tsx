import { RefreshCw } from "lucide-react";
import { Link } from "wouter";
import { write } from "../api/client";
import { applyEdit } from "../api/edits";
import type { Datastore } from "../api/types";
import { Restricted } from "../shell/Restricted";
import { datastoreUrl } from "../shell/urls";
import { ActionButton } from "../ui/ActionButton";
import { DescriptionList } from "../ui/DescriptionList";
import { count, duration, formatTimestamp, number, underscoresToSpaces } from "../ui/format";
import { Section } from "../ui/Page";
import { Time } from "../ui/Time";

type Report = NonNullable<Datastore["last_sync"]>;

/** As for the agent, a sync with any error has failed, even if it read some things. */
function Outcome({ report: { ended_at, errors } }: { report: Report }) {
  if (!ended_at) return <span className="badge accent">Sync began</span>;
  return errors.length ? <span className="badge bad">Failed</span> : <span className="badge good">Synced</span>;
}

/** Says in one line how a datastore's last sync ended. */
export function LastSync({ datastore: { name, last_sync, sync_requested_at } }: { datastore: Datastore }) {
  const errors = new Set(last_sync?.errors).size;
  return (
    <span className="row">
      {last_sync ? (
        <span>
          <Outcome report={last_sync} /> <Time at={last_sync.ended_at ?? last_sync.started_at} />
        </span>
      ) : (
        <span className="muted">Never synced</span>
      )}
      {errors > 0 && <Link href={datastoreUrl(name, "details")}>{count(errors, "error")}</Link>}
      {sync_requested_at && (
        <span
          className="badge accent"
          title="It begins when this datastore's agent next looks. Without an agent, nothing happens."
        >
          Waiting for its agent
        </span>
      )}
    </span>
  );
}

export const SyncButton = ({ name }: { name: string }) => (
  <Restricted needs="edit" to="request a sync">
    <ActionButton act={() => applyEdit(write("post", "/datastores/{name}/sync", { name }))}>
      <RefreshCw /> Sync now
    </ActionButton>
  </Restricted>
);

/** Shows the agent's whole report of its last sync. */
export function SyncReport({ report }: { report: Report | null }) {
  const counts = Object.entries(report?.counts ?? {}).map(
    ([what, amount]) => `${number(amount)} ${underscoresToSpaces(what)}`,
  );
  return (
    <Section title="Last sync">
      <div className="box padded stack">
        {report ? (
          <DescriptionList
            of={{
              Result: <Outcome report={report} />,
              Began: <Time at={report.started_at} exact />,
              Took: report.ended_at ? duration(report.started_at, report.ended_at) : "It has not ended",
              History:
                report.window && `${formatTimestamp(report.window.since)} to ${formatTimestamp(report.window.until)}`,
              Read: counts.join(", "),
            }}
          />
        ) : (
          <p className="muted">
            No agent has synced it. Name it in <code>headwater.toml</code> and run <code>headwater agent</code> to
            collect its tables, views and query history.
          </p>
        )}
        {[...new Set(report?.errors)].map((error) => (
          <p key={error} className="note bad reason">
            {error}
          </p>
        ))}
      </div>
    </Section>
  );
}
