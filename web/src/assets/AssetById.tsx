import { useRead } from "../api/queries";
import { AssetLink } from "./AssetName";

/** A link to an asset of which only the id is at hand. */
export function AssetById({ id, field }: { id: string; field?: string }) {
  const { data, error, refetch } = useRead("/assets/{id}", { id });
  if (data) return <AssetLink asset={data} field={field} />;
  if (!error) return <span className="muted">…</span>;
  return (
    <span className="muted">
      {error.message}{" "}
      <button type="button" className="link" onClick={() => refetch()}>
        Retry
      </button>
    </span>
  );
}
