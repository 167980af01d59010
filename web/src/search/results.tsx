// What the search box and the search page share: the request, and how each result looks and where it leads.
import { Tag } from "lucide-react";
import type { ApiResponse } from "../api/client";
import { useRead } from "../api/queries";
import { AssetName } from "../assets/AssetName";
import { datastoreOrNamespace } from "../assets/names";
import { JobIcon } from "../jobs/JobLink";
import { jobNameParts } from "../jobs/names";
import { PlatformLogo } from "../platforms/PlatformLogo";
import { assetUrl, datastoreUrl, jobUrl } from "../shell/urls";
import { tagUrl } from "../tags/TagBadge";
import { useAsOf } from "../ui/AsOf";
import { useDebounced } from "../ui/debounce";
import { underscoresToSpaces } from "../ui/format";

type SearchResult = ApiResponse<"/search">["results"][number];

export function useSearchResults(text: string, limit: number) {
  const q = useDebounced(text.trim());
  const query = useRead(
    "/search",
    { q, limit, as_of: useAsOf() },
    { enabled: q !== "", keepPrevious: true, live: false },
  );
  return { query, busy: q !== text.trim() || query.isFetching };
}

export function resultUrl({ kind, name, asset, job }: SearchResult): string {
  if (asset) return assetUrl(asset.id, { field: kind === "field" ? name : undefined });
  if (job) return jobUrl(job.id);
  return kind === "tag" ? tagUrl(name) : datastoreUrl(name);
}

/** Says what a result is and where, such as "view in shop". */
export function describeResult({ kind, asset, job }: SearchResult): string {
  const what = asset && kind === "asset" ? underscoresToSpaces(asset.type) : kind;
  const where = asset ? datastoreOrNamespace(asset) : job?.namespace;
  return where ? `${what} in ${where}` : what;
}

export function ResultName({ result: { kind, name, asset, job, namespaces } }: { result: SearchResult }) {
  if (asset) return <AssetName asset={asset} field={kind === "field" ? name : undefined} />;
  const { qualifier, leaf } = job ? jobNameParts(name) : { qualifier: "", leaf: name };
  return (
    <span className="asset-name">
      {job && <JobIcon />}
      {kind === "tag" && <Tag className="type-icon" />}
      {kind === "datastore" && <PlatformLogo namespace={namespaces} />}
      <span>
        <span className="muted">{qualifier}</span>
        <strong>{leaf}</strong>
      </span>
    </span>
  );
}

export const Correction = ({ to }: { to: string }) => (
  <>
    Nothing matches as typed. These match <strong>{to}</strong>.
  </>
);
