import { useRead } from "../api/queries";
import type { Datastore } from "../api/types";
import { AssetList } from "../assets/AssetList";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { useQueryString } from "../shell/urls";
import { Loaded } from "../ui/Loaded";
import { ScrollArea, useTitle } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { DatastoreDetails } from "./DatastoreDetails";
import { DatastoreDrawings } from "./DatastoreDrawings";
import { LineageOverlay } from "./LineageOverlay";
import { useViewUrl } from "./mapState";
import { LastSync, SyncButton } from "./Sync";
import { scopeOf } from "./scope";

const TABS = { "": "Map", lineage: "All lineage", containers: "Containers", details: "Details" };

interface ViewParams {
  view: string;
  other: string | undefined;
}

function Views({ datastore, view, other }: ViewParams & { datastore: Datastore }) {
  const { name } = datastore;
  const { asset } = useQueryString();
  const tab = Object.hasOwn(TABS, view) ? view : "";
  const between = view === "between" ? other : undefined;
  const viewUrl = useViewUrl(name);
  useTitle(name);
  return (
    <>
      {/* The view stays mounted under the lineage overlay, so it keeps its state when the overlay closes. */}
      <div className="fill" inert={asset !== undefined}>
        <header className="page-head">
          <div className="row">
            <h1 className="asset-name">
              <PlatformLogo namespace={datastore.namespaces} />
              {name}
            </h1>
            <span className="muted">{scopeOf(datastore)}</span>
            <span className="push" />
            <LastSync datastore={datastore} />
            <SyncButton name={name} />
          </div>
          <Tabs
            label="Views of this datastore"
            tabs={Object.entries(TABS).map(([path, label]) => ({
              label,
              href: viewUrl([path]),
              current: path === tab,
            }))}
          />
        </header>
        {(tab === "" || tab === "lineage") && (
          <DatastoreDrawings name={name} showsGroups={tab === "lineage"} between={between} />
        )}
        {tab === "containers" && (
          <ScrollArea>
            <AssetList datastore={name} />
          </ScrollArea>
        )}
        {tab === "details" && (
          <ScrollArea>
            <DatastoreDetails datastore={datastore} />
          </ScrollArea>
        )}
      </div>
      {asset && <LineageOverlay key={asset} id={asset} under={name} />}
    </>
  );
}

export function DatastorePage({ name, ...viewParams }: ViewParams & { name: string }) {
  const query = useRead("/datastores/{name}", { name });
  return <Loaded query={query}>{(datastore) => <Views datastore={datastore} {...viewParams} />}</Loaded>;
}
