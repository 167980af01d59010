import { Link } from "wouter";
import { usePages } from "../api/queries";
import { datastoreAddress } from "../shell/address";
import { useMay } from "../shell/session";
import { Empty } from "../ui/Empty";
import { LoadedList } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { number } from "../ui/words";
import { RegisterButton } from "./RegisterButton";
import { LastSync, SyncButton } from "./Sync";
import { scopeOf } from "./scope";

export function DatastoresPage() {
  const may = useMay();
  const pages = usePages("/datastores", {}, { every: 5000 });
  const empty = (
    <Empty title="No datastore is registered">
      A datastore is a system, or a part of one, such as a Snowflake database or a bucket. Until an admin registers one,
      its datasets are drawn as external references. <code>headwater sync</code> registers those that it reads.
    </Empty>
  );
  return (
    <Page title="Datastores" aside={<RegisterButton />}>
      <LoadedList pages={pages} empty={empty}>
        {(datastores) => (
          <Table
            rows={datastores}
            id={(one) => one.name}
            columns={[
              {
                title: "Name",
                cell: ({ name, kind }) => (
                  <div className="row">
                    <Link href={datastoreAddress(name)}>{name}</Link>
                    {kind === "enrichment" && <span className="badge">{kind}</span>}
                  </div>
                ),
              },
              { title: "Scope", cell: (one) => <span className="muted">{scopeOf(one)}</span> },
              { title: "Containers", kind: "figure", cell: (one) => number(one.containers) },
              { title: "Inventory", kind: "tight", cell: (one) => <Time at={one.inventoried_at} /> },
              { title: "Last sync", cell: (one) => <LastSync datastore={one} /> },
              may.edit && { title: "", kind: "tight", cell: (one) => <SyncButton name={one.name} /> },
            ]}
          />
        )}
      </LoadedList>
    </Page>
  );
}
