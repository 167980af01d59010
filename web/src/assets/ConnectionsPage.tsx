import { Link } from "wouter";
import { usePages } from "../api/queries";
import { DatastoreSelect } from "../datastores/DatastoreSelect";
import { SourceNames } from "../lineage/StepInputs";
import { assetUrl, useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { Empty } from "../ui/Empty";
import { LoadedList } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { AssetById } from "./AssetById";
import { AssetLink } from "./AssetName";

export function ConnectionsPage() {
  const pages = usePages(
    "/connections",
    { datastore: useQueryString().datastore, as_of: useAsOf() },
    { keepPrevious: true },
  );
  const assets = new Map(pages.all.flatMap((page) => page.assets).map((asset) => [asset.id, asset]));
  function end(id: string) {
    const asset = assets.get(id);
    return asset ? <AssetLink asset={asset} /> : <AssetById id={id} />;
  }
  return (
    <Page
      title="Connections"
      aside={
        <div className="row">
          <DatastoreSelect />
          <AsOf />
        </div>
      }
    >
      <LoadedList pages={pages} empty={<Empty title="There are no connections" />}>
        {(connections) => (
          <Table
            rows={connections}
            id={({ id }) => id}
            columns={[
              { title: "From", cell: ({ upstream }) => end(upstream) },
              { title: "To", cell: ({ downstream }) => end(downstream) },
              {
                title: "Sources",
                cell: ({ sources, stale }) => (
                  <div className="row">
                    <SourceNames sources={sources} />
                    {stale && <span className="badge warn">stale</span>}
                  </div>
                ),
              },
              {
                title: "Evidence",
                kind: "tight",
                cell: ({ id, downstream }) => <Link href={assetUrl(downstream, { connection: id })}>Open</Link>,
              },
            ]}
          />
        )}
      </LoadedList>
    </Page>
  );
}
