import { Fragment } from "react";
import { Link } from "wouter";
import type { Asset } from "../api/types";
import { assetUrl } from "../shell/urls";
import { ShortName } from "./AssetName";

const MAX_SHOWN = 3;

/** Shows the assets between the first and last of a path. */
export function IntermediateAssets({ path, assets }: { path: string[]; assets: ReadonlyMap<string, Asset> }) {
  const between = path.slice(1, -1).flatMap((id) => assets.get(id) ?? []);
  if (path.length <= 2) return <span className="muted">Direct</span>;
  const shown = between.length > MAX_SHOWN ? [between[0], undefined, between.at(-1)] : between;
  return (
    <span className="through" title={between.map((asset) => asset.name).join(" → ")}>
      {shown.map((asset, index) => (
        <Fragment key={asset?.id ?? "others"}>
          {index > 0 && " → "}
          {asset ? (
            <Link href={assetUrl(asset.id)}>
              <ShortName asset={asset} />
            </Link>
          ) : (
            `${between.length - 2} others`
          )}
        </Fragment>
      ))}
    </span>
  );
}
