import { Fragment } from "react";
import { Link } from "wouter";
import type { Asset } from "../api/types";
import { assetAddress } from "../shell/address";
import { shortName } from "./names";

const MOST = 3;

/** The assets between the two ends of a path. */
export function Through({ path, assets }: { path: string[]; assets: ReadonlyMap<string, Asset> }) {
  const between = path.slice(1, -1).flatMap((id) => assets.get(id) ?? []);
  if (path.length <= 2) return <span className="muted">Direct</span>;
  const shown = between.length > MOST ? [between[0], undefined, between.at(-1)] : between;
  return (
    <span className="through" title={between.map((asset) => asset.name).join(" → ")}>
      {shown.map((asset, at) => (
        <Fragment key={asset?.id ?? "others"}>
          {at > 0 && " → "}
          {asset ? <Link href={assetAddress(asset.id)}>{shortName(asset)}</Link> : `${between.length - 2} others`}
        </Fragment>
      ))}
    </span>
  );
}
