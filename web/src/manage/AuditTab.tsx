import { Link } from "wouter";
import type { ApiResponse } from "../api/client";
import { usePages } from "../api/queries";
import { currentUrlWith, useQueryString } from "../shell/urls";
import { Code } from "../ui/Code";
import { DayRange, useDayRange } from "../ui/DayRange";
import { Empty } from "../ui/Empty";
import { FilterChip } from "../ui/FilterChip";
import { LoadedList } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";

type Entry = ApiResponse<"/audit">["items"][number];

const ACTIONS: Partial<Record<string, string>> = {
  "alias.add": "Added an alias",
  "alias.delete": "Removed an alias",
  "asset.change": "Edited an asset",
  "computed.define": "Defined a computed container",
  "computed.retire": "Retired a computed container",
  "connection.add": "Added a connection",
  "connection.delete": "Deleted a connection",
  "datastore.change": "Edited a datastore",
  "datastore.delete": "Removed a datastore",
  "datastore.register": "Registered a datastore",
  "datastore.sync": "Requested a sync",
  "exclusion.add": "Added an exclusion",
  "exclusion.undo": "Undid an exclusion",
  "key.create": "Created a key",
  "key.revoke": "Revoked a key",
  prune: "Pruned",
  purge: "Erased",
  rebuild: "Rebuilt",
  retry: "Retried",
  "session.start": "Signed in",
};

/** Names what an entry is about. Where its subject is only an id, the names are in its details. */
function subjectOf({ subject, detail }: Entry): string {
  const parts = typeof detail.connection === "object" ? { ...detail, ...(detail.connection as object) } : detail;
  const nameAt = (key: string) => (parts as Record<string, { name?: unknown } | null>)[key]?.name;
  const names = ["asset", "upstream", "downstream", "name", "same_as", "datasets", "jobs"].map(nameAt);
  return names.filter((name) => typeof name === "string").join(" → ") || subject;
}

function Subject({ entry }: { entry: Entry }) {
  if (!Object.keys(entry.detail).length) return subjectOf(entry);
  return (
    <details>
      <summary className="plain">{subjectOf(entry)}</summary>
      <Code text={JSON.stringify(entry.detail, null, 2)} />
    </details>
  );
}

/** Lists who changed what, newest first. */
export function AuditTab() {
  const { actor } = useQueryString();
  const filters = { actor, ...useDayRange() };
  const pages = usePages("/audit", { ...filters, limit: 50 });
  const empty = (
    <Empty title={Object.values(filters).some(Boolean) ? "No change matches" : "Nobody has changed anything yet"} />
  );
  return (
    <>
      <div className="row">
        <DayRange />
        <FilterChip text={actor && `By ${actor}`} clears={["actor"]} />
      </div>
      <LoadedList pages={pages} empty={empty}>
        {(entries) => (
          <Table
            rows={entries}
            id={({ time, action, subject }) => `${time} ${action} ${subject}`}
            columns={[
              { title: "When", kind: "tight", cell: ({ time }) => <Time at={time} exact /> },
              {
                title: "Who",
                kind: "tight",
                cell: (entry) => (
                  <Link href={currentUrlWith({ actor: entry.actor })} title="Show only their changes">
                    {entry.actor}
                  </Link>
                ),
              },
              { title: "What", kind: "tight", cell: ({ action }) => ACTIONS[action] ?? action },
              { title: "Subject", cell: (entry) => <Subject entry={entry} /> },
            ]}
          />
        )}
      </LoadedList>
    </>
  );
}
