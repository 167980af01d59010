import { usePages } from "../api/queries";
import { Empty } from "../ui/Empty";
import { number } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Table } from "../ui/Table";

export function PendingWorkList() {
  const empty = (
    <Empty title="No work is pending">The server has worked through all the input that it has stored.</Empty>
  );
  return (
    <LoadedList pages={usePages("/pending-work", {}, { holdRows: false })} empty={empty}>
      {(rows) => (
        <>
          <p className="muted">
            The graph may be behind until this work is done. A piece is roughly as much work as one event.
          </p>
          <Table
            rows={rows}
            id={(row) => row.description}
            columns={[
              { title: "Work", cell: (row) => row.description },
              { title: "Pieces", kind: "figure", cell: (row) => number(row.amount) },
            ]}
          />
        </>
      )}
    </LoadedList>
  );
}
