import type { ComponentType } from "react";
import { RunList } from "../activity/RunList";
import { isNotFound } from "../api/client";
import { useRead } from "../api/queries";
import type { AssetInFull } from "../api/types";
import { RegisterButton } from "../datastores/RegisterButton";
import { AssetLineage } from "../lineage/AssetLineage";
import { assetUrl, useQueryString } from "../shell/urls";
import { TimelineTab } from "../timeline/TimelineTab";
import { useAsOf } from "../ui/AsOf";
import { underscoresToSpaces } from "../ui/format";
import { Loaded } from "../ui/Loaded";
import { ScrollArea, useTitle } from "../ui/Page";
import { Tabs } from "../ui/Tabs";
import { UsageTab } from "../usage/UsageTab";
import { AssetBadges } from "./AssetBadges";
import { AssetName } from "./AssetName";
import { AssetLocation } from "./AssetTable";
import { DetailsTab } from "./DetailsTab";
import { ImpactTab } from "./ImpactTab";
import { RelationshipsTab } from "./RelationshipsTab";
import { RootCauseTab } from "./RootCauseTab";
import { TraceTab } from "./TraceTab";

const RunsTab = ({ asset }: { asset: AssetInFull }) => <RunList asset={asset.id} />;

const TABS: [path: string, label: string, ComponentType<{ asset: AssetInFull }>?][] = [
  ["", "Lineage"],
  ["impact", "Impact", ImpactTab],
  ["trace", "Trace", TraceTab],
  ["root-cause", "Root cause", RootCauseTab],
  ["usage", "Usage", UsageTab],
  ["timeline", "Timeline", TimelineTab],
  ["runs", "Runs", RunsTab],
  ["relationships", "Relationships", RelationshipsTab],
  ["details", "Details", DetailsTab],
];

function Asset({ asset, tab, isUnknownThen }: { asset: AssetInFull; tab: string; isUnknownThen: boolean }) {
  const { field, card } = useQueryString();
  // Keep the selected field, if it belongs to this asset, when switching tabs.
  const carried = { field: card ? undefined : field };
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
          <AssetBadges asset={asset} />
          <span className="muted">
            {underscoresToSpaces(asset.type)} in <AssetLocation asset={asset} />
            {asset.owners.length > 0 && `, owned by ${asset.owners.join(", ")}`}
          </span>
          {isUnknownThen && <span className="badge warn">Not known on that date, so described as it is today</span>}
          <span className="push" />
          {asset.external && <RegisterButton from={asset} />}
        </div>
        <Tabs
          label="Views of this asset"
          tabs={TABS.map(([path, label]) => ({
            label,
            href: assetUrl(asset.id, carried, path),
            current: path === current,
          }))}
        />
      </header>
      {Content ? (
        <ScrollArea key={current}>
          <Content asset={asset} />
        </ScrollArea>
      ) : (
        <AssetLineage key={asset.id} asset={asset} />
      )}
    </>
  );
}

export function AssetPage({ id, tab }: { id: string; tab: string }) {
  const as_of = useAsOf();
  const today = useRead("/assets/{id}", { id });
  const past = useRead("/assets/{id}", { id, as_of }, { enabled: as_of !== undefined, keepPrevious: true });
  // The page stays for a date on which the asset was not known, so that the user can choose another.
  const then = as_of ? past.data : undefined;
  return (
    <Loaded query={today}>
      {(asset) => <Asset asset={then ?? asset} tab={tab} isUnknownThen={Boolean(as_of) && isNotFound(past.error)} />}
    </Loaded>
  );
}
