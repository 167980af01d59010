import { Link } from "wouter";
import type { Asset, Match } from "../api/types";
import { assetUrl, datastoreUrl } from "../shell/urls";
import { underscoresToSpaces } from "../ui/format";
import { CountLink } from "../ui/Stat";
import { Table } from "../ui/Table";
import { AssetBadges } from "./AssetBadges";
import { AssetLink } from "./AssetName";

export const AssetLocation = ({ asset }: { asset: Asset }) =>
  asset.datastore ? (
    <Link href={datastoreUrl(asset.datastore)}>{asset.datastore}</Link>
  ) : (
    <span className="muted">{asset.namespace}</span>
  );

export const Owners = ({ asset }: { asset: Asset }) => asset.owners.join(", ") || <span className="muted">–</span>;

export const UpstreamCount = ({ asset }: { asset: Asset }) => (
  <CountLink value={asset.upstream_count} href={assetUrl(asset.id, {}, "trace")} title="List what feeds it" />
);

export const DownstreamCount = ({ asset }: { asset: Asset }) => (
  <CountLink
    value={asset.downstream_count}
    href={assetUrl(asset.id, { only: "direct" }, "impact")}
    title="List what it feeds"
  />
);

export const AssetWithBadges = ({ asset }: { asset: Asset }) => (
  <div className="row">
    <AssetLink asset={asset} />
    {asset.external && <span className="badge dashed">external</span>}
    <AssetBadges asset={asset} />
  </div>
);

export function AssetTable({ assets }: { assets: Match[] }) {
  return (
    <Table
      rows={assets}
      id={(asset) => asset.id}
      columns={[
        {
          title: "Asset",
          cell: (asset) => (
            <>
              <AssetWithBadges asset={asset} />
              {!!asset.matching_fields?.length && (
                <div className="row indented">
                  {asset.matching_fields.map((field) => (
                    <Link key={field} className="badge accent" href={assetUrl(asset.id, { field })}>
                      {field}
                    </Link>
                  ))}
                </div>
              )}
            </>
          ),
        },
        { title: "Type", kind: "tight", cell: (asset) => underscoresToSpaces(asset.type) },
        { title: "Datastore", cell: (asset) => <AssetLocation asset={asset} /> },
        { title: "Owners", cell: (asset) => <Owners asset={asset} /> },
        { title: "Upstream", kind: "figure", cell: (asset) => <UpstreamCount asset={asset} /> },
        { title: "Downstream", kind: "figure", cell: (asset) => <DownstreamCount asset={asset} /> },
      ]}
    />
  );
}
