import type { Asset } from "../api/types";
import { assetUrl } from "../shell/urls";
import { PathSteps } from "../ui/PathSteps";
import { ShortName } from "./AssetName";

/** Shows the assets between the first and last of a path. */
export function IntermediateAssets({ path, assets }: { path: string[]; assets: ReadonlyMap<string, Asset> }) {
  const between = path.slice(1, -1).flatMap((id) => assets.get(id) ?? []);
  if (path.length <= 2) return <span className="muted">Direct</span>;
  return (
    <PathSteps
      steps={between.map((asset) => ({
        href: assetUrl(asset.id),
        name: asset.name,
        label: <ShortName asset={asset} />,
      }))}
    />
  );
}
