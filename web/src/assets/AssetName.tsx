import { Link } from "wouter";
import type { Asset } from "../api/types";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { assetUrl } from "../shell/urls";
import { useDistinctName } from "./NameScope";
import { nameParts, shortName } from "./names";
import { TypeIcon } from "./TypeIcon";

/** Shows an asset's whole name. If another asset on screen has the same one, it also shows where this one is. */
export function AssetName({ asset, field }: { asset: Asset; field?: string }) {
  const { qualifier, leaf } = nameParts(asset);
  const where = useDistinctName(asset, "where");
  return (
    <span className="asset-name">
      {field ? <TypeIcon type="field" /> : <PlatformLogo namespace={asset.namespace} type={asset.type} />}
      <span>
        <span className="muted">{field ? `${asset.name}.` : qualifier}</span>
        <wbr />
        <strong>{field ?? leaf}</strong>
        {where && <span className="muted"> ({where})</span>}
      </span>
    </span>
  );
}

/** Shows the last part of an asset's name, and as much more as tells it apart from the other assets on screen. */
export const ShortName = ({ asset }: { asset: Asset }) => useDistinctName(asset, "short") ?? shortName(asset);

export const AssetLink = ({ asset, field }: { asset: Asset; field?: string }) => (
  <Link href={assetUrl(asset.id, { field })} className="plain">
    <AssetName asset={asset} field={field} />
  </Link>
);
