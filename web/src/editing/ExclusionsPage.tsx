import { type ApiResponse, write } from "../api/client";
import { applyEdit } from "../api/edits";
import { usePages, useRead } from "../api/queries";
import { AssetById } from "../assets/AssetById";
import { GapSql } from "../assets/GapSql";
import { usePermissions } from "../shell/permissions";
import { Restricted } from "../shell/Restricted";
import { ActionButton } from "../ui/ActionButton";
import { DialogButton } from "../ui/DialogButton";
import { Empty } from "../ui/Empty";
import { LoadedList } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { ExcludeByNameDialog } from "./ExcludeByNameDialog";

const NAMED_KINDS = {
  alias: "The alias",
  datasets: "Datasets like",
  jobs: "Jobs like",
  fold: "The folding of datasets like",
  job_fold: "The folding of jobs like",
};

function ExcludedGap({ id }: { id: string }) {
  const { data } = useRead("/gaps/{id}/sql", { id }, { live: false });
  if (!data) return "A gap";
  return (
    <div className="stack">
      The gap “{data.detail}”
      <GapSql gap={id} startsOpen={false} />
    </div>
  );
}

function Subject({ of }: { of: ApiResponse<"/exclusions">["items"][number] }) {
  if (of.connection) {
    const [upstream = "", downstream = ""] = of.connection.split("-");
    return (
      <div className="row">
        <AssetById id={upstream} field={of.upstream_field ?? undefined} /> →
        <AssetById id={downstream} field={of.downstream_field ?? undefined} />
      </div>
    );
  }
  const kind = (Object.keys(NAMED_KINDS) as (keyof typeof NAMED_KINDS)[]).find((key) => of[key]);
  const ref = kind && of[kind];
  if (!ref) return of.gap && <ExcludedGap id={of.gap} />;
  return (
    <>
      {NAMED_KINDS[kind]} <code>{ref.name}</code> in <code>{ref.namespace}</code>
    </>
  );
}

export function ExclusionsPage() {
  const permissions = usePermissions();
  const pages = usePages("/exclusions", {});
  const add = (
    <Restricted needs="edit" to="add and undo exclusions">
      <DialogButton dialog={(close) => <ExcludeByNameDialog onClose={close} />}>Exclude by name</DialogButton>
    </Restricted>
  );
  const empty = (
    <Empty title="Nothing is excluded">
      A manager can exclude a wrong connection from its evidence, or a gap from where it is listed. Each is kept here
      with its reason, and can be undone.
    </Empty>
  );
  return (
    <Page title="Exclusions" aside={add}>
      <LoadedList pages={pages} empty={empty}>
        {(rows) => (
          <Table
            rows={rows}
            id={(row) => row.id}
            columns={[
              { title: "Left out", cell: (row) => <Subject of={row} /> },
              { title: "Reason", cell: (row) => row.reason },
              { title: "By", cell: (row) => row.created_by },
              { title: "When", kind: "tight", cell: (row) => <Time at={row.created_at} /> },
              permissions.edit && {
                title: "",
                kind: "tight",
                cell: (row) => (
                  <ActionButton act={() => applyEdit(write("delete", "/exclusions/{id}", { id: row.id }))}>
                    Undo
                  </ActionButton>
                ),
              },
            ]}
          />
        )}
      </LoadedList>
    </Page>
  );
}
