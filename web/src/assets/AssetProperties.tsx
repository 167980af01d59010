import { Link } from "wouter";
import { RunLink } from "../activity/RunState";
import type { AssetInFull } from "../api/types";
import { datastoreUrl } from "../shell/urls";
import { TagBadge } from "../tags/TagBadge";
import { DescriptionList } from "../ui/DescriptionList";
import { ExternalUrl } from "../ui/ExternalUrl";
import { count, underscoresToSpaces } from "../ui/format";
import { Score } from "./AssetBadges";
import { DownstreamCount, UpstreamCount } from "./AssetTable";
import { Names } from "./Names";

const none = <span className="muted">None</span>;

export function AssetProperties({ asset }: { asset: AssetInFull }) {
  const { datastore, quality, last_run } = asset;
  return (
    <DescriptionList
      of={{
        Description: asset.description,
        Type: underscoresToSpaces(asset.type),
        Datastore: datastore ? (
          <Link href={datastoreUrl(datastore)}>{datastore}</Link>
        ) : (
          asset.external && "None: it is an external reference"
        ),
        Namespace: asset.namespace,
        Tier: asset.tier ?? <span className="muted">{asset.feeds_tier_1 ? "None, but it feeds tier 1" : "None"}</span>,
        Owners: asset.owners.join(", ") || none,
        Domain: asset.domain,
        Tags: asset.tags.length > 0 && (
          <div className="row">
            {asset.tags.map((tag) => (
              <TagBadge key={tag} tag={tag} />
            ))}
          </div>
        ),
        Connections: (
          <span className="prose">
            <UpstreamCount asset={asset} /> upstream, <DownstreamCount asset={asset} /> downstream
          </span>
        ),
        "Last run": last_run && <RunLink run={last_run} job />,
        Quality: quality && (
          <>
            <Score quality={quality} /> of {count(quality.checks.length, "check")} pass
          </>
        ),
        Anomalies: quality?.anomalies.map(({ name, field }) => (field ? `${name} on ${field}` : name)).join(", "),
        "Also named": asset.aliases.length > 0 && <Names of={asset.aliases} />,
        "Stands for": asset.examples.length > 0 && <Names of={asset.examples} />,
        Link: asset.url && <ExternalUrl url={asset.url} />,
      }}
    />
  );
}
