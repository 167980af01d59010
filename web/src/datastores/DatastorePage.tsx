import { useRead } from "../api/queries";
import type { Datastore } from "../api/types";
import { AssetList } from "../assets/AssetList";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { datastoreUrl, useQueryString } from "../shell/urls";
import { Loaded } from "../ui/Loaded";
import { ScrollArea, useTitle } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { BetweenView } from "./BetweenView";
import { DatastoreDetails } from "./DatastoreDetails";
import { GroupsView } from "./GroupsView";
import { LineageOverlay } from "./LineageOverlay";
import { MapView } from "./MapView";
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
              href: datastoreUrl(name, path),
              current: path === tab,
            }))}
          />
        </header>
        {tab === "" && (
          <div className="layers">
            <div className="fill" inert={between !== undefined}>
              <MapView name={name} covered={between !== undefined} />
            </div>
            {between && <BetweenView key={between} name={name} other={between} />}
          </div>
        )}
        {tab === "lineage" && <GroupsView name={name} />}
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
