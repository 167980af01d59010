import { Database } from "lucide-react";
import { useRead } from "../api/queries";
import type { Datastore } from "../api/types";
import { AssetList } from "../assets/AssetList";
import { datastoreAddress, useQueryString } from "../shell/address";
import { Loaded } from "../ui/Loaded";
import { Sheet, useTitle } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { BetweenView } from "./BetweenView";
import { DatastoreDetails } from "./DatastoreDetails";
import { GroupsView } from "./GroupsView";
import { LineageOverlay } from "./LineageOverlay";
import { MapView } from "./MapView";
import { LastSync, SyncButton } from "./Sync";
import { scopeOf } from "./scope";

const TABS = { "": "Map", lineage: "All lineage", containers: "Containers", details: "Details" };

interface Place {
  view: string;
  other: string | undefined;
}

function Views({ datastore, view, other }: Place & { datastore: Datastore }) {
  const { name } = datastore;
  const { asset } = useQueryString();
  const tab = Object.hasOwn(TABS, view) ? view : "";
  const between = view === "between" ? other : undefined;
  useTitle(name);
  return (
    <>
      {/* Under an asset's lineage the view stays mounted, which is how it is found again as it was left. */}
      <div className="fill" inert={asset !== undefined}>
        <header className="page-head">
          <div className="row">
            <h1 className="asset-name">
              <Database className="type-icon" />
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
              href: datastoreAddress(name, path),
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
          <Sheet>
            <AssetList datastore={name} />
          </Sheet>
        )}
        {tab === "details" && (
          <Sheet>
            <DatastoreDetails datastore={datastore} />
          </Sheet>
        )}
      </div>
      {asset && <LineageOverlay key={asset} id={asset} under={name} />}
    </>
  );
}

export function DatastorePage({ name, ...place }: Place & { name: string }) {
  const query = useRead("/datastores/{name}", { name }, { every: 10_000 });
  return <Loaded query={query}>{(datastore) => <Views datastore={datastore} {...place} />}</Loaded>;
}
