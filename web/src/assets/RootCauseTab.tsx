import { RunLink } from "../activity/RunState";
import { usePages } from "../api/queries";
import type { Asset, RootCause } from "../api/types";
import { UpstreamChanges } from "../changes/UpstreamChanges";
import { AsOf, useAsOf } from "../ui/AsOf";
import { Empty } from "../ui/Empty";
import { count } from "../ui/format";
import { LoadedList } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { AssetWithBadges } from "./AssetTable";
import { IntermediateAssets } from "./IntermediateAssets";

function RootCauseList({ causes, assets }: { causes: RootCause[]; assets: ReadonlyMap<string, Asset> }) {
  return (
    <ul className="box list">
      {causes.map(({ asset, reasons, detail, distance, path, run, stale }) => (
        <li key={asset.id}>
          <div className="row">
            <AssetWithBadges asset={asset} />
            {reasons.map((reason) => (
              <span key={reason} className={`badge ${reason === "late" ? "warn" : "bad"}`}>
                {reason}
              </span>
            ))}
            {stale && <span className="badge warn">stale path</span>}
            <span className="push">{run && <RunLink run={run} job />}</span>
          </div>
          <p className="indented reason">{detail}</p>
          {distance > 0 && (
            <p className="indented muted">
              {count(distance, "hop")} upstream{distance > 1 && ", through "}
              {distance > 1 && <IntermediateAssets path={path} assets={assets} />}
              {asset.owners.length > 0 && `. Owned by ${asset.owners.join(", ")}`}
            </p>
          )}
        </li>
      ))}
    </ul>
  );
}

export function RootCauseTab({ asset }: { asset: Asset }) {
  const pages = usePages(
    "/assets/{id}/root-cause",
    { id: asset.id, as_of: useAsOf(), limit: 1000 },
    { keyOf: (cause) => cause.asset.id },
  );
  const assets = new Map(pages.first?.assets.map((related) => [related.id, related]));
  const empty = (
    <Empty title="Nothing upstream is in trouble">
      No asset upstream has a failed run or an active anomaly, and none has missed its usual run.
    </Empty>
  );
  return (
    <>
      <div className="row">
        <AsOf />
      </div>
      {pages.first?.truncated && <p className="note warn">There is more upstream than was searched.</p>}
      {pages.first?.own && (
        <Section title="This asset">
          <RootCauseList causes={[pages.first.own]} assets={assets} />
        </Section>
      )}
      <LoadedList pages={pages} empty={empty}>
        {(causes) => (
          <Section title="Upstream, nearest first">
            <RootCauseList causes={causes} assets={assets} />
          </Section>
        )}
      </LoadedList>
      {pages.first && <UpstreamChanges causes={pages.first} />}
    </>
  );
}
