import type { ComponentType } from "react";
import { RunList } from "../activity/RunList";
import { useRead } from "../api/queries";
import type { AssetInFull } from "../api/types";
import { RegisterButton } from "../datastores/RegisterButton";
import { AssetLineage } from "../lineage/AssetLineage";
import { assetAddress, useQueryString } from "../shell/address";
import { Loaded } from "../ui/Loaded";
import { Sheet, useTitle } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { spaced } from "../ui/words";
import { AssetName } from "./AssetName";
import { Place } from "./AssetTable";
import { DetailsTab } from "./DetailsTab";
import { ImpactTab } from "./ImpactTab";
import { Marks } from "./Marks";
import { RelationshipsTab } from "./RelationshipsTab";
import { RootCauseTab } from "./RootCauseTab";
import { TraceTab } from "./TraceTab";

const RunsTab = ({ asset }: { asset: AssetInFull }) => <RunList asset={asset.id} />;

const TABS: [path: string, label: string, ComponentType<{ asset: AssetInFull }>?][] = [
  ["", "Lineage"],
  ["impact", "Impact", ImpactTab],
  ["trace", "Trace", TraceTab],
  ["root-cause", "Root cause", RootCauseTab],
  ["runs", "Runs", RunsTab],
  ["relationships", "Relationships", RelationshipsTab],
  ["details", "Details", DetailsTab],
];

function Asset({ asset, tab }: { asset: AssetInFull; tab: string }) {
  const { field, card, as_of } = useQueryString();
  // The page's own field, and the date, go along from tab to tab.
  const carried = { field: card ? undefined : field, as_of };
  const [current = "", , Content] = TABS.find(([path]) => path === tab) ?? [];
  useTitle(asset.name);
  return (
    <>
      <header className="page-head">
        <div className="row">
          <h1>
            <AssetName asset={asset} />
          </h1>
          {asset.external && <span className="badge dashed">external reference</span>}
          <Marks asset={asset} />
          <span className="muted">
            {spaced(asset.type)} in <Place asset={asset} />
            {asset.owners.length > 0 && `, owned by ${asset.owners.join(", ")}`}
          </span>
          <span className="push" />
          {asset.external && <RegisterButton from={asset} />}
        </div>
        <Tabs
          label="Views of this asset"
          tabs={TABS.map(([path, label]) => ({
            label,
            href: assetAddress(asset.id, carried, path),
            current: path === current,
          }))}
        />
      </header>
      {Content ? (
        <Sheet key={current}>
          <Content asset={asset} />
        </Sheet>
      ) : (
        <AssetLineage key={asset.id} asset={asset} />
      )}
    </>
  );
}

export function AssetPage({ id, tab }: { id: string; tab: string }) {
  return <Loaded query={useRead("/assets/{id}", { id })}>{(asset) => <Asset asset={asset} tab={tab} />}</Loaded>;
}
