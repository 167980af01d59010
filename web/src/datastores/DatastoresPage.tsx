import { Link } from "wouter";
import { usePages } from "../api/queries";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { usePermissions } from "../shell/permissions";
import { datastoreUrl } from "../shell/urls";
import { Empty } from "../ui/Empty";
import { number } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { RegisterButton } from "./RegisterButton";
import { LastSync, SyncButton } from "./Sync";
import { scopeOf } from "./scope";

export function DatastoresPage() {
  const permissions = usePermissions();
  const pages = usePages("/datastores", {});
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
            id={(datastore) => datastore.name}
            columns={[
              {
                title: "Name",
                cell: ({ name, namespaces, kind }) => (
                  <div className="row">
                    <span className="asset-name">
                      <PlatformLogo namespace={namespaces} />
                      <Link href={datastoreUrl(name)}>{name}</Link>
                    </span>
                    {kind === "enrichment" && <span className="badge">{kind}</span>}
                  </div>
                ),
              },
              { title: "Scope", cell: (datastore) => <span className="muted">{scopeOf(datastore)}</span> },
              {
                title: "Containers",
                kind: "figure",
                cell: (datastore) => (
                  <Link href={datastoreUrl(datastore.name, "containers")}>{number(datastore.containers)}</Link>
                ),
              },
              { title: "Inventory", kind: "tight", cell: (datastore) => <Time at={datastore.inventoried_at} /> },
              { title: "Last sync", cell: (datastore) => <LastSync datastore={datastore} /> },
              permissions.edit && {
                title: "",
                kind: "tight",
                cell: (datastore) => <SyncButton name={datastore.name} />,
              },
            ]}
          />
        )}
      </LoadedList>
    </Page>
  );
}
