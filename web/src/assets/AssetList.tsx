import { SetupInstructions } from "../activity/SetupInstructions";
import { usePages } from "../api/queries";
import { DatastoreSelect } from "../datastores/DatastoreSelect";
import { Correction } from "../search/results";
import { useQueryString } from "../shell/urls";
import { AsOf, useAsOf } from "../ui/AsOf";
import { CsvButton } from "../ui/CsvButton";
import { useDebounced } from "../ui/debounce";
import { Empty } from "../ui/Empty";
import { FilterChip } from "../ui/FilterChip";
import { LoadedList } from "../ui/Loaded";
import { Select } from "../ui/Select";
import { TextFilter } from "../ui/TextFilter";
import { AssetTable } from "./AssetTable";

const TIERS = Array.from({ length: 9 }, (_, index): [string, string] => [`${index + 1}`, `Tier ${index + 1}`]);

/** Lists all assets, or one datastore's assets, with a search box and filters. */
export function AssetList({ datastore }: { datastore?: string }) {
  const query = useQueryString();
  const q = useDebounced(query.q?.trim());
  const filters = {
    q,
    datastore: datastore ?? query.datastore,
    tag: query.tag,
    as_of: useAsOf(),
    tier: Number(query.tier) || undefined,
    external: query.only === "external" || undefined,
    missing: query.only === "missing" || undefined,
    feeds_tier_1: query.only === "feeding" || undefined,
  };
  const params = { ...filters, typos: q ? true : undefined, sort: q ? undefined : ("links" as const) };
  const pages = usePages("/assets", params, { keepPrevious: true });
  const corrected = pages.data?.[0]?.corrected;
  const empty = Object.values(filters).some(Boolean) ? (
    <Empty title="No asset matches">{q && "Each word must be in an asset's name or in one of its fields."}</Empty>
  ) : (
    <SetupInstructions title="There are no assets yet" />
  );
  return (
    <>
      <div className="row">
        <TextFilter label="Filter by name or field" />
        {!datastore && <DatastoreSelect />}
        <Select label="Tier" name="tier" any="Any tier" options={TIERS} />
        <Select
          label="Kind"
          name="only"
          any="Every asset"
          options={[
            ["external", "External references"],
            ["missing", "Missing"],
            ["feeding", "Feeding tier 1"],
          ]}
        />
        <FilterChip text={query.tag && `Tagged ${query.tag}`} clears={["tag"]} />
        <AsOf />
        <span className="push" />
        <CsvButton route="/assets" params={params} name="assets" />
      </div>
      {corrected && (
        <p className="note">
          <Correction to={corrected} />
        </p>
      )}
      <LoadedList pages={pages} empty={empty}>
        {(assets) => <AssetTable assets={assets} />}
      </LoadedList>
    </>
  );
}
