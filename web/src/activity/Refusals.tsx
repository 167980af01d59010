import type { ApiResponse } from "../api/client";
import { useHeldAnswer } from "../api/heldAnswer";
import { number } from "../ui/format";
import { LoadedReport } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ShowMoreList } from "../ui/ShowMoreList";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";

const rowsOf = ({ refusals }: ApiResponse<"/events">) =>
  refusals.map(({ reason, job, key }) => JSON.stringify([reason, job, key]));

/** Lists the latest refused events with their reasons. They come with the first page of the stored events. */
export function Refusals() {
  const query = useHeldAnswer("/events", { limit: 1 }, rowsOf);
  return (
    <LoadedReport query={query}>
      {({ refusals }) =>
        refusals.length ? (
          <Section title="Refused">
            <ShowMoreList items={refusals} size={5}>
              {(rows) => (
                <Table
                  rows={rows}
                  id={(_, index) => `${index}`}
                  columns={[
                    { title: "When", kind: "tight", cell: (row) => <Time at={row.time} /> },
                    { title: "Reason", cell: (row) => <span className="error-text">{row.reason}</span> },
                    { title: "Job", cell: (row) => row.job ?? "–" },
                    { title: "Key", cell: (row) => row.key ?? "–" },
                    { title: "Times", kind: "tight", cell: (row) => number(row.count) },
                  ]}
                />
              )}
            </ShowMoreList>
          </Section>
        ) : (
          <p className="muted">No event has been refused lately.</p>
        )
      }
    </LoadedReport>
  );
}
