import { write } from "../api/client";
import { applyEdit } from "../api/edits";
import { usePages } from "../api/queries";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { ActionButton } from "../ui/ActionButton";
import { Empty } from "../ui/Empty";
import { LoadedList } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";

export function FailedWorkList() {
  const permissions = usePermissions();
  const empty = (
    <Empty title="No work has failed">
      Input that the server cannot apply to the graph is set aside, and is listed here with the reason.
    </Empty>
  );
  return (
    <LoadedList pages={usePages("/failed-work", {})} empty={empty}>
      {(rows) => (
        <>
          <div className="heading">
            <p className="muted">This input is stored, but the graph lacks its lineage until a retry succeeds.</p>
            <Restricted needs="administer" to="retry it">
              <ActionButton act={() => applyEdit(write("post", "/failed-work/retry", {}))}>Retry all</ActionButton>
            </Restricted>
          </div>
          <Table
            rows={rows}
            id={(row) => row.id}
            columns={[
              { title: "Work", cell: (row) => row.description },
              { title: "Reason", cell: (row) => row.reason },
              { title: "Failed", kind: "tight", cell: (row) => <Time at={row.failed_at} /> },
              permissions.administer && {
                title: "",
                kind: "tight",
                cell: ({ id }) => (
                  <ActionButton act={() => applyEdit(write("post", "/failed-work/{id}/retry", { id }))}>
                    Retry
                  </ActionButton>
                ),
              },
            ]}
          />
        </>
      )}
    </LoadedList>
  );
}
