import { Link } from "wouter";
import type { Asset, Match } from "../api/types";
import { assetAddress, datastoreAddress } from "../shell/address";
import { Table } from "../ui/Table";
import { number, spaced } from "../ui/words";
import { AssetLink } from "./AssetName";
import { Marks } from "./Marks";

export const Place = ({ asset }: { asset: Asset }) =>
  asset.datastore ? (
    <Link href={datastoreAddress(asset.datastore)}>{asset.datastore}</Link>
  ) : (
    <span className="muted">{asset.namespace}</span>
  );

export const Owners = ({ asset }: { asset: Asset }) => asset.owners.join(", ") || <span className="muted">–</span>;

export const MarkedAsset = ({ asset }: { asset: Asset }) => (
  <div className="row">
    <AssetLink asset={asset} />
    {asset.external && <span className="badge dashed">external</span>}
    <Marks asset={asset} />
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
              <MarkedAsset asset={asset} />
              {!!asset.matching_fields?.length && (
                <div className="row indented">
                  {asset.matching_fields.map((field) => (
                    <Link key={field} className="badge accent" href={assetAddress(asset.id, { field })}>
                      {field}
                    </Link>
                  ))}
                </div>
              )}
            </>
          ),
        },
        { title: "Type", kind: "tight", cell: (asset) => spaced(asset.type) },
        { title: "Datastore", cell: (asset) => <Place asset={asset} /> },
        { title: "Owners", cell: (asset) => <Owners asset={asset} /> },
        { title: "Upstream", kind: "figure", cell: (asset) => number(asset.upstream_count) },
        { title: "Downstream", kind: "figure", cell: (asset) => number(asset.downstream_count) },
      ]}
    />
  );
}
