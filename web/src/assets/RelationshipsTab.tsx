import type { ReactNode } from "react";
import { Link } from "wouter";
import { useRead } from "../api/queries";
import type { Asset, Relative } from "../api/types";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { assetUrl, datastoreUrl } from "../shell/urls";
import { useAsOf } from "../ui/AsOf";
import { underscoresToSpaces } from "../ui/format";
import { groupBy } from "../ui/groupBy";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { ShortName } from "./AssetName";

const TREES = { storage: "Where it is stored", publisher: "Where it is published", domain: "Its domain" };

interface LevelProps {
  of: Pick<Relative, "type" | "name" | "asset">;
  href?: string;
  /** The namespace whose platform's logo it has. */
  namespace?: string;
  here?: boolean;
  children?: ReactNode;
}

function Level({
  of: { type, name, asset },
  href = asset ? assetUrl(asset.id) : undefined,
  namespace = asset?.namespace,
  here,
  children,
}: LevelProps) {
  const label = asset ? <ShortName asset={asset} /> : name;
  return (
    <li>
      <div className="row" aria-current={here}>
        <PlatformLogo namespace={namespace ?? []} type={type} />
        {here ? <strong>{label}</strong> : href ? <Link href={href}>{label}</Link> : label}
        <span className="muted">{underscoresToSpaces(type)}</span>
      </div>
      {asset && (
        <p className="owners muted small">{asset.owners.length ? `Owned by ${asset.owners.join(", ")}` : "No owner"}</p>
      )}
      {children && <ul>{children}</ul>}
    </li>
  );
}

function Tree({ asset, above, below }: { asset: Asset; above: Relative[]; below: Relative[] }) {
  const own = (
    <Level of={{ ...asset, asset }} here>
      {below.map((child) => (
        <Level
          key={`${child.type} ${child.name}`}
          of={child}
          href={child.type === "field" ? assetUrl(asset.id, { field: child.name }) : undefined}
        />
      ))}
    </Level>
  );
  const nest = (inner: ReactNode, parent: Relative) => (
    <Level
      of={parent}
      {...(parent.type === "datastore" && { href: datastoreUrl(parent.name), namespace: asset.namespace })}
    >
      {inner}
    </Level>
  );
  return <ul className="box tree">{above.reduceRight(nest, own)}</ul>;
}

export function RelationshipsTab({ asset }: { asset: Asset }) {
  return (
    <Loaded query={useRead("/assets/{id}/relationships", { id: asset.id, as_of: useAsOf() })}>
      {({ parents, children, truncated }) => {
        const [above, below] = [
          groupBy(parents, (relative) => relative.tree),
          groupBy(children, (relative) => relative.tree),
        ];
        const trees = (Object.keys(TREES) as Relative["tree"][]).filter((tree) => above.has(tree) || below.has(tree));
        return (
          <div className="columns">
            {(trees.length ? trees : (["publisher"] as const)).map((tree) => (
              <Section key={tree} title={TREES[tree]}>
                <Tree asset={asset} above={above.get(tree) ?? []} below={below.get(tree) ?? []} />
                {truncated && tree === "publisher" && <p className="muted">It may hold more than is listed.</p>}
              </Section>
            ))}
          </div>
        );
      }}
    </Loaded>
  );
}
