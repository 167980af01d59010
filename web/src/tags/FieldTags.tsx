import { useMemo } from "react";
import { useRead } from "../api/queries";
import type { AssetField, AssetInFull } from "../api/types";
import { useAsOf } from "../ui/AsOf";
import { TagBadge } from "./TagBadge";

export interface InheritedTag {
  tag: string;
  /** The member of the field that has it, if it is not the whole field. */
  member?: string;
  from: string;
}

/** Returns the tags that each of an asset's fields inherits, and those that missing lineage may bring into it. */
export function useInheritedTags(asset: AssetInFull) {
  const { data } = useRead("/fields", { asset: asset.id, limit: 1000, as_of: useAsOf() });
  return useMemo(() => {
    const names = new Map(data?.assets.map(({ id, name }) => [id, name]));
    const fields = new Map(asset.fields.map((field) => [field.name.toLowerCase(), field]));
    const byField = new Map<string, InheritedTag[]>();
    for (const { name, tags, path } of data?.items ?? []) {
      const field = fields.get(name.toLowerCase()) ?? fields.get(name.toLowerCase().split(".")[0] ?? "");
      if (!field) continue;
      const from = path.length > 1 && path[0] ? `${names.get(path[0].asset)}.${path[0].field}` : "upstream";
      const member = name.slice(field.name.length + 1) || undefined;
      const inherited = tags.filter((tag) => member || !field.tags.includes(tag));
      byField.set(field.name, [...(byField.get(field.name) ?? []), ...inherited.map((tag) => ({ tag, member, from }))]);
    }
    return { byField, possible: data?.possible[0]?.tags ?? [] };
  }, [data, asset]);
}

export function FieldTags({ field, inherited = [] }: { field: AssetField; inherited?: InheritedTag[] }) {
  return (
    <div className="row">
      {field.tags.map((tag) => (
        <TagBadge key={tag} tag={tag} />
      ))}
      {inherited.map(({ tag, member, from }) => (
        <span key={`${member} ${tag}`}>
          <TagBadge tag={tag} inheritedFrom={from} />
          {member && <span className="muted small"> in {member}</span>}
        </span>
      ))}
      {Object.entries(field.stopped_tags).map(([tag, reason]) => (
        <span key={tag} className="badge good" title={reason}>
          stops {tag}
        </span>
      ))}
    </div>
  );
}
